"""`solve` on users' models, against closed forms, a linear programme and simulation."""

import inspect
import math
import shutil

import numpy as np
import pytest
from known import standard_error
from scipy.optimize import linprog
from solvable import SOLVABLE, Battery, Downlink, Retransmission, longest_queue

import mcrelay
from mcrelay import InputError, load, simulate, solve, sweep
from mcrelay.methods.exact import bypassing, exploring, iteration, transient
from mcrelay.methods.exact.solving import solve_policy
from mcrelay.model.slot import Chooser
from mcrelay.progress import silent


def assert_exact(estimate, value):
    assert estimate.low <= value <= estimate.high
    assert estimate.high - estimate.low <= 1e-6 * abs(value)


def prefer_iteration(monkeypatch):
    monkeypatch.setattr(transient, "_QUICK_WORK", 0)
    monkeypatch.setattr(transient, "_QUICK_WORK_A_STATE", 0)


class Line(mcrelay.Model):
    """One queue, in which a slot brings an arrival or a service."""

    buffer: int = 12
    arrival: float = 0.1

    backlog = mcrelay.state(int)

    def draw(self):
        if self.chance(self.arrival):
            if self.backlog == self.buffer:
                self.count("lost")
            else:
                self.record("ahead", self.backlog)
                self.backlog += 1
        elif self.backlog > 0:
            self.backlog -= 1


def line_shares(buffer, arrival):
    shares = (arrival / (1 - arrival)) ** np.arange(buffer + 1)
    return shares / shares.sum()


@pytest.mark.parametrize("buffer, arrival", [(12, 0.1), (90, 0.1), (3000, 0.499), (200, 0.9)])
def test_a_queue_has_its_closed_form(buffer, arrival):
    result, shares = solve(Line(buffer=buffer, arrival=arrival)), line_shares(buffer, arrival)
    assert_exact(result.lost, arrival * shares[-1])
    assert_exact(result.ahead, np.average(range(buffer), weights=shares[:-1]))
    assert result.notes == (f"the chain has {buffer + 1:,} states",)


class Lines(mcrelay.Model):
    """Independent copies of `Line`, of which a slot moves one."""

    lines: int = 3
    buffer: int = 12
    arrival: float = 0.1

    backlog = mcrelay.state(int, "lines")

    def draw(self):
        k = self.integer(self.lines)
        if not self.chance(self.arrival):
            self.backlog[k] = max(self.backlog[k] - 1, 0)
        elif self.backlog[k] < self.buffer:
            self.backlog[k] += 1
        else:
            self.count("lost")


@pytest.mark.parametrize("lines, buffer, arrival", [(4, 9, 0.045), (2, 200, 0.47)])
def test_iteration_keeps_the_digits_of_a_tiny_value(lines, buffer, arrival, monkeypatch):
    prefer_iteration(monkeypatch)
    monkeypatch.delattr(transient.Transient, "_eliminated")
    lost = arrival * line_shares(buffer, arrival)[-1]
    assert lost < 1e-11
    assert_exact(solve(Lines(lines=lines, buffer=buffer, arrival=arrival)).lost, lost)


def test_an_iteration_that_stalls_falls_back_or_is_refused(monkeypatch):
    best = solve(Battery(), "optimal").lost.value
    prefer_iteration(monkeypatch)
    monkeypatch.setattr(iteration, "_MOST_STEPS", 0)
    model = Lines(lines=2, buffer=12)
    assert_exact(solve(model).lost, 0.1 * line_shares(12, 0.1)[-1])
    assert_exact(solve(Battery(), "optimal").lost, best)
    monkeypatch.setattr(bypassing, "_MOST_ENTRIES", 0)
    with pytest.raises(InputError, match="mixes too slowly"):
        solve(model)


class Moods(Lines):
    """Beside the queues is a switch that all but never flips."""

    is_up = mcrelay.state(bool)

    def draw(self):
        super().draw()
        if self.chance(1e-13 if self.is_up else 3e-13):
            self.is_up = not self.is_up
        self.count("up", self.is_up)


def test_iteration_does_not_vouch_for_a_chain_that_all_but_splits(monkeypatch):
    prefer_iteration(monkeypatch)
    assert_exact(solve(Moods(buffer=5)).up, 0.75)


@pytest.mark.parametrize("kind", SOLVABLE)
def test_simulation_agrees_and_no_policy_beats_the_optimum(kind):
    exact, simulated = solve(kind(), SOLVABLE[kind]), simulate(kind(), SOLVABLE[kind], slots=4e6)
    assert list(exact.metrics) == list(simulated.metrics)
    for name, estimate in simulated.metrics.items():
        assert abs(estimate.value - exact.metrics[name].value) < 4 * standard_error(estimate)
    least = solve(kind(), "optimal").metrics[kind.cost]
    assert 1e-3 < least.low <= least.high < exact.metrics[kind.cost].low
    assert least.high - least.low <= 1e-6 * least.value


def test_random_takes_each_open_action_equally_often():
    exact, simulated = (
        solve(Battery(), "random").lost,
        simulate(Battery(), "random", slots=4e6).lost,
    )
    assert abs(simulated.value - exact.value) < 4 * standard_error(simulated)


def test_a_trained_policy_is_solved_as_it_is_simulated():
    policy = mcrelay.train(Battery(), "tql", episodes=20)
    exact, simulated = solve(Battery(), policy).lost, simulate(Battery(), policy, slots=4e6).lost
    assert abs(simulated.value - exact.value) < 4 * standard_error(simulated)


class Conveyor(mcrelay.Model):
    """Packets of two kinds wait in two queues. A long queue is kept as a ring."""

    room: int = 3

    waiting = mcrelay.queue("room", 2, is_red=bool)

    def draw(self):
        if not self.chance(0.4):
            if self.waiting[1]:
                self.record("red", self.waiting[1].pop().is_red)
        elif self.waiting[1].full:
            self.count("lost")
        else:
            self.waiting[1].push(is_red=self.chance(0.3))


@pytest.mark.parametrize("room", [4, 9])
def test_a_queue_s_state_is_its_packets_and_no_more(room):
    result = solve(Conveyor(room=room))
    assert result.notes == (f"the chain has {2 ** (room + 1) - 1:,} states",)
    assert_exact(result.red, 0.3)
    assert_exact(result.lost, 0.4 * line_shares(room, 0.4)[-1])


class Tabular(mcrelay.Model):
    """Any decision process with 8 states and 3 actions."""

    moves: tuple[float, ...] = (1.0,)
    prices: tuple[float, ...] = (0.0,)
    first: tuple[float, ...] = (1.0, 0, 0, 0, 0, 0, 0, 0)

    place = mcrelay.state(int)

    actions = 3
    cost = "price"

    @property
    def tables(self):
        return np.reshape(self.moves, (8, 3, 8)), np.reshape(self.prices, (8, 3))

    def start(self):
        self.place = self.choice(self.first)

    def allows(self, action):
        return sum(self.tables[0][self.place][action]) > 0

    def play(self, action):
        self.count("price", self.tables[1][self.place][action])
        self.place = self.choice(self.tables[0][self.place][action])


def tabular(moves, prices, **settings):
    return Tabular(moves=tuple(moves.ravel()), prices=tuple(prices.ravel()), **settings)


def sparse_process(seed):
    """So few moves that periods, transient states and several closed classes are all common."""
    rng, moves = np.random.default_rng(seed), np.zeros((8, 3, 8))
    for place, action in np.ndindex(8, 3):
        if action == 0 or rng.random() < 0.5:
            targets = rng.choice(8, rng.choice([1, 1, 2]), replace=False)
            moves[place, action, targets] = rng.dirichlet(np.full(len(targets), 4))
    return moves, rng.normal(size=(8, 3))


def first_action(net):
    return 0


@pytest.mark.parametrize("seed", range(40))
def test_any_chain_gives_its_mean_from_the_start(seed):
    moves, prices = sparse_process(seed)
    first, limit = np.random.default_rng(seed).dirichlet(np.ones(8)), (np.eye(8) + moves[:, 0]) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    result = solve(tabular(moves, prices, first=tuple(first)), first_action)
    assert result.price.low <= first @ limit @ prices[:, 0] <= result.price.high
    assert result.price.high - result.price.low < 1e-8


def least_price(moves, prices):
    """From state 0, by the linear programme for processes with any number of classes."""
    places, actions = np.nonzero(moves.sum(axis=2))
    here = np.eye(8)[places]
    change = here - moves[places, actions]
    limits = np.block([[change, 0 * change], [here, change]])
    bounds = np.r_[np.zeros(len(places)), prices[places, actions]]
    return linprog(np.r_[-np.ones(8), np.zeros(8)], limits, bounds, bounds=(None, None)).x[0]


def test_the_optimum_is_that_of_a_linear_programme_or_is_refused():
    refused = 0
    for moves, prices in map(sparse_process, range(100)):
        try:
            least = solve(tabular(moves, prices), "optimal").price
        except InputError:
            reach = np.linalg.matrix_power(np.eye(8) + moves.sum(axis=1), 8) > 0
            assert not reach[reach[0], 0].all()  # some state has no way back
            refused += 1
        else:
            assert least.value == pytest.approx(least_price(moves, prices), abs=1e-8)
    assert refused < 25


class Relays(mcrelay.Model):
    """The paper's network under `df`, with no eavesdropper."""

    usable_chance: float = 0.5

    fill = mcrelay.state(int, 3)
    usable = mcrelay.drawn(bool, 6)

    actions = 7
    cost = "waste"

    def draw(self):
        for link in range(6):
            self.usable[link] = self.chance(self.usable_chance)

    def allows(self, action):
        return action == 6 or (self.usable[action] and self.fill[action % 3] != (3, 0)[action // 3])

    def play(self, action):
        if action == 6:
            self.count("waste")
        else:
            self.fill[action % 3] += 1 if action < 3 else -1


@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_the_paper_s_network_as_a_user_s_model_has_the_same_optimum(snr_db):
    scenario = mcrelay.Scenario(relaying="df", eavesdropper=False, snr_db=snr_db)
    chance = math.exp(-(4**scenario.rate - 1) / scenario.mean_snr("sr")[0])
    least = solve(scenario, "optimal").waste.value
    if least > 1e-12:
        assert_exact(solve(Relays(usable_chance=chance), "optimal").waste, least)
    else:
        found = solve(Relays(usable_chance=chance), "optimal").waste
        assert found.low <= least <= found.high < found.low + 1e-18


def test_iteration_and_elimination_find_the_same_tiny_optimum(monkeypatch):
    model = Downlink(buffer=10, arrival=0.05)
    least = solve(model, "optimal").lost.value
    assert 1e-12 < least < 1e-11
    prefer_iteration(monkeypatch)
    monkeypatch.delattr(transient.Transient, "_eliminated")
    assert_exact(solve(model, "optimal").lost, least)


def test_near_ties_in_rare_states_do_not_loosen_the_bounds():
    least = solve(Retransmission(buffer=22, tries=13, arrival=0.08), "optimal").lost
    assert least.value < 1e-9 and least.high - least.low <= 1e-6 * least.value


class EveryOther(Chooser):
    """Has state of its own, and scratch space."""

    rests = mcrelay.state(bool)
    scratch = mcrelay.drawn(float)

    def choose(self, net):
        self.scratch += 0.1
        self.rests = not self.rests
        return 1 if self.rests else 0


def test_a_chooser_s_own_state_is_part_of_the_chain():
    moves, prices = np.zeros((8, 3, 8)), np.tile([1.0, 4.0, 0.0], (8, 1))
    moves[..., 0] = 1
    found = solve_policy(tabular(moves, prices), EveryOther(), ["price"], silent)
    assert_exact(found.values["price"], 2.5)


class Faulty(mcrelay.Model):
    fault: int = 0

    level = mcrelay.state(int)

    def draw(self):
        self.count("ticks")
        if self.fault == 1:
            self.level += self.chance(0.5)
        elif self.fault == 2:
            self.level = self.exponential() > 1
        elif self.fault == 3:
            self.level = self.slot % 2
        elif self.fault == 4:
            while self.chance(0.5):
                self.count("ticks")
        elif self.fault == 5:
            self.level = sum(self.chance(0.5) for _ in range(30))


@pytest.mark.parametrize(
    "fault, cause",
    [
        (1, "over 200,000 states.* level has run from 0 to .*; cap"),
        (2, "self.exponential.*: `solve` takes only `chance`, `choice`"),
        (3, "self.slot % 2.*: `solve` cannot use self.slot.*; keep an age"),
        (4, "at most 256 draws"),
        (5, "over 65,536 ways"),
    ],
)
def test_what_the_search_meets_is_refused_with_a_remedy(fault, cause):
    with pytest.raises(InputError, match=cause):
        solve(Faulty(fault=fault))


def test_too_many_moves_are_refused(monkeypatch):
    monkeypatch.setattr(exploring, "_MOST_BYTES", 10**5)
    with pytest.raises(InputError, match="draw fewer things"):
        solve(Downlink(), longest_queue)


class WithFloats(Battery):
    heat = mcrelay.state(float)


class WithTotal(Battery):
    sent = mcrelay.state(int, grows=True)


class WithoutCost(Battery):
    cost = None


class WithRecordedCost(Battery):
    cost = "energy"


def outside_agent(observations):
    return np.zeros(len(observations), int)


class Blind(Retransmission):
    is_bad = mcrelay.state(bool, hidden=True)


@pytest.mark.parametrize(
    "kind, policy, cause",
    [
        (WithFloats, "random", "heat carries floats"),
        (WithTotal, "random", "sent grows for ever"),
        (WithoutCost, "optimal", "needs a count to minimise"),
        (WithRecordedCost, "optimal", "self.count makes, and energy is not"),
        (Blind, "optimal", "is_bad is hidden"),
        (Battery, outside_agent, "does not support an outside agent"),
    ],
)
def test_what_the_declarations_rule_out_is_refused(kind, policy, cause):
    with pytest.raises(InputError, match=cause):
        solve(kind(), policy)


def test_the_optimum_is_neither_simulated_nor_priced():
    with pytest.raises(InputError, match="`solve` gives the optimum's metrics"):
        simulate(Battery(), "optimal")
    with pytest.raises(InputError, match="delay_cost"):
        solve(Battery(), "optimal", delay_cost=1)


def test_a_sweep_solves_where_it_can_and_simulates_the_rest():
    study = sweep(Faulty(), vary={"fault": [0, 2]}, exact=True, slots=1000)
    assert [result.method for result in study] == ["exact", "monte-carlo"]
    study = sweep(Battery(), "optimal", {"arrival": [0.2, 0.3]}, exact=True, out="sweep.h5")
    assert list(load("sweep.h5"))[1].lost == solve(Battery(), "optimal").lost


def test_the_command(cli):
    shutil.copy(inspect.getfile(Battery), "own.py")
    status, printed, _ = cli("solve --model own.py:Battery --arrival 0.2 --out best.h5")
    assert status == 0 and "the least possible lost lies between" in printed
    assert "from the model's start" in printed
    assert [result.policy for result in load("best.h5")] == ["random", "optimal"]
    assert load("best.h5")[1].lost == solve(Battery(arrival=0.2), "optimal").lost
