"""Compile one ONNX model with TVM, whose importer exists only in Python.

Usage: main.py REQUEST.json REPLY.json

The reply holds a `refusal`, or the `description` of what was built.
"""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from request import RefusalError, Request, require


def prefer_packages(folder: str) -> None:
    """Make this process and the tuner's workers import the TVM that is in the folder."""
    wanted = Path(folder, "tvm", "__init__.py")
    found = find_spec("tvm")
    if wanted.exists() and not (found and found.origin and wanted.samefile(found.origin)):
        sys.path.insert(1, folder)
        paths = [folder, os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def prepare_cuda(index: int) -> None:
    # The tuner measures on the first device that it sees.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    listed = visible.split(",")[index : index + 1] if visible else [str(index)]
    os.environ["CUDA_VISIBLE_DEVICES"] = "".join(listed)
    # Left to itself TVM passes --use_fast_math, which is not true fp32.
    os.environ["TVM_CUDA_NVCC_NO_FAST_MATH"] = "1"
    os.environ.setdefault("TVM_CUDA_COMPILE_MODE", "nvcc")
    if os.environ["TVM_CUDA_COMPILE_MODE"] == "nvcc" and not shutil.which("nvcc"):
        raise RefusalError("TVM needs nvcc for CUDA; install the CUDA toolkit and put it on PATH")


def answer(request: Request) -> dict[str, object]:
    prefer_packages(request.packages)
    require("compiling with TVM", {"tvm": "apache-tvm", "onnx": "onnx"})
    if request.trials:
        tuner = {"xgboost": "xgboost-cpu", "psutil": "psutil", "cloudpickle": "cloudpickle"}
        require("tuning with MetaSchedule", tuner)
    if request.device == "cuda" and request.library:
        prepare_cuda(request.gpu_index)
    elif request.device == "cuda":
        # Stop at the source, even where TVM could go on to a binary.
        os.environ["TVM_COMPILE_FORCE_FALLBACK"] = "1"

    # This imports TVM, which must wait for the steps above.
    from building import build

    return build(request)


def main(request_file: str, reply_file: str) -> None:
    request = Request(**json.loads(Path(request_file).read_bytes()))
    reply: dict[str, object]
    try:
        reply = {"description": answer(request)}
    except RefusalError as refusal:
        reply = {"refusal": str(refusal)}
    Path(reply_file).write_text(json.dumps(reply))


if __name__ == "__main__":
    main(*sys.argv[1:])
