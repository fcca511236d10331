"""A network's forward pass, one input a lane, for use inside a slot.

BLAS cannot keep up on matrices this small, and its sums change with the processor and threads.
"""

from typing import Any

from mcrelay.compiler.library import long_range
from mcrelay.kernels.words import multiply_add
from mcrelay.learn.mlp import MLP
from mcrelay.model.fields import drawn
from mcrelay.model.part import Part

_TILE = 4


class Dense(Part):
    """It shares the parameters, so it follows a network in training."""

    compiled_for = ("sizes",)
    inputs = drawn(float, "input_count")
    hidden = drawn(float, 2, "widest")
    outputs = drawn(float, "output_count")

    def __init__(self, network: MLP) -> None:
        self.sizes, self.layers = network.sizes, tuple(network.layers)
        self.input_count, *hidden, self.output_count = network.sizes
        self.widest = max(hidden)

    def _rows(self, layer: int, source: Any, target: Any, first: int, count: int) -> None:
        """Several outputs at once keep the multipliers busy."""
        weights, width, is_last = (
            self.layers[layer],
            self.sizes[layer],
            layer == len(self.sizes) - 2,
        )
        sums = tuple([weights[first + row][width] for row in range(count)])
        for column in range(width):
            x = source[column]
            sums = tuple(
                [multiply_add(weights[first + row][column], x, sums[row]) for row in range(count)]
            )
        for row in range(count):
            target[first + row] = sums[row] if is_last else max(0.0, sums[row])

    def forward(self) -> None:
        """From `inputs` to `outputs`."""
        for layer in range(len(self.sizes) - 1):
            source = self.hidden[1 - layer % 2] if layer else self.inputs
            target = self.outputs if layer == len(self.sizes) - 2 else self.hidden[layer % 2]
            tiles, rest = divmod(self.sizes[layer + 1], _TILE)
            for tile in long_range(tiles):
                self._rows(layer, source, target, _TILE * tile, _TILE)
            if rest:
                # In a loop, as a weight at a fixed index would be read only once, as a setting is.
                for zero in long_range(1):
                    self._rows(layer, source, target, _TILE * tiles + zero, rest)
