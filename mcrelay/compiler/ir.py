"""Writing one function of LLVM's intermediate language, for a vector of lanes."""

import contextlib
import itertools
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Kind(NamedTuple):
    """A type of number. Where two meet, the later one in this order wins."""

    rank: int
    llvm: str
    dtype: str

    @property
    def is_float(self) -> bool:
        return self.dtype[0] == "f"

    @property
    def bytes(self) -> int:
        return int(self.dtype[1])


BOOL, BYTE, INT = Kind(0, "i1", "b1"), Kind(1, "i8", "u1"), Kind(2, "i32", "i4")
WORD, LONG = Kind(3, "i32", "u4"), Kind(4, "i64", "i8")
SINGLE, DOUBLE, POINTER = Kind(5, "float", "f4"), Kind(6, "double", "f8"), Kind(7, "ptr", "u8")

_CHEAP_LINES = 30
"""Fewer than this cost less to run in vain than to jump over."""


@dataclass(eq=False)
class Region:
    """Code that may be jumped over. What it works out is 0 afterwards, if it was."""

    parent: Region | None
    label: str
    is_open: bool = True
    is_skipped: bool = False
    phis: list[str] = field(default_factory=list)
    exported: dict[Value, Value] = field(default_factory=dict)


@dataclass(eq=False, frozen=True)
class Value:
    """A number that is known only when the code runs. If it `varies`, each lane has its own."""

    kind: Kind
    name: str
    varies: bool = False
    region: Region | None = None


class _Operand(NamedTuple):
    type: str
    name: str

    def __format__(self, spec: str) -> str:
        return f"{self.type} {self.name}"


def constant(number: Any, kind: Kind) -> Value:
    if kind.is_float:
        with np.errstate(over="ignore"):
            rounded = float(np.dtype(kind.dtype).type(number))
        return Value(kind, "0x" + struct.pack(">d", rounded).hex())
    return Value(kind, str(bool(number)).lower() if kind is BOOL else str(int(number)))


class Builder:
    def __init__(self, width: int) -> None:
        self.width = width
        self.entry: list[str] = []
        """What comes before all loops: room on the stack, and the inputs."""
        self.lines: list[Any] = []
        self.sources: dict[str, list[str]] = {}
        """What each value, or each place in memory, is made from."""
        self.places: set[str] = set()
        self.work, self.repeats = 0, 1
        """About how many instructions a lane runs, and how often it runs the line at hand."""
        self.effort = self.stack_bytes = 0
        """Effort counts the instructions of one turn of the loop at hand, scalar ones too."""
        self._numbers = itertools.count()
        self.passes: list[str] = []
        """The code of those that have ended. Each becomes a function of its own."""
        self.has_crossed_passes = False
        self._region = self._pass = Region(None, "pass")

    def fresh(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def type(self, kind: Kind, varies: bool) -> str:
        return f"<{self.width} x {kind.llvm}>" if varies else kind.llvm

    def _visible(self, value: Value) -> Value:
        region = value.region
        while region and not region.is_open:
            if region.is_skipped:
                if value not in region.exported:
                    name, kind = self.fresh(), self.type(value.kind, value.varies)
                    region.phis.append(
                        f"{name} = phi {kind} [{value.name}, %{region.label}.end], "
                        f"[zeroinitializer, %{region.label}]"
                    )
                    self.sources[name] = [value.name]
                    region.exported[value] = Value(value.kind, name, value.varies, region.parent)
                value = region.exported[value]
            self.has_crossed_passes |= region.parent is None
            region = region.parent
        return value

    def end_pass(self) -> None:
        self.passes.append(self.text())
        self._pass.is_open, self.lines = False, []
        self._region = self._pass = Region(None, "pass")

    def operand(self, value: Value) -> _Operand:
        return _Operand(self.type(value.kind, value.varies), self._visible(value).name)

    def raw(self, kind: Kind, varies: bool, template: str, *operands: Value) -> Value:
        """One instruction. `{0}` is an operand with its type, and `{t}` the result's type."""
        name, texts = self.fresh(), [self.operand(each) for each in operands]
        self.lines.append(f"{name} = {template.format(*texts, t=self.type(kind, varies))}")
        self.sources[name] = [each.name for each in texts]
        self.work += self.repeats if varies and "insertelement" not in template else 0
        self.effort += 1
        return Value(kind, name, varies, self._region)

    def emit(self, kind: Kind, template: str, *operands: Value) -> Value:
        """`raw`, lane by lane if any operand varies."""
        varies = any(each.varies for each in operands)
        return self.raw(kind, varies, template, *map(self.spread, operands) if varies else operands)

    def do(self, template: str, *operands: Value, changes: str = "") -> None:
        """An instruction with no result. `changes` names the memory that it writes."""
        texts = [self.operand(each) for each in operands]
        self.lines.append(template.format(*texts))
        self.sources.setdefault(changes, []).extend(each.name for each in texts)

    def spread(self, value: Value) -> Value:
        """The same number in every lane."""
        if value.varies:
            return value
        if not value.name.startswith("%"):
            return Value(value.kind, f"splat ({value.kind.llvm} {value.name})", True)
        first = self.raw(value.kind, True, "insertelement {t} poison, {0}, i32 0", value)
        order = f"<{self.width} x i32> zeroinitializer"
        return self.raw(value.kind, True, "shufflevector {0}, {t} poison, " + order, first)

    def cast(self, value: Value, kind: Kind) -> Value:
        """As C would: with no check that the number fits."""
        old = value.kind
        if old.llvm == kind.llvm:
            return Value(kind, value.name, value.varies, value.region)
        if kind is BOOL:
            test = "fcmp une" if old.is_float else "icmp ne"
            return self.emit(BOOL, test + " {0}, {1.name}", value, constant(0, old))
        if old.is_float and kind.is_float:
            how = "fpext" if kind is DOUBLE else "fptrunc"
        elif old.is_float:
            whole = self.emit(kind, f"fpto{'u' if kind is WORD else 's'}i {{0}} to {{t}}", value)
            return self.emit(kind, "freeze {0}", whole)  # an idle lane may hold anything
        elif kind.is_float:
            how = "sitofp" if old in (INT, LONG) else "uitofp"
        elif old is not BOOL and old.bytes > kind.bytes:
            how = "trunc"
        else:
            how = "sext" if old is INT else "zext"
        return self.emit(kind, how + " {0} to {t}", value)

    def any_lane(self, mask: Value) -> Value:
        if not mask.varies:
            return mask
        bits = self.raw(BOOL, False, f"bitcast {{0}} to i{self.width}", mask)
        return self.raw(BOOL, False, f"icmp ne i{self.width} {{0.name}}, 0", bits)

    def room(self, size: int) -> Value:
        """So many bytes of the stack."""
        name = self.fresh()
        self.entry.append(f"{name} = alloca [{size} x i8], align 64")
        self.stack_bytes += size
        return Value(POINTER, name, False, self._pass)

    def offset(self, pointer: Value, index: Value | int, size: int) -> Value:
        """The address of item number `index`, where each takes `size` bytes."""
        index = index if isinstance(index, Value) else constant(index, LONG)
        template = f"getelementptr inbounds [{size} x i8], {{0}}, {{1}}"
        return self.raw(POINTER, index.varies, template, pointer, index)

    def load(self, kind: Kind, varies: bool, pointer: Value, place: str = "") -> Value:
        """`place` names the memory, for `sources`. A bool is kept as an int."""
        kept = INT if kind is BOOL else kind
        value = self.raw(kept, varies, f"load {{t}}, {{0}}, align {kept.bytes}", pointer)
        self.sources[value.name].append(place)
        self.places |= {place} - {""}
        return self.cast(value, kind)

    def store(self, value: Value, pointer: Value, place: str) -> None:
        kept = self.cast(value, INT) if value.kind is BOOL else value
        self.do(f"store {{0}}, {{1}}, align {kept.kind.bytes}", kept, pointer, changes=place)

    @contextlib.contextmanager
    def skipped_unless(self, mask: Value) -> Iterator[None]:
        """Jump over the code inside if no lane needs it, unless it is cheap."""
        start, needed = len(self.lines), self.operand(mask)
        outer = self._region
        region = self._region = Region(outer, self.fresh("if"))
        try:
            yield
        finally:
            self._region, region.is_open = outer, False
            cost = len(self.lines) - start
            if cost > (_CHEAP_LINES if mask.varies else 2):
                inside, self.lines[start:] = self.lines[start:], []
                test = self.any_lane(Value(BOOL, needed.name, mask.varies))
                label, region.is_skipped = region.label, True
                self.lines += [f"br label %{label}", f"{label}:"]
                self.do(f"br {{0}}, label %{label}.body, label %{label}.after", test, changes=label)
                self.lines += [f"{label}.body:", *inside, f"br label %{label}.end", f"{label}.end:"]
                self.lines += [f"br label %{label}.after", f"{label}.after:", region.phis]

    @contextlib.contextmanager
    def loop(self) -> Iterator[tuple[Value, str]]:
        """Gives the number of the turn, and the label to leave by."""
        label, turn = self.fresh("loop"), Value(INT, self.fresh())
        self.lines += [f"br label %{label}.before", f"{label}.before:", f"br label %{label}"]
        self.lines += [
            f"{label}:",
            f"{turn.name} = phi i32 [0, %{label}.before], [%{label}.next, %{label}.end]",
        ]
        yield turn, f"{label}.after"
        self.lines += [f"br label %{label}.end", f"{label}.end:"]
        self.lines += [f"%{label}.next = add nuw nsw i32 {turn.name}, 1"]
        self.lines += [f"br label %{label}, !llvm.loop !0", f"{label}.after:"]

    def leave_unless(self, test: Value, label: str) -> None:
        onward = self.fresh("on")
        self.do(f"br {{0}}, label %{onward}, label %{label}", test, changes=label)
        self.lines.append(f"{onward}:")

    @contextlib.contextmanager
    def repeat(self, times: int) -> Iterator[Value]:
        with self.loop() as (turn, after):
            self.leave_unless(self.emit(BOOL, f"icmp slt {{0}}, {times}", turn), after)
            self.repeats, before = self.repeats * times, self.effort
            yield turn
            self.repeats //= times
            self.effort = before + (self.effort - before) * times

    def text(self) -> str:
        return "\n".join(line if isinstance(line, str) else "\n".join(line) for line in self.lines)

    def reached_from(self, roots: list[str]) -> set[str]:
        """All that these are made from, however indirectly."""
        reached, waiting = set(roots), list(roots)
        while waiting:
            new = set(self.sources.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        return reached
