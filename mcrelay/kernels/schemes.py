"""The built-in rules. They are written, compiled and run just as a user's rule is."""

import math

from mcrelay.kernels.views import Link


def max_link(link: Link) -> float:
    """The strongest link."""
    return link.snr


def max_ratio(link: Link) -> float:
    """The link that is strongest against the eavesdropper's, or its mean if it is not heard."""
    if link.eavesdropper_mean_snr == 0:
        return link.snr
    is_heard = link.hop == 1 or link.eavesdropper_snr > 0
    return link.snr / (link.eavesdropper_snr if is_heard else link.eavesdropper_mean_snr)


def max_ratio_mean(link: Link) -> float:
    """The link that is strongest against the eavesdropper's mean."""
    if link.eavesdropper_mean_snr == 0:
        return link.snr
    return link.snr / link.eavesdropper_mean_snr


def balance(link: Link) -> float:
    """The usable link that does most to keep its buffer from running empty or full."""
    if link.state != 2:
        return -math.inf
    return link.fill + 0.5 if link.hop == 1 else link.buffer - link.fill


def relay_first(link: Link) -> float:
    """The strongest reliable second hop, or else the strongest first hop."""
    if link.hop == 0:
        return 0.0
    return 1.0 if link.state > 0 else -1.0


def buffer_state(link: Link) -> float:
    """Among reliable links: leave a full buffer, then an empty one, then steer towards 1 or 2."""
    if link.state == 0:
        return -math.inf
    if link.hop == 0:
        return 2.0 * link.buffer if link.fill == 0 else -1.0 * link.fill
    if link.fill < 2:
        return -1.0 * link.buffer
    return 3.0 * link.buffer if link.fill == link.buffer else 1.0 * link.fill


def random_link(link: Link) -> float:
    """Any available link, with equal chances."""
    return link.random
