"""MetaSchedule: searching for schedules, keeping them, and applying the best."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tvm
from tvm import relax
from tvm.s_tir import meta_schedule as ms
from tvm.target import Target

from request import RefusalError, Request, refusing
from targets import processor_name

LARGEST_ROUND = 64


@contextmanager
def open_database(request: Request, target: Target) -> Iterator[ms.Database]:
    # MetaSchedule looks a kernel up without regard to the target, so each has its own folder.
    folder = Path(request.database or "database", processor_name(target))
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


def search(tasks: list[ms.ExtractedTask], request: Request, database: ms.Database) -> None:
    # Time the candidates as infermeter will run them.
    os.environ["TVM_NUM_THREADS"] = str(request.threads)
    os.environ.setdefault("TVM_BIND_THREADS", "0")
    # Every kernel gets one round before any gets two, so a small budget must start at the top.
    tasks = sorted(
        tasks, key=lambda task: -task.weight * tvm.s_tir.analysis.estimate_tir_flops(task.mod)
    )
    per_round = max(1, min(LARGEST_ROUND, request.trials // len(tasks)))
    contexts, weights = ms.relax_integration.extracted_tasks_to_tune_contexts(
        tasks, work_dir=".", num_threads=len(os.sched_getaffinity(0)), seed=1
    )
    ms.tune_tasks(
        tasks=contexts,
        task_weights=weights,
        work_dir=".",
        # A round that has started is finished, even past this limit.
        max_trials_global=request.trials - per_round + 1,
        max_trials_per_task=request.trials,
        num_trials_per_iter=per_round,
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
    with open_database(request, target) as database:
        if request.trials and tasks:
            with refusing("MetaSchedule failed", "compile without tuning"):
                search(tasks, request, database)
        trials = [count_trials(task, database) for task in tasks]
        if request.trials and tasks and not any(trials):
            raise RefusalError("no schedule that MetaSchedule tried ran; raise --tune-trials")
        if not any(trials):
            return module, ""
        with database:
            module = relax.transform.MetaScheduleApplyDatabase()(module)
    total = f"{sum(trials)} trial{'s' if sum(trials) > 1 else ''}"
    return module, f"MetaSchedule {total}, {sum(map(bool, trials))} of {len(tasks)} kernels tuned"
