"""How often the intervals of `diversity_order` cover the truth, over seeds.

A slope's truth is that of the exact curve between the same two SNRs. An order's is the number of
relays, K. Run: python bench/diversity.py [SEEDS]
"""

import math
import sys

import mcrelay

SNRS = {"snr_db": "5:5:30"}
CASES = [("best-relay", 2, 1), ("best-relay", 3, 1), ("max-link", 2, 1), ("max-link", 2, 5)]


def exact_cop(policy, scenario, snr_db):
    if policy == "best-relay":  # each relay fails unless both of its hops reach an SNR of 3
        return (1 - math.exp(-2 * 3 / 10 ** (snr_db / 10))) ** scenario.relays
    return mcrelay.solve(
        mcrelay.Scenario(**scenario.as_dict() | {"snr_db": snr_db}), policy
    ).cop.value


def main(seeds):
    for policy, relays, buffer in CASES:
        scenario = mcrelay.Scenario.preset("classic", relays=relays, buffer=buffer)
        logs = {snr: math.log10(exact_cop(policy, scenario, snr)) for snr in range(5, 35, 5)}
        slopes, orders = [], []
        for seed in range(seeds):
            sweep = mcrelay.sweep(scenario, policy, SNRS, slots=10**6, seed=seed, threads=1)
            (curve,) = mcrelay.diversity_order(sweep)
            start, end = curve.between
            true = 10 * (logs[start] - logs[end]) / (end - start)
            slopes.append(curve.slope.low <= true <= curve.slope.high)
            if curve.order:
                orders.append(curve.order.low <= relays <= curve.order.high)
        print(
            f"{policy}, K = {relays}, L = {buffer}: {sum(slopes)} of {seeds} slopes cover; "
            f"{len(orders)} orders are given, and {sum(orders)} cover K",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
