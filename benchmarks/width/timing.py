"""Runs a command once, and tells its own time from the runtime's."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

PEERS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Reading:
    # The time in which no process was inside a runtime.
    own_ms: float
    runtime_ms: float
    memory_mb: float
    answer: Any


def covered_ns(spans: np.ndarray) -> int:
    """The length of the union of the spans."""
    starts, ends = spans[np.argsort(spans[:, 0])].T
    reached = np.concatenate([starts[:1], np.maximum.accumulate(ends)[:-1]])
    return int(np.maximum(ends - np.maximum(starts, reached), 0).sum())


def peak_of_family(process: subprocess.Popen[str]) -> float:
    """The most bytes that all descendants held at once, with a shared page counted once."""
    peak = 0.0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.005)
    return peak


def take(how: str, words: Sequence[object], watch_memory: bool = False) -> Reading:
    """`how` is timed-call's first argument. Watching the memory spoils the times."""
    with tempfile.TemporaryDirectory() as folder:
        log, messages = Path(folder, "runtime.log"), Path(folder, "messages")
        log.touch()
        path = os.pathsep.join([str(PEERS), os.environ.get("PYTHONPATH", "")])
        with (
            messages.open("w") as errors,
            subprocess.Popen(
                ["timed-call", how, *map(str, words)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env={**os.environ, "INFERMETER_RUNTIME_LOG": str(log), "PYTHONPATH": path},
            ) as process,
        ):
            family_bytes = peak_of_family(process) if watch_memory else 0
            printed = process.communicate()[0]
        if process.returncode != 0:
            raise RuntimeError(f"{words} exited with {process.returncode}: {messages.read_text()}")
        start, end, largest_kb = map(int, printed.split())
        answer = None
        if (script := log.with_suffix(".json")).exists():
            start, end, answer = json.loads(script.read_text()).values()
        inside = covered_ns(np.fromfile(log, np.int64).reshape(-1, 2))
    memory_mb = max(largest_kb * 1024, family_bytes) / 2**20
    return Reading((end - start - inside) / 1e6, inside / 1e6, memory_mb, answer)
