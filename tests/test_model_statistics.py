"""Warm-up and intervals for users' models, against values that are known exactly."""

import numpy as np
import pytest
from test_statistics import coverage, over_seeds, relative_width

from mcrelay import Model, queue, simulate, state


class Line(Model):
    """One server, and a buffer that is as good as endless."""

    arrival: float = 0.48
    service: float = 0.5
    waiting = state(int)

    def draw(self):
        if self.waiting and self.chance(self.service):
            self.waiting -= 1
        self.waiting += self.chance(self.arrival)
        self.count("length", self.waiting)
        self.count("long", self.waiting > 40)


class Waits(Model):
    packets = queue(400, born=int)

    def draw(self):
        if self.packets and self.chance(0.5):
            self.record("wait", self.slot - self.packets.pop().born)
        if self.chance(0.45):
            self.packets.push(born=self.slot)


class Cycle(Model):
    period: int = 700
    phase = state(int)

    def draw(self):
        self.phase = (self.phase + 1) % self.period
        self.count("awake", self.phase < self.period // 10 and self.chance(0.5))


class ByTheClock(Model):
    period: int = 700

    def draw(self):
        self.count("awake", self.slot % self.period < self.period // 10 and self.chance(0.5))


class Wander(Model):
    place = state(float)

    def draw(self):
        self.place += self.normal()
        self.count("distance", abs(self.place))


class Draining(Model):
    """Its battery lasts for some 50,000 slots, and in the long run it sends nothing."""

    battery = state(float, start=1000.0)

    def draw(self):
        if self.battery > 0 and self.chance(0.02):
            self.battery -= 1
            self.count("sent")


def test_a_slow_queue():
    arrival, service = 0.48, 0.5
    ratio = arrival * (1 - service) / (service * (1 - arrival))
    runs = over_seeds(Line(), None, 100, slots=1e6)
    truth = {"length": arrival * (1 - arrival) / (service - arrival), "long": 0.96 * ratio**40}
    for metric, value in truth.items():
        assert coverage(runs, metric, value) >= 0.88  # 3.2 standard errors below 95%
        assert relative_width(runs, metric) <= 1.5


def test_packets_that_carry_the_time_settle_all_the_same():
    runs = over_seeds(Waits(), None, 25, slots=1e6)
    assert coverage(runs, "wait", 0.55 / 0.05) >= 0.8  # Little's law


@pytest.mark.parametrize("model", [Cycle(), Cycle(period=20), Cycle(period=9000), ByTheClock()])
@pytest.mark.parametrize("slots", [1e4, 1e6])
def test_a_periodic_model(model, slots):
    assert coverage(over_seeds(model, None, 60, slots=slots), "awake", 0.05) >= 0.86


@pytest.mark.parametrize("model", [Line(arrival=0.55), Line(arrival=0.5), Wander()])
def test_a_model_that_never_settles_has_no_values(model):
    for seed in range(2):
        result = simulate(model, seed=seed)
        assert not any(result.metrics.values()) and not result.settled
        assert "withheld" in result.notes[0] and "--warmup 0" in result.notes[0]


def test_a_finite_run_that_was_asked_for_keeps_its_values():
    result = simulate(Wander(), slots=400 * 1000, replicas=1000, warmup=0)
    truth = np.sqrt(2 / np.pi * np.arange(1, 401)).mean()
    assert result.distance.low < truth < result.distance.high and not result.settled


def test_a_long_transient_is_waited_out():
    result = simulate(Draining())
    assert result.sent.value == 0 and result.warmup > 50_000


@pytest.mark.parametrize("kind", [Cycle, ByTheClock])
def test_a_cycle_longer_than_the_pilot_s_patience_is_withheld(kind):
    result = simulate(kind(period=6_000_000))
    assert result.awake is None and "withheld" in result.notes[0]


class NoDeadline(Waits):
    def draw(self):
        super().draw()
        self.count("late", len(self.packets) > 0 and self.slot - self.packets[0].born > 10**9)


def test_a_bound_on_an_age_is_not_taken_for_a_cycle():
    assert simulate(NoDeadline()).settled


class Later(Model):
    change: int = 700_000

    def draw(self):
        self.count("after", self.slot > self.change)


def test_a_late_change_is_waited_for():
    assert simulate(Later()).after.value == 1
