"""MODEL OUTPUT: ONNX Runtime's converter to fp16, which checks nothing."""

import sys

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

from stopwatch import timed


def convert() -> None:
    onnx.save(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True), sys.argv[2])


timed(convert)
