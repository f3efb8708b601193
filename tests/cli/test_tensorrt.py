"""The TensorRT back end, on stand-ins for TensorRT and CUDA."""

import json
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from support import QUICK, document, node, noise, row, rows, run, save
from tensorrt_stand_in import ELEVEN, TEN, built, calls, install

TENSORRT = ("--backend", "tensorrt")
both_majors = pytest.mark.parametrize("version", [TEN, ELEVEN])


@pytest.fixture
def model():
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    return save(nodes, {"x": ["N", 8]}, {"y": ["N", 4]}, {"w": noise(8, 4)})


def listed(*flags):
    (entry,) = (e for e in document("backends", *flags)["backends"] if e["name"] == "tensorrt")
    return entry


def failure(*arguments):
    result = row(*arguments, *TENSORRT, status=3)
    assert not result.get("latency_ms")
    return result["status"], result["reason"]


def test_a_missing_library_is_the_only_reason():
    if find_library("nvinfer") or find_spec("tensorrt_libs"):
        pytest.skip("this machine has TensorRT")
    assert listed()["reason"] == (
        "libnvinfer.so was not found; run `pip install tensorrt`, or pass --runtime tensorrt=PATH"
    )


def test_the_wheel_is_found(monkeypatch):
    install(monkeypatch, TEN)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(built("cuda")))
    entry = listed()
    assert (entry["version"], entry["devices"]) == ("10.16.1.7", ["cuda"])
    assert entry["library"].endswith("site/tensorrt_libs/libnvinfer.so.10")


@pytest.mark.parametrize(
    ("version", "words"),
    [(8601, "8.6.1 is too old"), (101100, "10.11.0 is too old"), (120000, "12.0.0 is too new")],
)
def test_other_versions_are_refused_by_name(version, words, monkeypatch):
    log = install(monkeypatch, version)
    assert f"TensorRT {words}" in listed()["reason"]
    # As NVIDIA's system packages have it.
    monkeypatch.delenv("INFERMETER_PYTHON_PATH")
    assert f"TensorRT {words}" in listed()["reason"]
    assert log.read_text() == ""


@both_majors
def test_a_model_is_built_once_and_shared_by_its_workers(version, model, monkeypatch):
    log = install(monkeypatch, version)
    flags = (model, *TENSORRT, "--batch", "5", "--option", "tensorrt:optimization_level=4")
    first = document("bench", *flags, "--iterations", "40", "--warmup", "0")["results"][0]
    assert first["error"]["rel_l2"] < 1e-6
    assert first["effective"]["precision"] == "fp32"
    assert first["effective"]["runtime_version"].startswith(str(version // 10000))
    assert first["device_ms"] > 0
    # The other build is the self-test's, at level 0.
    assert calls(log, "Config.set_optimization_level") == ["0", "4"]
    assert len(calls(log, "Runtime.deserialize")) > 2
    assert calls(log, "Profile.set_dimensions")[3:] == ["x 0 5x8", "x 1 5x8", "x 2 5x8"]
    assert set(calls(log, "Builder.create_network")) == {"2" if version == TEN else "0"}
    assert f"create_builder {version}" in log.read_text()

    log.write_text("")
    assert row(*flags)["error"]["rel_l2"] < 1e-6
    assert calls(log, "Config.set_optimization_level") == ["0"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("values", "wrong values"),
        ("idle", "gave no size for 'where'"),
        ("data_size", "whose size the data decides"),
        ("name", "lost its name"),
        ("profiler", "did not time its layers"),
        ("build", "could not build an engine: no kernel suits this GPU"),
    ],
)
def test_a_library_that_answers_wrongly_gives_no_figure(fault, words, model, monkeypatch):
    log = install(monkeypatch, ELEVEN)
    monkeypatch.setenv("STAND_IN_TENSORRT_FAULT", fault)
    status, reason = failure(model)
    assert status == "failed"
    assert "TensorRT 11.4.0.7 failed infermeter's self-test" in reason
    assert words in reason
    assert len(calls(log, "Parser.parse_file")) == 1


def test_a_crash_in_the_self_test_costs_only_that_row(model, monkeypatch):
    install(monkeypatch, TEN)
    monkeypatch.setenv("STAND_IN_TENSORRT_FAULT", "crash")
    results = rows(model, "--backend", "tensorrt,ort", status=3)
    assert [each["status"] for each in results] == ["crashed", "ok"]


def test_a_missing_parser_is_named(model, monkeypatch):
    install(monkeypatch, TEN)
    Path("site/tensorrt_libs/libnvonnxparser.so.10").unlink()
    status, reason = failure(model)
    assert status == "unsupported"
    assert "libnvonnxparser.so.10" in reason


@both_majors
def test_a_refused_node_is_named(version, monkeypatch):
    install(monkeypatch, version)
    model = save([node("Sin", "x", "y", name="odd")], {"x": [1, 2]})
    assert failure(model) == ("unsupported", "TensorRT refuses Sin node 'odd': no such operator")


def test_a_shape_tensor_is_refused(monkeypatch):
    install(monkeypatch, TEN)
    model = save([node("Relu", "shape_tensor", "y")], {"shape_tensor": [1, 2]})
    status, reason = failure(model)
    assert status == "unsupported"
    assert "'shape_tensor' decide shapes" in reason


def test_tf32_is_off_unless_it_is_asked_for(model, monkeypatch):
    log = install(monkeypatch, TEN)
    result = row(model, *TENSORRT, "--tf32", "--option", "tensorrt:workspace_mb=8192")
    assert result["effective"]["precision"] == "tf32"
    # The first of each is the self-test's.
    assert calls(log, "Config.clear_flag") == ["6"]
    assert calls(log, "Config.set_memory_pool_limit")[1:] == [f"0 {8192 << 20}"]


def test_a_graph_replays_without_enqueueing(model, monkeypatch):
    log = install(monkeypatch, ELEVEN)
    flags = ("--cuda-graph", "--transfers", "timed", "--iterations", "200", "--warmup", "0")
    (result,) = document("bench", model, *TENSORRT, *flags)["results"]
    assert result["error"]["rel_l2"] < 1e-6
    assert result["effective"]["options"]["cuda_graph"] == "1"
    assert len(calls(log, "Context.enqueue")) == 2 * len(calls(log, "Engine.create_context"))


@both_majors
def test_the_data_may_size_an_output(version, monkeypatch):
    install(monkeypatch, version)
    nodes = [node("Relu", "x", "kept"), node("NonZero", "kept", "y")]
    model = save(nodes, {"x": [3, 8]}, {"y": (np.int64, [2, "found"])})
    assert row(model, *TENSORRT, "--range", "x=-1..1")["error"]["rel_l2"] == 0
    assert "leave out --cuda-graph" in failure(model, "--cuda-graph")[1]


def test_streams_share_one_engine(model, monkeypatch):
    log = install(monkeypatch, ELEVEN)
    result = row(model, *TENSORRT, "--streams", "3")
    assert result["effective"]["streams"] == 3
    assert result["error"]["rel_l2"] < 1e-6
    workers = len(calls(log, "Runtime.deserialize")) - 1
    assert len(calls(log, "Engine.create_context")) == 3 * workers + 1


@both_majors
def test_layers_are_timed_by_the_profiler(version, model, monkeypatch):
    install(monkeypatch, version)
    (result,) = document("profile", model, *TENSORRT, *QUICK)["results"]
    assert {(each["op"], each["precision"], each["ms"]) for each in result["kernels"]} == {
        ("MatMul", "fp32", 0.25),
        ("Relu", "fp32", 0.25),
    }


def test_a_foreign_engine_runs_with_the_profile_that_suits(model, monkeypatch):
    log = install(monkeypatch, TEN)
    profiles = [{"x": [[least, 8], [least, 8], [most, 8]]} for least, most in ((1, 2), (6, 9))]
    head = json.dumps({"name": "theirs", "profiles": profiles})
    Path("theirs.plan").write_bytes(f"stand-in {head}\n".encode() + Path(model).read_bytes())
    result = row("theirs.plan", "--batch", "7", "--source", model)
    assert result["effective"]["precision"] == "unknown"
    assert result["error"]["rel_l2"] < 1e-6
    assert set(calls(log, "Context.set_profile")) == {"1"}
    assert "1x8 to 2x8, not 4x8, or" in failure("theirs.plan", "--batch", "4")[1]


def test_a_damaged_engine_is_refused_with_the_cause(monkeypatch):
    install(monkeypatch, ELEVEN)
    Path("bad.engine").write_text("no engine")
    assert "the magic tag does not match" in run("bench", "bad.engine", status=2).stderr
