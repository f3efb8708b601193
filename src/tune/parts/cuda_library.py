"""The CUDA runtime, for a runtime that does not say which one it uses."""

import ctypes
import sys
from pathlib import Path


def load_cudart(*majors: int) -> ctypes.CDLL:
    """The first of these versions that NVIDIA's wheels or the system have."""
    for name in (f"libcudart.so.{major}" for major in majors):
        in_wheels = [path for each in sys.path for path in Path(each).glob(f"nvidia/*/lib/{name}")]
        for path in [*in_wheels, name]:
            try:
                return ctypes.CDLL(str(path))
            except OSError:
                continue
    raise RuntimeError("there is no CUDA runtime; run `pip install nvidia-cuda-runtime`")
