"""Handing jobs to nodes, one at a time for each, and again when a node is lost.

Each node that takes part holds one actor, which reserves all of its processors. A job goes only
to an actor that has started, so a node that is busy with other work holds no job back.

An autoscaler sees only work that could run on any node, so each waiting job also has a scout: an
empty task with its resources, which is pending for as long as no node has room for it.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .._errors import RunError
from .._executable import executable
from ._job import Outcome, Parcel, run_parcel

Node = Mapping[str, Any]

MOST_SCOUTS = 64
SECONDS_BETWEEN_SCOUTS = 5


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    if ray.is_initialized():
        yield
        return
    try:
        # `auto` joins a cluster, and never starts one.
        ray.init(address=address or "auto")
    except ConnectionError as error:
        raise RunError(
            f"cannot reach a Ray cluster ({error}); start one, or pass address"
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


class _Measurer:
    def start(self) -> None:
        executable()

    def run(self, parcel: Parcel, contents: dict[str, Any]) -> Outcome:
        return run_parcel(parcel, lambda file: ray.get(contents[file]))


def _scout() -> None:
    """Running it is of no use. Waiting to run it makes an autoscaler add a node."""


@dataclass
class _Lease:
    node: Node
    resources: dict[str, float]
    actor: Any
    answer: Any
    job: int | None = None  # None while the actor starts


def _offers(node: Node, resources: Mapping[str, float]) -> bool:
    has = node["Resources"]
    return has.get("CPU", 0) > 0 and all(has.get(name, 0) >= n for name, n in resources.items())


def _ray_options(resources: Mapping[str, float], cpus: float) -> dict[str, Any]:
    return {
        "num_cpus": cpus,
        "num_gpus": resources.get("GPU"),
        "memory": resources.get("memory"),
        "resources": {k: n for k, n in resources.items() if k not in ("CPU", "GPU", "memory")},
    }


def _last_line(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return next((line for line in reversed(lines) if "Error: " in line), lines[0]).strip()


class Dispatcher:
    def __init__(self, parcels: list[Parcel], retries: int, wait: float) -> None:
        self.warnings: list[str] = []
        self._parcels = parcels
        self._retries = retries
        self._wait = wait
        self._waiting = list(range(len(parcels)))
        self._offered_at = dict.fromkeys(self._waiting, time.monotonic())
        self._losses: Counter[int] = Counter()
        self._leases: dict[str, _Lease] = {}
        self._scouts: dict[int, Any] = {}  # by job
        self._scouted_at = -math.inf
        self._unusable: dict[str, str] = {}
        self._contents: dict[str, Any] = {}
        self._readers = Counter(file for parcel in parcels for file in parcel.files)

    def outcomes(self) -> Iterator[tuple[int, Outcome]]:
        """Yield each job's index and outcome exactly once."""
        try:
            while self._waiting or any(lease.job is not None for lease in self._leases.values()):
                nodes = [n for n in ray.nodes() if n["Alive"] and n["NodeID"] not in self._unusable]
                self._reserve(nodes)
                self._send_scouts()
                for job, outcome in [*self._give_up(nodes), *self._collect()]:
                    self._forget_files(job)
                    yield job, outcome
        finally:
            for lease in list(self._leases.values()):
                self._release(lease)
            for scout in self._scouts.values():
                ray.cancel(scout)

    def _reserve(self, nodes: list[Node]) -> None:
        wanted = [self._parcels[job].resources for job in self._waiting]
        for lease in list(self._leases.values()):
            if lease.job is None and lease.resources not in wanted:
                self._release(lease)
        for node in nodes:
            fitting = [resources for resources in wanted if _offers(node, resources)]
            if node["NodeID"] in self._leases or not fitting:
                continue
            # Jobs that ask for the most have the fewest nodes to go to.
            resources = max(fitting, key=len)
            actor: Any = ray.remote(_Measurer)
            actor = actor.options(
                **_ray_options(resources, node["Resources"]["CPU"]),
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            ).remote()
            self._leases[node["NodeID"]] = _Lease(node, resources, actor, actor.start.remote())

    def _send_scouts(self) -> None:
        # A node that has been reserved will take one of the jobs when its actor has started.
        starting = [lease.resources for lease in self._leases.values() if lease.job is None]
        unserved = []
        for job in self._waiting:
            resources = self._parcels[job].resources
            if resources in starting:
                starting.remove(resources)
            else:
                unserved.append(job)
        unserved = unserved[:MOST_SCOUTS]
        for job in self._scouts.keys() - set(unserved):
            ray.cancel(self._scouts.pop(job))
        if time.monotonic() - self._scouted_at < SECONDS_BETWEEN_SCOUTS:
            return
        self._scouted_at = time.monotonic()
        task: Any = ray.remote(_scout)
        for job in unserved:
            if job not in self._scouts or ray.wait([self._scouts[job]], timeout=0)[0]:
                resources = self._parcels[job].resources
                options = _ray_options(resources, max(resources.get("CPU", 0), 1))
                self._scouts[job] = task.options(**options, max_retries=0).remote()

    def _release(self, lease: _Lease) -> None:
        del self._leases[lease.node["NodeID"]]
        ray.kill(lease.actor)

    def _give_up(self, nodes: list[Node]) -> Iterator[tuple[int, Outcome]]:
        now = time.monotonic()
        for job in list(self._waiting):
            resources = self._parcels[job].resources
            if any(_offers(node, resources) for node in nodes):
                self._offered_at[job] = now
            elif now - self._offered_at[job] >= self._wait:
                self._waiting.remove(job)
                cause = f"no usable node offers { {'CPU': 1} | resources }"
                remedy = "add one, change resources, or raise wait"
                yield job, Outcome(problem="; ".join([cause, *self._unusable.values(), remedy]))

    def _collect(self) -> Iterator[tuple[int, Outcome]]:
        leases = {lease.answer: lease for lease in self._leases.values()}
        if not leases:
            time.sleep(0.2 if self._waiting else 0)
            return
        for answer in ray.wait(list(leases), timeout=1)[0]:
            lease = leases[answer]
            host, node = lease.node["NodeManagerHostname"], lease.node["NodeID"]
            try:
                outcome = ray.get(answer)
                is_sound = True
            except RayError as error:
                outcome, is_sound = Outcome(problem=_last_line(error)), False
            if lease.job is None and not is_sound:
                self._unusable[node] = f"a node on {host} could not start: {outcome.problem}"
                self.warnings.append(self._unusable[node])
            elif lease.job is not None:
                outcome.host, outcome.node = host, node
                if outcome.document or outcome.is_refused or not self._retry(lease.job, outcome):
                    yield lease.job, outcome
            if not (is_sound and self._assign(lease)):
                self._release(lease)

    def _retry(self, job: int, outcome: Outcome) -> bool:
        self._losses[job] += 1
        if self._losses[job] > self._retries:
            outcome.problem = f"it was lost on every try ({outcome.problem}); raise retries"
            return False
        models = ", ".join(self._parcels[job].models)
        self.warnings.append(f"{models} was started again after it was lost on {outcome.host}")
        self._waiting.append(job)
        self._offered_at[job] = time.monotonic()
        return True

    def _assign(self, lease: _Lease) -> bool:
        jobs = (job for job in self._waiting if self._parcels[job].resources == lease.resources)
        lease.job = next(jobs, None)
        if lease.job is None:
            return False
        self._waiting.remove(lease.job)
        parcel = self._parcels[lease.job]
        # This process owns them, so they outlive any node.
        for file in parcel.files - self._contents.keys():
            self._contents[file] = ray.put(Path(file).read_bytes())
        lease.answer = lease.actor.run.remote(parcel, {f: self._contents[f] for f in parcel.files})

        busy = [each.node for each in self._leases.values() if each.job is not None]
        host = lease.node["NodeManagerHostname"]
        if [node["NodeManagerHostname"] for node in busy].count(host) > 1:
            self.warnings.append(
                f"several nodes measured at once on {host}, and may have slowed each other; "
                "start one node on each machine"
            )
        return True

    def _forget_files(self, job: int) -> None:
        for file in self._parcels[job].files:
            self._readers[file] -= 1
            if not self._readers[file]:
                self._contents.pop(file, None)
