"""The progress bar, on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import time
from contextlib import suppress
from itertools import pairwise

import pytest

from support import QUICK, SCRIPTED, identity, run, scripted

ERASE = "\x1b[K"


def slow_bench(*flags, **script):
    flags = (*scripted(load_ms=700, **script), "--threads", "1", *QUICK, *flags)
    return ["bench", identity(), *flags]


def on_terminal(words, columns=80, term="xterm", by_descriptor=False):
    """What reached the terminal, in pieces, each with the time at which it came."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    variables = {**os.environ, "TERM": term}
    if by_descriptor:
        variables["INFERMETER_PROGRESS_FD"] = str(theirs)
    stream = subprocess.DEVNULL if by_descriptor else theirs
    pieces = []
    with subprocess.Popen(
        [SCRIPTED, *words], stdout=stream, stderr=stream, pass_fds=[theirs], env=variables
    ):
        os.close(theirs)
        # Reading fails once the last writer has gone.
        with suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                pieces.append((time.monotonic(), piece.decode()))
    os.close(ours)
    return pieces


def joined(pieces):
    return "".join(text for _, text in pieces)


def drawings(pieces):
    return re.findall(r"\r([^\r\n]+)" + re.escape(ERASE), joined(pieces))


@pytest.mark.parametrize("columns", [30, 80, 200])
def test_the_bar_fits_the_terminal_and_is_gone_before_the_answer(columns):
    start = time.monotonic()
    pieces = on_terminal(slow_bench("--batch", "1,2"), columns)
    lines = drawings(pieces)
    assert any(re.search(r"\d+%  \d+ s (left|so far)", line) for line in lines)
    assert all(line.startswith("[") == (columns > 50) for line in lines)
    assert max(map(len, lines)) < min(columns, 100)
    assert len(lines) <= 10 * (time.monotonic() - start)
    drawn, _, answer = joined(pieces).rpartition(ERASE)
    assert drawn.endswith("\r")
    assert "\n" not in drawn
    assert "scripted" in answer


def test_nothing_is_drawn_during_a_timed_round():
    pieces = on_terminal(slow_bench("--timeout", "3", fault="hang", fault_after=1))
    assert drawings(pieces)
    # The clock on the bar would have changed each second.
    assert max(later - earlier for (earlier, _), (later, _) in pairwise(pieces)) > 1.5


def test_a_pipe_and_a_dumb_terminal_get_no_progress():
    done = run(*slow_bench(), program=SCRIPTED)
    assert all(line.startswith("warning: ") for line in done.stderr.splitlines())
    assert "\x1b" not in done.stdout + done.stderr
    assert "\x1b" not in joined(on_terminal(slow_bench(), term="dumb"))


def test_work_that_ends_at_once_draws_nothing():
    text = joined(on_terminal(["inspect", identity()]))
    assert "Identity" in text
    assert "\x1b" not in text


def test_a_caller_that_captures_the_messages_can_name_a_terminal():
    pieces = on_terminal(slow_bench(), by_descriptor=True)
    assert drawings(pieces)
    assert joined(pieces).endswith("\r" + ERASE)
