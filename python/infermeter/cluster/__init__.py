"""Sweeps over an existing Ray cluster, merged into one result. It needs the `ray` extra."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._arguments import staging
from .._errors import GateError, InputError, RunError, needing_extra
from .._result import Result, check_destination
from .._running import checked
from .._values import File, OnnxModel, as_list
from ._job import Job, Outcome, Packer
from ._merge import merge

__all__ = ["Job", "bench", "evaluate", "run"]

Models = Iterable["OnnxModel | Iterable[OnnxModel]"]

_SETTINGS = ("address", "json", "retries", "shared_files", "wait")


def run(
    jobs: Iterable[Job],
    *,
    address: str | None = None,
    json: File | None = None,
    retries: int = 3,
    shared_files: bool = False,
    wait: float = 600,
) -> Result:
    """Run each job on one node, and return their rows in the order of the jobs.

    `address` is Ray's, unless this process is connected already. `json` is saved after each job.
    A job whose node is lost starts again, up to `retries` times. Files are sent to the nodes,
    unless `shared_files` says that they see the same paths. A job fails when no node has offered
    its resources for `wait` seconds, which leaves an autoscaler the time to start one.
    """
    jobs = list(jobs)
    with needing_extra("ray"):
        from ._dispatch import Dispatcher, connected
    if not jobs:
        raise InputError("there is no model to measure")
    if json is not None:
        check_destination(json)
    outcomes: dict[int, Outcome] = {}
    with staging() as stage:
        packer = Packer(stage, shared_files)
        parcels = [packer.pack(job) for job in jobs]
        with connected(address):
            dispatcher = Dispatcher(parcels, retries, wait)
            for index, outcome in dispatcher.outcomes():
                outcomes[index] = outcome
                if json is not None and any(each.document for each in outcomes.values()):
                    merge(parcels, outcomes, dispatcher.warnings).save(json)

    ended = [outcomes[index] for index in range(len(jobs))]
    if all(outcome.is_refused for outcome in ended):
        raise InputError(ended[0].problem)
    result = merge(parcels, outcomes, dispatcher.warnings)
    if gates := [outcome.problem for outcome in ended if outcome.fails_gate]:
        raise GateError("; ".join(gates), result)
    # A gate must not pass on the comparisons that happened to run.
    for job, outcome in zip(jobs, ended, strict=True):
        if job.command == "compare" and outcome.problem:
            raise RunError(outcome.problem, result)
    return checked(result)


def bench(
    models: Models, *, resources: Mapping[str, float] | None = None, **options: Any
) -> Result:
    """`infermeter.bench`, with one job for each model, or for each list of models to compare.

    It takes the keyword arguments of `run` too.
    """
    return _sweep("bench", models, resources, options)


def evaluate(
    models: Models,
    data: Any,
    labels: Any = None,
    *,
    resources: Mapping[str, float] | None = None,
    **options: Any,
) -> Result:
    """`infermeter.evaluate`, in the same way."""
    return _sweep("eval", models, resources, {"data": data, "labels": labels, **options})


def _sweep(
    command: str, models: Models, resources: Mapping[str, float] | None, options: dict[str, Any]
) -> Result:
    settings = {key: options.pop(key) for key in _SETTINGS if key in options}
    jobs = [Job(each, command=command, resources=resources, **options) for each in as_list(models)]
    return run(jobs, **settings)
