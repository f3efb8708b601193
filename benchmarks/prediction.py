"""How well `predict` does on real models, against a plain loop in each runtime's Python API.

INFERMETER_BENCH_MODELS names the folder that export_models.py filled. Profiles and true times are
kept in a folder inside it and used again, so the long run can be done in pieces:
`python prediction.py STEP [CASE...]`, with a step of calibrate, measure or score.
"""

import math
import os
import statistics
import sys
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from harness import infermeter, print_header, print_row, run
from scatter import write_scatter
from true_times import true_ms

# Nothing of these families was looked at until the method was final.
SET_ASIDE = {"cspnet", "dla", "electra", "levit", "mobilebert", "resmlp", "rexnet"}
SET_ASIDE |= {"swin", "vgg"}


@dataclass(frozen=True)
class Case:
    backend: str = "ort"
    precision: str = "fp32"
    threads: int = 1
    batch: int = 1
    minutes: int = 1
    attempt: int = 1
    turns: int = 1  # a true time is the fastest of this many, which lie minutes apart
    device: str = "cpu"

    def runtime(self) -> str:
        return self.backend if self.device == "cpu" else self.device

    def setting(self) -> str:
        return f"{self.runtime()}-{self.precision}-{self.threads}t"

    def profile(self) -> Path:
        return kept(f"{self.setting()}-{self.minutes}min-{self.attempt}.json")


CASES = {
    "base": Case(),
    "again": Case(attempt=2),
    "once-more": Case(attempt=3),
    "batch-8": Case(batch=8),
    "five-minutes": Case(minutes=5),
    "five-minutes-batch-8": Case(minutes=5, batch=8),
    "openvino": Case(backend="openvino", turns=2),
    "int8": Case(precision="int8"),
    "two-threads": Case(threads=2, turns=5),
    "two-threads-again": Case(threads=2, turns=5, attempt=2),
    "cuda": Case(device="cuda"),
    "cuda-batch-32": Case(device="cuda", batch=32),
}
ON_CPU = [name for name, case in CASES.items() if case.device == "cpu"]
REPEATS = ("base", "again", "once-more")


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


def calibrate(case: Case) -> None:
    if case.profile().exists():
        return
    flags = ["--backend", case.backend, "--precision", case.precision, "--threads", case.threads]
    flags += ["--device", case.device]
    flags += ["--time", 60 * case.minutes] if case.minutes > 1 else []
    seconds = run("infermeter", "calibrate", "-o", case.profile(), *flags)[1]
    print(f"{case.profile().name}: {seconds:.0f} s, {case.profile().stat().st_size / 2**20:.1f} MB")


def file_for(case: Case, model: Path) -> Path:
    """The file that is both predicted and timed. An int8 one has all that can be converted."""
    if case.precision == "fp32" and case.batch == 1:
        return model
    path = kept(f"{model.stem}.{case.precision}.{case.batch}.onnx")
    if not path.exists():
        change = ["--precision", "int8", "--strict-precision"]
        change = ["--batch", str(case.batch)] if case.batch > 1 else change
        run("infermeter", "convert", model, "-o", path, *change, "--force")
    return path


def measure(case: Case, model: Path, turn: int) -> float:
    path = kept(f"{model.stem}.{case.setting()}.{case.batch}.{turn}.txt")
    if not path.exists():
        path.write_text(str(true_ms(file_for(case, model), case.runtime(), case.threads)))
    return float(path.read_text())


@dataclass(frozen=True)
class Score:
    model: Path
    measured: float
    repeat_error: float
    prediction: Any
    flops: float

    def error(self) -> float:
        return float(self.prediction["ms"] / self.measured - 1)


def score(case: Case) -> list[Score]:
    files = [file_for(case, model) for model in models()]
    rows = infermeter("predict", *files, "--profile", case.profile())[0]["results"]
    scores = []
    for model, row in zip(models(), rows, strict=True):
        times = [measure(case, model, turn) for turn in range(2 * case.turns)]
        first, second = min(times[::2]), min(times[1::2])
        flops = sum(kernel["flops"] for kernel in row["kernels"])
        measured = math.sqrt(first * second)
        scores.append(Score(model, measured, abs(first / second - 1), row["prediction"], flops))
    return scores


def print_summary(name: str, some: list[Score]) -> None:
    aside = [abs(each.error()) for each in some if family(each.model) in SET_ASIDE]
    ends = [(each.prediction["ci_low"], each.prediction["ci_high"], each) for each in some]
    worst = max(some, key=lambda each: abs(each.error()))
    price = statistics.median(each.measured / each.flops for each in some)
    print_row(
        name,
        f"{statistics.mean(abs(each.error()) for each in some):.1%}",
        f"{statistics.mean(aside):.1%}" if aside else "",
        f"{worst.error():+.0%} ({worst.model.stem})",
        f"{statistics.mean(abs(price * each.flops / each.measured - 1) for each in some):.0%}",
        f"{sum(low <= each.measured <= high for low, high, each in ends)} of {len(some)}",
        f"{statistics.median((hi - lo) / 2 / s.prediction['ms'] for lo, hi, s in ends):.1%}",
        f"{statistics.mean(each.repeat_error for each in some):.1%}",
    )


def print_scores(scores: dict[str, list[Score]]) -> None:
    print_header("model", *scores)
    for row in zip(*scores.values(), strict=True):
        print_row(
            row[0].model.stem, *(f"{each.error():+.1%} of {each.measured:.3g} ms" for each in row)
        )
    titles = ["mean error", "set aside", "worst", "FLOPs alone", "covered", "half-width"]
    print_header("case", *titles, "two true times differ by")
    for name, some in scores.items():
        print_summary(name, some)
    for one, other in combinations([name for name in REPEATS if name in scores], 2):
        pairs = zip(scores[one], scores[other], strict=True)
        gaps = [abs(a.prediction["ms"] / b.prediction["ms"] - 1) for a, b in pairs]
        print(f"\n{one} and {other} differ by {statistics.mean(gaps):.1%} in the mean.")


def step(action: str, names: list[str]) -> None:
    if action == "score":
        scores = {name: score(CASES[name]) for name in names}
        print_scores(scores)
        points = {
            name: [(each.measured, each.prediction["ms"]) for each in some]
            for name, some in scores.items()
            if CASES[name].attempt == CASES[name].minutes == 1
        }
        write_scatter(kept("prediction.svg"), points)
        return
    for case in (CASES[name] for name in names):
        if action == "calibrate":
            calibrate(case)
            continue
        for turn in range(2 * case.turns):
            for model in models():
                measure(case, model, turn)


def accuracy(_: Path) -> None:
    """Predicted against measured latency."""
    if "INFERMETER_BENCH_MODELS" not in os.environ:
        print("\nskipped: set INFERMETER_BENCH_MODELS to the folder that export_models.py filled")
        return
    for action in ("calibrate", "measure", "score"):
        step(action, ON_CPU)


if __name__ == "__main__":
    step(sys.argv[1], sys.argv[2:] or ON_CPU)
