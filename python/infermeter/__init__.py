"""How fast a neural network runs on each real runtime, and what the speed costs in accuracy.

Each function runs the command of its name, and each keyword argument is one of that command's
flags: ``threads=[1, 2]`` is ``--threads 1,2``.
"""

from typing import TYPE_CHECKING, Any

from ._commands import (
    backends,
    bench,
    cache,
    calibrate,
    compare,
    compile,
    completion,
    convert,
    evaluate,
    inspect,
    predict,
    profile,
    profiles,
    report,
    tune,
)
from ._errors import CaseWarning, CommandWarning, Error, GateError, InputError, RunError
from ._fields import Answer, Compilation, Conversion, Fields, Inspection, Written
from ._result import Result, load

if TYPE_CHECKING:
    from ._predictor import Predictor

# Under the command's own name too. `import *` leaves it out, since it would hide Python's.
eval = evaluate

__version__ = "0.1.0"

__all__ = [
    "Answer",
    "CaseWarning",
    "CommandWarning",
    "Compilation",
    "Conversion",
    "Error",
    "Fields",
    "GateError",
    "InputError",
    "Inspection",
    "Predictor",
    "Result",
    "RunError",
    "Written",
    "backends",
    "bench",
    "cache",
    "calibrate",
    "compare",
    "compile",
    "completion",
    "convert",
    "evaluate",
    "inspect",
    "load",
    "predict",
    "profile",
    "profiles",
    "report",
    "tune",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # What it imports would add a third to the time of importing this package.
        if name == "Predictor":
            from ._predictor import Predictor

            return Predictor
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), "Predictor"]
