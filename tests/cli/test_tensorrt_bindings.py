"""Our declarations of TensorRT agree with NVIDIA's own Python bindings, of both major versions."""

import json
import re
import sys

import numpy as np
import pytest

from support import ROOT, RUNTIMES, node, run, save
from tensorrt_stand_in import ELEVEN, TEN, install

DECLARATIONS = (ROOT / "src/backends/tensorrt/declarations.hpp").read_text()


def declared_slots(column):
    """By `Class.method`. Column 0 is that of TensorRT 10, and 1 that of 11."""
    slots = {}
    for kind, body in re.findall(r"^struct (\w+) : \w+ \{(.*?)^\};", DECLARATIONS, re.M | re.S):
        for name, *numbers in re.findall(r" (\w+)\{+(\d+), (\d+)\}+;", body):
            slots[f"{kind}.{name}"] = int(numbers[column])
    assert len(slots) == len(re.findall(r"static constexpr", DECLARATIONS))
    return slots


@pytest.mark.parametrize(("major", "version"), [(10, TEN), (11, ELEVEN)])
def test_the_bindings_reach_every_declared_slot(major, version, monkeypatch):
    bindings = RUNTIMES / f"tensorrt-{major}"
    if not bindings.is_dir():
        pytest.skip(f"NVIDIA's bindings of TensorRT {major} are absent; ./dev test installs them")
    install(monkeypatch, version)
    nodes = [node("Relu", "x", "y"), node("NonZero", "x", "where")]
    save(nodes, {"x": ["N", 2]}, {"y": ["N", 2], "where": (np.int64, [2, "found"])})
    refused = [node("Relu", "x", "a"), node("Sin", "a", "y", name="odd")]
    save(refused, {"x": [1, 2]}, path="refused.onnx")
    monkeypatch.setenv("PYTHONPATH", str(bindings))

    done = run(ROOT / "tests/stand_ins/tensorrt/drive_bindings.py", major, program=sys.executable)
    seen = json.loads(done.stdout.splitlines()[-1])

    declared = declared_slots(major - 10)
    deleter = declared.pop("Wrapper.deleter")
    owned = "Builder Config Context Engine HostMemory Inspector Network Runtime"
    assert seen["slots"] == declared | {f"{kind}.deleter": deleter for kind in owned.split()}
    if major == 10:
        (bit,) = re.findall(r"strongly_typed\{1U << (\d+)U", DECLARATIONS)
        assert seen["strongly_typed"] == 1 << int(bit)
