import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from known import changed

import mcrelay
from mcrelay import Estimate, Result
from mcrelay.cli import reproduce
from mcrelay.paper import measuring
from mcrelay.paper.claims import CLAIMS, policies_judged
from mcrelay.paper.folder import Request, new_folder
from mcrelay.paper.measuring import Measurements, summarise
from mcrelay.paper.plan import FULL, PAPER, QUICK, VARIANTS, Experiment
from mcrelay.paper.report import Report
from mcrelay.paper.rules import Verdict, about, below, falling, median
from mcrelay.study import task

HOLDS, FAILS, DIFFER, UNRESOLVED = Verdict
TINY = Experiment(
    axes={"snr_db": (30, 50), "secrecy_rate": (0.1,), "relays": (3,), "buffer": (3,)},
    train_seeds=2,
    slots=100_000,
    precision=0.1,
    check_slots=50_000,
    jam_lengths=(100, 1000),
    episodes=1500,
)


def near(value, share=0.1):
    return Estimate(value, value * (1 - share), value * (1 + share))


def no_events(bound):
    return Estimate(0.0, 0.0, bound)


@pytest.mark.parametrize(
    ("smaller", "larger", "verdict"),
    [
        (near(1e-4), near(2e-4), HOLDS),
        (near(2e-4), near(1e-4), FAILS),
        (near(1e-4), near(1.2e-4), UNRESOLVED),
        (no_events(1e-6), near(1e-4), HOLDS),
        (no_events(1e-3), near(1e-4), UNRESOLVED),
        (no_events(1e-9), no_events(1e-3), UNRESOLVED),
        (near(1e-4), no_events(1e-6), FAILS),
        (None, near(1e-4), UNRESOLVED),
        (near(1e-4), Estimate(0.5, None, None), UNRESOLVED),
    ],
)
def test_only_intervals_that_do_not_meet_decide(smaller, larger, verdict):
    assert below([smaller], [larger]) == verdict


def test_a_margin_and_a_level_need_the_whole_interval():
    assert [below([near(0.1)], [near(0.1 * n)], times=3) for n in (2, 3, 4)] == [
        FAILS,
        UNRESOLVED,
        HOLDS,
    ]
    levels = [near(2e-4), near(3e-4), near(1e-3), no_events(1e-6), no_events(1e-4)]
    verdicts = [about([level], 1e-4, factor=3) for level in levels]
    assert verdicts == [HOLDS, UNRESOLVED, FAILS, FAILS, UNRESOLVED]


def test_a_trend_needs_every_step_and_fails_on_a_slow_rise():
    assert falling([[near(0.1)], [near(0.01)], [no_events(1e-6)]]) == HOLDS
    assert falling([[near(0.1)], [no_events(1e-6)], [no_events(1e-7)]]) == UNRESOLVED
    assert falling([[near(0.1)], [near(0.115)], [near(0.13)]]) == FAILS
    assert falling([[near(0.1)]]) == UNRESOLVED


def test_one_odd_training_blocks_a_claim_only_among_few():
    trainings = [near(1e-6), near(2e-6), near(0.5)]
    assert median(trainings) == Estimate(2e-6, trainings[0].low, trainings[2].high)
    assert below(trainings, [near(1e-3)]) == DIFFER
    assert below([*trainings[:2] * 4, near(0.5)], [near(1e-3)]) == HOLDS
    assert below([*trainings[:2] * 4, near(0.5)][1:], [near(1e-3)]) == DIFFER
    assert median([*trainings, None]) is None


def test_overlapping_sets_of_trainings_are_told_apart_by_rank_and_seldom_by_chance():
    rng = np.random.default_rng(0)

    def trainings(decades):
        return [near(10**exponent) for exponent in rng.normal(decades - 6, 1, 9)]

    alike = [below(trainings(0), trainings(0)) for _ in range(200)]
    assert alike.count(DIFFER) >= 200 * 0.95 - 3 * (200 * 0.95 * 0.05) ** 0.5
    flat = [falling([trainings(0) for _ in range(6)]) for _ in range(40)]
    assert flat.count(FAILS) <= 40 * 0.025 + 3 * (40 * 0.025) ** 0.5
    assert [below(trainings(0), trainings(2)) for _ in range(20)].count(HOLDS) >= 16


@pytest.mark.parametrize("plan", [FULL, QUICK])
def test_each_point_of_the_figures_is_planned_once(plan):
    planned = [
        dataclasses.replace(PAPER, **{axis: value})
        for axis, values in plan.unshared_axes().items()
        for value in values
    ]
    assert len(planned) == len(set(planned))
    assert set(planned) == {at for claim in CLAIMS for at in claim.scenarios(plan)}


def as_the_paper_claims():
    """Made-up readings under which every claim is true."""
    readings = {}
    for at in {at for axis in FULL.axes for at in FULL.scenarios(axis)}:
        size = 2.0 ** (6 - at.relays - at.buffer)
        for policy in policies_judged(FULL, at):
            worse = 1 if policy == "dql-paper" else 5
            cop, sop = near(worse * size / at.snr_db**3), near(worse * size * at.secrecy_rate / 1e3)
            readings[at, policy] = Result(
                policy=policy,
                scenario=at,
                seed=0,
                metrics={"cop": cop, "sop": sop, "waste": cop},
                settled=True,
            )
    return readings


def report_on(readings, **changed):
    variants = {name: dict.fromkeys(values, readings) for name, values in VARIANTS.items()}
    for setting, others in changed.items():
        variants[setting] |= others
    return Report(FULL, 0, Measurements(readings, variants))


def test_the_verdicts_follow_the_measurements():
    readings = as_the_paper_claims()
    assert [finding.verdict for finding in report_on(readings).findings] == [HOLDS] * 12

    last = FULL.scenarios("snr_db")[-1], "dql-paper"
    idling = readings | {last: changed(readings[last], cop=near(0.75))}
    failing = [each.claim for each in report_on(idling).findings if each.verdict == FAILS]
    assert [(claim.figure, claim.policies[1:]) for claim in failing] == [
        ("7a", ()),
        ("10a", ("max-link",)),
        ("10a", ("tql",)),
    ]

    report = report_on(readings, relaying={"df": idling})
    depends = [claim["depends_on"] for claim in report.as_dict()["claims"]]
    assert depends.count(["relaying"]) == 3 and depends.count([]) == 9
    assert "Depends on the relaying mode: holds under af-memoryless; fails under df." in str(report)
    assert "The row for snr_db 50 holds at a stall limit of 100 " in str(report)


def test_a_diverged_training_decides_nothing_and_is_reported():
    readings = as_the_paper_claims()
    good = readings[PAPER, "dql-paper"]
    diverged = Result(policy="dql-paper", scenario=PAPER, seed=1, stop="diverged")
    report = report_on(readings | {(PAPER, "dql-paper"): summarise([good, diverged])})
    settled = [each.claim.text for each in report.findings if each.verdict != UNRESOLVED]
    assert len(settled) == 1 and "at some secrecy rate" in settled[0]
    assert not report.is_whole and "have no value" in report.cautions()[0]


def test_an_interrupted_reproduction_resumes_and_trains_nothing_twice(cli, monkeypatch):
    trainings, train, try_variants = [], task.training_for, measuring.Measuring._try_variants

    def counted(result, hyperparameters):
        if training := train(result, hyperparameters):
            trainings.append((result.scenario, result.policy, result.seed))
        return training

    def interrupt(self):
        raise mcrelay.Stop

    monkeypatch.setattr(reproduce, "QUICK", TINY)
    monkeypatch.setattr(task, "training_for", counted)
    monkeypatch.setattr(measuring.Measuring, "_try_variants", interrupt)
    status, out, err = cli("reproduce --quick --seed 7 --threads 1 --out paper")
    assert (status, out) == (130, "") and "mcrelay reproduce --resume paper" in err

    monkeypatch.setattr(measuring.Measuring, "_try_variants", try_variants)
    status, document, err = cli("reproduce --resume paper --threads 1 --json")
    assert status == 0 and "CPU time" in err
    assert len(trainings) == len(set(trainings)) == 3 * (2 + 2 + 1)
    assert {seed for *_, seed in trainings} == {7, 8}
    assert document == json.loads(Path("paper/verdicts.json").read_text())
    assert "not about the paper's full recipe" in document["notes"][0]
    assert len(document["pictures"]) == 6
    assert all(Path(path).read_bytes().startswith(b"\x89PNG") for path in document["pictures"])

    # At 50 dB, a policy that learns to avoid leaks has outages where max-link has none.
    lead = next(claim for claim in document["claims"] if "max-link" in claim["claim"])
    assert [check["verdict"] for check in [lead, *lead["checks"][:4]]] == ["fails"] * 5
    aims = {"auto": True, "precision_of": ["waste", "cop"], "slots": TINY.slots, "seed": 7}
    alone = mcrelay.simulate(mcrelay.Scenario(snr_db=50), "max-link", **aims)
    assert lead["points"][-1]["max-link"]["sop"] == dataclasses.asdict(alone.sop)

    # An eavesdropper that gains nothing from the power hears almost nothing there.
    fixed = lead["checks"][-1]
    assert fixed["retrained"] and fixed["eavesdropper_snr_db"] == 35
    assert fixed["points"][0] == lead["points"][0]
    assert fixed["points"][-1]["max-link"]["waste"]["high"] < alone.waste.low / 10


def test_overwriting_clears_old_results_and_nothing_else():
    folder = Path("paper")
    with new_folder(folder, Request(), overwrite=False):
        (folder / "results").mkdir()
        for name in ("results/jam-1000.h5", "figure-7.png", "notes.txt"):
            (folder / name).touch()
    with new_folder(folder, Request(seed=1), overwrite=True):
        pass
    assert {path.name for path in folder.rglob("*.*")} == {"notes.txt", "reproduce.json"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seed -1", "--seed -1"),
        ("--threads 0", "--threads 0"),
        ("--out begun", "--resume"),
        ("--out . --overwrite", "empty folder"),
        ("--out begun/reproduce.json", "empty folder"),
        ("--resume nowhere", "reproduce.json"),
        ("--resume begun --seed 4", "the run has 3"),
        ("--resume begun --quick", "cannot change"),
        ("--resume begun --out other", "its own folder"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(cli, flags, message):
    with new_folder(Path("begun"), Request(seed=3), overwrite=False):
        pass
    status, out, err = cli(f"reproduce {flags}")
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert [path.name for path in Path().rglob("*")] == ["begun", "reproduce.json"]


def test_the_command_imports_nothing_heavy_before_it_runs():
    code = "import sys, mcrelay.cli.reproduce; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "scipy", "numba"} & set(modules)
