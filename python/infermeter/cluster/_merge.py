"""Making one result of the jobs' results."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from .._result import SCHEMA, Result
from .._table import REQUIRED_AXES
from ._job import Outcome, Parcel

# From the best outcome to the worst.
_GATES = (None, "passed", "undecided", "failed")


def _machine_names(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """By node. A host's name serves, unless several nodes have it."""
    hosts = {outcome.node: outcome.host for outcome in outcomes if outcome.node}
    names = list(hosts.values())
    return {node: f"{h}/{node[:8]}" if names.count(h) > 1 else h for node, h in hosts.items()}


def _shared(environments: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What holds for all. Text that differs is listed, and anything else that does is left out."""
    shared: dict[str, Any] = {}
    for key in dict.fromkeys(key for each in environments for key in each):
        values = [each[key] for each in environments if key in each]
        if isinstance(values[0], dict):
            shared[key] = _shared(values)
        elif key == "date":
            shared[key] = min(values)
        elif isinstance(values[0], str):
            shared[key] = " / ".join(dict.fromkeys(values))
        elif all(value == values[0] for value in values):
            shared[key] = values[0]
    return shared


def _unmeasured(model: str, outcome: Outcome) -> dict[str, Any]:
    """One row stands for all the cases of a model whose job gave no result."""
    return {
        "model": model,
        **REQUIRED_AXES,
        "dims": {},
        "status": "crashed" if outcome.node and not outcome.is_refused else "failed",
        "reason": outcome.problem,
        "complete": True,
        "warnings": [],
        **dict.fromkeys(("rank", "effective", "latency_ms", "error", "accuracy", "machine")),
    }


def _renumber_turns(rows: Sequence[dict[str, Any]], first: int) -> int:
    """Observations of one turn count as taken side by side, which those of two jobs were not."""
    observations = [each for row in rows for each in row["measurement"]["observations"]]
    for each in observations:
        each["turn"] += first
    return max((each["turn"] + 1 for each in observations), default=first)


def _severity(comparison: Mapping[str, Any]) -> tuple[int, bool, bool, float]:
    gate, verdict = _GATES.index(comparison["gate"]), comparison["verdict"]
    return gate, verdict == "slower", verdict == "undecided", comparison["ratio"]


def _worst_gate(parcels: Sequence[Parcel], outcomes: Mapping[int, Outcome]) -> Any:
    documents = [outcome.document for outcome in outcomes.values() if outcome.document]
    gates = [document["gate"] for document in documents if "gate" in document]
    worst = max(gates, key=lambda gate: _GATES.index(gate["outcome"]), default=None)
    if worst and worst["outcome"] == "passed" and len(documents) < len(parcels):
        return worst | {"outcome": "undecided", "reason": "some jobs have given no result"}
    return worst


def merge(
    parcels: Sequence[Parcel], outcomes: Mapping[int, Outcome], warnings: Sequence[str]
) -> Result:
    names = _machine_names(list(outcomes.values()))
    rows: list[dict[str, Any]] = []
    comparisons, commands, notes = [], [], list(warnings)
    environments: dict[str, list[Any]] = {}
    turn = 0
    for job, outcome in sorted(outcomes.items()):
        machine = names.get(outcome.node)
        if (document := copy.deepcopy(outcome.document)) is None or machine is None:
            own = [_unmeasured(model, outcome) for model in parcels[job].models]
        else:
            own = document["results"]
            turn = _renumber_turns(own, turn)
            for each in document.get("comparisons", []):
                comparisons.append(each | {side: each[side] + len(rows) for side in "ab"})
            commands.append(document["command"])
            notes += [f"on {machine}: {warning}" for warning in document["warnings"]]
            environments.setdefault(machine, []).append(document["environment"])
        rows += [row | {"machine": machine} for row in own]

    machines = {name: _shared(each) for name, each in environments.items()}
    if len({(each["cpu"], each.get("usable_cpus")) for each in machines.values()}) > 1:
        notes.append("the machines' processors differ; compare rows of one machine only")
    merged = {
        "schema": SCHEMA,
        "command": "; ".join(commands),
        "complete": len(outcomes) == len(parcels),
        "environment": _shared(list(machines.values())),
        "machines": machines,
        "warnings": list(dict.fromkeys(notes)),
        "results": rows,
    }
    if comparisons:
        merged |= {"comparison": max(comparisons, key=_severity), "comparisons": comparisons}
    if gate := _worst_gate(parcels, outcomes):
        merged["gate"] = gate
    return Result(merged)
