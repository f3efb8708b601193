"""MODEL CALLS PREFIX: ONNX Runtime's profiler, and each kernel's median time by pandas."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd

from stopwatch import timed, watch_onnxruntime


def profile() -> dict[str, float]:
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = sys.argv[3]
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(sys.argv[1], options)
    random = np.random.default_rng(0)
    inputs = {each.name: random.random(each.shape, np.float32) for each in session.get_inputs()}
    for _ in range(int(sys.argv[2])):
        session.run(None, inputs)
    trace = Path(session.end_profiling())
    events = [
        (event["args"]["op_name"], event["name"], event["dur"])
        for event in json.loads(trace.read_bytes())
        if event["name"].endswith("_kernel_time")
    ]
    trace.unlink()
    kernels = pd.DataFrame(events, columns=["op", "name", "us"]).groupby(["op", "name"]).median()
    return {str(op): float(us) for op, us in kernels["us"].groupby("op").sum().items()}


watch_onnxruntime()
timed(profile)
