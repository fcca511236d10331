"""`--device cuda`. Without a GPU, its one-lane code runs on the processor, and becomes PTX."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from known import REFERENCE, standard_error
from programs import small

import mcrelay
from mcrelay import InputError, ModelError, Scenario, simulate
from mcrelay.compiler import cuda
from mcrelay.methods.replicas import Replicas
from mcrelay.model import slot
from mcrelay.progress import Stop
from mcrelay.study.policies import load_policies
from mcrelay.study.task import deploy


def has_gpu():
    try:
        return bool(cuda.driver())
    except InputError:
        return False


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="needs numba-cuda and an NVIDIA GPU")
HARVEST = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "harvest.py"))
CASES = {
    "short cut": (Scenario(snr_db=20, stall_limit=9), "max-link"),
    "long buffers": (Scenario(buffer=40, nakagami_m=2, snr_db=18), "balance"),
    "too large to copy": (Scenario(relays=9, buffer=600, snr_db=18), "max-ratio"),
    "outdated": (Scenario(correlation=0.9), "random"),
    "frames": (Scenario(relaying="df", snr_db=15), "hybrid"),
    "own model": (HARVEST["Harvesting"](), HARVEST["forward_first"]),
}


@pytest.mark.parametrize("case", CASES)
def test_one_lane_counts_as_many_do_and_becomes_ptx(case):
    model, policy = CASES[case]
    ((name, rule),) = load_policies([policy], type(model)).items()
    deployment = deploy(rule or name, model)
    many, one = Replicas(deployment, 40, 0), Replicas(deployment, 40, 0, width=1)
    many.play(300), one.play(300)
    np.testing.assert_equal(one.blocks.totals(), many.blocks.totals())
    ptx = cuda.ptx_of(one.program.kernels[slot.play_slot].text, one.program.layout.size)
    assert " play(" in ptx and ".extern" not in ptx


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_with_no_gpu_no_file_is_begun():
    with pytest.raises(InputError, match="numba_cuda|no NVIDIA GPU"):
        simulate(Scenario(), "max-link", device="cuda", out="a.h5")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("option", ["rare", "trace", "details", "exact"])
def test_other_methods_are_refused(option):
    with pytest.raises(InputError, match="cannot go with --device cuda"):
        simulate(Scenario(), "max-link", device="cuda", out="a.h5", **{option: True})


def assert_counts_alike(model, policy, **settings):
    settings = {"slots": 1_000_003, "replicas": 1000, "warmup": 600} | settings
    on_gpu = simulate(model, policy, device="cuda", **settings)
    np.testing.assert_equal(on_gpu.counts, simulate(model, policy, **settings).counts)


@needs_gpu
@pytest.mark.parametrize("case", CASES)
def test_a_gpu_counts_as_the_processor_does(case):
    assert_counts_alike(*CASES[case])


@needs_gpu
@pytest.mark.parametrize("learner", ["tql", "dql"])
def test_trained_policies(learner):
    assert_counts_alike(Scenario(), mcrelay.train(Scenario(), learner, episodes=200))


@needs_gpu
def test_the_reference_values():
    for known in REFERENCE["simulated"]:
        result = simulate(Scenario(**known["scenario"]), known["policy"], slots=1e9, device="cuda")
        for name in known.keys() - {"scenario", "policy"}:
            value, estimate = known[name]["value"], getattr(result, name)
            error = math.hypot(known[name]["standard_error"], standard_error(estimate))
            assert abs(estimate.value - value) <= 4 * error + 1e-4 * value, (known, name)


@needs_gpu
def test_the_c_library_and_open_loops():
    model = small("""
        self.count("wave", math.erf(x) + math.atan2(x, 2))
        while self.chance(0.5):
            self.count("turns")
    """)
    settings = {"slots": 1e5, "replicas": 300, "warmup": 0}
    on_gpu, here = simulate(model, device="cuda", **settings), simulate(model, **settings)
    assert on_gpu.turns == here.turns
    assert on_gpu.wave.value == pytest.approx(here.wave.value, rel=1e-12)


@needs_gpu
def test_a_fault_has_its_line_and_values():
    model = small("self.count('c')\nk = 3 * (x < 1e-7)\nself.row[k] = 1")
    with pytest.raises(ModelError, match=r"line \d+.*IndexError.*k = 3"):
        simulate(model, slots=1e9, warmup=0, device="cuda")


@needs_gpu
def test_a_stopped_run_resumes_and_a_sweep_runs():
    def stop(activity, done, total):
        if activity.endswith("simulating") and done:
            raise Stop

    settings = {"slots": 1e10, "device": "cuda"}
    with pytest.raises(Stop):
        simulate(Scenario(), "max-link", out="a.h5", progress=stop, **settings)
    study = mcrelay.sweep(Scenario(), "max-link", {"snr_db": [20, 25, 30]}, **settings)
    assert mcrelay.resume("a.h5")[0].sop == study[2].sop
