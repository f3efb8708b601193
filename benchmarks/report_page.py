"""How long the HTML report takes to write and to open."""

import statistics
import time
from contextlib import closing
from pathlib import Path

from browser import CHROMIUM, Browser
from harness import print_header, print_row, run
from made_up import save_result, thousand_rows

OPENINGS = 7


def report(folder: Path) -> None:
    """A page of 1,000 made-up rows, from the start of loading to its first frame in Chromium."""
    if CHROMIUM is None:
        print("\nSkipped: Chromium is not installed.")
        return
    page = folder / "report.html"
    result = save_result(folder / "result.json", thousand_rows())
    _, writing_s = run("infermeter", "report", result, "-o", page)
    seconds, messages, requests = [], 0, 0
    for opening in range(OPENINGS):
        with closing(Browser(folder / f"profile{opening}")) as browser:
            start = time.perf_counter()
            browser.open(page)
            browser.wait_for_paint()
            seconds.append(time.perf_counter() - start)
            rows = browser.evaluate("document.querySelectorAll('tbody tr').length")
            messages += len(browser.console())
            requests += len(browser.requests())
    print_header("rows", "size", "writing", "opening, median", "slowest", "console", "requests")
    times = [f"{each:.2f} s" for each in (writing_s, statistics.median(seconds), max(seconds))]
    print_row(rows, f"{page.stat().st_size / 2**20:.1f} MB", *times, messages, requests)
