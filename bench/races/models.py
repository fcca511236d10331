"""A user's own model: examples/harvest.py, against the same code under plain `@njit`."""

import functools
import runpy
import sys
from tempfile import mkdtemp

from harness import PEERS, SCRATCH, Target, check, compare, repeat, report, run, seconds

import mcrelay
from races.compiled import with_avx2
from races.rates import RATE, SLOTS

EXAMPLE = PEERS.parents[1] / "examples" / "harvest.py"
FIRST_RESULT = f"""
import runpy, mcrelay
scope = runpy.run_path({str(EXAMPLE)!r})
mcrelay.simulate(scope["Harvesting"](), scope["forward_first"])
"""


def simulation(slots, **settings):
    scope = runpy.run_path(str(EXAMPLE))
    model, policy = scope["Harvesting"](**settings), scope["forward_first"]
    mcrelay.simulate(model, policy, slots=1000, warmup=1)  # compiles
    return functools.partial(mcrelay.simulate, model, policy, slots=slots, threads=1)


def rate(slots=SLOTS, **settings):
    work = simulation(slots, **settings)
    return lambda: slots / seconds(work) / 1e6


def race(remark="", least=25):
    peer, slots = runpy.run_path(str(PEERS / "njit_harvesting.py"))["harvesting"], SLOTS // 20
    ours, theirs = simulation(slots)().secrecy_rate, peer(slots)[2]
    agrees = abs(theirs - ours.value) < 1.5 * (ours.high - ours.low)  # 4 standard errors
    check(f"plain @njit{remark} gives the same secrecy rate", agrees, f"{theirs:.5f}")

    def peers_rate():
        return slots / seconds(peer, slots) / 1e6

    compare(f"harvesting / plain @njit{remark}", rate(), peers_rate, RATE, 5, Target(">=", least))


def own_model():
    race()
    with_avx2(race, ", both for AVX2", 10)
    many = rate(SLOTS // 10, relays=30)
    compare("cost of a slot, 30 relays / 3", rate(), many, RATE, 3, Target("<=", 15))

    (SCRATCH / "first_result.py").write_text(FIRST_RESULT)

    def script(cache):
        return seconds(run, sys.executable, "first_result.py", NUMBA_CACHE_DIR=cache)

    title, kept = "from `import` to a new model's first result", mkdtemp(dir=SCRATCH)
    report(title, repeat(lambda: script(mkdtemp(dir=SCRATCH)), 3), "s", Target("<=", 5))
    script(kept)
    report("the same, once cached", repeat(lambda: script(kept), 5), "s", Target("<=", 1))
