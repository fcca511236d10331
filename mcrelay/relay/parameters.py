"""The settings of the paper's network, and what follows from them."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import SettingError
from mcrelay.kernels.links import RELAYING_MODES, leak_snr, threshold_snr
from mcrelay.model.model import Model
from mcrelay.settings import (
    Choice,
    OneOrMore,
    OrNone,
    Real,
    Switch,
    Whole,
    checked,
    setting,
)

SR, RD, RE = range(3)
FADING_HOPS = ("sr", "rd", "re")
"""The order of a setting that has a value for each kind of hop. The last covers `"se"` too."""

PRESETS: dict[str, dict[str, Any]] = {
    "classic": {
        "relaying": "df",
        "gain_sr_db": 0.0,
        "gain_rd_db": 0.0,
        "rate": 1.0,
        "eavesdropper": False,
    },
    "max-ratio": {
        "relaying": "df",
        "snr_db": 0.0,
        "eavesdropper_hears_source": True,
        "secrecy_test": "capacity",
    },
}

_DECIBELS = Real(-200, 200)
_GAINS = OneOrMore(_DECIBELS)
# Within this range, every product and ratio of two drawn SNRs fits a float32.
_MEAN_SNR_DB = Real(-100, 150)

Gains = float | tuple[float, ...]

_EACH_HOP = "one value, or one each for the first hop, the second and the eavesdropper's links"
_ABOUT_EAVESDROPPER = (
    "eavesdropper_snr_db",
    "eavesdropper_hears_source",
    "eavesdropper_known",
    "secrecy_test",
)


def preset_fields(name: str) -> dict[str, Any]:
    return PRESETS[checked("preset", name, Choice(tuple(PRESETS)))]


class Parameters(Model):
    single_precision = True
    compiled_for: ClassVar[tuple[str, ...]] = (
        *("relaying", "secrecy_test", "eavesdropper_hears_source", "eavesdropper_known"),
        *("is_nakagami", "is_rician", "is_aged", "sees_true_states"),
    )

    relays: int = setting(3, Whole(1, 64), "K, the number of relays")
    buffer: int = setting(3, Whole(1, 1024), "L, the packets that a relay can hold")
    snr_db: float = setting(30.0, _DECIBELS, "transmit power over noise, at source and relays")
    gain_sr_db: Gains = setting(30.0, _GAINS, "mean source-relay gain: one value, or one a relay")
    gain_rd_db: Gains = setting(30.0, _GAINS, "mean relay-destination gain, likewise")
    gain_re_db: Gains = setting(5.0, _GAINS, "mean relay-eavesdropper gain, likewise")
    rate: float = setting(7.0, Real(0.001, 30), "the target rate in bit/s/Hz")
    secrecy_rate: float = setting(0.1, Real(0, 30), "the target secrecy rate, below the rate")
    relaying: str = setting("af", Choice(RELAYING_MODES), "af, af-memoryless or df")
    stall_limit: int | None = setting(
        100,
        OrNone(Whole(1, 10**9)),
        "under af, drop a head packet after this many undeliverable slots in a row, or none",
    )
    eavesdropper: bool = setting(True, Switch(), "whether anyone overhears the relays")
    nakagami_m: Gains = setting(1.0, OneOrMore(Real(0.5, 100)), f"Nakagami fading's m: {_EACH_HOP}")
    rician_k: Gains = setting(0.0, OneOrMore(Real(0, 100)), "Rician fading's linear K, likewise")
    correlation: Gains = setting(
        1.0, OneOrMore(Real(0, 1)), "rho, between the known and the true amplitude, likewise"
    )
    source_snr_db: float | None = setting(
        None, OrNone(_DECIBELS), "the source's power over noise, in place of the common one"
    )
    relay_snr_db: float | None = setting(None, OrNone(_DECIBELS), "the relays', likewise")
    eavesdropper_snr_db: float | None = setting(
        None, OrNone(_MEAN_SNR_DB), "the eavesdropper's mean SNR, whatever the power and its gains"
    )
    eavesdropper_hears_source: bool = setting(False, Switch(), "whether it hears the source too")
    gain_se_db: float = setting(5.0, _DECIBELS, "mean source-eavesdropper gain")
    eavesdropper_known: bool = setting(True, Switch(), "whether the controller knows its channel")
    secrecy_test: str = setting(
        "paper",
        Choice(("paper", "capacity")),
        "paper, or capacity: the receiver's less the eavesdropper's must reach the secrecy rate",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.eavesdropper and self.secrecy_test == "paper" and self.secrecy_rate >= self.rate:
            self._refuse("secrecy_rate", f"must be below the rate, {self.rate:g}")
        for name in ("gain_sr_db", "gain_rd_db", "gain_re_db"):
            if isinstance(gains := getattr(self, name), tuple) and len(gains) != self.relays:
                self._refuse(
                    name, f"must be one value, or one for each of the {self.relays} relays"
                )
        self._check_fading()
        self._check_all_is_used()
        for hop in self.hops:
            for mean in self.mean_snr_db(hop):
                if not _MEAN_SNR_DB.low <= mean <= _MEAN_SNR_DB.high:
                    power = self._power_field(hop)
                    problem = (
                        f"with a gain of {mean - getattr(self, power):g} dB, a link's mean SNR is "
                        f"{mean:.10g} dB; it must be {_MEAN_SNR_DB}"
                    )
                    self._refuse(power, problem)

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """The settings of the classic papers, `"classic"`, or of the `"max-ratio"` paper."""
        return cls(**preset_fields(name) | changes)

    def _refuse(self, name: str, problem: str) -> None:
        raise SettingError(name, getattr(self, name), problem)

    def _is_set(self, name: str) -> bool:
        return bool(getattr(self, name) != self.__dataclass_fields__[name].default)

    def _check_fading(self) -> None:
        for name in ("nakagami_m", "rician_k", "correlation"):
            values = getattr(self, name)
            if isinstance(values, tuple) and len(values) not in (3, 2 + self.eavesdropper):
                self._refuse(name, f"must be {_EACH_HOP}")
        for hop in self.hops:
            m, k = self.law(hop)
            if m != 1 and k:
                self._refuse("rician_k", "cannot go with Nakagami fading on the same hop")
            if (m != 1 or k) and self.on_hop("correlation", hop) < 1:
                self._refuse("correlation", "applies only to a hop with Rayleigh fading")

    def _check_all_is_used(self) -> None:
        if not self.eavesdropper:
            for name in filter(self._is_set, _ABOUT_EAVESDROPPER):
                self._refuse(name, "needs an eavesdropper")
        if self._is_set("gain_se_db") and not self.eavesdropper_hears_source:
            self._refuse("gain_se_db", "needs --eavesdropper-hears-source")
        if self._is_set("snr_db") and None not in (self.source_snr_db, self.relay_snr_db):
            self._refuse("snr_db", "has no effect once the source and the relays have their own")
        if self.eavesdropper_snr_db is not None:
            for name in filter(self._is_set, ("gain_re_db", "gain_se_db")):
                self._refuse(name, "has no effect once --eavesdropper-snr-db is given")

    def _power_field(self, hop: str) -> str:
        name = "source_snr_db" if hop[0] == "s" else "relay_snr_db"
        return name if getattr(self, name) is not None else "snr_db"

    @property
    def hops(self) -> tuple[str, ...]:
        """Source-relay and relay-destination, then the eavesdropper's from relay and source."""
        return ("sr", "rd", "re", "se")[: 2 + self.eavesdropper + self.eavesdropper_hears_source]

    def on_hop(self, name: str, hop: str) -> float:
        """The value of `nakagami_m`, `rician_k` or `correlation` on one hop."""
        values = getattr(self if hop in self.hops else Parameters, name)
        index = 2 if hop[1] == "e" else FADING_HOPS.index(hop)
        return float(values[index] if isinstance(values, tuple) else values)

    def law(self, hop: str) -> tuple[float, float]:
        """Nakagami's m and Rice's K. Rayleigh fading is (1, 0)."""
        return self.on_hop("nakagami_m", hop), self.on_hop("rician_k", hop)

    @property
    def by_hop(self) -> dict[str, tuple[float, ...]]:
        names = ("nakagami_m", "rician_k", "correlation")
        return {name: tuple(self.on_hop(name, hop) for hop in FADING_HOPS) for name in names}

    @property
    def is_nakagami(self) -> tuple[bool, ...]:
        return tuple(m != 1 for m in self.by_hop["nakagami_m"])

    @property
    def is_rician(self) -> tuple[bool, ...]:
        return tuple(k > 0 for k in self.by_hop["rician_k"])

    @property
    def is_aged(self) -> tuple[bool, ...]:
        return tuple(rho < 1 for rho in self.by_hop["correlation"])

    @property
    def is_rayleigh(self) -> bool:
        return not any(self.is_nakagami + self.is_rician)

    @property
    def sees_true_states(self) -> bool:
        return self.eavesdropper_known and not any(self.is_aged)

    @property
    def channel_features(self) -> tuple[str, ...]:
        """The settings in use that change how link states follow from SNRs, or who sees them."""
        changed = filter(self._is_set, _ABOUT_EAVESDROPPER[1:])
        return ("correlation", *changed) if any(self.is_aged) else tuple(changed)

    @property
    def unused(self) -> dict[str, str]:
        """The fields that have no effect here, and why."""
        reasons = {}
        if self.secrecy_test == "capacity":
            reasons["rate"] = "the capacity test has no gate at the rate"
        if self.relaying != "af":
            reasons["stall_limit"] = "it is no deadline, and only af drops stalled packets"
        if not self.eavesdropper:
            reasons |= dict.fromkeys(("secrecy_rate", "gain_re_db"), "there is no eavesdropper")
        return reasons

    @property
    def can_jam(self) -> bool:
        """Whether weak packets block their buffers for good, so that no long-run value exists."""
        return self.relaying == "af" and self.stall_limit is None

    @property
    def longest_cycle(self) -> int:
        """For how many slots a packet can stall before it is dropped; 0 if none ever is."""
        return self.stall_limit or 0 if self.relaying == "af" else 0

    @property
    def impossible_events(self) -> tuple[str, ...]:
        """The metrics that are 0 whatever the policy."""
        can_leak = self.eavesdropper and (self.secrecy_rate > 0 or self.secrecy_test != "paper")
        is_possible = {"sop": can_leak, "drop": self.longest_cycle}
        return tuple(name for name in is_possible if not is_possible[name])

    @property
    def state_count(self) -> int:
        """How many values the paper's state takes: 6 link states and L + 1 fills a relay."""
        return int((6 * (self.buffer + 1)) ** self.relays)

    @property
    def links(self) -> int:
        return 2 * self.relays

    @property
    def most_stalls(self) -> int:
        return self.stall_limit or 2**31 - 1

    @property
    def threshold_snr(self) -> float:
        """The least SNR that a link needs."""
        return threshold_snr(self.secrecy_rate if self.secrecy_test == "capacity" else self.rate)

    @property
    def leak_snr(self) -> float:
        return leak_snr(self.rate, self.secrecy_rate if self.eavesdropper else 0.0)

    @property
    def means(self) -> NDArray[np.float64]:
        """Of the SNRs, shaped (`FADING_HOPS`, relays)."""
        return np.array([self.mean_snr(hop) for hop in FADING_HOPS])

    @property
    def se_mean(self) -> float:
        return self.mean_snr("se")[0]

    @property
    def actions(self) -> int:
        """Receive at a relay, forward from one, or idle."""
        return 2 * self.relays + 1

    def mean_snr_db(self, hop: str) -> tuple[float, ...]:
        """Each relay's mean SNR on the hop `"sr"`, `"rd"`, `"re"` or `"se"`."""
        if hop[1] == "e" and self.eavesdropper_snr_db is not None:
            return (self.eavesdropper_snr_db,) * self.relays
        gains = getattr(self, f"gain_{hop}_db")
        each = gains if isinstance(gains, tuple) else (gains,) * self.relays
        return tuple(getattr(self, self._power_field(hop)) + gain for gain in each)

    def mean_snr(self, hop: str) -> tuple[float, ...]:
        """`mean_snr_db` in linear units. An absent eavesdropper's is 0."""
        if hop not in self.hops:
            return (0.0,) * self.relays
        return tuple(10 ** (mean / 10) for mean in self.mean_snr_db(hop))
