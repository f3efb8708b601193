"""Whether models that the real Paddle saved cost the same as their ONNX twins."""

import json
import os
from pathlib import Path
from typing import Any

from harness import infermeter, print_header, print_row, run

PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "LSTM", "MatMul")


def product_flops(found: dict[str, Any]) -> float:
    return float(sum(found["operators"].get(op, {"flops": 0})["flops"] for op in PRODUCTS))


def compare(graph: Path) -> None:
    shapes = json.loads(graph.with_suffix(".shapes").read_text())
    flags = [f"--shape={name}={shape}" for name, shape in shapes["inputs"].items()]
    own = infermeter("inspect", graph, *flags)[0]
    same_outputs = [output["shape"] for output in own["outputs"]] == shapes["outputs"]
    ratios = ["no twin", "no twin"]
    if graph.with_suffix(".onnx").exists():
        twin = infermeter("inspect", graph.with_suffix(".onnx"), *flags)[0]
        pairs = [(product_flops(own), product_flops(twin)), (own["flops"], twin["flops"])]
        ratios = [f"{ours / theirs:.4f}" if theirs else "not counted" for ours, theirs in pairs]
    unknown = [op for op, total in own["operators"].items() if total["uncounted_nodes"]]
    outputs = "same" if same_outputs else "DIFFER"
    print_row(graph.name, f"{own['flops']:,.0f}", *ratios, outputs, ", ".join(unknown) or "none")


def paddle_twins(folder: Path) -> None:
    """FLOPs of Paddle's files over those of paddle2onnx's, and output shapes beside Paddle's."""
    pythons = [path for path in os.environ.get("PADDLE_PYTHONS", "").split(os.pathsep) if path]
    if not pythons:
        print("\nSkipped: set PADDLE_PYTHONS to Pythons that have paddlepaddle and paddle2onnx.")
        return
    print_header("file", "FLOPs", "products / twin's", "all / twin's", "outputs", "unknown cost")
    for number, python in enumerate(pythons):
        saved = folder / str(number)
        saved.mkdir()
        run(python, Path(__file__).with_name("paddle_models.py"), saved)
        for graph in sorted([*saved.glob("*.pdmodel"), *saved.glob("*.json")]):
            compare(graph)
