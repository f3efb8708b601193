"""What a tuned folder may hold, and what its programs take."""

import json
import os
import platform
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from support import document, node, noise, run, save, warned
from tuned_programs import PACKAGES, compile_for_ort, compile_program, median_ms

BRIEF = ("--precision", "fp32", "--threads", 1, "--time", 1)
WEIGHTS = noise(8, 4)
# It gives `make_call` the length in its argument, and prints the output's shape and values.
CALLER = """
#define main timing_main
#include "%s"
#undef main
int main(int, char** argv) try {
  Inputs inputs = sample_inputs;
  const std::vector<float> ones(8 * std::stoul(argv[1]), 1);
  inputs[0].shape = {1, std::stol(argv[1]), 8};
  inputs[0].bytes.assign(reinterpret_cast<const char*>(ones.data()), 4 * ones.size());
  %s
  const Call call = make_call(inputs);
  call();
  const Output y = call.output(0);
  std::printf("[%%s", format_shape(y.shape).c_str());
  for (size_t i = 0; i < y.bytes.size(); i += 4) std::printf(",%%g", number_at<float>(&y.bytes[i]));
  std::puts("]");
} catch (const std::invalid_argument& error) {
  refuse(error.what());
}
"""


def sequence_model(path="model.onnx"):
    shapes = {"x": ["N", "length", 8]}, {"/head/y": ["N", "length", 4]}
    return save([node("MatMul", "x w", "/head/y")], *shapes, {"w": WEIGHTS}, path=path)


def tune(model, backend, *flags):
    return document("tune", model, "--backend", backend, *BRIEF, *flags, "-o", "out")


def settings():
    return json.loads(Path("out/settings.json").read_text())


def python_output(inputs):
    program = runpy.run_path("out/run.py")
    results = program["make_call"](inputs)()
    if settings()["backend"] == "openvino":
        return results.get_output_tensor().data.copy()
    return program["read_output"](results, settings()["outputs"][0])


def compile_caller(backend, more=""):
    """Returns the environment that `out/run` needs."""
    Path("out/run.cpp").rename("out/program.cpp")
    # A function that is no longer `main` would have to return something.
    ignore = '#pragma GCC diagnostic ignored "-Wreturn-type"\n'
    Path("out/run.cpp").write_text(ignore + CALLER % ("program.cpp", more))
    if backend == "ort":
        return os.environ | compile_for_ort(PACKAGES)
    if backend == "openvino":
        library = next((PACKAGES / "openvino/libs").glob("libopenvino.so.*"))
        flags = ["-isystem", PACKAGES / "openvino/include", library, f"-Wl,-rpath,{library.parent}"]
    else:
        folders = [PACKAGES / "tvm/lib", PACKAGES / "tvm_ffi/lib"]
        flags = [f"-{flag}{folder}" for folder in folders for flag in ("L", "Wl,-rpath,")]
        flags += ["-isystem", PACKAGES / "tvm_ffi/include"]
        flags += ["-Wl,--no-as-needed", "-ltvm_ffi", "-ltvm_runtime"]
    compile_program(*flags)
    return os.environ


def assert_cpp_output(length, env):
    shape, *values = json.loads(run(length, program="./run", cwd="out", env=env).stdout)
    assert shape == [1, length, 4]
    assert np.allclose(values, np.tile(WEIGHTS.sum(0), length), atol=1e-4)


@pytest.mark.parametrize("flag", ["--calibration-data", "--data", "--inputs"])
def test_the_folder_holds_nothing_private(flag):
    home = Path("jane doe's files").resolve()
    home.mkdir()
    samples = noise(6, 8)
    save([node("MatMul", "x w", "y")], {"x": ["N", 8]}, None, {"w": WEIGHTS}, path=home / "m.onnx")
    np.savez(home / "d.npz", x=samples, labels=(samples @ WEIGHTS).argmax(1))
    Path("out").mkdir()
    reports = ("--html", "out/report.html", "--csv", "out/rows.csv")
    result = tune(
        home / "m.onnx",
        "openvino",
        flag,
        home / "d.npz",
        "--option",
        f"openvino:CACHE_DIR={home}/cache",
        *reports,
    )
    assert warned(result, "'CACHE_DIR' names a path")
    (row,) = result["results"]
    texts = [Path.cwd(), sys.prefix, "jane", row["inputs"][0]["digest"]]
    secrets = [str(each).encode() for each in (*texts, json.dumps(platform.node()))]
    secrets += [each[:2].tobytes() for each in samples]
    for path in Path("out").iterdir():
        assert [each for each in secrets if each in path.read_bytes()] == [], path
    generated = np.fromfile("out/inputs.bin", np.float32)
    assert np.allclose(
        np.fromfile("out/outputs.bin"), (generated.reshape(-1, 8) @ WEIGHTS).ravel(), atol=1e-4
    )
    assert run("out/run.py", 0.01, program=sys.executable).stderr == ""
    run("report", "out/result.json", "-o", "page.html")


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_the_programs_take_any_shape_that_the_model_does(backend):
    tune(sequence_model(), backend, "--dim", "length=6")
    for shape in [(1, 6, 8), (1, 1, 8), (3, 11, 8)]:
        backwards = noise(*shape)[:, ::-1]
        got = python_output({"x": backwards})
        assert got.shape == (*shape[:2], 4)
        assert np.allclose(got, backwards @ WEIGHTS, atol=1e-4)
    for wrong in ({"x": noise(1, 6, 1)}, {"x": noise(6, 8)}, {"x": noise(1, 6, 8), "z": noise(1)}):
        with pytest.raises(Exception, match=r"(?i)input|name: z"):
            python_output(wrong)
    env = compile_caller(backend)
    for length in (6, 1, 9):
        assert_cpp_output(length, env)


def test_a_pick_with_fixed_shapes_says_so_and_refuses_others():
    result = tune(sequence_model(), "tvm", "--dim", "length=6")
    assert warned(result, "fixed shapes")
    assert "takes no others" in result["tuning"]["finding"]
    assert settings()["fixed_shapes"]
    assert sys.prefix.encode() not in Path("out/tuned.so").read_bytes()
    assert np.allclose(python_output({"x": noise(1, 6, 8)}), noise(1, 6, 8) @ WEIGHTS, atol=1e-4)
    with pytest.raises(ValueError, match="compiled for that one"):
        python_output({"x": noise(1, 1, 8)})
    env = compile_caller("tvm")
    assert_cpp_output(6, env)
    assert "compiled for that one" in run(1, program="./run", cwd="out", env=env, status=1).stderr


def test_the_programs_check_their_outputs():
    tune(sequence_model(), "ort", "--dim", "length=6")
    env = os.environ | compile_for_ort(PACKAGES)

    def run_both(**options):
        in_python = run("out/run.py", 0.01, program=sys.executable, **options)
        return in_python, run(0.01, program="./run", cwd="out", env=env, **options)

    assert [done.stderr for done in run_both()] == ["", ""]
    (1.05 * np.fromfile("out/outputs.bin")).tofile("out/outputs.bin")
    assert all("'/head/y' is off by" in done.stderr for done in run_both(status=1))
    noise(1, 6, 8).tofile("out/inputs.bin")
    for done in run_both():
        median_ms(done)
        assert "none is checked" in done.stderr


def test_inputs_that_random_values_cannot_stand_in_for_still_give_a_program():
    nodes = [node("Mul", "ids ids", "squares"), node("Gather", "table squares", "y")]
    save(nodes, {"ids": (np.int64, ["N", 50])}, weights={"table": noise(90, 2)})
    np.save("ids.npy", np.arange(50)[None] % 9)
    tune("model.onnx", "ort", "--inputs", "ids.npy")
    assert not np.array_equal(np.fromfile("out/inputs.bin", np.int64), np.arange(50) % 9)
    assert run("out/run.py", 0.01, program=sys.executable).stderr == ""


def test_force_replaces_a_link_and_not_what_it_leads_to():
    Path("out").mkdir()
    Path("mine.py").write_text("mine")
    Path("out/run.py").symlink_to("../mine.py")
    Path("out/tuned.onnx").symlink_to("../absent.onnx")
    Path("out/run_cuda.py").symlink_to("../mine.py")
    tune(sequence_model(), "ort", "--force")
    assert Path("mine.py").read_text() == "mine"
    assert not Path("absent.onnx").exists()
    assert [path.name for path in Path("out").iterdir() if path.is_symlink()] == ["run_cuda.py"]


@pytest.mark.parametrize("flags", [(), ("--value", "gain=2")])
def test_the_programs_of_onnx_runtime_take_an_optional_input(flags):
    nodes = [node("MatMul", "x w", "a"), node("Mul", "a gain", "y")]
    inputs = {"x": [1, "length", 8], "gain": [1]}
    save(nodes, inputs, {"y": [1, "length", 4]}, {"w": WEIGHTS, "gain": np.float32([5])})
    tune("model.onnx", "ort", "--dim", "length=2", *flags)
    x, gain = noise(1, 2, 8), np.float32([3])
    assert np.allclose(python_output({"x": x}), 5 * x @ WEIGHTS, atol=1e-4)
    program = runpy.run_path("out/run.py")
    call = program["make_call"]({"x": x, "gain": gain})
    for gain[0] in (3, 7):
        assert np.allclose(program["read_output"](call(), "y"), gain * x @ WEIGHTS, atol=1e-4)
    if not flags:
        more = 'inputs.push_back({"gain", "float32", {1}, inputs[0].bytes.substr(0, 4)});'
        assert_cpp_output(2, compile_caller("ort", more))
