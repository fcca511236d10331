"""What a method has found of one policy in one model."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    stop: str = "unfinished"
    method: str = "monte-carlo"
    slots: int = 0
    values: dict[str, Any] = field(default_factory=dict)
    """An `Estimate` for each metric, or None; and whatever else was measured."""
    replicas: int | None = None
    warmup: int | None = None
    start: str | None = None
    settled: bool | None = None
    notes: tuple[str, ...] = ()
    counts: dict[str, NDArray[Any]] = field(default_factory=dict)
    checkpoint: dict[str, NDArray[Any]] = field(default_factory=dict)
