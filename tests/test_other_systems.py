"""Machine code for the systems that users have, as far as it can be checked on this one."""

import re

import pytest
from llvmlite import binding
from programs import small

from mcrelay.compiler import machine
from mcrelay.methods.deployment import deploy_function
from mcrelay.methods.replicas import program_of
from mcrelay.model import slot

ALWAYS_THERE = {"memset", "memcpy", "bzero", "chkstk"}


@pytest.mark.parametrize(
    ("triple", "processor"),
    [
        ("x86_64-pc-windows-msvc-elf", "haswell"),
        ("x86_64-apple-darwin", "haswell"),
        ("arm64-apple-darwin", "apple-m1"),
    ],
)
def test_a_kernel_with_a_large_frame_calls_only_what_every_process_has(triple, processor):
    model = small("a = [x] * 500\na[i] = 0\nself.count('c', a[int(x * 499)])")
    text = program_of(deploy_function(None, model)).kernels[slot.play_slot].text
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        target = binding.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip("this LLVM was built without that processor")
    other = target.create_target_machine(processor, codemodel="small")
    code = other.emit_assembly(machine.optimised(text, other))
    called = re.findall(r"^\s+(?:callq?|bl)\s+_*(\S+)", code, re.MULTILINE)
    assert "kernel:" in code and {name.strip('"').split("@")[0] for name in called} <= ALWAYS_THERE
