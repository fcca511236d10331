"""What a tuning found."""

from dataclasses import dataclass, field
from typing import Any

from mcrelay.model.rule import Rule
from mcrelay.results.studies import Result, Results
from mcrelay.results.table import wrapped
from mcrelay.settings import as_word


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuning:
    """A rule's best parameters, and how it does with them on a seed that had no say in them."""

    parameters: dict[str, Any]
    """The winner's value of each parameter that had a range."""
    ranges: dict[str, tuple[Any, Any]]
    goal: str
    """In words."""
    meets_bounds: bool
    """Whether the winner kept within every bound, both when it was chosen and afterwards."""
    results: Results = field(repr=False)
    """The winner's fresh run, as its file holds it."""
    candidates: tuple[Result, ...] = field(repr=False)
    """All that the search tried, in turn. The best of these values are flattered by luck."""
    finalists: tuple[Result, ...] = field(repr=False)
    """The best few again, with another seed and more slots. Exact values need none."""
    notes: tuple[str, ...]
    """The reasons to doubt the winner."""

    @property
    def result(self) -> Result:
        return self.results[0]

    @property
    def rule(self) -> Rule | None:
        """With the winner's parameters, to run anywhere."""
        return self.result.rule

    @property
    def slots(self) -> int:
        """All that were counted, in the search, the run-off and the fresh run."""
        return sum(each.slots for each in (*self.candidates, *self.finalists, self.result))

    def _tried(self, result: Result) -> dict[str, Any]:
        parameters = {name: result.parameters[name] for name in self.ranges}
        return {"parameters": parameters, **result.plain_metrics()}

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them: those of a run, and `tuning`."""
        tuning = {
            "parameters": self.parameters,
            "ranges": {name: list(ends) for name, ends in self.ranges.items()},
            "goal": self.goal,
            "meets_bounds": self.meets_bounds,
            "slots": self.slots,
            "notes": list(self.notes),
            "candidates": list(map(self._tried, self.candidates)),
            "finalists": list(map(self._tried, self.finalists)),
        }
        return self.results.as_dict() | {"tuning": tuning}

    def __str__(self) -> str:
        ranges = [f"{name} {' to '.join(map(as_word, ends))}" for name, ends in self.ranges.items()]
        work = "each solved exactly"
        if self.finalists:
            work = (
                f"then the best {len(self.finalists)} again, and the winner on a fresh seed "
                f"(above); {self.slots:,} slots in all"
            )
        winner = " ".join(f"{name}={as_word(value)}" for name, value in self.parameters.items())
        lines = [
            f"Goal       {self.goal}",
            f"Ranges     {'; '.join(ranges)}",
            f"Search     {len(self.candidates):,} candidates, {work}",
            f"{'Best' if self.meets_bounds else 'Nearest':10} {winner}",
            *[f"Caution    {note}." for note in self.notes],
        ]
        return f"{self.results}\n\n{wrapped(lines, 11)}"
