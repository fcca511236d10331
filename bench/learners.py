"""Each learner's waste against the optimum and the baselines, over training seeds.

Run: python bench/learners.py [targets] [paper] [ablation] [delay] [search] [grid]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from mcrelay import Scenario, simulate, solve, train

DF, MEMORYLESS = {"relaying": "df"}, {"relaying": "af-memoryless"}
LARGE = {"relays": 8, "buffer": 8}
REFERENCE = [{**mode, "snr_db": snr_db} for mode in (DF, MEMORYLESS) for snr_db in (20, 30, 40, 50)]
NOT_TUNED_ON = [
    {**DF, "relays": 2, "buffer": 12, "snr_db": 27, "gain_rd_db": [24, 31], "gain_re_db": [9, 12]},
    {**DF, "relays": 4, "buffer": 2, "snr_db": 33, "gain_sr_db": [22, 28, 31, 35]},
    {**MEMORYLESS, "relays": 5, "buffer": 4, "snr_db": 23},
]
UNDER_AF = [{"snr_db": snr_db} for snr_db in (15, 20, 22, 30, 40)]
TARGETS = [
    {**LARGE, "snr_db": 15},
    {**DF, **LARGE, "snr_db": 12},
    {"buffer": 1, "snr_db": 31},
    *UNDER_AF,
    *REFERENCE,
    *NOT_TUNED_ON,
]
ABLATIONS = [
    {"stress": 0},
    {"restarts": 0},
    {"relative": 0},
    {"products": 1},
    {"discount": 0.9},
    {"packet_inputs": False},
]


def score(scenario, policy):
    if scenario.relaying != "af":
        return solve(scenario, policy)
    if scenario == Scenario():
        options = {"precision": 0.1, "precision_of": "waste", "replicas": 16}
        return simulate(scenario, policy, rare=True, threads=1, **options)
    slots = 5e6 if scenario.relays > 3 else 4e7
    return simulate(scenario, policy, slots=slots, threads=1)


def train_and_score(changes, learner, seed, hyperparameters):
    scenario = Scenario(**changes)
    train(scenario, learner, episodes=1)  # compiles
    start = time.perf_counter()
    policy = train(scenario, learner, seed=seed, **hyperparameters)
    return time.perf_counter() - start, score(scenario, policy)


def span(values, form=".3g"):
    values = sorted(values)
    return f"{values[0]:{form}} to {values[-1]:{form}}"


def report(cases, seeds=3):
    """Each case is (scenario changes, learner, hyperparameters)."""
    with ProcessPoolExecutor() as pool:
        started = [
            [
                pool.submit(train_and_score, changes, learner, seed, settings)
                for seed in range(seeds)
            ]
            for changes, learner, settings in cases
        ]
        for (changes, learner, settings), futures in zip(cases, started, strict=True):
            times, results = zip(*(future.result() for future in futures), strict=True)
            scenario, wastes = Scenario(**changes), [result.waste.value for result in results]
            line = f"{changes} {learner} {settings or ''}: {max(times):.1f} s, waste {span(wastes)}"
            if scenario.relaying == "af":
                for name in ("max-link", "max-ratio", "balance"):
                    line += f"; {name} {score(scenario, name).waste.value:.3g}"
            else:
                best = solve(scenario, "optimal", delay_cost=settings.get("delay_cost", 0))
                shares = [result.throughput.value / best.throughput.value for result in results]
                line += f"; optimum {best.waste.value:.3g}"
                line += f", times {span(waste / best.waste.value for waste in wastes)}"
                line += f"; throughput {min(shares):.3f}"
                if "delay_cost" in settings:
                    line += (
                        f"; delay {span(r.delay.value for r in results)}, {best.delay.value:.3g}"
                    )
                elif scenario.relaying == "df":
                    line += (
                        f"; balance {solve(scenario, 'balance').waste.value / best.waste.value:.3g}"
                    )
            print(line, flush=True)


def targets():
    report([(changes, "dql", {}) for changes in TARGETS])


def odd_scenario(seed):
    """Any size, power and channel, with unequal links in half."""
    rng = np.random.default_rng(seed)
    relays = int(rng.choice([1, 2, 3, 4, 5]))
    changes = {
        "relays": relays,
        "buffer": int(rng.choice([1, 1, 2, 3, 6, 12])),
        "snr_db": int(rng.integers(16, 40)),
        "relaying": str(rng.choice(["af", "af", "df"])),
    }
    if rng.random() < 0.5:
        changes |= {f"gain_{hop}_db": rng.integers(24, 36, relays).tolist() for hop in ("sr", "rd")}
    channels = [
        {"correlation": 0.95},
        {"eavesdropper_known": False},
        {"eavesdropper_hears_source": True},
        {"nakagami_m": 2},
    ]
    return changes | [*channels, *[{}] * 4][rng.integers(8)]


def waste(scenario, policy):
    """By the first method that sees it."""
    if scenario.relaying == "df" and scenario.sees_true_states and scenario.buffer < 12:
        return solve(scenario, policy).waste
    plain = simulate(scenario, policy, slots=4e6, threads=1).waste
    if plain and plain.value > 2e-5:
        return plain
    options = {"precision": 0.2, "precision_of": "waste", "slots": 1.5e7, "replicas": 16}
    return simulate(scenario, policy, rare=True, threads=1, **options).waste or plain


def against_balance(seed):
    scenario = Scenario(**odd_scenario(seed))
    wastes = (waste(scenario, policy) for policy in (train(scenario, "dql"), "balance"))
    texts = [each and f"{each.value:.2e} ({each.low:.1e} to {each.high:.1e})" for each in wastes]
    print(odd_scenario(seed), "dql {}, balance {}".format(*texts), flush=True)


def search():
    with ProcessPoolExecutor() as pool:
        list(pool.map(against_balance, range(32)))


def grid():
    """A policy of `train --vary`, between its points."""
    policy = train(Scenario(), "dql", vary={"snr_db": "15:5:40"})
    for snr_db in (17.4, 22.4, 27.6, 32.6, 37.4):
        scenario = Scenario(snr_db=snr_db)
        shared, own = waste(scenario, policy), waste(scenario, train(scenario, "dql"))
        print(f"{snr_db} dB: {shared.value:.2e}, and {own.value:.2e} trained there", flush=True)


def paper():
    scenarios = [*REFERENCE[:3], {"snr_db": 20}]
    report([(changes, name, {}) for changes in scenarios for name in ("tql", "dql-paper")], seeds=3)


def ablation():
    scenarios = [REFERENCE[1], REFERENCE[2], {"snr_db": 20}]
    cases = [(changes, "dql", off) for off in ABLATIONS for changes in scenarios]
    report(
        [case for case in cases if "packet_inputs" not in case[2] or case[0] not in REFERENCE],
        seeds=1,
    )


def delay():
    report([(REFERENCE[0], "dql", {"delay_cost": price}) for price in (1e-4, 1e-2, 0.2)], seeds=2)


if __name__ == "__main__":
    sections = {
        section.__name__: section for section in (targets, paper, ablation, delay, search, grid)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
