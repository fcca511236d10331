"""The learning curve."""

import numpy as np
from numpy.typing import NDArray

CURVE = np.dtype([("epsilon", np.float32), ("reward", np.float32), ("loss", np.float32)])
"""An episode's share of random actions, mean reward a step, and mean squared TD error."""

Curve = NDArray[np.void]
