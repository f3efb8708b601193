"""Save models with the real Paddle, each beside its ONNX twin. Run it with Paddle's Python.

    python paddle_models.py FOLDER [NAME...]

Paddle 2 writes NAME.pdmodel and Paddle 3 NAME.json. NAME.shapes holds the input shapes to pass, and
the output shapes that Paddle gave for them. The small models are the samples in tests/samples.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle import nn
from paddle.base.proto import framework_pb2
from paddle.nn import functional
from paddle.quantization import QAT, QuantConfig
from paddle.quantization.quanters import FakeQuanterWithAbsMaxObserver
from paddle.vision import models, ops


class Detector(nn.Layer):
    """Two scales, squeeze and excitation, and YOLO's decoding with suppression."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2D(3, 8, 3, 2, 1, bias_attr=False), nn.BatchNorm2D(8), nn.Hardswish()
        )
        self.down = nn.Sequential(nn.Conv2D(8, 8, 5, 2, 2, groups=8), nn.Swish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Conv2D(8, 8, 1), nn.Hardsigmoid())
        self.head = nn.Conv2D(16, 14, 1)

    def forward(self, image: Any, size: Any) -> Any:
        fine = self.stem(image)
        coarse = self.down(fine)
        coarse = functional.interpolate(coarse * self.gate(coarse), scale_factor=2)
        grid = self.head(paddle.concat([fine, coarse], axis=1))
        boxes, scores = ops.yolo_box(grid, size, [4, 6, 8, 5], 2, 0.01, 2)
        scores = scores.transpose([0, 2, 1])
        kept = ops.matrix_nms(boxes, scores, 0.0, 0.0, 100, 10, background_label=-1)[0]
        return boxes * 2, kept


class Reader(nn.Layer):
    """A text recogniser: convolutions, then two bidirectional LSTM layers along the width."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2D(3, 8, 3, (2, 1), 1), nn.ReLU6(), nn.MaxPool2D((4, 2)), nn.Conv2D(8, 8, (2, 1))
        )
        self.lstm = nn.LSTM(8, 6, num_layers=2, direction="bidirectional")
        self.letters = nn.Linear(12, 11)

    def forward(self, image: Any) -> Any:
        steps = self.body(image).squeeze(2).transpose([0, 2, 1])
        return functional.softmax(self.letters(self.lstm(steps)[0]))


class Encoder(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(50, 16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu")
        self.classes = nn.Linear(16, 3)

    def forward(self, ids: Any) -> Any:
        return self.classes(self.layer(self.words(ids))[:, 0])


class Sundry(nn.Layer):
    """Less common operators, and `logit`, which has no translation."""

    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Sequential(nn.Conv2DTranspose(4, 8, 2, 2), nn.GroupNorm(2, 8), nn.PReLU(8))
        self.same = nn.Conv2D(3, 4, 3, 2, "SAME")
        self.last = nn.Conv2D(4, 5, 3, padding=[1, 0, 2, 0], data_format="NHWC")

    def forward(self, image: Any) -> Any:
        narrow, wide = paddle.split(self.up(image), [3, -1], axis=1)
        narrow = self.same(paddle.logit(functional.sigmoid(narrow)))
        narrow = functional.interpolate(narrow, paddle.shape(wide)[2:], mode="bilinear")
        narrow = functional.avg_pool2d(functional.pad(narrow, [1, 2, 0, 1]), 2, ceil_mode=True)
        last = self.last(paddle.roll(narrow, 1, 2).transpose([0, 2, 3, 1]))
        rows = paddle.stack([wide.mean(1), wide.max(1)], axis=-1).flatten(1, 2)
        return last[:, ::2], paddle.topk(rows, 3, axis=1)[1], rows.tile([1, 2]).argmax(1)


def small() -> Any:
    return nn.Sequential(nn.Conv2D(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 5))


# For each input: its name, its type, its shape in the file, and the shape to try.
Inputs = list[tuple[str, str, list[int], list[int]]]


def quantised(make: Callable[[], Any], shape: list[int]) -> tuple[Callable[[], Any], Inputs]:
    """With quantize_linear and dequantize_linear, which Paddle 3 saves only at a fixed batch."""

    def convert() -> Any:
        quanter = FakeQuanterWithAbsMaxObserver()
        training = QAT(QuantConfig(activation=quanter, weight=quanter))
        model = training.quantize(make())
        model(paddle.rand(shape))
        # Paddle 3.3 cannot convert this quanter of its own, which gives None for them.
        for layer in model.sublayers():
            if hasattr(layer, "zero_points"):
                layer.zero_points = partial(paddle.zeros_like, layer.scales())
        return training.convert(model)

    return convert, [("image", "float32", shape, shape)]


IMAGE: Inputs = [("image", "float32", [-1, 3, 224, 224], [1, 3, 224, 224])]
TINY: Inputs = [("image", "float32", [-1, 3, 8, 8], [2, 3, 8, 8])]
MODELS: dict[str, tuple[Callable[[], Any], Inputs]] = {
    "resnet18": (models.resnet18, IMAGE),
    "mobilenet_v2": (models.mobilenet_v2, IMAGE),
    "mobilenet_v3_small": (models.mobilenet_v3_small, IMAGE),
    "shufflenet_v2": (models.shufflenet_v2_x0_5, IMAGE),
    "squeezenet": (models.squeezenet1_1, IMAGE),
    "resnet18_int8": quantised(models.resnet18, [1, 3, 224, 224]),
    "small": (small, TINY),
    "small_int8": quantised(small, [1, 3, 8, 8]),
    "detector": (
        Detector,
        [("image", "float32", [-1, 3, -1, -1], [1, 3, 32, 48]), ("size", "int32", [-1, 2], [1, 2])],
    ),
    "reader": (Reader, [("image", "float32", [-1, 3, 16, -1], [2, 3, 16, 40])]),
    "encoder": (Encoder, [("ids", "int64", [-1, -1], [2, 7])]),
    "sundry": (Sundry, [("image", "float32", [-1, 4, -1, -1], [2, 4, 5, 7])]),
}


def drop_call_stacks(graph: Path) -> None:
    """They are most of a small file, and name the folders of whoever saved it."""
    program = framework_pb2.ProgramDesc.FromString(graph.read_bytes())
    for operation in program.blocks[0].ops:
        for stack in [each for each in operation.attrs if each.name == "op_callstack"]:
            operation.attrs.remove(stack)
    graph.write_bytes(program.SerializeToString())


def save(name: str, folder: Path) -> None:
    make, inputs = MODELS[name]
    with paddle.utils.unique_name.guard():
        model = make()
        model.eval()
        outputs = model(*[paddle.ones(shape, kind) for _, kind, _, shape in inputs])
        specs = [paddle.static.InputSpec(shape, kind, key) for key, kind, shape, _ in inputs]
        paddle.jit.save(paddle.jit.to_static(model, specs, full_graph=True), str(folder / name))
    shapes = {
        "inputs": {key: shape for key, _, _, shape in inputs},
        "outputs": [each.shape for each in (outputs if isinstance(outputs, tuple) else [outputs])],
    }
    (folder / f"{name}.shapes").write_text(json.dumps(shapes) + "\n")
    graph = f"{name}.json" if (folder / f"{name}.json").exists() else f"{name}.pdmodel"
    flags = ["--model_filename", graph, "--params_filename", f"{name}.pdiparams"]
    flags += ["--opset_version", "17", "--save_file", str(folder / f"{name}.onnx")]
    if graph.endswith(".json"):
        flags += ["--optimize_tool", "None"]
    else:
        drop_call_stacks(folder / graph)
    # It has no rule for some operators, and such a model gets no twin.
    converter = Path(sys.executable).with_name("paddle2onnx")
    subprocess.run([converter, "--model_dir", folder, *flags], check=False)


if __name__ == "__main__":
    for each in sys.argv[2:] or MODELS:
        save(each, Path(sys.argv[1]))
