"""Write a small trained classifier and its labelled data, for the examples in the manual.

The pictures are the digits of a seven-segment display, shifted and covered in noise. The network's
convolutions are random and only its last layer is fitted, so training takes a second or two.
"""

import argparse
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[np.float32]
Labels = NDArray[np.int64]

SIDE = 32
# The top, bottom, left and right of each segment.
SEGMENTS = {
    "a": (5, 8, 10, 22),
    "b": (5, 17, 19, 22),
    "c": (15, 27, 19, 22),
    "d": (24, 27, 10, 22),
    "e": (15, 27, 10, 13),
    "f": (5, 17, 10, 13),
    "g": (15, 18, 10, 22),
}
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


def draw(count: int, seed: int) -> tuple[Array, Labels]:
    random = np.random.default_rng(seed)
    labels = random.integers(len(DIGITS), size=count)
    images = np.zeros((count, 1, SIDE, SIDE))
    for image, label in zip(images, labels, strict=True):
        down, across = random.integers(-2, 3, size=2)
        for top, bottom, left, right in map(SEGMENTS.__getitem__, DIGITS[label]):
            image[0, top + down : bottom + down, left + across : right + across] = 0.8
    images += random.normal(0.1, 0.25, images.shape)
    return images.clip(0, 1).astype(np.float32), labels


def features(images: Array, filters: list[Array]) -> Array:
    """What the network's last layer reads: each filter is followed by a ReLU and a 2x2 pool."""
    x = images.transpose(0, 2, 3, 1)
    for weights in filters:
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
        x = np.maximum(np.tensordot(windows, weights, ((3, 4, 5), (1, 2, 3))), 0)
        x = x[:, ::2] + x[:, 1::2]
        x = (x[:, :, ::2] + x[:, :, 1::2]) / np.float32(4)
    return x.transpose(0, 3, 1, 2).reshape(len(x), -1)


def fit(images: Array, labels: Labels, filters: list[Array]) -> tuple[Array, Array]:
    """The last layer's weights and bias, by ridge regression towards logits of 0 and 10."""
    x = np.concatenate([features(part, filters) for part in np.array_split(images, 20)])
    mean = x.mean(axis=0)
    x -= mean
    gram = x @ x.T
    gram += 0.5 * gram.diagonal().mean() * np.eye(len(x), dtype=np.float32)
    weights = x.T @ np.linalg.solve(gram, 10 * np.eye(len(DIGITS), dtype=np.float32)[labels] - 1)
    return weights, 1 - mean @ weights


def to_onnx(filters: list[Array], weights: Array, bias: Array) -> onnx.ModelProto:
    """The batch is fixed at 1, in the input and in a Reshape, as many exporters leave it."""
    constants = {"flat_shape": np.array([1, -1]), "dense_w": weights, "dense_b": bias}
    nodes, last = [], "image"
    for index, values in enumerate(filters, start=1):
        conv, relu, pool = (f"{name}{index}" for name in ("conv", "relu", "pool"))
        constants[f"{conv}_w"] = values
        nodes += [
            helper.make_node("Conv", [last, f"{conv}_w"], [conv], conv, pads=[1] * 4),
            helper.make_node("Relu", [conv], [relu], relu),
            helper.make_node(
                "AveragePool", [relu], [pool], pool, kernel_shape=[2, 2], strides=[2, 2]
            ),
        ]
        last = pool
    nodes += [
        helper.make_node("Reshape", [last, "flat_shape"], ["flat"], "flatten"),
        helper.make_node("Gemm", ["flat", "dense_w", "dense_b"], ["logits"], "dense"),
    ]
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, len(DIGITS)])],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default="digits.onnx", help="the model's file")
    parser.add_argument("--width", type=int, default=32, help="the first layer's channels")
    options = parser.parse_args()
    if not 1 <= options.width <= 256:
        parser.error("--width must be from 1 to 256")

    random = np.random.default_rng(0)
    widths = [1, options.width, 2 * options.width, 4 * options.width]
    filters = [
        random.normal(0, math.sqrt(2 / (9 * inputs)), (outputs, inputs, 3, 3)).astype(np.float32)
        for inputs, outputs in pairwise(widths)
    ]
    train, test = draw(600, seed=1), draw(1000, seed=2)
    onnx.save(to_onnx(filters, *fit(*train, filters)), options.output)
    for name, (images, labels) in {"digits-train.npz": train, "digits-test.npz": test}.items():
        np.savez(options.output.parent / name, image=images, labels=labels)


if __name__ == "__main__":
    main()
