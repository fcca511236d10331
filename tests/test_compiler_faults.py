"""What the compiler refuses, what stops a run, and the limits on size and on time.

In each model, the comment marks the line that the message must name, and gives words from it.
"""

import re
import time
from unittest import mock

import numpy as np
import pytest
from programs import assert_same, cases, load, replicas_of, small

import mcrelay
from mcrelay import ModelError, RuleError
from mcrelay.model import slot


def assert_names_the_line(error, text):
    line, words = re.search(r"(\S.*)  # (.*)", text).groups()
    place, _, problem = str(error).partition(f"(`{line}  # {words}`): ")
    assert re.fullmatch(r".*model\d+\.py, line \d+ ", place) and words in problem, error
    assert "mcrelay.compiler" not in problem and "\n" not in problem and len(problem) < 300


@cases(
    printing="print(i)  # watch the model with mcrelay.play",
    importing="import os  # to the top of the file",
    trying="try:  # test for the case with `if`\n    pass\nfinally:\n    pass",
    matching="match i:  # write `if` and `elif`\n    case 0: pass",
    a_global="global z  # mcrelay.state",
    deleting="del i  # use assignments",
    yielding="def each():\n    yield 1  # build a list\nself.a = sum(each())",
    recursion="def f(n):\n    return f(n - 1) if n else 0  # write a loop\nself.a = f(i)",
    complex_numbers="self.y = abs(x + 1j)  # keep the two parts as floats",
    unseeded_draws="self.y = np.random.rand()  # self.uniform()",
    draws_from_a_property="""
        from scipy import stats
        ---
        law = property(lambda self: stats.expon())
        ---
        self.y = self.law.rvs()  # self.uniform()
    """,
    a_fading_law_for_each_lane="self.y = self.nakagami(1 + i)  # use an `if` for each",
    scipy_of_state="from scipy import special\n---\n---\nspecial.j0(x)  # tabulate it",
    a_misspelt_name="self.a = self.rows[0]  # the nearest is row",
    an_unknown_name="self.a = unknown  # NameError",
    undeclared_state="self.new = 1  # new = mcrelay.state(float)",
    a_changed_setting="self.m += 1  # fixed for a run",
    a_changed_constant="T = [0]\n---\n---\nT[0] = i  # a list of the function's own",
    a_reversed_constant="T = [0, 1]\n---\n---\nT.reverse()  # use a loop",
    a_method_not_called="self.y = self.uniform + 1  # a function, not its result",
    a_wrong_keyword="self.y = self.exponential(scale=2)  # in this call of `exponential`",
    a_wrong_length="self.row = [1, 2]  # takes 3 items",
    a_wrong_field="self.one.push(tog=1)  # its fields are tag",
    a_packet_changed_as_a_copy="for p in self.one:\n    p.tag += 1  # queue[0].tag = 1",
    what_a_queue_lacks="if self.one.empty:  # `len(queue)`\n    self.a = 1",
    fullness_of_several_queues="self.a = 1 if self.many.full else 0  # pick one",
    what_an_array_lacks="self.a = self.row.size  # `len`",
    a_name_for_each_lane='self.count(f"relay_{i}")  # loop over the cases',
    the_name_of_the_slots='self.count("slots")  # another name',
    a_list_that_grows_in_a_while="a = []\nwhile x > len(a):\n    a.append(1)  # a `drawn` array",
    a_list_that_grows_under_its_loop="""
        todo = [0]
        for n, k in enumerate(todo):  # append to another list
            if k < i:
                todo.append(k + 1)
    """,
    a_list_of_nones_assigned_to="a = [None] * 3  # hold only numbers\na[i] = 1",
    a_generator_used_twice="g = (v for v in self.row)\nnext(g)\nnext(g)  # make it a list",
    a_zip_used_in_a_loop="""
        pairs = zip(self.row, self.other)
        while self.chance(0.5):
            self.a += max(pairs, default=(0, 0))[0]  # make it a list
    """,
    a_generator_in_a_zip="list(zip((self.uniform() for _ in range(3)), [1]))  # make it a list",
    a_walrus_that_leaves_its_comprehension="""
        total = 0
        sums = [total := total + v for v in self.row]  # write a `for` loop
    """,
    a_closure_from_two_returns="""
        def making(v):
            if v:
                w = 1
                return lambda: w
            w = 2
            return lambda: w
        self.a = making(i)()  # one `return`
    """,
    swapped_arrays="self.row, self.other = self.other, self.row  # copy it with `list(...)`",
    swapped_rows="self.grid[0], self.grid[i] = self.grid[i], self.grid[0]  # copy it",
    an_array_replaced_in_a_loop="""
        old = self.row
        for k in range(i):
            self.a += old[0]  # copy it
            self.row = [k, k, k]
    """,
    arithmetic_on_state="self.a = max(self.row + self.other)  # `np.array(...)`",
    an_array_changed_in_place="a = b = np.zeros(2)\na += x  # write x = np.array(x) + y",
    a_list_repeated_in_place="a = b = [i]\na *= 2  # write x = np.array(x) + y",
    a_float_in_an_array_of_ints="a = np.array([0, 0])\na[0] = x  # make that float",
    a_view_assigned_to="a = np.zeros(3)\na[1:][0] = x  # a slice",
    a_sum_of_arrays_of_bools="a = np.array(self.row) > i\nself.a = sum(a + a)  # use & and |",
    the_truth_of_an_array="self.a = 1 if np.array([i]) else 0  # use `any` or `all`",
    a_reduction_over_two_axes="self.a = np.any(self.grid)  # in a loop",
    zeros_with_two_axes="a = np.zeros((2, 2))  # write a loop",
    a_list_against_a_tuple="self.a = [i, 0] == (0, 0)  # make both lists",
    identity_of_numbers="""
        import enum
        Mode = enum.IntEnum("Mode", "A B")
        ---
        ---
        self.a = (Mode.A if i else Mode.B) is Mode.A  # write `==`
    """,
    inverting_a_bool="self.a = ~(x > 0.5)  # write `not`",
    whatever_else_the_compiler_trips_on="self.a = getattr(self, 'z', 0)  # in plainer steps",
)
def test_a_refusal_names_the_line_and_a_way_to_write_it(text):
    with pytest.raises(ModelError, match="cannot be compiled") as refusal:
        replicas_of(small(text))
    assert_names_the_line(refusal.value, text)


@cases(
    changing_state="def policy(net):\n    net.a = 1  # only look",
    reading_what_is_hidden="def policy(net):\n    return net.secret  # hidden",
    the_same_in_an_inner_function="""
        def making():
            return lambda net: net.secret  # hidden
        policy = making()
    """,
    returning_text='def policy(net):\n    return "idle"  # needs a number',
    drawing_in_allows="def allows(self, action):\n    return self.chance(0.5)  # do that in `draw`",
    counting_in_allows="def allows(self, action):\n    self.count('asked')  # do that in `draw`",
)
def test_a_policy_and_allows_only_look(text):
    names = load(text)

    class Net(mcrelay.Model):
        a = mcrelay.state(int)
        secret = mcrelay.state(int, hidden=True)
        actions = 2
        allows = names.get("allows", mcrelay.Model.allows)

    with pytest.raises(RuleError, match="cannot be compiled") as refusal:
        replicas_of(Net(), names.get("policy", lambda net: 0))
    assert_names_the_line(refusal.value, text)


@cases(
    an_index="self.row[i + 1] = 0  # index 3 is out of range for row, of length 3, with i = 2",
    a_negative_index="self.y = self.long[-29 - i]  # index -31 is out of range for long",
    an_index_into_a_table="self.y = np.arange(2)[i]  # index 2 is out of range",
    a_missing_key="self.y = {0: 1, 1: 2}[i]  # KeyError: 2",
    an_empty_queue="self.many[i].pop()  # index 0 is out of range for many, of length 0",
    a_full_queue="self.one.push(tag=i)  # one is full, with 2 packets",
    a_queue_that_shrinks_under_its_loop="""
        self.one.push(), self.one.push()
        for packet in self.one:  # index 1 is out of range
            self.one.pop()
    """,
    a_nan="self.y = math.inf * i  # y would be NaN, with i = 0",
    a_nan_through_numpy="self.y = np.maximum(x, math.inf * i * 0)  # NaN",
    a_nan_as_a_count="self.count('c', math.inf * i * 0)  # c cannot count nan",
    a_total_that_overflows="self.count('c', 1e308)  # c cannot count 1e+308",
    a_fraction_in_an_int="self.a = i / 2  # a holds whole numbers within 2**31, not 0.5",
    a_sum_that_overflows="self.a += 2**30  # 1073741824 + 1073741824 is past 2**31",
    a_quotient_that_overflows="self.a = (-(2**31) + i) // -1  # past 2**31",
    a_size_that_overflows="self.a = abs(-(2**31) + i)  # past 2**31",
    a_shift_that_overflows="self.a = -min(i, 1) << 40  # -1 << 40 is past 2**31",
    a_power_that_overflows="self.y = (1e200 + x) ** 2  # OverflowError",
    a_function_that_overflows="self.y = math.sinh(1000.0 * i)  # range error",
    a_division_by_zero="self.y = 7 / i  # 7 is divided by 0, with i = 0",
    a_logarithm_of_zero="self.y = math.log(i)  # math domain error",
    an_error_of_the_settings="z = 1 / (self.m - 5)  # ZeroDivisionError\nself.y = 1",
    an_unset_variable="if i:\n    z = 1\nself.a = 1 if z else 2  # z is used before it is set",
    a_variable_of_a_loop_never_run="for k in range(i):\n    pass\nz = k  # k is used before",
    the_max_of_nothing="self.a = max(k for k in range(3) if k < i)  # nothing to take",
    a_chance_above_one="self.chance(i)  # a chance must be from 0 to 1, not 2",
    a_mean_in_decibels="self.y = self.nakagami(2, i - 1)  # a mean must be linear",
    a_users_own_error='assert i < 2, f"{self.row} at {i:d}"  # (1, 2, 3) at 2',
)
def test_where_python_raises_the_lanes_stop_with_the_line_and_values(text):
    model = small(text)
    with pytest.raises(ModelError) as stop, replicas_of(model, count=20) as lanes:
        lanes.play(3)
    assert "cannot be compiled" not in str(stop.value)
    assert_names_the_line(stop.value, text)
    assert assert_same(model, count=20, may_stop=True) is None


@cases(
    a_product="self.y = (i + 50_000) * 50_000  # use a float",
    a_remainder="self.y = (i * 6364136223846793005 + 1) % 2**64  # exact only within 2**53",
    a_range="for k in range(0, 10**10, 10**9):  # within 2**31\n    self.y += k",
    a_cast="self.y = np.int32(x * 1e12)  # within 2**31",
)
def test_whole_numbers_that_only_python_can_hold_stop_the_lanes(text):
    with pytest.raises(ModelError) as stop, replicas_of(small(text)) as lanes:
        lanes.play(1)
    assert_names_the_line(stop.value, text)


def test_a_nan_from_an_overridden_method_of_the_papers_network():
    text = """
        class Mine(mcrelay.Scenario):
            def fade(self, hop, mean):
                return math.inf * self.exponential(0.0)  # returns NaN
    """
    with pytest.raises(ModelError) as stop, replicas_of(load(text)["Mine"]()) as lanes:
        lanes.play(1)
    assert_names_the_line(stop.value, text)


@pytest.mark.parametrize(
    ("answer", "words"),
    [("2", "returns 2"), ("0.5", "returns 0.5"), ("None", "without"), ("1", "does not allow")],
)
def test_a_policy_must_pick_an_open_action(answer, words):
    model = small("actions = 2\ndef allows(self, action):\n    return action == 0\n---\nself.a = i")
    policy = load(f"def mine(net):\n    return {answer} if net.a == 2 else 0")["mine"]
    with pytest.raises(ModelError, match=f"mine .*{words}"), replicas_of(model, policy) as lanes:
        lanes.play(20)
    with pytest.raises(ValueError, match=f"mine .*{words}"):
        mcrelay.play(model, policy, 20)


@pytest.mark.parametrize("start", [0.5, 2**31, np.nan, (1, 2)])
def test_a_start_must_fit(start):
    class Started(mcrelay.Model):
        a = mcrelay.state(int, 3, start=start)

    with pytest.raises(ModelError, match="the start of a does not fit"):
        replicas_of(Started())


@pytest.mark.parametrize(
    "change",
    ["self.long[self.a] = 1", "self.row[self.a] = 9", "self.many[self.a].push(tag=7)"],
)
@pytest.mark.parametrize("index", [30, -(2**31), 2**31 - 1])
def test_a_bad_index_touches_no_lane(change, index):
    text = f"if self.y:\n    {change}\nself.count('tags', sum(p.tag for p in self.many[0]))"
    with replicas_of(small(text), count=40) as lanes:
        blocks, is_bad = lanes.blocks, np.arange(40) == 3
        before = blocks.get_state()
        # First in a lane that does not get to the line, while its neighbours do.
        blocks["a"], blocks["y"] = np.where(is_bad, index, 0), ~is_bad
        lanes.play(1)
        after = blocks.get_state()
        names = [name for name in before if name.startswith(("long", "row", "many", "other"))]
        changed = [name for name in names if (before[name] != after[name]).any()]
        assert changed
        for name in names:
            # A ring has padding behind its 16 places, for idle lanes to write to.
            places = after[name][:, :16] if name.endswith(":ring") else after[name]
            old = before[name][:, :16] if name.endswith(":ring") else before[name]
            assert (places[..., 3] == old[..., 3]).all()
            assert (places[..., ~is_bad] == places[..., :1]).all()
        blocks["y"] = is_bad
        with pytest.raises(ModelError, match=f"index {index} is out of range"):
            lanes.play(1)
        assert all((blocks[name] == after[name]).all() for name in names)


def kernel_times(lanes, play):
    """The processor time of each call of the kernel, which Ctrl-C has to wait for."""
    kernel, times = lanes.program.kernels[slot.play_slot], []
    call = kernel.call

    def timed(*arguments):
        began, status = time.thread_time(), call(*arguments)
        times.append(time.thread_time() - began)
        return status

    with mock.patch.object(kernel, "call", timed):
        play()
    return times


@cases(
    plain="while x >= 0:  # may never end\n    x += 1",
    in_one_lane_only="while x > 0.99:  # may never end\n    pass",
    around_other_loops="""
        while True:  # may never end
            for j in range(200):
                for k in range(self.m):
                    self.long[(i + j * k) % 30] += x
    """,
    with_a_heavy_body="""
        while x < 9:  # may never end
            x = sum([math.sin(x + k) ** 2 + (1.5 + x) ** 0.3 for k in range(12)]) % 1
    """,
)
def test_an_endless_loop_stops_in_time(text):
    def play():
        with pytest.raises(ModelError) as stop:
            lanes.play(1000)
        assert_names_the_line(stop.value, text)

    with replicas_of(small(text), count=1000) as lanes:
        assert max(kernel_times(lanes, play)) < 1


def test_slow_slots_are_played_a_few_at_a_time():
    model = small("for k in range(400_000 + self.m):\n    x = x * 0.5 + 1\nself.count('done', x)")
    with replicas_of(model, count=70) as lanes:
        times = kernel_times(lanes, lambda: lanes.play(10))
        assert (lanes.blocks.totals()["done"] == 20).all()
    assert len(times) == 4 * len(lanes.blocks.memory)  # three slots use up a call's effort


@cases(
    a_repeated_list="a = [0] * 10**10  # a list may have 1,024 items",
    an_array="a = np.zeros(10**10)  # a list may have 1,024 items",
    a_comprehension="a = [x for k in range(10**9)]  # a list may have 1,024 items",
    a_doubling_list="a = [x]\nfor k in range(40):\n    a = a + a  # a list may have 1,024 items",
    lists_in_a_list="a = [[x * j for j in range(999)] for k in range(999)]  # 150,000 operations",
    lists_on_the_stack="a = [[x] * 1000 for k in range(99)]  # too much room\na[i][i] = 0",
    sorting="a = sorted([x * k for k in range(65)])  # at most 64",
    metrics="for k in range(257):\n    self.count(f'c{k}')  # 256 metrics",
    nesting=f"self.y = {'x + ' * 900}x",
)
def test_what_is_too_large_is_refused(text):
    model = small(text)
    with pytest.raises(ModelError, match=r"line \d+ .*cannot be compiled") as refusal:
        replicas_of(model)
    if "#" in text:
        assert_names_the_line(refusal.value, text)
    else:
        assert "nest too deeply" in str(refusal.value)


def test_the_state_has_a_limit():
    class Large(mcrelay.Model):
        cells = mcrelay.state(float, 10**6, 10**6)

    with pytest.raises(ModelError, match="the limit is 262,144"):
        replicas_of(Large())
