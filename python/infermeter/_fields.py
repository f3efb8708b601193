"""What commands give that is no result: their JSON, whose `repr` is the text that they print."""

from __future__ import annotations

from pathlib import PosixPath
from typing import Any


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


class Answer(Fields):
    """A command's whole JSON, which shows itself as the command's text."""

    def __init__(self, document: dict[str, Any], text: str = "") -> None:
        super().__init__(document)
        self._text = text

    def __repr__(self) -> str:
        return self._text or super().__repr__()

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        # IPython would otherwise lay it out as a dictionary.
        printer.text(repr(self))


class Inspection(Answer):
    """What `inspect` found in a model."""

    model: str
    precision: str
    batch: int
    batch_is_open: bool
    nodes: int
    parameters: int
    parameter_bytes: int
    flops: float
    uncounted_nodes: int
    inputs: list[Fields]
    outputs: list[Fields]
    operators: Fields
    hazards: list[Fields]


class Written(PosixPath):
    """The path that a command wrote, with the fields of its JSON and its text as the `repr`."""

    # Paths that are made from this one, such as its parent, have none.
    document = Answer({})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.document.__getattr__(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.document]

    def __repr__(self) -> str:
        return repr(self.document) if self.document else repr(PosixPath(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self),), {"document": self.document}


class Conversion(Written):
    """The model that `convert` wrote."""

    changes: list[str]
    warnings: list[str]
    conversion: Fields | None
    rel_l2: float | None
    cosine: float | None
    agreement: float | None
    kl: float | None
    neighbours: float | None
    boxes: float | None
    error_limit: float | None
    size_bytes: int
    inputs: list[Fields]
    outputs: list[Fields]


class Compilation(Written):
    """What `compile` wrote. For several batches the path keeps its `{batch}`."""

    artifacts: list[Fields]
