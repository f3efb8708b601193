"""The TVM target for a request, and the instructions that its code may use."""

import re
from pathlib import Path

import tvm
from tvm.target import Target, codegen

from request import RefusalError, Request, refusing

# LLVM's names, and Linux's, for the extensions that a compiler uses without being told to.
CPU_FLAGS = {
    **{name: name for name in ("ssse3", "sse4a", "popcnt", "movbe", "bmi2", "tbm", "xop", "gfni")},
    **{name: name for name in ("avx", "avx2", "fma", "fma4", "f16c")},
    **{f"avx512{name}": f"avx512{name}" for name in ("f", "bw", "cd", "dq", "vl", "ifma", "vbmi")},
    **{
        f"avx512{name}": f"avx512_{name}"
        for name in ("vbmi2", "vnni", "bitalg", "vpopcntdq", "bf16", "fp16")
    },
    "sse3": "pni",
    "sse4.1": "sse4_1",
    "sse4.2": "sse4_2",
    "lzcnt": "abm",
    "bmi": "bmi1",
    "avxvnni": "avx_vnni",
    "avxifma": "avx_ifma",
    **{name: name for name in ("sve", "sve2", "i8mm", "bf16")},
    "dotprod": "asimddp",
    "fullfp16": "asimdhp",
}


def cpu_target(request: Request) -> Target:
    mcpu = request.mcpu or codegen.llvm_get_system_cpu()
    # TVM would fall back to a generic processor.
    if not codegen.llvm_is_valid_cpu(mcpu, codegen.llvm_get_system_triple()):
        raise RefusalError(
            f"LLVM knows no processor {mcpu!r}; leave out the option tvm:mcpu, or name one "
            f"such as {codegen.llvm_get_system_cpu()!r}"
        )
    settings = {"kind": "llvm", "mcpu": mcpu, "num-cores": request.threads}
    if request.mcpu:
        return Target(settings)
    # A virtual machine can hide what its model of processor has, and LLVM may not know the model.
    assumed = codegen.llvm_get_cpu_features(Target(settings))
    host = tvm.get_global_func("tvm.codegen.llvm.GetHostCPUFeatures")()
    corrections = sorted(
        ("+" if present else "-") + name
        for name, present in host.items()
        if name in CPU_FLAGS and bool(present) != (name in assumed)
    )
    return Target({**settings, "mattr": corrections} if corrections else settings)


def make_target(request: Request) -> Target:
    host = cpu_target(request)
    if request.device == "cpu":
        return host
    # The tuner needs these limits, which hold on every CUDA device.
    limits = {"max_threads_per_block": 1024, "max_shared_memory_per_block": 48 * 1024}
    with refusing(f"TVM cannot compile for {request.arch!r}", "check the option tvm:arch"):
        return Target({"kind": "cuda", "arch": request.arch, **limits}, host=host)


def processor_name(target: Target) -> str:
    return str(target.attrs["arch" if target.kind.name == "cuda" else "mcpu"])


def needed_cpu_flags(request: Request, target: Target) -> list[str]:
    """The flags that /proc/cpuinfo must list wherever the code is to run."""
    features = codegen.llvm_get_cpu_features(target.host or target)
    flags = {CPU_FLAGS[name] for name in features if name in CPU_FLAGS}
    if not request.mcpu:
        # An old kernel leaves out extensions that the processor has.
        flags &= set(re.findall(r"\w+", Path("/proc/cpuinfo").read_text()))
    return sorted(flags)
