"""The exceptions, one for each exit status."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class Error(Exception):
    """The message names the cause and the remedy. `result` holds what was measured, if anything."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


class InputError(Error, ValueError):
    """A model, a file or an argument is unusable. Nothing was measured."""


class RunError(Error, RuntimeError):
    """No case ran, or the command could not finish."""


class GateError(Error):
    """A limit, such as `max_slowdown` or `max_latency`, was not met."""


class CaseWarning(RuntimeWarning):
    """Some cases did not run. Their rows give the reasons, and the others have their figures."""
