"""Turning models, arrays and keyword arguments into the words of a command line."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ._errors import InputError

if TYPE_CHECKING:
    import numpy as np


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

# Flags that name files to read. They take arrays too, and a cluster sends their files.
DATA_FLAGS = {"inputs", "data", "labels", "calibration_data", "calibration_labels"}
FILE_FLAGS = DATA_FLAGS | {"classes", "input_spec", "source", "op_library"}
OUTPUT_FLAGS = ("json", "csv", "markdown", "html")
# A list repeats these, where it is a comma list for the others.
REPEATED_FLAGS = FILE_FLAGS | {"keep_fp32", "option", "profile", "range", "runtime", "shape"}
REPEATED_FLAGS |= {"batch_axis", "dim", "state", "value", *OUTPUT_FLAGS}
# What stands between the parts of one name's value; a comma for the others.
SEPARATORS = {"shape": "x", "range": "..", "resize": "x", "crop": "x"}


def is_a(value: object, module: str, kind: str) -> bool:
    """Like isinstance, but imports nothing: there are no instances of what is not imported."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_module(value: object) -> bool:
    return is_a(value, "torch.nn", "Module")


def is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_built_in(model: str) -> bool:
    return model.startswith(("zoo:", "op:"))


def as_list(models: Any) -> list[Any]:
    single = is_file(models) or is_module(models) or isinstance(models, bytes | Mapping)
    return [models] if single or not isinstance(models, Iterable) else list(models)


def to_array(value: Any) -> np.ndarray[Any, Any]:
    import numpy as np

    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    array = np.asarray(value)
    return array.astype(str) if array.dtype.kind == "O" and is_text(array) else array


def is_text(array: np.ndarray[Any, Any]) -> bool:
    return all(isinstance(item, str) for item in array.flat)


def serialise(model: Any) -> bytes:
    if isinstance(model, bytes):
        return model
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a path, a name or a ModelProto, not {type(model).__name__}")
    try:
        return bytes(model.SerializeToString())
    except Exception as error:
        raise InputError(
            f"cannot serialise the model ({error}); past 2 GB, save it with external data and "
            "pass its path"
        ) from error


def graph_name(model: Any) -> str:
    return getattr(getattr(model, "graph", None), "name", "") or "model"


def spell(value: Any, separator: str = ",") -> str:
    if is_file(value):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Iterable):
        return separator.join(spell(item) for item in value)
    return "none" if value is None else str(int(value) if isinstance(value, bool) else value)


def spell_shapes(value: Any) -> list[str]:
    """Spell one shape, or each of a list of them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    is_list = isinstance(value, list | tuple) and any(
        isinstance(item, list | tuple) or (isinstance(item, str) and "x" in item) for item in value
    )
    return [spell(shape, "x") for shape in (value if is_list else [value])]


class Stage:
    """A folder for what is in memory, and the names that its files should have in a result."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        # Whether a list of shapes is the least, the usual and the most of a range, and not cases.
        self.takes_shape_ranges = False

    def place(self, name: str, extension: str) -> Path:
        """Return a new path, which results call `name`, with a number if that is taken."""
        label, number = name, 1
        while label in self.names.values():
            number += 1
            label = f"{name}-{number}"
        stem = re.sub(r"[^\w-]", "_", label, flags=re.ASCII)[:64]
        path = self.folder / str(len(self.names)) / f"{stem}{extension}"
        path.parent.mkdir()
        self.names[str(path)] = label
        return path

    def model(self, model: Any) -> str:
        if is_file(model):
            return os.fsdecode(model)
        content = serialise(model)
        path = self.place(graph_name(model), ".onnx")
        path.write_bytes(content)
        return str(path)

    def arrays(self, flag: str, value: Any) -> str:
        """Save one array, a tuple with one for each input, or a mapping by input name."""
        import zipfile

        import numpy as np

        try:
            if isinstance(value, tuple) and "labels" not in flag:
                value = {f"arr_{index}": item for index, item in enumerate(value)}
            if not isinstance(value, Mapping):
                path = self.place(f"<{flag}>", ".npy")
                np.save(path, to_array(value), allow_pickle=False)
                return str(path)
            # np.savez would take an input called `file` for its own argument.
            path = self.place(f"<{flag}>", ".npz")
            with zipfile.ZipFile(path, "w") as archive:
                for name, item in value.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, to_array(item), allow_pickle=False)
        except ValueError as error:
            raise InputError(f"{flag} is neither a file nor an array of numbers: {error}") from None
        return str(path)

    def values(self, key: str, value: Any) -> list[str]:
        """Return one word for each use of the flag."""
        if isinstance(value, Mapping):
            if key in DATA_FLAGS:
                arrays = {name: item for name, item in value.items() if not is_file(item)}
                files = [f"{name}={spell(value[name])}" for name in value if name not in arrays]
                return files + ([self.arrays(key, arrays)] if arrays else [])
            if key == "shape":
                shapes = {name: spell_shapes(item) for name, item in value.items()}
                if self.takes_shape_ranges:
                    return [f"{name}={':'.join(ends)}" for name, ends in shapes.items()]
                return [f"{name}={shape}" for name in shapes for shape in shapes[name]]
            separator = SEPARATORS.get(key, ",")
            return [f"{name}={spell(item, separator)}" for name, item in value.items()]
        if key in ("model", "source"):
            return [self.model(each) for each in as_list(value)]
        if key == "classes" and not is_file(value):
            path = self.place("<classes>", ".txt")
            path.write_text("".join(f"{name}\n" for name in value), encoding="utf-8")
            return [str(path)]
        lists_files = isinstance(value, list | tuple) and all(map(is_file, value))
        if key in REPEATED_FLAGS and lists_files and "labels" not in key:
            return [spell(item) for item in value]
        if key in DATA_FLAGS and not is_file(value):
            return [self.arrays(key, value)]
        return [spell(value, SEPARATORS.get(key, ","))]

    def flags(self, options: Mapping[str, Any]) -> list[str]:
        words = []
        for key, value in options.items():
            flag = "--" + key.replace("_", "-")
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                values = self.values(key, value)
                if not values or "" in values:
                    raise InputError(f"{key} is empty; give it a value, or leave it out")
                words += [f"{flag}={word}" for word in values]
        return words

    def restore(self, value: Any) -> Any:
        """Put the names in place of the paths, throughout a JSON value."""
        if isinstance(value, dict):
            return {key: self.restore(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.restore(item) for item in value]
        if isinstance(value, str) and str(self.folder) in value:
            for path in sorted(self.names, key=len, reverse=True):
                value = value.replace(path, self.names[path])
        return value


def positional(word: str) -> str:
    """Keep a file's name from being read as a flag."""
    return f"./{word}" if word.startswith("-") else word


@contextmanager
def staging() -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="im-") as folder:
        yield Stage(Path(folder).absolute())
