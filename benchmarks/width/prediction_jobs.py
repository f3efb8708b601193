"""Predicting, and making the profiles that it needs."""

import ctypes
import json
import pickle
import random
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from .job import Call, Job
from .networks import encoder, residual

SAMPLE = Path(__file__).parents[2] / "tests" / "samples" / "profile_schema_1.json"
PHONES = "*-fp32,*-int8"


def calibrated_profile(folder: Path, kilobytes: int) -> Path:
    """The tests' profile, with as many trees and rows as a longer calibration leaves."""
    profile = json.loads(SAMPLE.read_text())
    setting = profile["settings"][0]
    models = setting["models"].values()
    trees = max((model["trees"] for model in models), key=len)
    for model in models:
        model["trees"] = (trees * kilobytes)[: kilobytes // 20]
    samples, footprint = list(setting["table"]), 100
    while len(json.dumps(profile)) < 1000 * kilobytes:
        footprint += 1
        setting["table"] += [
            sample | {"rows": [re.sub(r"\d+=", f"{footprint}=", row) for row in sample["rows"]]}
            for sample in samples
        ]
    digested = json.dumps(profile | {"digest": ""}, separators=(",", ":")).encode()
    xxh3 = ctypes.CDLL(f"{sys.prefix}/lib/libxxhash.so").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    profile["digest"] = f"{xxh3(digested, ctypes.c_size_t(len(digested))):016x}"
    path = folder / "profile.json"
    path.write_text(json.dumps(profile, indent=0))
    return path


def with_large_profile(folder: Path, kilobytes: int) -> Call:
    return Call("predict", ["zoo:resnet50"], {"profile": calibrated_profile(folder, kilobytes)})


def of_many_nodes(folder: Path, nodes: int) -> Call:
    return Call("predict", [encoder(folder, nodes // 50, 16)], {"profile": SAMPLE})


def on_all_phones(folder: Path, nodes: int) -> Call:
    return Call("predict", [residual(folder, nodes // 5, 16, 64)], {"profile": PHONES})


def of_a_stream(folder: Path, models: int) -> Call:
    paths = folder / "paths.txt"
    paths.write_text(f"{residual(folder, 20, 16, 64)}\n" * models)
    words = shlex.join(["infermeter", "predict", "-", "--profile", str(SAMPLE)])
    return Call("-c", [f"exec {words} < {shlex.quote(str(paths))}"])


def convolutions(count: int) -> Iterator[tuple[int, int, int, int, float]]:
    """Each one's channels in and out, its side, its window and its time."""
    chance = random.Random(0)
    for _ in range(count):
        inputs, outputs, side = (chance.randrange(5, most) for most in (512, 512, 112))
        window = chance.choice((1, 3, 5))
        ms = inputs * outputs * (side * window) ** 2 / 1e7 * chance.uniform(0.8, 1.25) + 0.01
        yield inputs, outputs, side, window, ms


def importing(table: Path) -> Call:
    output = table.with_name("profile.json")
    python = f"infermeter.profiles('import', {str(table)!r}, output={str(output)!r}, threads=4)"
    options = {"output": output, "threads": 4}
    return Call("profiles import", [table], options, python=python, outputs=[output])


def from_paddleslim(folder: Path, rows: int) -> Call:
    times = {
        f"conv2d in=(1, {inputs}, {side}, {side}) weight=({outputs}, {inputs}, {window}, {window}) "
        f"out=(1, {outputs}, {side}, {side}) pad={window // 2} stride=1 group=1 dilation=1 "
        "quant=None bit_length=None": ms
        for inputs, outputs, side, window, ms in convolutions(rows)
    }
    table = folder / "board.pkl"
    table.write_bytes(pickle.dumps(times))
    return importing(table)


def from_csv(folder: Path, rows: int) -> Call:
    lines = [
        f"conv2d:1x{inputs}x{side}x{side}:{outputs}x{inputs}x{window}x{window},{ms:.4f}\n"
        for inputs, outputs, side, window, ms in convolutions(rows)
    ]
    table = folder / "board.csv"
    table.write_text("".join(["op,ms\n", *lines]))
    return importing(table)


def calibrating(folder: Path, seconds: int) -> Call:
    output = folder / "profile.json"
    return Call("calibrate", [], {"output": output, "time": seconds}, outputs=[output])


JOBS = [
    Job("predict ResNet-50", with_large_profile, 200, 6000, "kB of profile"),
    Job("predict, many nodes", of_many_nodes, 100, 20_000, "nodes"),
    Job("predict on 90 phones", on_all_phones, 100, 2000, "nodes"),
    Job("predict a stream", of_a_stream, 10, 1000, "models", program="sh"),
    Job("import from PaddleSlim", from_paddleslim, 200, 20_000, "rows"),
    Job("import from CSV", from_csv, 200, 10_000, "rows"),
    Job("calibrate", calibrating, 1, 1, "s of budget"),
]
