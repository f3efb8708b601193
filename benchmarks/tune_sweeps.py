"""`tune` beside the full sweep that it replaces."""

import json
import math
import os
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness import Timed, alternate, bench, format_ms, infermeter, print_header, print_row, run
from models import SHARED

Row = dict[str, Any]

MODELS = (
    "cifar10_cnn",
    "genre_mlp_keras2onnx",
    "mnist_dynamo_external",
    "ppocr_cls",
    "rl_go1_policy_tf2onnx",
    "ultraface_rfb320",
)
# The size of text line that this model is made for.
SHAPES = {"ppocr_cls": ("--shape", "x=1x3x48x192")}
SPACE = {"backend": "ort,openvino", "precision": "fp32,fp16,int8", "threads": "1,2", "batch": "1,8"}
GOALS = ("latency", "throughput")
# Student's two-sided 95% points, by degrees of freedom.
T95 = (math.inf, 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20)


def case_of(row: Row) -> tuple[Any, ...]:
    """A conversion that changed nothing is the float32 model."""
    is_idle = row["conversion"] and row["conversion"]["converted_nodes"] == 0
    return tuple("fp32" if is_idle and axis == "precision" else row[axis] for axis in SPACE)


def samples_of(row: Row, goal: str) -> int:
    return int(row["batch"]) if goal == "throughput" else 1


def best_of(rows: list[Row], goal: str) -> Row:
    sound = [row for row in rows if row["error"] and row["error"]["rel_l2"] <= row["error_limit"]]
    return min(sound, key=lambda row: row["latency_ms"]["median"] / samples_of(row, goal))


def cost_ratio(row: Row, other: Row, goal: str) -> tuple[float, str]:
    """The cost of one row over another's, from rounds that ran back to back, and the verdict."""
    if row is other:
        return 1, "the same"
    turns = {each["turn"]: each for each in other["measurement"]["observations"]}
    logs = [
        statistics.median(
            math.log(a / samples_of(row, goal) / b * samples_of(other, goal))
            for a, b in zip(
                each["round_medians_ms"], turns[each["turn"]]["round_medians_ms"], strict=False
            )
        )
        for each in row["measurement"]["observations"]
        if each["turn"] in turns
    ]
    mean = statistics.mean(logs)
    reach = T95[min(len(logs), len(T95)) - 1] * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), "tie" if abs(mean) <= reach else ("better" if mean < 0 else "worse")


def time_program(folder: Path) -> Timed:
    printed, seconds = run(sys.executable, folder / "run.py", 0.7)
    return Timed(float(re.findall(r"median (\S+) ms", printed)[0]), seconds)


class Trial:
    """One model's steps. Each is kept in the folder, and is not run again if it is there."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder / name
        self.folder.mkdir(parents=True, exist_ok=True)
        place = SHARED / "models" / name
        self.model = next(place.glob("*.onnx")) if place.is_dir() else place.with_suffix(".onnx")
        self.flags = [self.model, *SHAPES.get(name, ())]
        self.flags += ["--calibration-data", self.write_samples()]
        axes = [f"--{axis}={values}" for axis, values in SPACE.items()]
        self.sweep, self.sweep_s = self.kept(
            "sweep", lambda: infermeter("bench", *self.flags, *axes)
        )
        self.tuned = {goal: self.tune(goal, axes) for goal in GOALS}
        self.afresh = self.kept("afresh", self.time_afresh)[0]["results"]

    def kept(self, step: str, make: Callable[[], Any]) -> Any:
        path = self.folder / f"{step}.json"
        if not path.exists():
            path.write_text(json.dumps(make()))
        return json.loads(path.read_text())

    def write_samples(self) -> Path:
        path = self.folder / "samples.npz"
        (only,) = infermeter("inspect", *self.flags)[0]["inputs"]
        shape = (32, *only["shape"][1:])
        samples = {only["name"]: np.random.default_rng(0).random(shape, np.float32)}
        np.savez(path, allow_pickle=False, **samples)
        return path

    def tune(self, goal: str, axes: list[str]) -> Any:
        def search() -> Row:
            output = self.folder / goal
            flags = [*self.flags, *axes, "--streams=1", "--goal", goal, "-o", output, "--force"]
            result, seconds = infermeter("tune", *flags)
            times = [time_program(output).ms for _ in range(3)]
            return {"result": result, "seconds": seconds, "python_ms": statistics.median(times)}

        return self.kept(f"tune-{goal}", search)

    def rivals(self, goal: str) -> list[Row]:
        """The pick, the sweep's best and the default."""
        result = self.tuned[goal]["result"]
        pick, default = (result["results"][result["tuning"][key]] for key in ("pick", "baseline"))
        return [pick, best_of(self.sweep["results"], goal), default]

    def time_afresh(self) -> Any:
        cases = [case_of(row) for goal in GOALS for row in self.rivals(goal)]
        axes = [
            f"--{axis}={','.join(sorted(set(map(str, values))))}"
            for axis, values in zip(SPACE, zip(*cases, strict=True), strict=True)
        ]
        return infermeter("bench", *self.flags, *axes, "--time", 3)

    def beside_bench(self, goal: str) -> Any:
        """The ratio of `run.py` to `bench` on the saved model, run in turn, and its range."""
        pick, folder = self.rivals(goal)[0], self.folder / goal
        flags = [f"--{axis}={pick[axis]}" for axis in ("backend", "threads", "batch")]
        flags += [*SHAPES.get(self.name, ()), "--time=0.7"]
        cells = self.kept(
            f"python-{goal}",
            lambda: alternate(
                lambda: time_program(folder), lambda: bench(folder / "tuned.onnx", *flags), 5
            ),
        )
        return f"{float(cells[2]):.2f} ({cells[3]})"

    def report(self, goal: str) -> float:
        """Print a row, and return the gain."""
        fresh = {tuple(row[axis] for axis in SPACE): row for row in self.afresh}
        pick, best, default = (fresh[case_of(row)] for row in self.rivals(goal))
        over_best, against_best = cost_ratio(pick, best, goal)
        over_default, against_default = cost_ratio(pick, default, goal)
        tuned, figure = self.tuned[goal], self.rivals(goal)[0]["latency_ms"]["median"]
        print_row(
            self.name,
            ", ".join(map(str, case_of(pick))),
            f"{tuned['seconds']:.0f} s of {self.sweep_s:.0f} s",
            f"{tuned['seconds'] / self.sweep_s:.2f}",
            f"{over_best:.2f}, {against_best}",
            f"{1 / over_default:.2f}, {against_default}",
            format_ms(figure),
            f"{tuned['python_ms'] / figure:.2f}",
            self.beside_bench(goal),
        )
        return 1 / over_default


def tune(folder: Path) -> None:
    """`tune` beside a sweep of 24 cases, with both answers and the default timed afresh.

    INFERMETER_BENCH_ONLY names some of the models, and INFERMETER_BENCH_KEEP a folder that keeps
    each step, so that the whole can be run in pieces.
    """
    if not SHARED.is_dir():
        print("\nskipped: ../shared/data is absent")
        return
    names = os.environ.get("INFERMETER_BENCH_ONLY", ",".join(MODELS)).split(",")
    kept = Path(os.environ.get("INFERMETER_BENCH_KEEP", folder))
    trials = [Trial(name, kept) for name in names]
    for goal in GOALS:
        titles = (
            "time",
            "share",
            "over the sweep's best",
            "gain",
            "its call",
            "`run.py` over that",
        )
        print_header("model", f"pick for {goal}", *titles, "`run.py` over `bench`, in turn")
        gains = [trial.report(goal) for trial in trials]
        print(f"\ngeometric mean gain: {statistics.geometric_mean(gains):.2f}")
