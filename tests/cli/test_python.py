"""The Python package's measuring functions and results."""

import ast
import graphlib
import importlib.util
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import infermeter
from support import (
    ROOT,
    SCRIPTED,
    build,
    fed,
    identity,
    node,
    noise,
    row,
    run,
    wait_until,
    with_package,
)

FAST = {"iterations": 2, "warmup": 0, "threads": 1}


def adder(name="adder"):
    model = build([node("Add", "file a,b=c", "y")], {"file": ["N", 3], "a,b=c": ["N", 3]})
    model.graph.name = name
    return model


@pytest.fixture
def scripted_executable(monkeypatch):
    monkeypatch.setenv("INFERMETER_EXECUTABLE", str(ROOT / "build/release/bin" / SCRIPTED))


def test_the_version_is_the_executables():
    assert run("--version").stdout == f"infermeter {infermeter.__version__}\n"


def test_the_imports_of_the_package_have_no_cycle():
    """Imports inside a function or for annotations count too."""
    files = {}
    for file in (ROOT / "python").rglob("*.py"):
        name = ".".join(file.relative_to(ROOT / "python").with_suffix("").parts)
        files[name] = file

    def imported(name):
        for each in ast.walk(ast.parse(files[name].read_text())):
            if isinstance(each, ast.Import):
                yield from (alias.name for alias in each.names)
            elif isinstance(each, ast.ImportFrom):
                written = "." * each.level + (each.module or "")
                origin = importlib.util.resolve_name(written, name.rpartition(".")[0])
                for alias in each.names:
                    yield module if (module := f"{origin}.{alias.name}") in files else origin

    graph = {name.removesuffix(".__init__"): set(imported(name)) for name in files}
    assert {"infermeter._errors", "infermeter._executable"} <= graph["infermeter._result"]
    graphlib.TopologicalSorter(graph).prepare()


def test_keywords_are_flags():
    model = identity(shape=("N", "L"))
    (ours,) = infermeter.bench(Path(model), shape={"x": (2, 5)}, range={"x": (-3, -1)}, **FAST)
    theirs = row(model, "--shape", "x=2x5", "--range", "x=-3..-1", "--threads", "1")
    assert ours.fingerprint == theirs["fingerprint"]
    assert ours.inputs == theirs["inputs"]
    swept = infermeter.bench(
        model, batch=range(1, 3), dim={"L": np.array([4, 6])}, no_cache=True, seed=None, **FAST
    )
    assert [each.inputs[0].shape for each in swept] == [[1, 4], [2, 4], [1, 6], [2, 6]]


def test_models_and_arrays_in_memory():
    inputs = {"file": noise(4, 3), "a,b=c": noise(4, 3, seed=1)}
    result = infermeter.bench([adder("<b>/x"), adder("<b>/x")], inputs=inputs, **FAST)
    assert [each.model for each in result] == ["<b>/x", "<b>/x-2"]
    assert fed(result[0])["a,b=c"]["shape"] == [4, 3]
    assert os.environ["TMPDIR"] not in result.to_json().replace(result.document.command, "")
    assert not list(Path(os.environ["TMPDIR"]).iterdir())
    (in_order,) = infermeter.bench(adder(), inputs=tuple(inputs.values()), **FAST)
    assert in_order.batch == 4


def test_a_name_that_looks_like_a_flag_is_a_file():
    assert infermeter.bench(identity("--time.onnx"), **FAST)[0].status == "ok"


def test_evaluate_scores_arrays():
    data = noise(50, 4)
    labels = data.argmax(axis=1)
    labels[:7] = (labels[:7] + 1) % 4
    (only,) = infermeter.evaluate(identity(), data, list(labels), **FAST)
    assert (only.accuracy.samples, only.accuracy.correct) == (50, 43)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bacth": 2}, "--bacth"),
        ({"batch": []}, "batch is empty"),
        ({"shape": {"z": (1, 4)}}, "'x'"),
        ({"inputs": noise(2, 5)}, "<inputs>"),
        ({"inputs": np.array([object()])}, "array of numbers"),
        ({"json": "-"}, "to_json"),
        ({"example_inputs": noise(1, 4)}, "torch.nn.Module"),
    ],
)
def test_bad_input_raises(options, words):
    with pytest.raises(infermeter.InputError, match=words):
        infermeter.bench(identity(), **options)


def test_what_is_no_model_raises():
    with pytest.raises(TypeError, match="int"):
        infermeter.bench(3)
    with pytest.raises(ValueError, match=r"missing\.onnx"):
        infermeter.bench("missing.onnx")


@pytest.mark.usefixtures("scripted_executable")
def test_failed_cases_warn_unless_all_fail():
    flags = {"option": {"scripted:fault": "crash"}, **FAST}
    with pytest.warns(infermeter.CaseWarning, match="crashed") as caught:
        result = infermeter.bench(identity(), backend=["ort", "scripted"], **flags)
    assert caught[0].filename == __file__
    assert [each.status for each in result] == ["ok", "crashed"]
    assert "latency_ms" not in result.to_pandas()
    with pytest.raises(infermeter.RunError, match="crashed") as error:
        infermeter.bench(identity(), backend="scripted", **flags)
    assert pickle.loads(pickle.dumps(error.value)).result[0].status == "crashed"


def test_a_gate_raises_with_its_result():
    saved = (ROOT / "tests/samples/result_schema_1.json").read_text()
    fast, slow = (infermeter.Result(json.loads(saved)) for _ in range(2))
    for result, ms in ((fast, 1), (slow, 2)):
        result.document["results"][1:] = []
        result[0]["latency_ms"].update(median=ms, ci_low=0.99 * ms, ci_high=1.01 * ms)
    assert infermeter.compare(slow, fast, max_slowdown=0.05).comparison.verdict == "faster"
    with pytest.raises(infermeter.GateError, match=r"100\.0% slower") as error:
        infermeter.compare(fast, slow, max_slowdown="5%")
    assert error.value.result.comparison.ratio == pytest.approx(2)


def test_a_result_is_saved_loaded_and_framed():
    result = infermeter.bench(adder("a\x1b[2J"), batch=[1, 2], json="cli.json", **FAST)
    loaded = infermeter.load(result.save("own.json"))
    assert loaded.document == result.document
    assert infermeter.load("cli.json")[1].latency_ms == result[1].latency_ms
    frame = loaded.to_pandas()
    assert list(frame["latency_ms.median"]) == [each.latency_ms.median for each in result]
    assert repr(result).startswith(run("report", "own.json").stdout)
    assert "\x1b" not in repr(result)
    with pytest.raises(AttributeError, match="median"):
        _ = result[0].latency_ms.medain


def test_a_notebook_shows_the_report_in_a_frame_of_its_own():
    view = infermeter.bench(adder('"><script>x</script>'), **FAST)._repr_html_()
    assert view.startswith("<iframe sandbox=")
    assert view.count("<") == 2
    assert "&lt;!doctype html" in view.lower()


def test_profile_gives_kernels():
    kernels = infermeter.profile(adder(), **FAST).to_pandas("kernels")
    assert "Add" in set(kernels["op"])


@pytest.mark.parametrize(
    "text", ["", "[]", '{"schema": 2}', '{"schema": 1, "results": [3]}', "[" * 100_000]
)
def test_load_refuses_other_files(text):
    Path("other.json").write_text(text)
    with pytest.raises(infermeter.InputError, match=r"other\.json"):
        infermeter.load("other.json")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_measures_on_after_its_caller(number):
    # A shell's background job inherits an ignored SIGINT.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += f"import infermeter; infermeter.bench({identity()!r}, iterations=10**8, warmup=10**8)"
    with subprocess.Popen([sys.executable, "-c", script], env=with_package()) as caller:
        own = psutil.Process(caller.pid)
        family = wait_until(lambda: len(found := own.children(recursive=True)) > 1 and found)
        caller.send_signal(number)

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, family)))


def test_backends_lists_and_checks():
    assert infermeter.backends().backends[0].name == "ort"
    assert infermeter.backends(check=True, backend="ort", device="cpu").status == "passed"
    with pytest.raises(infermeter.RunError, match="no device could be checked"):
        infermeter.backends(check=True, backend="ort", device="rocm")


def test_a_switch_in_place_of_a_file_takes_no_other_argument():
    with pytest.raises(infermeter.InputError, match="--html needs a value"):
        infermeter.compare(identity(), identity(), html=True, max_slowdown="5%")


def test_an_undecided_gate_raises():
    with pytest.raises(infermeter.GateError, match="undecided") as caught:
        infermeter.compare(identity(), identity(), max_slowdown="1e9%", iterations=1)
    assert repr(caught.value.result).lower().count("gate undecided") == 1


def test_threads_that_name_one_file_get_their_own_rows():
    def batch_of(batch):
        found = infermeter.predict("zoo:resnet18", "pixel4-1large-fp32", batch=batch, json="r.json")
        return found[0].batch

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(batch_of, range(1, 25))) == list(range(1, 25))


def test_a_saved_result_replaces_no_model():
    result = infermeter.bench(identity(), **FAST)
    before = Path("model.onnx").read_bytes()
    with pytest.raises(infermeter.InputError, match="would be lost"):
        result.save("model.onnx")
    assert Path("model.onnx").read_bytes() == before
    with pytest.raises(infermeter.InputError, match="cannot write"):
        result.save("absent/r.json")


def test_a_saved_result_replaces_a_result_and_follows_a_log():
    result = infermeter.bench(identity(), json="-r.json", **FAST)
    result.document["warnings"] = ["changed"]
    assert infermeter.load(result.save("-r.json")).warnings == ["changed"]
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        result.save(f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text() == "before\n" + result.to_json()
