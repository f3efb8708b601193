"""Finding and running the one implementation."""

from __future__ import annotations

import fcntl
import os
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ._errors import InputError, RunError

GATE_FAILED, BAD_INPUT, CASE_FAILED = 1, 2, 3

_PACKAGE = Path(__file__).resolve().parent
_PLACES = (
    _PACKAGE / "_native/bin/infermeter",
    _PACKAGE.parents[1] / "build/release/bin/infermeter",
)


class Ended(NamedTuple):
    status: int
    text: str  # standard output
    messages: str  # standard error
    json: bytes  # empty where there is none

    def said(self, kind: str) -> list[str]:
        return said_in(self.messages, kind)

    def shown(self) -> str:
        """What a terminal would hold."""
        return (self.text + self.messages).rstrip("\n")

    def require_success(self) -> Ended:
        if self.status != 0:
            raise RunError(reason_in(self.messages, self.status))
        return self


def executable() -> Path:
    named = os.environ.get("INFERMETER_EXECUTABLE")
    places = (Path(named),) if named else _PLACES
    for place in places:
        if place.is_file():
            return place.resolve()
    raise RunError(f"{places[0]} is missing; install infermeter with pip, or run ./dev build")


def module_path() -> str:
    return os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)


def environment() -> dict[str, str]:
    """Under it, the executable measures the runtimes that this Python would import."""
    return {**os.environ, "INFERMETER_PYTHON_PATH": module_path()}


def _read_to_end(pipes: Sequence[int]) -> list[bytes]:
    """Read them side by side, since the writer stops when any one is full."""
    contents: dict[int, list[bytes]] = {pipe: [] for pipe in pipes}
    with selectors.PollSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            for ready, _ in selector.select():
                piece = os.read(ready.fd, 1 << 16)
                contents[ready.fd].append(piece)
                if not piece:
                    selector.unregister(ready.fd)
    return [b"".join(pieces) for pieces in contents.values()]


def _copy(descriptor: int, cleanup: ExitStack) -> int:
    """Its number is above those of the standard streams, even where the caller has closed them."""
    copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    cleanup.callback(os.close, copy)
    return copy


def _pipe(reading: ExitStack, writing: ExitStack) -> tuple[int, int]:
    source, sink = os.pipe()
    try:
        return _copy(source, reading), _copy(sink, writing)
    finally:
        os.close(source)
        os.close(sink)


def run(
    words: Sequence[str], variables: Mapping[str, str] | None = None, wants_json: bool = False
) -> Ended:
    """Raise InputError for bad input.

    The JSON comes through a pipe. A file would be saved to the disk again after every round.
    """
    variables = {**environment(), **(variables or {}), "INFERMETER_END_WITH_PARENT": "1"}
    with ExitStack() as reading:
        with ExitStack() as writing:
            pipes, (text, messages, json) = zip(
                *(_pipe(reading, writing) for _ in range(3)), strict=True
            )
            lent = [json]
            if os.isatty(2):
                lent.append(_copy(2, writing))
                variables["INFERMETER_PROGRESS_FD"] = str(lent[-1])
            process = subprocess.Popen(
                [executable(), *words, *[f"--json=/dev/fd/{json}"] * wants_json],
                stdin=subprocess.DEVNULL,
                stdout=text,
                stderr=messages,
                pass_fds=lent,
                env=variables,
                # Ctrl-C then reaches it once, from here. A second would cut its saving short.
                start_new_session=True,
            )
        with process:
            try:
                *printed, content = _read_to_end(pipes)
            except BaseException:
                _interrupt(process, pipes)
                raise
    out, errors = (each.decode(errors="replace") for each in printed)
    # One that was killed may have been in the middle of its JSON.
    ended = Ended(process.returncode, out, errors, content if process.returncode >= 0 else b"")
    if ended.status == BAD_INPUT:
        raise InputError(reason_in(ended.messages, ended.status))
    return ended


def _interrupt(process: subprocess.Popen[bytes], pipes: Sequence[int]) -> None:
    """Let it save what it has, for ten seconds at most."""
    watchdog = threading.Timer(10, process.kill)
    watchdog.start()
    try:
        process.send_signal(signal.SIGINT)
        _read_to_end(pipes)
        process.wait()
    finally:
        watchdog.cancel()
        process.kill()


def said_in(messages: str, kind: str) -> list[str]:
    """The messages of one kind, such as `error`, each on one line again."""
    # A line goes on after two spaces, or after four where a word was split.
    messages = messages.replace("\n    ", "").replace("\n  ", " ")
    start = f"{kind}: "
    return [line.removeprefix(start) for line in messages.split("\n") if line.startswith(start)]


def reason_in(messages: str, status: int) -> str:
    return "; ".join(said_in(messages, "error")) or " ".join(
        [f"infermeter ended with status {status}", *messages.splitlines()[-1:]]
    )
