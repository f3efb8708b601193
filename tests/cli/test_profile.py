"""`profile`: kernels, the nodes behind them, and the profiler's overhead."""

import csv
import io
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from support import (
    QUICK,
    SCRIPTED,
    document,
    graph,
    identity,
    node,
    noise,
    refusal,
    run,
    save,
    scripted,
    warned,
)

ONE_THREAD = ("--threads", "1", *QUICK)
CONV_FLOPS = 2 * 16 * 16 * 9 * 24 * 24
NODES = {"stem", "norm", "relu", "conv", "sum", "last_relu", "pool", "flat", "head"}


def profile(*arguments, **options):
    return document("profile", *arguments, *ONE_THREAD, **options)["results"]


def residual_network():
    """Its batch of 1 is written into its graph."""
    weights = {
        "w1": noise(16, 16, 3, 3) / 12,
        "w2": noise(16, 16, 3, 3, seed=1) / 12,
        "ones": np.ones(16, np.float32),
        "shift": noise(16),
        "sizes": np.array([1, 16]),
        "w3": noise(16, 8),
    }
    nodes = [
        node("Conv", "x w1", "a", name="stem", pads=[1] * 4),
        node("BatchNormalization", "a ones shift shift ones", "b", name="norm"),
        node("Relu", "b", "c", name="relu"),
        node("Conv", "c w2", "d", name="conv", pads=[1] * 4),
        node("Add", "d c", "e", name="sum"),
        node("Relu", "e", "f", name="last_relu"),
        node("GlobalAveragePool", "f", "g", name="pool"),
        node("Reshape", "g sizes", "h", name="flat"),
        node("MatMul", "h w3", "y", name="head"),
    ]
    return save(nodes, {"x": [1, 16, 24, 24]}, {"y": [1, 8]}, weights)


def holder(result, name):
    return max((k for k in result["kernels"] if name in k["nodes"]), key=lambda k: k["ms"])


def named(result):
    return [name for kernel in result["kernels"] for name in kernel["nodes"]]


@pytest.mark.parametrize("backend", ["ort", "openvino", "tvm"])
def test_kernels_hold_the_nodes_that_were_fused_into_them(backend):
    (result,) = profile(residual_network(), "--backend", backend, status=(0, 3))
    if "pip install" in (result["reason"] or ""):
        pytest.skip(result["reason"])
    assert set(named(result)) == NODES
    stem, conv = holder(result, "stem"), holder(result, "conv")
    assert (stem["op"], stem["nodes"]) == ("Conv", ["stem", "norm", "relu"])
    assert stem["node_ops"] == ["Conv", "BatchNormalization", "Relu"]
    assert conv["nodes"][0] == "conv"
    assert holder(result, "sum") is not stem
    assert CONV_FLOPS <= conv["flops"] < 1.01 * CONV_FLOPS
    assert conv["bytes"] == 4 * (2 * 16 * 24 * 24 + 16 * 16 * 9)
    assert conv["ci_low"] < conv["ms"] < conv["ci_high"]
    peaks = result["peaks"]
    assert conv["arithmetic_share"] == pytest.approx(
        conv["flops"] / conv["ms"] / 1e6 / peaks["gflop_per_s"]
    )
    assert conv["bandwidth_share"] == pytest.approx(
        conv["bytes"] / conv["ms"] / 1e6 / peaks["gb_per_s"]
    )
    total = sum(kernel["ms"] for kernel in result["kernels"])
    assert result["kernel_sum"]["ms"] == pytest.approx(total)
    assert sum(each["ms"] for each in result["operators"]) == pytest.approx(total)


def test_nodes_are_the_users_own_after_a_change_of_batch_and_precision():
    results = profile(
        residual_network(), "--batch", "3", "--precision", "fp16,int8", "--strict-precision"
    )
    for result in results:
        assert set(named(result)) == NODES
        stem = holder(result, "stem")
        assert stem["nodes"][:2] == ["stem", "norm"]
        assert 3 * CONV_FLOPS <= stem["flops"] < 3.03 * CONV_FLOPS
        assert holder(result, "conv") is not stem
    assert holder(results[1], "stem")["precision"] == "int8"
    added = [kernel["op"] for kernel in results[1]["kernels"] if not kernel["nodes"]]
    assert "QuantizeLinear" in added


def test_a_fusion_that_the_runtime_names_by_itself_is_led_back_to_its_nodes():
    weights = {"w": noise(32, 32), "b": noise(32), "root": np.float32(2**0.5)}
    weights |= {"one": np.float32(1), "half": np.float32(0.5)}
    steps = [("MatMul", "x w"), ("Add", "v0 b"), ("Div", "v1 root"), ("Erf", "v2")]
    steps += [("Add", "v3 one"), ("Mul", "v1 v4"), ("Mul", "v5 half"), ("MatMul", "v6 w")]
    nodes = [node(op, inputs, f"v{i}") for i, (op, inputs) in enumerate(steps)]
    (result,) = profile(save(nodes, {"x": ["N", 4, 32]}, {"v7": None}, weights))
    gelu = holder(result, "v3")
    assert "Gelu" in gelu["op"]
    assert set(gelu["nodes"]) - {"v1"} == {"v2", "v3", "v4", "v5", "v6"}
    assert sorted(named(result)) == [f"v{i}" for i in range(8)]


def test_kernels_in_a_branch_go_to_the_nodes_inside_it():
    def branch(op):
        return graph([node(op, "x", "t", name=op.lower())], {}, {"t": [4]})

    choice = node(
        "If", "flag", "y", name="if", then_branch=branch("Sin"), else_branch=branch("Cos")
    )
    model = save([choice], {"x": [4], "flag": (bool, [])})
    (result,) = profile(model, "--value", "flag=1")
    assert sorted(named(result)) == ["if", "sin"]
    assert holder(result, "if")["flops"] is None


def test_tiny_nodes_with_odd_names_keep_apart_and_show_the_overhead():
    """A profiler knows nodes by name alone, and costs more than a tiny node does."""
    odd = ["", "same", 'say "hi",\n\\', "=1+1"]
    names = [odd[i % 5] if i % 5 < 4 else f'"{i}"' for i in range(500)]
    nodes = [
        helper.make_node("Sin", [f"v{i}"], [f"v{i + 1}"], name=name) for i, name in enumerate(names)
    ]
    model = save(nodes, {"v0": [4]}, {"v500": [4]})
    files = ("--json", "r.json", "--csv", "r.csv", "--trace", "t.json")
    done = run("profile", model, "--threads", "1", "--iterations", "24", "-v", *files)
    (result,) = json.loads(Path("r.json").read_text())["results"]
    labels = [name if i % 5 == 4 else f"v{i + 1}" for i, name in enumerate(names)]
    # The call itself is listed only where it was a notable part of the time.
    call = [kernel["op"] for kernel in result["kernels"][500:]]
    assert call in ([], ["Call"])
    nodes = [[label] for label in labels] + [[]] * len(call)
    assert [kernel["nodes"] for kernel in result["kernels"]] == nodes
    with Path("r.csv").open(newline="") as file:
        assert [line["kernel_nodes"] for line in csv.DictReader(file)][:500] == labels

    ratio = result["kernel_sum"]["ms"] / result["latency_ms"]["median"]
    assert re.search(rf"kernel sum +95% +unprofiled.*\n1 +50[01] .* {ratio:.2f} ", done.stdout)
    assert warned(result, f"sum to {ratio:.2f} times") == (abs(ratio - 1) > 0.1)
    assert "nodes that share a name were renamed" in done.stdout
    assert "the profiler made a call take" in " ".join(done.stdout.split())
    assert max(map(len, done.stdout.splitlines())) <= 100

    events = json.loads(Path("t.json").read_text())["traceEvents"]
    slices = [event for event in events if event.get("cat") == "kernel"]
    assert [event["args"]["nodes"] for event in slices] == nodes
    assert all(a["ts"] + a["dur"] == b["ts"] for a, b in itertools.pairwise(slices))


def test_neither_the_kernels_nor_the_latency_absorb_the_overhead():
    """Scaling one to fit the other would hide how far the profiler distorts the times."""
    (result,) = profile(identity(), *scripted(call_ms=1, kernel_ms=60_000), program=SCRIPTED)
    (kernel,) = result["kernels"]
    assert kernel["ms"] == pytest.approx(60_000)
    medians = [each["median_ms"] for each in result["measurement"]["observations"]]
    assert min(medians) * 0.999 <= result["latency_ms"]["median"] <= max(medians) * 1.001
    assert warned(result, "the profiler's overhead")


def test_a_back_end_that_shows_no_kernel_is_named():
    model = save([node("Identity", "x", "y")], {"x": [1, 4]})
    done = run("profile", model, "--backend", "scripted", *ONE_THREAD, program=SCRIPTED, status=3)
    assert "scripted shows no kernel" in done.stdout + done.stderr


def test_two_cases_stand_side_by_side_and_a_failed_one_costs_only_its_row():
    model = residual_network()
    flags = ("--backend", "ort,scripted", "--batch", "1,2", "--markdown", "r.md", "--csv", "r.csv")
    done = run("profile", model, *flags, *ONE_THREAD, program=SCRIPTED, status=3)
    # The scripted back end has both faults, and either of a row's two workers may end first.
    assert re.search("scripted (shows no kernel|computes it wrongly)", done.stdout)
    assert max(map(len, done.stdout.splitlines())) <= 100
    table = Path("r.md").read_text().split("side by side, by node")[1].split("**")[1]
    assert "| #1 batch 1 | 95% | #2 batch 2 |" in table
    assert re.search(r"\| Conv \|.*\| stem, norm, relu \|", table)
    lines = list(csv.DictReader(io.StringIO(Path("r.csv").read_text())))
    assert [line["kernel_ms"] for line in lines if line["status"] != "ok"] == ["", ""]


def test_an_artifact_is_profiled_in_the_runtimes_words():
    run("compile", residual_network(), "-o", "compiled.onnx")
    (result,) = profile("compiled.onnx")
    assert any("Conv" in kernel["op"] for kernel in result["kernels"])
    assert named(result) == []
    assert warned(result, "profile its ONNX model")


def test_the_trace_is_checked_before_anything_is_measured():
    model = identity()
    assert "in use" in refusal("profile", model, "--trace", model)
    assert "in use" in refusal("profile", model, "--trace", "out.json", "--json", "out.json")
    assert "needs a file" in refusal("profile", model, "--trace", "-")
    assert "absent" in refusal("profile", model, "--trace", "absent/trace.json")
