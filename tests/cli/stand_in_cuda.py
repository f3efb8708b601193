"""Running the real onnxruntime-gpu wheel on the stand-in in tests/stand_ins/cuda."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from support import RUNTIMES, node, save

WHEEL = RUNTIMES / "onnxruntime-gpu"
STAND_INS = Path(shutil.which("infermeter") or "").parent.parent / "stand_ins"
ON_CUDA = ("--device", "cuda", "--runtime", f"ort={WHEEL}", "--threads", 1)

needs_wheel = pytest.mark.skipif(
    not WHEEL.is_dir(), reason="onnxruntime-gpu is absent; `./dev test` installs it"
)


class StandIn:
    """A GPU scripted by the variables in its README, less their prefixes."""

    def __init__(self, nvml=None, **cuda):
        self.logs = Path(tempfile.mkdtemp(dir=".")).resolve()
        folders = ["cuda"] if nvml is None else ["cuda", "nvml"]
        self.env = {
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(str(STAND_INS / folder) for folder in folders),
            "STAND_IN_CUDA_LOG": str(self.logs),
            **{f"STAND_IN_CUDA_{key.upper()}": str(value) for key, value in cuda.items()},
            **{f"STAND_IN_NVML_{key.upper()}": str(value) for key, value in (nvml or {}).items()},
        }

    def hide(self, library):
        """Keeps it from loading, even on a machine that has it: the loader stops at a bad file."""
        folder = Path(tempfile.mkdtemp(dir=".")).resolve()
        (folder / library).touch()
        self.env["LD_LIBRARY_PATH"] = f"{folder}:{self.env['LD_LIBRARY_PATH']}"
        self.env["CUDA_PATH"] = str(folder)
        return self

    def calls(self):
        """How often each series of steps led up to a wait, in all processes."""
        texts = [path.read_text() for path in self.logs.iterdir()]
        return Counter(
            tuple(steps.splitlines()) for text in texts for steps in text.split("wait\n")
        )

    def steps(self):
        return Counter(
            step for path in self.logs.iterdir() for step in path.read_text().split("\n")
        )


def three_kernels():
    nodes = [node("Neg", "x", "a"), node("Sin", "a", "b"), node("Cos", "b", "y")]
    return save(nodes, {"x": [1, 4]}, {"y": [1, 4]})


def copying(size=4):
    """Its output is right only if every copy arrives, as the stand-in computes nothing else."""
    return save([node("Flatten", "x", "y")], {"x": [1, size, 1]}, {"y": [1, size]})


def with_a_branch_on_the_cpu():
    """The provider has no Clip for int32, and no copy joins that branch to the other."""
    nodes = [node("Flatten", "x", "z"), node("Clip", "k low high", "y")]
    inputs = {"x": [1, 4, 1], "k": (np.int32, [1, 2])}
    outputs = {"z": [1, 4], "y": (np.int32, [1, 2])}
    return save(nodes, inputs, outputs, {"low": np.int32(0), "high": np.int32(500)})
