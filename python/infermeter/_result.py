"""A result file's content, with attribute access, data frames and views."""

from __future__ import annotations

import html
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _executable, _table
from ._arguments import File
from ._errors import Error, InputError, needing_extra

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1


def _wrap(value: Any) -> Any:
    if isinstance(value, dict):
        return Fields(value)
    return [_wrap(item) for item in value] if isinstance(value, list) else value


class Fields(dict[str, Any]):
    """A JSON object whose fields can be read as attributes too: `row.latency_ms.median`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return _wrap(self[name])
        except KeyError:
            raise AttributeError(f"there is no {name!r}, only {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Result(Sequence[Fields]):
    """The rows of a result. `document` is all of its JSON."""

    def __init__(self, document: dict[str, Any]) -> None:
        self.document = Fields(document)
        self._rows = [Fields(row) for row in document["results"]]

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
        return list(dict.fromkeys(map(_table.printable, reasons)))

    def findings(self) -> list[str]:
        return _table.findings(self.document)

    def to_json(self) -> str:
        return json.dumps(self.document, ensure_ascii=False, indent=1) + "\n"

    def save(self, path: File) -> Path:
        """Write the JSON that `load` and the command line read. It replaces what `--json` would."""
        if _is_stream(path):
            self._append_to(Path(path))
        else:
            self._run_on_copy("--save-result", os.fsdecode(path))
        return Path(path)

    def _append_to(self, file: Path) -> None:
        with file.open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(self.to_json())

    def _run_on_copy(self, *words: str) -> None:
        """Run the executable with one more word, a file that holds this result."""
        with tempfile.TemporaryDirectory() as folder:
            self._append_to(copy := Path(folder, "result.json"))
            _executable.require_success(*_executable.run([*words, str(copy)]))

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
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            self._run_on_copy("report", "-o", str(page))
            return page.read_text(encoding="utf-8")

    def __repr__(self) -> str:
        return _table.as_text(self.document)

    def _repr_html_(self) -> str | None:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        try:
            page = html.escape(self.to_html())
        except Error:
            return None
        style = "width: 100%; height: 640px; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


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
        _executable.require_success(*_executable.run(["--save-result", os.fsdecode(path)]))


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
