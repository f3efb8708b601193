"""How well the built-in profiles of boards and of the GPU predict a family that they have not seen.

INFERMETER_BOARD_DATA names the folder that docs/built-in-profiles.md says how to fill.
"""

import csv
import os
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness import print_header, print_row, run

Row = dict[str, str]


def is_cnn_on(row: Row, runtime: str, device: str, precision: str) -> bool:
    setting = (row["profile"].rsplit("-", 1)[1], row["device"], row["precision"])
    return row["family"] != "vit" and setting == (runtime, device, precision)


GROUPS: dict[str, Callable[[Row], bool]] = {
    "ncnn on CPUs, in float": lambda row: is_cnn_on(row, "ncnn", "cpu", "fp32"),
    "the same, at one thread": lambda row: (
        is_cnn_on(row, "ncnn", "cpu", "fp32") and "-1t-" in row["profile"]
    ),
    "the same, on Raspberry Pis": lambda row: (
        is_cnn_on(row, "ncnn", "cpu", "fp32") and row["profile"].startswith("rpi")
    ),
    "ncnn on CPUs, in int8": lambda row: is_cnn_on(row, "ncnn", "cpu", "int8"),
    "ncnn on GPUs": lambda row: is_cnn_on(row, "ncnn", "gpu", "fp32"),
    "a transformer on ncnn": lambda row: row["network"] == "vision_transformer",
    "Snapdragon 625, in float": lambda row: (
        row["profile"].startswith("sd625") and row["precision"] == "fp32"
    ),
    "Snapdragon 625, in int8": lambda row: (
        row["profile"].startswith("sd625") and row["precision"] == "int8"
    ),
    "Snapdragon 710": lambda row: row["profile"].startswith("sd710"),
    "H100": lambda row: row["device"] == "cuda",
}


def by_flops(row: Row, others: list[Row]) -> float:
    """A straight line with the least relative error on the other families."""
    kept = [each for each in others if each["family"] not in (row["family"], "vit")]
    terms = np.array([[1, float(each["flops"]) / 1e9] for each in kept])
    times = np.array([float(each["ms"]) for each in kept])
    line = np.linalg.lstsq(terms / times[:, None], np.ones(len(kept)))[0]
    return float(line @ [1, float(row["flops"]) / 1e9])


def held_out(_: Path) -> None:
    """Each published time, predicted with one family of networks left out of the fit."""
    if not (folder := os.environ.get("INFERMETER_BOARD_DATA")):
        print("\nskipped: INFERMETER_BOARD_DATA names no folder of published times")
        return
    rows = [
        row
        for kind in ("boards", "gpu")
        for row in csv.DictReader(run("fit-profiles", kind, folder, "--held-out")[0].splitlines())
    ]
    settings: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        settings.setdefault((row["profile"], row["precision"]), []).append(row)
    print_header("times", "count", "mean error", "by FLOPs alone", "inside", "median interval")
    for name, belongs in GROUPS.items():
        some = list(filter(belongs, rows))
        ms, predicted, low, high = (
            np.array([float(row[column]) for row in some])
            for column in ("ms", "predicted", "low", "high")
        )
        lines = np.array(
            [by_flops(row, settings[row["profile"], row["precision"]]) for row in some]
        )
        print_row(
            name,
            f"{len(some):,}",
            f"{np.abs(predicted / ms - 1).mean():.1%}",
            f"{np.abs(lines / ms - 1).mean():.0%}",
            f"{((low <= ms) & (ms <= high)).mean():.0%}",
            " to ".join(f"{statistics.median(end / predicted - 1):+.0%}" for end in (low, high)),
        )
