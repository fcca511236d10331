"""The waste of a `dql` policy trained with 3 relays, when it runs with another number.

Run: python bench/other_relays.py
"""

from dataclasses import replace

from mcrelay import Scenario, simulate, solve, train

HOMES = [
    Scenario(relaying="df", snr_db=20),
    Scenario(relaying="df", snr_db=40),
    Scenario(snr_db=20),
]


def waste(scenario, policy):
    if scenario.relaying == "df":
        return f"{solve(scenario, policy).waste.value:.3g}"
    found = simulate(scenario, policy, slots=2e7 if scenario.relays < 3 else 3e8).waste
    return f"{found.value:.3g} ({found.low:.2g} to {found.high:.2g})"


if __name__ == "__main__":
    for home in HOMES:
        moved = train(home, "dql")
        for relays in (2, 4, 6):
            there = replace(home, relays=relays)
            policies = {"trained with 3": moved, "there": train(there, "dql"), "balance": "balance"}
            wastes = [f"{name} {waste(there, policy)}" for name, policy in policies.items()]
            print(
                f"{home.relaying}, {home.snr_db:g} dB, K = {relays}:", ", ".join(wastes), flush=True
            )
