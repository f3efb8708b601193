"""What a row of the width benchmark is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Call:
    """One use of infermeter, in terms that each interface can spell."""

    command: str
    operands: Sequence[Path | str] = ()
    # As Python's keywords: True is a switch, and a list is a flag that is repeated.
    options: Mapping[str, Any] = field(default_factory=dict)
    # What the peer's script is given.
    peer_arguments: Sequence[object] = ()
    # In place of the Python call that follows from the above, an expression on `infermeter`.
    python: str = ""
    # Paths to delete before each run, for a command that would find its own earlier output.
    outputs: Sequence[Path] = ()

    def words(self) -> list[str]:
        words = [*self.command.split(), *map(str, self.operands)]
        for name, given in self.options.items():
            flag = "--" + name.replace("_", "-")
            for value in given if isinstance(given, list) else [given]:
                words += [flag] if value is True else [flag, str(value)]
        return words

    def expression(self) -> str:
        def plain(value: object) -> object:
            if isinstance(value, list):
                return list(map(plain, value))
            return str(value) if isinstance(value, Path) else value

        operands = [str(operand) for operand in self.operands]
        spread = operands if self.command == "compare" or len(operands) < 2 else [operands]
        keywords = (f"{name}={plain(value)!r}" for name, value in self.options.items())
        function, *action = self.command.replace("eval", "evaluate").split()
        arguments = [*map(repr, [*action, *spread]), *keywords]
        return self.python or f"infermeter.{function}({', '.join(arguments)})"


@dataclass(frozen=True)
class Job:
    name: str
    # Writes a seeded input of the given size into an empty folder.
    make: Callable[[Path, int], Call]
    small: int
    # It is also run at a tenth of this, to see how its time and memory grow.
    large: int
    # What the sizes count, such as "samples".
    unit: str
    # A script in peers/, without its suffix.
    peer: str = ""
    # Whether our JSON document and the peer's answer say the same.
    agrees: Callable[[Any, Any], bool] | None = None
    # Another program of ours, which Python and the library do not reach.
    program: str = "infermeter"
