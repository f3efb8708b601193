"""Whether the CAN example's tool streams large logs quickly and in little memory."""

import sys
from pathlib import Path

from harness import print_header, print_row, run
from models import PEAK_MEMORY

ROWS = 4_000_000

# It prints its own time, so that starting Python and importing pandas do not count against it.
PANDAS = """
import resource, sys, time
import pandas
start = time.perf_counter()
for log in sys.argv[1:]:
    pandas.read_csv(log, header=None, names=range(12))
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def can_mix(folder: Path) -> None:
    """Mixing four generated CAN logs of 4 million rows each, beside pandas only reading them."""
    run("can-dataset", "generate", "--rows", ROWS, "-o", folder)
    logs = [folder / f"{attack}.csv" for attack in ("dos", "fuzzy", "rpm", "gear")]
    print_header("tool", "time", "peak memory")
    mix = ("can-dataset", "mix", *logs, "-o", folder / "mixed.csv")
    memory, seconds = run(sys.executable, "-c", PEAK_MEMORY, *mix)
    print_row("`can-dataset mix`", f"{seconds:.1f} s", f"{float(memory):.0f} MB")
    seconds, peak = map(float, run(sys.executable, "-c", PANDAS, *logs)[0].split())
    print_row("`pandas.read_csv`, a log at a time", f"{seconds:.1f} s", f"{peak:.0f} MB")
