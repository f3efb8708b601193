"""Turning models, arrays and keyword arguments into the words of a command line."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _executable
from ._errors import InputError
from ._text import printable, rename
from ._values import as_list, is_file

# Flags that name files to read. They take arrays too, and a cluster sends their files.
DATA_FLAGS = {"inputs", "data", "labels", "calibration_data", "calibration_labels"}
FILE_FLAGS = DATA_FLAGS | {"classes", "input_spec", "source", "op_library"}
OUTPUT_FLAGS = ("json", "csv", "markdown", "html")
# A list repeats these, where it is a comma list for the others.
REPEATED_FLAGS = FILE_FLAGS | {"keep_fp32", "option", "profile", "range", "runtime", "shape"}
REPEATED_FLAGS |= {"batch_axis", "dim", "state", "value", *OUTPUT_FLAGS}
# What stands between the parts of one name's value; a comma for the others.
SEPARATORS = {"shape": "x", "range": "..", "resize": "x", "crop": "x"}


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


def _names_files(key: str, value: Any) -> bool:
    """Whether a list is of words for a repeated flag, and not of texts to feed or of labels."""
    if not isinstance(value, list | tuple) or "labels" in key or not all(map(is_file, value)):
        return False
    # A data set is one file, so several strings are its samples, unless one of them is a file.
    is_data_set = key in DATA_FLAGS - {"inputs"}
    return not is_data_set or len(value) < 2 or any(map(os.path.exists, value))


def labels_last(options: Mapping[str, Any]) -> list[str]:
    """The keys, in an order in which labels can be cut to the samples that were read."""
    return sorted(options, key=lambda key: key.endswith("labels"))


class Stage:
    """A folder for what is in memory, and the names that its files should have in a result."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._models: list[str] = []
        self._listed_inputs: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        self._read: dict[str, tuple[int | None, int | None]] = {}
        self.names: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        # Whether a list of shapes is the least, the usual and the most of a range, and not cases.
        self.takes_shape_ranges = False

    @cached_property
    def folder(self) -> Path:
        """It is made when first needed, which for most calls is never."""
        import tempfile

        return Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="im-"))
        ).absolute()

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
        return self.file(graph_name(model), ".onnx", serialise(model))

    def models(self, models: Iterable[Any]) -> list[str]:
        """The same for a command's operands, by whose inputs its samples are read."""
        self._models = [self.model(model) for model in models]
        return self._models

    def _inputs_to_feed(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        """As `inspect` lists them, for the first model that it can read."""
        source = [spell(options["source"])] if is_file(options.get("source")) else []
        inputs: list[dict[str, Any]] = []
        for model in [*self._models, *source]:
            words = ("inspect", positional(model), *self.flag("batch_axis", options))
            if words not in self._listed_inputs:
                self._listed_inputs[words] = []
                with suppress(InputError):
                    listing = _executable.run(words, wants_json=True).json
                    self._listed_inputs[words] = json.loads(listing)["inputs"] if listing else []
            if inputs := self._listed_inputs[words]:
                break
        settings = [*self.flag("state", options), *self.flag("value", options)]
        taken = {word.partition("=")[2].rpartition("=")[0] for word in settings}
        return [each for each in inputs if each["name"] not in taken]

    def _data(self, key: str, value: Any, options: Mapping[str, Any]) -> str:
        from ._samples import Request, save_data

        folder = self.place(f"<{key}>", "")
        limit = count = None
        if key.endswith("labels"):
            limit, count = self._read.get(key.replace("labels", "data"), (None, None))
        elif key == "calibration_data":
            limit = _count_in(options, "calibration_samples")
        request = Request(key, folder, lambda: self._inputs_to_feed(options), limit, count)
        saved = save_data(value, request)
        self._read[key] = saved.cut_at, saved.samples
        self.names[str(saved.path)] = self.names.pop(str(folder))
        return str(saved.path)

    def file(self, name: str, extension: str, content: bytes) -> str:
        path = self.place(name, extension)
        path.write_bytes(content)
        return str(path)

    def _by_name(self, key: str, value: Mapping[Any, Any], options: Mapping[str, Any]) -> list[str]:
        if key in DATA_FLAGS and key.endswith("labels"):
            plain = {str(name): item for name, item in value.items()}
            text = json.dumps(plain, default=lambda array: array.tolist())
            return [self.file(f"<{key}>", ".json", text.encode())]
        if key in DATA_FLAGS:
            arrays = {name: item for name, item in value.items() if not is_file(item)}
            files = [f"{name}={spell(value[name])}" for name in value if name not in arrays]
            return files + ([self._data(key, arrays, options)] if arrays else [])
        if key == "shape":
            shapes = {name: spell_shapes(item) for name, item in value.items()}
            if self.takes_shape_ranges:
                return [f"{name}={':'.join(ends)}" for name, ends in shapes.items()]
            return [f"{name}={shape}" for name in shapes for shape in shapes[name]]
        return [f"{name}={spell(item, SEPARATORS.get(key, ','))}" for name, item in value.items()]

    def _values(self, key: str, options: Mapping[str, Any]) -> list[str]:
        """Return one word for each use of the flag."""
        value = options[key]
        if isinstance(value, Mapping):
            return self._by_name(key, value, options)
        if key in ("model", "source"):
            return [self.model(each) for each in as_list(value)]
        if key == "classes" and not is_file(value):
            return [self.file("<classes>", ".txt", "".join(f"{name}\n" for name in value).encode())]
        if key in REPEATED_FLAGS and _names_files(key, value):
            return [spell(item) for item in value]
        if key in DATA_FLAGS and not is_file(value):
            return [self._data(key, value, options)]
        return [spell(value, SEPARATORS.get(key, ","))]

    def flag(self, key: str, options: Mapping[str, Any]) -> list[str]:
        """Return the words for one of the options."""
        flag, value = "--" + key.replace("_", "-"), options.get(key)
        if value is None or isinstance(value, bool):
            return [flag] if value else []
        values = self._values(key, options)
        if not values or "" in values:
            raise InputError(f"{key} is empty; give it a value, or leave it out")
        return [f"{flag}={word}" for word in values]

    def flags(self, options: Mapping[str, Any]) -> list[str]:
        return [word for key in labels_last(options) for word in self.flag(key, options)]

    def _longest_first(self) -> list[tuple[str, str]]:
        return sorted(self.names.items(), key=lambda entry: len(entry[0]), reverse=True)

    def restore(self, text: str) -> str:
        """Put the names in place of the paths, in text that the executable has escaped."""
        if not self.names:
            return text
        names: dict[str, str | None] = {**dict.fromkeys(self._models), **self.names}
        if len(self._models) > 1:
            # A table of models names the folder that they share, and leaves it out of each.
            start = os.path.commonprefix(self._models)  # noqa: RUF071 (cut back to a slash)
            shared = start[: start.rfind("/") + 1]
            names |= {model.removeprefix(shared): self.names.get(model) for model in self._models}
            if all(model in self.names for model in self._models):
                text = re.sub(r"\A(\d+ models) in\s+'[^']*'", r"\1", text)
        text = rename(text, names)
        for path, name in self._longest_first():
            text = text.replace(printable(path), printable(name))
        return text

    def restore_json(self, content: bytes) -> bytes:
        def spelled(word: str) -> bytes:
            return json.dumps(word, ensure_ascii=False)[1:-1].encode(errors="replace")

        for path, name in self._longest_first():
            content = content.replace(spelled(path), spelled(name))
        return content


def _count_in(options: Mapping[str, Any], key: str) -> int | None:
    """A wrong value must be refused here, since an endless generator would never get past it."""
    if options.get(key) is None:
        return None
    if not (word := spell(options[key])).isdecimal() or int(word) == 0:
        raise InputError(f"{key} is {word}; give a whole number from 1")
    return int(word)


def positional(word: str) -> str:
    """Keep a file's name from being read as a flag."""
    return f"./{word}" if word.startswith("-") else word


@contextmanager
def staging() -> Iterator[Stage]:
    with ExitStack() as cleanup:
        yield Stage(cleanup)
