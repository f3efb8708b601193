"""`compile --shape NAME=MIN:USUAL:MAX`, on the stand-in for TensorRT."""

from pathlib import Path

import numpy as np
import pytest

import infermeter
from support import node, noise, refusal, rows, run, save
from tensorrt_stand_in import ELEVEN, calls, install

COMPILE = ("compile", "model.onnx", "--backend", "tensorrt", "-o", "model.engine")


@pytest.fixture(autouse=True)
def log(in_own_folder, monkeypatch):
    nodes = [node("Add", "x other", "sum"), node("Mul", "sum scale", "y")]
    save(nodes, {"x": ["N", "T"], "other": ["N", "T"], "scale": [1]})
    return install(monkeypatch, ELEVEN)


def profile_built(log):
    """The first three calls are the self-test's."""
    return calls(log, "Profile.set_dimensions")[3:]


def words_of(text):
    return " ".join(text.split())


def test_one_engine_runs_over_its_range(log):
    done = run(*COMPILE, "--shape", "x=1x2:4x3:8x5")
    assert "input 'other' takes 1x2 to 8x5, and is tuned for 4x3" in done.stdout
    bounds = ("0 1x2", "1 4x3", "2 8x5")
    assert profile_built(log) == [f"{name} {each}" for name in ("x", "other") for each in bounds]

    flags = ("--source", "model.onnx", "--dim", "T=5", "--batch", "1,8,9")
    least, most, past = rows("model.engine", *flags, status=3)
    assert least["error"]["rel_l2"] < 1e-6
    assert most["error"]["rel_l2"] < 1e-6
    assert "1x2 to 8x5, not 9x5" in past["reason"]


def test_the_engine_is_checked_at_the_ends_of_its_range(monkeypatch):
    monkeypatch.setenv("STAND_IN_TENSORRT_FAULT", "large_batch")
    np.savez("usual", x=noise(2, 3))
    flags = (*COMPILE, "--inputs", "usual.npz", "--shape")
    assert "differs from the reference" not in words_of(run(*flags, "x=1x3:2x3:4x3").stderr)
    done = run(*flags, "x=1x3:2x3:5x3", status=[0, 3])
    assert "differs from the reference" in words_of(done.stderr)


def test_python_takes_three_shapes(log):
    shape = {"x": [(1, 2), (4, 3), (8, 5)]}
    assert infermeter.compile("model.onnx", "a.engine", backend="tensorrt", shape=shape).is_file()
    assert profile_built(log)[:3] == ["x 0 1x2", "x 1 4x3", "x 2 8x5"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shape x=1x2:8x2", "give a range as MIN:USUAL:MAX"),
        ("--shape x=1x2::8x2", "give a range as MIN:USUAL:MAX"),
        ("--shape x=1x2:?x2:8x2", "give a range as MIN:USUAL:MAX"),
        ("--shape x=1x2:4:8x2", "the same number of axes"),
        ("--shape x=1x2:4x3:8x2", "axis 1 must be in the order"),
        ("--shape x=1x2:4x2:99999999x99999", "past the limit"),
        ("--shape x=0x2:4x2:8x2", "a batch of 0"),
        ("--shape x=1:4:8", "the model takes N x T"),
        ("--shape z=1x2:4x2:8x2", "'z'"),
        ("--shape x=1x2:4x2:8x2 --shape scale=1:1:2", "the model fixes it at 1"),
        ("--shape x=1x2:4x2:8x2 --shape other=1x2:4x2:9x2", "1 to 8 in 'x', but 1 to 9 in 'other'"),
        ("--shape x=1x2:4x2:8x2 --batch 4", "drop --batch"),
    ],
)
def test_a_bad_range_is_refused(flags, words):
    assert words in refusal(*COMPILE, *flags.split())
    assert not Path("model.engine").exists()


def test_a_fixed_batch_has_a_remedy():
    save([node("MatMul", "x w", "y")], {"x": [1, 2]}, {"y": [1, 2]}, {"w": noise(2, 2)})
    assert "convert --batch dynamic" in refusal(*COMPILE, "--shape", "x=1x2:4x2:8x2")


def test_only_tensorrt_compiles_for_a_range():
    shape = ("--shape", "x=1x2:4x2:8x2")
    assert "only compile takes" in refusal("bench", "model.onnx", *shape)
    line = refusal("compile", "model.onnx", "-o", "out.onnx", *shape)
    assert "ort compiles for no range of shapes" in line
