import math

import pytest

from mcrelay import Estimate, InputError, Scenario, diversity_order, run, sweep
from mcrelay.results.slopes import fall_of

CLASSIC = Scenario.preset("classic", relays=2, buffer=1)


def exact(function, snrs=range(0, 45, 5)):
    return {snr: Estimate(*[function(10 ** (snr / 10))] * 3) for snr in snrs}


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_max_link_has_order_k_with_any_finite_buffer_whatever_the_order_of_the_axes():
    axes = {"relays": [1, 2], "snr_db": [50, 35, 45, 40], "buffer": [1, 5]}
    orders = diversity_order(sweep(CLASSIC, "max-link", axes, exact=True))
    assert [tuple(curve.point.values()) for curve in orders] == [(1, 1), (1, 5), (2, 1), (2, 5)]
    for curve in orders:
        assert curve.between == (45, 50) and not curve.notes
        assert covers(curve.order, curve.point["relays"])
        assert curve.order.high - curve.order.low < 0.01


def test_a_large_buffer_nears_2k_before_it_falls_back_to_k():
    scenario = Scenario.preset("classic", relays=1, buffer=1000)
    curve = sweep(scenario, "max-link", {"snr_db": "5:5:60"}, exact=True)
    assert 1.9 < diversity_order(curve, between=(0, 25))[0].order.value < 2
    assert "getting flatter" in diversity_order(curve, between=(0, 40))[0].notes[0]
    assert covers(diversity_order(curve)[0].order, 1)


def test_simulated_slopes_cover_the_formulas_and_orders_cover_k():
    def log_cop(snr_db):
        return 2 * math.log10(1 - math.exp(-6 / 10 ** (snr_db / 10)))

    slopes, orders = [], []
    for seed in range(12):
        curve = sweep(CLASSIC, "best-relay", {"snr_db": [10, 15, 20, 25, 50]}, seed=seed, threads=1)
        found = diversity_order(curve)["best-relay"]
        assert found.between == (20, 25) and "above 25 dB" in found.notes[-1]
        slopes.append(covers(found.slope, 2 * (log_cop(20) - log_cop(25))))
        orders += [covers(found.order, 2)] if found.order else []
    # Twelve 95% intervals miss three times or more once in 50 tries.
    assert slopes.count(False) <= 2 and orders.count(False) <= 2 and orders


@pytest.mark.parametrize(
    ("curve", "why"),
    [
        (exact(lambda snr: snr**-2 + 1e-3), "floor"),
        (exact(lambda snr: snr**-2 + 1e-8), "getting flatter"),
        (exact(lambda snr: snr**-2 + 1e-6 * snr), "rises"),
        (exact(lambda snr: (1 - math.exp(-3000 / snr)) ** 2), "still bending"),
        (exact(lambda snr: snr**-2, [10, 15]), "lower still"),
        (exact(lambda snr: snr**-2) | {50: Estimate(2e-8, 2e-9, 7e-8)}, "50 dB is off"),
        (exact(lambda snr: snr**-2) | {41: Estimate(0, 0, 1e-10)}, "41 dB is off"),
    ],
)
def test_a_curve_that_is_not_straight_has_a_slope_and_no_order(curve, why):
    fall = fall_of(curve)
    assert fall.order is None and fall.slope and why in fall.notes[0]


def test_points_that_are_missing_or_have_few_events_are_left_out():
    unknown = {25: None, 40: Estimate(2e-8, 2e-9, 7e-8), 45: Estimate(0, 0, 4e-8), 50: None}
    fall = fall_of(exact(lambda snr: snr**-2, range(15, 40, 5)) | unknown)
    assert fall.order.value == pytest.approx(2) and fall.between == (30, 35)
    assert fall.notes == ("the points above 35 dB are missing or have too few events",)
    assert fall_of(unknown)[:3] == (None, None, None)
    assert "always 0" in fall_of(exact(lambda snr: 0)).notes[0]


def test_the_command(cli):
    flags = "--preset classic --relays 2 --buffer 1 --policy max-link random --exact"
    assert cli(f"sweep {flags} --vary source-snr-db 0:5:60 --relay-snr-db 140 --out s.h5")[0] == 0
    status, document, _ = cli("diversity s.h5 --axis source-snr-db --between 10 40 --json")
    assert status == 0 and (document["metric"], document["axis"]) == ("cop", "source_snr_db")
    first = document["curves"][0]
    assert first["policy"] == "max-link" and first["between"] == [35, 40]
    assert first["order"]["low"] <= 2 <= first["order"]["high"]
    status, out, _ = cli("diversity s.h5 --axis source-snr-db --metric sop")
    assert status == 0 and "random: no order, as it is always 0." in out
    status, _, err = cli("diversity s.h5")
    assert status == 2 and "its axes are source_snr_db" in err


def test_bad_requests():
    curve = sweep(CLASSIC, "max-link", {"snr_db": [0, 10], "eavesdropper": [False]}, exact=True)
    for keywords, words in [
        ({"metric": "speed"}, "must be one of cop"),
        ({"between": (10, 0)}, "a low and then a high"),
        ({"between": 10}, "a low and then a high"),
        ({"between": (5, 40)}, "5 dB apart or more, and has 10"),
        ({"axis": "eavesdropper"}, "one number of dB"),
    ]:
        with pytest.raises(InputError, match=words):
            diversity_order(curve, **keywords)
    with pytest.raises(InputError, match="needs a sweep"):
        diversity_order(run(CLASSIC, "max-link", exact=True))


def test_settings_that_move_together_make_one_axis():
    vary = {("relays", "buffer"): [(1, 4), (2, 1)], "snr_db": "40:5:50"}
    orders = diversity_order(sweep(CLASSIC, "max-link", vary, exact=True))
    assert [(curve.point, round(curve.order.value, 2)) for curve in orders] == [
        ({"relays": 1}, 1),
        ({"relays": 2}, 2),
    ]
