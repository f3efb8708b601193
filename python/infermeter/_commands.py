"""One function for each command. Those that give a result warn of cases that did not run."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, overload

from . import _executable
from ._arguments import Stage, positional, spell, staging
from ._errors import CommandWarning, GateError, InputError, RunError
from ._executable import Ended
from ._fields import Answer, Compilation, Conversion, Inspection, Written
from ._outline import outline
from ._result import Result, stage_result
from ._running import execute, run_words, warn
from ._values import File, Model, as_list, is_a, is_module

_Written = TypeVar("_Written", bound=Written)


def _words(
    command: str,
    models: list[Any],
    options: Mapping[str, Any],
    stage: Stage,
    baseline: bool = False,
) -> list[str]:
    """Put what is in memory into files, and return the command line."""
    options = dict(options)
    if any(map(is_module, models)):
        from ._torch import stage_modules

        models = stage_modules(command, models, options, stage, baseline)
    elif options.pop("example_inputs", None) is not None:
        raise InputError("example_inputs is for a torch.nn.Module; pass arrays as inputs")
    for index, model in enumerate(models):
        if isinstance(model, Result):
            name = "AB"[index] if command == "compare" else "result"
            models[index] = stage_result(model, name, stage)
    stage.takes_shape_ranges = command == "compile"
    return [command, *map(positional, stage.models(models)), *stage.flags(options)]


def _run(
    command: str, models: list[Any], options: Mapping[str, Any], baseline: bool = False
) -> Result:
    if options.get("resume") and not options.get("json"):
        raise InputError("resume needs json, the file that holds the earlier result")
    with staging() as stage:
        words = _words(command, models, options, stage, baseline)
        # A search is expected to meet candidates that cannot run.
        return run_words(words, stage, checks=command != "tune")


def _ask(
    command: str, operands: list[Any], options: Mapping[str, Any], wants_json: bool = True
) -> Ended:
    with staging() as stage:
        words = _words(command, operands, options, stage)
        return execute(words, stage, wants_json).require_success()


def _answer(ended: Ended) -> Answer:
    return Answer(json.loads(ended.json), ended.shown())


def _write(
    kind: type[_Written], command: str, models: list[Any], output: File, options: Mapping[str, Any]
) -> _Written:
    ended = _ask(command, models, {"output": output, **options})
    # Few callers print a path, so its warnings would go unseen.
    for warning in ended.said("warning"):
        warn(warning, CommandWarning)
    document = _answer(ended)
    written = kind(document.get("output") or output)
    written.document = document
    return written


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
    """Measure accuracy beside the time. Data is a file, arrays, or any stream of samples."""
    options = {"data": data, "labels": labels, **options}
    return _run("eval", as_list(models), options, baseline)


def profile(model: Model, **options: Any) -> Result:
    """Measure the time of each operator, which is in each row's `kernels`."""
    return _run("profile", [model], options)


def inspect(model: Model | Iterable[Model], **options: Any) -> Inspection:
    """Show a model's inputs, outputs, operators, parameters, FLOPs and hazards. Nothing is run."""
    ended = _ask("inspect", as_list(model), options)
    return Inspection(json.loads(ended.json), ended.shown())


def convert(model: Model, output: File, **options: Any) -> Conversion:
    """Write a checked ONNX file at another `batch` or `precision`, and return its path."""
    return _write(Conversion, "convert", [model], output, options)


def compile(model: Model, output: File, **options: Any) -> Compilation:
    """Save a model in a runtime's own compiled form, and return the path."""
    return _write(Compilation, "compile", [model], output, options)


def calibrate(output: File, **options: Any) -> Written:
    """Build this machine's device profile, and return its path."""
    return _write(Written, "calibrate", [], output, options)


def backends(**options: Any) -> Answer:
    """List the runtimes. With `check=True`, test every device, and raise GateError if one fails."""
    with staging() as stage:
        if options.get("check"):
            from ._embedding import torch_variables

            stage.variables.update(torch_variables())
        ended = execute(["backends", *stage.flags(options)], stage)
        if ended.status == _executable.GATE_FAILED:
            failed = [
                f"{check['backend']} on {check['device']}, {case['name']}: {case['detail']}"
                for check in _answer(ended)["checks"]
                for case in check["cases"]
                if case["status"] == "failed"
            ]
            raise GateError("; ".join(failed) or "a runtime failed to start")
        if ended.status != 0:
            raise RunError("; ".join(ended.said("error")) or "no device could be checked")
        return _answer(ended)


def predict(
    models: Model | Iterable[Model], profile: File | Iterable[File], **options: Any
) -> Result:
    """Predict latency from profiles, which are files or built-in names. For loops see Predictor."""
    listed = as_list(models)
    if not options.get("check"):
        listed = [outline(each) if is_a(each, "onnx", "ModelProto") else each for each in listed]
    return _run("predict", listed, {"profile": as_list(profile), **options})


def tune(model: Model, output: File, **options: Any) -> Result:
    """Find the fastest configuration, and write it to the folder `output`.

    Raise GateError, whose result holds the nearest, when nothing meets the limits.
    """
    return _run("tune", [model], {"output": output, **options})


@overload
def report(
    results: Result | File | Iterable[Result | File], output: File, **options: Any
) -> Path: ...
@overload
def report(results: Result | File | Iterable[Result | File], **options: Any) -> str: ...
def report(
    results: Result | File | Iterable[Result | File], output: File | None = None, **options: Any
) -> Path | str:
    """Write results as one HTML page, and return its path. With no `output`, return their text."""
    listed = [results] if isinstance(results, Result) else as_list(results)
    ended = _ask("report", listed, {"output": output, **options}, wants_json=False)
    if output is None:
        return ended.shown()
    return ended.text if output == "-" else Path(output)


def profiles(
    action: Literal["list", "show", "import", "install", "remove"] = "list",
    *operands: File | Iterable[File],
    **options: Any,
) -> Answer:
    """List, show, import, install or remove device profiles."""
    words = [spell(word) for each in operands for word in as_list(each)]
    return _answer(_ask("profiles", [action, *words], options))


def cache(action: Literal["show", "clear"] = "show", **options: Any) -> Answer:
    """Show or clear the cache of compiled models."""
    return _answer(_ask("cache", [action], options))


def completion(shell: Literal["bash", "zsh", "fish"]) -> str:
    """Return the script that completes the command line in that shell."""
    return _ask("completion", [shell], {}, wants_json=False).text
