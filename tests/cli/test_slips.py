"""Slips on the command line that must cost no file."""

from pathlib import Path

import pytest

from support import identity, node, refusal, run, save


@pytest.mark.parametrize("command", ["convert", "compile"])
@pytest.mark.parametrize("names", [("a.onnx", "b.onnx"), ("m_fp16.onnx", "m.onnx")])
def test_a_pattern_after_o_replaces_no_model(command, names):
    identity(names[0], shape=(1, 3))
    identity(names[1])
    before = Path(names[0]).read_bytes()
    assert "put -o and its file last" in refusal(command, "--batch", 2, "-o", *names)
    assert Path(names[0]).read_bytes() == before
    run(command, names[1], "--batch", 2, "-o", names[0])
    assert Path(names[0]).read_bytes() != before


def test_o_may_come_first_where_no_pattern_gives_that_order():
    for batch in (2, 3):
        run("convert", "-o", "out.onnx", identity(), "--batch", batch)


def test_generated_source_replaces_only_generated_source():
    model = save([node("Relu", "x", "y")], {"x": [1, 4]})
    words = ("compile", model, "--backend", "tvm", "--emit-source", ".")
    Path("model.s").write_text("ret\n")
    assert "would be lost" in run(*words, status=3).stderr
    assert Path("model.s").read_text() == "ret\n"
    assert not Path("model.ll").exists()
    Path("model.s").unlink()
    for _ in range(2):
        run(*words)
