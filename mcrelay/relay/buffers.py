"""Setting the relays' buffers from Python: the starts of a simulation."""

from typing import Any

import numpy as np

from mcrelay.compiler.blocks import Blocks
from mcrelay.relay.parameters import SR
from mcrelay.relay.scenario import Scenario


def fill_buffers(scenario: Scenario, fills: Any, blocks: Blocks, rng: np.random.Generator) -> None:
    """With so many packets each, or a uniformly random number for None, that met the threshold."""
    shape = scenario.relays, blocks.count
    if fills is None:
        fills = rng.integers(scenario.buffer, size=shape, endpoint=True)
    packets = {}
    if blocks.keeps_packets("packets"):
        excess = rng.standard_exponential((shape[0], scenario.buffer, shape[1]), np.float32)
        packets = scenario.stored(
            scenario.threshold_snr + scenario.means[SR, :, None, None] * excess
        )
    blocks.fill_queues("packets", np.broadcast_to(fills, shape), packets)
