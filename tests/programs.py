"""Seeded random models, which must play the same in Python and in the lanes."""

import itertools
import random
import re
import runpy
import textwrap
import traceback
from pathlib import Path

import pytest

import mcrelay
from mcrelay.methods.deployment import Deployment
from mcrelay.methods.replicas import Replicas
from mcrelay.model import slot
from mcrelay.testing.agreement import difference

_FILE_NUMBERS = itertools.count()


def load(text):
    """The names that a text defines. It goes through a file, as the compiler needs source."""
    path = Path(f"model{next(_FILE_NUMBERS)}.py").resolve()
    path.write_text("import math, mcrelay, numpy as np\n" + textwrap.dedent(text))
    return runpy.run_path(str(path))


def replicas_of(model, policy=None, count=5, seed=0):
    chooser = slot.FunctionChooser(policy, {}) if policy else slot.Chooser()
    return Replicas(Deployment(model=model, chooser=chooser), count, seed)


def _first_errors(players, slots):
    """How many slots all can play, and the lines at which some then fail."""
    for played in range(slots):
        lines = set()
        for player in players:
            try:
                player.step()
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                lines.add([f.lineno for f in frames if re.search(r"model\d+.py", f.filename)][-1])
        if lines:
            return played, lines
    return slots, set()


def assert_same(model, policy=None, slots=12, count=5, seed=0, rel=1e-12, may_stop=False):
    """All state and totals agree. If Python raises, the lanes stop in that slot, at that line."""

    def players(slots):
        return [mcrelay.play(model, policy, slots, seed=seed, replica=i) for i in range(count)]

    python, lines = players(0 if may_stop else slots), set()
    if may_stop:
        slots, lines = _first_errors(python, slots)
        python = players(slots) if lines else python
    with replicas_of(model, policy, count, seed) as lanes:
        lanes.play(slots)
        for replica, player in enumerate(python):
            found = difference(player, lanes.blocks, replica, rel)
            assert not found, f"{found}, in replica {replica}"
        if lines:
            with pytest.raises(mcrelay.ModelError) as stop:
                lanes.play(1)
            assert int(re.search(r"line (\d+)", str(stop.value))[1]) in lines, stop.value
        return None if lines else lanes.blocks.totals()


_SMALL = """
{top}

class Small(mcrelay.Model):
    n: int = 3
    m: int = 5
    p: float = 0.5
    mode: str = "a"

    a = mcrelay.state(int)
    y = mcrelay.state(float)
    row = mcrelay.state(int, "n", start=(1, 2, 3))
    other = mcrelay.state(int, "n")
    grid = mcrelay.state(int, "n", 2)
    long = mcrelay.state(float, 30)
    one = mcrelay.queue(2, tag=int)
    many = mcrelay.queue(12, "n", tag=int)

{members}

    def draw(self):
        i, x = int(3 * self.uniform()), self.uniform()
{body}
"""


def small(text):
    """A model from the body of its `draw`, in which i is 0, 1 or 2, and x is from 0 to 1.

    Members of the class may come before the body, and before those the top of the file, each
    followed by a line of three dashes.
    """
    *_, top, members, body = "", "", *re.split(r"(?m)^---$", textwrap.dedent(text))
    members, body = textwrap.indent(members, " " * 4), textwrap.indent(body, " " * 8)
    return load(_SMALL.format(top=top, members=members, body=body))["Small"]()


def cases(**named):
    """Runs a test on each of these texts, under its name."""
    return pytest.mark.parametrize("text", named.values(), ids=named.keys())


_TEMPLATE = """
STEPS, WEIGHTS = (3, -1, 4, 1, -5), [0.5, -1.25, 2.0]


def wrap(i):
    return i % 41 - 20


def clip(x, most=30.0):
    if x > most:
        return most
    return -most if x < -most else x


def helper(self, i0, x0=0.75):
{helper}


class Random(mcrelay.Model):
    n: int = {n}
    m: int = {m}
    capacity: int = {capacity}
    p: float = 0.375
    flag: bool = {flag}
    mode: str = "{mode}"

    a = mcrelay.state(int, start=2)
    y = mcrelay.state(float)
    on = mcrelay.state(bool)
    row = mcrelay.state(int, "n")
    marks = mcrelay.state(bool, 3)
    long = mcrelay.state(float, {long})
    grid = mcrelay.state(int, "n", {columns})
    fresh = mcrelay.drawn(int, {fresh})
    one = mcrelay.queue("capacity", tag=int, size=float, seen=bool)
    many = mcrelay.queue({other_capacity}, "n", tag=int, size=float, seen=bool)

    actions = 4

    @property
    def table(self):
        return np.arange(12).reshape(3, 4) * self.m - 7

    @property
    def level(self):
        return self.a - self.row[0]

    def method(self, i0, x0=0.75):
{method}

    def draw(self):
        for queue in (self.one, self.many[self.slot % self.n]):
            if not queue.full and self.chance(0.7):
                queue.push(tag=self.slot % 9, size=self.uniform(), seen=self.chance(0.5))
        i0, x0 = int(self.uniform(-9, 9)), self.uniform(-2, 2)
{draw}

    def play(self, action):
        i0, x0 = action, self.uniform()
{play}
        self.count("fresh", sum(self.fresh))
        if self.one and self.chance(0.4):
            packet = self.one.pop()
            self.record("popped", packet.tag + packet.size + packet.seen)


def policy(self):
    i0, x0 = self.a, self.y
{policy}
"""


class _Writer:
    """Writes one function. Its numbers stay small, and its floats are exact in both forms."""

    def __init__(self, rng, calls, risk, result=None, may_change=True):
        self.rng, self.calls, self.risk = rng, calls, risk
        self.result, self.may_change = result, may_change
        self.counters, self.names, self.loops = [], itertools.count(), 0

    def pick(self, *forms):
        """One of the forms, with each <word> in it written by the method of that name."""
        return re.sub(r"<(\w+)>", lambda found: getattr(self, found[1])(), self.rng.choice(forms))

    def grow(self, leaves, forms):
        if self.depth <= 0 or self.rng.random() < 0.25:
            return self.pick(*leaves)
        self.depth -= 1
        text = self.pick(*forms)
        self.depth += 1
        return f"({text})"

    def is_risky(self):
        return self.rng.random() < self.risk

    def small(self):
        return str(self.rng.randint(-4, 6))

    def divisor(self):
        if self.is_risky():
            return self.int()
        return self.pick("2", "3", "-3", "4", "-1", "(<int> or 5)")

    def index(self):
        """For three items or more."""
        return self.int() if self.is_risky() else self.pick("0", "-1", "<int> % 3", "<int> % 6 - 3")

    def relay(self):
        return self.pick("0", "-1", "<int> % self.n", "-1 - <int> % self.n")

    def far(self):
        return self.pick("<index>", "<int> * 7 % len(self.long)", "-1 - <int> % len(self.long)")

    def queue(self):
        return self.pick("self.one", "self.many[<relay>]", "queue")

    def int(self):
        leaves = ["i0", "i1", "i2", "<small>", "self.a", "self.m", "self.level", *self.counters * 2]
        forms = [
            *["<int> + <int>", "<int> - <int>", "<int> * <small>", "<int> % 5 * <int>", "-<int>"],
            *["<int> // <divisor>", "<int> % <divisor>", "abs(<int>)", "<bool> + <bool>"],
            *["<int> & <int>", "<int> ^ <int> | 2", "<int> >> 1", "1 << <int> % 4", "~(0 + <int>)"],
            *["<int> if <bool> else <int>", "<int> or <int>", "<int> and <int>", "<bool> * <int>"],
            *["int(<float>)", "round(<float>)", "math.floor(<float>)", "math.ceil(<float>)"],
            *["min(<int>, <int>)", "max(<int>, <int>, <int>)", "(<int> % 5) ** 2"],
            *["self.row[<relay>]", "self.grid[<relay>][<index>]", "self.grid[<relay>, <index>]"],
            *["self.fresh[<index>]", "STEPS[<index>]", "int(self.table[<index>][<index>])"],
            *["own[<index>]", "pair[<bool>]", "len(<queue>)", "len(<list>)", "alias[<index>]"],
            *["sum(<items>)", "max(<items>, default=<int>)", "next(<generator>, <small>)"],
            *["min(<items>, key=lambda v: v % 3, default=0)", "sorted(<list> + [<int>])[-1]"],
            *["min([(v % 2, -v) for v in <list>], default=(0, i1))[1]", "{0: 4, 1: i0}[<bool>]"],
            *["int(np.argmax(np.array(own) * <int>))", "sum(a for a, _ in enumerate(<list>))"],
            *["(<list> + [1])[0]", "<list>.count(<small>)", "divmod(<int>, <divisor>)[<bool>]"],
            *["queue[<int> % len(queue)].tag if queue else 0", "-1 if maybe is None else maybe"],
            *["self.choice([0.25, self.p, 0.75 - self.p])", "int(self.exponential(2.0))"],
            *["round(self.normal())", "int(3.1 * math.log(1.37 + abs(<float>)))"],
            *[f"{call}<int>)" for call in self.calls],
            *[f"{call}x0=<float>, i0=<int>)" for call in self.calls],
        ]
        return self.grow(leaves, forms)

    def float(self):
        leaves = ["x0", "x1", "self.y", "self.p", "0.5", "-1.75", "i1", "self.uniform()"]
        forms = [
            *["<float> + <float>", "<float> - <int>", "<float> * 0.375", "x0 * clip(<float>, 2)"],
            *["<int> / <divisor>", "<float> // <divisor>", "<float> % <divisor>", "<float> % 0.3"],
            *["<float> // -0.7", "-<float>", "abs(<float>)", "math.sqrt(abs(<float>))"],
            *["<float> if <bool> else <int>", "min(<float>, <int>)", "max(<float>, <float>)"],
            *["self.long[<far>]", "WEIGHTS[<index>]", "<float> + <bool>", "<float> or <float>"],
            *["max(self.long)", "queue[-1].size if queue else 0.5", "float(<int>)"],
        ]
        return self.grow(leaves, ["math.sqrt(<float>)"] if self.is_risky() else forms)

    def bool(self):
        if self.rng.random() < 0.15:  # the same in every lane, which is compiled in another way
            return f"(self.m > {self.pick('<small>', *self.counters)})"
        leaves = ["b0", "self.on", "self.flag", "(i0 > 0)", "(x0 < 0.5)", "self.chance(0.5)"]
        forms = [
            *["<int> < <int>", "<int> == <int>", "<float> >= <float>", "<int> != <float>"],
            *["<int> <= <int> < <int>", "self.m > <small> < <float>", "not <int>", "not <bool>"],
            *["<bool> and <bool>", "<bool> or <bool>", "<bool> and <bool> or <bool>"],
            *["<bool> ^ <bool>", "<bool> & <bool>", "self.marks[<index>]", "self.mode == 'a'"],
            *["any(<items>)", "all(<items>)", "<int> in <list>", "<int> not in (1, 2, <int>)"],
            *["(<int>, <float>) < (<int>, <int>)", "own == [i0, 2, <int>]", "pair == (1, <int>)"],
            *["<queue>.full", "bool(<queue>)", "maybe is None", "bool(<list>)"],
        ]
        return self.grow(leaves, forms)

    def source(self):
        """Whole numbers, few enough to unroll."""
        forms = ["range(3)", "self.row", "STEPS[:3]", "(<int>, <int>)", "own", "range(self.n)"]
        return self.grow(forms[:3], [*forms, "<list>", "reversed(<list>)", "range(4, -1, -2)"])

    def clauses(self):
        name, source = f"v{next(self.names)}", self.source()
        self.counters.append(name)
        text = self.pick("", " if <bool>", " if <bool>", f" for _ in range({self.small()} % 3)")
        text = f"{self.int()} for {name} in {source}{text}"
        self.counters.pop()
        return text

    def generator(self):
        return f"({self.clauses()})"

    def list(self):
        forms = ["[<clauses>]", "[<clauses>]", "[<int>, <int>]", "sorted(<list>, reverse=True)"]
        forms += ["<list> if <bool> else <list>", "list(self.row)[1:]", "[<int>] * 2"]
        forms += ["[k for k, _ in zip(range(self.m), own)]"]
        return self.grow(["[i0, 1]", "grown", "list(own)"], forms)

    def items(self):
        return self.pick("<generator>", "<list>", "self.row", "(p.tag for p in <queue>)")

    def simple(self):
        forms = [
            *["i1 = self.m", "i2 = <small>", "x1 = self.p", "b0 = self.flag"],
            *["i0 = wrap(<int>)", "i1 = wrap(<int>)", "i2 = <int> % 7", "i1 += <bool>"],
            *["x0 = clip(<float>)", "x1 = clip(<float>)", "b0 = <bool>", "i1, i2 = i2, i1"],
            *["pair = wrap(<int>), i1", "i2, i0 = pair", "own[<index>] = wrap(<int>)"],
            *["own[<index>], own[0] = own[0], i1", "maybe = wrap(<int>) if <bool> else None"],
            *["queue = <queue>"] * (not self.loops),
            *["alias = self.grid[<relay>]", "alias = own", "grown.append(wrap(<int>))"]
            * (not self.loops),
        ]
        changes = [
            *["self.a = wrap(<int>)", "self.y = clip(<float>)", "self.on = <bool>"],
            *["self.row[<relay>] = wrap(<int>)", "self.marks[<index>] ^= <bool>"],
            *["self.long[<far>] = clip(<float>)", "self.grid[<relay>][<index>] = wrap(<int>)"],
            *["self.grid[<relay>, <index>] //= 2", "self.fresh[<index>] = wrap(<int>)"],
            *[
                "self.grid[0][:2] = i1, i2",
                "self.row[:] = [wrap(v + i0) for v in self.row]",
                "alias[<index>] = i2",
            ],
            *["self.count('c0')", "self.count('c1', <int>)", "self.count('c2', <bool>)"],
            *["self.count('c3', <float>)", "self.record('r0', <float>)"],
            "if not queue.full: queue.push(tag=i1, size=x0)",
            "if not self.many[i0 % self.n].full: self.many[i0 % self.n].push(tag=i2, seen=b0)",
            "if queue: i1 = queue.pop().tag",
            "if self.many[i1 % self.n]: x1 = self.many[i1 % self.n].pop().size",
            "if queue: queue[i0 % len(queue)].tag = i2",
            "if self.one: self.one[-1].size *= 0.5",
        ]
        if not (self.loops or self.result):  # where nothing can be going through the old row
            changes.append("self.row = [i1, *self.row[:-1]]")
        if self.is_risky():
            risks = ["late = i0", "i1 = 1 if late else 2", "assert <bool> or <bool>", "i1 = +maybe"]
            return self.pick(*risks, *["<queue>.pop()", "<queue>.push()"] * self.may_change)
        return self.pick(*forms, *changes * self.may_change)

    def loop(self, room):
        name = f"k{next(self.names)}"
        head = self.pick(
            *[f"for {name} in <source>:", f"for {name} in range(<int> % 5):"],
            *[f"for {name} in range(self.m):", f"for {name} in range(11):"],
            f"for {name} in range(<int> % 9, <small>, -2):",
            f"for {name}, x1 in enumerate(self.long):",
            f"for {name}, i2 in zip(self.row, STEPS):",
            f"for {name} in (p.tag for p in <queue>):",
            f"for {name} in <generator>:",
            f"for {name}, _ in zip(range(self.m), <list>):",
            f"for {name}, i1 in enumerate(list(<list>), <small>):",
            f"{name} = 0\nwhile ({name} := {name} + 1) < 5 and <bool>:",
            f"{name} = 0\nwhile True:\n    {name} += 1\n    if {name} > <int> % 4: break",
        )
        self.counters.append(f"({name} % 11)")
        self.loops += 1
        body = self.block(room - 1)
        self.loops -= 1
        self.counters.pop()
        if self.rng.random() < 0.3:
            return [head, body, "else:", self.block(room - 1)]
        return [head, body]

    def statement(self, room):
        self.depth, luck = self.rng.choice([1, 1, 2, 2, 3]), self.rng.random()
        if room <= 0 or luck < 0.45:
            return [self.simple()]
        if luck < 0.7 and self.loops < 2:
            return self.loop(room)
        lines = [self.pick("if <bool>:", "if <int>:"), self.block(room - 1, may_leave=True)]
        for head in self.rng.choice([[], ["else:"], ["elif <bool>:"], ["elif <bool>:", "else:"]]):
            self.depth = 1
            lines += [self.pick(head), self.block(room - 1, may_leave=True)]
        return lines

    def block(self, room, may_leave=False, statements=None):
        count = statements or self.rng.randint(1, 2)
        lines = [line for _ in range(count) for line in self.statement(room)]
        if self.rng.random() < (0.45 if may_leave else 0.03):
            lines.append(self.pick(self.ending(), *["break", "continue"] * 2 * (self.loops > 0)))
        return textwrap.indent("\n".join(lines), "    ")

    def ending(self):
        self.depth = 1
        if self.result:
            return self.pick(f"return (<int> + i0 + i1 + i2 + own[1] + int(x0 + x1)){self.result}")
        return "return self.count('locals', i0 + 2 * i1 + 3 * i2 + x0 - x1 + b0 + sum(own + grown))"

    def function(self, statements, room):
        opening = [
            "i0, x0, i1, i2, x1, b0 = wrap(i0), clip(x0), 1, self.a, 0, False",
            "pair, maybe, grown, queue = (0, i0), None, [], self.one",
            "own = alias = [i0, 2, -3]",
            "if i0 > -6: late = i0",
        ]
        body = self.block(room, statements=statements)
        return "\n".join([*[f"    {line}" for line in opening], body, f"    {self.ending()}"])


def random_program(seed):
    """The text of a model called Random, and of its `policy`. One in four may well raise."""
    rng = random.Random(seed)
    risk = 0.05 if seed % 4 == 3 else 0
    helper, method = "helper(self, ", "self.method("

    def written(statements, room, *arguments, indent="    ", **keywords):
        text = _Writer(rng, *arguments, **keywords).function(statements, room)
        return textwrap.indent(text, indent)

    return _TEMPLATE.format(
        n=rng.choice([1, 2, 3, 3, 4, 9]),
        m=rng.randint(0, 5),
        capacity=rng.choice([1, 2, 3, 5, 8, 9, 16, 100]),
        other_capacity=rng.choice([1, 3, 4, 8, 12]),
        flag=rng.choice([True, False]),
        mode=rng.choice("ab"),
        long=rng.choice([7, 25, 40]),
        columns=rng.choice([3, 4, 26]),
        fresh=rng.choice([3, 33]),
        helper=written(1, 2, [], risk, " % 13", may_change=False, indent=""),
        method=written(2, 1, [helper], risk, " % 13"),
        draw=written(3, 3, [helper, method], risk),
        play=written(2, 2, [method], risk),
        policy=written(1, 2, [helper], risk, " % 4", may_change=False, indent=""),
    )


def check_program(seed):
    names = load(random_program(seed))
    return assert_same(names["Random"](), names["policy"], slots=20, seed=seed, may_stop=True)
