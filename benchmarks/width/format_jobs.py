"""Reading the models of other formats than ONNX."""

import json
from pathlib import Path
from typing import Any

import openvino

from .job import Call, Job
from .networks import encoder

WIDTH = 16


def openvino_model(folder: Path, nodes: int) -> Call:
    path = folder / "model.xml"
    model = openvino.Core().read_model(encoder(folder, nodes // 50, WIDTH))
    openvino.save_model(model, path, compress_to_fp16=False)
    return Call("inspect", [path], peer_arguments=[path])


def paddle_model(folder: Path, nodes: int) -> Call:
    """Dense layers, in the JSON that Paddle 3 writes."""
    ops: list[dict[str, Any]] = []

    def result(*shape: int) -> dict[str, Any]:
        parts = [{"#": "0.t_f32"}, shape, "NCHW", [], 0]
        return {"%": len(ops) + 1, "TT": {"#": "0.t_dtensor", "D": parts}}

    def weight(*shape: int) -> int:
        ops.append({"#": "p", "A": [0, 1, 1, f"weight_{len(ops)}"], "O": result(*shape)})
        return len(ops)

    def add(kind: str, *inputs: int, **attributes: object) -> int:
        attributes["struct_name"] = "/Sequential/Linear/"
        ops.append(
            {
                "#": f"1.{kind}",
                "A": [{"AT": {"D": value}, "N": name} for name, value in attributes.items()],
                "I": [{"%": value} for value in inputs],
                "O": [result(1, WIDTH)],
            }
        )
        return len(ops)

    x = add("data", name="x")
    for _ in range(nodes // 3):
        product = add("matmul", x, weight(WIDTH, WIDTH), transpose_x=False, transpose_y=False)
        x = add("relu", add("add", product, weight(WIDTH)))
    add("fetch", x, name="y", col=0)
    path, program = folder / "model.json", {"regions": [{"blocks": [{"ops": ops}]}]}
    path.write_text(json.dumps({"base_code": {"magic": "pir", "version": 4}, "program": program}))
    return Call("inspect", [path])


JOBS = [
    Job("inspect an OpenVINO model", openvino_model, 100, 10_000, "nodes", "read_model"),
    Job("inspect a Paddle model", paddle_model, 100, 20_000, "nodes"),
]
