"""How near `tune` comes to the best of a fine grid, and with what share of the grid's slots.

The grid has 11 values of each of three parameters. Its points and the tuning's candidates have 1e6
slots each. The best of a grid is flattered by luck too, so its best six are run again with 2e7
slots, which are not charged to it. Both winners are then measured with 2e8 slots, on one new seed.
Run: python bench/tuning.py [SEEDS]
"""

import math
import sys

import numpy as np

import mcrelay


def weighted(link, weight=1.0, bias=0.0, margin=0.0):
    if link.state < 2:
        return -math.inf
    if link.hop == 1:
        return math.log2(link.snr) + weight * link.fill + bias
    if link.snr < link.threshold_snr * 2**margin:
        return -1000 + math.log2(link.snr)
    return math.log2(link.snr) + weight * (link.buffer - link.fill)


class Downlink(mcrelay.Model):
    """Two users have short queues, and a try fails more often on the weaker one's link."""

    waiting = mcrelay.state(int, 2)
    success = mcrelay.drawn(float, 2)
    actions = 2
    cost = "lost"

    def draw(self):
        for k in range(2):
            if self.chance(0.33):
                self.count("lost", self.waiting[k] == 10)
                self.waiting[k] = min(self.waiting[k] + 1, 10)
            self.success[k] = min(self.uniform(0, (2.0, 0.9)[k]), 1.0)

    def play(self, action):
        if self.chance(self.success[action]) and self.waiting[action] > 0:
            self.waiting[action] -= 1


def urgent_first(net, favour=0.0, urgency=0.0, patience: int = 0):
    scores = [-1.0, -1.0]
    for k in range(2):
        if net.waiting[k] > 0:
            scores[k] = net.success[k] * (1 + urgency * max(net.waiting[k] - patience, 0))
    return 1 if scores[1] * 2**favour > scores[0] else 0


RELAYS = (
    mcrelay.Scenario(snr_db=17),
    weighted,
    {"weight": (0, 6), "bias": (-6, 6), "margin": (0, 2)},
)
DOWNLINK = Downlink(), urgent_first, {"favour": (-2, 3), "urgency": (0, 2), "patience": (0, 10)}
PROBLEMS = [(*RELAYS, [{}, {"delay": 7}]), (*DOWNLINK, [{}])]
"""Each has the upper bounds to try. The search's design was chosen on the first alone."""


def fine_grid(model, rule, ranges):
    axes = {name: np.linspace(*ends, 11) for name, ends in ranges.items()}
    return mcrelay.sweep(model, rule, axes, slots=10**6, seed=100, threads=1)


def best_first(results, bounds):
    kept = [r for r in results if all(r.metrics[n].value <= bounds[n] for n in bounds)]
    return sorted(kept, key=lambda result: result.metrics[result.scenario.cost].value)


def again(result, slots, seed):
    return mcrelay.simulate(result.scenario, result.rule, slots=slots, seed=seed, threads=1)


def described(result, bounds):
    cost = result.metrics[result.scenario.cost]
    margin = cost.margin / cost.value
    others = "".join(f", {name} {result.metrics[name].value:.3f}" for name in bounds)
    return f"{cost.value:.4e} +-{margin:.1%}{others} with {result.spelled_parameters()}"


def race(model, rule, ranges, bounds, grid, seeds):
    finalists = [again(each, 2 * 10**7, 101) for each in best_first(grid, bounds)[:6]]
    best = again(best_first(finalists, bounds)[0], 2 * 10**8, 102)
    print(f"{rule.__name__}, at most {bounds}\n  grid:   {described(best, bounds)}", flush=True)
    for seed in range(0, 10 * seeds, 10):  # a tuning also takes the next two seeds
        tuning = mcrelay.tune(model, rule, ranges, at_most=bounds, seed=seed, threads=1)
        winner = again(tuning.result, 2 * 10**8, 102)
        gap = winner.metrics[model.cost].value / best.metrics[model.cost].value - 1
        share = tuning.slots / sum(each.slots for each in grid)
        print(f"  {gap:+6.1%} for {share:.1%} of the slots: {described(winner, bounds)}")
        for note in tuning.notes:
            print(f"      {note}", flush=True)


def main(seeds):
    for model, rule, ranges, each_bounds in PROBLEMS:
        grid = fine_grid(model, rule, ranges)
        for bounds in each_bounds:
            race(model, rule, ranges, bounds, grid, seeds)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4)
