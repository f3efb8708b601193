"""Tensors on an NVIDIA GPU, and the copies that surround a call."""

import ctypes
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import GPU, PINNED, STATE, TRANSFERS

Array = np.ndarray[Any, Any]
Step = Callable[[], object]
TO_DEVICE, TO_HOST, WITHIN_DEVICE = 1, 2, 3
NON_BLOCKING = 1


class Stream:
    """A CUDA stream. Its memory lasts as long as the process."""

    def __init__(self, cudart: ctypes.CDLL) -> None:
        self.cudart = cudart
        cudart.cudaGetErrorString.restype = ctypes.c_char_p
        self.step("cudaSetDevice", GPU)()
        self.handle = self.create("cudaStreamCreateWithFlags", NON_BLOCKING)
        self.wait = self.step("cudaStreamSynchronize", ctypes.c_void_p(self.handle))

    def check(self, status: Any, function: Any, _arguments: object) -> Any:
        if status:
            reason = self.cudart.cudaGetErrorString(status).decode()
            raise RuntimeError(f"{function.__name__} failed on GPU {GPU}: {reason}")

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
        if not (TRANSFERS and PINNED and size):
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
        self.stream = stream
        self.inputs: dict[str, Buffer] = {}
        self.outputs: dict[str, Buffer] = {}
        self.rooms: dict[str, Array] = {}
        for name, array in inputs.items():
            host = stream.host_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
            host[...] = array
            inputs[name] = host
            address = stream.device_bytes(host.nbytes)
            self.inputs[name] = Buffer(stream, address, host, TRANSFERS and name not in STATE)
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
            is_transferred = TRANSFERS and name not in STATE.values()
            self.outputs[name] = Buffer(self.stream, address, host, is_transferred)
        self.after[:] = [each.download for each in self.outputs.values() if each.is_transferred]
        for name in STATE.keys() & self.inputs.keys():
            to, source = self.inputs[name], self.outputs[STATE[name]].address
            if source != to.address:
                self.after += [self.stream.copy(to.address, source, to.host.nbytes, WITHIN_DEVICE)]
        self.after += [self.stream.wait]
