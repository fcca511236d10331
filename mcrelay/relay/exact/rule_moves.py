"""The moves of any rule that `limits.rule_obstacle` lets through."""

import functools

import numpy as np
from numpy.typing import NDArray

from mcrelay.kernels.links import USABLE
from mcrelay.model.rule import NETWORK, Rule
from mcrelay.relay import tabulating
from mcrelay.relay.deploy import rule_chooser
from mcrelay.relay.exact.limits import picks_at_random, picks_strongest
from mcrelay.relay.exact.links import Floats, Grades, link_grades
from mcrelay.relay.exact.moves import Moves, action_moves, mean_moves
from mcrelay.relay.exact.scored_moves import by_lot, by_snr, contest_moves
from mcrelay.relay.exact.space import Space
from mcrelay.relay.scenario import Scenario


def open_grades(scenario: Scenario, rule: Rule, grades: Grades) -> NDArray[np.bool]:
    """Whether the engine would ever heed the score, shaped (link, fill, grade)."""
    fills = np.arange(scenario.buffer + 1)
    by_hop = [fills < scenario.buffer, fills > 0]
    is_allowed = (grades.by_link > 0) & ((grades.seen_states == USABLE) | (not rule.usable_only))
    return np.repeat(by_hop, scenario.relays, axis=0)[:, :, None] & is_allowed[:, None, :]


def link_scores(scenario: Scenario, rule: Rule, grades: Grades) -> Floats:
    """Shaped as `open_grades`, with -inf wherever that is false."""
    fills = np.arange(scenario.buffer + 1).repeat(scenario.relays).reshape(-1, scenario.relays)
    # A link is not asked about a grade that it never has, but about its likeliest once more.
    likeliest = grades.seen_states[grades.by_link.argmax(axis=1), None]
    states = np.where(grades.by_link > 0, grades.seen_states, likeliest).T
    scores = tabulating.ask(
        tabulating.scores, rule_chooser(rule, scenario), scenario, fills, states
    )
    return np.where(open_grades(scenario, rule, grades), scores.transpose(2, 0, 1), -np.inf)


def rule_moves(scenario: Scenario, space: Space, rule: Rule) -> Moves:
    conditions = link_grades(scenario)
    if rule.form == NETWORK:
        chooser = rule_chooser(rule, scenario)
        actions_for = functools.partial(
            tabulating.ask, tabulating.action, chooser, scenario, space.fills
        )
        return mean_moves(conditions, lambda grades: action_moves(grades, space, actions_for))
    ties = by_lot(scenario.relays) if picks_at_random(rule) else by_snr(scenario)

    def moves_given(grades: Grades) -> Moves:
        if picks_at_random(rule) or picks_strongest(rule, scenario):  # all is in the tie-break
            scores = np.where(open_grades(scenario, rule, grades), 0, -np.inf)
        else:
            scores = link_scores(scenario, rule, grades)
        return contest_moves(grades, space, scores, ties)

    return mean_moves(conditions, moves_given)
