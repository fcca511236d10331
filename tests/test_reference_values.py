import math

import numpy as np
import pytest
from known import REFERENCE, row_name, standard_error
from numba import njit

from mcrelay import Scenario, kernels, simulate

REACHABLE = [r for r in REFERENCE["exact"] if r["policy"] == "max-link" and r["cop"] > 1e-6]


@pytest.mark.parametrize("row", REFERENCE["simulated"], ids=row_name)
def test_simulated_rows(row):
    result = simulate(Scenario(**row["scenario"]), row["policy"], slots=2e8, seed=1)
    assert result.settled
    for metric in row.keys() - {"scenario", "policy"}:
        known, estimate = row[metric], getattr(result, metric)
        error = math.hypot(known["standard_error"], standard_error(estimate))
        assert abs(estimate.value - known["value"]) <= 4 * error + 1e-4 * known["value"], metric


@pytest.mark.parametrize("row", REACHABLE, ids=row_name)
def test_exact_max_link_rows(row):
    scenario = Scenario(**row["scenario"])
    result = simulate(scenario, "max-link", slots=2e8, seed=1)
    assert abs(result.cop.value - row["cop"]) <= 4 * standard_error(result.cop)
    delay = scenario.relays * scenario.buffer / (1 - row["cop"])
    assert abs(result.delay.value - delay) <= 4 * standard_error(result.delay)


@njit
def share_below(x, mean_a, mean_b, shape, draws):
    """Nakagami fading with a whole m is the mean of m Rayleigh draws."""
    stream, below = kernels.new_stream(5), 0
    for _ in range(draws):
        a = b = 0.0
        for _ in range(shape):
            a += kernels.rayleigh_snr(stream, mean_a / shape)
            b += kernels.rayleigh_snr(stream, mean_b / shape)
        below += kernels.af_snr(a, b) < x
    return below / draws


@pytest.mark.parametrize(
    ("x", "mean_a", "mean_b", "shape", "probability"),
    [
        (3, 100.0, 10.0, 1, 0.318199536518681),
        (16383, 1e6, 1e6, 1, 0.0343312778898431),
        (3, 10.0, 10.0, 2, 0.426265412911762),
    ],
)
def test_af_outage_probabilities(x, mean_a, mean_b, shape, probability):
    draws = 20_000_000
    error = np.sqrt(probability * (1 - probability) / draws)
    assert abs(share_below(x, mean_a, mean_b, shape, draws) - probability) <= 4 * error
