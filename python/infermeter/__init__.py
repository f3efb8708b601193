"""How fast a neural network runs on each real runtime, and what the speed costs in accuracy.

Each function runs the command of its name, and each keyword argument is one of that command's
flags: ``threads=[1, 2]`` is ``--threads 1,2``.
"""

from ._commands import (
    backends,
    bench,
    calibrate,
    compare,
    compile,
    evaluate,
    predict,
    profile,
    tune,
)
from ._errors import CaseWarning, Error, GateError, InputError, RunError
from ._predictor import Predictor
from ._result import Fields, Result, load

__version__ = "0.1.0"

__all__ = [
    "CaseWarning",
    "Error",
    "Fields",
    "GateError",
    "InputError",
    "Predictor",
    "Result",
    "RunError",
    "backends",
    "bench",
    "calibrate",
    "compare",
    "compile",
    "evaluate",
    "load",
    "predict",
    "profile",
    "tune",
]
