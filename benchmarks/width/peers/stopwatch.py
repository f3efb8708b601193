"""Times a script's job, without Python's start and imports, and the runtime's calls within it."""

import array
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_spans = array.array("q")


def in_runtime(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function whose time is the runtime's, and not the script's own."""

    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        _spans.append(time.monotonic_ns())
        try:
            return function(*arguments, **keywords)
        finally:
            _spans.append(time.monotonic_ns())

    return wrapped


def watch_onnxruntime() -> None:
    from onnxruntime import InferenceSession

    for name in ("__init__", "run"):
        setattr(InferenceSession, name, in_runtime(getattr(InferenceSession, name)))


def timed(job: Callable[[], object]) -> None:
    """Run the job. What it returns is its answer, which must be fit for JSON."""
    start = time.monotonic_ns()
    answer = job()
    end = time.monotonic_ns()
    log = Path(os.environ["INFERMETER_RUNTIME_LOG"])
    with log.open("ab") as file:
        _spans.tofile(file)
    log.with_suffix(".json").write_text(json.dumps({"start": start, "end": end, "answer": answer}))
