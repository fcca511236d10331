"""Why a policy, a model and a method do not go together. Nothing here is compiled."""

from typing import Any

from mcrelay.errors import SettingError
from mcrelay.kernels.views import EAVESDROPPER_FIELDS
from mcrelay.methods.exact.limits import OPTIMAL, model_obstacle, optimum_obstacle
from mcrelay.methods.options import Options
from mcrelay.methods.rare.sizes import USUAL_LEAD, check_slots
from mcrelay.methods.support import Support
from mcrelay.model.model import Model
from mcrelay.model.rule import BATCH, FRAME, LINK, Rule
from mcrelay.relay import support
from mcrelay.relay.exact import limits
from mcrelay.relay.exact.space import Groups, distinct_relays, equal_relays
from mcrelay.relay.learners.catalogue import LEARNERS, RANKING, never_leaks, obstacle
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.rare.sizes import check_rare, rare_lead
from mcrelay.relay.rules.finding import find_rule
from mcrelay.relay.scenario import Scenario

_BY_OPTION = {"trace": support.TRACE, "details": support.DETAILS, "rare": support.RARE}


def as_rule(policy: Runnable) -> Rule | None:
    """The rule that this is or names, unless it is a learner or its policy."""
    return None if isinstance(policy, Policy) or policy in LEARNERS else find_rule(policy)


def interchangeable(policy: Runnable, scenario: Scenario) -> Groups:
    """The relays that both the links and the policy treat alike."""
    groups = equal_relays(scenario)
    if isinstance(policy, Policy):
        is_even_handed = (
            policy.name in RANKING
            and equal_relays(policy.with_relays(scenario.relays).scenario) == groups
        )
    elif rule := as_rule(policy):
        is_even_handed = rule.form == LINK and "relay" not in rule.reads
    else:
        is_even_handed = policy in RANKING
    return groups if is_even_handed else distinct_relays(scenario)


def _methods(options: Options) -> list[Support]:
    asked = [method for name, method in _BY_OPTION.items() if getattr(options, name)]
    return [support.EXACT] if options.exact else [support.SIMULATION, *asked]


def _unsupported(method: Support, rule: Rule | None, scenario: Scenario) -> str | None:
    lacking = method.lacks("policies", [support.FORMS[rule.form] if rule else support.LEARNED])
    has_closed_form = rule and method is support.EXACT and limits.has_closed_form(rule, scenario)
    if rule and not (lacking or has_closed_form):
        field = method.lacks("reads", sorted(rule.reads))
        lacking = field and f"a rule that reads {field}"
    return lacking and f"{method.name} does not support {lacking}{method.advice_on(lacking)}"


def _rule_obstacle(rule: Rule, scenario: Scenario) -> str | None:
    if not scenario.eavesdropper_known and (hidden := rule.reads & EAVESDROPPER_FIELDS):
        return (
            f"it reads {min(hidden)}, which --no-eavesdropper-known hides; max-ratio-mean does not"
        )
    if rule.form == FRAME and rule.name != "best-relay" and scenario.relaying == "af":
        return "it is defined without drops, so it needs --relaying df or af-memoryless"
    return None


def _chain_obstacle(policy: Runnable, scenario: Any) -> str | None:
    if problem := limits.chain_obstacle(scenario, interchangeable(policy, scenario)):
        return problem
    if rule := as_rule(policy):
        return limits.rule_obstacle(scenario, rule)
    return None if getattr(policy, "name", policy) in RANKING else limits.table_obstacle(scenario)


def find_obstacle(policy: Runnable, model: Model, options: Options) -> str | None:
    """Why a policy cannot be run, or solved, if it cannot."""
    is_own_chain = options.exact and not isinstance(model, Scenario)
    if is_own_chain and policy == OPTIMAL:
        return model_obstacle(model) or optimum_obstacle(model)
    if isinstance(policy, str) and policy in LEARNERS and (problem := obstacle(policy, model)):
        return problem
    if isinstance(model, Scenario):
        if options.targets == ("sop",) and not options.auto and never_leaks(policy, model):
            return "it never leaks, so its SOP cannot reach a precision"
        rule = as_rule(policy)
        problems = [_unsupported(method, rule, model) for method in _methods(options)]
        problems.insert(0, _rule_obstacle(rule, model) if rule else None)
        if problem := next(filter(None, problems), None):
            return problem
    if not options.exact:
        return None
    if is_own_chain and isinstance(policy, Rule) and policy.form == BATCH:
        return f"solve does not support {support.FORMS[BATCH]}; use `run`"
    if is_own_chain:
        return model_obstacle(model)
    return support.unsupported(support.EXACT, model) or _chain_obstacle(policy, model)


def check_options(model: Model, options: Options) -> None:
    """Refuse what no policy could do."""
    for name, method in _BY_OPTION.items():
        if getattr(options, name) and (problem := support.unsupported(method, model)):
            raise SettingError(name, True, problem.removeprefix(f"{method.name} "))
    impossible = model.impossible_events if type(model) is Scenario else ()
    if options.precision and not options.auto and set(options.targets) <= set(impossible):
        raise SettingError("precision_of", options.precision_of, "is always 0 in this scenario")
    if options.rare and isinstance(model, Scenario):
        check_rare(model)
        check_slots(options, rare_lead(model))
    elif options.rare:
        check_slots(options, USUAL_LEAD)


def can_run(policy: Runnable, model: Model, options: Options) -> bool:
    try:
        check_options(model, options)
    except SettingError:
        return False
    return not find_obstacle(policy, model, options)
