"""One function for each command. Those that give a result warn of cases that did not run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _executable
from ._arguments import File, Model, as_list, is_module, positional, staging
from ._embedding import torch_variables
from ._errors import GateError, InputError, RunError
from ._result import Fields, Result
from ._running import checked, execute, execute_for_json, run_command


def _run(
    command: str, models: list[Any], options: Mapping[str, Any], baseline: bool = False
) -> Result:
    options = dict(options)
    with staging() as stage:
        if any(map(is_module, models)):
            from ._torch import stage_modules

            models = stage_modules(models, options, stage, baseline)
        elif options.pop("example_inputs", None) is not None:
            raise InputError("example_inputs is for a torch.nn.Module; pass arrays as inputs")
        for index, model in enumerate(models):
            if isinstance(model, Result):
                models[index] = model.save(stage.place("AB"[index % 2], ".json"))
        operands = [stage.model(model) for model in models]
        result = run_command(command, operands, options, stage)
    # A search is expected to meet candidates that cannot run.
    return result if command == "tune" else checked(result)


def _write(command: str, models: list[Any], output: File, options: Mapping[str, Any]) -> Path:
    with staging() as stage:
        stage.takes_shape_ranges = command == "compile"
        operands = [positional(stage.model(model)) for model in models]
        words = [command, *operands, *stage.flags({"output": output, **options})]
        _executable.require_success(*execute(words, stage))
    return Path(output)


def bench(models: Model | Iterable[Model], *, baseline: bool = True, **options: Any) -> Result:
    """Measure every combination of the models and the axes.

    A `torch.nn.Module` needs `example_inputs`, and gets a row for eager PyTorch unless `baseline`
    is false.
    """
    return _run("bench", as_list(models), options, baseline)


def compare(a: Model | Result, b: Model | Result, **options: Any) -> Result:
    """Say in `comparison` whether B is faster than A.

    Raise GateError unless B is shown to be within `max_slowdown` and `max_difference`.
    """
    return _run("compare", [a, b], options)


def evaluate(
    models: Model | Iterable[Model],
    data: Any,
    labels: Any = None,
    *,
    baseline: bool = True,
    **options: Any,
) -> Result:
    """Measure accuracy beside the time. Data and labels are files or arrays."""
    options = {"data": data, "labels": labels, **options}
    return _run("eval", as_list(models), options, baseline)


def profile(model: Model, **options: Any) -> Result:
    """Measure the time of each operator, which is in each row's `kernels`."""
    return _run("profile", [model], options)


def calibrate(output: File, **options: Any) -> Path:
    """Build this machine's device profile, and return its path."""
    return _write("calibrate", [], output, options)


def compile(model: Model, output: File, **options: Any) -> Path:
    """Save a model in a runtime's own compiled form, and return the path."""
    return _write("compile", [model], output, options)


def backends(**options: Any) -> Fields:
    """List the runtimes. With `check=True`, test every device, and raise GateError if one fails."""
    with staging() as stage:
        if options.get("check"):
            stage.variables.update(torch_variables())
        status, messages, document = execute_for_json(["backends", *stage.flags(options)], stage)
        if status == _executable.GATE_FAILED:
            failed = [
                f"{check['backend']} on {check['device']}, {case['name']}: {case['detail']}"
                for check in document["checks"]
                for case in check["cases"]
                if case["status"] == "failed"
            ]
            raise GateError("; ".join(failed) or "a runtime failed to start")
        if status != 0:
            raise RunError(
                "; ".join(_executable.errors_in(messages)) or "no device could be checked"
            )
        return Fields(document)


def predict(
    models: Model | Iterable[Model], profile: File | Iterable[File], **options: Any
) -> Result:
    """Predict latency from profiles, which are files or built-in names. For loops see Predictor."""
    return _run("predict", as_list(models), {"profile": as_list(profile), **options})


def tune(model: Model, output: File, **options: Any) -> Result:
    """Find the fastest configuration, and write it to the folder `output`.

    Raise GateError, whose result holds the nearest, when nothing meets the limits.
    """
    return _run("tune", [model], {"output": output, **options})
