"""Running a command for its JSON, and turning its exit status into an exception."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import FrameType

from . import _executable
from ._arguments import OUTPUT_FLAGS, Stage
from ._errors import CaseWarning, GateError, InputError, RunError
from ._executable import Ended
from ._result import Result
from ._text import printable


def execute(words: Sequence[str], stage: Stage, wants_json: bool = True) -> Ended:
    """What was in memory has its own name in all that comes back."""
    for key in OUTPUT_FLAGS:
        if f"--{key}=-" in words:
            raise InputError(f"{key} must name a file; the result itself has to_json()")
    try:
        status, text, messages, content = _executable.run(words, stage.variables, wants_json)
    except InputError as error:
        raise InputError(stage.restore(str(error))) from None
    return Ended(status, stage.restore(text), stage.restore(messages), stage.restore_json(content))


def _gate_reason(ended: Ended, result: Result, kind: str) -> str:
    """The JSON has the whole of what a message may shorten."""
    if gate := result.document.get("gate"):
        return printable(gate["reason"])
    findings = [printable(result.tuning.finding)] if result.tuning else []
    return "; ".join(ended.said(kind) + findings)


def run_words(words: Sequence[str], stage: Stage, checks: bool = False) -> Result:
    """Return the result even where cases did not run, unless a verdict would rest on them.

    With `checks`, such cases raise or warn, as in `checked`.
    """
    ended = execute(words, stage)
    status = ended.status
    result = Result(ended.json, "--verbose" in words) if ended.json else None
    if result is not None and status == _executable.GATE_FAILED:
        raise GateError(_gate_reason(ended, result, "gate failed"), result)
    if result is None or ended.said("error") or status not in (0, _executable.CASE_FAILED):
        raise RunError(_executable.reason_in(ended.messages, status), result)
    if ended.said("gate undecided") and (words[0] == "tune" or not result.failures()):
        raise GateError("undecided: " + _gate_reason(ended, result, "gate undecided"), result)
    if status != 0 and words[0] in ("compare", "tune"):
        findings = [_gate_reason(ended, result, "gate undecided"), *map(printable, result.warnings)]
        raise RunError("; ".join(result.failures() or filter(None, findings)), result)
    return checked(result) if checks and status != 0 else result


def warn(message: str, category: type[Warning]) -> None:
    """The warning points at the first line outside this package."""
    package = str(Path(__file__).parent) + os.sep
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def checked(result: Result) -> Result:
    """Raise when no case ran, and warn when only some did."""
    failures = "; ".join(result.failures())
    if failures and not any(row.status == "ok" for row in result):
        raise RunError(failures, result)
    if failures:
        warn(failures, CaseWarning)
    return result
