"""Sending a model without its weights, which a prediction never reads.

Serialising them would take far longer than predicting. They become external data in one sparse
file instead, which takes no room.
"""

import math
from pathlib import Path
from typing import Any

WEIGHTS = "weights"
WEIGHTS_BYTES = 1 << 31
# Smaller tensors may hold scales or sizes, which decide shapes.
LEAST_ELEMENTS = 128
# By ONNX's numbers: float32, uint8, int8, float16, float64 and bfloat16.
ELEMENT_BYTES = {1: 4, 2: 1, 3: 1, 10: 2, 11: 8, 16: 2}


def make_weights(folder: Path) -> None:
    with (folder / WEIGHTS).open("wb") as file:
        file.truncate(WEIGHTS_BYTES)


def _copy_except(source: Any, target: Any, name: str) -> None:
    for field, value in source.ListFields():
        if field.name == name:
            continue
        if isinstance(value, int | str | bytes):
            setattr(target, field.name, value)
        else:
            getattr(target, field.name).MergeFrom(value)


def outline(model: Any) -> Any:
    """Return a copy of an `onnx.ModelProto` whose large weights lie in that file."""
    light = type(model)()
    _copy_except(model, light, "graph")
    _copy_except(model.graph, light.graph, "initializer")
    weights = light.graph.initializer
    for tensor in model.graph.initializer:
        dims = tensor.dims[:]
        elements = math.prod(dims)
        size = elements * ELEMENT_BYTES.get(tensor.data_type, 0)
        if elements < LEAST_ELEMENTS or not 0 < size <= WEIGHTS_BYTES:
            weights.append(tensor)
            continue
        copy = weights.add(name=tensor.name, dims=dims, data_type=tensor.data_type)
        copy.data_location = tensor.EXTERNAL
        copy.external_data.add(key="location", value=WEIGHTS)
        copy.external_data.add(key="length", value=str(size))
    return light
