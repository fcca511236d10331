"""What a rule sees of the network, in the lanes. Only what it reads is ever worked out."""

from typing import Any, NamedTuple

from mcrelay.compiler.library import array_of
from mcrelay.kernels.links import USABLE
from mcrelay.kernels.outcomes import FORWARD, RECEIVE, is_available
from mcrelay.relay.parameters import RD, RE, SR
from mcrelay.relay.scenario import Scenario


def head_snr(net: Any, k: int) -> float:
    return net.packets[k][0].snr if net.packets[k] else 0.0


def _head_age(net: Any, k: int) -> float:
    return float(net._slot - net.packets[k][0].born if net.packets[k] else 0)


def is_open(net: Any, hop: int, k: int, usable_only: bool) -> bool:
    is_usable = not usable_only or net.seen_state(hop * net.relays + k) == USABLE
    return is_available(hop, len(net.packets[k]), net.buffer) & is_usable


def _added(net: Any, name: str) -> Any:
    """What a subclass of `Scenario` has added."""
    return getattr(net, f"{name} in a rule" if hasattr(Scenario, name) else name)


class LaneLink(NamedTuple):
    """It has the fields of `kernels.views.Link`."""

    net: Any
    hop: int
    relay: int
    random: float

    @property
    def snr(self) -> float:
        return self.net.seen_snr(self.hop, self.relay)

    @property
    def other_snr(self) -> float:
        return self.net.seen_snr(1 - self.hop, self.relay)

    @property
    def mean_snr(self) -> float:
        return self.net.means[self.hop][self.relay]

    @property
    def other_mean_snr(self) -> float:
        return self.net.means[1 - self.hop][self.relay]

    @property
    def eavesdropper_snr(self) -> float:
        if self.hop == FORWARD:
            return self.net.seen_snr(RE, self.relay)
        return self.net.seen_source_overheard()

    @property
    def eavesdropper_mean_snr(self) -> float:
        is_source = self.hop == RECEIVE and self.net.eavesdropper_hears_source
        return self.net.se_mean if is_source else self.net.means[RE][self.relay]

    @property
    def state(self) -> int:
        return self.net.seen_state(self.hop * self.net.relays + self.relay)

    @property
    def fill(self) -> int:
        return len(self.net.packets[self.relay])

    @property
    def head_snr(self) -> float:
        return head_snr(self.net, self.relay)

    @property
    def head_age(self) -> float:
        return _head_age(self.net, self.relay)

    def __getattr__(self, name: str) -> Any:
        if name in ("buffer", "relays", "threshold_snr"):
            return getattr(self.net, name)
        return _added(self.net, name)


class LaneNetwork(NamedTuple):
    """It has the fields of `kernels.views.NetworkView`."""

    net: Any
    usable_only: bool
    random: float

    def __getattr__(self, name: str) -> Any:
        net, relays = self.net, self.net.relays
        if name in ("buffer", "relays", "threshold_snr", "se_mean"):
            return getattr(net, name)
        if name in ("sr", "rd", "re"):
            return array_of(relays, lambda k: net.seen_snr(_HOPS[name], k))
        if name in ("sr_mean", "rd_mean", "re_mean"):
            return array_of(relays, lambda k: net.means[_HOPS[name[:2]]][k])
        return _added(net, name)

    @property
    def idle(self) -> int:
        return self.net.links

    @property
    def se(self) -> float:
        return self.net.seen_source_overheard()

    @property
    def states(self) -> Any:
        return array_of(self.net.links, self.net.seen_state)

    @property
    def available(self) -> Any:
        def at(link: int) -> bool:
            if link < self.net.relays:
                return is_open(self.net, RECEIVE, link, self.usable_only)
            return is_open(self.net, FORWARD, link - self.net.relays, self.usable_only)

        return array_of(self.net.links, at)

    @property
    def fills(self) -> Any:
        return array_of(self.net.relays, lambda k: len(self.net.packets[k]))

    @property
    def head_snr(self) -> Any:
        return array_of(self.net.relays, lambda k: head_snr(self.net, k))

    @property
    def head_age(self) -> Any:
        return array_of(self.net.relays, lambda k: _head_age(self.net, k))


_HOPS = {"sr": SR, "rd": RD, "re": RE}
