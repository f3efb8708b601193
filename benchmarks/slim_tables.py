"""How well a few rows of a PaddleSlim table predict the rest."""

import pickle
import random
import re
import statistics
from pathlib import Path

import numpy as np

from harness import infermeter, print_header, print_row, run

TABLE = Path(__file__).resolve().parents[2] / "shared" / "data" / "paddle" / "conv2d.pkl"


def sizes_of(key: str) -> list[int]:
    """The input, the weights and the output, then the pad, stride, groups and dilation."""
    return [abs(int(number)) for number in re.findall(r"-?\d+", key.split(" ", 1)[1])][:16]


def spec_of(key: str) -> str:
    sizes = sizes_of(key)
    shapes = ("x".join(map(str, sizes[first : first + 4])) for first in (0, 4))
    return "op:conv2d:{}:{}:pad={}:stride={}:groups={}:dilation={}".format(*shapes, *sizes[12:])


def slim_rows(folder: Path) -> None:
    """Trained on 500 rows of conv2d.pkl, the median error on all the others."""
    if not TABLE.exists():
        print("\nskipped: ../shared/data is absent")
        return
    times = pickle.loads(TABLE.read_bytes())
    print_header("seed", "rows scored", "infermeter", "nearest row")
    for seed in range(3):
        keys = [key for key, ms in times.items() if ms > 0]
        random.Random(seed).shuffle(keys)
        known, others = keys[:500], keys[500:]
        (folder / "part.pkl").write_bytes(pickle.dumps({key: times[key] for key in known}))
        profile = folder / f"{seed}.json"
        run("infermeter", "profiles", "import", folder / "part.pkl", "-o", profile)
        table = np.array([sizes_of(key) for key in known], float)
        ours, nearest = [], []
        for first in range(0, len(others), 2000):
            some = others[first : first + 2000]
            result, _ = infermeter("predict", *map(spec_of, some), "--profile", profile)
            for key, row in zip(some, result["results"], strict=True):
                neighbour = known[int(((table - sizes_of(key)) ** 2).sum(axis=1).argmin())]
                ours.append(abs(row["prediction"]["ms"] / times[key] - 1))
                nearest.append(abs(times[neighbour] / times[key] - 1))
        print_row(seed, len(ours), *(f"{statistics.median(each):.1%}" for each in (ours, nearest)))
