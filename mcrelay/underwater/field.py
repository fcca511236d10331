"""The network under water. Its flags and its file attributes derive from these fields."""

import math
from dataclasses import dataclass
from typing import ClassVar

from mcrelay.errors import SettingError
from mcrelay.model.metrics import Metric
from mcrelay.settings import SEEDS, Choice, OrNone, Real, Settings, Switch, Whole, setting

SIDE = 1500.0
"""Of the square field, in metres."""
MOST_NODES = 2000
PLACEMENT = ("nodes", "layout", "layout_seed", "depth", "void")
"""The fields that given positions replace."""

_GUARD_SECONDS = 0.01
_DB_OF_A_WATT = 170.8  # re 1 µPa at 1 m, radiated evenly


@dataclass(frozen=True, kw_only=True)
class Field(Settings):
    """The source text gives only the field's size. Every other default is ours."""

    metrics: ClassVar[dict[str, Metric]] = {
        "delivery": Metric("Delivery ratio", low=0, high=1, digits=".4f"),
        "delay": Metric("Delay", "s", 0, heading="delay (s)", digits=".4f"),
        "hops": Metric("Hops per delivered packet", low=1, digits=".4f"),
        "energy": Metric("Energy per delivered packet", "J", 0, heading="energy (J)", digits=".4f"),
        "objective": Metric("Mean worth of a packet", low=0, high=1, digits=".4f"),
    }

    nodes: int = setting(50, Whole(2, MOST_NODES), "nodes, the sink and the sources included")
    sources: int | None = setting(
        None, OrNone(Whole(1, MOST_NODES)), "how many of the farthest nodes send (default: 4)"
    )
    layout: str = setting("random", Choice(("random", "grid")), "random or grid")
    layout_seed: int | None = setting(None, OrNone(SEEDS), "seeds the layout (default: --seed)")
    depth: float = setting(300.0, Real(0, 11_000), "the greatest depth of a node, in metres")
    void: float = setting(450.0, Real(0, 700), "the radius of the empty middle, in metres")
    frequency_khz: float = setting(25.0, Real(0.4, 1000), "the carrier")
    bandwidth_khz: float = setting(4.0, Real(0.001, 1000), "the receiver's bandwidth")
    power_db: float = setting(119.0, Real(0, 250), "the source level, in dB re 1 uPa at 1 m")
    threshold_db: float = setting(10.0, Real(-30, 60), "the SNR that a frame needs")
    fading: bool = setting(True, Switch(), "whether each frame meets Rayleigh fading")
    wind: float = setting(1.0, Real(0, 50), "in m/s")
    shipping: float = setting(0.0, Real(0, 1), "the shipping activity")
    bit_rate: int = setting(4000, Whole(10, 10**7), "in bit/s")
    packet_bytes: int = setting(64, Whole(8, 10**4), "a data frame's size")
    ack_bytes: int = setting(8, Whole(8, 10**4), "an acknowledgement's size")
    retries: int = setting(3, Whole(0, 30), "how often a frame is sent again")
    hop_limit: int = setting(32, Whole(1, 1000), "a packet is dropped after this many hops")
    interval: float = setting(60.0, Real(0.01, 10**5), "seconds between a source's packets")
    duration: float | None = setting(
        None,
        OrNone(Real(0.01, 10**12)),
        "seconds for which the sources send (default: 1.5e6, or 3e4 in ns-3)",
    )
    transmit_watts: float = setting(2.0, Real(0, 10**4), "drawn while sending, besides the sound")
    receive_watts: float = setting(0.75, Real(0, 10**4), "drawn while receiving a frame")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bandwidth_khz > 2 * self.frequency_khz:
            problem = f"must be at most twice the carrier, {self.frequency_khz:g} kHz"
            raise SettingError("bandwidth_khz", self.bandwidth_khz, problem)

    @property
    def data_seconds(self) -> float:
        return 8 * self.packet_bytes / self.bit_rate

    @property
    def ack_seconds(self) -> float:
        return 8 * self.ack_bytes / self.bit_rate

    @property
    def turnaround(self) -> float:
        """From a frame's end until its receiver, having acknowledged it, can send again."""
        return self.ack_seconds + _GUARD_SECONDS

    @property
    def sending_watts(self) -> float:
        return self.transmit_watts + math.pow(10, (self.power_db - _DB_OF_A_WATT) / 10)
