"""From LLVM's intermediate language to machine code, which is kept on disk."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import binding

from mcrelay.compiler import cache

_MOST_FILES = 2000
_LOCK = threading.Lock()
_LOADED: dict[str, Any] = {}


class Processor(NamedTuple):
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def width(self) -> int:
        """The lanes of a block: two registers of them, so that one works while the other waits."""
        return 32 if self.has("avx512f") else 16

    @property
    def counts_leading_zeros(self) -> bool:
        return self.has("avx512cd") or not binding.get_process_triple().startswith("x86")


@functools.cache
def processor() -> Processor:
    """The one that Numba would compile for."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name != "generic":
        with contextlib.suppress(RuntimeError):  # raised where LLVM cannot tell
            features = binding.get_host_cpu_features().flatten()
    return Processor(name or binding.get_host_cpu_name(), features or "")


def _target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    name, features = processor()
    if processor().has("avx512bw"):  # with it, the masks of two registers are joined and split
        features += ",-avx512bw"
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, 3, relocation, "jitdefault", jit=True)


def _module(text: str, machine: Any) -> Any:
    module = binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def optimised(text: str, machine: Any) -> Any:
    module = _module(text, machine)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module


@contextlib.contextmanager
def _in_written_order() -> Iterator[None]:
    """LLVM would finish one register's sums before the other's. Taking turns is faster."""
    binding.set_option("", "-enable-misched=false")
    try:
        yield
    finally:
        binding.set_option("", "-enable-misched=true")


def _folder() -> Path:
    """Where Numba keeps its own."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "mcrelay-lanes")
    beside = Path(__file__).parent
    if os.access(beside, os.W_OK):
        return beside / "__pycache__" / "lanes"
    return Path(os.path.expanduser("~"), ".cache", "mcrelay", "lanes")


def _machine_code(text: str, key: str) -> bytes:
    path = _folder() / f"{key}.o"
    if code := cache.load(path):
        return code
    machine = _target_machine()
    module = optimised(text, machine)
    with _in_written_order():
        code = bytes(machine.emit_object(module))
    cache.save(path, code)
    with contextlib.suppress(OSError):
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()
    return code


def address_of(text: str, name: str) -> int:
    """That of a function in a module. The text is its own key, so no stale code can be found."""
    key = cache.digest(
        repr((text, processor(), binding.llvm_version_info, binding.get_process_triple()))
    )
    with _LOCK:
        if key not in _LOADED:
            code, machine = _machine_code(text, key), _target_machine()
            engine = binding.create_mcjit_compiler(_module("", machine), machine)
            engine.add_object_file(binding.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _LOADED[key] = engine, code
        return int(_LOADED[key][0].get_function_address(name))
