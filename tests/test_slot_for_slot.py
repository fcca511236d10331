"""The vector engine against the plain model, on the engine's own channel draws."""

import numpy as np
import pytest
from lanes import watch
from plain import CONNECTION_OUTAGE, SECRECY_OUTAGE, SUCCESS, PlainNetwork

from mcrelay import Scenario, train
from mcrelay.relay.learners import choosers
from mcrelay.relay.learners.afterstates import weakness_range
from mcrelay.relay.learners.features import relay_traits

# Harsh links, so that every outcome and many drops occur.
HARSH = {"snr_db": 16, "gain_re_db": 24, "secrecy_rate": 0.5, "stall_limit": 4}
UNEQUAL = {"gain_sr_db": [33, 28], "gain_rd_db": [27, 32], "gain_re_db": [20, 26]}
SCENARIOS = {
    "af": HARSH,
    "unequal, deeper register": {**HARSH, **UNEQUAL, "relays": 2, "buffer": 4},
    "ring": {**HARSH, "buffer": 10, "gain_sr_db": 33, "stall_limit": 9},
    "one place": {**HARSH, "relays": 1, "buffer": 1, "stall_limit": 1},
    "no limit, no eavesdropper": {**HARSH, "stall_limit": None, "eavesdropper": False},
    "64 relays": {**HARSH, "relays": 64, "buffer": 9, "snr_db": 8},
    "df": {**HARSH, "relaying": "df", "buffer": 20},
    "memoryless": {**HARSH, "relaying": "af-memoryless", "secrecy_rate": 0},
}


def follow(scenario, policy, choose, slots=400, lanes=(0, 17, 127, 130)):
    """Check every slot and the final counts. `choose` gives the actions that would be right."""
    notes, totals = watch(scenario, policy, slots, 131, seed=3)
    for lane in lanes:
        plain = PlainNetwork(scenario)
        counts = dict.fromkeys(["cop", "sop", "drop", "held", "delivered"], 0)
        for slot in range(slots):
            now = {name: each[slot, ..., lane].tolist() for name, each in notes.items()}
            seen, true, (seen_se, se), action = now["seen"], now["true"], now["se"], now["action"]
            states = plain.states(true[0], true[1], np.maximum(true[2], 0), se)
            for k in np.flatnonzero(np.less(true[2], 0)) + scenario.relays:  # never drawn
                states[k] = states[k] and max(now["link_states"][k], 1)
            true[2] = np.maximum(true[2], 0)
            assert (now["link_states"], now["fills"]) == (states, plain.fills)
            assert action in choose(plain, [*seen, seen_se] if scenario.channel_features else seen)
            counts["held"] += sum(plain.fills)
            outcome, drops = plain.step(*true, action, se)
            assert (now["outcome"], now["drops"]) == (outcome, drops)
            counts["cop"] += outcome == CONNECTION_OUTAGE
            counts["sop"] += outcome == SECRECY_OUTAGE
            counts["delivered"] += outcome == SUCCESS and action >= scenario.relays
            counts["drop"] += drops
        assert {name: totals[name][lane] for name in counts} == counts
    return {name: total.sum() for name, total in totals.items()}


@pytest.mark.parametrize("name", ["max-link", "max-ratio", "balance"])
@pytest.mark.parametrize("changes", SCENARIOS.values(), ids=SCENARIOS)
def test_baselines(name, changes):
    scenario = Scenario(**changes)
    totals = follow(scenario, name, lambda plain, snrs: [plain.baseline(name, *snrs)])
    assert totals["cop"] > 0
    assert (totals["drop"] > 0) == (scenario.relaying == "af" and not scenario.can_jam)


HEARD = {"eavesdropper_hears_source": True, "gain_se_db": 22}
CAPACITY = {"secrecy_test": "capacity"}
VARIANTS = {
    "outdated": {"correlation": [0.9, 0.7, 0.8]},
    "source heard": HEARD,
    "capacity": CAPACITY,
    "unknown": {"eavesdropper_known": False},
    "all": {**HEARD, **CAPACITY, "correlation": 0.8, "buffer": 10},
    "all, unknown": {**HEARD, **CAPACITY, "correlation": 0.8, "eavesdropper_known": False},
    "all, df": {**HEARD, **CAPACITY, "correlation": 0.8, "relaying": "df"},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_channel_variants(variant):
    scenario = Scenario(**{**HARSH, "stall_limit": 3, **VARIANTS[variant]})
    for name in ("balance", "max-ratio" if scenario.eavesdropper_known else "max-link"):
        totals = follow(scenario, name, lambda plain, snrs, n=name: [plain.baseline(n, *snrs)])
        assert totals["delivered"] > 0
        assert (totals["drop"] > 0) == (scenario.relaying == "af")
    assert totals["sop"] > 0


@pytest.mark.parametrize("case", ["af", "ring", "df"])
def test_a_table_of_random_actions(case):
    scenario = Scenario(**SCENARIOS[case])
    policy = train(scenario, "tql", episodes=1)
    policy.table[:] = np.random.default_rng(0).integers(scenario.actions, size=scenario.state_count)
    table = policy.table.reshape([scenario.buffer + 1, 2, 3] * scenario.relays)

    def look_up(plain, snrs):
        first, second = np.reshape(plain.states(*snrs), (2, -1))
        return [table[tuple(np.column_stack([plain.fills, first // 2, second]).ravel())]]

    totals = follow(scenario, policy, look_up)
    assert min(totals["cop"], totals["sop"], totals["delivered"]) > 0


@pytest.mark.parametrize("is_tabulated", [True, False])
@pytest.mark.parametrize("hidden", [(64, 64), (13,), (5, 33, 7)])
def test_a_network(is_tabulated, hidden, monkeypatch):
    if not is_tabulated:
        monkeypatch.setattr(choosers, "_MOST_STATES_TO_TABULATE", 0)
    scenario = Scenario(**HARSH)
    policy = train(scenario, "dql-paper", episodes=600, hidden=hidden)

    def best_within_rounding(plain, snrs):
        shares = [*np.divide(plain.states(*snrs), 2), *np.divide(plain.fills, scenario.buffer)]
        values = policy.network(2 * np.array(shares)[:, None] - 1)[:, 0]
        return np.flatnonzero(values >= values.max() - 1e-5)

    assert follow(scenario, policy, best_within_rounding)["delivered"] > 0


def weakness(snr, scenario):
    """The straight-line log₂ of a float's bits, of s / (s - threshold), capped and scaled."""
    most, margin = weakness_range(scenario), snr - 16383
    if margin <= 0:
        return 4
    mantissa, exponent = np.frexp(snr / margin)
    return min(exponent + 2 * mantissa - 2, most) * 4 / most


@pytest.mark.parametrize("case", ["af", "unequal, deeper register", "ring", "df"])
def test_dql_takes_the_usable_link_whose_afterstate_costs_least(case):
    scenario = Scenario(**SCENARIOS[case])
    policy, buffer = train(scenario, "dql", episodes=400), scenario.buffer

    def features(k, queue):
        each = [weakness(snr, scenario) for snr in queue]
        packets = [max(each, default=0), 0.2 * np.square(each).sum()]
        fill = [2 * len(queue) / buffer - 1, not queue, len(queue) >= buffer]
        return [*fill, *packets * (scenario.relaying == "af"), *relay_traits(scenario)[:, k]]

    def cost(queues):
        outputs = policy.network(np.array([features(*each) for each in enumerate(queues)]).T)
        return np.exp(outputs[:-1].sum(axis=1, dtype=float)).sum() + np.exp(outputs[-1]).sum()

    def best_within_rounding(plain, snrs):
        now, relays = list(map(list, plain.queues)), scenario.relays
        costs = {2 * relays: 1.25 + cost(now)}
        for link in np.flatnonzero(np.equal(plain.states(*snrs), 2) & plain.available()):
            k = link % relays
            changed = now[k] + [snrs[0][k]] if link < relays else now[k][1:]
            costs[link] = cost([*now[:k], changed, *now[k + 1 :]])
        if any(relays <= link < 2 * relays for link in costs):  # it must not idle
            waiting = costs.pop(2 * relays)
            costs = {link: c for link, c in costs.items() if link >= relays or c < waiting}
        return [action for action, value in costs.items() if value <= min(costs.values()) * 1.001]

    assert follow(scenario, policy, best_within_rounding, slots=150)["delivered"] > 0
