"""How this package's scalar code is compiled by Numba, and cached."""

import contextlib
import functools
import glob
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import njit, types
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

import mcrelay.kernels.jitted  # noqa: F401 - so that kernels can call the plain rules
from mcrelay.compiler import cache

Jitted = Any
"""A Numba dispatcher, whose argument types are known only when it is compiled."""

# Python's error model checks each division for zero, which stops the vectoriser.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_NOT_COMPILED = ("cli", "figures", "paper", "results", "storage", "study")

inlined: Callable[..., Jitted] = functools.partial(njit, forceinline=True, _nrt=True, **_OPTIONS)
"""Compiles a function into each of its callers."""

inline: Callable[..., Jitted] = njit(
    forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
)
"""Likewise, for code that only kernels call. It allocates nothing and counts no references."""


@functools.cache
def _source_checksum() -> int:
    package = Path(__file__).parents[1]
    sources = sorted(
        path for path in package.rglob("*.py") if path.parent.name not in _NOT_COMPILED
    )
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


class _KeyedFiles:
    """In place of Numba's index, which can come to point a new key at an old file."""

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = Path(folder), name

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._name}.{_source_checksum():08x}.{cache.digest(key)}.nbc"

    def load(self, key: str) -> Any:
        content = cache.load(self._path(key))
        return content and pickle.loads(content)

    def save(self, key: str, code: Any) -> None:
        for other in self._folder.glob(f"{glob.escape(self._name)}.*.nbc"):
            if f".{_source_checksum():08x}." not in other.name:  # of an earlier version
                other.unlink(missing_ok=True)
        cache.save(self._path(key), serialize.dumps(code))


class _SourceKeyedCache(FunctionCache):
    """Numba's own key misses edits to callees, and never matches a closure over a jitted one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _KeyedFiles(self.cache_path, self._impl.filename_base)

    def _index_key(self, sig: Any, codegen: Any) -> str:
        return repr((sig, codegen.magic_tuple(), numba.__version__))

    def _guard_against_spurious_io_errors(self) -> Any:
        return contextlib.suppress(OSError)  # a full disk costs a compilation, not the run


def kernel(function: Callable[..., Any], variant: str = "", **options: Any) -> Jitted:
    """Compile an entry point that releases the GIL and is cached on disk.

    For a closure, `variant` must name everything that it closes over.
    """
    if variant:
        function.__qualname__ = f"{function.__name__}_{variant}"
    compiled: Jitted = njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS, **options)(function)
    with contextlib.suppress(RuntimeError):  # raised where no cache folder is writable
        compiled._cache = _SourceKeyedCache(function)
    return compiled


borrowing_kernel: Callable[..., Jitted] = functools.partial(kernel, _nrt=False)
"""For one that allocates nothing: counting references to its arrays can outweigh its work."""


def _call_kernel(typing: Any, call: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(call)(context, builder, values[0]).data
        address, *arguments = (
            builder.load(builder.gep(start, [ir.IntType(32)(i)])) for i in range(8)
        )
        kind = ir.FunctionType(ir.IntType(32), [each.type for each in arguments])
        return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)

    return types.int32(call), codegen


call_kernel: Jitted = intrinsic(_call_kernel)
"""Runs one of the lanes' kernels, given `Blocks.call_of`. Gives 0, or the number of a fault."""
