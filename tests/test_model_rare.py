"""`--rare` on users' models, against values that are known exactly."""

import math

import pytest
from known import standard_error
from scipy import special

from mcrelay import InputError, Model, Stop, load, queue, resume, simulate, state

BRIEF = {"rare": True, "replicas": 16, "slots": 16 * 2048 * 64}


class Tails(Model):
    def draw(self):
        self.count("fade", self.exponential(1e11) < 1)
        self.count("peak", self.normal() > 5.5)
        self.count("middle", self.choice((0.5, 1e-12, 0.5)) == 1)
        self.count("gamma", self.nakagami(2) < 1e-4)
        self.count("never", self.uniform() > 2)
        self.record("signed", self.uniform(-3, 1))


class Line(Model):
    """Its length is geometric, and each step up is a tenth as likely."""

    packets = queue(12, born=int)

    def draw(self):
        if self.chance(1 / 11):
            if not self.packets.full:
                self.packets.push(born=self.slot)
        elif self.packets:
            self.record("wait", self.slot - self.packets.pop().born)
        self.count("long", len(self.packets) >= 8)


class Runs(Model):
    """Only `danger` says that the second number matters, and the first does not."""

    numbers = state(int, 2)

    def draw(self):
        self.numbers = [self.integer(50), self.numbers[1] + 1 if self.chance(0.2) else 0]
        self.count("long", self.numbers[1] >= 12)

    def danger(self):
        return self.numbers[1]


def assert_near(estimate, exact):
    assert abs(estimate.value - exact) <= 4 * standard_error(estimate)


def test_the_tails_of_each_draw():
    result = simulate(Tails(), **BRIEF)
    assert_near(result.fade, 1e-11)
    assert_near(result.peak, special.ndtr(-5.5))
    assert_near(result.middle, 1e-12)
    assert_near(result.gamma, special.gammainc(2, 2e-4))
    assert_near(result.signed, -1)
    assert result.never is None and "no event was seen" in result.notes[0]


def test_a_state_that_takes_many_slots_to_reach():
    result = simulate(Line(), **BRIEF | {"slots": 16 * 2048 * 200})
    assert_near(result.long, (1e-8 - 1e-13) / (1 - 1e-13))
    assert_near(result.wait, 11 / 9)  # Little's law: a mean length of 1/9


def test_a_measure_of_danger():
    assert_near(simulate(Runs(), **BRIEF).long, math.pow(0.2, 12))


def test_threads_and_a_stop_change_nothing():
    def stop(activity, done, total):
        if activity.endswith("simulating"):
            raise Stop

    with pytest.raises(Stop):
        simulate(Runs(), out="a.h5", progress=stop, threads=1, **BRIEF)
    resume("a.h5", model=Runs)
    assert load("a.h5")[0].long == simulate(Runs(), threads=2, **BRIEF).long


def test_too_few_slots_are_refused():
    with pytest.raises(InputError, match="must be at least"):
        simulate(Runs(), rare=True, slots=1000)
