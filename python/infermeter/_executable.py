"""Finding and running the one implementation."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._errors import InputError, RunError

GATE_FAILED, BAD_INPUT, CASE_FAILED = 1, 2, 3


def executable() -> Path:
    package = Path(__file__).resolve().parent
    places = [package / "_native/bin/infermeter", package / "../../build/release/bin/infermeter"]
    if named := os.environ.get("INFERMETER_EXECUTABLE"):
        places = [Path(named)]
    for place in places:
        if place.is_file():
            return place.resolve()
    raise RunError(f"{places[0]} is missing; install infermeter with pip, or run ./dev build")


def module_path() -> str:
    return os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)


def environment() -> dict[str, str]:
    """Under it, the executable measures the runtimes that this Python would import."""
    return {**os.environ, "INFERMETER_PYTHON_PATH": module_path()}


def run(words: Sequence[str], variables: Mapping[str, str] | None = None) -> tuple[int, str]:
    """Return the exit status and standard error. Raise InputError for bad input."""
    with subprocess.Popen(
        [executable(), *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**environment(), **(variables or {}), "INFERMETER_END_WITH_PARENT": "1"},
        # Ctrl-C then reaches it once, from here. A second signal would cut its saving short.
        start_new_session=True,
    ) as process:
        try:
            messages = process.communicate()[1].decode(errors="replace")
        except BaseException:
            process.send_signal(signal.SIGINT)
            try:
                process.communicate(timeout=10)
            finally:
                process.kill()
            raise
    if process.returncode == BAD_INPUT:
        raise InputError(reason_in(messages, process.returncode))
    return process.returncode, messages


def require_success(status: int, messages: str) -> None:
    if status != 0:
        raise RunError(reason_in(messages, status))


def errors_in(messages: str) -> list[str]:
    return re.findall(r"^(?:error|gate failed): (.*)", messages, flags=re.MULTILINE)


def reason_in(messages: str, status: int) -> str:
    return "; ".join(errors_in(messages)) or " ".join(
        [f"infermeter ended with status {status}", *messages.splitlines()[-1:]]
    )
