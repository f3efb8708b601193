"""The width benchmark: every feature, through each interface, beside what a user would pick."""

import importlib
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from harness import format_ms, print_header, print_row, run

from .job import Call, Job
from .timing import PEERS, Reading, take

SECONDS_FOR_AN_INPUT = 5
FEWEST_ROUNDS, MOST_ROUNDS = 3, 11
Way = Callable[[bool], Reading]


@dataclass(frozen=True)
class Figures:
    own_ms: dict[str, float]
    runtime_ms: float
    memory_mb: dict[str, float]


def all_jobs() -> list[Job]:
    files = sorted(Path(__file__).parent.glob("*_jobs.py"))
    return [job for file in files for job in importlib.import_module(f"width.{file.stem}").JOBS]


def clear(call: Call) -> None:
    for path in call.outputs:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def ways_to_run(job: Job, call: Call) -> dict[str, Way]:
    def way(how: str, *words: object) -> Way:
        def once(watch_memory: bool) -> Reading:
            clear(call)
            return take(how, words, watch_memory)

        return once

    ways = {"command": way("program", job.program, *call.words())}
    if job.program == "infermeter":
        script = "import infermeter, numpy, stopwatch\n"
        script += f"stopwatch.timed(lambda: [{call.expression()}][:0])"
        ways["Python"] = way("program", sys.executable, "-c", script)
        ways["C++"] = way("library", *call.words())
    if job.peer:
        ways["peer"] = way(
            "program", sys.executable, PEERS / f"{job.peer}.py", *call.peer_arguments
        )
    return ways


def measure(job: Job, size: int, folder: Path, names: tuple[str, ...]) -> Figures:
    place = folder / "job"
    place.mkdir()
    call = job.make(place, size)
    ways = {name: way for name, way in ways_to_run(job, call).items() if name in names}
    # This run also brings the files into the system's cache.
    watched = {name: ways[name](True) for name in ("command", "peer") if name in ways}
    if job.agrees and "peer" in ways:
        clear(call)
        ours = json.loads(run(job.program, *call.words(), "--json", "-")[0])
        if not job.agrees(ours, watched["peer"].answer):
            raise RuntimeError(f"{job.name}: the peer's answer, {watched['peer'].answer}, differs")
    readings: dict[str, list[Reading]] = {name: [] for name in ways}
    end = time.monotonic() + SECONDS_FOR_AN_INPUT
    for done in range(MOST_ROUNDS):
        if done >= FEWEST_ROUNDS and time.monotonic() > end:
            break
        for name in reversed(ways) if done % 2 else ways:
            readings[name].append(ways[name](False))
    shutil.rmtree(place)
    return Figures(
        {name: statistics.median(one.own_ms for one in each) for name, each in readings.items()},
        statistics.median(one.runtime_ms for one in readings["command"]),
        {name: reading.memory_mb for name, reading in watched.items()},
    )


def print_figures(job: Job, size: int, figures: Figures, tenth: Figures | None) -> None:
    ms, mb = figures.own_ms, figures.memory_mb
    print_row(
        job.name,
        f"{size:,} {job.unit}",
        format_ms(figures.runtime_ms) if figures.runtime_ms else "",
        *(
            format_ms(ms[name]) if name in ms else ""
            for name in ("command", "Python", "C++", "peer")
        ),
        f"{ms['command'] / ms['peer']:.2f}" if job.peer else "",
        *(f"{mb[name]:,.0f} MB" if name in mb else "" for name in ("command", "peer")),
        f"{ms['command'] / tenth.own_ms['command']:.1f}" if tenth else "",
        f"{mb['command'] / tenth.memory_mb['command']:.1f}" if tenth else "",
    )


def width(folder: Path, pattern: str = "*") -> None:
    """Each job's own time, apart from the runtime's. Growth is from a tenth of the large input."""
    print_header(
        *("job", "input", "runtime", "command", "Python", "C++", "peer", "ratio"),
        *("memory", "peer's memory", "growth of time", "growth of memory"),
    )
    everything = ("command", "Python", "C++", "peer")
    for job in all_jobs():
        if not fnmatch(job.name, pattern):
            continue
        print_figures(job, job.small, measure(job, job.small, folder, everything), None)
        if job.large > job.small:
            tenth = measure(job, job.large // 10, folder, ("command",))
            print_figures(job, job.large, measure(job, job.large, folder, everything), tenth)
