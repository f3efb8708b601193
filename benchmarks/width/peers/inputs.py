"""MODEL INPUTS: reads a JSON or an .npz file of inputs, and makes one call."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from stopwatch import timed, watch_onnxruntime


def call() -> tuple[int, ...]:
    path = Path(sys.argv[2])
    arrays = json.loads(path.read_text()) if path.suffix == ".json" else np.load(path)
    inputs = {name: np.asarray(values, np.float32) for name, values in arrays.items()}
    onnxruntime.InferenceSession(sys.argv[1]).run(None, inputs)
    return tuple(inputs["x"].shape)


watch_onnxruntime()
timed(call)
