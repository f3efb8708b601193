"""MetaSchedule: searching for schedules, keeping them, and applying the best."""

import fcntl
import os
import platform
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path

import tvm
import tvm_ffi
from tvm import relax
from tvm.s_tir import meta_schedule as ms
from tvm.target import Target

from request import RefusalError, Request, refusing
from targets import processor_name

LARGEST_ROUND = 64


def check_serialisation(kernel: tvm.IRModule) -> None:
    """MetaSchedule copies and stores kernels as JSON, so see in a child that this does not crash.

    It does when TVM 0.27.0 meets tvm-ffi 0.1.15 or later, which its wheel allows.
    """
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            tvm.ir.save_json(kernel)
        finally:
            os._exit(0)
    if os.waitpid(child, 0)[1]:
        raise RefusalError(
            f"TVM {tvm.__version__} cannot tune with apache-tvm-ffi {tvm_ffi.__version__}; run "
            f"`{sys.executable} -m pip install apache-tvm-ffi==0.1.14.post1`"
        )


@contextmanager
def open_database(request: Request, target: Target) -> Iterator[ms.Database]:
    # MetaSchedule looks a kernel up without regard to the target, so each has its own folder. On a
    # CPU, the schedules and their times hold for one count of threads.
    threads = f"-{request.threads}t" if request.device == "cpu" else ""
    folder = Path(request.database or "database", processor_name(target) + threads)
    if not request.trials and not folder.is_dir():
        yield ms.database.MemoryDatabase()
        return
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        # Records refer to kernels by line number, which two writers would mix up.
        fcntl.flock(lock, fcntl.LOCK_EX if request.trials else fcntl.LOCK_SH)
        with refusing(f"TVM cannot read the database in {folder}", "remove it or name another"):
            database = ms.database.JSONDatabase(work_dir=str(folder))
        yield database
    finally:
        os.close(lock)


def intrinsics_loader(target: Target) -> Callable[[], None]:
    """A function that needs nothing from this file, so that the builder's processes can run it.

    TVM 0.27 parses the tensor intrinsics of all targets in each of them, which takes longer than
    it allows for a build. This loads those of the one target, and marks the package as imported.
    """
    family = {"x86_64": "x86", "aarch64": "arm_cpu"}.get(platform.machine())
    wanted = "cuda" if target.kind.name == "cuda" else family

    def load() -> None:
        package = "tvm.s_tir.tensor_intrin"
        if wanted and package not in sys.modules and (spec := find_spec(package)):
            sys.modules[package] = module_from_spec(spec)
            import_module(f"{package}.{wanted}")

    return load


def search(tasks: list[ms.ExtractedTask], request: Request, database: ms.Database) -> None:
    # Time the candidates as infermeter will run them.
    os.environ["TVM_NUM_THREADS"] = str(request.threads)
    os.environ.setdefault("TVM_BIND_THREADS", "0")
    # The cost model's idle threads would spin beside them.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # Every kernel gets one round before any gets two, so a small budget must start at the top.
    tasks = sorted(
        tasks, key=lambda task: -task.weight * tvm.s_tir.analysis.estimate_tir_flops(task.mod)
    )
    per_round = max(1, min(LARGEST_ROUND, request.trials // len(tasks)))
    processors = len(os.sched_getaffinity(0))
    load_intrinsics = intrinsics_loader(tasks[0].target)
    load_intrinsics()
    contexts, weights = ms.relax_integration.extracted_tasks_to_tune_contexts(
        tasks, work_dir=".", num_threads=processors, seed=1
    )
    ms.tune_tasks(
        tasks=contexts,
        task_weights=weights,
        work_dir=".",
        # A round that has started is finished, even past this limit.
        max_trials_global=request.trials - per_round + 1,
        max_trials_per_task=request.trials,
        num_trials_per_iter=per_round,
        builder=ms.builder.LocalBuilder(
            max_workers=min(processors, per_round), timeout_sec=120, initializer=load_intrinsics
        ),
        database=database,
    )


def count_trials(task: ms.ExtractedTask, database: ms.Database) -> int:
    """Those that gave a time, in this run or an earlier one."""
    kernel = task.dispatched[0]
    if not database.has_workload(kernel):
        return 0
    return len(database.get_top_k(database.commit_workload(kernel), len(database)))


def tune(module: tvm.IRModule, target: Target, request: Request) -> tuple[tvm.IRModule, str]:
    """Return the module with its best known schedules, and a label; no label if none is known."""
    tasks = ms.relax_integration.extract_tasks(module, target)
    if not tasks:
        return module, ""
    check_serialisation(tasks[0].mod)
    with open_database(request, target) as database:
        if request.trials:
            with refusing("MetaSchedule failed", "compile without tuning"):
                search(tasks, request, database)
        trials = [count_trials(task, database) for task in tasks]
        if request.trials and not any(trials):
            raise RefusalError("no schedule that MetaSchedule tried ran; raise --tune-trials")
        if not any(trials):
            return module, ""
        with database:
            module = relax.transform.MetaScheduleApplyDatabase()(module)
    total = f"{sum(trials)} trial{'s' if sum(trials) > 1 else ''}"
    return module, f"MetaSchedule {total}, {sum(map(bool, trials))} of {len(tasks)} kernels tuned"
