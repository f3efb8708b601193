"""Rerun the manual's commands, and rewrite the outputs and pictures that its pages show.

Run it on a quiet machine, as `./dev exec python tools/refresh_manual.py [PAGE...]`.

The `sh` and `python` blocks of a page run in order, in one folder that holds only `examples`. A
`text` block straight after one is its output. These comments may stand directly above a block:

    <!-- not run: REASON -->          it cannot run here
    <!-- needs: openvino -->          it runs only where that back end is installed
    <!-- exit: 1 3 -->                it ends with one of these statuses
    <!-- picture: a.svg -->           its command and output are drawn as a terminal
    <!-- picture: a.png of a.html --> the page that it writes is photographed
"""

import argparse
import io
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]

FENCED = r"(?:(?!```).*\n)*"
BLOCK = re.compile(
    rf"^(?P<marks>(?:<!-- .* -->\n)*)```(?P<language>sh|python)\n(?P<code>{FENCED})```\n"
    rf"(?:\n```text\n(?P<output>{FENCED})```\n)?",
    flags=re.MULTILINE,
)


@dataclass
class Block:
    language: str
    code: str
    marks: dict[str, str]
    output: str | None  # as the page shows it
    output_span: tuple[int, int]

    def can_run(self) -> bool:
        needed = set(self.marks.get("needs", "").replace(",", " ").split())
        return "not run" not in self.marks and (not needed or needed <= installed_back_ends())

    def is_shown(self) -> bool:
        return self.output is not None or "picture" in self.marks

    def statuses(self) -> set[int]:
        return set(map(int, self.marks.get("exit", "0").split()))


def blocks_of(text: str) -> list[Block]:
    return [
        Block(
            found["language"],
            re.sub(r"\./dev exec ", "", found["code"].replace("./dev run ", "infermeter ")),
            dict(re.findall(r"<!-- (.*?): (.*) -->", found["marks"])),
            found["output"],
            found.span("output"),
        )
        for found in BLOCK.finditer(text)
    ]


@cache
def installed_back_ends() -> set[str]:
    listing = subprocess.check_output(["infermeter", "backends", "--json", "-"])
    return {entry["name"] for entry in json.loads(listing)["backends"] if entry["available"]}


class Session:
    """A reader who follows one page, in the current folder."""

    def __init__(self) -> None:
        Path("examples").symlink_to(ROOT / "examples")
        self._names: dict[str, object] = {"__name__": "__main__"}

    def run(self, block: Block, statuses: set[int]) -> str:
        """Return all that the block prints."""
        if block.language == "python":
            with io.StringIO() as printed, redirect_stdout(printed), redirect_stderr(printed):
                exec(block.code, self._names)
                return printed.getvalue()
        done = subprocess.run(
            ["bash", "-ec", block.code],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode not in statuses:
            raise RuntimeError(f"status {done.returncode} from\n{block.code}\n{done.stdout}")
        return done.stdout


def matters(block: Block, later: list[Block]) -> bool:
    """False for a measurement that the page neither shows nor uses, and so only takes time."""
    lines = block.code.replace("\\\n", "").splitlines()
    if block.is_shown() or not all(line.startswith("infermeter ") for line in lines):
        return True
    written = re.findall(r" (?:-o|--json|--csv)\s+'?([\w.-]+)", "\n".join(lines))
    return any(
        name in each.code and each.can_run() and matters(each, later[index + 1 :])
        for name in written
        for index, each in enumerate(later)
    )


def without_local_paths(text: str) -> str:
    places = {Path.cwd(): ".", Path(sys.prefix): ".dev/env", ROOT: ".", Path.home(): "~"}
    for place, name in places.items():
        text = text.replace(f"{place}/", f"{name}/")
    return text


def terminal_picture(command: str, output: str) -> str:
    typed = [("$ " if at == 0 else "") + line for at, line in enumerate(command.splitlines())]
    lines = [*typed, *output.splitlines()]
    # The columns of a table line up only if every font is held to one width for a character.
    step, leading, margin, top = 8.4, 21, 22, 62
    width = round(max(map(len, lines)) * step) + 2 * margin
    height = top + (len(lines) - 1) * leading + margin
    buttons = (
        f'<circle cx="{margin + 6 + 20 * at}" cy="22" r="6" fill="{colour}"/>'
        for at, colour in enumerate(("#ff5f57", "#febc2e", "#28c840"))
    )
    texts = (
        f'<text x="{margin}" y="{top + at * leading}" textLength="{len(line) * step:.0f}" '
        f'fill="{"#8ab4f8" if at < len(typed) else "#e6e8ee"}">'
        f"{escape(line).replace(' ', '&#160;')}</text>"
        for at, line in enumerate(lines)
        if line
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="14" '
            'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace">',
            f'<rect width="{width}" height="{height}" rx="10" fill="#1b1e26"/>',
            *buttons,
            *texts,
            "</svg>\n",
        ]
    )


def photograph(page: Path) -> bytes:
    # That folder stays off the path, where its `run.py` would hide a tuned folder's.
    open_browser = runpy.run_path(str(ROOT / "benchmarks" / "browser.py"))["Browser"]

    with closing(open_browser(Path("browser").resolve())) as browser:
        browser.open(page, width=1000)
        browser.wait_for_paint()
        return bytes(browser.screenshot(height=1250))


@contextmanager
def in_empty_folder() -> Iterator[None]:
    """The commands must neither see nor change the cache and the profiles of whoever runs them."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(INFERMETER_CACHE=f"{folder}/cache", XDG_DATA_HOME=f"{folder}/data-home")
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(ROOT)


def refresh(page: Path) -> None:
    """Nothing is written unless every block of the page has run."""
    text = page.read_text()
    blocks = blocks_of(text)
    outputs: list[tuple[tuple[int, int], str]] = []
    pictures: dict[str, bytes] = {}
    with in_empty_folder():
        session = Session()
        for index, block in enumerate(blocks):
            later = blocks[index + 1 :]
            if not (any(map(Block.is_shown, [block, *later])) and matters(block, later)):
                continue
            if not block.can_run():
                continue
            printed = without_local_paths(session.run(block, block.statuses())).strip("\n") + "\n"
            if block.output is not None:
                outputs.append((block.output_span, printed))
            if "picture" in block.marks:
                name, _, source = block.marks["picture"].partition(" of ")
                drawn = terminal_picture(block.code, printed).encode()
                pictures[name] = photograph(Path(source)) if source else drawn
    for (start, end), printed in reversed(outputs):
        text = text[:start] + printed + text[end:]
    page.write_text(text)
    for name, picture in pictures.items():
        (page.parent / name).write_bytes(picture)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="all, by default")
    status = 0
    for page in [page.resolve() for page in parser.parse_args().pages]:
        print(os.path.relpath(page, ROOT), flush=True)
        try:
            refresh(page)
        except RuntimeError as error:
            print(f"error: the page is left as it was: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
