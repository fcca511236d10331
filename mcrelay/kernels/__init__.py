"""The engine's own rules, to call from Python or from your own `@njit` and `prange` code.

They need only NumPy and Numba. Every SNR is linear.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    """The public names load on first use, as the engine needs the plain rules without Numba."""
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.public"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "AF",
    "AF_MEMORYLESS",
    "CONNECTION_OUTAGE",
    "DF",
    "FORWARD",
    "INSECURE",
    "NEVER",
    "RECEIVE",
    "SECRECY_OUTAGE",
    "SUCCESS",
    "UNRELIABLE",
    "USABLE",
    "Link",
    "Network",
    "af_snr",
    "balance",
    "capacity",
    "first_hop_state",
    "is_available",
    "leak_snr",
    "link_states",
    "max_link",
    "max_ratio",
    "new_network",
    "new_stream",
    "outcome",
    "rayleigh_snr",
    "second_hop_state",
    "secrecy_capacity_state",
    "select",
    "step",
    "stored_snrs",
    "threshold_snr",
    "uniform",
]
