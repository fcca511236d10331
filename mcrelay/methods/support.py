"""How a method says what it takes. Whatever it does not name is refused."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Support:
    name: str
    """As a user asks for it."""
    models: tuple[str, ...]
    policies: tuple[str, ...] = ()
    settings: tuple[str, ...] | None = None
    """Those that may leave their defaults. None for a method that plays the model's own slot."""
    reads: tuple[str, ...] | None = None
    """The fields that a rule may read, or None likewise."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """What to do about a feature that it lacks. The key "" stands for any other."""

    def lacks(self, aspect: str, features: Iterable[str]) -> str | None:
        """The first of these that it does not name. `aspect` is the name of one of its lists."""
        named = getattr(self, aspect)
        return None if named is None else next((f for f in features if f not in named), None)

    def advice_on(self, feature: str) -> str:
        advice = self.advice.get(feature, self.advice.get(""))
        return f"; {advice}" if advice else ""
