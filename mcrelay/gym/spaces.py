"""The vector environment's action space."""

from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from numpy.typing import NDArray


class Actions(MultiDiscrete[np.int64]):
    """`sample` takes masks as one array, a row an environment, as well as Gymnasium's tuple."""

    def sample(self, mask: Any = None, probability: Any = None) -> NDArray[np.int64]:
        if not isinstance(mask, np.ndarray) or probability is not None:
            return super().sample(mask, probability)
        shape = len(self.nvec), int(self.nvec[0])
        if mask.shape != shape:
            raise ValueError(f"masks must have the shape {shape}, not {mask.shape}")
        return np.where(mask, self.np_random.random(shape), -1).argmax(axis=1)
