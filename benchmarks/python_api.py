"""A Predictor beside the command that it keeps running. Other calls are in the width benchmark."""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import onnx

import harness
import infermeter


def _rate(count: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def _compare_rates(model: Path | onnx.ModelProto, count: int, profile: Path) -> list[str]:
    """The command reads the same requests from a pipe, all of them made beforehand."""
    if isinstance(model, Path):
        requests = f"{model}\n".encode() * count
    else:
        content = model.SerializeToString()
        requests = (f"@{len(content)} model\n".encode() + content) * count

    def command() -> None:
        words = ["infermeter", "predict", "-", "--profile", str(profile)]
        subprocess.run(words, input=requests, stdout=subprocess.DEVNULL, check=True)

    def python() -> None:
        with infermeter.Predictor(profile) as predictor:
            for _ in range(count):
                predictor(model)

    def listed() -> None:
        with infermeter.Predictor(profile) as predictor:
            predictor.rows([model] * count)

    rounds = [[_rate(count, way) for way in (command, python, listed)] for _ in range(5)]
    shares = [statistics.median(each[way] / each[0] for each in rounds) for way in (1, 2)]
    rate = statistics.median(each[0] for each in rounds)
    return [f"{rate:.0f}", *(f"{share:.0%}" for share in shares)]


def predictor(folder: Path) -> None:
    """A Predictor's rate as a share of that of `predict -`, start-up included."""
    profile = infermeter.calibrate(folder / "profile.json", threads=1, time=3)
    harness.print_header("model", "given as", "command, models/s", "call by call", "as a list")
    for name, paths, protos in (("onenet", 1000, 200), ("mobilenet_v2", 200, 40)):
        path = harness.export(name, folder)
        harness.print_row(name, "path", *_compare_rates(path, paths, profile))
        harness.print_row(name, "ModelProto", *_compare_rates(onnx.load(path), protos, profile))
