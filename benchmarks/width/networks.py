"""Seeded networks of any size, spelt as PyTorch's exporter would spell them."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"/layers.{len(self.nodes) // 50}/{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name + "_output_0"], name, **attributes))
        return name + "_output_0"

    def constant(self, value: object, dtype: type = np.int64) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, *shape: int, deviation: float, mean: float = 0) -> str:
        values = self.random.standard_normal(shape, np.float32) * np.float32(deviation) + mean
        self.weights.append(numpy_helper.from_array(values, f"weight.{len(self.weights)}"))
        return self.weights[-1].name

    def linear(self, x: str, inputs: int, outputs: int, gain: float = 1) -> str:
        product = self.add("MatMul", x, self.weight(inputs, outputs, deviation=gain / inputs**0.5))
        return self.add("Add", self.weight(outputs, deviation=gain / 10), product)

    def norm(self, x: str, width: int) -> str:
        scale, bias = (self.weight(width, deviation=0.01, mean=mean) for mean in (1, 0))
        return self.add("LayerNormalization", x, scale, bias, axis=-1)

    def convolution(self, x: str, inputs: int, outputs: int, stride: int, gain: float = 1) -> str:
        kernel = self.weight(outputs, inputs, 3, 3, deviation=gain / (4.5 * inputs) ** 0.5)
        bias = self.weight(outputs, deviation=0.01)
        return self.add(
            "Conv", x, kernel, bias, kernel_shape=[3, 3], pads=[1] * 4, strides=[stride] * 2
        )

    def save(self, path: Path, given: list[int], result: list[int]) -> Path:
        """Its input is `x` and its output, the last node's, is `y`."""
        self.nodes[-1].output[0] = "y"
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, given)
        y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, result)
        graph = helper.make_graph(self.nodes, path.stem, [x], [y], self.weights)
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), path)
        return path


def encoder(folder: Path, blocks: int, width: int, tokens: int = 16) -> Path:
    """A transformer with 50 nodes and 12 x width^2 weights in each block."""
    net, x, gain = Network(), "x", blocks**-0.5
    for _ in range(blocks):
        normed = net.norm(x, width)
        length = net.add("Gather", net.add("Shape", normed), net.constant([1]))
        heads = net.add("Concat", net.constant([1]), length, net.constant([4, width // 4]), axis=0)
        q, k, v = (
            net.add(
                "Transpose", net.add("Reshape", net.linear(normed, width, width), heads), perm=p
            )
            for p in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = net.add("Div", net.add("MatMul", q, k), net.constant(width**0.5, np.float32))
        mixed = net.add("MatMul", net.add("Softmax", scores, axis=-1), v)
        mixed = net.add("Transpose", mixed, perm=[0, 2, 1, 3])
        joined = net.add("Reshape", mixed, net.constant([1, -1, width]))
        x = net.add("Add", x, net.linear(joined, width, width, gain))
        wide = net.linear(net.norm(x, width), width, 4 * width)
        erf = net.add("Erf", net.add("Div", wide, net.constant(2**0.5, np.float32)))
        gate = net.add("Add", erf, net.constant(1, np.float32))
        gelu = net.add("Mul", net.add("Mul", wide, gate), net.constant(0.5, np.float32))
        x = net.add("Add", x, net.linear(gelu, 4 * width, width, gain))
    net.norm(x, width)
    return net.save(folder / "encoder.onnx", [1, tokens, width], [1, tokens, width])


def residual(folder: Path, blocks: int, channels: int, side: int) -> Path:
    """An image classifier with two 3x3 convolutions in each block."""
    net = Network()
    x = net.add("Relu", net.convolution("x", 3, channels, 2))
    for _ in range(blocks):
        inner = net.add("Relu", net.convolution(x, channels, channels, 1))
        branch = net.convolution(inner, channels, channels, 1, 0.5 / blocks**0.5)
        x = net.add("Relu", net.add("Add", x, branch))
    net.linear(net.add("Flatten", net.add("GlobalAveragePool", x)), channels, 100)
    return net.save(folder / "residual.onnx", [1, 3, side, side], [1, 100])
