"""How long the HTML report takes to write and to open."""

import statistics
import time
from contextlib import closing
from pathlib import Path

from browser import CHROMIUM, Browser
from harness import print_header, print_row, run
from made_up import save_result, thousand_rows

OPENINGS = 7
SETTLING_S = 2


def open_s(browser: Browser, page: Path) -> float:
    start = time.perf_counter()
    browser.open(page)
    browser.wait_for_paint()
    return time.perf_counter() - start


def report(folder: Path) -> None:
    """A page of 1,000 made-up rows, from the start of loading until Chromium has drawn it."""
    if CHROMIUM is None:
        print("\nSkipped: Chromium is not installed.")
        return
    page, blank = folder / "report.html", folder / "blank.html"
    blank.write_text("<p>blank")
    result = save_result(folder / "result.json", thousand_rows())
    _, writing_s = run("infermeter", "report", result, "-o", page)
    print(f"\nIt is {page.stat().st_size / 2**20:.1f} MB, and took {writing_s:.2f} s to write.")
    print_header("the browser", "rows", "median", "slowest", "console messages", "requests")
    for state in ("is running", "is still starting"):
        seconds, messages, requests = [], 0, 0
        for opening in range(OPENINGS):
            with closing(Browser(folder / f"{state} {opening}")) as browser:
                if state == "is running":
                    browser.open(blank)
                    time.sleep(SETTLING_S)
                seconds.append(open_s(browser, page))
                rows = browser.evaluate("document.querySelectorAll('tbody tr').length")
                messages += len(browser.console())
                requests += len(browser.requests())
        times = [f"{each:.2f} s" for each in (statistics.median(seconds), max(seconds))]
        print_row(state, rows, *times, messages, requests)
