"""The manual's commands run, with tiny budgets, and print what it shows. Its links resolve."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from support import ROOT, flags_of

sys.path.append(str(ROOT / "tools"))
import refresh_manual
from refresh_manual import PAGES, Session, blocks_of

# Stands in front of the command, for the shell and for Python, and replaces each budget.
BRIEFLY = """#!/usr/bin/env bash
words=()
while (($#)); do
  case $1 in
    --time | --iterations | --warmup) shift ;;
    --time=* | --iterations=* | --warmup=*) ;;
    *) words+=("$1") ;;
  esac
  shift
done
case ${{words[0]}}:${{words[1]}} in
  compare:*.json) ;;
  bench:* | compare:* | eval:* | predict:* | profile:*) words+=(--iterations 1 --warmup 0) ;;
  calibrate:* | tune:*) words+=(--time 1) ;;
esac
exec {real} "${{words[@]}}"
"""
SMALLER = {
    "can-dataset generate": "can-dataset generate --rows 2000",
    "--steps 500": "--steps 2",
    "--calibration-data": "--calibration-samples 32 --calibration-data",
    "op:suite": "op:add:8:8",
}
# Whether a table has these depends on how many calls were timed, or on what they gave.
OCCASIONAL_TITLES = {"95%", "p99", "agreement", "top-5", "loss", "error", "memory", "KL"}
# Whether the table of a search has these depends on the cases that it had time for.
SEARCHED_TITLES = {"#", "backend", "precision", "threads", "batch"}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
known_flags = cache(flags_of)


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link that stays in the project."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def shape(output, code=""):
    """What every run has in common: the titles of its tables or, without any, its first word."""
    tables = re.findall(r"(?:^.*\S  +\S.*\n){2,}", output, flags=re.M)
    titles = [re.split(r"  +", table.splitlines()[0].strip()) for table in tables]
    occasional = OCCASIONAL_TITLES | (SEARCHED_TITLES if "infermeter tune" in code else set())
    if titles:
        return [[title for title in line if title not in occasional] for line in titles]
    return re.findall(r"[A-Za-z]+", output)[:1]


@pytest.fixture
def session(in_own_folder, tmp_path_factory, monkeypatch):
    briefly = tmp_path_factory.mktemp("bin") / "infermeter"
    briefly.write_text(BRIEFLY.format(real=shlex.quote(shutil.which("infermeter"))))
    briefly.chmod(0o755)
    monkeypatch.setenv("PATH", str(briefly.parent), prepend=os.pathsep)
    monkeypatch.setenv("INFERMETER_EXECUTABLE", str(briefly))
    return Session()


@every_page
def test_the_commands_run_and_print_what_is_shown(page, session):
    for block in filter(refresh_manual.Block.can_run, blocks_of(page.read_text())):
        code = block.code
        for large, small in SMALLER.items():
            code = code.replace(large, small)
        # With so few calls, a limit on time may go any way.
        is_gate = re.search("--max-(slowdown|latency)", code)
        printed = session.run(replace(block, code=code), {0, 1, 3} if is_gate else block.statuses())
        if block.output is not None:
            shown, made = shape(block.output, code), shape(printed, code)
            assert shown == made, f"run tools/refresh_manual.py\n{printed}"


@every_page
def test_every_command_has_the_flags_that_it_is_given(page):
    """Also where it cannot run, or stands in a sentence."""
    text = page.read_text()
    shell = "".join(block.code for block in blocks_of(text) if block.language == "sh")
    lines = shell.replace("\\\n", " ").splitlines() + re.findall(r"`([^`\n]+)`", prose(page))
    for line in lines:
        if found := re.match(r"infermeter ([a-z]+) ([^#|>]*)", line):
            flags = set(re.findall(r"(?<!\S)--[\w-]+", found[2])) - {"--help", "--help-all"}
            assert flags <= known_flags(found[1]), line


@every_page
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(PAGES) - {path for path, _ in links(index)} == {index, ROOT / "README.md"}


def test_another_table_is_another_shape():
    shown = "A call takes 1.0 ms.\n\n#  median    95%\n1  1.0 ms  ±1.0%\n"
    assert shape(shown) == shape("Rows tie.\n\n#   median\n1  12.5 us\n")
    assert shape(shown) != shape(shown.replace("median", "  mean"))
    assert shape(shown) != shape("A call takes 1.0 ms.\n")
    assert shape("") != shape("Wrote 'a.onnx'.\n")


def test_a_refresh_rewrites_only_outputs_and_only_if_all_ran(tmp_path):
    page = tmp_path / "page.md"
    text = (
        "# Title\n\n```sh\necho new > file\n```\n\n<!-- not run: it would fail -->\n"
        "```sh\nfalse\n```\n\n```text\nkept\n```\n\n<!-- picture: a.svg -->\n"
        "```sh\ncat file\n```\n\n```text\nold\n```\n"
    )
    page.write_text(text + "\n```sh\nfalse\n```\n\n```text\n```\n")
    with pytest.raises(RuntimeError, match="status 1"):
        refresh_manual.refresh(page)
    assert "old" in page.read_text()
    assert not Path(tmp_path, "a.svg").exists()
    page.write_text(text)
    refresh_manual.refresh(page)
    assert page.read_text() == text.replace("old", "new")
    assert ">new</text>" in Path(tmp_path, "a.svg").read_text()
