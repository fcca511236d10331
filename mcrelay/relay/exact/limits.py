"""What the exact chain can answer. Nothing here is compiled, so the rest is refused at once."""

from decimal import Decimal

from mcrelay.model.rule import NETWORK, Rule
from mcrelay.relay.exact.space import MOST_ENTRIES, MOST_STATES, Groups, dense_entries, state_count
from mcrelay.relay.rules.finding import is_copy
from mcrelay.relay.scenario import Scenario

_USE_RUN = "use `run`, with --rare for small values"
MOST_TABULATED = 10**8


def channel_obstacle(scenario: Scenario) -> str | None:
    features = scenario.channel_features
    if features and scenario.relaying != "df":
        return f"the exact chain models {features[0]} only under df"
    if scenario.eavesdropper_hears_source and scenario.secrecy_test == "capacity":
        return "the exact chain models eavesdropper_hears_source only with the paper's secrecy_test"
    return None


def chain_obstacle(scenario: Scenario, groups: Groups) -> str | None:
    """Why the chain cannot be solved with these relays interchangeable, if it cannot."""
    if problem := channel_obstacle(scenario):
        return f"{problem}; use `run`"
    states = state_count(groups, scenario.buffer)
    if states > MOST_STATES:
        size = f"{Decimal(states):.3g} states"
        return f"its chain has {size}, and the limit is {MOST_STATES:,}; {_USE_RUN}"
    if (entries := dense_entries(groups, scenario.buffer)) > MOST_ENTRIES:
        return (
            f"its chain of {states:,} states needs {8e-9 * entries:.2g} GB, and the limit is "
            f"{8e-9 * MOST_ENTRIES:g} GB; {_USE_RUN}"
        )
    return None


def picks_strongest(rule: Rule, scenario: Scenario) -> bool:
    """Whether the rule is max-link, or ranks links just as it does in this scenario."""
    heard = {mean for hop in scenario.hops[2:] for mean in scenario.mean_snr(hop)}
    return (
        is_copy(rule, "max-link")
        or (is_copy(rule, "max-ratio") and not heard)
        or (is_copy(rule, "max-ratio-mean") and len(heard) <= 1)
    )


def picks_at_random(rule: Rule) -> bool:
    return is_copy(rule, "random")


def has_closed_form(rule: Rule, scenario: Scenario) -> bool:
    """Whether the chain knows the rule, whatever it reads."""
    return picks_strongest(rule, scenario) or picks_at_random(rule)


def rule_obstacle(scenario: Scenario, rule: Rule) -> str | None:
    if rule.form == NETWORK:
        return table_obstacle(scenario)
    if scenario.relaying != "df" and (rule.usable_only or not picks_at_random(rule)):
        return (
            f"there is no exact method for scoring links under {scenario.relaying}, where both of "
            f"a relay's links depend on one SNR; choose --relaying df, or {_USE_RUN}"
        )
    return None


def table_obstacle(scenario: Scenario) -> str | None:
    if scenario.state_count > MOST_TABULATED:
        return (
            f"it would be asked for its action in {Decimal(scenario.state_count):.3g} states, and "
            f"the limit is {MOST_TABULATED:.0e}; {_USE_RUN}"
        )
    return None
