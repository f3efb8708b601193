"""The commands in the README and the manual run, on stand-in models and with tiny budgets."""

import gzip
import json
import re
import shlex
import struct
from pathlib import Path

import numpy as np
import pytest

from infermeter import _executable
from support import ROOT, flags_of, node, noise, run, save

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# These need a GPU, a compiler's minutes, or files of other projects. Only their flags are checked.
ELSEWHERE = re.compile(
    r"tvm|tensorrt|migraphx|cuda|webgpu|--runtime|"
    r"\.(so|engine|mxr|pdmodel|pkl)\b|inference\.json|FOLDER|held\.txt"
)
SMALLER = {r"zoo:\w+": "model.onnx", r"op:suite": "op:add:8:8", r"\b1\.\.\d+": "1..2"}
ONE_CALL = ("--iterations", "1", "--warmup", "0")
BUDGETS = {
    **dict.fromkeys(("bench", "compare", "eval", "predict", "profile"), ONE_CALL),
    **dict.fromkeys(("calibrate", "tune"), ("--time", "1")),
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return re.findall(r"^(?:\./dev run|infermeter) ([^>\n]+)", lines, flags=re.M)


@pytest.fixture(autouse=True)
def stand_ins(in_own_folder):
    weights = {"w": noise(64, 10)}
    Path("base").mkdir()
    for name in ("model", "base/model", "model-1", "model-2", "old", "new", "mnist"):
        batch = int(name[-1]) if name[-1].isdigit() else "N"
        save([node("MatMul", "x w", "y")], {"x": [batch, 64]}, None, weights, path=f"{name}.onnx")
    samples = noise(20, 64)
    labels = (samples @ weights["w"]).argmax(axis=1)
    for name in ("samples", "train", "test"):
        np.savez(name, x=samples, labels=labels)
    for batch in (1, 2):
        Path(f"inputs-{batch}.json").write_text(json.dumps({"x": samples[:batch].tolist()}))
    Path("timings.csv").write_text("op,ms\nrelu:1x64,0.01\n")
    Path("inputs.csv").write_text('name,shape,dtype\nx,"[1,64]",float32\n')
    for name, array in (("images", abs(samples) * 50), ("labels", labels)):
        head = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
        Path(f"{name}.gz").write_bytes(gzip.compress(head + array.astype(np.uint8).tobytes()))


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_run(page):
    for line in commands(page):
        command, *words = shlex.split(line, comments=True)
        assert {word for word in words if word.startswith("--")} <= flags_of(command), line
        if ELSEWHERE.search(line):
            continue
        for pattern, smaller in SMALLER.items():
            words = [re.sub(pattern, smaller, word) for word in words]
        # With so few calls a gate may go any way.
        status = [0, 1, 3] if re.search("--max-(slowdown|latency)", line) else 0
        run(command, *words, *BUDGETS.get(command, []), status=status)


def test_the_python_runs(monkeypatch):
    real = _executable.run

    def briefly(words, variables=None):
        return real([*words, *BUDGETS.get(words[0], [])], variables)

    monkeypatch.setattr(_executable, "run", briefly)
    names = {}
    for block in blocks(ROOT / "docs/python.md", "python"):
        if "torch" not in block:
            exec(block.replace("1..8", "1..2"), names)
    assert all(row.accuracy.top1 > 0.5 for row in names["result"])
