"""What OpenVINO computes in, and what a row says of it."""

import os
import re
from pathlib import Path

import numpy as np
import openvino
import pytest

from support import identity, node, noise, rel_l2, row, rows, run, save, session, warned

OPENVINO = ("--backend", "openvino", "--threads", "1")
FLAGS = set(Path("/proc/cpuinfo").read_text().split())


def perceptron(width, rows=1):
    nodes, weights, last = [], {}, "x"
    for layer in range(3):
        weights[f"w{layer}"] = noise(width, width, seed=layer) / np.float32(np.sqrt(width))
        weights[f"b{layer}"] = noise(width, seed=layer)
        nodes.append(node("Gemm", f"{last} w{layer} b{layer}", f"h{layer}"))
        nodes.append(node("Relu", f"h{layer}", last := "y" if layer == 2 else f"r{layer}"))
    return save(nodes, {"x": [rows, width]}, weights=weights)


def differences():
    """Its first product takes small differences of large readings, which bf16 cannot hold."""
    first = noise(128, 128) / 8
    weights = {"a": first - first.mean(0), "b": noise(128, 128, seed=1) / 8}
    np.save("x.npy", 500 + noise(64, 128))
    nodes = [
        node("MatMul", "x a", "h", name="delicate"),
        node("Tanh", "h", "t"),
        node("MatMul", "t b", "y"),
    ]
    return save(nodes, {"x": [64, 128]}, weights=weights)


@pytest.mark.skipif("avx512_bf16" not in FLAGS, reason="this processor has no bf16")
def test_a_node_that_is_kept_runs_in_fp32():
    flags = ("--precision", "bf16", "--keep-fp32", "delicate", "--inputs", "x.npy")
    result = row(differences(), *OPENVINO, *flags)
    assert result["effective"]["kernels_by_precision"] == {"fp32": 1, "bf16": 1}
    assert result["error"]["rel_l2"] < 0.02


def test_fp16_never_becomes_bf16():
    flags = ("--precision", "fp16", "--keep-fp32", "delicate", "--inputs", "x.npy")
    result = row(differences(), *OPENVINO, *flags)
    assert result["effective"]["precision"] in ("fp16", "fp32")
    assert result["error"]["rel_l2"] < 0.005


@pytest.mark.skipif("avx512bw" not in FLAGS, reason="only AVX-512 emulates bf16")
def test_emulated_bf16_is_not_called_bf16():
    limited = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX512_CORE"}
    weights = {"w": noise(16, 16, 3, 3)}
    convolution = save(
        [node("Conv", "x w", "y")], {"x": [1, 16, 20, 20]}, None, weights, path="c.onnx"
    )
    flags = ("--precision", "bf16", "--strict-precision")
    for result in rows(perceptron(64), convolution, *OPENVINO, *flags, env=limited, status=3):
        assert result["status"] == "unsupported"
        assert "emulated bf16" in result["reason"]


def test_a_blob_is_exact_under_the_properties_that_compile_names():
    model = differences()
    said = run("compile", model, *OPENVINO, "--inputs", "x.npy", "-o", "m.blob").stdout
    properties = dict(re.findall(r"([A-Z_]{8,})=(\w+)", said))
    assert "INFERENCE_PRECISION_HINT" in properties
    feeds = {"x": np.load("x.npy")}
    imported = openvino.Core().import_model(Path("m.blob").read_bytes(), "CPU", properties)
    assert rel_l2(imported(feeds)[0], session(model).run(None, feeds)[0]) < 1e-3


def test_quantised_weights_leave_the_activations_in_float():
    levels = (128 + 40 * noise(256, 256)).clip(0, 255).astype(np.uint8)
    weights = {"q": levels, "s": np.float32(0.01), "z": np.uint8(128)}
    nodes = [node("DequantizeLinear", "q s z", "w"), node("MatMul", "x w", "y")]
    result = row(save(nodes, {"x": [4, 256]}, weights=weights), *OPENVINO)
    assert result["effective"]["options"]["DYNAMIC_QUANTIZATION_GROUP_SIZE"] == "0"
    assert result["effective"]["precision"] == "fp32"


@pytest.mark.parametrize("width", [16, 128, 512])
def test_an_int8_perceptron_says_int8(width):
    np.save("x.npy", noise(64, width))
    flags = ("--precision", "int8", "--strict-precision", "--calibration-data", "x.npy")
    result = row(perceptron(width), *OPENVINO, *flags)
    assert result["effective"]["precision"] == "int8"
    assert set(result["effective"]["kernels_by_precision"]) == {"int8"}
    assert not warned(result, "emulated")


def test_the_blob_of_an_int8_perceptron_says_int8():
    np.save("x.npy", noise(64, 128))
    flags = ("--precision", "int8", "--strict-precision", "--calibration-data", "x.npy")
    run("compile", perceptron(128), *OPENVINO, *flags, "-o", "m.blob")
    result = row("m.blob", "--threads", 1)
    assert (result["precision"], result["effective"]["precision"]) == ("int8", "int8")


def test_a_row_says_whose_shapes_were_fixed():
    results = rows(identity(), "--backend", "ort,openvino,tvm")
    assert [each["effective"]["fixed_shapes"] for each in results] == [False, True, True]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two processors")
def test_the_throughput_hint_is_read_back():
    flags = (perceptron(16), "--backend", "openvino")
    ran = row(*flags, "--threads", 1, "--streams", 2)["effective"]
    assert (ran["options"]["PERFORMANCE_HINT"], ran["streams"], ran["threads"]) == (
        "THROUGHPUT",
        2,
        1,
    )
    hinted = row(*flags, "--threads", 2, "--option", "openvino:PERFORMANCE_HINT=THROUGHPUT")
    ran = hinted["effective"]
    assert ran["streams"] == int(ran["options"]["NUM_STREAMS"])
    assert ran["streams"] * ran["threads"] == 2
    assert warned(hinted, "--streams") == (ran["streams"] > 1)


def test_a_refusal_leads_with_its_cause_and_quotes_no_source_code():
    model = save([node("Unheard", "x", "y", domain="own")], {"x": [1, 4]})
    result = row(model, "--backend", "openvino", status=3)
    assert result["status"] == "unsupported"
    assert result["reason"].startswith("No conversion rule found for operations: own.Unheard")
    assert ".cpp" not in result["reason"]
