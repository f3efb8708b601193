"""Python reaches every command, and shows the command's own text."""

import json
import os
import pickle
import pty
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest

import infermeter
from support import ROOT, build, document, identity, node, noise, run, session, with_package

FAST = {"iterations": 2, "warmup": 0, "threads": 1}
SAVED = ROOT / "tests/samples/result_schema_1.json"


def product():
    return build([node("MatMul", "x w", "y")], {"x": ["N", 64]}, weights={"w": noise(64, 64)})


def printed(*words):
    done = run(*words)
    return (done.stdout + done.wrapped_stderr).rstrip("\n")


def test_every_command_is_a_function():
    script = infermeter.completion("fish")
    commands = set(re.findall(r"-n __infermeter_runs -f -a (\w+)", script))
    assert {"bench", "convert", "eval", "cache"} <= commands
    assert [name for name in commands if not callable(getattr(infermeter, name, None))] == []


def test_inspect_gives_the_json_and_shows_the_text():
    onnx.save(product(), "model.onnx")
    found = infermeter.inspect(Path("model.onnx"), dim={"N": 3})
    assert found == document("inspect", "model.onnx", "--dim", "N=3")
    assert repr(found) == str(found) == printed("inspect", "model.onnx", "--dim", "N=3")
    assert (found.parameters, found.inputs[0].shape) == (64 * 64, [3, 64])
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    from_memory = infermeter.inspect(product())
    assert (from_memory.model, from_memory.hazards) == ("test", [])
    assert "im-" not in repr(from_memory)


def named(name):
    model = product()
    model.graph.name = name
    return model


def test_a_graphs_name_is_escaped_as_a_files_is():
    name = "g\x1b]0;title\x07\x9b\u202eé"
    onnx.save(product(), f"{name}.onnx")
    found = infermeter.inspect(named(name))
    assert found.model == name
    assert repr(found) == printed("inspect", f"{name}.onnx").replace(".onnx", "")


@pytest.mark.parametrize("stem", ["net", "my_network_variant_with_a_rather_long_name_number_"])
def test_a_table_of_models_from_memory_has_their_names(stem):
    models = [named(f"{stem}{index}") for index in range(2)]
    title, header, *rows = repr(infermeter.inspect(models)).splitlines()[:4]
    assert title == "2 models"
    for index, row in enumerate(rows):
        cell = row[: header.index("precision")].rstrip()
        assert cell.startswith(stem[:10])
        assert cell.endswith(f"{stem[-10:]}{index}")
        assert row.index("fp32") == header.index("precision")
    onnx.save(product(), "file.onnx")
    mixed = repr(infermeter.inspect([*models, "file.onnx"]))
    assert mixed.count(".onnx") == 1


def test_convert_gives_a_path_with_its_fields():
    half = infermeter.convert(product(), "half.onnx", precision="fp16", strict_precision=True)
    assert half == Path("half.onnx")
    assert 0 < half.rel_l2 < 1e-2
    assert onnx.TensorProto.FLOAT16 in {
        each.data_type for each in onnx.load(half).graph.initializer
    }
    assert "half.onnx" in repr(half)
    assert pickle.loads(pickle.dumps(half)).changes == half.changes
    assert repr(half.with_suffix(".x")) == repr(Path("half.x"))
    fixed = infermeter.convert(half, output="b{batch}.onnx", batch=3)
    assert session(fixed).get_inputs()[0].shape == [3, 64]


def test_a_refused_conversion_raises_and_a_forced_one_warns():
    onnx.save(product(), "model.onnx")
    with pytest.raises(infermeter.InputError, match="in use"):
        infermeter.convert("model.onnx", "model.onnx", batch=2)
    with pytest.raises(infermeter.InputError, match="--force"):
        infermeter.convert("model.onnx", "ours.onnx", precision="int8", int8="static")
    flags = ["--precision", "int8", "--int8", "static", "--strict-precision", "--force"]
    run("convert", "model.onnx", *flags, "-o", "theirs.onnx", "--json", "theirs.json")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours = infermeter.convert(
            "model.onnx",
            "ours.onnx",
            precision="int8",
            int8="static",
            strict_precision=True,
            force=True,
        )
    assert ours.warnings == json.loads(Path("theirs.json").read_text())["warnings"]
    assert {(each.category, each.filename) for each in caught} == {
        (infermeter.CommandWarning, __file__)
    }


def test_compile_lists_its_artifacts():
    written = infermeter.compile(product(), "m{batch}.onnx", backend="ort", batch=[1, 2])
    assert [(each.output, each.batch) for each in written.artifacts] == [
        ("m1.onnx", 1),
        ("m2.onnx", 2),
    ]
    assert infermeter.bench("m2.onnx", **FAST)[0].batch == 2


def test_a_result_prints_as_the_command_does():
    result = infermeter.load(SAVED)
    assert repr(result) == infermeter.report(SAVED) == printed("report", SAVED)
    assert result.to_text(verbose=True) == printed("report", SAVED, "-v") != repr(result)
    wordy = infermeter.bench(identity(), verbose=True, **FAST)
    assert repr(wordy) == wordy.to_text(verbose=True)


def test_report_takes_results_and_files():
    fresh = infermeter.bench(identity("fresh.onnx"), **FAST)
    page = infermeter.report([fresh, SAVED], "both.html").read_text()
    assert "fresh.onnx" in page
    assert Path(infermeter.load(SAVED)[0].model).name in page


def test_profiles_and_the_cache():
    infermeter.profiles("install", "pixel4-1large-fp32", name="mine")
    assert [each.name for each in infermeter.profiles("list", "min*").profiles] == ["mine"]
    assert not Path(infermeter.profiles("remove", "mine").removed).exists()
    assert infermeter.cache("clear").entries == infermeter.cache().entries == 0


def test_a_long_message_comes_whole():
    name = "/".join(["a long folder" * 3] * 4) + "x" * 120 + ".onnx"
    with pytest.raises(infermeter.InputError) as caught:
        infermeter.inspect(name)
    assert f"error: {caught.value}\n" == run("inspect", name, status=2).stderr
    assert len(str(caught.value)) > 100


def test_a_model_in_memory_is_predicted_like_its_file():
    onnx.save(product(), "model.onnx")
    rows = infermeter.predict([product(), "model.onnx"], "pixel4-1large-fp32")
    assert rows[0].prediction == rows[1].prediction
    assert rows[0].warnings == rows[1].warnings


def test_a_strided_array_is_fed_by_its_values():
    data = noise(4, 60).T[::2]
    (only,) = infermeter.evaluate(identity(), data, np.argmax(data, axis=1), **FAST)
    assert only.accuracy.correct == 30


def test_a_call_imports_little_and_needs_no_standard_streams():
    script = (
        "import os, sys, infermeter; os.closerange(0, 3)\n"
        "assert infermeter.inspect('zoo:onenet').nodes > 0\n"
        "assert not {'numpy', 'onnx', 'tempfile', 'html'} & set(sys.modules)"
    )
    run("-S", "-c", script, program=sys.executable, env=with_package())


def test_progress_shows_on_a_terminal():
    screen, terminal = pty.openpty()
    script = "import infermeter; infermeter.bench('zoo:onenet', iterations=10**8, threads=1)"
    environment = with_package() | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-c", script], stderr=terminal, env=environment) as job:
        os.close(terminal)
        shown = os.read(screen, 1000)
        job.kill()
    os.close(screen)
    assert b"\r" in shown
    assert b"Traceback" not in shown
