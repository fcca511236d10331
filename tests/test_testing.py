"""`mcrelay.testing` must find what is wrong, tell it briefly, and pass what is right."""

import math

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from programs import replicas_of, small

import mcrelay
from mcrelay import InputError, ModelError, Scenario, testing
from mcrelay.testing.agreement import difference

QUICK = {"examples": 5, "slots": 20}
SMALL = Scenario(relays=2, buffer=2, snr_db=15, gain_re_db=25)


def failure(*arguments, **keywords):
    with pytest.raises(testing.PropertyError) as caught:
        testing.check(*arguments, **keywords)
    return caught.value


class Queueing(mcrelay.Model):
    arrival: float = 0.3
    capacity: int = 9

    waiting = mcrelay.queue("capacity", size=float)
    served = mcrelay.state(int, grows=True)
    actions = 2

    def draw(self):
        if self.chance(self.arrival):
            self.waiting.push(size=self.uniform())  # it forgets to test `full`

    def allows(self, action):
        return action == 1 or len(self.waiting) > 0

    def play(self, action):
        if action == 0:
            self.served += 1
            self.count("sent", self.waiting.pop().size)


def idle(net):
    return 1


def test_an_invariant_sees_each_slot_before_and_after_its_action():
    def serves_the_oldest(slot):
        slots.append(slot)
        sizes = [packet.size for packet in slot.before.waiting]
        gone = 1 - slot.action
        assert slot.before.allows(slot.action) and slot.after.slot == slot.before.slot + 1
        assert [packet.size for packet in slot.after.waiting] == sizes[gone:]
        assert slot.counts["sent"] == sum(sizes[:gone])

    slots = []
    testing.check(Queueing(), invariants=serves_the_oldest, **QUICK)
    assert len(slots) == 5 * 20 * 4 and {slot.action for slot in slots} == {0, 1}


@pytest.mark.parametrize("seed", range(3))
def test_a_failure_shrinks_to_the_slots_that_it_needs(seed):
    def is_short(slot):
        return len(slot.after.waiting) < 3

    found = failure(Queueing(arrival=0.1), idle, is_short, seed=seed)
    assert [len(slot.after.waiting) for slot in found.slots] == [1, 2, 3]
    assert str(found).startswith("is_short does not hold\nin slot 2 of Queueing(arrival=0.1)\n")


def test_the_seed_fixes_the_report():
    told = [
        str(failure(Queueing(), idle, lambda slot: not slot.after.waiting, seed=1)) for _ in "ab"
    ]
    assert told[0] == told[1] and "state   waiting=[(size=0." in told[0]


def test_an_error_in_the_model_is_a_failure_and_its_settings_shrink():
    models = st.builds(Queueing, capacity=st.integers(2, 3), arrival=st.just(0.3))
    found = failure(models, idle)
    assert found.model.capacity == 2 and len(found.slots) == 3
    assert "raises IndexError: waiting is full" in str(found)
    assert isinstance(found.__cause__, IndexError) and found.slots[-1].action is None


def test_a_long_history_shows_only_its_end():
    found = failure(Queueing(arrival=1), idle, examples=1)
    assert len(found.slots) == 10
    assert "\nslot 5: action 1" in str(found) and "\nslot 4" not in str(found)


def test_a_start_is_put_into_python_and_the_lanes_alike():
    def packets(model):
        sizes = st.lists(st.floats(0, 1), min_size=1, max_size=model.capacity)
        waiting = sizes.map(lambda each: [{"size": size} for size in each])
        return st.fixed_dictionaries({"waiting": waiting, "served": st.just(7)})

    def has_started(slot):
        return slot.before.served >= 7 and (slot.before.slot > 0 or len(slot.before.waiting) > 0)

    testing.check(Queueing(arrival=0), invariants=has_started, start=packets, **QUICK)


def test_a_rule_that_leaks_is_caught_in_a_slot_or_two_and_its_usable_form_passes():
    def never_leaks(slot):
        assert slot.counts["sop"] == 0, "a leak"

    found = failure(SMALL, "max-link", never_leaks)
    assert len(found.slots) <= 2 and found.slots[-1].before.states[found.slots[-1].action] == 1
    assert str(found).startswith("never_leaks fails with AssertionError: a leak")
    testing.check(SMALL, "usable:max-link", never_leaks, **QUICK)


def test_a_score_that_needs_more_than_float32_differs_from_its_python_self():
    def coarse(link):
        return 1e9 + link.fill

    found = failure(SMALL, coarse)
    assert "the action is" in found.problem and len(found.slots) <= 2


def test_what_stops_only_the_lanes_is_told_with_the_network_that_met_it():
    found = failure(small("self.y = x\nself.a = (2**30 if x > 0.9 else 1) * 4 // 8"))
    assert "only the compiled code stops" in found.problem
    assert [slot.after.y > 0.9 for slot in found.slots] == [True]


@pytest.mark.parametrize(
    ("tamper", "told"),
    [
        (lambda net: setattr(net, "a", 1), "a is 1 in Python, and 0 compiled"),
        (lambda net: setattr(net, "y", 1e-8), "y is 1e-08"),
        (lambda net: net.many[1].pop(), "len(many[1]) is 1"),
        (lambda net: setattr(net.many[1][1], "tag", 9), "tag in many[1] is [2, 9]"),
        (lambda net: setattr(net.one[0], "tag", 9), "tag in one is [9]"),
        (lambda net: net.count("tags"), "the count tags"),
        (lambda net: net.count("other", 0), "the count other"),
        (lambda net: net.uniform(), "different numbers of draws"),
    ],
)
def test_the_oracle_sees_any_difference(tamper, told):
    model = small("""
        self.many[1].push(tag=self.slot)
        self.one.push(tag=self.slot)
        if self.slot > 1:
            self.count("tags", self.many[1].pop().tag)
        if self.slot > 0:
            self.count("tags", self.one.pop().tag)
    """)
    player = mcrelay.play(model, slots=4, replica=3)
    with replicas_of(model) as lanes:
        lanes.play(4)
    assert difference(player, lanes.blocks, 3, 1e-9) is None
    tamper(player.network)
    assert told in difference(player, lanes.blocks, 3, 1e-9)


@pytest.mark.parametrize(
    ("model", "keywords", "cause"),
    [
        (Queueing, {}, "must be a Scenario or another Model"),
        (Queueing(), {"invariants": [3]}, "invariants="),
        (Queueing(), {"slots": 0}, "slots=0"),
        (Queueing(), {"start": 3}, "start=3"),
        (Queueing(), {"start": {"serve": 1}}, "is no state of Queueing"),
        (Queueing(), {"start": {"served": 0.5}}, "does not fit"),
        (Queueing(), {"start": {"waiting": [{}] * 10}}, "does not fit: waiting is full"),
        (Queueing(), {"start": {"waiting": [{"age": 1}]}}, "a packet has no age"),
        (SMALL, {"start": {"packets": [[]]}}, "takes 2 queues"),
        (SMALL, {"policy": "max-max"}, "not frames"),
        (Scenario(eavesdropper_known=False), {"policy": "max-ratio"}, "hides"),
    ],
)
def test_bad_input_is_refused_and_is_no_failure(model, keywords, cause):
    with pytest.raises(InputError, match=cause):
        testing.check(model, **keywords)


def test_what_cannot_be_compiled_is_refused():
    with pytest.raises(ModelError, match="cannot be compiled"):
        testing.check(small("print(x)"))


@settings(max_examples=50)
@given(st.data(), testing.scenarios())
def test_buffers_and_channels_are_ones_that_can_occur(data, scenario):
    state, snrs = data.draw(testing.buffers(scenario)), data.draw(testing.channels(scenario))
    assert snrs.shape == (3, scenario.relays) and np.isfinite(snrs).all() and snrs.min() >= 0
    assert len(state["packets"]) == scenario.relays
    for packets, stalls in zip(state["packets"], state["stalls"], strict=True):
        births = [packet["born"] for packet in packets]
        assert len(packets) <= scenario.buffer and births == sorted(set(births))
        assert all(scenario.threshold_snr <= packet["snr"] < math.inf for packet in packets)
        assert stalls < min(-births[0] if packets else 1, scenario.most_stalls)


def test_the_strategies_reach_the_edges():
    def first(strategy, condition):
        return find(
            strategy, condition, settings=settings(max_examples=2000, phases=[Phase.generate])
        )

    def is_on_the_brink(state):
        return max(state["stalls"]) == 2 and all(len(each) == 2 for each in state["packets"])

    assert first(testing.buffers(Scenario(relays=2, buffer=2, stall_limit=3)), is_on_the_brink)
    assert first(testing.snrs(SMALL), lambda snr: snr == SMALL.leak_snr)
    assert first(testing.scenarios(), lambda each: each.correlation < 1 and each.relays == 4)


@settings(max_examples=30)
@given(testing.scenarios(relays=st.integers(5, 6), rician_k=3, eavesdropper_snr_db=0, snr_db=3))
def test_scenarios_keep_the_settings_that_they_are_given(scenario):
    assert scenario.relays in (5, 6)
    assert (scenario.rician_k, scenario.eavesdropper_snr_db, scenario.snr_db) == (3, 0, 3)


@pytest.mark.parametrize("given", [{"relay": 2}, {"relays": 0}, {"rician_k": -1}, {"kind": int}])
def test_scenarios_refuse_a_bad_setting_by_name(given):
    with pytest.raises(InputError, match=f"^{min(given)}="):
        find(testing.scenarios(**given), lambda scenario: True)
