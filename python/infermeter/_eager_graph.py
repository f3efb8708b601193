"""The graphs of `backends --check` as eager PyTorch, so that it meets the other runtimes' cases."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch


def _slice(tensor: Any, starts: Any, ends: Any, axes: Any) -> Any:
    for start, end, axis in zip(starts.tolist(), ends.tolist(), axes.tolist(), strict=True):
        tensor = tensor.narrow(axis, start, end - start)
    return tensor


# Only the operators of src/commands/conformance/known_graphs.cpp, and only as they are used there.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "Concat": lambda *tensors, axis: torch.cat(tensors, axis),
    "Identity": torch.clone,
    "MatMul": torch.matmul,
    "Neg": torch.neg,
    "ReduceMax": lambda tensor, axes, keepdims: torch.amax(tensor, axes, bool(keepdims)),
    "Relu": torch.relu,
    "Slice": _slice,
}


class EagerGraph:
    """Stands for a module. src/commands/conformance/graph_runner.cpp describes it."""

    def __init__(self, graph: Mapping[str, Any]) -> None:
        self._nodes = graph["nodes"]
        self._weights = {
            name: torch.tensor(each["values"]).to(getattr(torch, each["type"])).view(each["shape"])
            for name, each in graph["weights"].items()
        }

    def to(self, device: Any) -> EagerGraph:
        # The integers are bounds of slices. Reading them from a GPU would be a wait of its own.
        self._weights = {
            name: each.to(device) if each.is_floating_point() else each
            for name, each in self._weights.items()
        }
        return self

    def __call__(self, **inputs: Any) -> dict[str, Any]:
        values = self._weights | inputs
        for node in self._nodes:
            operands = [values[name] for name in node["inputs"]]
            values[node["output"]] = _OPERATORS[node["op"]](*operands, **node["attributes"])
        return values
