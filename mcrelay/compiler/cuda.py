"""A kernel on an NVIDIA GPU, with one network a thread.

A thread runs the same code as the processor would, translated for blocks of one lane. LLVM makes
PTX of it, and numba-cuda links that, and moves the memory.
"""

import functools
import re
import threading
import warnings
from typing import Any

import numpy as np
from llvmlite import binding
from numpy.typing import NDArray

from mcrelay.compiler import machine
from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.kernel import MOST_STEPS
from mcrelay.compiler.program import Entry
from mcrelay.errors import ModelError, SettingError, optional

_OLDEST_GPU = "sm_75"
"""The linker makes code for the one at hand."""
_THREADS_A_BLOCK, _MOST_LOCAL_BYTES = 128, 2**14
_LOCK = threading.Lock()

_THREAD = """
define i32 @play(ptr %home, i64 %steps, ptr %inputs, ptr %fault) {{
%copy = alloca [{copied} x i8], align 8
call void @llvm.memcpy(ptr align 8 %copy, ptr align 8 %home, i64 {copied}, i1 false)
%status = call i32 @kernel(ptr {block}, i64 0, i64 1, i64 %steps, ptr %inputs, ptr %inputs,
                           ptr %fault) alwaysinline
call void @llvm.memcpy(ptr align 8 %home, ptr align 8 %copy, i64 {copied}, i1 false)
ret i32 %status
}}
"""
_IN_THE_C_LIBRARY = re.compile(r"declare double @(\w+)\((.*)\)")


def ptx_of(text: str, block_bytes: int) -> str:
    """With the function `play`. A thread works on a copy of its network, so in its registers."""
    fits = block_bytes <= _MOST_LOCAL_BYTES
    text += _THREAD.format(copied=block_bytes if fits else 0, block="%copy" if fits else "%home")
    for name, _ in _IN_THE_C_LIBRARY.findall(text):
        text = text.replace(f"@{name}(", f"@outside_{name}(")
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target = binding.Target.from_triple("nvptx64-nvidia-cuda")
    gpu = target.create_target_machine(_OLDEST_GPU, opt=3, codemodel="default")
    text = text.replace("define i32 @kernel", "define internal i32 @kernel")
    return str(gpu.emit_assembly(machine.optimised(text, gpu)))


@functools.cache
def driver() -> Any:
    """`numba.cuda`, if there is a GPU to use it on."""
    optional("numba_cuda", "cuda")
    from numba import cuda

    if not cuda.is_available():
        raise SettingError("device", "cuda", "finds no NVIDIA GPU with a working driver")
    return cuda


def _library_function(name: str, parameters: str) -> str:
    from numba.cuda import libdevice

    function = getattr(libdevice, name)
    wrapper = (lambda x, y: function(x, y)) if "," in parameters else (lambda x: function(x))
    signature = f"float64({parameters.replace('double', 'float64')})"
    options = {"device": True, "abi": "c", "abi_info": {"abi_name": f"outside_{name}"}}
    return str(driver().compile_ptx_for_current_device(wrapper, signature, **options)[0])


@functools.lru_cache(64)
def _launcher(text: str, block_bytes: int) -> Any:
    cuda = driver()
    parts = [_library_function(*each) for each in _IN_THE_C_LIBRARY.findall(text)]
    sources = [cuda.PTXSource(each.encode()) for each in (ptx_of(text, block_bytes), *parts)]
    play = cuda.declare_device("play", "int32(int64, int64, int64, int64)", sources, abi="c")

    def play_all(steps: Any, failed: Any, memory: int, inputs: int, fault: int) -> None:
        network = cuda.grid(1)
        left = steps[network] if network < len(steps) else 0
        while left > 0:
            now = min(left, MOST_STEPS)
            status = play(memory + network * block_bytes, now, inputs, fault)
            if status > 0:
                cuda.atomic.min(failed, 0, network)
                return
            left -= now + status

    return cuda.jit("void(int64[::1], int64[::1], int64, int64, int64)")(play_all)


def _address(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


class OnGpu:
    """Runs one entry of some blocks of one lane. Between calls, their own memory is the truth."""

    def __init__(self, blocks: Blocks, entry: Entry) -> None:
        cuda, program = driver(), blocks.program
        self._blocks, self._entry = blocks, entry
        self._tables: list[Any] = []
        with _LOCK:
            self._launch = _launcher(program.kernels[entry].text, program.layout.size)
        self._inputs = cuda.to_device(np.frombuffer(blocks.inputs(self._upload), np.uint8).copy())
        self._fault = cuda.device_array(program.fault_rows, np.int64)
        self._memory = cuda.device_array(blocks.memory.nbytes, np.uint8)

    def _upload(self, table: NDArray[Any]) -> int:
        self._tables.append(driver().to_device(table.view(np.uint8).ravel().copy()))
        return _address(self._tables[-1])

    def run(self, steps: NDArray[np.int64]) -> None:
        """Each network plays its own number of steps."""
        cuda, count, memory = driver(), len(steps), self._blocks.memory.view(np.uint8)
        self._memory.copy_to_device(memory)
        failed, rooms = cuda.to_device(np.full(1, count)), (self._memory, self._inputs, self._fault)
        with _LOCK, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # a short run leaves much of it idle
            launch = self._launch[-(-count // _THREADS_A_BLOCK), _THREADS_A_BLOCK]
        launch(on_device := cuda.to_device(steps), failed, *map(_address, rooms))
        if (first := int(failed.copy_to_host()[0])) < len(on_device):
            # The processor meets the same fault, and can show its line and values.
            self._blocks.run(self._entry, int(steps[first]), range(first, first + 1))
            raise ModelError("the model meets a fault on the GPU alone; run it with --device cpu")
        self._memory.copy_to_host(memory)
