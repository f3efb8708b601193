"""Rows as flat records, and as a short table of text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]

# The axes that every row has, with the values of a case that was never settled.
REQUIRED_AXES = {"backend": "", "device": "", "precision": "", "threads": 0, "batch": 0}
READ_BACK = ("device", "precision", "threads")
MOST_OUTPUTS = 8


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


def _time(fields: Row | None, key: str) -> str:
    if not fields:
        return ""
    if fields.get("lower_bound"):
        return f"at least {fields[key]:.4g}"
    low, high = fields.get("ci_low"), fields.get("ci_high")
    return f"{fields[key]:.4g}" + ("" if low is None else f" ({low:.4g} to {high:.4g})")


def _as_run(key: str) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        asked = row.get(key) or ""
        ran = (row.get("effective") or {}).get(key) if key in READ_BACK else None
        return f"{asked} as {ran}" if ran and ran != asked else str(asked)

    return cell


def _shape(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes)) or "scalar"


def _notes(row: Row) -> list[str]:
    notes = [row.get("reason"), *row.get("warnings", [])]
    if (why := row.get("unchecked")) and not any(why in note for note in notes if note):
        notes.append(f"unchecked: {why}")
    if (row.get("effective") or {}).get("fixed_shapes"):
        notes.append("the runtime was given fixed shapes, where the model leaves sizes open")
    if outputs := row.get("outputs"):
        shown = [f"{each['name']} {_shape(each['shape'])}" for each in outputs[:MOST_OUTPUTS]]
        notes.append("outputs " + ", ".join(shown + ["..."] * (len(outputs) > MOST_OUTPUTS)))
    return [note for note in notes if note]


COLUMNS: dict[str, Callable[[Row], str]] = {
    "shapes": lambda row: " ".join(f"{k}={_shape(v)}" for k, v in row.get("shapes", {}).items()),
    "flags": lambda row: " ".join(row.get("gpu_flags", [])),
    "median ms (95%)": lambda row: _time(row.get("latency_ms"), "median"),
    "profile": lambda row: (row.get("prediction") or {}).get("profile", ""),
    "predicted ms (90%)": lambda row: _time(row.get("prediction"), "ms"),
    "error": lambda row: f"{row['error']['rel_l2']:.1e}" if row.get("error") else "",
    "top-1": lambda row: f"{row['accuracy']['top1']:.2%}" if row.get("accuracy") else "",
    "": lambda row: (row.get("rank") or "") if row["status"] == "ok" else row["status"],
}


def findings(document: Row) -> list[str]:
    lines = []
    if gate := document.get("gate"):
        lines.append(f"gate {gate['outcome']}: {gate['reason']}")
    for each in document.get("comparisons") or []:
        difference = "unknown" if each.get("difference") is None else f"{each['difference']:.3g}"
        lines.append(
            f"{each['verdict']}: B's time over A's is {_time(each, 'ratio')}, and the difference "
            f"in outputs is {difference}"
        )
    if tuning := document.get("tuning"):
        lines.append(tuning["finding"])
    return [printable(line) for line in lines]


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_text(document: Row) -> str:
    rows = document["results"]
    columns = [["#", *map(str, range(len(rows)))]]
    optional = _optional_axes(rows)
    for title, cell in ({key: _as_run(key) for key in _case_keys(rows)} | COLUMNS).items():
        cells = [printable(cell(row)) for row in rows]
        if any(cells) and (title not in optional or set(cells) != {"1"}):
            columns.append([title, *cells])
    padded = [[text.ljust(max(map(len, column))) for text in column] for column in columns]
    lines = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]

    notes: dict[str, list[str]] = {}
    for index, row in enumerate(rows):
        for note in _notes(row):
            notes.setdefault(note, []).append(str(index))
    lines += findings(document)
    lines += [f"row {', '.join(about)}: {printable(note)}" for note, about in notes.items()]
    return "\n".join(lines + [f"warning: {printable(w)}" for w in document.get("warnings", [])])
