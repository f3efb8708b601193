"""The programs that `tune` writes for a GPU, on a stand-in for CUDA and on a software adapter."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from stand_in_cuda import (
    ON_CUDA,
    RUNTIMES,
    STAND_INS,
    WHEEL,
    StandIn,
    copying,
    needs_wheel,
    with_a_branch_on_the_cpu,
)
from support import ROOT, document, node, run, save
from tensorrt_stand_in import TEN, install
from tuned_programs import PACKAGES, compile_for_ort, compile_program, median_ms

ODD_NAME = 'a"\\@model@\né'


def tune(model, *flags, env):
    document("tune", model, "--precision", "fp32", "--time", 1, *flags, "-o", "out", env=env)
    return json.loads(Path("out/settings.json").read_text())


def tune_on_cuda(model, *flags, **script):
    return tune(model, "--backend", "ort", *ON_CUDA, *flags, env=StandIn(**script).env)


def python(*arguments, env, packages=WHEEL, **options):
    env = {**env, "PYTHONPATH": str(packages)}
    return run(*arguments, program=sys.executable, env=env, **options)


def outputs_for(name, requests, **options):
    """Output `y` of a call on each request, which is written into the program's input."""
    script = """if True:
        import json, runpy, sys
        import numpy as np
        name, requests = json.loads(sys.argv[1])
        program = runpy.run_path("out/run.py")
        inputs = program["sample_inputs"]()
        inputs[name][...] = requests[0]
        call = program["make_call"](inputs)
        for request in requests:
            if isinstance(inputs[name], np.ndarray):
                inputs[name][...] = request
            else:
                inputs[name].copyfrom(np.float32([request]))
            outputs = call()
            y = outputs["y"].numpy() if isinstance(outputs, dict) else outputs[0]
            print(y.ravel().tolist())
    """
    printed = python("-c", script, json.dumps([name, requests]), **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


def delay_line():
    """Each call gives the input of the call before."""
    nodes = [node("Flatten", "s", "y"), node("Flatten", ODD_NAME, "next")]
    return save(nodes, {ODD_NAME: [1, 2], "s": [1, 2]}, {"y": [1, 2], "next": [1, 2]})


@needs_wheel
def test_an_input_that_the_cpu_reads_follows_each_request():
    tune_on_cuda(with_a_branch_on_the_cpu(), "--transfers", "timed")
    assert outputs_for("k", [[1, 2], [77, 900]], env=StandIn().env) == [[1, 2], [77, 500]]
    cuda = ["-isystem", ROOT / "tests/stand_ins/cuda", "-L", STAND_INS / "cuda", "-lcudart"]
    needed, gpu = compile_for_ort(WHEEL, *cuda), StandIn()
    median_ms(run(0.1, program="./run", cwd="out", env=gpu.env | needed))
    assert gpu.steps()["upload pinned 8"] == 1


@needs_wheel
def test_both_programs_make_the_measured_call():
    flags = ["--transfers", "timed", "--cuda-graph", "--channels-last", "--state", "s=next"]
    flags += ["--gpu", 1, "--goal", "throughput", "--streams", 2, "--batch", 1]
    settings = tune_on_cuda(delay_line(), *flags, gpus=2)
    assert (settings["gpu"]["channels_last"], settings["streams"]) == (True, 2)
    assert "host_memory" not in settings["options"]
    assert settings["options"].items() >= {
        ("provider.device_id", "1"),
        ("provider.prefer_nhwc", "1"),
    }
    assert str(Path.cwd()) not in json.dumps(settings["options"])
    got = outputs_for(ODD_NAME, [[1, 2], [3, 4], [5, 6]], env=StandIn(gpus=2).env)
    assert got[1:] == [[1, 2], [3, 4]]

    cuda = ["-isystem", ROOT / "tests/stand_ins/cuda", "-L", STAND_INS / "cuda", "-lcudart"]
    needed = compile_for_ort(WHEEL, *cuda)
    in_python, in_cpp = StandIn(gpus=2), StandIn(gpus=2)
    median_ms(python("out/run.py", 0.1, env=in_python.env))
    median_ms(run(0.1, program="./run", cwd="out", env=in_cpp.env | needed))
    for gpu in (in_python, in_cpp):
        # The two streams' steps are mixed in the log, so only their numbers can be compared.
        steps = gpu.steps()
        assert steps["capture"] == 2
        # Each stream calls at least twice, after an upload of both inputs.
        calls = steps["download pinned 8"]
        assert calls >= 4
        assert steps["upload pinned 8"] == calls + 4
        assert min(steps["graph"], steps["copy 8"]) >= calls
        assert calls <= steps["wait"] < 1.05 * calls + 60

    # One edit moves them to a machine whose only GPU is the first.
    settings["gpu"]["index"] = 0
    Path("out/settings.json").write_text(json.dumps(settings, ensure_ascii=False))
    median_ms(python("out/run.py", 0.1, env=StandIn().env))
    median_ms(run(0.1, program="./run", cwd="out", env=StandIn().env | needed))


@needs_wheel
@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        (("excluded",), ()),
        (("timed", "--pageable"), ("upload pageable 16", "download pageable 16")),
    ],
)
def test_the_python_program_transfers_as_was_measured(flags, steps):
    tune_on_cuda(copying(), "--transfers", *flags)
    gpu = StandIn()
    median_ms(python("out/run.py", 0.1, env=gpu.env))
    # The search may or may not have chosen a graph.
    calls = [call for call in gpu.calls().elements() if {"graph", "copy 16"} & set(call)]
    copies = [tuple(step for step in call if "load" in step) for call in calls]
    # One call in 256 has a wait of the runtime's own in the middle.
    assert copies.count(steps) >= max(2, 0.99 * len(calls) - 5)
    request = [[[1], [2], [3], [4]]]
    assert outputs_for("x", [request], env=gpu.env) == [[1, 2, 3, 4]]


@needs_wheel
def test_the_python_program_follows_outputs_sized_by_the_data():
    nodes = [node("Flatten", "x", "a"), node("Unique", "a", "b"), node("Flatten", "b", "y", axis=0)]
    model = save(nodes, {"x": [1, 4]}, {"y": [1, "found"]})
    tune_on_cuda(model, "--transfers", "timed")
    got = outputs_for("x", [[7, 7, 7, 7], [4, 3, 2, 1], [5, 6, 5, 6]], env=StandIn().env)
    assert got == [[7], [1, 2, 3, 4], [5, 6]]


@needs_wheel
def test_the_python_program_never_falls_back_to_the_cpu():
    tune_on_cuda(copying())
    without_cuda = python("out/run.py", env=StandIn().env, packages="", status=1)
    assert "has no CUDAExecutionProvider" in without_cuda.stderr
    assert "cudaSetDevice failed" in python("out/run.py", env=StandIn(gpus=0).env, status=1).stderr
    # Here ONNX Runtime by itself would only warn.
    done = python("out/run.py", env=StandIn().hide("libcurand.so.10").env, status=1)
    assert "median" not in done.stdout
    assert "CUDAExecutionProvider" in done.stderr.splitlines()[-1]


@needs_wheel
@pytest.mark.parametrize(("tf32", "override"), [(False, "0"), (True, None)])
def test_the_python_program_gives_the_tensorrt_provider_its_switches_as_words(tf32, override):
    settings = tune_on_cuda(copying())
    settings["gpu"]["tf32"] = tf32
    settings["options"] = {"provider.trt_fp16_enable": "1", "provider.trt_min_subgraph_size": "1"}
    settings["options"]["fallback.device_id"] = "0"
    Path("out/settings.json").write_text(json.dumps(settings))
    script = """if True:
        import json, os, runpy
        providers = runpy.run_path("out/run.py")["PROVIDERS"]
        print(json.dumps([*providers.items(), os.environ.get("NVIDIA_TF32_OVERRIDE")]))
    """
    switches = {"trt_fp16_enable": "True", "trt_min_subgraph_size": "1"}
    assert json.loads(python("-c", script, env=StandIn().env).stdout) == [
        ["TensorrtExecutionProvider", {"device_id": "0", **switches}],
        ["CUDAExecutionProvider", {"device_id": "0"}],
        override,
    ]


@pytest.mark.skipif(
    not (RUNTIMES / "tensorrt-10").is_dir(),
    reason="NVIDIA's bindings of TensorRT are absent; `./dev test` installs them",
)
def test_the_python_program_runs_an_engine(monkeypatch):
    install(monkeypatch, TEN)
    model = save([node("Relu", "x", "y")], {"x": [1, 2]}, {"y": [1, 2]})
    tune(model, "--backend", "tensorrt", "--transfers", "timed", "--threads", 1, env=os.environ)
    Path("site/tensorrt.py").write_text("from tensorrt_bindings import *")
    # The stand-in comes first, since it needs a newer C++ library than the bindings would load.
    env = os.environ | {"LD_PRELOAD": "libnvinfer.so.10"}
    packages = f"site:{RUNTIMES / 'tensorrt-10'}"
    assert outputs_for("x", [[-1, 2], [3, -4]], env=env, packages=packages) == [[0, 2], [3, 0]]


def test_the_programs_for_tvm_run_on_cuda():
    # No kernel is ever run, so anything will do for its code.
    nvcc = Path("tools/nvcc")
    nvcc.parent.mkdir()
    nvcc.write_text(
        '#!/bin/sh\necho "release 13.0, V13.0.0"\n'
        'while [ $# -gt 1 ]; do [ "$1" != -o ] || echo code >"$2"; shift; done\n'
    )
    nvcc.chmod(0o755)
    env = StandIn().env | {"PATH": f"{nvcc.parent.resolve()}:{os.environ['PATH']}"}
    nodes = [node("Identity", "s", "y"), node("Identity", "x", "next"), node("Sin", "x", "z")]
    model = save(nodes, {"x": [1, 2], "s": [1, 2]}, {"y": [1, 2], "next": [1, 2], "z": [1, 2]})
    flags = ["--backend", "tvm", "--device", "cuda", "--transfers", "timed", "--state", "s=next"]
    tune(model, *flags, "--threads", 1, "--max-error", "1000%", env=env)

    folders = [PACKAGES / "tvm/lib", PACKAGES / "tvm_ffi/lib"]
    flags = [f"-{flag}{folder}" for folder in folders for flag in ("L", "Wl,-rpath,")]
    libraries = ["-Wl,--no-as-needed", "-ltvm_ffi", "-ltvm_runtime", "-ltvm_runtime_cuda"]
    # The stand-in's symbols have no versions, which only the loader forgives.
    flags += ["-Wl,--allow-shlib-undefined"]
    compile_program("-isystem", PACKAGES / "tvm_ffi/include", *flags, *libraries)
    in_python, in_cpp = StandIn(kernel_us=2000), StandIn(kernel_us=2000)
    assert median_ms(python("out/run.py", 0.2, env=in_python.env, packages="")) >= 2
    assert median_ms(run(0.2, program="./run", cwd="out", env=in_cpp.env)) >= 2
    for gpu in (in_python, in_cpp):
        assert gpu.calls()[("upload pinned 8", "kernel", *["download pinned 8"] * 2)] >= 2


@pytest.mark.skipif(
    not all((RUNTIMES / name).is_dir() for name in ("webgpu", "vulkan")),
    reason="the WebGPU plugin or Mesa is absent; `./dev test` installs them",
)
def test_the_programs_run_a_plugin_provider():
    plugin = next((RUNTIMES / "webgpu").glob("*/libonnxruntime_providers_webgpu.so"))
    driver = next((RUNTIMES / "vulkan/share/vulkan/icd.d").glob("lvp_icd.*.json"))
    env = {
        **os.environ,
        "LD_LIBRARY_PATH": str(RUNTIMES / "vulkan/lib"),
        "VK_DRIVER_FILES": str(driver),
        "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
    }
    model = save([node("Neg", "x", "y")], {"x": [1, 2]}, {"y": [1, 2]})
    flags = ["--backend", "ort", "--device", "webgpu", "--option", f"ort:plugin={plugin}"]
    assert str(RUNTIMES) not in json.dumps(tune(model, *flags, "--threads", 1, env=env))
    got = outputs_for("x", [[1, 2], [3, 4]], env=env, packages=RUNTIMES / "webgpu")
    assert np.array_equal(got, [[-1, -2], [-3, -4]])
    assert "ORT_PLUGIN" in python("out/run.py", env=env, packages="", status=1).stderr
    env |= compile_for_ort(PACKAGES) | {"ORT_PLUGIN": str(plugin)}
    median_ms(run(0.1, program="./run", cwd="out", env=env))
