"""A result file's content, with attribute access, data frames and views."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _executable, _table
from ._arguments import Stage, staging
from ._errors import Error, InputError, needing_extra
from ._fields import Fields
from ._text import printable
from ._values import File

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1


class Result(Sequence[Fields]):
    """The rows of a result. `document` is all of its JSON."""

    def __init__(self, document: dict[str, Any] | bytes, verbose: bool = False) -> None:
        self._given = document
        self._verbose = verbose

    @cached_property
    def document(self) -> Fields:
        """Parsed when first used, which a result that is only printed or reported never is."""
        given = self._given
        self._given = parsed = json.loads(given) if isinstance(given, bytes) else given
        return Fields(parsed)

    @cached_property
    def _rows(self) -> list[Fields]:
        return [Fields(row) for row in self.document["results"]]

    def _content(self) -> bytes:
        if isinstance(given := self._given, bytes):
            return given
        return json.dumps(self.document, ensure_ascii=False).encode(errors="replace")

    @overload
    def __getitem__(self, index: int) -> Fields: ...
    @overload
    def __getitem__(self, index: slice) -> list[Fields]: ...
    def __getitem__(self, index: int | slice) -> Fields | list[Fields]:
        return self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Fields]:
        return iter(self._rows)

    def _part(self, name: str) -> Fields | None:
        return Fields(self.document[name]) if self.document.get(name) else None

    @property
    def environment(self) -> Fields:
        return self._part("environment") or Fields()

    @property
    def warnings(self) -> list[str]:
        """About the run as a whole. Each row has its own too."""
        return list(self.document.get("warnings", []))

    @property
    def comparison(self) -> Fields | None:
        """From `compare`: `ratio` (B's time over A's), `ci_low`, `ci_high` and `verdict`."""
        return self._part("comparison")

    @property
    def tuning(self) -> Fields | None:
        """What `tune` concluded."""
        return self._part("tuning")

    def failures(self) -> list[str]:
        """Why cases did not run."""
        failed = [row for row in self if row.status != "ok"]
        reasons = (f"{row.model}: {row.status}: {row.reason}" for row in failed)
        return list(dict.fromkeys(map(printable, reasons)))

    def to_json(self) -> str:
        return json.dumps(self.document, ensure_ascii=False, indent=1) + "\n"

    def save(self, path: File) -> Path:
        """Write the JSON that `load` and the command line read. It replaces what `--json` would."""
        if _is_stream(path):
            with Path(path).open("a", encoding="utf-8", errors="replace") as stream:
                stream.write(self.to_json())
        else:
            with staging() as stage:
                copy = stage.file("result", ".json", self.to_json().encode(errors="replace"))
                _executable.run(["--save-result", os.fsdecode(path), copy]).require_success()
        return Path(path)

    def _report(self, *flags: str) -> _executable.Ended:
        with staging() as stage:
            words = ["report", stage_result(self, "result", stage), *flags]
            return _executable.run(words).require_success()

    def to_pandas(self, table: Literal["rows", "kernels"] = "rows") -> pd.DataFrame:
        """One line for each case, or for each kernel, with columns like `error.rel_l2`."""
        if table not in ("rows", "kernels"):
            raise InputError(f"there is no table {table!r}; choose from rows, kernels")
        with needing_extra("pandas"):
            import pandas as pd
        lines = _table.flat_kernels(self) if table == "kernels" else _table.flat_rows(self)
        return pd.DataFrame(lines)

    def to_html(self) -> str:
        """The page that `infermeter report` writes."""
        return self._report("-o", "-").text

    def to_text(self, verbose: bool = False) -> str:
        """What the command prints for this result. `verbose` is its `-v`."""
        return self._report(*["--verbose"] * verbose).shown()

    def __repr__(self) -> str:
        try:
            return self.to_text(self._verbose)
        except Error as error:
            return f"<Result of {len(self)} rows, which cannot be shown: {error}>"

    def _repr_html_(self) -> str | None:
        import html

        # The frame keeps the page's styles and scripts apart from the notebook's.
        try:
            page = html.escape(self.to_html())
        except Error:
            return None
        style = "width: 100%; height: 640px; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def stage_result(result: Result, name: str, stage: Stage) -> str:
    return stage.file(name, ".json", result._content())


def _is_stream(path: File) -> bool:
    """Whether it leads to a device, a pipe or an open file.

    The executable cannot be left to write these: to it, `/dev/stdout` is another file.
    """
    at = Path(path)
    while at.exists() and at.is_symlink():
        if at.parent.resolve().is_relative_to("/proc"):
            return True
        at = at.parent / at.readlink()
    return at.exists() and not at.is_file() and not at.is_dir()


def check_destination(path: File) -> None:
    """Raise InputError if a result cannot be saved there, or would replace something else."""
    if not _is_stream(path):
        _executable.run(["--save-result", os.fsdecode(path)]).require_success()


def load(path: File) -> Result:
    """Read a result that `--json` or `Result.save` wrote."""
    name = repr(os.fsdecode(path))
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is cut off or not JSON: {error}") from None
    if not isinstance(document, dict) or "schema" not in document:
        raise InputError(f"{name} has no schema field, so it is no infermeter result")
    if document["schema"] != SCHEMA:
        raise InputError(f"{name} has schema {document['schema']!r}; upgrade infermeter")
    rows = document.get("results")
    if not isinstance(rows, list) or not all(
        isinstance(row, dict) and {"model", "status"} <= row.keys() for row in rows
    ):
        raise InputError(f"{name} needs a list of results, each with a model and a status")
    return Result(document)
