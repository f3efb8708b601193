"""Write ncnn's benchmark networks as ONNX graphs without weights: `ncnn_graphs.py FOLDER`.

FOLDER holds ncnn_times.csv and graphs/*.param, and gets ncnn/*.onnx. Each layer becomes the nodes
of one kernel, so an activation that ncnn has fused into its convolution is left out. So are the
layers that decode a detector's boxes. Wherever a file states a layer's output shape, ours is
checked against it.
"""

import csv
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

Shape = tuple[int, ...]
SAME = (-233, -234)
# ncnn writes the list with number N under this number less N.
LISTS = -23300
PASSING = {"Split", "Noop"}
DECODING = {"PriorBox", "DetectionOutput", "YoloDetectionOutput", "Yolov3DetectionOutput"}
UNARY = {"ReLU": "Relu", "Sigmoid": "Sigmoid", "HardSigmoid": "HardSigmoid"}
UNARY |= {"HardSwish": "HardSwish"}


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape  # with a batch of 1


@dataclass(frozen=True)
class Layer:
    kind: str
    inputs: list[str]
    outputs: list[str]
    fields: dict[int, str]

    def number(self, key: int, otherwise: int = 0) -> int:
        return int(float(self.fields.get(key, otherwise)))

    def numbers(self, key: int) -> list[int]:
        return [int(word) for word in self.fields.get(LISTS - key, "0").split(",")[1:]]


def read_layers(path: Path) -> list[Layer]:
    layers = []
    for line in filter(str.strip, path.read_text().splitlines()[2:]):
        kind, _name, reads, writes, *rest = line.split()
        middle, end = int(reads), int(reads) + int(writes)
        fields = {int(key): text for key, text in (word.split("=") for word in rest[end:])}
        layers.append(Layer(kind, rest[:middle], rest[middle:end], fields))
    return layers


class Writer:
    """Its public methods are named after ncnn's layers."""

    def __init__(self, side: int) -> None:
        self._image = Value("image", (1, 3, side, side))
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []

    def _add(self, op: str, inputs: list[Value], shape: Shape, **attributes: Any) -> Value:
        name = f"{op}{len(self._nodes)}"
        names = [each.name for each in inputs]
        self._nodes.append(helper.make_node(op, names, [name], name, None, None, **attributes))
        return Value(name, shape)

    def _weight(self, *shape: int) -> Value:
        tensor = TensorProto(name=f"w{len(self._weights)}", data_type=TensorProto.FLOAT, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="absent")
        self._weights.append(tensor)
        return Value(tensor.name, shape)

    def _ints(self, *values: int) -> Value:
        name = f"w{len(self._weights)}"
        self._weights.append(helper.make_tensor(name, TensorProto.INT64, [len(values)], values))
        return Value(name, (len(values),))

    def _shaped(self, x: Value, *shape: int) -> Value:
        return x if x.shape == shape else self._add("Reshape", [x, self._ints(*shape)], shape)

    def _turned(self, x: Value, *order: int) -> Value:
        return self._add("Transpose", [x], tuple(x.shape[axis] for axis in order), perm=order)

    def _channels(self, x: Value, start: int, end: int) -> Value:
        bounds = [self._ints(start), self._ints(end), self._ints(1)]
        return self._add("Slice", [x, *bounds], (1, end - start, *x.shape[2:]))

    def _as_image(self, x: Value) -> Value:
        return self._shaped(x, *x.shape, *[1] * (4 - len(x.shape)))

    def input(self, _layer: Layer) -> Value:
        return self._image

    def memorydata(self, layer: Layer) -> Value:
        return self._weight(1, layer.number(0))

    def convolution(self, layer: Layer, x: Value) -> Value:
        x = self._as_image(x)
        channels, size, stride = layer.number(0), layer.number(1), layer.number(3, 1)
        pad, groups = layer.number(4), layer.number(7, 1)
        side = x.shape[2]
        if pad in SAME:
            pads = max((math.ceil(side / stride) - 1) * stride + size - side, 0)
        else:
            pads = pad + layer.number(15, pad)
        side = (side + pads - size) // stride + 1
        weights = self._weight(channels, x.shape[1] // groups, size, size)
        ends = [pads // 2] * 2 + [pads - pads // 2] * 2
        shape = (1, channels, side, side)
        return self._add("Conv", [x, weights], shape, strides=[stride] * 2, pads=ends, group=groups)

    convolutiondepthwise = convolution

    def deconvolutiondepthwise(self, layer: Layer, x: Value) -> Value:
        channels, size, stride, pad = (layer.number(key) for key in (0, 1, 3, 4))
        side = (x.shape[2] - 1) * stride + size - 2 * pad
        inputs, shape = [x, self._weight(channels, 1, size, size)], (1, channels, side, side)
        return self._add(
            "ConvTranspose", inputs, shape, strides=[stride] * 2, pads=[pad] * 4, group=channels
        )

    def innerproduct(self, layer: Layer, x: Value) -> Value:
        depth, width = math.prod(x.shape), layer.number(0)
        return self._add(
            "Gemm", [self._shaped(x, 1, depth), self._weight(depth, width)], (1, width)
        )

    def pooling(self, layer: Layer, x: Value) -> Value:
        if layer.number(4):
            return self._shaped(self.reduction(layer, x), *x.shape[:2])
        size, stride, pad = layer.number(1), layer.number(2, 1), layer.number(3)
        side, mode = x.shape[2], layer.number(5)
        steps = (side + pad + layer.number(14, pad) - size) / stride
        out = {0: math.ceil(steps) + 1, 1: math.floor(steps) + 1}.get(
            mode, math.ceil(side / stride)
        )
        after = max((out - 1) * stride + size - side - pad, 0)
        return self._add(
            "AveragePool" if layer.number(0) else "MaxPool",
            [x],
            (*x.shape[:2], out, out),
            kernel_shape=[size] * 2,
            strides=[stride] * 2,
            pads=[pad, pad, after, after],
        )

    def reduction(self, _layer: Layer, x: Value) -> Value:
        return self._add("GlobalAveragePool", [x], (*x.shape[:2], 1, 1))

    def binaryop(self, layer: Layer, *operands: Value) -> Value:
        rank = max(len(each.shape) for each in operands)
        inputs = [self._as_image(each) if rank == 4 else each for each in operands]
        shape = max((each.shape for each in inputs), key=math.prod)
        if len(inputs) == 1:
            inputs.append(self._weight(1))
        is_sum = layer.kind == "Eltwise" or layer.number(0) < 2
        return self._add("Add" if is_sum else "Mul", inputs, shape)

    eltwise = binaryop

    def swish(self, _layer: Layer, x: Value) -> Value:
        return self._add("Mul", [x, self._add("Sigmoid", [x], x.shape)], x.shape)

    def softmax(self, layer: Layer, x: Value) -> Value:
        return self._add("Softmax", [x], x.shape, axis=layer.number(0) + 1)

    def lrn(self, _layer: Layer, x: Value) -> Value:
        return self._add("LRN", [x], x.shape, size=5)

    def batchnorm(self, _layer: Layer, x: Value) -> Value:
        statistics = [self._weight(x.shape[1]) for _ in range(4)]
        return self._add("BatchNormalization", [x, *statistics], x.shape)

    def concat(self, layer: Layer, *parts: Value) -> Value:
        axis, shape = layer.number(0) + 1, list(parts[0].shape)
        shape[axis] = sum(each.shape[axis] for each in parts)
        return self._add("Concat", list(parts), tuple(shape), axis=axis)

    def slice(self, layer: Layer, x: Value) -> list[Value]:
        first = layer.numbers(0)[0]
        first = x.shape[1] // 2 if first in SAME else first
        return [self._channels(x, 0, first), self._channels(x, first, x.shape[1])]

    def crop(self, layer: Layer, x: Value) -> Value:
        if starts := layer.numbers(9):
            return self._channels(x, starts[0], min(layer.numbers(10)[0], x.shape[1]))
        return self._channels(x, layer.number(2), layer.number(2) + layer.number(5))

    def shufflechannel(self, layer: Layer, x: Value) -> Value:
        grouped = self._shaped(x, 1, layer.number(0), x.shape[1] // layer.number(0), *x.shape[2:])
        return self._shaped(self._turned(grouped, 0, 2, 1, 3, 4), *x.shape)

    def permute(self, layer: Layer, x: Value) -> Value:
        orders = {1: (0, 2, 1), 3: (0, 2, 3, 1), 5: (0, 3, 2, 1)}
        return self._turned(x, *orders[layer.number(0)])

    def flatten(self, _layer: Layer, x: Value) -> Value:
        return self._shaped(x, 1, math.prod(x.shape))

    def reshape(self, layer: Layer, x: Value) -> Value:
        sizes = [layer.number(key) for key in (1, 0) if key in layer.fields]
        rest = math.prod(x.shape) // abs(math.prod(sizes))
        return self._shaped(x, 1, *(rest if size < 0 else size for size in sizes))

    def padding(self, layer: Layer, x: Value) -> Value:
        before = [0, *(layer.number(key) for key in (7, 0, 2))]
        after = [0, *(layer.number(key) for key in (8, 1, 3))]
        shape = tuple(map(sum, zip(x.shape, before, after, strict=True)))
        return self._add("Pad", [x, self._ints(*before, *after)], shape)

    def interp(self, layer: Layer, x: Value) -> Value:
        shape = (*x.shape[:2], *(int(side * float(layer.fields[1])) for side in x.shape[2:]))
        nothing, mode = Value("", ()), "nearest" if layer.number(0) == 1 else "linear"
        return self._add("Resize", [x, nothing, nothing, self._ints(*shape)], shape, mode=mode)

    def _outputs_of(self, layer: Layer, inputs: list[Value]) -> list[Value]:
        if layer.kind in PASSING:
            return inputs[:1] * len(layer.outputs)
        if layer.kind in UNARY:
            return [self._add(UNARY[layer.kind], inputs, inputs[0].shape)]
        made = getattr(self, layer.kind.lower())(layer, *inputs)
        return made if isinstance(made, list) else [made]

    def write(self, layers: list[Layer]) -> onnx.ModelProto:
        values: dict[str, Value] = {}
        for layer in layers:
            if layer.kind in DECODING or not values.keys() >= set(layer.inputs):
                continue
            made = self._outputs_of(layer, [values[name] for name in layer.inputs])
            values.update(zip(layer.outputs, made, strict=True))
            stated = layer.numbers(30)[1:4]
            if stated and layer.kind != "Input" and math.prod(stated) != math.prod(made[0].shape):
                raise ValueError(f"{layer} gave {made[0].shape}")
        read = {name for node in self._nodes for name in node.input}
        ends = [node.output[0] for node in self._nodes if node.output[0] not in read]
        graph = helper.make_graph(
            self._nodes,
            "ncnn",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, self._image.shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ends],
            self._weights,
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main(boards: Path) -> None:
    folder = boards / "ncnn"
    folder.mkdir(parents=True, exist_ok=True)
    with (boards / "ncnn_times.csv").open() as file:
        sides = {row["network"]: int(row["input_side"]) for row in csv.DictReader(file)}
    for name, side in sides.items():
        # An int8 network has the layers of its twin. torch_graphs.py writes the transformer.
        if not name.endswith("_int8") and name != "vision_transformer":
            model = Writer(side).write(read_layers(boards / "graphs" / f"{name}.param"))
            (folder / f"{name}.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
