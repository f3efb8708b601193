"""What infermeter asks of the helper, and how the helper says no."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from sys import executable
from traceback import extract_tb


@dataclass(frozen=True)
class Request:
    """Paths are absolute, and an empty one stands for none."""

    packages: str  # the folder that holds the `tvm` package whose runtime will load the result
    model: str
    shapes: dict[str, list[int]]
    precision: str
    device: str
    gpu_index: int
    threads: int
    mcpu: str
    arch: str
    trials: int
    database: str
    library: str
    source_folder: str


class RefusalError(Exception):
    """The cause and the remedy, for the user."""


def require(purpose: str, wheels: dict[str, str]) -> None:
    """Refuse unless every module is installed. `wheels` gives the wheel that holds each."""
    if missing := " ".join(wheel for module, wheel in wheels.items() if not find_spec(module)):
        raise RefusalError(
            f"{purpose} needs more Python packages; run `{executable} -m pip install {missing}`"
        )


def summary(error: Exception) -> str:
    """The start of a message, since TVM's can hold a whole program."""
    text = " ".join(str(error).split())
    if not text:
        # A bare assertion says what it wanted only in its own line.
        failed = extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__} at `{failed.line}`"
    elif isinstance(error, LookupError):
        text = f"{type(error).__name__} {text}"
    return text if len(text) <= 240 else text[:240] + "..."


@contextmanager
def refusing(problem: str, remedy: str = "use another --backend") -> Iterator[None]:
    """TVM raises exceptions of every type for what it does not support."""
    try:
        yield
    except (RefusalError, MemoryError, OSError):
        raise
    except Exception as error:
        raise RefusalError(f"{problem}: {summary(error).rstrip('. ')}; {remedy}") from error
