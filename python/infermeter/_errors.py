"""The exceptions, one for each exit status."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol


class ResultLike(Protocol):
    """A `Result`, whose own module raises these exceptions."""

    @property
    def document(self) -> Any: ...
    @property
    def environment(self) -> Any: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def comparison(self) -> Any: ...
    @property
    def tuning(self) -> Any: ...
    def __getitem__(self, index: Any) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __len__(self) -> int: ...
    def to_pandas(self, table: Any = ...) -> Any: ...
    def to_text(self, verbose: bool = ...) -> str: ...
    def to_html(self) -> str: ...
    def to_json(self) -> str: ...
    def save(self, path: str | os.PathLike[str]) -> Path: ...


class Error(Exception):
    """The message names the cause and the remedy. `result` holds what was measured, if anything."""

    def __init__(self, message: str, result: ResultLike | None = None) -> None:
        super().__init__(message)
        self.result = result


class InputError(Error, ValueError):
    """A model, a file or an argument is unusable. Nothing was measured."""


class RunError(Error, RuntimeError):
    """No case ran, or the command could not finish."""


class GateError(Error):
    """A limit, such as `max_slowdown` or `max_latency`, was not met."""


class CommandWarning(RuntimeWarning):
    """A command that writes a file has a warning about it."""


class CaseWarning(RuntimeWarning):
    """Some cases did not run. Their rows give the reasons, and the others have their figures."""


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    """Add the remedy to an ImportError."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}; run `pip install 'infermeter[{name}]'`") from error
