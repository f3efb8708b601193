"""The Python package beside the command line."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import onnx

import harness
import infermeter
from harness import Timed


def _latency() -> None:
    def through_python() -> Timed:
        start = time.perf_counter()
        (row,) = infermeter.bench("zoo:mobilenet_v2", threads=1, time=1)
        return Timed(row.latency_ms.median, time.perf_counter() - start)

    def through_command() -> Timed:
        return harness.bench("zoo:mobilenet_v2", "--threads", 1, "--time", 1)

    harness.print_header(
        "Python", "command", "ratio", "95% interval", "fastest", "Python's wait", "command's wait"
    )
    harness.print_row(*harness.alternate(through_python, through_command, pairs=15))


def _rate(count: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def _predictor(name: str, count: int, profile: str, folder: Path) -> None:
    path = harness.export(name, folder)
    light = folder / "light.onnx"
    onnx.save(onnx.load(path), light, save_as_external_data=True, location=f"{name}.weights")
    models = {
        "path": path,
        "whole": onnx.load(path),
        "light": onnx.load(light, load_external_data=False),
    }

    def command() -> None:
        words = ["infermeter", "predict", "-", "--profile", profile]
        done = subprocess.run(
            words, input=f"{path}\n" * count, text=True, capture_output=True, check=True
        )
        last = json.loads(done.stdout.splitlines()[count - 1])
        assert last["status"] == "ok", last

    def python(model: Path | onnx.ModelProto) -> Callable[[], None]:
        def work() -> None:
            with infermeter.Predictor(profile) as predictor:
                for _ in range(count):
                    predictor(model)

        return work

    ways = [command, *map(python, models.values())]
    rounds = [[_rate(count, way) for way in ways] for _ in range(5)]
    shares = [statistics.median(each[i] / each[0] for each in rounds) for i in range(1, len(ways))]
    rate = statistics.median(each[0] for each in rounds)
    harness.print_row(name, f"{rate:.0f}", *(f"{share:.0%}" for share in shares))


def python_api(folder: Path) -> None:
    """MobileNetV2's latency through both, then the predictor's rate as a share of the command's."""
    with harness.on_processors(1):
        _latency()
    harness.print_header(
        "model", "command, models/s", "paths", "ModelProto", "ModelProto without weights"
    )
    profile = str(infermeter.calibrate(folder / "profile.json", threads=1, time=3))
    for name, count in (("onenet", 1000), ("mobilenet_v2", 100)):
        _predictor(name, count, profile, folder)
