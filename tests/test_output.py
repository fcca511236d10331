"""Writing a file wherever users do: behind links, on disks without locks, and on Windows."""

import errno
import os
import stat
import sys
from pathlib import Path

import pytest
from systems import posix_only
from test_files import stop_at

from mcrelay import InputError, Scenario, Stop, load, run
from mcrelay.errors import WriteError
from mcrelay.storage import output
from mcrelay.storage.commands import resume_command
from mcrelay.storage.output import OutputFile

RUN = "run --policy balance --slots 1000"
SWEEP = "sweep --policy balance --slots 1000 --vary snr-db 20 30"


def write(file, text):
    with file.replacing_raw() as raw:
        raw.write(text.encode())


def modes():
    return {name: stat.S_IMODE(os.stat(name).st_mode) for name in os.listdir()}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
@posix_only
def test_overwriting_keeps_the_mode_in_drafts_and_traces_too(mode):
    for name, before in {"a.h5": mode, ".a.h5.draft": 0o777}.items():
        Path(name).touch()
        os.chmod(name, before)
    seen = {}

    def look(activity, done, total):
        if activity == "storing the trace":
            seen.update(modes())

    run(Scenario(), "balance", slots=10, trace=True, out="a.h5", overwrite=True, progress=look)
    assert seen["a.h5.trace"] == seen[".a.h5.draft"] == mode
    assert modes() == {"a.h5": mode}


@posix_only
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(monkeypatch):
    def refuse(*_):
        raise PermissionError

    Path("a.txt").touch()
    os.chmod("a.txt", 0o640)
    of_another_group = os.stat_result([0, 0, 0, 0, 0, os.stat("a.txt").st_gid + 1, 0, 0, 0, 0])
    with OutputFile("a.txt", overwrite=True) as file, monkeypatch.context() as patch:
        patch.setattr(os, "fstat", lambda _: of_another_group)
        patch.setattr(os, "chown", refuse)
        write(file, "new")
    assert modes() == {"a.txt": 0o600}


@pytest.mark.parametrize("place", ["loop{}", "loop{0}/a{0}"])
@pytest.mark.parametrize(
    ("command", "ending"),
    [
        (RUN, ".h5"),
        (SWEEP, ".h5"),
        ("solve --relaying df --policy balance", ".h5"),
        ("train --learner tql --episodes 1", ".h5"),
        ("route --policy optimal", ".h5"),
        ("reproduce --quick", ""),
        ("export made.h5", ".csv"),
        ("plot made.h5", ".png"),
        ("run --resume made.h5", ".h5"),
        ("reproduce --resume made", ""),
    ],
)
@posix_only
def test_a_loop_of_links_as_out_gets_one_line(cli, command, ending, place):
    run(Scenario(), "balance", slots=1000, out="made.h5")
    os.symlink(f"loop{ending}", f"loop{ending}")
    status, _, err = cli(f"{command} --out {place.format(ending)}")
    assert (status, err.count("\n")) == (2, 1)
    assert "loop" in err
    assert os.path.islink(f"loop{ending}")


@pytest.fixture(params=[errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def no_locks(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr("fcntl.flock", flock)


@posix_only
def test_a_disk_without_locks_is_written_after_a_kill_too(cli, no_locks):
    with pytest.raises(Stop):
        run(Scenario(), "balance", out="a.h5", progress=stop_at("simulating"))
    Path(".a.h5.lock").write_text("a killed run's signature")
    Path(".a.h5.draft").write_text("half")
    assert cli("run --resume a.h5")[0] == 0
    assert load("a.h5").complete
    assert os.listdir() == ["a.h5"]


@posix_only
def test_without_locks_the_later_writer_takes_over_once_it_writes(no_locks):
    with OutputFile("a.txt", overwrite=False) as first:
        write(first, "first")
        with pytest.raises(InputError, match="exists"), OutputFile("a.txt", overwrite=False):
            pass
        with OutputFile.existing("a.txt"):
            pass
        write(first, "first again")
        with OutputFile("a.txt", overwrite=True) as second:
            write(second, "second")
            with pytest.raises(WriteError, match="taken over"):
                write(first, "too late")
    assert Path("a.txt").read_text() == "second"
    assert os.listdir() == ["a.txt"]


@pytest.fixture
def held(monkeypatch):
    """The names of files that cannot be replaced or deleted, as on Windows while they are open."""
    names = set()

    def unless_held(action):
        def attempt(*paths, **options):
            if any(Path(path).name in names and os.path.exists(path) for path in paths):
                raise PermissionError(errno.EACCES, "Access denied")
            action(*paths, **options)

        return attempt

    monkeypatch.setattr(os, "replace", unless_held(os.replace))
    monkeypatch.setattr(os, "unlink", unless_held(os.unlink))
    monkeypatch.setattr(output, "_SECONDS_FOR_A_READER", 0.2)
    return names


@pytest.mark.parametrize("command", [RUN, f"{RUN} --trace", SWEEP])
def test_a_reader_who_stays_to_the_end_costs_no_results(cli, held, command):
    expected = cli(f"{command} --out whole.h5 --json")[1]["results"]
    held.update(["a.h5", "a.h5.trace"])
    status, document, err = cli(f"{command} --out a.h5 --json")
    (newer,) = Path().glob("a.newer-*.h5")
    assert (status, document["results"]) == (1, expected)
    assert newer.name in err
    assert load(newer).complete
    assert load(newer).as_dict()["results"] == load("whole.h5").as_dict()["results"]


@pytest.mark.parametrize("writes_again", [True, False])
def test_a_reader_who_leaves_in_time_leaves_no_mark(held, caplog, writes_again):
    Path("a.newer-1.txt").write_text("an earlier run's")
    with OutputFile("a.txt", overwrite=False) as file:
        write(file, "first")
        held.add("a.txt")
        write(file, "second")
        write(file, "last")
        held.clear()
        if writes_again:
            write(file, "last")
    texts = {path.name: path.read_text() for path in Path().iterdir()}
    assert texts == {"a.txt": "last", "a.newer-1.txt": "an earlier run's"}
    assert not caplog.records


def test_rows_wait_for_a_readers_lock_on_windows(monkeypatch, caplog):
    refusals = [PermissionError()] * 2

    class LockedAtFirst(output._PatientFile):
        def write(self, data):
            self.failure = refusals.pop() if refusals else None
            return super().write(data)

    Path("rows").write_text("....")
    monkeypatch.setattr(output, "_PatientFile", LockedAtFirst)
    monkeypatch.setattr(sys, "platform", "win32")
    output.write_in_place(Path("rows"), {1: memoryview(b"ab")})
    assert Path("rows").read_text() == ".ab."
    assert caplog.messages == ["waiting for another program to close rows"]


@pytest.mark.parametrize(
    ("platform", "path", "typed"),
    [
        ("win32", r"C:\outputs\a-1.h5", r"C:\outputs\a-1.h5"),
        ("win32", r"my runs\a.h5", r'"my runs\a.h5"'),
        ("win32", "R&D.h5", '"R&D.h5"'),
        ("linux", "my runs/$a.h5", "'my runs/$a.h5'"),
    ],
)
def test_the_resume_command_suits_the_shell(monkeypatch, platform, path, typed):
    monkeypatch.setattr(sys, "platform", platform)
    assert resume_command("run", path) == f"mcrelay run --resume {typed}"
