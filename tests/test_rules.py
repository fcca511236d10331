"""Users' own rules: compiled, they must choose as their Python does, or say where they fail."""

import collections
import enum
import functools
import math
import pickle
import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest
from lanes import compilations
from numba import njit
from test_slot_for_slot import HARSH, UNEQUAL, follow

import mcrelay
from mcrelay import RuleError, Scenario, kernels, simulate
from mcrelay.kernels.views import Link
from mcrelay.model.rule import make_rule
from mcrelay.relay.deploy import deploy
from mcrelay.study.workers import process_pool

BIAS, TABLE = (0.0, 0.3, -0.2), np.array([[0.0, 1.0], [0.5, -1.0]])
STEPS = [[1, 2.5], [0, 3]]


def room(link):
    return link.fill if link.hop == 1 else link.buffer - link.fill


def weighted(link, weight=0.5):
    if link.state < 2:
        return -math.inf
    return math.log2(link.snr) + weight * room(link)


def busy(link, *, power: int = 2, shy=True):
    score = 0
    for _ in range(power):
        score += BIAS[link.relay] + TABLE[link.hop, link.relay]
    if shy and link.hop:
        score -= np.log1p(link.eavesdropper_snr / link.eavesdropper_mean_snr)
    score += math.sqrt(link.snr / link.mean_snr) - math.exp(-link.other_snr / link.other_mean_snr)
    score += kernels.capacity(link.head_snr) / 20 + 2**-link.fill + link.fill**2 // 3
    return max(score, math.tanh(link.relays)) + min(link.head_age, 9) / 7


def listed(link):
    return STEPS[link.hop][link.relay] + (2, 0.25)[link.relay] + math.erf(link.snr / link.mean_snr)


def oldest_first(network, patience=3):
    best, action = -1.0, network.idle
    for k in range(network.relays):
        if network.available[network.relays + k] and network.head_age[k] >= patience:
            return network.relays + k
        if network.available[k] and network.states[k] == 2 and network.sr[k] > best:
            best, action = network.sr[k], k
    return action


def links_of(plain, snrs):
    s, re = plain.scenario, snrs[2]
    means, states = [s.mean_snr(hop) for hop in ("sr", "rd", "re")], plain.states(*snrs)
    for action in np.flatnonzero(plain.available()).tolist():
        hop, k = divmod(action, s.relays)
        own = (
            hop,
            k,
            snrs[hop][k],
            re[k] * hop,
            means[2][k],
            states[action],
            plain.fills[k],
            s.buffer,
        )
        others = means[hop][k], snrs[1 - hop][k], means[1 - hop][k], *plain.head(k)
        yield action, Link(*own, *others, relays=s.relays)


@pytest.mark.parametrize(
    ("rule", "changes"),
    [
        (weighted, {}),
        (listed, {}),
        (busy, {}),
        (busy, {"buffer": 11, "stall_limit": 6}),
        (busy, {"relaying": "df"}),
    ],
)
def test_a_scoring_rule_chooses_as_its_python_does(rule, changes, capfd):
    def best_within_rounding(plain, snrs):
        scores = {action: rule(link) for action, link in links_of(plain, snrs)}
        best = max(scores.values())
        return [4] if best == -math.inf else [a for a in scores if scores[a] > best - 1e-4]

    scenario = Scenario(**{**HARSH, **UNEQUAL, "relays": 2, **changes})
    assert follow(scenario, make_rule(rule), best_within_rounding)["delivered"] > 0
    assert capfd.readouterr() == ("", "")  # LLVM has no remark on a loop that stays scalar


def test_a_network_rule_chooses_as_its_python_does():
    def python(plain, snrs):
        seen = {"relays": 3, "idle": 6, "available": plain.available(), "sr": snrs[0]}
        seen |= {"states": plain.states(*snrs), "head_age": [plain.head(k)[1] for k in range(3)]}
        return [oldest_first(type("View", (), seen))]

    assert follow(Scenario(**HARSH), make_rule(oldest_first), python)["delivered"] > 0


def test_an_ordinary_rule_needs_no_numba():
    def smooth(link, weight=2):
        spread = math.log(1 + link.snr) + np.log2(link.snr) * weight / (1 + room(link))
        return spread - math.exp(-link.fill) if link.state == 2 else math.sqrt(link.random)

    for rule in (smooth, busy, listed, oldest_first):
        assert not deploy(make_rule(rule), Scenario()).chooser.is_foreign


def on_arrays(network):
    snrs = np.concatenate((network.sr, network.rd))
    return np.argmax(snrs * network.available)


def test_numba_takes_the_rules_that_our_compiler_does_not():
    scope = {}
    exec("def typed(link, sign=1, on=True):\n    return sign * link.snr if on else 0", scope)
    for rule in (make_rule(on_arrays), make_rule(scope["typed"])):
        assert deploy(rule, Scenario()).chooser.is_foreign
        follow(Scenario(**HARSH), rule, lambda plain, snrs: [plain.baseline("max-link", *snrs)])


def test_built_in_rules_are_ordinary_rules():
    def strongest(link):
        return link.snr

    assert simulate(Scenario(), strongest).sop == simulate(Scenario(), "max-link").sop
    assert simulate(Scenario(), kernels.max_ratio).sop.value == pytest.approx(1.44e-4, rel=0.3)


def test_parameters_sweep_without_compiling_and_are_stored():
    simulate(Scenario(), weighted, slots=1000)
    with compilations() as compiled:
        study = mcrelay.sweep(Scenario(), weighted, {"weight": [0, 2.5]}, slots=1e4, out="s.h5")
    assert not compiled and study[0].delay != study[1].delay
    for alone in (
        simulate(Scenario(), weighted, weight=2.5, slots=1e4),
        simulate(Scenario(), functools.partial(weighted, weight=2.5), slots=1e4),
    ):
        assert alone.delay == study[1].delay
    stored = mcrelay.load("s.h5").at("weighted", weight=2.5).rule
    assert stored.parameters == {"weight": 2.5} and stored.function is None
    assert "def weighted(" in stored.source and "def room(" in stored.source


def test_a_changed_constant_or_helper_is_compiled_anew():
    def making(sign):
        helper = njit(lambda link: sign * link.snr)
        return lambda link: helper(link)

    assert simulate(Scenario(), making(1)).cop.value < simulate(Scenario(), making(-1)).cop.low


def test_the_fingerprint_and_the_source_see_every_constant():
    pair = collections.namedtuple("pair", "table")

    def holders(x):
        long = np.where(np.arange(5000) == 2500, x, 0.0)
        return [pair(long), [x], enum.IntEnum("Level", {"HIGH": x}), np.float32(x)]

    def using(queue):  # also the name of a standard module
        return make_rule(lambda link: queue)

    for one, same, other in zip(*[map(using, holders(x)) for x in (1, 1, 2)], strict=True):
        assert one.fingerprint == same.fingerprint != other.fingerprint
        assert one.source == same.source != other.source


def test_a_users_module_may_have_a_standard_name():
    def fingerprint(helper):
        Path("statistics.py").write_text(f"def lift(x, y=abs): return {helper}")
        lift = runpy.run_path("statistics.py", run_name="statistics")["lift"]
        return make_rule(lambda link: lift(link.snr)).fingerprint

    assert fingerprint("x") != fingerprint("-x")


def test_a_rule_cannot_count_in_its_closure():
    count = 0

    def counting(link):
        nonlocal count
        count += 1
        return count

    with pytest.raises(RuleError, match="keeps no state"):
        simulate(Scenario(), counting)


def test_a_rule_must_be_a_plain_function():
    class Scorer:
        def __call__(self, link): ...
        def pick(self, network): ...

    for rule in (Scorer, Scorer(), Scorer().pick):
        with pytest.raises(mcrelay.InputError, match="must be a plain function"):
            make_rule(rule)


def test_a_partial_keeps_its_value():
    rules = [functools.partial(weighted, weight=2), weighted]
    study = mcrelay.sweep(Scenario(), rules, {"weight": [0, 1]}, slots=1e3, out="s.h5")
    for results in (study, mcrelay.load("s.h5")):
        assert [result.rule.parameters["weight"] for result in results] == [2, 2, 0, 1]


def test_a_rule_travels_to_a_worker_that_cannot_import_it():
    scope = {}
    exec("import math\nSCALE = 2\ndef typed(link):\n    return SCALE * math.log(link.snr)", scope)
    assert pickle.loads(pickle.dumps(make_rule(weighted))).function.__globals__["room"]
    arguments = Scenario(), [scope["typed"], weighted], {"snr_db": [20]}
    with process_pool(1) as pool:
        remote = mcrelay.sweep(*arguments, executor=pool)
    assert remote.complete, remote[1].notes
    assert remote.as_dict() == mcrelay.sweep(*arguments).as_dict()


@pytest.mark.parametrize(
    ("argument", "body", "message"),
    [
        ("link", "return link.fil", "the nearest field is fill"),
        ("link", "return link.SNR", "the nearest field is snr"),
        ("link", "return link.hop == 'sr'", "compares a number with text"),
        ("link", "return link.hop in ('sr', 'rd')", "compares a number with text"),
        ("link", "return uniform(0, 1)", "use `link.random`"),
        ("link", "return np.random.random()", "use `link.random`"),
        ("link", "return rand()", "use `link.random`"),
        ("link", "return helper()", "use `link.random`"),
        ("link", "return TABLE[link.hop]", "KeyError: 1"),
        ("link", "return THING.weight", "`THING` is of type SimpleNamespace"),
        ("link", "import math", "to the top of the file"),
        ("link", "global TABLE; TABLE = 1", "keeps no state"),
        ("link", "return link.fills[0]", "call the first parameter `network`"),
        ("link", "return link[2]", "by name"),
        ("link", "return [each for each in link][2]", "by name"),
        ("link", "return unknown", "NameError"),
        ("link", "return 'high'", "must return a number"),
        ("link", "return {link.snr: open}", "cannot be compiled"),
        ("link", "return math.sqrt(link.fill - 2)", "nonnegative input"),
        ("link", "return math.nan if link.fill == 2 else 1", "returns NaN, given"),
        ("link", "return link.snr**9 - link.snr**8", "returns NaN in float32"),
        ("link", "return (1, 2)[link.relay]", "IndexError"),
        ("link", "if link.hop: return 1", "without returning a number"),
        ("link", "assert link.fill < 3; return 1", "AssertionError"),
        ("network", "return 7", "returns the action 7"),
        ("network", "return -1 if network.fills[0] else 0", "returns the action -1"),
        ("network", "if network.available[0]: return 0", "available=[False"),
        ("network", "return 0.5", "whole numbers from 0 to 6"),
        ("network", "return network.fills[10**7]", "IndexError"),
        ("link", "return (", "never closed"),
    ],
)
def test_a_faulty_rule_gets_one_line_that_points_at_it(cli, argument, body, message):
    top = (
        "import math, types, numpy as np; from random import uniform; "
        "from numpy.random import rand; from other import helper; "
        "TABLE, THING = {0: 1}, types.SimpleNamespace(weight=1)"
    )
    Path("other.py").write_text("import random\ndef helper():\n    return random.random()\n")
    Path("mine.py").write_text(f"{top}\ndef rule({argument}):\n    x = 1\n    {body}\n")
    status, out, err = cli("run --policy mine.py:rule --slots 1e4")
    last = err.splitlines()[-1]
    assert (status, out) == (2, "") and "mine.py, line 4" in last and message in last
    assert len(last) < 500 and "intrinsic" not in last


def test_nan_on_an_unavailable_link_does_no_harm():
    def rule(link):
        return math.log(link.fill - 0.5) if link.hop else 0

    assert simulate(Scenario(), rule, slots=1e4).throughput.value > 0.4


def test_a_fault_at_one_point_leaves_the_others():
    study = mcrelay.sweep(Scenario(), lambda link, x=1: math.sqrt(x), {"x": [1, -1]}, slots=1e3)
    assert [result.stop for result in study] == ["slots", "failed"]
    with pytest.raises(RuleError, match="nonnegative input"):
        simulate(Scenario(), lambda link, x=1: math.sqrt(x), x=-1)


def test_resume_takes_the_same_rule_and_refuses_an_edited_one(cli):
    text = (
        "LIFT = 2\ndef rule(link, weight=1):\n return LIFT * link.fill * weight + link.head_age\n"
    )
    Path("mine.py").write_text(text)
    settings = {"slots": 5e7, "weight": -3, "threads": 1}

    def stop(activity, done, total):
        if "simulating" in activity:
            raise mcrelay.Stop

    for name, rule in {"a.h5": "mine.py:rule", "b.h5": runpy.run_path("mine.py")["rule"]}.items():
        with pytest.raises(mcrelay.Stop):
            mcrelay.run(Scenario(), rule, out=name, progress=stop, **settings)
    with h5py.File("a.h5") as file:
        assert "LIFT * link.fill" in file["results/0/rule"].attrs["source"]
    Path("mine.py").write_text(text.replace("LIFT = 2", "LIFT = 30"))
    assert "was edited" in cli("run --resume a.h5")[2]
    Path("mine.py").write_text("raise SystemExit\n")
    assert "was edited" in cli("run --resume a.h5")[2]
    Path("mine.py").write_text("# a note\n" + text)
    assert "resume it there" in cli("run --resume b.h5")[2]
    assert cli("run --resume a.h5 --param weight=1")[0] == 2
    assert cli("run --resume a.h5 --param weight=-3")[0] == 0
    unbroken = simulate(Scenario(), "mine.py:rule", **settings).delay
    again = mcrelay.resume("b.h5", rules=[runpy.run_path("mine.py")["rule"]])
    assert mcrelay.load("a.h5")[0].delay == again[0].delay == unbroken


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mine.py", "as in mine.py:"),
        ("mine.py:rul", "as in mine.py:rule"),
        ("gone.py:rule", "there is no file"),
        ("mine.py:rule --param wait=1", "the rules have weight"),
        ("mine.py:rule --param weight=x", "must be a number"),
        ("mine.py:clash", "rename it"),
        ("usable:tql", "a rule is FILE.py:NAME"),
    ],
)
def test_slips_in_naming_a_rule(cli, words, message):
    text = "def rule(link, weight=1):\n return link.random\ndef clash(link, rate=1):\n return 1"
    Path("mine.py").write_text(text)
    status, _, err = cli(f"run --policy {words}")
    assert status == 2 and message in err


def test_the_modifier_limits_both_forms_to_usable_links():
    def first_open(network):
        return np.argmax(network.available)

    def stubborn(network):
        return network.relays if network.fills[0] else 0

    policies = [mcrelay.usable(rule) for rule in ("max-link", "best-relay", first_open, stubborn)]
    results = mcrelay.run(Scenario(**HARSH), policies, slots=1e4)
    assert [result.policy for result in results][::2] == ["usable:max-link", "usable:first_open"]
    assert all(result.sop.value == 0 < result.throughput.value for result in results)


def test_annotations_may_name_what_only_a_type_checker_imports():
    def capacity(link: NotImported) -> float:  # noqa: F821
        return math.log2(link.snr)

    def annotated(link: NotImported, lean: int = 1) -> float:  # noqa: F821
        return capacity(link) + lean * link.hop

    result = mcrelay.simulate(mcrelay.Scenario(snr_db=15), annotated, slots=1000)
    assert result.waste.value > 0 and type(result.parameters["lean"]) is int


def test_an_alias_stands_for_its_type():
    type Count = int

    class Aliased(Scenario):
        spare: Count | None = 2

    def capped(link, cap: Count = 2):
        return min(link.fill, cap)

    assert type(make_rule(capped).parameters["cap"]) is type(Aliased(spare=3.0).spare) is int
