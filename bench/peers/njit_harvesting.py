"""examples/harvest.py as a user would compile it with Numba alone: one network, NumPy's draws."""

import math

import numpy as np
from numba import njit


@njit(inline="always")
def allows(action, relays, buffer, queue, fill, battery, sr, secrecy):
    if action < relays:
        return queue > 0 and fill[action] < buffer and sr[action] > 3
    if action < 2 * relays:
        k = action - relays
        return fill[k] > 0 and battery[k] >= 1 and secrecy[k] > 1
    return True


@njit(inline="always")
def forward_first(relays, buffer, queue, fill, battery, sr, secrecy):
    for k in range(relays):
        if allows(relays + k, relays, buffer, queue, fill, battery, sr, secrecy):
            return relays + k
    for k in range(relays):
        if allows(k, relays, buffer, queue, fill, battery, sr, secrecy):
            return k
    return 2 * relays


@njit
def harvesting(slots, relays=3, buffer=3, snr_db=15.0, arrival=0.4):
    """Packets lost and delivered a slot, and the mean secrecy rate."""
    np.random.seed(0)
    mean_snr, queue, fill = 10 ** (snr_db / 10), 0, np.zeros(relays, np.int64)
    battery, sr, secrecy = np.zeros(relays), np.zeros(relays), np.zeros(relays)
    lost, delivered, secrecy_total = 0, 0, 0.0
    for _ in range(slots):
        if np.random.random() < arrival:
            if queue < 20:
                queue += 1
            else:
                lost += 1
        for k in range(relays):
            sr[k] = np.random.exponential(mean_snr)
            rd, re = np.random.exponential(mean_snr), np.random.exponential(1.0)
            secrecy[k] = 0.5 * math.log2((1 + rd) / (1 + re))
            battery[k] = min(battery[k] + 0.004 * sr[k], 2.0)
        action = forward_first(relays, buffer, queue, fill, battery, sr, secrecy)
        if action < relays:
            queue -= 1
            fill[action] += 1
        elif action < 2 * relays:
            k = action - relays
            secrecy_total += secrecy[k]
            fill[k] -= 1
            battery[k] -= 1
            delivered += 1
    return lost / slots, delivered / slots, secrecy_total / max(delivered, 1)
