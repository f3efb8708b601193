"""Rows as flat records, for data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]

# The axes that every row has, with the values of a case that was never settled.
REQUIRED_AXES = {"backend": "", "device": "", "precision": "", "threads": 0, "batch": 0}


def _optional_axes(rows: Iterable[Row]) -> list[str]:
    """The other axes. A row lists them all between its `model` and its `dims`."""
    found: dict[str, None] = {}
    for row in rows:
        keys = list(row)
        end = keys.index("dims" if "dims" in row else "status")
        found |= dict.fromkeys(keys[keys.index("model") + 1 : end])
    return [key for key in found if key not in REQUIRED_AXES]


def _case_keys(rows: Iterable[Row]) -> list[str]:
    return ["model", "machine", *REQUIRED_AXES, *_optional_axes(rows), "dims", "shapes"]


def flatten(fields: Row, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        flat |= (
            flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def flat_rows(rows: Iterable[Row]) -> list[dict[str, Any]]:
    bulky = ("kernels", "measurement.observations", "measurement.histogram.")
    lines = [flatten(row) for row in rows]
    # A null `error` is no column of its own where other rows have `error.rel_l2`.
    groups = {key.rpartition(".")[0] for line in lines for key in line}
    return [
        {key: line[key] for key in line if key not in groups and not key.startswith(bulky)}
        for line in lines
    ]


def flat_kernels(rows: Sequence[Row]) -> list[dict[str, Any]]:
    case = _case_keys(rows)
    return [
        {"row": index, **flatten({key: row[key] for key in case if key in row})}
        | flatten({"kernel_precision" if k == "precision" else k: v for k, v in kernel.items()})
        for index, row in enumerate(rows)
        for kernel in row.get("kernels") or []
    ]
