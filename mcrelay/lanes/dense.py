"""A trained network's forward pass, one input a lane, for use inside the slot loop.

BLAS cannot keep up on matrices this small, and its sums change with the processor and threads.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32, int32
from numpy.typing import NDArray

from mcrelay.kernels.compiler import Jitted, inline
from mcrelay.kernels.simd import LANE_GROUP, aligned_zeros, each_lane, has_feature, where
from mcrelay.lanes.layout import LANES, Record

_VECTOR = ir.VectorType(ir.FloatType(), LANE_GROUP)


class LaneNetwork(NamedTuple):
    """An MLP's flat parameters (each layer's rows end in their bias), and room to run it."""

    sizes: NDArray[np.int64]
    parameters: NDArray[float32]
    inputs: NDArray[float32]
    """Shaped (inputs, LANES)."""
    scratch: NDArray[float32]
    values: NDArray[float32]
    """The outputs, shaped (actions, LANES)."""


def lane_network(sizes: tuple[int, ...], parameters: NDArray[float32]) -> LaneNetwork:
    """Shares `parameters`, so it follows a network in training."""
    return LaneNetwork(
        np.array(sizes, np.int64),
        parameters,
        aligned_zeros((sizes[0], LANES), float32),
        aligned_zeros((2, max(sizes), LANE_GROUP), float32),
        aligned_zeros((sizes[-1], LANES), float32),
    )


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANE_GROUP)(None))


def _emit_layer(context: Any, builder: Any, signature: Any, values: Any) -> None:
    weights, width, source, source_stride, height, target, target_stride, floor = values
    index = cgutils.intp_t
    # Enough rows at once for eight vector registers of sums, which keeps the multipliers busy.
    tile = 4 if has_feature(context, "avx512f") else 2

    def address(base: Any, offset: Any) -> Any:
        return builder.gep(builder.inttoptr(base, ir.FloatType().as_pointer()), [offset])

    def vector_at(base: Any, row: Any, stride: Any) -> Any:
        return builder.bitcast(address(base, builder.mul(row, stride)), _VECTOR.as_pointer())

    sums = [cgutils.alloca_once(builder, _VECTOR) for _ in range(tile)]
    last, floors = builder.sub(height, index(1)), _splat(builder, floor)
    with cgutils.for_range_slice(builder, index(0), height, index(tile)) as (top, _):
        rows = [builder.add(top, index(row)) for row in range(tile)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        starts = [address(weights, builder.mul(row, builder.add(width, index(1)))) for row in rows]
        for start, total in zip(starts, sums, strict=True):
            builder.store(_splat(builder, builder.load(builder.gep(start, [width]))), total)
        with cgutils.for_range(builder, width) as column:
            inputs = builder.load(vector_at(source, column.index, source_stride), align=64)
            for start, total in zip(starts, sums, strict=True):
                weight = _splat(builder, builder.load(builder.gep(start, [column.index])))
                product = builder.fmul(weight, inputs, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            value = builder.load(total)
            value = builder.select(builder.fcmp_ordered(">", value, floors), value, floors)
            builder.store(value, vector_at(target, row, target_stride), align=64)


def _type_layer(typing: Any, *args: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _emit_layer(context, builder, signature, cgutils.unpack_tuple(builder, values[0]))

    return types.none(types.StarArgTuple.from_types((*[types.intp] * 7, types.float32))), codegen


_layer: Jitted = intrinsic(_type_layer)
"""target = max(floor, weights · source + bias) for one group of lanes. Arrays come as addresses."""


@inline
def forward_into(
    network: LaneNetwork, groups: int, inputs: NDArray[float32], values: NDArray[float32]
) -> None:
    """Fill `values` from `inputs`, in the first `groups` groups of lanes."""
    sizes, last = network.sizes, len(network.sizes) - 2
    for group in range(groups):
        offset = 4 * LANE_GROUP * group
        weights = np.intp(network.parameters.ctypes.data)
        source, source_stride = np.intp(inputs.ctypes.data) + offset, LANES
        for layer in range(last + 1):
            target, stride = np.intp(network.scratch[layer & 1].ctypes.data), LANE_GROUP
            floor = float32(0)
            if layer == last:
                target, stride = np.intp(values.ctypes.data) + offset, LANES
                floor = float32(-np.inf)
            width, height = sizes[layer], sizes[layer + 1]
            _layer(weights, width, source, source_stride, height, target, stride, floor)
            weights += 4 * (width + 1) * height
            source, source_stride = target, stride


@inline
def _keep_better(lane: int, block: Record, values: NDArray[float32], action: int) -> None:
    better = (action == 0) | (values[lane] > block.score[lane])
    block.score[lane] = where(better, values[lane], block.score[lane])
    block.action[lane] = where(better, action, block.action[lane])


@inline
def best_actions(block: Record, network: LaneNetwork) -> None:
    """Set each lane's action to the network's best for its inputs. Ties go to the lowest."""
    forward_into(network, block.groups, network.inputs, network.values)
    for action in range(len(network.values)):
        each_lane(_keep_better, block, network.values[action], int32(action))
