"""Bad input gets one line and exit status 2, and harms no file."""

import os
import pickle
import zipfile
from pathlib import Path

import pytest

from support import identity, node, noise, refusal, save

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


@pytest.mark.parametrize("command", ["bench", "inspect"])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"just some words\n", "not an ONNX model"),
        (LFS_POINTER, "git lfs pull"),
        (pickle.dumps({"weights": [1]}), "torch.onnx.export"),
        (b"<!DOCTYPE html><html>", "web page"),
    ],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(command, content, words):
    Path("model.onnx").write_bytes(content)
    line = refusal(command, "model.onnx")
    assert "'model.onnx'" in line
    assert words in line


def test_other_things_that_are_no_model():
    assert "No such file" in refusal("bench", "missing.onnx")
    assert "is a folder" in refusal("bench", "scratch")
    assert "zoo:resnet50" in refusal("bench", "zoo:resnet5")
    os.mkfifo("pipe")
    assert "not a regular file" in refusal("bench", "pipe")
    with zipfile.ZipFile("model.pt", "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    assert "PyTorch checkpoint" in refusal("bench", "model.pt")


def test_a_cut_off_model():
    model = Path(save([node("Add", "x w", "y")], {"x": [1000]}, weights={"w": noise(1000)}))
    model.write_bytes(model.read_bytes()[:2000])
    assert "cut off" in refusal("bench", model)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--backend onnx", "choose from ort, openvino"),
        ("--device abacus", "choose from cpu"),
        ("--precision fp99", "choose from fp32"),
        ("--optimization most", "choose from none"),
        ("--batch 0", "--batch '0'"),
        ("--batch 1..99999999999", "1048576"),
        ("--threads many", "--threads 'many'"),
        ("--time nan", "--time 'nan'"),
        ("--iterations 0", "--iterations '0'"),
        ("--max-memory 4", "512M"),
        ("--shape x=1x", "--shape"),
        ("--shape x=99999999x99999999", "past the limit"),
        ("--shape x=2x5", "the model takes N x 4"),
        ("--range x=5..1", "lowest first"),
        ("--value x=abc", "'abc'"),
        ("--batch-axis x=2", "axis 2"),
        ("--option key=value", "ort:KEY=VALUE"),
        ("--runtime ort=nowhere", "does not exist"),
        ("--op-library nowhere.so", "does not exist"),
        ("--fast", "--fast"),
        ("--resume", "--json FILE"),
        ("--json missing/r.json", "cannot write"),
        ("--csv scratch", "folder"),
        ("--json model.onnx", "in use"),
        ("--json r --csv ./r", "in use"),
        ("--json - --csv -", "only one"),
    ],
)
def test_bad_flags(flags, words):
    before = Path(identity()).read_bytes()
    assert words in refusal("bench", "model.onnx", *flags.split())
    assert Path("model.onnx").read_bytes() == before


def test_a_declared_shape_past_the_limit():
    assert "past the limit" in refusal("bench", identity(shape=[1, 1 << 40]))


def test_bad_input_leaves_an_older_result_alone():
    Path("r.json").write_text("older")
    refusal("bench", identity(), "missing.onnx", "--json", "r.json")
    assert Path("r.json").read_text() == "older"


def test_the_commands_are_listed():
    assert "did you mean bench?" in refusal("bnech")
    assert "bench, compare" in refusal("xyzzy")
