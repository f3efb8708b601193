"""Running the executable, and building small models for it."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unicodedata import east_asian_width

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")

# `./dev test` installs these where only a test that names them finds them.
RUNTIMES = Path(os.environ.get("INFERMETER_TEST_RUNTIMES", ROOT / ".dev/runtimes"))
TORCH = RUNTIMES / "torch/lib/python3.12/site-packages"

# The real command line, with one more back end whose behaviour a test can script.
SCRIPTED = "infermeter-scripted"
QUICK = ("--iterations", "2", "--warmup", "0")


def unwrap(messages):
    """Standard error with each message on one line again."""
    return re.sub(r"\n  (?=\S)", " ", re.sub(r"\n    (?=\S)", "", messages))


def run(*arguments, status=0, program="infermeter", **options):
    """`wrapped_stderr` is as it was printed, and `stderr` has one line for each message."""
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    done.wrapped_stderr = done.stderr
    if Path(program).name.startswith("infermeter"):
        done.stderr = unwrap(done.stderr)
    assert done.returncode in np.atleast_1d(status), done.stderr + done.stdout
    return done


def assert_fits(done, rows=0):
    """Both streams together fit a screen, with one more line for each row that was asked for."""
    text = done.stdout + done.wrapped_stderr
    lines = text.splitlines()
    assert len(lines) <= 40 + rows, text
    for line in lines:
        assert sum(1 + (east_asian_width(each) in "WF") for each in line) <= 100, text


def document(*arguments, **options):
    return json.loads(run(*arguments, "--json", "-", **options).stdout)


def rows(*arguments, **options):
    return document("bench", *arguments, *QUICK, **options)["results"]


def row(*arguments, **options):
    (only,) = rows(*arguments, **options)
    return only


def convert(model, *flags, output="out.onnx"):
    return document("convert", model, *flags, "-o", output)


def peak_memory_mb(*arguments):
    """Of the command's largest process. A small Python starts it, since a fork counts too."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    return float(run("-c", script, "infermeter", *arguments, program=sys.executable).stdout)


def refusal(*arguments):
    """The one line with which bad input is refused."""
    done = run(*arguments, status=2)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def flags_of(command):
    options = run(command, "--help", "-v").stdout
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", options, flags=re.MULTILINE))


def with_package(*folders):
    """The environment for another Python that imports infermeter, and what the folders hold."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, [ROOT / "python", *folders]))}


def isolated(*flags):
    """The start of a command that runs in new namespaces. The test is skipped without them."""
    words = ["unshare", "--map-root-user", *flags]
    if not shutil.which("unshare") or subprocess.run([*words, "true"]).returncode != 0:
        pytest.skip("this system gives no private namespaces")
    return words


def scripted(**options):
    flags = ["--backend", "scripted"]
    for key, value in options.items():
        flags += ["--option", f"scripted:{key}={value}"]
    return flags


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


def fed(result):
    return {entry["name"]: entry for entry in result["inputs"]}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def node(op, inputs, outputs, **attributes):
    return helper.make_node(op, inputs.split(" "), outputs.split(" "), **attributes)


def value(name, declared):
    """`declared` is a shape of float32, or a type and a shape."""
    dtype, shape = declared if isinstance(declared, tuple) else (np.float32, declared)
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def graph(nodes, inputs, outputs, weights=None):
    return helper.make_graph(
        nodes,
        "test",
        [value(*entry) for entry in inputs.items()],
        [value(*entry) for entry in outputs.items()],
        [
            numpy_helper.from_array(np.asarray(array), name)
            for name, array in (weights or {}).items()
        ],
    )


def build(nodes, inputs, outputs=None, weights=None, opset=17, ir_version=8):
    opsets = {"": opset} | {each.domain: 1 for each in nodes if each.domain}
    return helper.make_model(
        graph(nodes, inputs, outputs or {"y": None}, weights),
        ir_version=ir_version,
        opset_imports=[helper.make_opsetid(*entry) for entry in opsets.items()],
    )


def save(*arguments, path="model.onnx", **options):
    onnx.save(build(*arguments, **options), path)
    return path


def identity(path="model.onnx", shape=("N", 4)):
    return save([node("Identity", "x", "y")], {"x": list(shape)}, path=path)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def rel_l2(got, want):
    return np.sqrt(np.mean(np.square(got - want))) / max(np.sqrt(np.mean(np.square(want))), 1e-3)


def operators(path):
    return [each.op_type for each in onnx.load(path).graph.node]


def session(path, optimised=True):
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)
