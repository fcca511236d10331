"""Whatever the compiler takes must play just as it does in Python."""

import pytest
from programs import assert_same, cases, check_program, load, replicas_of, small

from mcrelay.model import slot


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_program(seed):
    check_program(seed)


@cases(
    else_of_a_long_loop_spares_the_lanes_that_broke="""
        for k in range(20):
            if self.chance(0.05):
                break
        else:
            i = -1
        self.a += i
    """,
    else_of_a_while="""
        for turn in range(2):
            while i < 4:
                i += 1
                if self.chance(0.2):
                    break
            else:
                self.count("ended")
                break
        self.a += turn
    """,
    else_may_set_what_the_loop_cannot_carry="""
        queue = self.one
        for k in range(i):
            x += len(queue)
        else:
            queue = self.many[i]
        self.y += x + len(queue)
    """,
    a_comprehension_in_a_loop_hides_no_global="""
        gain = 7
        ---
        ---
        for k in range(i + 1):
            self.a += sum([gain for gain in self.row]) + (gain or 1)
    """,
    none_in_a_filtered_list="""
        found = [k if self.chance(0.5) else None for k in range(3) if k != i]
        self.a += sum(each is None for each in found)
    """,
    a_generator_with_two_fors_stops_early="""
        self.a += any(self.chance(0.3) for j in range(3) for k in range(2))
        for k in (j + k for j in range(12) for k in range(i) if self.chance(0.5)):
            if k > 8:
                break
            self.a += k
    """,
    a_sum_over_all_packets="""
        if not self.many[i].full:
            self.many[i].push(tag=self.slot)
        self.a = sum(packet.tag for queue in self.many for packet in queue)
    """,
    a_list_that_may_be_none="""
        found = [1, i] if x < 0.3 else [] if x < 0.6 else None
        if found is not None:
            self.a += sum([each + 1 for each in found])
    """,
    a_chained_comparison_of_settings_stops_early="""
        self.a += self.m < 5 < x / (self.m - 5)
    """,
    a_walrus_that_stays_in_its_comprehension="""
        self.y += sum([u for k in range(3) if (u := self.uniform()) > 0.5])
    """,
    a_short_loop_whose_length_the_settings_give="""
        for _, v in zip(range(self.m - 3), self.row):
            self.a += v
        self.a += sum(v for v in ([1] if self.m > 2 else [4, 5]))
    """,
    a_search_of_a_generator_stops_early="""
        self.a += (1 in (self.chance(0.5) for _ in range(3))) + (2 in range(i + 2))
    """,
    a_loop_that_no_lane_enters="""
        if x < 2:
            return
        for j in range(2_000_000_000):
            for k in range(2_000_000_000):
                self.y = self.y * x + 1
    """,
)
def test_control_flow(text):
    assert_same(small(text))


@cases(
    two_names_for_one_list="""
        a = b = [0, 0]
        if x < 0.5:
            a[i % 2] += 0.5
        c = d = [1]
        c += [k for k in range(3) if k != i]
        self.y += b[0] - b[1] + sum(d + b)
    """,
    a_starred_list_can_be_changed="""
        first, *rest = self.row
        rest[i % 2] = 9
        self.a += rest[0] + 2 * rest[1]
    """,
    rows_move_along="""
        self.grid = [[i, self.slot]] + self.grid[:-1]
        self.row[1:] = self.row[:-1]
        self.row[0] = i
    """,
    a_copy_outlives_its_array="""
        old = self.row.copy()
        self.row, self.other = list(self.other), list(self.row)
        self.row[i] += old[0]
    """,
    a_slice_of_numpys_is_a_view="""
        whole = np.zeros(3)
        tail = whole[1:]
        whole[i] = x
        self.y += sum(abs(tail * 2 - 1))
    """,
    numpy_goes_item_by_item="""
        @property
        def gains(self):
            return np.linspace(1, 2, self.n)
        ---
        u = [self.uniform() for _ in range(3)]
        v = self.gains * np.array(self.row) / 4
        self.a += np.argmax(np.minimum(u, v)) + np.count_nonzero(~(v > u) & (v < 1))
        self.y += np.where(v > x, -v, np.log2(1 + v)).sum() + v @ u + np.clip(x - 0.5, 0, None)
        self.a += self.row.max() + np.searchsorted(v, x) + np.full(2, i)[1]
    """,
    a_dict_as_a_table="""
        RATES = {0: 0.5, 1: 1.0, 2: 4.0}
        ---
        @property
        def costs(self):
            return {1: 5, 0: 7}
        ---
        own = {"a": x, "b": i}
        self.y += RATES[i] + self.costs.get(i, -1) + own[self.mode] + max(own.values())
        for key in self.costs:
            self.a = 2 * self.a % 1000 + key
        for key, rate in RATES.items():
            self.y += key * rate
    """,
    tuples_from_the_settings="""
        @property
        def costs(self):
            return {(0, 1): 2.0, (1, 1): self.p}
        ---
        self.y += self.costs.get((i, 1), 0) + sum(min(self.costs) + (x,))
    """,
    the_least_of_some_tuples="""
        self.a += min([(v % 2, -v) for v in self.row if v > i])[1]
    """,
    a_packet_in_a_chosen_queue="""
        queue = min(self.many, key=len)
        queue.push(tag=i)
        queue[0].tag += 1
        self.a += queue[0].tag
    """,
    rows_of_unequal_length="""
        @property
        def neighbours(self):
            return [[1], [0, 2], []]
        ---
        for k in self.neighbours[i]:
            self.row[k] += 1
    """,
    text_that_differs_by_lane="""
        self.count("low" if x < 0.5 else "high")
        self.record(("r0", "r1", "r2")[i], x)
    """,
    iter_map_and_filter="""
        self.a += next(iter(filter(None, map(lambda v: v % 2 * i, self.row))), -1)
    """,
)
def test_lists_arrays_and_tables(text):
    assert_same(small(text))


@cases(
    a_remainder_near_a_multiple="""
        for a, b in ((1.0, 0.1), (-1.0, 0.1), (0.3, -0.1), (2.0, math.inf)):
            self.y += (a + 0 * x) // b + (a + 0 * x) % b
    """,
    the_sign_of_zero="""
        zero = 0.0 * (x - 0.5)
        signs = zero + 0.0, 0.0 - zero, -0.0 if i else 0.0, (i + 0.0) % -1.0
        self.a += sum(2**k * math.copysign(1, each) for k, each in enumerate(signs))
    """,
    bools_as_numbers="""
        b, c = x < 0.5, i > 0
        self.y += b + c - (b - c) * -b + b / 2 + abs(c) + (b & c) + b**2 + (c << 2) + max(b, c)
    """,
    whole_numbers_past_two_to_the_31="""
        self.y += (i * 2**40 + 3) % 7 + min(10**18, i) + (2**31 > i) + 2 ** (i + 40) // 2**39
    """,
    a_count_that_passes_32_bits="""
        self.count("large", 2**31 - 1 - i)
        self.count("short", np.float32(0.1))
    """,
)
def test_numbers(text):
    assert_same(small(text))


@cases(
    a_cached_method="""
        import functools
        ---
        @functools.cache
        def scale(self, k):
            return math.comb(self.m, k)
        ---
        self.a += i * self.scale(2)
    """,
    a_keyword_only_default="""
        def shifted(v, /, *, by=2):
            return v + by
        self.a += shifted(i) * shifted(i, by=5)
    """,
    a_packet_with_no_fields_is_true="""
        bare = mcrelay.queue(1)
        ---
        self.bare.push()
        self.a += 1 if self.bare.pop() else 0
    """,
    state_with_the_name_of_a_stream="""
        video_stream = mcrelay.state(int)
        ---
        self.video_stream += i
    """,
    start_reads_what_is_drawn="""
        fresh = mcrelay.drawn(int, 3)

        def start(self):
            self.fresh[int(3 * self.uniform())] += 1
            self.other = self.fresh
        ---
    """,
)
def test_classes_and_functions(text):
    assert_same(small(text))


def test_inheritance():
    names = load("""
        class Mixin:
            @property
            def doubled(self):
                return 2 * self.a

        class Base(mcrelay.Model):
            STEP = 1
            a = mcrelay.state(int)

            @classmethod
            def step(cls):
                return cls.STEP

            def draw(self):
                self.a += self.step() * self.chance(0.5)

        class Middle(Base):
            def draw(self):
                super().draw()
                self.a += 1

        class Last(Mixin, Middle):
            STEP = 4

            def draw(self):
                Middle.draw(self)
                self.count("doubled", self.doubled)
    """)
    assert_same(names["Last"]())


def test_small_counts_do_not_wrap_in_a_long_call():
    model = small("for k in range(40):\n    self.count('often', 8)\nself.count('once', -8)")
    with replicas_of(model) as lanes:
        lanes.blocks.run(slot.play_slot, 7_000_000)
        totals = lanes.blocks.totals()
    assert (totals["often"] == 320 * 7e6).all() and (totals["once"] == -8 * 7e6).all()


@cases(
    a_packet_moves_on_and_a_queue_is_cleared="""
        self.one.push(tag=self.slot)
        self.many[i].push(self.one.pop())
        if self.many[i].full or x < 0.1:
            self.many[i].clear()
        self.a += sum(packet.tag for packet in self.many[0])
    """,
    a_table_is_interpolated="""
        self.y += np.interp(4 * x - 1, [0, 0.5, 2], [1, 7, -3]) + np.interp(i, (0, 2), (5, 6))
    """,
    whole_draws="""
        self.a += self.poisson(20 * i * x) + self.integer(i + 1)
    """,
)
def test_queues_tables_and_draws(text):
    assert_same(small(text))


@cases(
    what_is_drawn="""
        early = mcrelay.drawn(float, 2)
        sometimes = mcrelay.drawn(int)
        ---
        self.early[i % 2] = x
        if x < 0.5:
            self.sometimes = 7
        self.y += self.nakagami(2)
        self.y += self.early[0] - self.early[1] + self.sometimes
    """,
    a_local_number="""
        self.y += self.rician(3) * x + i
    """,
    a_local_list="""
        held = [0.0, 0.0, 0.0]
        held[i] = x
        self.long[0] = self.nakagami(2)
        self.y += held[1]
    """,
)
def test_what_outlives_a_pass(text):
    assert_same(small(text))
