"""A user's own model, through every command and function."""

import csv
import functools
import linecache
import pickle
import runpy
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from known import standard_error
from lanes import compilations
from programs import small
from scipy.io import loadmat

import mcrelay
from mcrelay import InputError, Model, ModelError, Stop, load, resume, run, simulate, sweep
from mcrelay.figures.style import new_axes
from mcrelay.study.workers import process_pool

HARVEST = Path(__file__).parents[1] / "examples" / "harvest.py"
NAMED = "--model harvest.py:Harvesting --policy harvest.py:forward_first"
QUEUE = '''
from typing import Literal

import mcrelay

LIMIT = 50
SERVICE = {"on": 0.5, "none": 0.0}


def served(chance):
    return chance


class Queue(mcrelay.Model):
    """A queue with one server."""

    Load: float = 0.3
    server: Literal["on", "none"] = "on"
    discount: float = 1.0
    weights: tuple[float, ...] = (1.0, 2.0)
    deadline: int | None = None

    waiting = mcrelay.state(int)
    metrics = {"length": mcrelay.Metric("Mean length", "packets", low=0)}

    @property
    def service(self):
        return SERVICE[self.server]

    def draw(self):
        if self.waiting and self.chance(served(self.service)):
            self.waiting -= 1
        self.waiting = min(self.waiting + self.chance(self.Load), LIMIT)
        self.count("length", self.waiting * self.discount * self.weights[0])
        self.count("gain", self.normal(-3.0))
        if self.waiting > 1000:
            self.record("never", 1)
'''


@pytest.fixture
def harvest():
    shutil.copy(HARVEST, ".")
    scope = runpy.run_path(str(Path("harvest.py").absolute()))
    return scope["Harvesting"], scope["forward_first"]


def queue_model(text=QUEUE):
    Path("line.py").write_text(text)
    return runpy.run_path(str(Path("line.py").absolute()))["Queue"]


def stop_at(count):
    def progress(activity, done, total):
        if activity.endswith("simulating") and done >= count:
            raise Stop

    return progress


def test_the_lanes_count_what_python_counts(harvest):
    model, policy = harvest[0](arrival=0.35), harvest[1]
    result = simulate(model, policy, slots=3 * 400, replicas=3, warmup=0, seed=5)
    for replica in range(3):
        totals = mcrelay.play(model, policy, 400, seed=5, replica=replica).totals
        assert result.counts["delivered"][replica] == totals["delivered"] > 100
        assert result.counts["secrecy_rate"][replica] == pytest.approx(totals["secrecy_rate"])


def test_the_command_line_gives_what_python_gives(cli, harvest):
    status, shown, _ = cli(f"run {NAMED} random --arrival 0.35 --out a.h5 --json")
    result = simulate(harvest[0](arrival=0.35), harvest[1])
    first, random = shown["results"]
    assert status == 0 and first["model"] == "Harvesting" and first["scenario"]["arrival"] == 0.35
    assert first["lost"] == vars(result.lost) and random["lost"]["low"] > result.lost.high
    assert abs(result.delivered.value + result.lost.value - 0.35) < 4 * np.sqrt(0.25e-6)
    assert cli("show a.h5 --json")[1] == shown
    assert "Harvesting: relays 3, buffer 3, snr_db 15, arrival 0.35" in cli("show a.h5")[1]


def test_a_sweep_is_shown_plotted_and_exported(cli, harvest):
    Path("study.toml").write_text(
        'model = "harvest.py:Harvesting"\npolicy = "harvest.py:forward_first"\narrival = 0.3\n'
        '[vary]\nsnr_db = "10:2:14"'
    )
    status, table, _ = cli("sweep --config study.toml --slots 1e5 --out s.h5")
    assert status == 0 and cli("show s.h5")[1] == table
    study = sweep(harvest[0](arrival=0.3), harvest[1], {"snr_db": [10, 12, 14]}, slots=1e5)
    np.testing.assert_array_equal(load("s.h5").array("lost"), study.array("lost"))
    ax = mcrelay.plot("s.h5", ax=new_axes(with_pyplot=False))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("SNR (dB)", "Lost")
    assert [cli(f"export s.h5 s.{kind}")[0] for kind in ("csv", "mat")] == [0, 0]
    with open("s.csv") as file:
        assert [float(row["lost"]) for row in csv.DictReader(file)] == [*study.array("lost")[0]]
    np.testing.assert_array_equal(loadmat("s.mat")["secrecy_rate"].T, study.array("secrecy_rate"))
    assert "secrecy_rate_low" in study.to_pandas() and "secrecy_rate" in study._repr_html_()


def test_settings_of_every_type_are_flags_axes_and_attributes(cli):
    queue_model()
    flags = "--model line.py:Queue --slots 1e4 --weights 2 --deadline none --discount 0.5"
    status, shown, _ = cli(
        f"sweep {flags} --vary server on none --vary load .1 .2 --out s.h5 --json"
    )
    assert status == 0 and cli("show s.h5 --json")[1] == shown
    stuck = load("s.h5").at(server="none", load=0.2)
    settings = {"Load": 0.2, "server": "none", "discount": 0.5, "weights": (2.0,), "deadline": None}
    assert stuck.scenario.as_dict() == settings and stuck.length.value == 50
    assert stuck.gain.low < stuck.gain.high < -2.9
    assert stuck.never is None and "no never: nothing was recorded" in stuck.notes
    ax = mcrelay.plot("s.h5", x="load", where={"server": "on"}, ax=new_axes(with_pyplot=False))
    assert ax.get_ylabel() == "Mean length (packets)"
    assert cli("run --model line.py:Queue --server none --Load 1 --slots 1e3 --out r.h5")[0] == 0
    assert load("r.h5").scenario.server == "none"


def test_only_a_change_of_size_compiles_again(harvest):
    model, policy = harvest
    simulate(model(), policy, slots=1e3)
    with compilations() as compiled:
        sweep(model(buffer=7), policy, {"snr_db": [5, 25], "arrival": [0.1, 0.9]}, slots=1e3)
        assert not compiled
        simulate(model(relays=2), policy, slots=1e3)
        assert len(compiled) == 1


def test_a_precision_is_about_the_cost_unless_another_metric_is_named(harvest):
    lost = simulate(harvest[0](), harvest[1], precision=0.02).lost
    assert 0.01 < (lost.high - lost.value) / lost.value <= 0.02
    model = queue_model()()
    with pytest.raises(InputError, match="needs --precision-of, with one of length, gain"):
        simulate(model, precision=0.01)
    result = simulate(model, precision=0.001, precision_of="gain")
    assert result.stop == "precision" and abs(result.gain.value + 3) < 4 * standard_error(
        result.gain
    )


def test_a_trace_has_the_state_the_draws_and_the_action(harvest):
    model, policy = harvest[0](), harvest[1]
    run(model, policy, slots=60, replicas=2, warmup=0, trace=True, out="t.h5")
    player = mcrelay.play(model, policy, 0, replica=1)
    with h5py.File("t.h5") as file:
        trace = {name: column[1::2] for name, column in file["results/0/trace"].items()}
    assert set(trace) == {"queue", "fill", "battery", "sr", "secrecy", "action"}
    for row in range(30):
        assert list(trace["fill"][row]) == player.network.fill
        assert trace["action"][row] == player.step()
        np.testing.assert_allclose(trace["sr"][row], player.network.sr)


@pytest.mark.parametrize("trace", [False, True])
def test_a_stopped_run_resumes_to_the_same_counts(harvest, trace):
    model, policy = harvest
    options = {"slots": 2e5 if trace else 3e7, "trace": trace}
    with pytest.raises(Stop):
        run(model(), policy, out="a.h5", progress=stop_at(1), **options)
    assert 0 < load("a.h5")[0].slots < options["slots"]
    with pytest.raises(InputError, match="give its class again"):
        resume("a.h5", rules=[policy])
    resumed = resume("a.h5", model=model, rules=[policy])
    assert resumed[0].as_dict() == run(model(), policy, out="b.h5", **options)[0].as_dict()
    assert load("a.h5").complete


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-= 1", "-= 2"),
        ("LIMIT = 50", "LIMIT = 60"),
        ("0.5,", "0.6,"),
        ("return chance", "return 1"),
    ],
)
def test_an_edited_model_is_not_resumed(cli, monkeypatch, old, new):
    queue_model()
    with monkeypatch.context() as patch:
        patch.setattr("mcrelay.cli.console._Bar.update", lambda _, *each: stop_at(1)(*each))
        assert cli("run --model line.py:Queue --Load 0.2 --slots 3e7 --out a.h5")[0] == 130
    Path("line.py").write_text(QUEUE.replace(old, new))
    status, _, message = cli("run --resume a.h5")
    assert status == 2 and "was edited after the run began" in message
    Path("line.py").write_text("# only a comment is new\n" + QUEUE)
    assert "cannot change" in cli("run --resume a.h5 --Load 0.3")[2]
    assert cli("run --resume a.h5 --Load 0.2")[0] == 0 and load("a.h5").complete


def test_a_file_keeps_the_source_and_loading_runs_none_of_it(cli):
    queue_model(QUEUE + '\nopen("ran", "w").close()')
    cli(f"run --model {Path('line.py').absolute()}:Queue --slots 1e3 --out a.h5")
    Path("ran").unlink()
    with h5py.File("a.h5") as file:
        source = file["model"].attrs["source"]
        assert (
            file["model"].attrs["origin"] == "line.py:Queue" and file.attrs["format_version"] == 2
        )
    assert "def draw(self):" in source and "def served(" in source and "LIMIT = 50" in source
    for command in ("show a.h5", "export a.h5 a.csv", "plot a.h5 --out a.svg", "run --resume a.h5"):
        assert cli(command)[0] == 0 and not Path("ran").exists()
    stored = pickle.loads(pickle.dumps(load("a.h5")[0]))
    assert stored.scenario.Load == 0.3 and stored.length.value > 0
    with pytest.raises(ModelError, match="keep its settings but no code"):
        simulate(stored.scenario)


def test_a_model_from_a_notebook_cell_runs_here_and_on_workers(monkeypatch):
    name, scope = "<ipython-input-1-abc>", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (len(QUEUE), None, QUEUE.splitlines(True), name))
    exec(compile(QUEUE, name, "exec"), scope)
    study = functools.partial(sweep, scope["Queue"](), None, {"Load": [0.1, 0.2]}, slots=1e5)
    one_run = functools.partial(simulate, scope["Queue"](), slots=2e8)
    with process_pool(1) as pool:
        assert study(executor=pool).as_dict() == study().as_dict()
        assert one_run(executor=pool).as_dict() == one_run().as_dict()
    assert study(out="s.h5").complete and load("s.h5").array("length").shape == (1, 2)


def test_a_model_travels_to_a_worker_that_lacks_its_file(monkeypatch, tmp_path):
    shutil.copy(HARVEST, "travelling.py")
    with process_pool(1) as pool:
        pool.submit(int).result()
        monkeypatch.syspath_prepend(tmp_path)
        import travelling

        arguments = travelling.Harvesting(), travelling.forward_first, {"relays": [1, 2]}
        Path("travelling.py").unlink()
        remote = sweep(*arguments, executor=pool, slots=1e4)
    assert remote.complete and remote.as_dict() == sweep(*arguments, slots=1e4).as_dict()
    del sys.modules["travelling"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --model harvest.py:Harvest", "as in harvest.py:Harvesting"),
        ("run --model Harvesting", "must be FILE.py:CLASS"),
        ("run --model nowhere.py:M", "there is no file"),
        (f"run {NAMED} --arival 1", "did you mean --arrival"),
        (f"run {NAMED} --relays 2.5", "must be a whole number"),
        (f"run {NAMED} --relays 0", "a size is a whole number above 0"),
        (f"run {NAMED} --arrival 2", "harvest.py, line 31"),
        (f"run {NAMED} max-link", "is for the relay network"),
        (f"run {NAMED} --details", "--details: does not support your own Model"),
        (f"run {NAMED} --precision 0.1 --precision-of cop", "one of lost, secrecy_rate"),
        (f"sweep {NAMED} --vary rate 1 2", "only the model's settings"),
        ("run --model line.py:Queue --policy random", "takes no policy"),
    ],
)
def test_slips_get_one_line(cli, harvest, command, message):
    queue_model()
    status, out, err = cli(command)
    assert (status, out) == (2, "") and message in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount: float", "seed: float", "has the name of an option of a run"),
        ('"gain"', '"slots"', "the slots are counted already"),
        ('"gain"', '"notes"', "has the name of a part of a result"),
        ('"gain"', '"length_low"', "has the name of a part of a result"),
    ],
)
def test_a_name_that_would_hide_one_of_ours_is_refused(old, new, message):
    with pytest.raises(ModelError, match=message):
        simulate(queue_model(QUEUE.replace(old, new))())


def test_a_model_must_count_something():
    class Mute(Model):
        def draw(self):
            self.uniform()

    with pytest.raises(ModelError, match="has no metric"):
        simulate(Mute())


def test_a_fault_fails_only_its_own_point(harvest):
    study = sweep(harvest[0](), harvest[1], {"arrival": [0.2, 1.5]}, slots=1e3)
    assert [each.stop for each in study] == ["slots", "failed"] and study[1].lost is None
    assert "line 31" in study[1].notes[0] and "1.5" in study[1].notes[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("self.count('x')\nself.record('x', 2)", "both counted and recorded"),
        ("self.record('x', 2)\nself.count('x_records')", "may not end in _records"),
        ("cost = 'lots'\n---\nself.count('lost')", "cost is 'lots', but the metrics are lost"),
        ("def actions(self):\n    return 2\n---\nself.count('x')", "actions must be a whole"),
    ],
)
def test_a_slip_in_a_declaration_is_named(body, message):
    with pytest.raises(ModelError, match=message):
        run(small(body))


def test_an_amount_that_was_never_seen_has_no_bound():
    result = simulate(small("self.count('bits', 12000 * (x < 1e-9))\nself.count('lost', x < 1e-9)"))
    assert (result.bits.value, result.bits.high) == (0, None) and result.lost.high > 0
    assert result.notes == ("no interval for bits: every amount was 0",)


@pytest.mark.parametrize("mean", [0.01, 3, 700])
def test_whole_draws_have_their_laws(mean):
    body = f"""
        n = self.poisson({mean})
        self.count("mean", n)
        self.count("variance", (n - {mean}) ** 2.0)
        self.count("last", self.integer(7) == 6)
    """
    result = simulate(small(body), slots=1e5, warmup=0)
    for name, value in {"mean": mean, "variance": mean, "last": 1 / 7}.items():
        estimate = getattr(result, name)
        assert abs(estimate.value - value) <= 4 * standard_error(estimate)


def test_a_model_may_refuse_settings():
    members = "def __post_init__(self):\n    if self.p > 1:\n        raise ValueError('too much')"
    model = small(f"{members}\n---\nself.count('x')")
    with pytest.raises(InputError, match="too much"):
        type(model)(p=2)
    assert [each.stop for each in sweep(model, vary={"p": [1, 2]})] == ["slots", "impossible"]


def test_resuming_notices_other_data():
    def stop(*_):
        raise Stop

    text = "@property\ndef scale(self):\n    return float(np.loadtxt('scale.txt'))\n---\n"
    text += "self.count('x', self.scale)"
    Path("scale.txt").write_text("1")
    with pytest.raises(Stop):
        simulate(small(text), out="a.h5", progress=stop)
    same = small(text)
    shutil.copy("a.h5", "b.h5")
    assert resume("b.h5", model=same).complete
    Path("scale.txt").write_text("2")
    with pytest.raises(InputError, match="data that it reads"):
        resume("a.h5", model=small(text))
