"""A model in ordinary Python."""

import numpy as np
import pytest
from programs import small

import mcrelay


def test_print_works_and_shows_the_state(capsys):
    mcrelay.play(small("self.one.push(tag=self.slot)\nprint(self.row, self.one)"), slots=2)
    lines = capsys.readouterr().out.splitlines()
    assert lines == ["[1, 2, 3] [{'tag': 0}]", "[1, 2, 3] [{'tag': 0}, {'tag': 1}]"]


def test_the_seed_and_the_replica_fix_the_draws():
    model = small("self.y += x")
    ends = [mcrelay.play(model, slots=3, seed=s, replica=r).network.y for s, r in np.ndindex(2, 2)]
    player = mcrelay.play(model, slots=2, seed=1, replica=1)
    player.step()
    assert len(set(ends)) == 4 and player.network.y == ends[-1]


def test_arrays_are_assigned_as_lists_would_be():
    body = """
        self.row, self.other = self.other, self.row
        self.grid[0] = [1, 2]
        self.grid[0], self.grid[1] = self.grid[1], self.grid[0]
        self.grid = [[5, 6]] + self.grid[:-1]
    """
    net = mcrelay.play(small(body)).network
    assert (net.row, net.other, net.grid) == ([0, 0, 0], [1, 2, 3], [[5, 6], [0, 0], [1, 2]])


def test_totals_do_not_take_on_a_short_type():
    assert mcrelay.play(small("self.count('c', np.uint8(200))"), slots=2).totals == {"c": 400}


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("self.row = [1, 2]", "takes 3 items"),
        ("self.row[1:] = [0.5, 1]", "whole numbers"),
        ("self.m = 1", "cannot set m"),
        ("self.choice(p for p in (0.5, 0.5))", "no len"),
    ],
)
def test_a_slip_raises(body, error):
    with pytest.raises((ValueError, AttributeError, TypeError), match=error):
        mcrelay.play(small(body))


def test_only_a_network_in_play_has_state():
    with pytest.raises(AttributeError, match="see mcrelay.play"):
        small("pass").row  # noqa: B018


def picks(net, action=0):
    return action


def test_a_policy_takes_its_parameters():
    model = small("actions = 3\n---\npass")
    assert mcrelay.play(model, picks, action=2).step() == 2
    with pytest.raises(mcrelay.InputError, match="not a parameter"):
        mcrelay.play(model, picks, other=2)
