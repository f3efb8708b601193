"""Running a command for its result, and turning its exit status into an exception."""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _executable
from ._arguments import OUTPUT_FLAGS, Stage, positional
from ._errors import CaseWarning, GateError, InputError, RunError
from ._result import Result


def execute(words: Sequence[str], stage: Stage) -> tuple[int, str]:
    try:
        status, messages = _executable.run(words, stage.variables)
    except InputError as error:
        raise InputError(stage.restore(str(error))) from None
    return status, stage.restore(messages)


def run_command(
    command: str, operands: Sequence[str], options: Mapping[str, Any], stage: Stage
) -> Result:
    if options.get("resume") and not options.get("json"):
        raise InputError("resume needs json, the file that holds the earlier result")
    return run_words([command, *map(positional, operands), *stage.flags(options)], stage)


def execute_for_json(words: Sequence[str], stage: Stage) -> tuple[int, str, Any]:
    """Also return the JSON, if any. It comes in a file that no other call can have written."""
    for key in OUTPUT_FLAGS:
        if f"--{key}=-" in words:
            raise InputError(f"{key} must name a file; the result itself has to_json()")
    file = stage.folder / "result.json"
    file.unlink(missing_ok=True)
    status, messages = execute([*words, f"--json={file}"], stage)
    document = json.loads(file.read_bytes()) if file.exists() else None
    return status, messages, stage.restore(document) if stage.names else document


def run_words(words: Sequence[str], stage: Stage) -> Result:
    """Return the result even where cases did not run, unless a verdict would rest on them."""
    status, messages, document = execute_for_json(words, stage)
    result = Result(document) if document is not None else None
    errors = _executable.errors_in(messages)
    if result is not None and status == _executable.GATE_FAILED:
        raise GateError("; ".join(errors or result.findings()), result)
    if result is None or errors or status not in (0, _executable.CASE_FAILED):
        raise RunError(_executable.reason_in(messages, status), result)
    undecided = re.findall(r"^gate undecided: (.*)", messages, flags=re.MULTILINE)
    if undecided and (words[0] == "tune" or not result.failures()):
        raise GateError("undecided: " + "; ".join(undecided), result)
    if status != 0 and words[0] in ("compare", "tune"):
        raise RunError("; ".join(result.failures() or result.findings() + result.warnings), result)
    return result


def checked(result: Result) -> Result:
    """Raise when no case ran, and warn when only some did."""
    failures = "; ".join(result.failures())
    if failures and not any(row.status == "ok" for row in result):
        raise RunError(failures, result)
    if failures:
        # The warning points at the first line outside this package.
        package = str(Path(__file__).parent) + os.sep
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        level = next((n for n, file in enumerate(files, 1) if not file.startswith(package)), 1)
        warnings.warn(failures, CaseWarning, stacklevel=level)
    return result
