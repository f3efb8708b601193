"""Streaming a list, a generator or a loader of samples to the files of the equivalent arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, GrowingArray, file_in, room_in, save, save_all, to_array
from ._errors import InputError
from ._items import UNNAMED, Input, Reader, fault_in, is_plain, rows_of
from ._values import is_array


class Saved(NamedTuple):
    path: Path
    # The number of samples, where a limit ended the reading.
    cut_at: int | None = None
    # Of the first item.
    batch: int = 1


class Request(NamedTuple):
    flag: str
    folder: Path
    # Asking for them runs the executable, so it waits until they are needed.
    inputs: Callable[[], Sequence[Mapping[str, Any]]]
    limit: int | None = None
    # For labels, the size of the batches in which their samples came.
    batch: int = 1

    @property
    def is_labels(self) -> bool:
        return self.flag.endswith("labels")


def _is_stream(value: Any) -> bool:
    """Whether its items must be read one by one, as opposed to being one array."""
    if isinstance(value, str | bytes | Mapping | set | frozenset) or is_array(value):
        return False
    if isinstance(value, list | tuple):
        first = value[0] if value else 0
        if isinstance(first, list | tuple):
            return isinstance(first, tuple) or not is_plain(first)
        return isinstance(first, Mapping) or getattr(first, "ndim", 0) > 0
    return callable(value) or any(
        hasattr(value, name) for name in ("get_next", "__iter__", "__getitem__")
    )


def _items_of(value: Any) -> Iterable[Any]:
    if hasattr(value, "get_next") and not hasattr(value, "element_spec"):
        return iter(value.get_next, None)  # ONNX Runtime's CalibrationDataReader
    if isinstance(value, Iterable):
        return value
    if hasattr(value, "__getitem__"):
        # A PyTorch Dataset need not raise IndexError at its end.
        return map(value.__getitem__, range(len(value))) if hasattr(value, "__len__") else value
    return _items_of(value()) if callable(value) else [value]


def _side_by_side(columns: Mapping[Any, Any], flag: str) -> Iterator[dict[Any, Any]]:
    end = object()
    streams = {key: iter(_items_of(column)) for key, column in columns.items()}
    while True:
        item = {key: next(stream, end) for key, stream in streams.items()}
        ended = [key for key in item if item[key] is end]
        if len(ended) == len(item):
            return
        if ended:
            raise InputError(f"in {flag}, {ended[0]!r} ends before the others; give each as many")
        yield item


def _label_rows(arrays: Mapping[str, Array], batch: int) -> dict[str, Array]:
    """A list is a batch of labels, unless it is one-hot. A wrong guess shows in their number."""
    if UNNAMED not in arrays:
        return rows_of(arrays, {})
    array = arrays[UNNAMED]
    is_one_hot = array.ndim == 1 and batch == 1 and array.dtype.kind in "biuf"
    is_one_hot = is_one_hot and array.size > 1 and bool(np.isclose(array.sum(), 1))
    return {UNNAMED: array[None] if array.ndim == 0 or is_one_hot else array}


class _Writer:
    def __init__(self, request: Request, limit: int | None, files: ExitStack) -> None:
        self._request, self._closing = request, files
        listed = [] if request.is_labels else request.inputs()
        self._reader = Reader([Input(each) for each in listed])
        self._free_bytes = room_in(request.folder.parent)
        self._last_layout: object = None
        self._last_count = self._last_bytes = 0
        self.limit = limit or sys.maxsize
        self.inputs: dict[str, Input] = {}
        self.files: dict[str, GrowingArray] = {}
        self.count = self.batch = 0

    def _rows(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        if not self.files:
            self.inputs = self._reader.inputs_of(arrays)
        elif arrays.keys() != self.files.keys():
            raise ValueError(
                f"it has the keys {list(arrays)}, where the samples before it have "
                f"{list(self.files)}; give each the same"
            )
        if self._request.is_labels:
            return _label_rows(arrays, self._request.batch)
        return rows_of(arrays, self.inputs)

    def _append(self, key: str, rows: Array) -> None:
        if key not in self.files:
            folder = self._request.folder
            path = file_in(folder, key) if key else folder.with_suffix(".npy")
            self.files[key] = self._closing.enter_context(GrowingArray(path))
        try:
            self.files[key].append(rows)
        except ValueError as error:
            raise fault_in(key, error) from None

    def _add_new_layout(self, arrays: Mapping[str, Array], room: int) -> bool:
        """Return whether the elements were written just as they came."""
        rows = self._rows(arrays)
        self._last_count = min(len(next(iter(rows.values()))), room)
        self._last_bytes = sum(each.nbytes for each in rows.values())
        self.batch = self.batch or self._last_count
        for key, each in rows.items():
            self._append(key, each[:room])
        is_moved = any(each.batch_axis for each in self.inputs.values())
        return not is_moved and all(rows[key].size == arrays[key].size for key in rows)

    def add(self, item: Any) -> None:
        is_bare = self._request.is_labels and not isinstance(item, Mapping)
        arrays = self._reader.arrays({UNNAMED: item} if is_bare else item)
        layout = [(key, array.shape, array.dtype) for key, array in arrays.items()]
        # Most items are like the one before, and working that out again would take the most time.
        if layout == self._last_layout and self.count + self._last_count <= self.limit:
            for key, array in arrays.items():
                self.files[key].append_alike(array, self._last_count)
        else:
            is_direct = self._add_new_layout(arrays, self.limit - self.count)
            self._last_layout = layout if is_direct else None
        self._free_bytes -= self._last_bytes
        if self._free_bytes < 0:
            raise ValueError(
                "there is no room for more in TMPDIR; if the samples never end, cut them with "
                "itertools.islice, or pass calibration_samples"
            )
        self.count += self._last_count


def _as_fed(path: Path, fed: Input) -> None:
    """`inputs` holds an array as the model takes it, where a data set has the samples first."""
    if fed.batch_axis == 0 or not fed.has_rank:
        return
    rows = np.load(path)
    if rows.ndim != len(fed.sample) + 1:
        return
    if fed.batch_axis is not None:
        save(path, np.moveaxis(rows, 0, fed.batch_axis))
    elif all(row.tobytes() == rows[0].tobytes() for row in rows):
        save(path, rows[0])


def _stream(items: Iterable[Any], request: Request, limit: int | None) -> Saved:
    with ExitStack() as files:
        writer = _Writer(request, limit, files)
        for index, item in enumerate(items):
            try:
                writer.add(item)
            except ValueError as error:
                place = f"sample {index} of {request.flag}"
                if index != writer.count:
                    place = f"batch {index} of {request.flag}, from sample {writer.count}"
                raise InputError(f"{place}: {error}") from None
            if writer.count == limit:
                break
    if writer.count == 0:
        raise InputError(f"{request.flag} is empty; a generator can be read only once")
    if request.flag == "inputs":
        for key, fed in writer.inputs.items():
            _as_fed(writer.files[key].path, fed)
    path = writer.files[UNNAMED].path if UNNAMED in writer.files else request.folder
    return Saved(path, limit if writer.count == limit else None, writer.batch)


def _as_columns(value: Any, request: Request) -> Mapping[Any, Any] | None:
    """A tuple has an array for each input, unless it holds what can only be samples."""
    if isinstance(value, tuple) and value and not request.is_labels:
        first = value[0]
        is_sample = isinstance(first, Mapping) or (isinstance(first, tuple) and not is_plain(first))
        return None if is_sample else {f"arr_{place}": part for place, part in enumerate(value)}
    return value if isinstance(value, Mapping) else None


def save_data(value: Any, request: Request) -> Saved:
    """Write data in any form that the package takes, and return what the executable reads."""
    columns = _as_columns(value, request)
    parts = [value] if columns is None else list(columns.values())
    items = _side_by_side(columns, request.flag) if columns else None
    are_lists = all(isinstance(part, list | tuple) for part in parts)
    # What is in memory goes whole, so that calibration picks from it as it would from a file.
    limit = None if are_lists and not request.is_labels else request.limit
    is_lazy = any(_is_stream(part) and not isinstance(part, list | tuple) for part in parts)
    if is_lazy or (columns is None and _is_stream(value)):
        return _stream(items or _items_of(value), request, limit)
    try:
        if columns is not None:
            save_all(request.folder, columns)
            return Saved(request.folder)
        array = to_array(value)
        is_cut = request.is_labels and array.ndim > 0
        save(path := request.folder.with_suffix(".npy"), array[:limit] if is_cut else array)
        return Saved(path)
    except ValueError as error:
        if not are_lists:
            raise InputError(
                f"{request.flag} is neither a file nor an array of numbers: {error}"
            ) from None
    # Read one by one, the lists may prove to be batches, or else the odd sample gets named.
    return _stream(items or value, request, limit)
