"""`solve` beside the model checker Storm, and on large models. Run: python bench/exact.py

Storm needs stormpy. If that is in another environment, name its Python in STORM_PYTHON.
Both sides build the process from its description and find its least waste; imports are not timed.
"""

import itertools
import math
import os
import sys
from pathlib import Path

from harness import PEERS, SCRATCH, Target, check, chosen_sections, repeat, report, run, timed
from threadpoolctl import threadpool_limits

import mcrelay

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from solvable import Battery, Downlink, Freshness, longest_queue  # noqa: E402

FIVE_TIMES = Target(">=", 5)


class Relays(mcrelay.Model):
    """The paper's network under `df`, as a user would write it. Its symmetry goes unused."""

    relays: int = 3
    buffer: int = 3
    chances: tuple[float, ...] = (0.5, 0.5)

    fill = mcrelay.state(int, "relays")
    usable = mcrelay.drawn(bool, 2, "relays")

    cost = "waste"

    @property
    def actions(self):
        return 2 * self.relays + 1

    def draw(self):
        for hop in range(2):
            for k in range(self.relays):
                self.usable[hop, k] = self.chance(self.chances[hop])

    def allows(self, action):
        hop, k = divmod(action, self.relays)
        return hop == 2 or (self.usable[hop, k] and self.fill[k] != (self.buffer, 0)[hop])

    def play(self, action):
        hop, k = divmod(action, self.relays)
        if hop == 2:
            self.count("waste")
        else:
            self.fill[k] += (1, -1)[hop]


def as_own_model(scenario):
    sr, rd, re = (scenario.mean_snr(hop)[0] for hop in ("sr", "rd", "re"))
    decode, leak = 4**scenario.rate - 1, 4 ** (scenario.rate - scenario.secrecy_rate) - 1
    chances = math.exp(-decode / sr), math.exp(-decode / rd) * -math.expm1(-leak / re)
    return Relays(relays=scenario.relays, buffer=scenario.buffer, chances=chances)


def as_prism(model):
    """A slot is two steps, a draw and a choice, which is the smallest form. So a waste counts 2."""
    relays = range(model.relays)
    links = [(f"usable{hop}_{k}", model.chances[hop]) for hop in range(2) for k in relays]
    draws = []
    for case in itertools.product((True, False), repeat=len(links)):
        pairs = list(zip(links, case, strict=True))
        chance = math.prod(p if is_usable else 1 - p for (_, p), is_usable in pairs)
        updates = "".join(f"&({name}'=true)" for (name, _), is_usable in pairs if is_usable)
        draws.append(f"{chance!r}:(drawn'=true){updates}")
    reset = "(drawn'=false)" + "".join(f"&({name}'=false)" for name, _ in links)
    lines = [
        *("mdp", "module relays", "drawn: bool;"),
        *[f"fill{k}: [0..{model.buffer}];" for k in relays],
        *[f"{name}: bool;" for name, _ in links],
        f"[] !drawn -> {' + '.join(draws)};",
        *[
            f"[] usable0_{k} & fill{k}<{model.buffer} -> (fill{k}'=fill{k}+1)&{reset};"
            for k in relays
        ],
        *[f"[] usable1_{k} & fill{k}>0 -> (fill{k}'=fill{k}-1)&{reset};" for k in relays],
        f"[idle] drawn -> {reset};",
        *("endmodule", "rewards", "[idle] true: 2;", "endrewards"),
    ]
    return "\n".join(lines)


def least_cost(model):
    return getattr(mcrelay.solve(model, "optimal"), model.cost).value


def race(scenario, rounds):
    own, file = as_own_model(scenario), SCRATCH / "relays.prism"
    file.write_text(as_prism(own))
    size = f"K = {scenario.relays}, L = {scenario.buffer}"

    def one_round():
        printed = run(os.environ.get("STORM_PYTHON", sys.executable), PEERS / "storm.py", file)
        value, seconds, _ = map(float, printed.stdout.split()[-3:])
        return (value, seconds), timed(least_cost, scenario), timed(least_cost, own)

    peer, *ours = zip(*repeat(one_round, rounds), strict=True)
    for name, timings in zip(("Scenario", "a user's model"), ours, strict=True):
        values = timings[0][0], peer[0][0]
        agrees = math.isclose(*values, rel_tol=1e-5)
        check(f"{name} agrees with Storm at {size}", agrees, "{:.8g} and {:.8g}".format(*values))
        ratios = [other[1] / mine[1] for other, mine in zip(peer, timings, strict=True)]
        detail = f"last {peer[-1][1]:.3g} and {timings[-1][1]:.3g} s; first {timings[0][1]:.3g} s"
        report(f"Storm's time / {name}, {size}", ratios, detail, FIVE_TIMES)


def small():
    race(mcrelay.Scenario(relaying="df", snr_db=20), rounds=7)


def large():
    race(mcrelay.Scenario(relaying="df", snr_db=20, relays=4, buffer=10), rounds=1)


def sizes():
    """Each has about 100,000 states."""
    cases = {
        "one queue, a policy": (Downlink(users=1, buffer=99_999, arrival=0.35), longest_queue),
        "three queues, a policy": (Downlink(buffer=46, arrival=0.29), longest_queue),
        "three queues, optimal": (Downlink(buffer=46, arrival=0.29), "optimal"),
        "four queues, optimal": (Downlink(users=4, buffer=17, arrival=0.18), "optimal"),
        "a queue and a battery, optimal": (
            Battery(capacity=316, buffer=316, arrival=0.4),
            "optimal",
        ),
        "four ages, optimal": (Freshness(limit=18, success=(0.9, 0.8, 0.7, 0.5)), "optimal"),
    }
    for name, (model, policy) in cases.items():
        result, seconds = timed(mcrelay.solve, model, policy)
        report(f"seconds for {name}", [seconds], result.notes[0], Target("<=", 30))


if __name__ == "__main__":
    with threadpool_limits(1):
        for section in chosen_sections([small, large, sizes], __doc__):
            section()
