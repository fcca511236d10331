"""Which policies, models and methods go together. Nothing here is compiled."""

from mcrelay.errors import SettingError
from mcrelay.kernels.views import EAVESDROPPER_FIELDS
from mcrelay.methods.options import Options
from mcrelay.model.rule import BATCH, FRAME, LINK, Rule
from mcrelay.relay.exact.limits import chain_obstacle, rule_obstacle, table_obstacle
from mcrelay.relay.exact.space import Groups, distinct_relays, equal_relays
from mcrelay.relay.learners.catalogue import LEARNERS, RANKING, Runner, never_leaks, obstacle
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.metrics import METRICS
from mcrelay.relay.rare.sizes import check_rare, fewest_slots
from mcrelay.relay.rules.finding import find_rule
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import Choice, checked


def as_rule(policy: Runner) -> Rule | None:
    """The rule that this is or names, unless it is a learner or its policy."""
    return None if isinstance(policy, Policy) or policy in LEARNERS else find_rule(policy)


def interchangeable(policy: Runner, scenario: Scenario) -> Groups:
    """The relays that both the links and the policy treat alike."""
    groups = equal_relays(scenario)
    if isinstance(policy, Policy):
        is_even_handed = policy.name in RANKING and equal_relays(policy.scenario) == groups
    elif rule := as_rule(policy):
        is_even_handed = rule.form == LINK and "relay" not in rule.reads
    else:
        is_even_handed = policy in RANKING
    return groups if is_even_handed else distinct_relays(scenario)


def _simulation_obstacle(rule: Rule, scenario: Scenario, options: Options) -> str | None:
    if not scenario.eavesdropper_known and (hidden := rule.reads & EAVESDROPPER_FIELDS):
        return (
            f"it reads {min(hidden)}, which --no-eavesdropper-known hides; max-ratio-mean does not"
        )
    if rule.form == FRAME and rule.name != "best-relay" and scenario.relaying == "af":
        return "it is defined without drops, so it needs --relaying df or af-memoryless"
    if rule.form == FRAME and (options.rare or options.trace):
        return f"it works in frames, which --{'rare' if options.rare else 'trace'} cannot follow"
    if rule.form == BATCH and options.rare:
        return "an outside agent cannot go with --rare"
    unfollowed = {"random", "head_age", *["head_snr"] * (scenario.relaying != "af")}
    if options.rare and (read := rule.reads & unfollowed):
        return f"it reads {min(read)}, which --rare does not keep"
    return None


def find_obstacle(policy: Runner, scenario: Scenario, options: Options) -> str | None:
    """Why a policy cannot be run, or solved, if it cannot."""
    if options.precision_of == "sop" and never_leaks(policy, scenario):
        return "it never leaks, so its SOP cannot reach a precision"
    if rule := as_rule(policy):
        problem = _simulation_obstacle(rule, scenario, options)
    else:
        problem = obstacle(policy, scenario) if isinstance(policy, str) else None
    if problem or not options.exact:
        return problem
    problem = chain_obstacle(scenario, interchangeable(policy, scenario))
    if rule and rule.form in (FRAME, BATCH):  # the chain's own hint would name --rare
        return rule_obstacle(scenario, rule)
    if rule:
        return problem or rule_obstacle(scenario, rule)
    has_lists = getattr(policy, "name", policy) in RANKING
    return problem or (None if has_lists else table_obstacle(scenario))


def check_simulation(scenario: Scenario, options: Options) -> None:
    if options.precision and options.precision_of in scenario.impossible_events:
        raise SettingError("precision_of", options.precision_of, "is always 0 in this scenario")
    checked("precision_of", options.precision_of, Choice(tuple(METRICS)))
    if options.rare:
        check_rare(scenario)
        if options.slots < (fewest := fewest_slots(scenario, options.replicas)):
            problem = f"with --rare, must be at least {fewest:,} in this scenario"
            raise SettingError("slots", options.slots, problem)


def can_run(policy: Runner, scenario: Scenario, options: Options) -> bool:
    try:
        check_simulation(scenario, options)
    except SettingError:
        return False
    return not find_obstacle(policy, scenario, options)
