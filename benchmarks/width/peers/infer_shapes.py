"""MODEL: reads it with the onnx package, and infers its shapes."""

import sys

import onnx

from stopwatch import timed


def inspect() -> int:
    model = onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1]), data_prop=True)
    return len(model.graph.node)


timed(inspect)
