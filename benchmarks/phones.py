"""How well, and how fast, the built-in phone profiles predict.

INFERMETER_PHONE_MODELS names the folder that export_phone_models.py filled.
"""

import csv
import os
import re
import statistics
from pathlib import Path

from harness import infermeter, print_header, print_row, run

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "phones"


def kind_of(profile: str) -> str:
    return "GPU" if "-gpu-" in profile else f"CPU {profile[-4:]}"


def models() -> list[Path]:
    folder = os.environ.get("INFERMETER_PHONE_MODELS")
    if not folder:
        print("\nskipped: INFERMETER_PHONE_MODELS names no folder of exported models")
    return sorted(Path(folder).glob("*-*.onnx"), reverse=True) if folder else []


def has_data() -> bool:
    if not DATA.is_dir():
        print("\nskipped: ../shared/data is absent")
    return DATA.is_dir()


def published_ms() -> dict[str, dict[str, float]]:
    """By model, then by profile."""
    with (DATA / "tflite_cnn_e2e.csv").open() as file:
        return {
            row["model"]: {
                title.replace("float|mean", "fp32")
                .replace("quant|mean", "int8")
                .replace("|", "-"): float(cell) / 1000
                for title, cell in row.items()
                if title.endswith("|mean")
            }
            for row in csv.DictReader(file)
        }


def held_out(folder: Path) -> None:
    """Mean error of each setting on the data's kernel lists, one family left out at a time."""
    if not has_data():
        return
    fit = folder / "phones.txt"
    fit.write_text(run("fit-profiles", "phones", DATA)[0])
    result, _ = infermeter("profiles", "show", fit)
    print_header("settings", "count", "median", "worst", "FLOPs alone, median", "worst")
    for kind in ("all", "CPU fp32", "CPU int8", "GPU"):
        held = [
            profile["settings"][0]["validation"]
            for profile in result["profiles"]
            if kind in ("all", kind_of(profile["name"]))
        ]
        cells = [
            f"{figure(each[error] for each in held):.1%}"
            for error in ("mean_error", "flops_error")
            for figure in (statistics.median, max)
        ]
        print_row(kind, len(held), *cells)


def from_onnx(folder: Path) -> None:
    """Mean error from ONNX files, each with its own family left out of the fit."""
    if not has_data() or not (paths := models()):
        return
    published = published_ms()
    print_header("library", "model", "float settings", "bias", "int8 settings", "in the interval")
    totals: dict[str, list[list[float]]] = {}
    for path in paths:
        library, name = path.stem.split("-", 1)
        family = re.findall(r"mobilenetv\d|[a-z]+", name)[0]
        fit = folder / f"{family}.txt"
        fit.write_text(run("fit-profiles", "phones", DATA, family)[0])
        errors: dict[str, list[float]] = {"fp32": [], "int8": []}
        inside = []
        for row in infermeter("predict", path, "--profile", fit)[0]["results"]:
            prediction = row["prediction"]
            ms = published[name][prediction["profile"].rsplit(":", 1)[1]]
            errors[row["precision"]].append(prediction["ms"] / ms - 1)
            inside.append(prediction["ci_low"] <= ms <= prediction["ci_high"])
        columns = (map(abs, errors["fp32"]), errors["fp32"], map(abs, errors["int8"]), inside)
        figures = [statistics.fmean(column) for column in columns]
        totals.setdefault(library, []).append(figures)
        print_row(library, name, *(f"{figure:.1%}" for figure in figures))
    for library, rows in totals.items():
        means = (f"{statistics.fmean(column):.1%}" for column in zip(*rows, strict=True))
        print_row(library, f"mean of {len(rows)}", *means)
