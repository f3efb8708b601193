"""A predictor that stays loaded."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, cast

from . import _executable
from ._arguments import (
    OUTPUT_FLAGS,
    File,
    OnnxModel,
    as_list,
    graph_name,
    is_file,
    serialise,
    staging,
)
from ._errors import InputError, RunError
from ._result import Fields


def _request(model: OnnxModel) -> bytes:
    if not is_file(model):
        content = serialise(model)
        name = " ".join(graph_name(model).split()) or "model"
        return f"@{len(content)} {name}\n".encode(errors="replace") + content
    name = os.fsdecode(cast(File, model))
    if "\n" in name or "\r" in name:
        raise InputError(f"{name!r} spans lines; rename it")
    # The caller may have changed its folder since the process started.
    is_whole = name.startswith(("/", "zoo:", "op:"))
    return os.fsencode(name if is_whole else f"{Path.cwd()}/{name}") + b"\n"


class _Connection:
    """One `infermeter predict -`. It ends when it is dropped."""

    def __init__(self, flags: list[str]) -> None:
        self.owner = os.getpid()
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._process = subprocess.Popen(
            [_executable.executable(), "predict", "-", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            env=_executable.environment(),
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self.close = weakref.finalize(self, self._end, self._process, self._messages, os.getpid())

    @staticmethod
    def _end(process: subprocess.Popen[bytes], messages: IO[bytes], owner: int) -> None:
        if os.getpid() == owner:
            with contextlib.suppress(BrokenPipeError), messages, process:
                process.kill()

    def ask(self, request: bytes) -> list[Fields]:
        with contextlib.suppress(BrokenPipeError):
            self._requests.write(request)
            self._requests.flush()
        rows = []
        while (line := self._answers.readline()).endswith(b"\n"):
            rows.append(Fields(json.loads(line.decode())))
            if not rows[-1].pop("more"):
                return rows
        status = self._process.wait()
        self._messages.seek(0)
        reason = _executable.reason_in(self._messages.read().decode(errors="replace"), status)
        raise (InputError if status == _executable.BAD_INPUT else RunError)(reason)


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
        self._lock = threading.Lock()
        self._connection: _Connection | None = None
        # A bad profile or flag should show here, and not at the first model.
        self._ask(b"@0 empty\n")

    def _ask(self, request: bytes) -> list[Fields]:
        with self._lock:
            if self._connection is None or self._connection.owner != os.getpid():
                self._connection = _Connection(self._flags)
            try:
                return self._connection.ask(request)
            except BaseException:
                # Its answer may still come, and would be taken for the next model's.
                self._connection.close()
                self._connection = None
                raise

    def rows(self, model: OnnxModel) -> list[Fields]:
        """Return a row for each profile, setting and size, whatever its `status`."""
        rows = self._ask(_request(model))
        if is_file(model):
            for row in rows:
                row["model"] = os.fsdecode(cast(File, model))
        return rows

    def predict(self, model: OnnxModel) -> Fields:
        """Return the model's one row, whose `prediction` has `ms`, `ci_low` and `ci_high`."""
        row, *others = self.rows(model)
        if others:
            raise InputError(
                f"there are {len(others) + 1} predictions for each model; call rows(), or give the "
                "Predictor one profile, backend, precision, threads and batch"
            )
        if row["status"] != "ok":
            raise InputError(f"{row['model']}: {row['reason']}")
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
        self._flags, self._lock, self._connection = flags, threading.Lock(), None
