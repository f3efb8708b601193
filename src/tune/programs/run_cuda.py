"""Tensors on an NVIDIA GPU, and the copies that surround a call."""

import ctypes
import math
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from run_support import Array, Step, Tuned

TO_DEVICE, TO_HOST, WITHIN_DEVICE = 1, 2, 3
NON_BLOCKING = 1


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


class Stream:
    """A CUDA stream. Its memory lasts as long as the process."""

    def __init__(self, tuned: Tuned, cudart: ctypes.CDLL) -> None:
        self.tuned, self.cudart, self.gpu = tuned, cudart, tuned.gpu["index"]
        cudart.cudaGetErrorString.restype = ctypes.c_char_p
        self.step("cudaSetDevice", self.gpu)()
        self.handle = self.create("cudaStreamCreateWithFlags", NON_BLOCKING)
        self.wait = self.step("cudaStreamSynchronize", ctypes.c_void_p(self.handle))

    def check(self, status: Any, function: Any, _arguments: object) -> Any:
        if status:
            reason = self.cudart.cudaGetErrorString(status).decode()
            raise RuntimeError(f"{function.__name__} failed on GPU {self.gpu}: {reason}")

    def step(self, name: str, *arguments: object) -> Step:
        """A call of CUDA's with its arguments ready, so that making it costs little."""
        function = self.cudart[name]
        function.errcheck = self.check
        return partial(function, *arguments)

    def create(self, name: str, *arguments: object) -> int:
        made = ctypes.c_void_p()
        self.step(name, ctypes.byref(made), *arguments)()
        return made.value or 0

    def copy(self, to: int, source: int, size: int, kind: int) -> Step:
        pointer = ctypes.c_void_p
        where = pointer(to), pointer(source), ctypes.c_size_t(size)
        return self.step("cudaMemcpyAsync", *where, kind, pointer(self.handle))

    def device_bytes(self, size: int) -> int:
        return self.create("cudaMalloc", ctypes.c_size_t(max(size, 1)))

    def host_bytes(self, size: int) -> Array:
        if not (self.tuned.transfers and self.tuned.gpu["pinned"] and size):
            return np.empty(size, np.uint8)
        address = self.create("cudaHostAlloc", ctypes.c_size_t(size), 0)
        return np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)


class Buffer:
    """A tensor on the GPU, with its copy on the host."""

    def __init__(self, stream: Stream, address: int, host: Array, is_transferred: bool) -> None:
        self.stream, self.address, self.host = stream, address, host
        self.is_transferred = is_transferred
        self.upload = stream.copy(address, host.ctypes.data, host.nbytes, TO_DEVICE)
        self.download = stream.copy(host.ctypes.data, address, host.nbytes, TO_HOST)

    def numpy(self) -> Array:
        """The values, which the next call may write over."""
        if not self.is_transferred:
            self.download()
            self.stream.wait()
        return self.host


class Buffers:
    """Those of one stream. `before` and `after` are the steps on each side of the model's run."""

    def __init__(self, stream: Stream, inputs: dict[str, Array]) -> None:
        self.stream, self.state, self.transfers = stream, stream.tuned.state, stream.tuned.transfers
        self.inputs: dict[str, Buffer] = {}
        self.outputs: dict[str, Buffer] = {}
        self.rooms: dict[str, Array] = {}
        for name, array in inputs.items():
            host = stream.host_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
            host[...] = array
            inputs[name] = host
            address = stream.device_bytes(host.nbytes)
            is_transferred = self.transfers and name not in self.state
            self.inputs[name] = Buffer(stream, address, host, is_transferred)
            self.inputs[name].upload()
        stream.wait()
        self.before = [each.upload for each in self.inputs.values() if each.is_transferred]
        self.after: list[Step] = []

    def set_outputs(self, outputs: dict[str, tuple[int, Any, list[int]]]) -> None:
        """Takes each output's address on the GPU, NumPy type and shape."""
        for name, (address, dtype, shape) in outputs.items():
            size = np.dtype(dtype).itemsize * math.prod(shape)
            room = self.rooms.get(name)
            if room is None or room.size < size:
                room = self.rooms[name] = self.stream.host_bytes(size if room is None else 2 * size)
            host = room[:size].view(dtype).reshape(shape)
            is_transferred = self.transfers and name not in self.state.values()
            self.outputs[name] = Buffer(self.stream, address, host, is_transferred)
        self.after[:] = [each.download for each in self.outputs.values() if each.is_transferred]
        for name in self.state.keys() & self.inputs.keys():
            to, made = self.inputs[name], self.outputs[self.state[name]]
            if made.host.nbytes != to.host.nbytes:
                shapes = f"from {to.host.shape} to {made.host.shape}"
                raise ValueError(f"the state {name!r} goes {shapes}, and its buffer cannot follow")
            source = made.address
            if source != to.address:
                self.after += [self.stream.copy(to.address, source, to.host.nbytes, WITHIN_DEVICE)]
        self.after += [self.stream.wait]
