"""The cache of machine code never gives other code than was asked for."""

import os
from pathlib import Path

import pytest

from mcrelay.compiler import jit as compiler


def compiled(version, monkeypatch):
    """A kernel whose callee changes from version to version, as a new process would get it."""

    def answer(x):
        return x + version

    monkeypatch.setattr(compiler, "_source_checksum", lambda: version)
    return compiler.kernel(answer)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))


def test_a_save_that_fails_after_an_upgrade_leaves_no_old_code_in_use(monkeypatch):
    assert compiled(1, monkeypatch)(0) == 1
    replace = os.replace

    def full_disk(source, target):
        if str(target).endswith(".nbc"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as failing:
        failing.setattr(os, "replace", full_disk)
        assert compiled(2, monkeypatch)(0) == 2
    assert compiled(2, monkeypatch)(0) == 2
    again = compiled(2, monkeypatch)
    assert again(0) == 2 and sum(again.stats.cache_hits.values()) == 1
    assert len([path for path in Path().rglob("*") if path.is_file()]) == 1


def test_damaged_code_is_compiled_again(monkeypatch):
    compiled(1, monkeypatch)(0)
    (path,) = Path().rglob("*.nbc")
    path.write_bytes(path.read_bytes()[:-100])
    assert compiled(1, monkeypatch)(0) == 1
