import math
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from lanes import in_lanes, watch
from numba import njit
from scipy import stats

from mcrelay import Scenario, kernels
from mcrelay.kernels import jitted  # noqa: F401
from mcrelay.kernels.words import LOG_2, octaves


@njit
def words_beyond(low, high):
    """How many of all 2³² words give a draw below `low`, and above `high`.

    Words that differ only in the last bit give one draw.
    """
    below = above = 0
    for half in range(2**31):
        draw = LOG_2 * octaves(np.uint32(2 * half))
        below, above = below + (draw < low), above + (draw > high)
    return 2 * below, 2 * above


@pytest.mark.parametrize("probability", [1e-2, 1e-4, 1e-6])
def test_both_tails_are_right_to_one_percent(probability):
    words = words_beyond(-math.log1p(-probability), -math.log(probability))
    np.testing.assert_allclose(np.divide(words, 2**32), probability, rtol=0.01)


def test_a_draw_is_minus_log_u_and_never_0():
    words = np.random.default_rng(0).integers(2**32, size=20_000, dtype=np.uint32)
    words = np.concatenate([words, words >> 16, ~(words >> 16), np.uint32([0, 2**32 - 1])])
    draws = LOG_2 * in_lanes(octaves, words)
    np.testing.assert_array_equal(draws[::50], [LOG_2 * octaves(word) for word in words[::50]])
    np.testing.assert_allclose(draws, -np.log((words | 1) / 2**32), rtol=2e-5)


@njit
def draws_beyond(low, high, draws):
    stream, below, above = kernels.new_stream(0), 0, 0
    for _ in range(draws):
        draw = kernels.rayleigh_snr(stream, 1.0)
        below, above = below + (draw < low), above + (draw > high)
    return below, above


def test_a_stream_reaches_both_tails():
    for count in draws_beyond(1e-6, -math.log(1e-6), 10**9):
        assert abs(count - 1000) <= 4 * math.sqrt(1000)


@pytest.fixture(scope="module")
def uniforms():
    """The engine's draws through their distribution function, as (slot, link, lane)."""
    scenario = Scenario(snr_db=0, gain_sr_db=0, gain_rd_db=0, gain_re_db=0)
    snrs = watch(scenario, "balance", 4000, 256)[0]["true"].reshape(4000, 9, 256)
    return -np.expm1(-snrs.astype(float))


def test_the_engine_draws_exponentials(uniforms):
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("between", ["links", "lanes", "slots"])
def test_draws_are_uncorrelated(uniforms, between):
    series = {
        "links": uniforms.transpose(1, 0, 2).reshape(9, -1),
        "lanes": uniforms.transpose(2, 0, 1).reshape(256, -1),
        "slots": uniforms.reshape(-1, 4 * 9, 256).transpose(1, 0, 2).reshape(4 * 9, -1),
    }[between]
    scores = np.corrcoef(series)[np.triu_indices(len(series), 1)] * math.sqrt(series.shape[1])
    assert np.abs(scores).max() < stats.norm.isf(1e-3 / (2 * len(scores)))
    assert stats.chi2.sf(np.square(scores).sum(), len(scores)) > 1e-3


@pytest.mark.parametrize("axis", [1, 2], ids=["links", "lanes"])
def test_neighbours_fade_independently(uniforms, axis):
    cells = np.moveaxis(np.digitize(uniforms, [0.01, 0.1, 0.5, 0.9, 0.99]), axis, 0)
    triples = np.ravel_multi_index([cells[start::3][:85] for start in range(3)], (6, 6, 6))
    table = np.bincount(triples.ravel(), minlength=216).reshape(6, 6, 6)
    assert stats.chi2_contingency(table).pvalue > 1e-3


def test_streams_differ_by_seed_and_by_index():
    starts = {tuple(kernels.new_stream(seed, index)) for seed in range(40) for index in range(40)}
    assert len(starts) == 1600


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has two ways to draw")
def test_a_processor_without_avx512_draws_the_same():
    older = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}
    words = [0, 1, 2**16 - 1, 2**25 - 1, 2**31 - 1, 2**31, 2**32 - 1, 123_456_789]
    code = (
        f"import sys; sys.path.append({os.path.dirname(__file__)!r})\n"
        "import numpy; from lanes import in_lanes, octaves\n"
        f"print(*numpy.log(2) * in_lanes(octaves, numpy.uint32({words})))"
    )
    draws = subprocess.check_output([sys.executable, "-c", code], env=older).split()
    expected = -np.log((np.array(words) | 1) / 2**32)
    np.testing.assert_allclose(list(map(float, draws)), expected, rtol=2e-5)
