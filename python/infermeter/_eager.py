"""Eager PyTorch inside a worker: the Python half of src/backends/torch."""

from __future__ import annotations

import ctypes
import json
import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ._eager_graph import EagerGraph

# The keys and indices that lead to a tensor in nested tuples, lists and mappings.
Place = tuple[Any, ...]


@dataclass
class Call:
    """A module, the arguments of one call, and where the exported model's tensors are in them."""

    module: Any
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    inputs: dict[str, Place]
    outputs: dict[str, Place]


def leaves_of(tree: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    if isinstance(tree, torch.Tensor | np.ndarray):
        yield place, tree
    elif isinstance(tree, Mapping | tuple | list):
        for key, item in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from leaves_of(item, (*place, key))


def pick(tree: Any, place: Place) -> Any:
    for key in place:
        tree = tree[key]
    return tree


def with_leaves(tree: Any, leaves: Mapping[Place, Any], place: Place = ()) -> Any:
    if place in leaves:
        return leaves[place]
    if isinstance(tree, Mapping):
        return {key: with_leaves(item, leaves, (*place, key)) for key, item in tree.items()}
    if isinstance(tree, tuple | list):
        items = [with_leaves(item, leaves, (*place, key)) for key, item in enumerate(tree)]
        return getattr(tree, "_make", type(tree))(items)
    return tree


def gpu_kind() -> str:
    return "rocm" if torch.version.hip else "cuda"


def describe_torch() -> str:
    devices = ["cpu", *([gpu_kind()] if torch.cuda.is_available() else [])]
    return json.dumps({"version": str(torch.__version__), "devices": devices})


def _call_of(config: Mapping[str, Any]) -> Call:
    if graph := config.get("graph"):
        inputs: dict[str, Place] = {name: (1, name) for name in graph["inputs"]}
        outputs: dict[str, Place] = {name: (name,) for name in graph["outputs"]}
        return Call(EagerGraph(graph), ((), dict.fromkeys(inputs)), inputs, outputs)
    with Path(config["module"]).open("rb") as file:
        call: Call = pickle.load(file)
    return call


class Session:
    """Its methods take and give JSON, in which a tensor is a type, a shape and an address."""

    def __init__(self, request: str) -> None:
        config = json.loads(request)
        torch.set_num_threads(config["threads"])
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = config["tf32"]
        self._kind = config["device"]
        self._on_gpu = self._kind != "cpu"
        self._device = torch.device("cuda", config["gpu"]) if self._on_gpu else torch.device("cpu")
        self._call = _call_of(config)
        self._module = self._call.module.to(self._device)
        self._state: dict[str, str] = config["state"]
        self._wanted: list[str] = config["outputs"] or list(self._call.outputs)
        # For the rest of the worker's life, so that entering it is not timed.
        self._mode = torch.inference_mode()
        self._mode.__enter__()

    def effective(self) -> str:
        return json.dumps(
            {
                "device": self._kind,
                "threads": torch.get_num_threads(),
                "gpu": torch.cuda.get_device_name(self._device) if self._on_gpu else "",
                "driver": "unknown" if self._on_gpu else "",
            }
        )

    def set_inputs(self, tensors: str) -> None:
        fed = {}
        for name, given in json.loads(tensors).items():
            tensor = torch.empty(given["shape"], dtype=getattr(torch, given["type"]))
            ctypes.memmove(tensor.data_ptr(), given["address"], tensor.nbytes)
            fed[self._call.inputs[name]] = tensor.to(self._device)
        arguments = self._call.arguments
        unused = {at: each.to(self._device) for at, each in leaves_of(arguments) if at not in fed}
        self._positional, self._named = with_leaves(arguments, fed | unused)
        self._links = [
            (fed[self._call.inputs[name]], self._call.outputs[output])
            for name, output in self._state.items()
        ]

    def run(self) -> None:
        self._results = results = self._module(*self._positional, **self._named)
        for tensor, place in self._links:
            tensor.copy_(pick(results, place))
        if self._on_gpu:
            torch.cuda.synchronize(self._device)

    def outputs(self) -> str:
        # They are kept, since the caller reads them by address.
        self._given = {
            name: pick(self._results, self._call.outputs[name]).cpu().contiguous()
            for name in self._wanted
        }
        return json.dumps(
            {
                name: {"type": str(each.dtype), "shape": each.shape, "address": each.data_ptr()}
                for name, each in self._given.items()
            }
        )
