"""Exporting a `torch.nn.Module`, and describing it for the eager baseline."""

from __future__ import annotations

import copy
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ._arguments import Stage, spell
from ._eager import Call, describe_torch, gpu_kind, leaves_of, pick, with_leaves
from ._embedding import torch_variables
from ._errors import InputError, needing_extra
from ._values import is_module


def _describe(module: Any, examples: Any) -> Call:
    """Copy the module to the CPU, and name its tensors after its arguments and its results."""
    if isinstance(examples, Mapping):
        positional, named = (), dict(examples)
    else:
        positional, named = (
            tuple(examples) if isinstance(examples, tuple | list) else (examples,),
            {},
        )
    try:
        parameters = inspect.signature(module.forward).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    except ValueError:
        names = []
    names += [f"input_{index}" for index in range(len(names), len(positional))]

    call = Call(copy.deepcopy(module).cpu().eval(), (positional, named), {}, {})
    tensors = {}
    for path, value in leaves_of(call.arguments):
        first = names[path[1]] if path[0] == 0 else path[1]
        call.inputs["_".join(map(str, (first, *path[2:])))] = path
        tensors[path] = torch.as_tensor(value).detach().cpu().clone()
    call.arguments = positional, named = with_leaves(call.arguments, tensors)
    with torch.no_grad():
        results = call.module(*positional, **named)
    for path, _ in leaves_of(results):
        is_named = path and isinstance(path[0], str) and path[0] not in call.inputs
        call.outputs["_".join(map(str, path if is_named else ("output", *path)))] = path
    return call


class _Flat(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Takes and gives plain tensors, in the order of their names."""

    def __init__(self, call: Call) -> None:
        super().__init__()
        self.module = call.module
        self.call = call

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        given = dict(zip(self.call.inputs.values(), tensors, strict=True))
        positional, named = with_leaves(self.call.arguments, given)
        results = self.module(*positional, **named)
        return tuple(pick(results, path) for path in self.call.outputs.values())


def _export(module: Any, examples: Any, settings: Mapping[str, Any], path: Path) -> Call:
    try:
        call = _describe(module, examples)
        torch.onnx.export(
            _Flat(call).eval(),
            tuple(pick(call.arguments, each) for each in call.inputs.values()),
            str(path),
            **{
                "input_names": list(call.inputs),
                "output_names": list(call.outputs),
                "dynamo": True,
                "verbose": False,
                **settings,
            },
        )
    except ImportError:
        raise
    except Exception as error:
        cause = error.__cause__ or error
        raise InputError(
            f"cannot export {type(module).__name__} on example_inputs: {type(cause).__name__}: "
            f"{str(cause).strip().partition(chr(10))[0]}; check them, or try "
            "export={'dynamo': False}"
        ) from error
    return call


def _add_baseline(call: Call, options: dict[str, Any], stage: Stage) -> None:
    import cloudpickle

    module = stage.folder / "module.pickle"
    try:
        with module.open("wb") as file:
            cloudpickle.dump(call, file)
    except Exception as error:
        raise InputError(
            f"cannot copy the module to a worker ({error}); pass baseline=False"
        ) from error
    stage.variables.update(torch_variables(module=str(module), **json.loads(describe_torch())))
    options["backend"] = "torch," + spell(options.get("backend") or "ort")


@needing_extra("torch")
def stage_modules(
    command: str, models: list[Any], options: dict[str, Any], stage: Stage, baseline: bool
) -> list[Any]:
    """Return the models with a file in place of each module, and change the options to suit."""
    examples, settings = options.pop("example_inputs", None), options.pop("export", None) or {}
    if examples is None:
        raise InputError("a torch.nn.Module needs example_inputs, the arguments of one call")
    if baseline and len(models) > 1:
        raise InputError("eager PyTorch is the baseline of one module; pass baseline=False")
    staged = list(models)
    for index, module in enumerate(models):
        if not is_module(module):
            continue
        staged[index] = stage.place(type(module).__name__, ".onnx")
        call = _export(module, examples, settings, staged[index])

    last = [module for module in models if is_module(module)][-1]
    gpus = [each.device for each in (*last.parameters(), *last.buffers()) if each.is_cuda]
    if gpus and options.get("device") is None and command not in ("convert", "inspect", "predict"):
        options.update(device=gpu_kind(), gpu=options.get("gpu", gpus[0].index))
    if all(options.get(key) is None for key in ("inputs", "data", "profile", "shape", "dim")):
        options["inputs"] = {name: pick(call.arguments, at) for name, at in call.inputs.items()}
    if baseline:
        _add_baseline(call, options, stage)
    return staged
