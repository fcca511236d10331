"""How often `--rare` covers the exact value on users' models. Run: python bench/model_rare.py"""

import math
import runpy
import statistics
from pathlib import Path

from harness import timed

import mcrelay

SEEDS = 12
SOLVABLE = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests" / "solvable.py"))
SETTINGS = {
    "Downlink": {"arrival": 0.06, "buffer": 8},
    "Battery": {"arrival": 0.08, "buffer": 12, "capacity": 12},
    "Freshness": {"limit": 22},
    "Deadlines": {"deadline": 5, "arrival": 0.03, "success": (0.98, 0.95)},
    "TwoHops": {"buffer": 12, "arrival": 0.25},
    "Retransmission": {"buffer": 6, "tries": 40, "arrival": 0.1, "recovers": 0.6, "fades": 0.05},
}


class Fades(mcrelay.Model):
    def draw(self):
        self.count("out", max(self.exponential(100) for _ in range(5)) < 1)


def report(model, policy, metric, exact):
    options = {"rare": True, "threads": 1}
    runs = [timed(mcrelay.simulate, model, policy, seed=s, **options) for s in range(SEEDS)]
    given = [estimate for result, _ in runs if (estimate := getattr(result, metric))]
    covering = sum(each.low <= exact <= each.high for each in given)
    mean = statistics.fmean(each.value / exact for each in given) if given else math.nan
    print(
        f"{type(model).__name__:15} {exact:8.2g}: {len(given)} of {SEEDS} given, {covering} cover, "
        f"mean {mean:.3f} of the exact value, {statistics.median(t for _, t in runs):.1f} s",
        flush=True,
    )


if __name__ == "__main__":
    for kind, by_hand in SOLVABLE["SOLVABLE"].items():
        model = kind(**SETTINGS[kind.__name__])
        report(model, by_hand, kind.cost, getattr(mcrelay.solve(model, by_hand), kind.cost).value)
    report(Fades(), None, "out", (-math.expm1(-0.01)) ** 5)
