"""A job, the parcel in which it travels with its files, and running one on a node."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._arguments import FILE_FLAGS, OUTPUT_FLAGS, Stage, labels_last, staging
from .._errors import Error, GateError, InputError
from .._running import run_words
from .._values import OnnxModel, as_list, is_built_in

# Stands for the folder under which a node keeps the files that it was sent. No path holds it.
ROOT = "\0"

# The formats that keep their weights in a file of the same name: OpenVINO's and Paddle's.
_WEIGHTS_BESIDE = {".xml": ".bin", ".pdmodel": ".pdiparams"}


class Job:
    """Models that are measured together on one node, with the flags of one command.

    `command` is `bench`, `eval`, `compare` or `profile`. `resources` are Ray's, such as
    `{"GPU": 1, "accelerator_type:A100": 0.001}`.
    """

    def __init__(
        self,
        models: OnnxModel | Iterable[OnnxModel],
        *,
        command: str = "bench",
        resources: Mapping[str, float] | None = None,
        **options: Any,
    ) -> None:
        if command not in ("bench", "eval", "compare", "profile"):
            raise InputError(f"a job runs bench, eval, compare or profile, not {command!r}")
        for key in (*OUTPUT_FLAGS, "resume"):
            if options.get(key):
                raise InputError(f"{key} would act on a node's disk; save the merged result")
        self.models = as_list(models)
        if not self.models:
            raise InputError("a job needs a model")
        self.command = command
        self.resources = dict(resources or {})
        self.options = options


@dataclass
class Parcel:
    resources: dict[str, float]
    models: list[str] = field(default_factory=list)  # as a result names them
    words: list[str] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    names: dict[str, str] = field(default_factory=dict)  # for results, by absolute path


@dataclass
class Outcome:
    document: dict[str, Any] | None = None
    problem: str = ""
    is_refused: bool = False
    fails_gate: bool = False
    host: str = ""
    node: str = ""


def _locations(message: Any) -> Iterator[str]:
    """The external data files that any tensor in a protobuf message names."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for described, value in message.ListFields():
        if described.message_type is not None:
            for item in [value] if hasattr(value, "DESCRIPTOR") else value:
                yield from _locations(item)


def _external_data(model: Path) -> list[Path]:
    if suffix := _WEIGHTS_BESIDE.get(model.suffix.lower()):
        weights = model.with_suffix(suffix)
        return [weights] if weights.is_file() else []

    import onnx
    from google.protobuf.message import DecodeError

    try:
        locations = set(_locations(onnx.ModelProto.FromString(model.read_bytes())))
    except DecodeError:
        return []
    # A model must not send away files from outside its folder. The node refuses it by name.
    inside = [each for each in map(Path, locations) if not each.is_absolute()]
    files = [model.parent / each for each in inside if ".." not in each.parts]
    return [file for file in files if file.is_file()]


class Packer:
    """Checks and lists the files of jobs. What jobs share is written and listed once."""

    def __init__(self, stage: Stage, shared_files: bool) -> None:
        self._stage = stage
        self._shared_files = shared_files
        self._flags: dict[tuple[str, int], list[str]] = {}

    def pack(self, job: Job) -> Parcel:
        parcel = Parcel(job.resources, words=[job.command])
        for model in self._stage.models(job.models):
            parcel.models.append(self._stage.names.get(model, model))
            is_name = is_built_in(model)
            parcel.words.append(model if is_name else self._send(model, parcel, is_model=True))
        for key in labels_last(job.options):
            value = job.options[key]
            if (key, id(value)) not in self._flags:
                self._flags[key, id(value)] = self._stage.flag(key, job.options)
            for word in self._flags[key, id(value)]:
                flag, _, file = word.partition("=")
                if key in FILE_FLAGS and not is_built_in(file):
                    if "=" in file and not Path(file).exists():
                        flag, _, file = word.rpartition("=")
                    word = f"{flag}={self._send(file, parcel, is_model=key == 'source')}"
                parcel.words.append(word)
        return parcel

    def _send(self, given: str, parcel: Parcel, is_model: bool) -> str:
        # Without `..`, so that it stays under the node's folder.
        path = str(Path(given).parent.resolve() / Path(given).name)
        if self._shared_files and given not in self._stage.names:
            return path
        pattern = glob.escape(path).replace("{batch}", "[0-9]*")
        found = [Path(each) for each in glob.glob(pattern)]  # noqa: PTH207 (an absolute pattern)
        if not found:
            raise InputError(
                f"{given!r} does not exist; if only the nodes have it, pass shared_files=True"
            )
        parcel.names[path] = self._stage.names.get(given, given)
        for each in found:
            if "{batch}" in Path(given).name:
                parcel.names[str(each)] = str(Path(given).with_name(each.name))
            if each.is_dir():
                for folder, _, names in os.walk(each, followlinks=True):
                    parcel.files.update(str(Path(folder, name)) for name in names)
            else:
                parcel.files.update(map(str, [each, *(_external_data(each) if is_model else [])]))
        return ROOT + path


def run_parcel(parcel: Parcel, content_of: Callable[[str], bytes]) -> Outcome:
    """An outcome with no document that is not refused is worth another try."""
    with staging() as stage:
        root = str(stage.folder / "files")
        for file in parcel.files:
            Path(root + file).parent.mkdir(parents=True, exist_ok=True)
            Path(root + file).write_bytes(content_of(file))
        stage.names = {root + path: name for path, name in parcel.names.items()} | {root: ""}
        words = [word.replace(ROOT, root) for word in parcel.words]
        try:
            return Outcome(dict(run_words(words, stage).document))
        except Error as error:
            is_whole = error.result is not None and error.result.document["complete"]
            return Outcome(
                dict(error.result.document) if error.result is not None and is_whole else None,
                str(error),
                is_refused=isinstance(error, InputError),
                fails_gate=isinstance(error, GateError),
            )
