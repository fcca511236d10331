"""The network under study. Its flags and its file attributes derive from these fields."""

from dataclasses import dataclass

from mcrelay.errors import SettingError
from mcrelay.settings import Choice, OneOrMore, OrNone, Real, Settings, Switch, Whole, setting

RELAYING_MODES = ("af", "af-memoryless", "df")

_DECIBELS = Real(-200, 200)
_GAINS = OneOrMore(_DECIBELS)
# Within this range, every product and ratio of two drawn SNRs fits a float32.
_MEAN_SNR_DB = Real(-100, 150)

Gains = float | tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Scenario(Settings):
    """A two-hop network of buffered relays. The defaults are the paper's.

    >>> Scenario(relays=2, gain_sr_db=[30, 26]).mean_snr_db("sr")
    (60.0, 56.0)
    """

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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.eavesdropper and self.secrecy_rate >= self.rate:
            problem = f"must be below the rate, {self.rate:g}"
            raise SettingError("secrecy_rate", self.secrecy_rate, problem)
        for hop in ("sr", "rd", "re"):
            name = f"gain_{hop}_db"
            gains = getattr(self, name)
            if isinstance(gains, tuple) and len(gains) != self.relays:
                problem = f"must be one value, or one for each of the {self.relays} relays"
                raise SettingError(name, gains, problem)
        for hop in self.hops:
            for mean in self.mean_snr_db(hop):
                if not _MEAN_SNR_DB.low <= mean <= _MEAN_SNR_DB.high:
                    problem = (
                        f"with a gain of {mean - self.snr_db:g} dB, a link's mean SNR is "
                        f"{mean:g} dB; it must be {_MEAN_SNR_DB}"
                    )
                    raise SettingError("snr_db", self.snr_db, problem)

    @property
    def hops(self) -> tuple[str, ...]:
        """Source-relay, relay-destination and, if there is one, relay-eavesdropper."""
        return ("sr", "rd", "re") if self.eavesdropper else ("sr", "rd")

    @property
    def can_jam(self) -> bool:
        """Whether weak packets block their buffers for good, so that no long-run value exists."""
        return self.relaying == "af" and self.stall_limit is None

    @property
    def impossible_events(self) -> tuple[str, ...]:
        """The metrics that are 0 whatever the policy."""
        can_leak = self.eavesdropper and self.secrecy_rate > 0
        can_drop = self.relaying == "af" and self.stall_limit is not None
        return ("sop",) * (not can_leak) + ("drop",) * (not can_drop)

    @property
    def states(self) -> int:
        """How many values the paper's state takes: 6 link states and L + 1 fills a relay."""
        return int((6 * (self.buffer + 1)) ** self.relays)

    @property
    def actions(self) -> int:
        """Receive at a relay, forward from one, or idle."""
        return 2 * self.relays + 1

    def mean_snr_db(self, hop: str) -> tuple[float, ...]:
        """Each relay's mean SNR on the hop `"sr"`, `"rd"` or `"re"`."""
        gains = getattr(self, f"gain_{hop}_db")
        each = gains if isinstance(gains, tuple) else (gains,) * self.relays
        return tuple(self.snr_db + gain for gain in each)

    def mean_snr(self, hop: str) -> tuple[float, ...]:
        """`mean_snr_db` in linear units. An absent eavesdropper's is 0."""
        if hop not in self.hops:
            return (0.0,) * self.relays
        return tuple(10 ** (mean / 10) for mean in self.mean_snr_db(hop))


def check_scenario(scenario: object) -> None:
    if not isinstance(scenario, Scenario):
        raise SettingError("scenario", scenario, "must be a Scenario, and comes before the policy")
