"""What a rule sees. Every SNR is linear, and is the controller's estimate if that is outdated."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray


class Link(NamedTuple):
    """One link, for a rule that scores links."""

    hop: int
    """0 receives from the source, 1 forwards to the destination."""
    relay: int
    snr: float
    """Of this hop alone."""
    eavesdropper_snr: float
    """From this link's sender. 0 on hop 0, unless the eavesdropper hears the source."""
    eavesdropper_mean_snr: float
    """Likewise, but this relay's where the source is not heard. 0 with no eavesdropper."""
    state: int
    fill: int
    buffer: int
    mean_snr: float = math.nan
    other_snr: float = math.nan
    """Of this relay's other hop."""
    other_mean_snr: float = math.nan
    head_snr: float = math.nan
    """At which the oldest packet arrived. 0 if there is none."""
    head_age: float = math.nan
    """Slots since then. 0 if there is none."""
    random: float = math.nan
    """Uniform on [0, 1), and new for each link in each slot."""
    relays: int = 0
    threshold_snr: float = math.nan


class NetworkView(NamedTuple):
    """The whole network, for a rule that returns an action."""

    relays: int
    buffer: int
    idle: int
    """The action 2K."""
    threshold_snr: float
    random: float
    se: float
    se_mean: float
    states: NDArray[Any]
    """One for each link, in the order of the actions, like `available`."""
    available: NDArray[Any]
    fills: NDArray[Any]
    """One for each relay, like all that follow."""
    sr: NDArray[Any]
    rd: NDArray[Any]
    re: NDArray[Any]
    sr_mean: NDArray[Any]
    rd_mean: NDArray[Any]
    re_mean: NDArray[Any]
    head_snr: NDArray[Any]
    head_age: NDArray[Any]


EAVESDROPPER_FIELDS = frozenset({"eavesdropper_snr", "re", "se"})
