"""Train a recurrent detector of injected CAN packets on an exported log, and save it as ONNX."""

import argparse
import math
import zipfile
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[np.floating]
Labels = NDArray[np.int64]
Weights = dict[str, Array]

CODE, STATE = 32, 256
# Each layer's inputs and outputs. A ReLU follows all but the last.
LAYERS = {
    "encoder0": (8, CODE),
    "encoder1": (CODE, CODE),
    "state0": (CODE + STATE, STATE),
    "state1": (STATE, STATE),
    "class0": (CODE + STATE, 64),
    "class1": (64, 64),
    "class2": (64, 2),
}
STREAMS, WINDOW, LEARNING_RATE = 32, 8, 3e-3


def initial_weights(random: np.random.Generator) -> Weights:
    weights: Weights = {}
    for name, (inputs, outputs) in LAYERS.items():
        values = random.normal(0, math.sqrt(2 / inputs), (inputs, outputs))
        weights[f"{name}_w"] = values.astype(np.float32)
        weights[f"{name}_b"] = np.zeros(outputs, np.float32)
    return weights


def bound_state(weights: Weights) -> None:
    """Make the step from state to state a contraction, so that no stream can blow it up.

    A ReLU stretches no distance, so it is enough that neither matrix on that path does.
    """
    for matrix in (weights["state0_w"][CODE:], weights["state1_w"]):
        left, stretch, right = np.linalg.svd(matrix)
        matrix[:] = (left * np.minimum(stretch, 0.98)) @ right


def backpropagate(
    weights: Weights, x: Array, labels: Labels, state: Array
) -> tuple[float, Weights, Array]:
    """Return the mean cross-entropy of x [time, stream, 8], its gradient, and the last state."""

    def layer(name: str, inputs: Array) -> Array:
        outputs = inputs @ weights[f"{name}_w"] + weights[f"{name}_b"]
        return outputs if name == "class2" else np.maximum(outputs, 0)

    gradient: Weights = {}

    def record(name: str, inputs: Array, delta: Array) -> None:
        gradient[f"{name}_w"] = np.tensordot(inputs, delta, ((0, 1), (0, 1)))
        gradient[f"{name}_b"] = delta.sum((0, 1))

    def back(name: str, inputs: Array, delta: Array) -> Array:
        """Go from the loss's slope before this layer's ReLU to that before the previous one."""
        record(name, inputs, delta)
        return np.where(inputs > 0, delta @ weights[f"{name}_w"].T, 0)

    encoded = layer("encoder0", x)
    code = layer("encoder1", encoded)
    joined = np.empty((*labels.shape, CODE + STATE), x.dtype)
    inner, states = np.empty((2, *labels.shape, STATE), x.dtype)
    for time in range(len(x)):
        joined[time] = np.hstack([code[time], state])
        inner[time] = layer("state0", joined[time])
        states[time] = state = layer("state1", inner[time])
    first = layer("class0", joined)
    second = layer("class1", first)
    logits = layer("class2", second)
    log_chances = logits - np.logaddexp(logits[..., :1], logits[..., 1:])
    wanted = np.eye(2, dtype=x.dtype)[labels]

    d_logits = (np.exp(log_chances) - wanted) / labels.size
    d_joined = back("class0", joined, back("class1", first, back("class2", second, d_logits)))
    # The gradient stops at the window's ends, so the last state has none.
    d_inner, d_states = np.zeros((2, *states.shape), x.dtype)
    for time in reversed(range(len(x) - 1)):
        d_states[time] = d_joined[time + 1, :, CODE:]
        d_inner[time] = d_states[time] @ weights["state1_w"].T * (inner[time] > 0)
        d_joined[time] += d_inner[time] @ weights["state0_w"].T * (joined[time] > 0)
    record("state1", inner, d_states)
    record("state0", joined, d_inner)
    record("encoder0", x, back("encoder1", encoded, d_joined[..., :CODE]))
    return -float((log_chances * wanted).sum()) / labels.size, gradient, state


def train(x: Array, labels: Labels, steps: int, seed: int) -> Weights:
    """Run Adam on several streams that go round the log, each carrying its state along."""
    random = np.random.default_rng(seed)
    weights = initial_weights(random)
    bound_state(weights)
    means = {name: np.zeros_like(values) for name, values in weights.items()}
    squares = {name: np.zeros_like(values) for name, values in weights.items()}
    rows = random.integers(len(x), size=STREAMS) + np.arange(WINDOW)[:, None]
    state: Array = np.zeros((STREAMS, STATE), np.float32)
    losses = []
    for step in range(1, steps + 1):
        rows = (rows + WINDOW) % len(x)
        loss, gradient, state = backpropagate(weights, x[rows], labels[rows], state)
        losses.append(loss)
        rate = LEARNING_RATE * (1 - (step - 1) / steps)
        rate *= math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for name, slope in gradient.items():
            # The small terms keep a dead unit's averages off denormal numbers, which are slow.
            means[name] += 0.1 * (slope + 1e-20 - means[name])
            squares[name] += 0.001 * (slope * slope + 1e-20 - squares[name])
            weights[name] -= rate * means[name] / (np.sqrt(squares[name]) + 1e-8)
        if step % 50 == 0 or step == steps:
            bound_state(weights)
        if step % 500 == 0 or step == steps:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return weights


def to_onnx(weights: Weights) -> onnx.ModelProto:
    nodes = []

    def layer(name: str, source: str, result: str = "") -> str:
        result = result or name
        linear = result if name == "class2" else f"{name}_linear"
        nodes.append(helper.make_node("Gemm", [source, f"{name}_w", f"{name}_b"], [linear], name))
        if linear != result:
            nodes.append(helper.make_node("Relu", [linear], [result], f"{name}_relu"))
        return result

    def value(name: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width])

    code = layer("encoder1", layer("encoder0", "x"))
    nodes.append(helper.make_node("Concat", [code, "state"], ["joined"], "join", axis=1))
    layer("state1", layer("state0", "joined"), "state_out")
    layer("class2", layer("class1", layer("class0", "joined")), "logits")
    graph = helper.make_graph(
        nodes,
        "onenet",
        [value("x", 8), value("state", STATE)],
        [value("logits", 2), value("state_out", STATE)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def read_packets(path: Path) -> tuple[Array, Labels]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        x, labels = arrays["x"].astype(np.float32), arrays["labels"]
    if x.shape != (labels.size, 8) or labels.ndim != 1 or not labels.size:
        raise ValueError(
            f"x is {list(x.shape)} and labels {list(labels.shape)}, not [n, 8] and [n]"
        )
    if not (np.isfinite(x).all() and np.isin(labels, (0, 1)).all()):
        raise ValueError("x must be finite, and each label 0 or 1")
    return x, labels.astype(np.int64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="packets from `can-dataset export`")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--steps", type=int, default=2000, help="updates (default: 2000)")
    parser.add_argument("--seed", type=int, default=0, help="of the first weights (default: 0)")
    options = parser.parse_args()
    output: Path = options.output.resolve()
    if options.steps < 1 or options.seed < 0:
        parser.error("--steps must be at least 1, and --seed at least 0")
    if output == options.data.resolve() or output.is_dir() or not output.parent.is_dir():
        parser.error("-o must name a file other than the data, in a folder that exists")
    try:
        x, labels = read_packets(options.data)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        remedy = "make it with `can-dataset export`, without --frame"
        parser.exit(2, f"error: cannot use '{options.data}': {error}; {remedy}\n")
    onnx.save(to_onnx(train(x, labels, options.steps, options.seed)), output)


if __name__ == "__main__":
    main()
