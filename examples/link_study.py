"""A link study of your own around mcrelay's kernels: max-link and balance under shadowing.

The study makes its own SNRs, with log-normal shadowing on top of Rayleigh fading. The kernels
supply the selection rules, the outage rules and the buffers.
"""

import math

import numpy as np
from numba import njit, prange

from mcrelay import kernels

RELAYS, BUFFER = 3, 3
MEAN_SNR = np.array([1e6, 1e6, 10**3.5])  # source-relay, relay-destination, relay-eavesdropper


@njit
def shadowing(stream, sigma_db):
    radius = math.sqrt(-2 * math.log(kernels.uniform(stream)))
    return 10 ** (sigma_db * radius * math.cos(2 * math.pi * kernels.uniform(stream)) / 10)


@njit(parallel=True)
def waste(rule, sigma_db, replicas=64, slots=10_000, warmup=500, seed=0):
    """Each replica's outages and drops a slot."""
    wasted = np.full(replicas, np.nan)  # prange can swallow an error; a NaN would show it
    for replica in prange(replicas):
        stream = kernels.new_stream(seed, replica)  # one a replica, so threads change nothing
        network = kernels.new_network(RELAYS, BUFFER, 7.0, 0.1, "af", 100)
        snrs, eavesdropper_means = np.empty((3, RELAYS)), np.full(RELAYS, MEAN_SNR[2])
        sr, rd, re = snrs[0], snrs[1], snrs[2]
        count = 0
        for slot in range(warmup + slots):
            for hop in range(3):
                for k in range(RELAYS):
                    mean = MEAN_SNR[hop] * shadowing(stream, sigma_db)
                    snrs[hop, k] = kernels.rayleigh_snr(stream, mean)
            action = kernels.select(rule, network, sr, rd, re, eavesdropper_means)
            outcome, drops = kernels.step(network, sr, rd, re, action)
            if slot >= warmup:
                count += (outcome != kernels.SUCCESS) + drops
        wasted[replica] = count / slots
    return wasted


if __name__ == "__main__":
    print("shadowing   max-link    balance")
    for sigma_db in (0.0, 4.0, 8.0):
        link, balance = (
            waste(rule, sigma_db).mean() for rule in (kernels.max_link, kernels.balance)
        )
        print(f"{sigma_db:6.0f} dB  {link:9.2e}  {balance:9.2e}")
