"""Conversion to fp16 and int8: on real models, and beside ONNX Runtime's quantiser."""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from harness import export, format_ms, infermeter, print_header, print_row, run
from models import SHARED
from width.timing import PEERS, take

# A folder of trained models, each NAME.onnx with samples in NAME.npz, to use in place of the zoo's.
TRAINED = "INFERMETER_BENCH_MODELS"


def float_models() -> Iterator[Path]:
    """The shared float32 models that ONNX Runtime loads."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    for path in sorted((SHARED / "models").rglob("*.onnx")):
        try:
            onnxruntime.InferenceSession(path, options)
        except Exception:  # The runtime's errors have no narrower common base.
            continue
        if infermeter("inspect", path)[0]["precision"] == "fp32":
            yield path


def coverage(folder: Path) -> None:
    """The share of FLOPs that fp16 and strict int8 convert, and the error of each file."""
    print_header("model", "fp16", "error", "takes", "strict int8", "error", "takes")
    for path in float_models():
        cells = []
        for flags in (["fp16"], ["int8", "--strict-precision", "--force"]):
            output = folder / "out.onnx"
            report, seconds = infermeter("convert", path, "-o", output, "--precision", *flags)
            if valid(path):
                onnx.checker.check_model(output)
            cells += [f"{report['conversion']['flops_share']:.1%}", f"{report['rel_l2'] or 0:.1e}"]
            cells.append(f"{seconds:.1f} s")
        print_row(path.stem, *cells)


def valid(path: Path) -> bool:
    try:
        onnx.checker.check_model(path)
    except onnx.checker.ValidationError:
        return False
    return True


def int8_speed(_folder: Path) -> None:
    """The default int8 beside fp32 on the shared models, on ONNX Runtime with one thread."""
    print_header("model", "converted", "fp32", "int8", "speed")
    speeds = []
    for path in float_models():
        result = infermeter(
            "bench", path, "--precision", "fp32,int8", "--threads", 1, "--time", 1.5
        )[0]
        plain, quantised = (row["latency_ms"]["median"] for row in result["results"])
        change = result["results"][1]["conversion"]
        # A conversion that changes nothing gives the same file, so any difference is noise.
        speeds.append(plain / quantised if change["converted_nodes"] else 1.0)
        print_row(
            path.stem,
            f"{change['flops_share']:.0%}",
            format_ms(plain),
            format_ms(quantised),
            f"{speeds[-1]:.2f}",
        )
    median, mean = statistics.median(speeds), statistics.geometric_mean(speeds)
    print(f"\nmedian speed {median:.2f}, geometric mean {mean:.2f}")


def images(count: int, path: Path) -> Path:
    np.savez(path, input=np.random.default_rng(0).standard_normal((count, 3, 224, 224), np.float32))
    return path


def peer_cases(folder: Path) -> Iterator[tuple[Path, Path]]:
    if trained := os.environ.get(TRAINED):
        yield from (
            (path, path.with_suffix(".npz")) for path in sorted(Path(trained).glob("*.onnx"))
        )
        return
    for name in ("resnet50", "mobilenet_v2"):
        yield export(name, folder), images(64, folder / "images.npz")


def held_out_error(model: Path, original: Path, samples: dict[str, np.ndarray]) -> float:
    got, want = (
        onnxruntime.InferenceSession(path).run(None, samples)[0] for path in (model, original)
    )
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def int8_peer(folder: Path) -> None:
    """Our int8 beside `quantize_static`, calibrated on half the samples and checked on the rest."""
    print_header(
        "model", "peer's file", "its time", "ours over it", "verdict", "its error", "our error"
    )
    for model, samples in peer_cases(folder):
        arrays = dict(np.load(samples))
        half, first = folder / "half.npz", folder / "first.npz"
        np.savez(half, **{name: each[::2] for name, each in arrays.items()})
        np.savez(first, **{name: each[:1] for name, each in arrays.items()})
        rest = {name: each[1::2] for name, each in arrays.items()}
        ours = folder / "ours.onnx"
        run(
            "infermeter",
            "convert",
            model,
            "-o",
            ours,
            "--precision",
            "int8",
            "--calibration-data",
            half,
            # The peer has no limit either.
            "--max-error",
            "1000%",
        )
        # The peer writes per-channel scales into an older opset, where they are not valid.
        raised = folder / "raised.onnx"
        loaded = onnx.load(model)
        if loaded.opset_import[0].version < 13:
            loaded = onnx.version_converter.convert_version(loaded, 13)
        onnx.save(loaded, raised)
        for activations in ("s8", "u8"):
            theirs = folder / "theirs.onnx"
            peer = (PEERS / "int8.py", raised, half, theirs, activations, "minmax")
            take("program", (sys.executable, *peer))
            result = infermeter(
                "compare", theirs, ours, "--inputs", first, "--threads", 1, "--time", 4
            )[0]
            print_row(
                model.stem,
                f"{activations}/s8",
                format_ms(result["results"][0]["latency_ms"]["median"]),
                f"{result['comparison']['ratio']:.3f}",
                result["comparison"]["verdict"],
                *(f"{held_out_error(each, model, rest):.3f}" for each in (theirs, ours)),
            )


def calibration(folder: Path) -> None:
    """Percentile calibration of ResNet-50 on 64 images, as whole commands."""
    model, output = export("resnet50", folder), folder / "out.onnx"
    samples = images(64, folder / "images.npz")
    flags = ["--precision", "int8", "--calibration", "percentile", "--calibration-data", samples]
    ours = run("infermeter", "convert", model, "-o", output, *flags)[1]
    peer = (sys.executable, PEERS / "int8.py", model, samples, output, "u8", "percentile")
    start = time.perf_counter()
    take("program", peer)
    theirs = time.perf_counter() - start
    print_header("`infermeter convert`", "`quantize_static`", "ratio")
    print_row(f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}")
