"""Sending a model without its weights, which a prediction never reads.

Serialising them would take far longer than predicting. They keep their types and shapes.
"""

import math
from typing import Any

# Smaller tensors may hold scales or sizes, which decide shapes.
LEAST_ELEMENTS = 128
# By ONNX's numbers: int32, int64 and string, which may be tables that decide shapes too.
KEPT_TYPES = {6, 7, 8}


def _copy_except(source: Any, target: Any, name: str) -> None:
    for field, value in source.ListFields():
        if field.name == name:
            continue
        if isinstance(value, int | str | bytes):
            setattr(target, field.name, value)
        else:
            getattr(target, field.name).MergeFrom(value)


def outline(model: Any) -> Any:
    """Return a copy of an `onnx.ModelProto` whose large weights hold no data."""
    light = type(model)()
    _copy_except(model, light, "graph")
    _copy_except(model.graph, light.graph, "initializer")
    weights = light.graph.initializer
    for tensor in model.graph.initializer:
        dims = tensor.dims[:]
        if math.prod(dims) < LEAST_ELEMENTS or tensor.data_type in KEPT_TYPES:
            weights.append(tensor)
        else:
            weights.add(name=tensor.name, dims=dims, data_type=tensor.data_type)
    return light
