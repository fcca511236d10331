"""A query as a function for users' own Numba loops: it plays the lanes' code in a single lane."""

from typing import Any

import numpy as np
from numba import njit

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.jit import Jitted, inlined
from mcrelay.errors import InputError
from mcrelay.methods.queries import NONE_ALLOWED, Argument, Query, is_within

_MOST_ARGUMENTS = 4
_IN_USE: list[Any] = []
"""A user's compiled loop has the addresses of a policy's arrays, and no reference to them."""

_is_within = inlined(is_within)


@inlined
def _ignore(block: Any, array: Any) -> None:
    pass


def _putter(argument: Argument, blocks: Blocks) -> Jitted:
    """A function that checks an array, and copies it into a block of floats."""
    name, shape, _, low, high, is_whole, default = argument
    dtype, offset = blocks.program.layout.fields[name]
    first, needs = offset // dtype.base.itemsize, argument.needs
    end = first + dtype.itemsize // dtype.base.itemsize

    @inlined
    def put(block: Any, array: Any) -> None:
        if array is None:
            if default is None:
                raise InputError(needs)
            for index in range(first, end):
                block[index] = default or 0
        elif array.shape != shape:
            raise InputError(needs)
        else:
            for index, value in enumerate(array.flat):
                if not _is_within(np.float64(value), low, high, is_whole):
                    raise InputError(needs)
                block[first + index] = value

    return put


def jitted(query: Query) -> Jitted:
    """Gives the action for one case. Each call has a block of its own, so threads may share it."""
    blocks = query.blocks(1, width=1)
    _IN_USE.append((query, blocks))
    real = np.float32 if query.model.single_precision else np.float64
    size = -(-blocks.memory.nbytes // np.dtype(real).itemsize)
    answer = blocks.program.layout.fields[query.answer][1] // 4
    # Numba will neither cache nor pickle a caller of a ctypes function, as suits these addresses.
    call = blocks.program.kernels[query.entry].call
    inputs, notes, fault = map(np.uintp, blocks.call_of(query.entry)[-3:])
    putters = [_putter(argument, blocks) for argument in query.arguments]
    put_a, put_b, put_c, put_d = putters + [_ignore] * (_MOST_ARGUMENTS - len(putters))

    @njit(nogil=True)
    def act(a: Any, b: Any = None, c: Any = None, d: Any = None) -> int:
        block = np.zeros(size, real)
        put_a(block, a)
        put_b(block, b)
        put_c(block, c)
        put_d(block, d)
        call(block.ctypes.data, 0, 1, 1, inputs, notes, fault)
        action = block.view(np.int32)[answer]
        if action < 0:
            raise InputError(NONE_ALLOWED)
        return np.int64(action)  # type: ignore[return-value]

    return act
