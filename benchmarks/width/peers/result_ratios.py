"""A B TABLE: the ratios of the medians in two saved results, by pandas, with no intervals."""

import json
import sys
from pathlib import Path

import pandas as pd

from stopwatch import timed

AXES = ["model", "backend", "device", "precision", "threads", "batch"]


def read(path: str) -> pd.DataFrame:
    rows = json.loads(Path(path).read_bytes())["results"]
    return pd.DataFrame([{name: row[name] for name in AXES} | row["latency_ms"] for row in rows])


def compare() -> None:
    both = read(sys.argv[1]).merge(read(sys.argv[2]), on=AXES, suffixes=("_a", "_b"))
    both["ratio"] = both["median_b"] / both["median_a"]
    both.to_csv(sys.argv[3])


timed(compare)
