"""From a Relax module to a shared library and its source."""

import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import tvm
from tvm import relax
from tvm.relax.backend.cpu_generic import pipeline as cpu_pipeline
from tvm.relax.backend.cuda import pipeline as cuda_pipeline
from tvm.target import Target

from importing import PRECISIONS, Imported, computed_precision, count_kernels, import_model
from lineage import Call, list_calls
from request import RefusalError, Request, refusing
from targets import make_target, needed_cpu_flags, processor_name
from tuning import tune

# For each device: the kind of module that holds the kernels, and its formats by file name.
SOURCES = {
    "cpu": ("llvm", {"model.ll": "ll", "model.s": "asm"}),
    "cuda": ("cuda", {"model.cu": "cuda"}),
}
# LLVM's output names the module so near its start, and CUDA source is given the same mark.
SOURCE_MARK = "TVMMod"


def find_compiler() -> list[str]:
    for name in (os.environ.get("CC", ""), "cc", "gcc", "clang"):
        if (command := shlex.split(name)) and shutil.which(command[0]):
            return command
    raise RefusalError("TVM needs a C compiler to link its library; install gcc, or set CC")


def link(compiler: list[str], output: str, objects: list[str], options: Sequence[str] = ()) -> None:
    command = [*compiler, "-shared", "-fPIC", *options, "-o", output, *objects, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise OSError(f"{compiler[0]} could not link the library: {' '.join(done.stderr.split())}")
    forget_search_paths(command, Path(output))


def forget_search_paths(command: list[str], library: Path) -> None:
    """Take out the folders of this machine that the compiler adds unasked, as conda's does.

    The library is handed on, and needs only the system's C libraries.
    """
    steps = subprocess.run([*command, "-###"], capture_output=True, check=False).stderr
    folders = re.findall(rb'-rpath"?[ =]"?(/[^\s"]+)', steps)
    if not folders:
        return
    listed = b":".join(dict.fromkeys(folders))
    data = library.read_bytes()
    library.write_bytes(data.replace(b"\0" + listed + b"\0", bytes(len(listed) + 2)))


def lower(
    imported: Imported, target: Target, request: Request
) -> tuple[tvm.IRModule, str, list[Call]]:
    """TVM's default pipeline for the target, with tuning after its fusion.

    Also gives a label for the pipeline, and the kernels that the module calls.
    """
    pipeline = cpu_pipeline if request.device == "cpu" else cuda_pipeline
    legalize = pipeline.legalize_passes(target)
    steps = [step.info.name for step in legalize]
    grouping, fused = steps.index("FuseOps"), 1 + steps.index("FuseTIR")
    before = [
        # Batch normalisation fuses with its neighbours only once it is split up.
        relax.transform.DecomposeOpsForInference(),
        relax.transform.CanonicalizeBindings(),
        *pipeline.library_dispatch_passes(target),
        *legalize[:grouping],
    ]
    fusion = [*legalize[grouping + 1 : fused], relax.transform.DeadCodeElimination()]
    after = legalize[fused:] + pipeline.dataflow_lower_passes(target)
    label = ""
    with target:
        plain = tvm.transform.Sequential(before)(imported.module)
        grouped = legalize[grouping](plain)
        calls = list_calls(plain, grouped, imported.names)
        module = tvm.transform.Sequential(fusion)(grouped)
        if request.trials or request.database:
            module, label = tune(module, target, request)
        module = tvm.transform.Sequential(after + pipeline.finalize_passes(target))(module)
    untuned = "unscheduled" if request.device == "cpu" else "default GPU schedules"
    return module, f"fused, {label or untuned + ' (untuned)'}", calls


def check_native(executable: relax.VMExecutable) -> None:
    """Some operators become calls of NumPy, which a deployed library cannot make."""
    if names := sorted(set(re.findall(r"\brelax\.run\.(\w+)", executable.as_text()))):
        raise RefusalError(
            f"TVM runs {', '.join(names)} only through Python; use another --backend"
        )


def check_source_folder(request: Request) -> None:
    for name in SOURCES[request.device][1]:
        path = Path(request.source_folder) / name
        opening = path.read_bytes()[:4096] if path.is_file() else b""
        if opening and SOURCE_MARK.encode() not in opening:
            raise RefusalError(
                f"'{path}' exists and is not source that TVM generated, so it would be lost; "
                "name another folder, or remove it"
            )


def write_source(module: tvm.runtime.Module, request: Request) -> None:
    kind, formats = SOURCES[request.device]
    holders = module._collect_from_import_tree(lambda each: each.kind == kind)
    if not holders:
        raise RefusalError("TVM made no kernel for this model, so there is no source to emit")
    folder = Path(request.source_folder)
    folder.mkdir(parents=True, exist_ok=True)
    mark = f"// {SOURCE_MARK}, generated by TVM\n" if kind == "cuda" else ""
    for name, source_format in formats.items():
        source = "\n".join(holder.inspect_source(source_format) for holder in holders)
        (folder / name).write_text(mark + source)


def has_parallel_loop(library: Path) -> bool:
    return b"__TVMBackendParallelLaunch" in library.read_bytes()


def build(request: Request) -> dict[str, object]:
    """Write the library and the source that were asked for, and describe the library."""
    if request.source_folder:
        check_source_folder(request)
    compiler = find_compiler() if request.library else []
    target = make_target(request)
    imported = import_model(request)
    with refusing("TVM cannot compile the model"):
        module, label, calls = lower(imported, target, request)
        with target:
            executable = relax.build(module, target, relax_pipeline=None)
    check_native(executable)
    if request.source_folder:
        write_source(executable.mod, request)
    if request.library:
        executable.export_library(request.library, fcompile=partial(link, compiler))
    kernels = count_kernels(imported.module)
    return {
        "version": tvm.__version__,
        "device": request.device,
        "target": str(target),
        "processor": processor_name(target),
        "machine": platform.machine(),
        "cpu_flags": needed_cpu_flags(request, target),
        "pipeline": label,
        "parallel": bool(request.library) and has_parallel_loop(Path(request.library)),
        "precision": computed_precision(request.precision, kernels),
        "kernels_by_precision": kernels,
        "calls": [
            {
                "symbol": call.symbol,
                "values": call.values,
                "precision": PRECISIONS.get(call.type, ""),
            }
            for call in calls
        ],
        "inputs": imported.inputs,
        "outputs": imported.outputs,
    }
