"""The real onnxruntime-gpu wheel, on a stand-in for CUDA whose delays are scripted."""

import numpy as np
import pytest

from stand_in_cuda import (
    ON_CUDA,
    StandIn,
    copying,
    needs_wheel,
    three_kernels,
    with_a_branch_on_the_cpu,
)
from support import document, node, noise, row, save, warned

pytestmark = needs_wheel

KERNELS = ("kernel",) * 3


# The stand-in's kernels compute nothing, which would fail every row.
ANY_OUTPUTS = ("--max-error", "200%")


def on(gpu, model, *flags, **options):
    return row(model, *ON_CUDA, *ANY_OUTPUTS, *flags, env=gpu.env, **options)


def timed(gpu, model, calls, *flags):
    flags += ("--iterations", calls, "--warmup", 0, *ANY_OUTPUTS)
    (only,) = document("bench", model, *ON_CUDA, *flags, env=gpu.env)["results"]
    return only


@pytest.mark.parametrize("flags", [(), ("--cuda-graph",)])
def test_a_call_waits_for_late_work(flags):
    result = on(StandIn(kernel_us=5000), three_kernels(), *flags)
    assert (result["effective"]["device"], result["effective"]["gpu"]) == ("cuda", "Stand-in GPU")
    assert result["latency_ms"]["min"] >= 15


def test_timed_transfers_are_in_the_time():
    # 4,000 bytes each way, at a million a second.
    result = on(StandIn(bus_mb_per_s=1), copying(1000), "--transfers", "timed")
    assert result["effective"]["transfers"] == "timed"
    assert result["latency_ms"]["min"] >= 8


@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        (("--transfers", "excluded"), KERNELS),
        (("--transfers", "timed"), ("upload pinned 16", *KERNELS, "download pinned 16")),
        (
            ("--transfers", "timed", "--pageable"),
            ("upload pageable 16", *KERNELS, "download pageable 16"),
        ),
        (
            ("--transfers", "timed", "--cuda-graph"),
            ("upload pinned 16", "graph", "download pinned 16"),
        ),
    ],
    ids=["excluded", "pinned", "pageable", "graph"],
)
def test_a_timed_call_holds_its_work_and_one_wait(flags, steps):
    gpu = StandIn(kernel_us=1)
    timed(gpu, three_kernels(), 400, *flags)
    calls = gpu.calls()
    assert calls.pop(steps) >= 400
    # So no call has a second wait, an event, an allocation or a copy besides.
    assert max(calls.values()) < 200, calls


@pytest.mark.parametrize(
    "flags", [("excluded",), ("timed",), ("timed", "--pageable"), ("timed", "--cuda-graph")]
)
def test_the_bytes_arrive(flags):
    assert on(StandIn(), copying(), "--transfers", *flags)["error"]["rel_l2"] == 0


def test_outputs_that_were_not_computed_are_found_out():
    result = row(three_kernels(), *ON_CUDA, env=StandIn().env, status=3)
    assert (result["status"], result["error"]["rel_l2"]) == ("failed", pytest.approx(1))


def test_each_stream_waits_for_its_own_work():
    result = timed(StandIn(kernel_us=2000), three_kernels(), 8, "--streams", 2)
    assert (result["status"], result["effective"]["streams"]) == ("ok", 2)
    assert result["latency_ms"]["min"] >= 6


def test_the_devices_time_leaves_out_the_transfers():
    # Sixteen bytes cross this bus in 16 us, and the stand-in's events follow its script alone.
    gpu = StandIn(kernel_us=1000, bus_mb_per_s=1)
    result = on(gpu, three_kernels(), "--transfers", "timed")
    assert result["device_ms"] == pytest.approx(3, abs=0.001)


def test_a_row_has_the_readings_of_its_own_gpu():
    idle = 1
    result = on(StandIn(gpus=2, nvml={"reasons": idle}), copying(), "--gpu", 1)
    readings = result["gpu"]
    assert (readings["clock_mhz"], readings["memory_mb"]) == (1501, 300)
    assert (readings["throttled"], readings["other_processes"]) == (False, 0)
    assert not warned(result, "the GPU was")


def test_a_row_of_the_usual_length_has_the_energy():
    gpu = StandIn(kernel_us=1000, nvml={})
    (result,) = document("bench", three_kernels(), *ON_CUDA, *ANY_OUTPUTS, env=gpu.env)["results"]
    # A busy machine sees the counter's steps late.
    assert result["gpu"]["power_w"] == pytest.approx(200, rel=0.5)
    assert result["gpu"]["energy_mj"] >= 3 * result["gpu"]["power_w"]


def test_a_throttled_and_shared_gpu_is_flagged():
    power_limit = 4
    result = on(StandIn(nvml={"reasons": power_limit, "processes": 3}), copying())
    assert (result["gpu"]["throttled"], result["gpu"]["memory_mb"]) == (True, 300)
    assert warned(result, "throttled (power limit)")
    assert warned(result, "shared with 2 other processes")


def test_without_nvml_a_row_has_no_readings():
    assert on(StandIn(), copying())["gpu"] is None


def test_a_profile_needs_cupti():
    gpu = StandIn().hide("libcupti.so.13")
    flags = (*ON_CUDA, *ANY_OUTPUTS)
    (result,) = document("profile", three_kernels(), *flags, env=gpu.env, status=3)["results"]
    assert result["status"] == "unsupported"
    assert "pip install nvidia-cuda-cupti" in result["reason"]
    assert not result.get("kernels")


def test_arithmetic_on_the_cpu_shows_in_the_device():
    # The CUDA provider has no kernel for Det.
    model = save([node("Neg", "x", "a"), node("Det", "a", "y")], {"x": [1, 3, 3]}, {"y": [1]})
    effective = on(StandIn(), model)["effective"]
    assert effective["device"] == "cuda+cpu"
    assert len(effective["cpu_nodes"]) == 1


def test_bf16_runs_a_model_with_a_node_that_lacks_it():
    nodes = [
        node("MatMul", "x w", "a"),
        node("MaxPool", "a", "b", kernel_shape=[2, 2], strides=[2, 2]),
        node("MatMul", "b v", "y"),
    ]
    weights = {"w": noise(8, 8), "v": noise(4, 4)}
    model = save(nodes, {"x": [1, 2, 8, 8]}, {"y": [1, 2, 4, 4]}, weights)
    result = on(StandIn(), model, "--precision", "bf16")
    assert result["status"] == "ok"
    effective = result["effective"]
    assert (effective["precision"], effective["kernels_by_precision"]) == ("bf16", {"bf16": 2})
    assert any("kept in fp32" in change for change in effective["changes"])


@pytest.mark.parametrize(
    ("script", "flags", "cause", "remedy"),
    [
        ({"driver": 0}, (), "no NVIDIA driver", "install the driver"),
        ({"driver": 12080}, (), "supports CUDA 12.8", "update the driver"),
        ({"gpus": 0}, (), "sees no GPU", "nvidia-smi"),
        ({"gpus": 2}, ("--gpu", 3), "no GPU 3", "--gpu 0 to 1"),
    ],
)
def test_a_missing_gpu_fails_the_row_with_a_remedy(script, flags, cause, remedy):
    result = on(StandIn(**script), copying(), *flags, status=3)
    assert result["status"] == "unsupported"
    assert cause in result["reason"]
    assert remedy in result["reason"]


@pytest.mark.parametrize("large", ["input", "output"])
def test_running_out_of_memory_fails_the_row_with_a_remedy(large):
    size = 2**21
    shape = [1, size if large == "input" else 1]
    weights = {"shape": np.array([1, size])}
    model = save([node("Expand", "x shape", "y")], {"x": shape}, {"y": [1, size]}, weights)
    result = on(StandIn(memory_mb=6), model, status=3)
    assert result["status"] == "failed"
    assert "out of memory" in result["reason"]
    assert "smaller --batch" in result["reason"]


def test_any_operator_that_the_inputs_reach_counts_as_arithmetic_on_the_cpu():
    result = on(StandIn(), with_a_branch_on_the_cpu(), "--transfers", "timed")
    assert (result["effective"]["device"], result["effective"]["cpu_inputs"]) == ("cuda+cpu", ["k"])
    assert result["error"]["rel_l2"] == 0


def test_a_graph_that_would_leave_out_the_cpus_part_is_refused():
    result = on(StandIn(), with_a_branch_on_the_cpu(), "--cuda-graph", status=3)
    assert "leave out --cuda-graph" in result["reason"]


def test_sums_on_shapes_and_unused_inputs_neither_change_the_device_nor_stop_a_graph():
    nodes = [node("Shape", "x", "s"), node("Mul", "s ones", "t"), node("Reshape", "x t", "y")]
    model = save(nodes, {"x": ["n", "m"], "unused": ["n"]}, None, {"ones": np.array([1, 1])})
    ran = on(StandIn(), model, "--cuda-graph")["effective"]
    assert (ran["device"], ran["cpu_nodes"], ran["cpu_inputs"]) == ("cuda", ["Mul"], [])


def test_backends_and_tune_say_why_the_gpu_is_out_of_reach():
    runtime, env = ON_CUDA[2:4], StandIn(driver=12080).env
    (ort, *_) = document("backends", *runtime, env=env)["backends"]
    assert ort["devices"] == ["cpu"]
    assert "update the driver" in ort["obstacles"]["cuda"]
    flags = ("--backend", "ort", "--time", 1, "-o", "out")
    assert warned(document("tune", copying(), *runtime, *flags, env=env), "update the driver")
