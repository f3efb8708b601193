"""Sweeps on a real Ray cluster of two nodes. test_cluster.py runs this in namespaces of its own."""

import socket
import subprocess
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import psutil
import ray
from ray.cluster_utils import Cluster

from infermeter import RunError, cluster
from support import build, identity, node, noise, wait_until

FAST = {"iterations": 3, "warmup": 0, "threads": 1}


def commands_under(ray_node):
    """The commands that are measuring on a node."""
    raylet = psutil.Process(ray_node.all_processes["raylet"][0].process.pid)
    found = []
    for process in raylet.children(recursive=True):
        try:
            if process.cmdline()[1:2] == ["bench"] and process.parent().name() != "infermeter":
                found.append(process)
        except psutil.Error:
            continue
    return found


def add_node_on_demand(nodes, resource, **settings):
    """What an autoscaler does: it adds a node when Ray reports work that waits for its resource."""

    status = ["ray", "status", "--address", nodes.address]
    wait_until(lambda: f"'{resource}'" in subprocess.check_output(status, text=True))
    nodes.add_node(resources={resource: 1}, **settings)


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    small = {"num_cpus": 2, "object_store_memory": 80 * 2**20}
    nodes = Cluster()
    head = nodes.add_node(include_dashboard=False, **small)
    other = nodes.add_node(resources={"fast": 1}, **small)
    ray.init(address=nodes.address)
    Path("other.txt").write_text(other.node_id)

    Path("models").mkdir()
    weighty = build([node("MatMul", "x w", "y")], {"x": ["N", 4]}, weights={"w": noise(4, 400)})
    onnx.save(weighty, "models/big.onnx", save_as_external_data=True, location="weights")
    jobs = [
        cluster.Job("models/big.onnx", resources={"fast": 1}, inputs=noise(3, 4), **FAST),
        cluster.Job([identity(), "models/big.onnx"], command="compare", **FAST),
        cluster.Job("zoo:onenet", resources={"GPU": 1}),
    ]
    with warnings.catch_warnings(action="ignore"):
        cluster.run(jobs, wait=0).save("mixed.json")
    try:
        cluster.bench(["zoo:onenet"], resources={"GPU": 1}, wait=0)
    except RunError as error:
        Path("nowhere.txt").write_text(str(error))

    ray.shutdown()

    most = [0]
    ended = threading.Event()

    def watch():
        while not ended.wait(0.02):
            most[0] = max(most[0], len(commands_under(head)))

    def kill():
        wait_until(lambda: commands_under(other))
        nodes.remove_node(other, allow_graceful=False)

    threads = [threading.Thread(target=task, daemon=True) for task in (watch, kill)]
    for thread in threads:
        thread.start()
    models = [identity(f"{index}.onnx") for index in range(6)]
    cluster.bench(
        models, batch=[1, 2], threads=1, time=1, json="killed.json", address=nodes.address
    )
    ended.set()
    for thread in threads:
        thread.join()
    Path("most.txt").write_text(str(most[0]))

    ray.init(address=nodes.address)
    with ThreadPoolExecutor(1) as pool:
        late = {"resources": {"late": 1}, "wait": 60, "json": "scaled.json"}
        sweep = pool.submit(cluster.bench, models[:1], **late, **FAST)
        add_node_on_demand(nodes, "late", **small)
        sweep.result()
    ray.shutdown()
    nodes.shutdown()


if __name__ == "__main__":
    main()
