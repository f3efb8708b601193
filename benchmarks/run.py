"""Run the named benchmarks, or all of them, and print their tables as Markdown.

`width PATTERN`, as in `width 'eval*'`, runs only the jobs of that benchmark whose names match.
"""

import sys
import tempfile
from pathlib import Path

import boards
import gpu
import kernel_sums
import load
import models
import paddle_twins
import peers
import phones
import precision
import prediction
import python_api
import report_page
import slim_tables
import tune_sweeps
import tvm_peers
import verdicts
import width

BENCHMARKS = {
    "width": width.width,
    "overhead": peers.overhead,
    "agreement": peers.agreement,
    "false-alarms": verdicts.false_alarms,
    "slowdown": verdicts.slowdown,
    "gate": verdicts.gate,
    "repeats": verdicts.repeats,
    "real-models": models.real_models,
    "node-tests": models.node_tests,
    "coverage": precision.coverage,
    "int8-speed": precision.int8_speed,
    "int8-peer": precision.int8_peer,
    "calibration": precision.calibration,
    "tvm": tvm_peers.tvm,
    "prediction": prediction.accuracy,
    "slim-rows": slim_tables.slim_rows,
    "python-predictor": python_api.predictor,
    "phones": phones.held_out,
    "phones-onnx": phones.from_onnx,
    "boards": boards.held_out,
    "tune": tune_sweeps.tune,
    "paddle": paddle_twins.paddle_twins,
    "report": report_page.report,
    "kernel-sums": kernel_sums.kernel_sums,
}
# These need a GPU or another package, so they run only when they are named.
KNOWN = {**BENCHMARKS, "gpu-times": gpu.times, "gpu-tune": gpu.tune, "load": load.load}


def main(names: list[str]) -> int:
    if len(names) == 2 and names[0] == "width" and names[1] not in KNOWN:
        with tempfile.TemporaryDirectory() as folder:
            width.width(Path(folder), names[1])
        return 0
    if unknown := [name for name in names if name not in KNOWN]:
        print(f"no benchmark {unknown[0]!r}; choose from {', '.join(KNOWN)}", file=sys.stderr)
        return 2
    for name in names or BENCHMARKS:
        print(f"\n## {name}\n\n{KNOWN[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            KNOWN[name](Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
