"""Sending jobs and merging their results. Only the last test needs Ray."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import openvino
import pytest

import infermeter
from infermeter._arguments import staging
from infermeter.cluster import Job
from infermeter.cluster._job import Packer, run_parcel
from infermeter.cluster._merge import merge
from support import build, identity, isolated, node, noise, run, with_package

FAST = {"iterations": 3, "warmup": 0, "threads": 1}
# With the second, Ray takes the loopback address and looks for no other.
LOCAL_RAY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def travel(*jobs):
    """Pack the jobs, and run them after their files are gone."""
    with staging() as stage:
        parcels = [Packer(stage, shared_files=False).pack(job) for job in jobs]
        contents = {file: Path(file).read_bytes() for each in parcels for file in each.files}
    for file in contents:
        Path(file).unlink(missing_ok=True)
    outcomes = {index: run_parcel(each, contents.get) for index, each in enumerate(parcels)}
    for index, outcome in outcomes.items():
        outcome.host, outcome.node = f"host{index % 2}", f"node{index % 2}"
    return merge(parcels, outcomes, [])


def product(path):
    model = build([node("MatMul", "x w", "y")], {"x": ["N", 4]}, weights={"w": noise(4, 400)})
    onnx.save(model, path, save_as_external_data=True, location="weights")
    return path


def test_files_travel_and_keep_their_names():
    Path("a/b").mkdir(parents=True)
    for batch in (1, 2):
        identity(f"m{batch}.onnx", shape=(batch, 4))
    np.save("x.npy", noise(5, 4))
    Path("cut.onnx").write_bytes(b"\x08")
    result = travel(
        Job(product("a/b/../big.onnx"), inputs={"x": "x.npy"}, **FAST),
        Job("m{batch}.onnx", batch=[1, 2], **FAST),
        Job("cut.onnx", **FAST),
    )
    assert [(row.model, row.batch, row.status, row.machine) for row in result] == [
        ("a/b/../big.onnx", 5, "ok", "host0"),
        ("m{batch}.onnx", 1, "ok", "host1"),
        ("m{batch}.onnx", 2, "ok", "host1"),
        ("cut.onnx", 0, "failed", "host0"),
    ]
    assert result[2].effective.model == "m2.onnx"
    assert "'cut.onnx'" in result[3].reason
    assert result.environment.host
    turns = [{each.turn for each in row.measurement.observations} for row in result[:2]]
    assert not turns[0] & turns[1]
    assert "host1" in result.to_html()


def test_an_openvino_model_travels_with_its_weights():
    openvino.save_model(openvino.Core().read_model(product("big.onnx")), "big.xml")
    assert [row.status for row in travel(Job("big.xml", **FAST))] == ["ok"]


def test_a_model_sends_nothing_from_outside_its_folder():
    Path("inner").mkdir()
    model = onnx.load(product("big.onnx"), load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights"
    Path("inner/big.onnx").write_bytes(model.SerializeToString())
    with staging() as stage:
        parcel = Packer(stage, shared_files=False).pack(Job("inner/big.onnx"))
    assert [Path(file).name for file in parcel.files] == ["big.onnx"]


def test_bad_jobs_are_refused_before_any_runs():
    with pytest.raises(infermeter.InputError, match="shared_files"):
        travel(Job("missing.onnx"))
    with pytest.raises(infermeter.InputError, match="csv"):
        Job(identity(), csv="out.csv")


def test_two_nodes_of_which_one_is_killed():
    # The cluster sees no network but loopback, and all of its processes end with the first.
    start = isolated("--net", "--pid", "--fork", "--kill-child", "--mount-proc")
    script = Path(__file__).with_name("two_nodes.py")
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        run(
            *start[1:],
            *("sh", "-c", 'ip link set lo up && "$@"', "sh", sys.executable, script),
            program=start[0],
            env={**with_package(), **LOCAL_RAY, "HOME": short, "RAY_TMPDIR": short},
        )

    other = Path("other.txt").read_text()[:8]
    mixed = infermeter.load("mixed.json")
    assert [row.status for row in mixed] == ["ok", "ok", "ok", "failed"]
    assert mixed[0].batch == 3
    assert mixed[1].machine == mixed[2].machine
    assert mixed[0].machine.endswith(other) or len(mixed.document.machines) == 1
    assert (mixed.comparison.a, mixed.comparison.b) == (1, 2)
    assert "GPU" in mixed[3].reason
    assert "GPU" in Path("nowhere.txt").read_text()

    killed = infermeter.load("killed.json")
    assert [(row.model, row.batch, row.status) for row in killed] == [
        (f"{index}.onnx", batch, "ok") for index in range(6) for batch in (1, 2)
    ]
    assert killed.document.complete
    assert all(row.machine for row in killed)
    assert sum("started again" in warning for warning in killed.warnings) == 1
    assert Path("most.txt").read_text() == "1"
    assert infermeter.load("scaled.json")[0].status == "ok"
    run("report", "mixed.json", "killed.json", "-o", "report.html")
