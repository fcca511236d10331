"""Taking an action by a rule that scores links, or by one that sees the whole network."""

import math
from typing import Any

from mcrelay.compiler.library import call_out, number, stop
from mcrelay.kernels.links import USABLE
from mcrelay.kernels.outcomes import FORWARD, NEVER, RECEIVE, beats
from mcrelay.kernels.words import unit
from mcrelay.model.fields import drawn
from mcrelay.model.part import new_pass
from mcrelay.model.rule import Rule
from mcrelay.model.slot import Chooser, looking, with_numpy_semantics
from mcrelay.relay.rules.faults import fault, fields_read
from mcrelay.relay.rules.finding import is_built_in, is_copy
from mcrelay.relay.rules.views import LaneLink, LaneNetwork, is_open


class ByRule(Chooser):
    compiled_for = ("fields", "usable_only", "is_built_in", "is_max_link", "is_foreign")

    def __init__(self, rule: Rule, foreign: Any = None) -> None:
        """`foreign` is the rule as Numba compiled it, if it is beyond our own compiler."""
        self.function, self.parameters, self.foreign = rule.function, rule.parameters, foreign
        self.rule, self.fields, self.values = rule, fields_read(rule), (*rule.parameters.values(),)
        self.usable_only, self.is_foreign = rule.usable_only, foreign is not None
        self.is_built_in, self.is_max_link = is_built_in(rule), is_copy(rule, "max-link")

    def random(self, net: Any) -> float:
        return unit(net._word()) if "random" in self.fields else 0.0

    def seen(self, view: Any) -> tuple[Any, ...]:
        return tuple([getattr(view, name) for name in self.fields])

    def ask(self, view: Any) -> float:
        if self.is_foreign:
            return call_out(self.foreign, *self.seen(view), *self.values)
        answer = looking(with_numpy_semantics, self.function, view, **self.parameters)
        return math.nan if answer is None else looking(number, answer)


class Scoring(ByRule):
    """Takes the available link with the highest score."""

    action = drawn(int)

    def score(self, net: Any, link: LaneLink) -> float:
        if not is_open(net, link.hop, link.relay, self.usable_only):
            return NEVER
        score = float(self.ask(link))
        if not self.is_built_in and score != score:
            stop(fault, self.rule, score, net.links, self.seen(link))
        return score

    def choose(self, net: Any) -> int:
        action, best_score, best_snr = net.links, NEVER, math.inf
        for k in range(net.relays):
            for hop in (RECEIVE, FORWARD):
                link = LaneLink(net, hop, k, self.random(net))
                score, snr = self.score(net, link), link.snr
                if (
                    score > best_score
                    if self.is_max_link
                    else beats(score, snr, best_score, best_snr)
                ):
                    action, best_score, best_snr = hop * net.relays + k, score, snr
        self.action = action
        new_pass()
        return self.action


class WholeNetwork(ByRule):
    def choose(self, net: Any) -> int:
        view = LaneNetwork(net, self.usable_only, self.random(net))
        answer = self.ask(view)
        if not 0 <= answer <= net.links or answer != int(answer):
            stop(fault, self.rule, answer, net.links, self.seen(view))
        action = int(answer)
        if self.usable_only and action < net.links and net.seen_state(action) != USABLE:
            return net.links
        return action
