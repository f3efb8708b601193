"""RESULT PAGE: a saved result as an HTML table, by pandas."""

import json
import sys
from pathlib import Path

import pandas as pd

from stopwatch import timed


def write_page() -> None:
    rows = json.loads(Path(sys.argv[1]).read_bytes())["results"]
    axes = ("model", "backend", "device", "precision", "threads", "batch", "status", "warnings")
    figures = ("samples_per_s", "load_ms", "peak_memory_mb")
    table = [{name: row[name] for name in axes + figures} | row["latency_ms"] for row in rows]
    pd.DataFrame(table).to_html(sys.argv[2])


timed(write_page)
