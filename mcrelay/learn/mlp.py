"""A multilayer perceptron with ReLUs, and its gradient by backpropagation."""

import itertools
from typing import Any, Self

import h5py
import numpy as np
from numpy.typing import NDArray

from mcrelay.storage.formats import put_array

Array = NDArray[Any]


def parameter_count(sizes: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))


def _layers(sizes: tuple[int, ...], flat: Array) -> list[Array]:
    ends = np.cumsum([parameter_count(pair) for pair in itertools.pairwise(sizes)])
    parts = np.split(flat, ends[:-1])
    return [part.reshape(outputs, -1) for part, outputs in zip(parts, sizes[1:], strict=True)]


class MLP:
    """Maps columns of inputs to columns of outputs. One thread may use it at a time.

    `parameters` is flat: layer after layer, a row an output, each row ending in its bias.
    """

    def __init__(self, sizes: tuple[int, ...], parameters: Array) -> None:
        self.sizes, self.parameters = sizes, parameters
        self.layers = _layers(sizes, parameters)
        self._gradient = np.zeros_like(parameters)
        self._layer_gradients = _layers(sizes, self._gradient)
        self._activations: list[Array] = []
        self._zeros: list[Array] = []

    @classmethod
    def initialised(cls, sizes: tuple[int, ...], rng: np.random.Generator) -> Self:
        """Weights and biases uniform within ±1/√(the layer's inputs)."""
        network = cls(sizes, np.empty(parameter_count(sizes), np.float32))
        for layer, inputs in zip(network.layers, sizes, strict=False):
            layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(inputs)
        return network

    def is_sound(self) -> bool:
        """Whether the lanes, which check no bounds, can run it."""
        is_whole = self.parameters.shape == (parameter_count(self.sizes),)
        is_finite = bool(np.isfinite(self.parameters).all())
        return is_whole and is_finite and self.parameters.dtype == np.float32

    def put(self, group: h5py.Group) -> None:
        for index, layer in enumerate(self.layers):
            put_array(group, f"layers/{index}", layer)

    @classmethod
    def get(cls, group: h5py.Group) -> Self | None:
        if "layers" not in group:
            return None
        layers = [group[f"layers/{index}"][()] for index in range(len(group["layers"]))]
        sizes = (layers[0].shape[1] - 1, *[len(layer) for layer in layers])
        return cls(sizes, np.concatenate([layer.ravel() for layer in layers]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.sizes, self.parameters)  # the layers must stay views

    def copy(self) -> Self:
        return type(self)(self.sizes, self.parameters.copy())

    def __call__(self, inputs: Array) -> Array:
        """Outputs shaped (outputs, batch), for inputs shaped (inputs, batch)."""
        batch = inputs.shape[1]
        if not self._activations or self._activations[0].shape[1] != batch:
            # Each ends in a row of ones, which the bias multiplies.
            dtype = self.parameters.dtype
            self._activations = [np.ones((size + 1, batch), dtype) for size in self.sizes[:-1]]
            # NumPy's maximum is three times as fast against an array as against a scalar.
            self._zeros = [np.zeros(hidden.shape, dtype) for hidden in self._activations[1:]]
        below = self._activations[0]
        below[:-1] = inputs
        for layer, above, zeros in zip(
            self.layers, self._activations[1:], self._zeros, strict=False
        ):
            np.dot(layer, below, out=above[:-1])
            below = np.maximum(above, zeros, out=above)
        outputs: Array = np.dot(self.layers[-1], below)
        return outputs

    def backward(self, output_gradient: Array) -> Array:
        """The parameters' gradient, given that of the latest call's outputs. It is reused."""
        delta = output_gradient
        for index in reversed(range(len(self.layers))):
            below = self._activations[index]
            np.dot(delta, below.T, out=self._layer_gradients[index])
            if index:
                delta = np.dot(self.layers[index].T, delta)[:-1]
                delta *= below[:-1] > 0
        return self._gradient
