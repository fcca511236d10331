import math

import numpy as np
import pytest

import mcrelay
from mcrelay import Estimate, InputError, Result, Scenario

DF = Scenario(relaying="df", snr_db=16)


def leaning(link, lean=0.5):
    if link.state < 2:
        return -math.inf
    return link.fill + lean if link.hop == 1 else link.buffer - link.fill


def variants(seed, **options):
    study = mcrelay.sweep(DF, leaning, {"lean": [0.5, 1.5]}, slots=200_000, seed=seed, **options)
    return tuple(study)


def made_up(value, low, high):
    return Result(policy="p", scenario=DF, seed=0, metrics={"waste": Estimate(value, low, high)})


def width(comparison):
    return (comparison.high - comparison.low) / comparison.value


def test_paired_intervals_cover_the_exact_ratio_and_difference():
    a, b = (each.waste.value for each in variants(0, exact=True))
    pairs = [variants(seed) for seed in range(60)]
    for kind, truth in (("ratio", a / b), ("difference", a - b)):
        found = [mcrelay.compare(*pair, "waste", kind) for pair in pairs]
        covered = sum(each.low <= truth <= each.high for each in found)
        assert covered >= 60 * 0.95 - 3 * math.sqrt(60 * 0.95 * 0.05)


def test_pairing_narrows_the_interval_as_the_correlation_says():
    a, b, other = (
        mcrelay.simulate(Scenario(relaying="df", snr_db=snr_db), leaning, seed=seed)
        for snr_db, seed in ((16, 0), (16.05, 0), (16.05, 1))
    )
    paired, unpaired = mcrelay.compare(a, b), mcrelay.compare(a, other)
    assert unpaired.correlation is None and paired.correlation > 0.8
    ideal = math.sqrt(1 - paired.correlation)
    assert ideal < width(paired) / width(unpaired) < 1.5 * ideal


def test_the_fading_is_the_same_whatever_the_warm_up():
    a, b = (mcrelay.simulate(DF, leaning, slots=1e6, warmup=w) for w in (600, 5000))
    assert mcrelay.compare(a, b).correlation > 0.95


def test_paired_gives_max_link_the_fading_of_the_others():
    def strongest(link):
        return 2 * link.snr

    a, b = mcrelay.run(DF, ["max-link", strongest], paired=True)
    assert mcrelay.compare(a, b).correlation > 0.95


def test_a_stored_sweep_is_compared_at_each_point_as_its_runs_are(cli):
    policies = ["usable:max-ratio", "balance"]
    study = mcrelay.sweep(DF, policies, {"snr_db": [14, 16]}, slots=1e5, out="two.h5")
    each = mcrelay.compare(*[study[name] for name in policies], "delay")
    alone = mcrelay.compare(*mcrelay.run(DF, policies, slots=1e5), "delay")
    assert alone.correlation is not None
    assert np.allclose([each.array(part)[1] for part in ("low", "high")], [alone.low, alone.high])
    stored = cli("compare two.h5 --metric delay --json")[1]["comparisons"]
    assert stored == [comparison.as_dict() for comparison in each]
    assert (
        "waste of balance minus that of usable"
        in cli("compare two.h5 --difference --policy balance usable:max-ratio")[1]
    )


def test_two_values_of_an_axis_are_compared_along_the_others(cli):
    vary = {"buffer": [2, 4], "snr_db": [14, 16]}
    study = mcrelay.sweep(DF, "balance", vary, exact=True, out="a.h5")
    document = cli("compare a.h5 --values buffer 2 4 --json")[1]
    small, large = study.array("waste", "balance")
    assert [each["value"] for each in document["comparisons"]] == (small / large).tolist()
    assert [each["point"] for each in document["comparisons"]] == [{"snr_db": 14}, {"snr_db": 16}]
    assert "balance (buffer 2) over that of balance (buffer 4)" in document["title"]


def test_a_side_with_no_events_has_the_value_of_the_ranking():
    results = mcrelay.run(Scenario(relaying="df"), ["max-link", "balance"])
    found = mcrelay.compare(*results)
    assert found.value == results.ranking[1].over_best.value and "ranking" in found.note


def test_no_events_give_a_bound_or_a_reason_and_never_a_number():
    some, none = made_up(1e-3, 0.9e-3, 1.1e-3), made_up(0, 0, 1e-5)
    over, under = mcrelay.compare(some, none), mcrelay.compare(none, some)
    assert (over.value, over.high) == (None, None) and 90 < over.low < 100
    assert (under.value, under.low) == (0, 0) and under.high == pytest.approx(1 / over.low)
    assert mcrelay.compare(none, none).value is None
    assert "exactly 0" in mcrelay.compare(some, made_up(0, 0, 0)).note
    assert "no interval" in mcrelay.compare(some, made_up(1, None, None)).note


def test_the_rarest_values_keep_their_ratio():
    tiny = mcrelay.compare(made_up(2e-200, 1.8e-200, 2.2e-200), made_up(1e-200, 9e-201, 1.1e-200))
    usual = mcrelay.compare(made_up(0.2, 0.18, 0.22), made_up(0.1, 0.09, 0.11))
    assert (tiny.low, tiny.high) == pytest.approx((usual.low, usual.high))


def test_what_cannot_be_compared_is_refused():
    study = mcrelay.sweep(DF, ["max-link", "balance"], {"snr_db": [14, 16]}, exact=True)
    other = mcrelay.sweep(DF, "balance", {"snr_db": [14, 18]}, exact=True)
    for arguments, message in [
        ((study, study), "one policy"),
        ((study["balance"], other), "same axes"),
        ((study[0], study[1], "wate"), "must be one of"),
        ((study[0], 0.5), "two results"),
    ]:
        with pytest.raises(InputError, match=message):
            mcrelay.compare(*arguments)
