"""Coverage and width of `compare`'s intervals, against `solve` or a long run."""

import math

import numpy as np

import mcrelay

SEEDS = 200


def weighted(link, weight=2.0):
    if link.state < 2:
        return -math.inf
    room = link.fill if link.hop == 1 else link.buffer - link.fill
    return math.log2(link.snr) + weight * room


DF = mcrelay.Scenario(relaying="df", snr_db=18)
CASES = {
    "two weights of one rule, df": (DF, weighted, {"weight": [2, 2.5]}, 10**6),
    "the same, with few events": (DF, weighted, {"weight": [2, 2.5]}, 3 * 10**4),
    "the same, af": (mcrelay.Scenario(snr_db=19), weighted, {"weight": [2, 2.5]}, 10**6),
    "max-ratio over balance, df": (DF, ["max-ratio", "balance"], {"relays": [3]}, 10**6),
}

if __name__ == "__main__":
    print("case; events; correlation; coverage of ratio, difference; slots that pairing is worth")
    for name, (scenario, policies, vary, slots) in CASES.items():
        a, b = mcrelay.sweep(scenario, policies, vary, slots=3e8, seed=SEEDS)
        truths = {kind: mcrelay.compare(a, b, kind=kind).value for kind in ("ratio", "difference")}
        pairs = [mcrelay.sweep(scenario, policies, vary, slots=slots, seed=s) for s in range(SEEDS)]
        found = {kind: [mcrelay.compare(*pair, kind=kind) for pair in pairs] for kind in truths}
        covered = [
            np.mean([(c.low or 0) <= truth <= (c.high or math.inf) for c in found[kind]])
            for kind, truth in truths.items()
        ]
        apart = [
            mcrelay.compare(pair[0], other[1], kind="difference")
            for pair, other in zip(pairs, pairs[::-1], strict=True)
        ]
        widths = [
            np.median([c.high - c.low for c in each]) for each in (apart, found["difference"])
        ]
        correlation = np.median([c.correlation or 0 for c in found["ratio"]])
        print(
            f"{name}; {b.waste.value * slots:.0f}; {correlation:.2f}; "
            f"{covered[0]:.1%}, {covered[1]:.1%}; {(widths[0] / widths[1]) ** 2:.1f}x",
            flush=True,
        )
