"""Gradient steps."""

import numpy as np

from mcrelay.learn.mlp import Array

_MEAN_DECAY, _SQUARE_DECAY, _TINY = 0.9, 0.995, 1e-8


class Adam:
    """Kingma and Ba's rule: it turns each gradient into a direction of about unit size."""

    def __init__(self) -> None:
        self._mean: Array = np.zeros((), np.float32)
        self._square, self._steps = self._mean, 0

    def direction(self, gradient: Array) -> Array:
        self._steps += 1
        self._mean = _MEAN_DECAY * self._mean + (1 - _MEAN_DECAY) * gradient
        self._square = _SQUARE_DECAY * self._square + (1 - _SQUARE_DECAY) * np.square(gradient)
        spread = np.sqrt(self._square / (1 - _SQUARE_DECAY**self._steps))
        return self._mean / (1 - _MEAN_DECAY**self._steps) / (spread + _TINY)
