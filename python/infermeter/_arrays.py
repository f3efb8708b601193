"""Writing arrays where the executable can map them: one `.npy` file each, in a folder."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ._values import is_a

Array: TypeAlias = "np.ndarray[Any, Any]"

# Room for the longest header, so that it can be written last.
HEADER_BYTES = 1024
PIECE_BYTES = 1 << 22


def to_array(value: Any) -> Array:
    """Raise ValueError for what is no array of numbers or of text."""
    if type(value) is not np.ndarray and is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().to_dense()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    elif isinstance(value, list | tuple) and value and is_a(value[0], "torch", "Tensor"):
        value = list(map(to_array, value))
    array = np.asarray(value)
    if array.dtype.kind in "biufSU":
        return array
    if array.size == 0 or all(isinstance(item, str) for item in array.flat):
        return array.astype(str)
    for each in array.flat:
        if not isinstance(each, int | float | np.integer | np.floating | np.bool_):
            raise ValueError(f"it holds a {type(each).__name__}")
    # Numbers held as objects, as in a data frame whose columns differ in type.
    array = np.array(array.tolist())
    if array.dtype.kind not in "biuf":
        raise ValueError("it holds a number that no type of 64 bits can hold")
    return array


def file_in(folder: Path, name: object) -> Path:
    folder.mkdir(exist_ok=True)
    return folder / (str(name).replace("%", "%25").replace("/", "%2F") + ".npy")


def save(path: Path, value: Any) -> None:
    array = to_array(value)
    if array.ndim == 0 or array.flags.c_contiguous:
        np.save(path, array)
        return
    # NumPy would write a strided array one element at a time.
    with GrowingArray(path) as file:
        file.append_in_pieces(array)


def save_all(folder: Path, arrays: Mapping[Any, Any]) -> None:
    for name, value in arrays.items():
        save(file_in(folder, name), value)


class GrowingArray:
    """An `.npy` file that takes a few rows at a time, and holds none of them in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._start(None, ())

    def _start(self, dtype: np.dtype[Any] | None, row_shape: tuple[int, ...]) -> None:
        self._dtype, self._row_shape, self._rows = dtype, row_shape, 0
        self._file = self.path.open("wb", buffering=1 << 16)
        self._file.seek(HEADER_BYTES)

    def append(self, rows: Array) -> None:
        """Raise ValueError if they are unlike the earlier rows."""
        if self._dtype is None:
            self._dtype, self._row_shape = rows.dtype, rows.shape[1:]
        if rows.shape[1:] != self._row_shape:
            raise ValueError(
                f"its shape is {rows.shape[1:]}, where the samples before it have "
                f"{self._row_shape}; pad or cut them to one shape"
            )
        if rows.dtype != self._dtype:
            self._widen_for(self._dtype, rows.dtype)
        self._file.write(np.ascontiguousarray(rows, self._dtype).data)
        self._rows += len(rows)

    def append_alike(self, array: Array, rows: int) -> None:
        """The same with no checks, for the elements of rows like the last ones."""
        self._file.write(array.astype(self._dtype, copy=False).tobytes())
        self._rows += rows

    def append_in_pieces(self, rows: Array) -> None:
        step = max(PIECE_BYTES // max(rows[:1].nbytes, 1), 1)
        for start in range(0, len(rows), step):
            self.append(rows[start : start + step])

    def _widen_for(self, old: np.dtype[Any], new: np.dtype[Any]) -> None:
        """Give the file the type that `np.stack` would, as when 0.5 follows whole numbers."""
        if (old.kind in "SU") != (new.kind in "SU"):
            raise ValueError("text and numbers are mixed; give every sample the same type")
        wide = np.promote_types(old, new)
        if wide == old:
            return
        if wide.kind in "SU":
            # Room to spare keeps ever longer texts from rewriting the file each time.
            wide = np.dtype((wide.kind, 2 * wide.itemsize // (4 if wide.kind == "U" else 1)))
        self.close()
        narrow = self.path.rename(self.path.with_suffix(".narrow"))
        self._start(wide, self._row_shape)
        self.append_in_pieces(np.load(narrow, mmap_mode="r"))
        narrow.unlink()

    def close(self) -> None:
        descr = np.dtype(self._dtype).str
        shape = (self._rows, *self._row_shape)
        header = repr({"descr": descr, "fortran_order": False, "shape": shape})
        start = np.lib.format.magic(1, 0) + (HEADER_BYTES - 10).to_bytes(2, "little")
        with self._file:
            self._file.seek(0)
            self._file.write((start + header.encode()).ljust(HEADER_BYTES - 1) + b"\n")

    def __enter__(self) -> GrowingArray:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def room_in(folder: Path) -> float:
    """The bytes that may be written there, by the executable's rule for unpacked data."""
    return 0.9 * shutil.disk_usage(folder).free
