"""Max-link against the C peers."""

import dataclasses
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from unittest import mock

from c_peers import CPeer
from harness import Target, compare, seconds, verdicts
from llvmlite.binding import get_host_cpu_features

from races.agreement import LENGTH, check_agreement, hop_mean, weak_hops
from races.rates import HALF, LARGE, RATE, SLOTS, rate

LANES, SCALAR = CPeer("lanes.c"), CPeer("scalar.c")
HEADLINE = Target(">=", 1.5)
UNEQUAL = {"gain_sr_db": [33, 30, 27], "gain_rd_db": [28, 32, 29], "gain_re_db": [2, 5, 7]}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt"}
RUNS_CHECKED = 512


def race(peer, remark="", slots=2 * SLOTS, peer_slots=None, **options):
    size, name = {"relays": peer.relays, "buffer": peer.buffer}, peer.name + remark
    scenario = weak_hops(**size)
    weak = dataclasses.replace(peer, hop_mean=hop_mean(scenario))
    replicas = RUNS_CHECKED * weak.lanes
    check_agreement(name, scenario, weak.outages(replicas, LENGTH), replicas)
    ours, theirs = rate(slots=slots, **size), peer.rate(peer_slots or slots)
    compare(f"max-link / {name}", ours, theirs, RATE, **options)


def engine():
    race(LANES, rounds=11, target=Target(">=", 2))
    for size, slots in ((LARGE, SLOTS / 2), ({"relays": 2, "buffer": 5}, 2 * SLOTS)):
        remark = ", K = {relays}, L = {buffer}".format(**size)
        race(CPeer("lanes.c", **size), remark, slots, rounds=5, target=Target(">=", 1.25))
    compare("max-link, unequal gains / lanes.c", rate(**UNEQUAL), LANES.rate(SLOTS), RATE, rounds=5)
    race(SCALAR, slots=SLOTS, peer_slots=SLOTS / 20, rounds=5)


def threads():
    def copies_of_lanes(count):
        def play_together():
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(LANES.play, [SLOTS] * count))

        return lambda: count * SLOTS / seconds(play_together) / 1e6

    LANES.play(LANES.lanes)  # compiles
    compare("two threads / one", rate(slots=6 * SLOTS, threads=2), rate(slots=3 * SLOTS), RATE, 3)
    compare("two copies of lanes.c / one", copies_of_lanes(2), copies_of_lanes(1), RATE, 3)


def race_under_avx2():
    peer = CPeer("lanes.c", processor=AVX2["NUMBA_CPU_NAME"])
    race(peer, ", both for AVX2", SLOTS, rounds=5, target=HEADLINE)
    target = Target(">=", HALF.bound * HEADLINE.bound)
    compare("balance / lanes.c, both for AVX2", rate("balance"), peer.rate(SLOTS), RATE, 5, target)


def _verdicts_of(work, *arguments):
    work(*arguments)
    return verdicts


def with_avx2(work, *arguments):
    if not get_host_cpu_features().get("avx2"):
        print("skipped: this processor has no AVX2")
        return
    # The processor is picked once in a process.
    fresh = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, AVX2), ProcessPoolExecutor(1, fresh) as pool:
        verdicts.extend(pool.submit(_verdicts_of, work, *arguments).result())


def avx2():
    with_avx2(race_under_avx2)
