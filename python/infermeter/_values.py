"""Telling what kind of value a caller passed, without importing the package that defines it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias


class ModelProto(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...


class Module(Protocol):
    """A `torch.nn.Module`."""

    training: bool

    def named_parameters(self) -> Any: ...


File: TypeAlias = "str | os.PathLike[str]"
OnnxModel: TypeAlias = "File | ModelProto | bytes"
Model: TypeAlias = "OnnxModel | Module"


def is_a(value: object, module: str, kind: str) -> bool:
    """Like isinstance, but imports nothing: there are no instances of what is not imported."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_module(value: object) -> bool:
    return is_a(value, "torch.nn", "Module")


def is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_built_in(model: str) -> bool:
    return model.startswith(("zoo:", "op:"))


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def as_list(models: Any) -> list[Any]:
    single = is_file(models) or is_module(models) or isinstance(models, bytes | Mapping)
    return [models] if single or not isinstance(models, Iterable) else list(models)
