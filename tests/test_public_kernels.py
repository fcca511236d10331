import math
import subprocess
import sys

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError

from mcrelay import kernels

ONES = np.ones(3)


def test_they_need_only_numpy_and_numba():
    blocked = "import sys; sys.modules.update(h5py=None, scipy=None, tqdm=None, filelock=None)"
    code = f"{blocked}; from mcrelay import kernels; print(kernels.af_snr(3.0, 4.0))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1.5\n"


def test_formulas_keep_float64_and_take_arrays_and_integers():
    assert kernels.af_snr(1 + 1e-12, 1.0) > kernels.af_snr(1.0, 1.0)
    assert kernels.af_snr(10**10, 10**10) == pytest.approx(5e9)
    np.testing.assert_allclose(kernels.af_snr(np.array([3.0, 0]), np.array([4.0, 1])), [1.5, 0])
    np.testing.assert_allclose(kernels.capacity(np.array([0.0, 3, 15])), [0, 1, 2])


def test_a_network_can_be_made_with_keywords_and_defaults():
    network = kernels.new_network(relays=2, relaying="df", stall_limit=None)
    assert network.model.relaying == kernels.DF
    assert network.packets.shape == (2, 3)
    assert njit(lambda: kernels.new_network(4, buffer=2).packets.shape)() == (4, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((ONES, ONES, ONES, 7), "action"),
        ((ONES, ONES, ONES, -1), "action"),
        ((ONES, np.ones(2), ONES, 0), "one value a relay"),
        ((ONES, ONES, ONES * np.nan, 0), "finite"),
        ((-ONES, ONES, ONES, 0), "negative"),
    ],
)
def test_a_bad_step_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kernels.step(kernels.new_network(), *arguments)


def test_a_score_of_nan_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        kernels.select(njit(lambda link: math.nan), kernels.new_network(), ONES, ONES, ONES, ONES)


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (kernels.first_hop_state, ([9.0, 1.0, 5.0], 3.0)),
        (kernels.first_hop_state, (3.0, [9.0, 1.0, 5.0])),
        (kernels.second_hop_state, ([9.0, 1.0, 9.0], [1.0, 1.0, 7.0], 3.0, 2.0)),
        (kernels.second_hop_state, (9.0, [1.0, 7.0, 1.0], 3.0, 2.0)),
        (kernels.secrecy_capacity_state, ([9.0, 1.0, 9.0], [1.0, 1.0, 9.0], 0.5)),
        (kernels.is_available, ([0, 1, 1], [3, 3, 0], 3)),
        (kernels.is_available, (1, [3, 0, 1], 3)),
        (kernels.outcome, ([2, 1, 2], [True, True, False])),
        (kernels.af_snr, ([1.0, 2.0, 3.0], 4.0)),
        (kernels.threshold_snr, ([1.0, 2.0, 3.0],)),
    ],
)
def test_scalar_kernels_broadcast(kernel, arguments):
    arrays = [np.array(each) if isinstance(each, list) else each for each in arguments]
    one_by_one = [kernel(*row) for row in np.broadcast(*arrays)]
    assert len(set(one_by_one)) > 1 and kernel(*arrays).tolist() == one_by_one


def test_the_other_kernels_refuse_arrays():
    with pytest.raises(ValueError):
        kernels.leak_snr(7.0, np.array([0.1, 0.0]))
    with pytest.raises(ValueError):
        kernels.rayleigh_snr(kernels.new_stream(0), ONES)


def test_nan_is_never_usable():
    states = [
        kernels.first_hop_state(math.nan, 3.0),
        kernels.second_hop_state(math.nan, 0.0, 3.0, 2.0),
        kernels.second_hop_state(9.0, math.nan, 3.0, 2.0),
        kernels.second_hop_state(9.0, math.nan, 3.0, math.inf),
        kernels.secrecy_capacity_state(math.nan, 0.0, 0.5),
        kernels.secrecy_capacity_state(9.0, math.nan, 0.5),
    ]
    assert kernels.USABLE not in states


@pytest.mark.parametrize("field", ["mean_snr", "other_mean_snr", "head_age", "random"])
def test_select_refuses_a_rule_that_reads_what_it_cannot_know(field):
    rule = njit(eval(f"lambda link: 1.0 if link.snr > link.{field} else -1.0"))
    with pytest.raises(TypingError, match=f"cannot give a rule link.{field}"):
        kernels.select(rule, kernels.new_network(), ONES, ONES, ONES, ONES)
