"""A damaged file is refused or gives what it held, and an edited one still opens."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import mcrelay
from mcrelay import InputError, Scenario, load, run
from mcrelay.results.loading import load_any
from mcrelay.storage.formats import RESULTS, read

COMMANDS = [
    "run --policy balance tql --episodes 2 --slots 1000 --trace",
    "sweep --policy balance --vary snr-db 20 30 --slots 1000",
    "train --learner tql --episodes 2",
    "route --policy optimal --duration 600",
]


def flip_a_bit(path, place):
    with open(path, "r+b") as raw:
        raw.seek(place)
        (byte,) = raw.read(1)
        raw.seek(place)
        raw.write(bytes([byte ^ (1 << place % 8)]))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_flipped_bit_is_refused_wherever_it_is(cli, command):
    assert cli(f"{command} --out a.h5")[0] == 0
    whole = Path("a.h5").read_bytes()
    text = whole.index(b"GCOL")  # HDF5's heap of text, where a flip can hang the library
    ends = [*range(48), *range(len(whole) - 8, len(whole))]
    for place in [*ends, *range(text, text + 400), *range(0, len(whole), 211)]:
        flip_a_bit("a.h5", place)
        with pytest.raises(InputError, match="a.h5 is damaged"):
            load_any("a.h5")
        flip_a_bit("a.h5", place)
    assert cli("show a.h5")[0] == 0


def test_a_file_that_was_cut_short_is_refused():
    run(Scenario(), ["balance"], slots=1000, out="run.h5")
    whole = Path("run.h5").read_bytes()
    for length in [*range(0, len(whole) - 4, 211), len(whole) - 1]:
        Path("cut.h5").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut.h5 is damaged"):
            load("cut.h5")


def test_a_long_trace_is_checked_only_when_read_and_by_h5py_too():
    expected = run(Scenario(), ["balance"], slots=2e6, trace=True, out="run.h5")[0]
    with h5py.File("run.h5") as file:
        chunk = file["results/0/trace/fills"].id.get_chunk_info(10)
    flip_a_bit("run.h5", chunk.byte_offset + 100)
    assert load("run.h5")[0].as_dict() == expected.as_dict()
    with pytest.raises(InputError, match="checksums"), read("run.h5", RESULTS) as file:
        file["results/0/trace/fills"][()]
    with pytest.raises(OSError, match="filter"), h5py.File("run.h5") as file:
        file["results/0/trace/fills"][()]


def test_a_policy_that_never_ran_has_an_empty_trace(monkeypatch):
    def diverge(*_, **__):
        raise mcrelay.DivergenceError("it blew up")

    monkeypatch.setattr("mcrelay.learn.dql.train_dql", diverge)
    assert run(Scenario(), "dql-paper", slots=10, trace=True, out="run.h5")[0].stop == "diverged"
    with h5py.File("run.h5") as file:
        assert file["results/0/trace/fills"].shape == (0, 3)


@pytest.mark.parametrize("group", ["/", "results/0"])
@pytest.mark.parametrize("addition", [7, "for Figure 2", np.arange(100_000)])
def test_a_file_that_its_user_added_to_still_opens(group, addition):
    expected = run(Scenario(), ["balance"], slots=1000, out="run.h5")[0]
    with h5py.File("run.h5", "r+") as file:
        assert type(file["results/0"].attrs["policy"]) is str
        members = file[group] if np.ndim(addition) else file[group].attrs
        members["mine"] = addition
    assert load("run.h5")[0].as_dict() == expected.as_dict()


def test_an_edit_that_cannot_be_followed_is_named():
    run(Scenario(), ["balance"], slots=1000, out="run.h5")
    with h5py.File("run.h5", "r+") as file:
        file["scenario"].attrs["mine"] = 1
    with pytest.raises(InputError, match="was edited.*mine.*read it with h5py"):
        load("run.h5")
