"""No command loses a file, and no flag is dropped."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import QUICK, build, identity, node, noise, refusal, run, session

OPERATOR = "op:add:8:8"


def with_weights(path, seed=0):
    weights = {"w": noise(64, 64, seed=seed)}
    model = build([node("MatMul", "x w", "y")], {"x": [1, 64]}, None, weights)
    onnx.save(model, path, save_as_external_data=True, location=f"{Path(path).name}.data")
    return path


def answer(path):
    return session(path).run(None, {"x": noise(1, 64)})[0]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def valuables():
    with_weights("other.onnx")
    np.save("data.npy", noise(4, 4))
    Path("data.csv").write_text("a,b\n1,2\n")
    Path("labels.txt").write_text("cat\ndog\n")
    Path("inputs.json").write_text('{"x": [[1, 2, 3, 4]]}')
    Path("classes.txt").write_text("cat dog")
    Path("script.py").write_text("import important")
    Path("prices.csv").write_text("model,backend,price\na,b,1\n")
    Path("words.json").write_text('{"schema": {}, "data": [{"command": "yes"}]}')
    Path("link.json").symlink_to("other.onnx")
    profile = Path(__file__).parents[1] / "samples" / "profile_schema_1.json"
    Path("profile.json").write_bytes(profile.read_bytes())
    return contents()


@pytest.mark.parametrize("flag", ["--json", "--csv", "--markdown", "--html"])
def test_a_result_replaces_no_model_weights_or_data(valuables, flag):
    for path in valuables:
        assert "would be lost" in refusal("bench", OPERATOR, flag, path)
    assert contents() == valuables


@pytest.mark.parametrize(
    "words",
    [
        ("inspect", OPERATOR, "--json"),
        ("backends", "--json"),
        ("profile", OPERATOR, "--trace"),
        ("convert", OPERATOR, "--batch", "2", "-o"),
        ("compile", OPERATOR, "-o"),
        ("calibrate", "-o"),
    ],
)
def test_no_other_output_replaces_weights_or_data(valuables, words):
    Path("weights.onnx").write_bytes(valuables[Path("data.npy")])
    before = contents()
    for path in ("other.onnx.data", "data.npy", "data.csv", "weights.onnx"):
        refusal(*words, path)
    assert contents() == before


def test_earlier_outputs_are_replaced():
    flags = ("--json", "a", "--csv", "b", "--markdown", "c", "--html", "d")
    run("bench", OPERATOR, *QUICK, *flags)
    run("bench", "op:relu:8", *QUICK, *flags)
    assert all("op:relu:8" in Path(name).read_text() for name in "abcd")


def test_a_built_in_model_is_not_taken_for_an_output():
    assert "is a model" in refusal("bench", "--json", "zoo:resnet18", OPERATOR)


def test_data_that_is_named_for_an_input_is_in_use():
    np.save("d.npy", noise(4, 4))
    flags = ("--calibration-data", "x=d.npy", "--json", "d.npy")
    assert "in use" in refusal("bench", identity(), *flags)


def test_convert_spares_weights_that_another_model_reads():
    Path(with_weights("model.onnx")).rename("old.onnx")
    with_weights("new.onnx", seed=1)
    before = contents()
    assert "'old.onnx' reads" in refusal("convert", "new.onnx", "--batch", 2, "-o", "model.onnx")
    assert contents() == before
    Path("old.onnx").unlink()
    assert "remove it" in refusal("convert", "new.onnx", "--batch", 2, "-o", "model.onnx")


def test_a_model_and_its_weights_change_together():
    flags = ("--batch", "dynamic", "-o", "out.onnx")
    names = [with_weights(f"m{seed}.onnx", seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: run("convert", name, *flags), names))
    assert any(np.allclose(answer("out.onnx"), answer(name)) for name in names)
    assert not list(Path().glob(".*"))


def test_the_report_of_a_conversion_spares_its_weights():
    flags = ("--batch", 2, "-o", "out.onnx", "--json", "out.onnx.data")
    assert "in use" in refusal("convert", with_weights("m.onnx"), *flags)


def test_a_link_to_standard_output_is_written_through():
    Path("stdout").symlink_to("/proc/self/fd/1")
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        words = ["infermeter", "bench", OPERATOR, *QUICK, "--json", "stdout"]
        subprocess.run(words, stdout=log, check=True)
    earlier, rest = Path("log").read_text().split("\n", 1)
    assert earlier == "earlier"
    assert json.JSONDecoder().raw_decode(rest)[0]["complete"]
    assert Path("stdout").is_symlink()


def test_a_closed_pipe_leaves_no_scratch():
    Path("tmp").mkdir()
    reader, writer = os.pipe()
    os.close(reader)
    variables = os.environ | {"TMPDIR": "tmp"}
    words = ["infermeter", "profile", OPERATOR, *QUICK, "--json", "r.json"]
    ended = subprocess.run(words, stdout=writer, env=variables, check=False)
    os.close(writer)
    assert ended.returncode == 128 + signal.SIGPIPE
    assert json.loads(Path("r.json").read_text())["complete"]
    assert not list(Path("tmp").iterdir())


def test_calibrations_at_once_keep_each_others_settings():
    def calibrate(backend):
        run("calibrate", "-o", "p.json", "--threads", 1, "--backend", backend, "--time", 1)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(calibrate, ["ort", "openvino"]))
    settings = json.loads(Path("p.json").read_text())["settings"]
    assert sorted(each["backend"] for each in settings) == ["openvino", "ort"]

    Path("t.csv").write_text("op,threads,ms\ndense:1x1280:1000x1280,1,0.62\n")
    assert "--force" in refusal("profiles", "import", "t.csv", "-o", "p.json")
    run("profiles", "import", "t.csv", "-o", "p.json", "--force")
    run("profiles", "import", "t.csv", "-o", "p.json")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--markdown", "--max-slowdown=5%"], "--markdown needs a value"),
        (["--json=", "--max-slowdown=5%"], "--json needs a value"),
        (["--max-slowdown", ""], "--max-slowdown needs a value"),
        (["--max-slowdown", "5%", "--max-slowdown", "50%"], "given twice"),
        (["--runtime", "ort=.", "--runtime", "ort=.."], "given twice"),
        (["--option", "ort:a=1", "--option", "ort:a=2"], "given twice"),
        (["--tune-trials", "1", "--option", "tvm:trials=2"], "given twice"),
        (["--dim", "N=1", "--dim", "N=2"], "given twice"),
    ],
)
def test_no_flag_is_dropped(flags, cause):
    assert cause in refusal("compare", OPERATOR, OPERATOR, *flags)
    assert not contents()


def test_a_short_flag_may_be_joined_to_its_value():
    run("convert", identity(), "--batch", 2, "-o=out.onnx")
    assert Path("out.onnx").exists()


def test_every_output_named_is_written():
    run("bench", OPERATOR, *QUICK, "--json", "a.json", "--json=-b.json")
    assert Path("a.json").read_bytes() == Path("-b.json").read_bytes()
