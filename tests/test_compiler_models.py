"""Models as researchers write them, and when a change compiles one again."""

import math
import runpy
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from lanes import compilations
from programs import assert_same, load, replicas_of, small
from scipy import special, stats

import mcrelay
from mcrelay import kernels

# Without a fused multiply-add, a fading draw differs from Python's in its seventh digit.
FADING = 1e-5


def test_the_example():
    names = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "harvest.py"))
    totals = assert_same(names["Harvesting"](), names["forward_first"], slots=100, rel=FADING)
    assert totals["delivered"].min() > 0


class Ages(mcrelay.Model):
    """Age of information, over Gilbert-Elliott channels that the scheduler cannot see."""

    users: int = 4
    flips: tuple[float, ...] = (0.3, 0.1)
    age = mcrelay.state(int, "users", start=1)
    is_good = mcrelay.state(bool, "users", hidden=True)

    @property
    def actions(self):
        return self.users

    @property
    def mean_age(self):
        return sum(self.age) / len(self.age)

    def draw(self):
        self.is_good = [good != self.chance(self.flips[good]) for good in self.is_good]

    def play(self, action):
        self.age = [age + 1 for age in self.age]
        if self.chance(0.9 if self.is_good[action] else 0.2):
            self.record("peak_age", self.age[action])
            self.age[action] = 1
        self.count("age", self.mean_age)


def oldest(net):
    return max(range(net.users), key=lambda k: net.age[k])


class Deadlines(mcrelay.Model):
    """Packets that expire, sent with chase combining."""

    flows: int = 2
    capacity: int = 20
    deadline: int = 25
    queues = mcrelay.queue("capacity", "flows", born=int, tries=int, snr=float)

    @property
    def actions(self):
        return self.flows + 1

    def poisson(self, mean):
        count, time = 0, self.exponential()
        while time < mean:
            count, time = count + 1, time + self.exponential()
        return count

    def draw(self):
        for q in self.queues:
            while q and self.slot - q[0].born > self.deadline:
                q.pop()
                self.count("expired")
            for _ in range(self.poisson(mean=0.6)):
                if q.full:
                    self.count("blocked")
                    break
                q.push(born=self.slot)

    def allows(self, action):
        return action == self.flows or len(self.queues[action]) > 0

    def play(self, action):
        if action == self.flows:
            return
        q = self.queues[action]
        q[0].tries += 1
        q[0].snr += self.nakagami(m=2, mean=3.0)
        if kernels.capacity(q[0].snr) >= 1 or q[0].tries == 3:
            self.record("delay", self.slot - q.pop().born)


def earliest_deadline(net):
    waiting = [(q[0].born, k) for k, q in enumerate(net.queues) if len(q)]
    return min(waiting)[1] if waiting else net.flows


class Line(mcrelay.Model):
    """Full-duplex hops, with correlated fading, and powers and rates from tables."""

    hops: int = 3
    doppler: float = 0.05
    snr_db: float = 10.0
    duplex: Literal["full", "half"] = "full"
    limit: int | None = None
    h = mcrelay.state(float, "hops", 2)
    backlog = mcrelay.state(float, "hops")

    RATES = [0, 0.5, 1, 2]

    @property
    def rho(self):
        return special.j0(2 * np.pi * self.doppler)

    @property
    def levels(self):
        return stats.expon(scale=10 ** (self.snr_db / 10)).ppf([0.2, 0.5, 0.8])

    @property
    def law(self):
        return stats.norm(self.snr_db)

    @staticmethod
    def sinr(gain, power=1.0, *, leak=0.0):
        return power * gain / (1 + leak)

    def start(self):
        self.h = [[self.normal(), self.normal()] for _ in range(self.hops)]

    def draw(self):
        for parts in self.h:
            for j, old in enumerate(parts):
                parts[j] = self.rho * old + math.sqrt(1 - self.rho**2) * self.normal()
        self.backlog[0] += self.choice([0.5, 0.25, 0.25]) * self.law.cdf(self.snr_db)
        if self.limit is not None:
            self.backlog[0] = min(self.backlog[0], self.limit)

    def play(self, action):
        gains = np.array([(re**2 + im**2) / 2 for re, im in self.h]) * 10 ** (self.snr_db / 10)
        leak = 0.0
        for k in reversed(range(self.hops)):
            if self.duplex == "half" and (k + self.slot) % 2:
                continue
            rate = self.RATES[np.searchsorted(self.levels, self.sinr(gains[k], leak=leak))]
            sent = min(rate, self.backlog[k])
            self.backlog[k] -= sent
            if k + 1 < self.hops:
                self.backlog[k + 1] += sent
            else:
                self.count("throughput", sent)
            leak = self.rician(5, 0.1) if sent else 0.0


@pytest.mark.parametrize(
    ("model", "policy"),
    [
        (Ages(), oldest),
        (Ages(users=30), oldest),
        (Deadlines(), earliest_deadline),
        (Deadlines(capacity=2, deadline=1), earliest_deadline),
        (Line(), None),
        (Line(hops=10, duplex="half", limit=2), None),
    ],
)
def test_a_realistic_model(model, policy):
    totals = assert_same(model, policy, slots=80, rel=FADING)
    assert all(total.any() for total in totals.values())


@pytest.mark.parametrize(
    ("first", "second", "policy"),
    [
        (Ages(), Ages(flips=(0.5, 0.25)), oldest),
        (Deadlines(), Deadlines(deadline=3), earliest_deadline),
        (Line(), Line(doppler=0.2, snr_db=3, duplex="half"), None),
    ],
)
def test_other_settings_need_no_other_code(first, second, policy):
    replicas_of(first, policy)
    with compilations() as compiled:
        assert_same(second, policy, rel=FADING)
    assert not compiled


def test_nor_do_the_bounds_of_loops_powers_or_keys():
    model = small("""
        for k in range(1, 3 * self.m, self.m):
            self.y += k * x ** self.p + {"a": x, "b": i}[self.mode] + self.nakagami(self.m) // 99
    """)
    replicas_of(model)
    with compilations() as compiled:
        assert_same(type(model)(m=2, p=3, mode="b"))
    assert not compiled


def test_a_property_is_worked_out_once():
    model = small("""
        CALLS = []
        ---
        @property
        def table(self):
            CALLS.append(self)
            return np.arange(3) * self.p
        ---
        self.y += self.table[i] + self.table[0]
    """)
    assert_same(model)
    assert model.draw.__globals__["CALLS"] == [model]


def test_an_edited_global_or_helper_takes_effect():
    model = small("""
        import types
        STEP, LIST, ARRAY, THING = 1, [1, 2, 3], np.ones(3), types.SimpleNamespace(step=1)
        def helper(v, by=1):
            return v + by
        ---
        ---
        self.count("sum", helper(STEP + LIST[i] + ARRAY[i] + THING.step))
    """)
    scope, others = model.draw.__globals__, load("def a(v, by=1): return v * 3\nb = lambda v: -v")
    edits = [
        lambda: scope.update(STEP=2),
        lambda: scope["LIST"].reverse(),
        lambda: scope["ARRAY"].fill(5),
        lambda: setattr(scope["THING"], "step", 7),
        lambda: setattr(scope["helper"], "__defaults__", (9,)),
        lambda: setattr(scope["helper"], "__code__", others["a"].__code__),  # as %autoreload does
        lambda: scope.update(helper=others["b"]),
    ]
    seen = {tuple(assert_same(model)["sum"])}
    for edit in edits:
        edit()
        seen.add(tuple(assert_same(model)["sum"]))
    assert len(seen) == 1 + len(edits)


def test_a_file_that_is_edited_after_its_import_does_not_count():
    model = small("self.a += 111")
    path = Path(model.draw.__code__.co_filename)
    path.write_text(path.read_text().replace("111", "22"))
    with replicas_of(model) as lanes:
        lanes.play(1)
        assert (lanes.blocks["a"] == 111).all()
