"""MODEL SAMPLES OUTPUT u8|s8 minmax|percentile: ONNX Runtime's own static quantisation."""

import logging
import sys

import numpy as np
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationMethod, QuantType, quantize_static

from stopwatch import timed, watch_onnxruntime

METHODS = {"minmax": CalibrationMethod.MinMax, "percentile": CalibrationMethod.Percentile}


class Samples:
    """Hands out the samples of an archive one at a time."""

    def __init__(self, path: str) -> None:
        arrays = dict(np.load(path))
        count = len(next(iter(arrays.values())))
        self.rest = ({name: each[i : i + 1] for name, each in arrays.items()} for i in range(count))

    def get_next(self) -> dict[str, NDArray[np.generic]] | None:
        return next(self.rest, None)


def main(model: str, samples: str, output: str, activations: str, method: str) -> None:
    logging.disable(logging.WARNING)
    quantize_static(
        model,
        output,
        Samples(samples),
        per_channel=True,
        activation_type=QuantType.QUInt8 if activations == "u8" else QuantType.QInt8,
        weight_type=QuantType.QInt8,
        calibrate_method=METHODS[method],
    )


watch_onnxruntime()
timed(lambda: main(*sys.argv[1:]))
