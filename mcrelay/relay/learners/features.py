"""What `dql` knows of a relay, apart from what changes from slot to slot."""

import numpy as np
from numpy.typing import NDArray

from mcrelay.relay.scenario import Scenario

FILL_FEATURES, PACKET_FEATURES = 3, 2


def relay_traits(scenario: Scenario) -> NDArray[np.float32]:
    """Each hop's mean SNRs, if they differ between relays, scaled to [-1, 1]: (traits, relays)."""
    means = np.array([scenario.mean_snr_db(hop) for hop in scenario.hops])
    means = means[np.ptp(means, axis=1) > 0]
    scaled = (means - means.min(axis=1, keepdims=True)) / np.ptp(means, axis=1, keepdims=True)
    return (2 * scaled - 1).astype(np.float32)


def feature_count(scenario: Scenario) -> int:
    packets = PACKET_FEATURES if scenario.relaying == "af" else 0
    return FILL_FEATURES + packets + len(relay_traits(scenario))
