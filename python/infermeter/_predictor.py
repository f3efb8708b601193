"""A predictor that stays loaded."""

from __future__ import annotations

import contextlib
import io
import json
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, cast

from . import _executable, _outline
from ._arguments import OUTPUT_FLAGS, graph_name, serialise, staging
from ._errors import InputError, RunError
from ._fields import Fields
from ._text import printable
from ._values import File, OnnxModel, as_list, is_a, is_built_in, is_file


def _name(model: OnnxModel) -> str:
    return os.fsdecode(cast(File, model)) if is_file(model) else graph_name(model)


class _Connection:
    """One `infermeter predict -`. It ends when it is dropped."""

    def __init__(self, flags: list[str]) -> None:
        self._folder = folder = Path(tempfile.mkdtemp(prefix="im-")).absolute()
        # A model's external data is looked for beside its name.
        self._place = str(folder / "model")
        with (folder / "messages").open("wb") as messages:
            self._process = subprocess.Popen(
                [_executable.executable(), "predict", "-", *flags],
                # A forked child would inherit a buffer, and send what it holds a second time.
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
                env=_executable.environment(),
                start_new_session=True,
            )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = io.BufferedReader(cast(io.RawIOBase, self._process.stdout))
        self.close = weakref.finalize(self, self._end, self._process, folder, os.getpid())

    @staticmethod
    def _end(process: subprocess.Popen[bytes], folder: Path, owner: int) -> None:
        if os.getpid() == owner:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()
            shutil.rmtree(folder, ignore_errors=True)

    def request(self, model: OnnxModel) -> bytes:
        if not is_file(model):
            is_proto = is_a(model, "onnx", "ModelProto")
            content = serialise(_outline.outline(model) if is_proto else model)
            return os.fsencode(f"@{len(content)} {self._place}\n") + content
        name = _name(model)
        if "\n" in name or "\r" in name:
            raise InputError(f"{name!r} spans lines; rename it")
        # The caller may have changed its folder since the process started.
        is_whole = name.startswith("/") or is_built_in(name)
        return os.fsencode(name if is_whole else f"{Path.cwd()}/{name}") + b"\n"

    def send(self, requests: list[bytes]) -> None:
        # If the process has ended or was closed, the reader says so.
        with contextlib.suppress(BrokenPipeError, ValueError):
            for request in requests:
                rest = memoryview(request)
                while rest:
                    rest = rest[self._requests.write(rest) :]

    def receive(self, name: str) -> list[Fields]:
        rows = []
        while (line := self._answers.readline()).endswith(b"\n"):
            rows.append(row := Fields(json.loads(line.decode()), model=name))
            if row["reason"]:
                row["reason"] = row["reason"].replace(self._place, name)
            if not row.pop("more"):
                return rows
        status = self._process.wait()
        messages = (self._folder / "messages").read_text(errors="replace")
        kind = InputError if status == _executable.BAD_INPUT else RunError
        raise kind(_executable.reason_in(messages, status))


class Predictor:
    """Predicts one model after another from profiles that it loads once.

    Keyword arguments are the flags of `predict`; `kernels=True` adds the kernels to each row. It
    can be shared by threads, and pickled or forked for other processes.
    """

    def __init__(self, profile: File | Iterable[File], **options: Any) -> None:
        if key := next(filter(options.get, OUTPUT_FLAGS), None):
            raise InputError(f"a Predictor writes no {key} file; use infermeter.predict")
        profiles = [Path(p).absolute() if Path(p).is_file() else p for p in as_list(profile)]
        with staging() as stage:
            self._flags = stage.flags({"profile": profiles, **options})
            if stage.names:
                raise InputError("a Predictor takes no arrays; give their sizes as shape")
        self._start_afresh()
        # A bad profile or flag should show here, and not at the first model.
        self.rows(b"")

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._connection: _Connection | None = None
        _predictors.add(self)

    def rows(self, models: OnnxModel | Iterable[OnnxModel]) -> list[Fields]:
        """Return a row for each model, profile, setting and size, whatever its `status`."""
        listed = as_list(models)
        with self._lock:
            if self._connection is None:
                self._connection = _Connection(self._flags)
            connection = self._connection
            requests = [connection.request(model) for model in listed]
            try:
                if len(requests) == 1:
                    connection.send(requests)
                else:
                    # Answers must be read meanwhile, or both pipes would fill.
                    threading.Thread(target=connection.send, args=[requests], daemon=True).start()
                return [row for model in listed for row in connection.receive(_name(model))]
            except BaseException:
                # Their answers may still come, and would be taken for the next models'.
                connection.close()
                self._connection = None
                raise

    def predict(self, model: OnnxModel) -> Fields:
        """Return the model's one row, whose `prediction` has `ms`, `ci_low` and `ci_high`."""
        row, *others = self.rows([model])
        if others:
            raise InputError(
                f"there are {len(others) + 1} predictions for each model; call rows(), or give the "
                "Predictor one profile, backend, precision, threads and batch"
            )
        if row["status"] != "ok":
            raise InputError(printable(f"{row['model']}: {row['reason']}"))
        return row

    __call__ = predict

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def __enter__(self) -> Predictor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> list[str]:
        return self._flags

    def __setstate__(self, flags: list[str]) -> None:
        self._flags = flags
        self._start_afresh()


_predictors: weakref.WeakSet[Predictor] = weakref.WeakSet()


def _leave_the_parents_state() -> None:
    # A lock may be held by a thread that the child does not have.
    for predictor in list(_predictors):
        predictor._start_afresh()


os.register_at_fork(after_in_child=_leave_the_parents_state)
