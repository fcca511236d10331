"""Next-hop routing in an underwater acoustic network, by the relay study's learners."""

import importlib
from typing import Any

# Names load on first use: results and studies are built on this package, not within it.
_HOMES = {
    "Field": "underwater.field",
    "Layout": "underwater.layout",
    "RouteResult": "results.routes",
    "RouteResults": "results.routes",
    "RoutingPolicy": "underwater.policy",
    "loss_db": "underwater.acoustics",
    "noise_db": "underwater.acoustics",
    "route": "study.routing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"mcrelay.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
