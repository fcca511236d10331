"""Selection rules. Each scores one link, and the available link with the best score is used."""

import math
from typing import NamedTuple

from mcrelay.kernels.compiler import f32, rule
from mcrelay.kernels.links import USABLE
from mcrelay.kernels.outcomes import FORWARD, RECEIVE

NEVER = f32(-math.inf)
"""The score of a link that must not be used. With no other link left, the network idles."""


class Link(NamedTuple):
    """What a rule sees of one link."""

    hop: int
    """0 receives from the source, 1 forwards to the destination."""
    relay: int
    snr: float
    """Of this hop alone."""
    eavesdropper_snr: float
    """From this relay to the eavesdropper. 0 on hop 0, which nobody overhears."""
    eavesdropper_mean_snr: float
    """This relay's, on both hops. 0 with no eavesdropper."""
    state: int
    fill: int
    buffer: int


@rule
def max_link(link: Link) -> float:
    """The strongest link."""
    return link.snr


@rule
def max_ratio(link: Link) -> float:
    """The link that is strongest against the eavesdropper's, or its mean on the first hop."""
    if link.eavesdropper_mean_snr == 0:
        return link.snr
    return link.snr / (link.eavesdropper_snr if link.hop == FORWARD else link.eavesdropper_mean_snr)


@rule
def balance(link: Link) -> float:
    """The usable link that does most to keep its buffer from running empty or full."""
    if link.state != USABLE:
        return NEVER
    if link.hop == FORWARD:
        return f32(link.fill) + f32(0.5)
    return f32(link.buffer) - f32(link.fill)


@rule
def relay_links(
    relay: int, snrs: tuple[float, ...], states: tuple[int, int], fill: int, buffer: int
) -> tuple[Link, Link]:
    """A relay's two links. `snrs` are its three SNRs, then its eavesdropper's mean SNR."""
    sr, rd, re, re_mean = snrs
    return (
        Link(RECEIVE, relay, sr, type(re)(0), re_mean, states[0], fill, buffer),
        Link(FORWARD, relay, rd, re, re_mean, states[1], fill, buffer),
    )


@rule
def beats(score: float, snr: float, best_score: float, best_snr: float) -> bool:
    """Whether a link displaces the best so far. Start from a score of `NEVER` and infinite SNR."""
    return (score > best_score) | ((score == best_score) & (snr > best_snr))
