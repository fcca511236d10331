"""What a call of `plot` asks for, and whether its kind of picture takes all of that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.grouping import Labels
from mcrelay.figures.text import formula
from mcrelay.settings import Real

# Each kind of picture: what to call it, and the options that it takes of those that some do not.
_TAKES = {
    "metrics": ("a plot of metrics", "x along where label log xlim ylim"),
    "learning": ("a learning curve", "x where label log xlim ylim"),
    "fills": ("a plot of fills", "x where label replica xlim ylim"),
    "routes": ("a plot of underwater routes", "label log xlim ylim"),
    "policy": ("a policy's map", "x where xlim ylim"),
    "heatmap": ("a heat map", "x z where label log"),
    "delays": ("a distribution of delays", "where label log xlim ylim"),
}


@dataclass(frozen=True)
class Request:
    """The keywords of `plot` that choose what is drawn. Each is empty or None if not given."""

    x: str
    ys: Sequence[str]
    z: str
    along: str
    where: Mapping[str, Any]
    policies: Any
    labels: Labels
    log: bool | None
    replica: int | None
    xlim: tuple[float, float] | None
    ylim: tuple[float, float] | None

    @property
    def y(self) -> str:
        return self.ys[0] if self.ys else ""

    def check_for(self, picture: str) -> None:
        """Refuse what this kind of picture would ignore."""
        name, taken = _TAKES[picture]
        given = {"x": self.x, "z": self.z, "along": self.along, "where": self.where}
        options: dict[str, Any] = {option: value or None for option, value in given.items()}
        options |= {"label": self.labels or None, "log": self.log, "replica": self.replica}
        for option, value in (options | {"xlim": self.xlim, "ylim": self.ylim}).items():
            if value is not None and option not in taken.split():
                raise InputError(f"{name} takes no --{option}")
        if len(self.ys) > 1 and picture != "metrics":
            raise InputError(f"{name} takes one --y")


def clean_limits(name: str, limits: Any) -> tuple[float, float] | None:
    if limits is None:
        return None
    try:
        low, high = map(Real(-1e300, 1e300).clean, limits)
        if low >= high:
            raise ValueError
    except TypeError, ValueError:
        raise SettingError(name, limits, "must be two numbers, the lower first") from None
    return low, high


def typed_text(option: str, text: Any, math: bool) -> str:
    return formula(option, str(text)) if math else str(text)


def clean_labels(labels: Any, math: bool) -> Labels:
    if labels is None:
        return None
    if isinstance(labels, Mapping):
        return {old: typed_text("label", new, math) for old, new in labels.items()}
    is_one = isinstance(labels, str) or not isinstance(labels, Iterable)
    return [typed_text("label", label, math) for label in ([labels] if is_one else labels)]
