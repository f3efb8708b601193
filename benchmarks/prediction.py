"""How well, and how fast, `predict` does on real models.

INFERMETER_BENCH_MODELS names the folder that export_models.py filled. Profiles and measurements are
kept in a folder inside it and used again, so the long run can be done in pieces:
`python prediction.py STEP [SETTING...]`, with a step of calibrate, convert, measure or score.
"""

import json
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import infermeter, on_processors, print_header, print_row, run
from scatter import write_scatter

# Nothing of these families was looked at until the method was final.
SET_ASIDE = {"ghostnet", "gpt2", "gru", "hrnet", "lraspp", "mnasnet", "mobilevit", "poolformer"}
SET_ASIDE |= {"pvt", "regnet"}


@dataclass(frozen=True)
class Setting:
    profile: str
    backend: str = "ort"
    precision: str = "fp32"
    threads: int = 1
    batch: int = 1


SETTINGS = {
    "base": Setting("base"),
    "openvino": Setting("openvino", backend="openvino"),
    "int8": Setting("int8", precision="int8"),
    "two-threads": Setting("two-threads", threads=2),
    "batch-8": Setting("base", batch=8),
}


def models() -> list[Path]:
    found = sorted(Path(os.environ["INFERMETER_BENCH_MODELS"]).glob("*-*.onnx"))
    if os.environ.get("INFERMETER_BENCH_KEEP_ASIDE"):
        return [path for path in found if family(path) not in SET_ASIDE]
    return found


def family(model: Path) -> str:
    return model.name.split("-")[0]


def kept(name: str) -> Path:
    folder = Path(os.environ["INFERMETER_BENCH_MODELS"]) / "kept"
    folder.mkdir(exist_ok=True)
    return folder / name


def profile_of(name: str) -> Path:
    return kept(f"{SETTINGS[name].profile}.json")


def calibrate(name: str) -> None:
    setting, path = SETTINGS[name], profile_of(name)
    if path.exists():
        return
    axes = ["--backend", setting.backend, "--precision", setting.precision]
    journal = ["--journal", path.with_suffix(".journal")]
    said, seconds = run(
        "infermeter", "calibrate", "-o", path, *axes, "--threads", setting.threads, *journal
    )
    largest_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    size_mb = path.stat().st_size / 2**20
    print(f"{said}{seconds:.0f} s, largest process {largest_mb:.0f} MB, file {size_mb:.1f} MB")


def convert(name: str, model: Path) -> Path:
    """Return the file that is measured. What is predicted is always the float32 original."""
    if SETTINGS[name].precision == "fp32":
        return model
    path = kept(f"{model.stem}.{name}.onnx")
    if not path.exists():
        run("infermeter", "convert", model, "-o", path, "--precision", "int8", "--force")
    return path


def measure(name: str, model: Path, turn: int) -> float:
    """Return the model's time in units of the reference network's."""
    path = kept(f"{model.stem}.{name}.{turn}.txt")
    if not path.exists():
        file, profile, batch = convert(name, model), profile_of(name), SETTINGS[name].batch
        # Where int8 would gain nothing, the converter leaves the model as it is.
        if infermeter("inspect", file)[0]["precision"] == "fp32" and name == "int8":
            profile = profile_of("base")
        flags = ["--profile", profile, "--batch", batch, "--check", "--time", 1.5]
        check = infermeter("predict", file, *flags)[0]["results"][0]["prediction"]["check"]
        path.write_text(str(check["ms"] / setting_in(profile)["reference_ms"]))
    return float(path.read_text())


def setting_in(profile: Path) -> Any:
    return json.loads(profile.read_text())["settings"][0]


class Baselines:
    """What the same calibration gives by FLOPs alone, and by the nearest row of each type."""

    def __init__(self, setting: Any) -> None:
        rows: dict[str, list[list[float]]] = {}
        prices = []
        for sample in setting["table"]:
            parts = [row.split("=") for row in sample["rows"]]
            for key, ms in parts:
                if ms:
                    rows.setdefault(key.split()[0], []).append([*self.sizes(key), float(ms)])
            if sample["ms"] and (flops := sum(self.flops(key) for key, _ in parts)):
                prices.append(sample["ms"] / flops)
        self.price = statistics.median(prices)
        self.tables = {kind: np.array(table) for kind, table in rows.items()}

    @staticmethod
    def sizes(key: str) -> list[float]:
        return [math.log1p(int(word)) for word in key.split()[2:22]]

    @staticmethod
    def flops(key: str) -> int:
        return int(key.split()[18])

    def by_flops(self, keys: Sequence[str]) -> float:
        return float(self.price * sum(map(self.flops, keys)))

    def by_nearest_rows(self, keys: Sequence[str]) -> float:
        total = 0.0
        for key in keys:
            if (table := self.tables.get(key.split()[0])) is not None:
                total += table[((table[:, :-1] - self.sizes(key)) ** 2).sum(axis=1).argmin(), -1]
        return total


@dataclass(frozen=True)
class Score:
    model: Path
    measured: float
    repeat_error: float
    prediction: Any
    by_flops: float
    by_rows: float

    def error(self, ms: float | None = None) -> float:
        return float((self.prediction["ms"] if ms is None else ms) / self.measured - 1)


def score(name: str) -> list[Score]:
    setting = setting_in(profile_of(name))
    baselines = Baselines(setting)
    flags = ["--profile", profile_of(name), "--batch", SETTINGS[name].batch]
    scores = []
    for model, row in zip(
        models(), infermeter("predict", *models(), *flags)[0]["results"], strict=True
    ):
        first, second = (measure(name, model, turn) * setting["reference_ms"] for turn in (0, 1))
        keys = [kernel["name"] for kernel in row["kernels"]]
        others = baselines.by_flops(keys), baselines.by_nearest_rows(keys)
        measured = math.sqrt(first * second)
        scores.append(Score(model, measured, abs(first / second - 1), row["prediction"], *others))
    return scores


def print_scores(scores: dict[str, list[Score]]) -> None:
    print_header("model", *scores)
    for row in zip(*scores.values(), strict=True):
        print_row(
            row[0].model.stem, *(f"{each.error():+.1%} of {each.measured:.3g} ms" for each in row)
        )
    titles = ["mean error", "set aside", "within 10%", "FLOPs alone", "nearest rows"]
    print_header("setting", *titles, "covered", "half-width", "two measurements differ by")
    for name, some in scores.items():
        aside = [abs(each.error()) for each in some if family(each.model) in SET_ASIDE]
        ends = [(each.prediction["ci_low"], each.prediction["ci_high"], each) for each in some]
        print_row(
            name,
            f"{statistics.mean(abs(each.error()) for each in some):.1%}",
            f"{statistics.mean(aside):.1%}" if aside else "",
            f"{sum(abs(each.error()) <= 0.1 for each in some)} of {len(some)}",
            f"{statistics.mean(abs(each.error(each.by_flops)) for each in some):.0%}",
            f"{statistics.mean(abs(each.error(each.by_rows)) for each in some):.0%}",
            f"{sum(low <= each.measured <= high for low, high, each in ends)} of {len(some)}",
            f"{statistics.median((hi - lo) / 2 / s.prediction['ms'] for lo, hi, s in ends):.1%}",
            f"{statistics.mean(each.repeat_error for each in some):.1%}",
        )


def step(action: str, names: Sequence[str]) -> None:
    if action == "score":
        scores = {name: score(name) for name in names}
        print_scores(scores)
        points = {
            name: [(each.measured, each.prediction["ms"]) for each in some]
            for name, some in scores.items()
        }
        write_scatter(kept("prediction.svg"), points)
        return
    for name in names:
        if action == "calibrate":
            calibrate(name)
        for turn in {"calibrate": [], "convert": [0], "measure": [0, 1]}[action]:
            for model in models():
                convert(name, model) if action == "convert" else measure(name, model, turn)


def accuracy(_: Path) -> None:
    """Predicted against measured latency, after a default calibration of each setting."""
    if "INFERMETER_BENCH_MODELS" not in os.environ:
        print("\nskipped: set INFERMETER_BENCH_MODELS to the folder that export_models.py filled")
        return
    for action in ("convert", "calibrate", "measure", "score"):
        step(action, list(SETTINGS))


def speed(_: Path) -> None:
    """How long `predict` takes as a whole process, and how many models it streams, on one core."""
    if "INFERMETER_BENCH_MODELS" not in os.environ:
        print("\nskipped: set INFERMETER_BENCH_MODELS to the folder that export_models.py filled")
        return
    calibrate("base")
    folder, count = Path(os.environ["INFERMETER_BENCH_MODELS"]), 1000
    command = ["infermeter", "predict", "--profile", str(profile_of("base"))]
    paths = f"{folder / 'mobilenetv2-mobilenet_v2.onnx'}\n" * count
    with on_processors(1):
        times = [run(*command, folder / "resnet-resnet50.onnx")[1] for _ in range(21)]
        start = time.perf_counter()
        subprocess.run([*command, "-"], input=paths, text=True, capture_output=True, check=True)
        rate = count / (time.perf_counter() - start)
    print(
        f"\nResNet-50: {1000 * statistics.median(times):.0f} ms. MobileNetV2: {rate:.0f} a second."
    )


if __name__ == "__main__":
    step(sys.argv[1], sys.argv[2:] or list(SETTINGS))
