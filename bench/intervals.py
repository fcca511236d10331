"""How often the 95% intervals cover the truth, and how wide they are.

The truth is one long run. Width is the mean interval over 3.92 standard deviations between seeds.
Run: python bench/intervals.py [SEEDS]
"""

import sys

import numpy as np

import mcrelay

CLASSIC = {"relaying": "df", "rate": 1, "gain_sr_db": 0, "gain_rd_db": 0, "eavesdropper": False}
LONG_BUFFERS = {**CLASSIC, "relays": 2, "buffer": 30, "snr_db": 10}
CASES = [
    ("max-ratio", {}, {}),
    ("balance", {"snr_db": 20}, {}),
    ("balance", {"snr_db": 22}, {}),
    ("balance", {"snr_db": 22}, {"replicas": 1}),
    ("max-link", {"snr_db": 20}, {}),
    ("max-link", {"snr_db": 23}, {}),
    ("max-link", {"snr_db": 26}, {"slots": 10**7}),
    ("max-link", {"snr_db": 24, "stall_limit": 1000}, {}),
    ("max-link", LONG_BUFFERS, {}),
    ("max-link", LONG_BUFFERS, {"slots": 10**4}),
    ("max-link", LONG_BUFFERS, {"slots": 10**5, "replicas": 1}),
]


def main(seeds):
    print("policy, changes: metric (events a run) coverage width")
    for policy, changes, options in CASES:
        scenario = mcrelay.Scenario(**changes)
        truth = mcrelay.simulate(scenario, policy, slots=10**9, seed=seeds)
        runs = [mcrelay.simulate(scenario, policy, seed=seed, **options) for seed in range(seeds)]
        shown = "K=2 L=30 df" if changes is LONG_BUFFERS else changes
        print(f"{policy} {shown} {options}: {sum(not run.settled for run in runs)} unsettled")
        for metric in ("cop", "sop", "drop", "waste", "delay"):
            true = getattr(truth, metric).value
            estimates = [getattr(run, metric) for run in runs]
            value, low, high = np.array([(e.value, e.low, e.high) for e in estimates], float).T
            if value.std():
                events = "" if metric == "delay" else f"({true * runs[0].slots:.3g})"
                covered = np.mean((low <= true) & (true <= high))
                width = (high - low).mean() / (3.92 * value.std(ddof=1))
                print(f"    {metric:6}{events:>11} {covered:6.1%} {width:5.2f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
