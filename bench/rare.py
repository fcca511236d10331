"""Checks of `--rare`. Run: python bench/rare.py [timing] [coverage] [brute]"""

import sys

import numpy as np
from harness import timed

from mcrelay import Scenario, simulate, solve, train


def shown(estimate):
    return estimate and f"{estimate.value:.3e} ({estimate.low:.3e} to {estimate.high:.3e})"


def timing():
    """To ±10% on one core, once compiled."""
    options = {"rare": True, "precision": 0.1, "threads": 1}
    learned = [train(Scenario(), name) for name in ("tql", "dql-paper", "dql")]
    cases = [(Scenario(), each, "waste") for each in ("max-link", "max-ratio", "balance", *learned)]
    cases += [(Scenario(relaying="df", snr_db=50), "max-link", "cop")]
    cases += [(Scenario.preset("max-ratio"), "max-ratio", "waste")]
    for scenario, policy, metric in cases:
        simulate(scenario, policy, rare=True, replicas=16, precision=1)
        result, took = timed(simulate, scenario, policy, precision_of=metric, **options)
        found = shown(getattr(result, metric))
        print(f"{scenario.relaying} {result.policy}: {found}, {took:.1f} s", flush=True)


def coverage(seeds=50):
    """Against `solve`. A value that is withheld counts as a miss."""
    unequal = {"relays": 2, "buffer": 6, "gain_sr_db": [33, 28], "gain_rd_db": [29, 35]}
    for policy, changes in [
        ("max-link", {"snr_db": 50}),
        ("balance", {}),
        ("optimal", {"snr_db": 33, **unequal}),
        ("balance", {"snr_db": 26, "eavesdropper_hears_source": True}),
        ("balance", {"snr_db": 0, "secrecy_test": "capacity"}),
    ]:
        scenario = Scenario(relaying="df", **changes)
        truth = solve(scenario, policy).cop.value
        options = {"rare": True, "precision": 0.1, "threads": 1}
        runs = [simulate(scenario, policy, seed=seed, **options).cop for seed in range(seeds)]
        covered = np.mean([bool(cop and cop.low <= truth <= cop.high) for cop in runs])
        ratios = [cop.value / truth for cop in runs if cop]
        error = np.std(ratios, ddof=1) / np.sqrt(len(ratios))
        print(f"{policy} {changes}: {covered:.0%} cover; mean {np.mean(ratios):.4f} ± {error:.4f}")


def brute(slots=1e10):
    for policy, snr_db in [("max-link", 30), ("balance", 25)]:
        scenario = Scenario(snr_db=snr_db)
        rare, plain = simulate(scenario, policy, rare=True), simulate(scenario, policy, slots=slots)
        for metric in ("cop", "drop"):
            estimates = (shown(getattr(result, metric)) for result in (rare, plain))
            print(policy, snr_db, metric, "rare {}, plain {}".format(*estimates), flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["timing", "coverage", "brute"]:
        {"timing": timing, "coverage": coverage, "brute": brute}[name]()
