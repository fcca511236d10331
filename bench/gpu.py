"""`--device cuda`, against JAX on the same card. Run: python bench/gpu.py

It needs the `cuda` extra, and JAX for CUDA.
"""

import functools
import os
import runpy

from harness import Target, compare, repeat, report, seconds
from races.agreement import LENGTH, check_agreement, hop_mean, weak_hops
from races.compiled import UNEQUAL
from races.models import EXAMPLE
from races.rates import DEFAULT

import mcrelay

RATE, SLOTS = "billion slots/s", 2 * 10**11
JAX_REPLICAS = 2**20


def rate(model, policy, slots):
    """A timer of whole `simulate` calls, with their pilot, warm-up and intervals."""
    work = functools.partial(mcrelay.simulate, model, policy, device="cuda")
    work(slots=1000, warmup=1)  # compiles
    return lambda: slots / seconds(work, slots=int(slots)) / 1e9


def main():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the card
    from peers import jax_scan

    peer = functools.partial(jax_scan.max_link, JAX_REPLICAS, LENGTH, platform="gpu")
    check_agreement("JAX", weak_hops(), peer(hop_mean(weak_hops())), JAX_REPLICAS)

    def peer_rate():
        return JAX_REPLICAS * LENGTH / seconds(peer, hop_mean(DEFAULT)) / 1e9

    ours = rate(DEFAULT, "max-link", SLOTS)
    compare("max-link / JAX, on a GPU", ours, peer_rate, RATE, 3, Target(">=", 2))
    harvest = runpy.run_path(str(EXAMPLE))
    for title, *case in (
        ("max-link, 1e9 slots", DEFAULT, "max-link", 1e9),
        ("max-link, unequal gains", mcrelay.Scenario(**UNEQUAL), "max-link", SLOTS / 4),
        ("balance", DEFAULT, "balance", SLOTS / 4),
        ("max-link, L = 100", mcrelay.Scenario(buffer=100), "max-link", SLOTS / 4),
        ("dql", DEFAULT, mcrelay.train(DEFAULT, "dql"), SLOTS / 100),
        ("harvesting", harvest["Harvesting"](), harvest["forward_first"], SLOTS / 10),
    ):
        report(title, repeat(rate(*case), 2), RATE)


if __name__ == "__main__":
    main()
