"""Putting names into the executable's text, as it would have written them itself."""

from __future__ import annotations

import re
from collections.abc import Mapping

# Controls, marks of direction, separators of lines, and the bytes of a path that are no UTF-8.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\udc80-\udcff]"
)
# Where a word is too long for a line, it goes on after four spaces.
_SPLIT = "\n    "
_WORD = re.compile(rf"[\w/.-]+(?:{_SPLIT}[\w/.-]+)*")


def printable(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if 0xFF < ord(found[0]) < 0xDC80:
            return f"\\u{ord(found[0]):04x}"
        return "".join(f"\\x{byte:02x}" for byte in found[0].encode(errors="surrogateescape"))

    return _UNPRINTABLE.sub(escape, text)


def _to_width(text: str, width: int) -> str:
    if len(text) <= width:
        return text.ljust(width)
    head = (width - 2) // 2
    return f"{text[:head]}..{text[head + 2 - width :]}"


def rename(text: str, names: Mapping[str, str | None]) -> str:
    """Replace the words that are paths, be they whole, split or shortened in the middle.

    A path whose name is None stays, and so does a word that could stand for two paths.
    """

    def replace(found: re.Match[str]) -> str:
        word = found[0].replace(_SPLIT, "")
        name = names.get(word)
        head, _, tail = word.partition("..")
        if word not in names and min(len(head), len(tail)) > 2:
            meant = {names[path] for path in names if path.startswith(head) and path.endswith(tail)}
            name = meant.pop() if len(meant) == 1 else None
        if name is None:
            return found[0]
        is_cell = text.startswith("  ", found.end())
        return _to_width(printable(name), len(word)) if is_cell else printable(name)

    return _WORD.sub(replace, text)
