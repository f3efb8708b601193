"""Streaming a list, a generator or a loader of samples to the files of the equivalent arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, GrowingArray, file_in, room_in, save, save_all, to_array
from ._errors import InputError
from ._items import UNNAMED, Input, Reader, fault_in, is_named_tuple, is_plain, rows_of
from ._values import is_array

# The numbers to read ahead in labels, to tell one-hot rows from batches.
LOOK_AHEAD = 1 << 12


class Saved(NamedTuple):
    path: Path
    # The number of samples, where a limit ended the reading.
    cut_at: int | None = None
    # Their number, where they came one by one and to their end.
    samples: int | None = None


class Request(NamedTuple):
    flag: str
    folder: Path
    # Asking for them runs the executable, so it waits until they are needed.
    inputs: Callable[[], Sequence[Mapping[str, Any]]]
    limit: int | None = None
    # For labels, the number of their samples, if that is known.
    samples: int | None = None

    @property
    def is_labels(self) -> bool:
        return self.flag.endswith("labels")

    def reader(self) -> Reader:
        return Reader([] if self.is_labels else [Input(each) for each in self.inputs()])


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


def _is_single(value: Any) -> bool:
    return isinstance(value, int | float | str | None) or getattr(value, "ndim", None) == 0


def _items_of(value: Any) -> Iterable[Any]:
    if _is_single(value):
        return [value]
    if hasattr(value, "get_next") and not hasattr(value, "element_spec"):
        return iter(value.get_next, None)  # ONNX Runtime's CalibrationDataReader
    if isinstance(value, Iterable):
        return value
    if hasattr(value, "__getitem__"):
        # A PyTorch Dataset need not raise IndexError at its end.
        return map(value.__getitem__, range(len(value))) if hasattr(value, "__len__") else value
    return _items_of(value()) if callable(value) else [value]


def _side_by_side(columns: Mapping[Any, Any], flag: str) -> Iterator[dict[Any, Any]]:
    """A single value goes with every item."""
    end = object()
    streams = {key: iter(_items_of(each)) for key, each in columns.items() if not _is_single(each)}
    while True:
        item = {**columns, **{key: next(stream, end) for key, stream in streams.items()}}
        ended = [key for key in item if item[key] is end]
        if len(ended) == len(streams):
            return
        if ended:
            raise InputError(f"in {flag}, {ended[0]!r} ends before the others; give each as many")
        yield item


def _as_one_hot(item: Any) -> Array | None:
    with suppress(ValueError):
        row = to_array(item)
        if row.ndim == 1 and row.size > 1 and row.dtype.kind in "biuf" and np.isclose(row.sum(), 1):
            return row.copy()
    return None


def _find_one_hot(labels: Iterable[Any], count: int | None) -> tuple[Iterable[Any], bool]:
    """Return them, and whether they are one-hot rows, which a batch of 0s and 1s can look like."""
    items, rows, size = iter(labels), list[Array](), 0
    for item in items:
        if (row := _as_one_hot(item)) is None:
            return chain(rows, [item], items), False
        rows.append(row)
        size += row.size
        if size > (count or LOOK_AHEAD):
            break
    return chain(rows, items), size != count


def _label_rows(arrays: Mapping[str, Array], are_one_hot: bool) -> dict[str, Array]:
    """A list is a batch of labels, unless it is one-hot. A wrong guess shows in their number."""
    if UNNAMED not in arrays:
        return rows_of(arrays, {})
    array = arrays[UNNAMED]
    is_one = array.ndim == 0 or (are_one_hot and array.ndim == 1)
    return {UNNAMED: array[None] if is_one else array}


class _Writer:
    def __init__(self, request: Request, limit: int | None, files: ExitStack) -> None:
        self._request, self._closing = request, files
        self._reader = request.reader()
        self.are_one_hot = False
        self._free_bytes = room_in(request.folder.parent)
        self._last_layout: object = None
        self._last_count = self._last_bytes = 0
        self.limit = limit or sys.maxsize
        self.inputs: dict[str, Input] = {}
        self.files: dict[str, GrowingArray] = {}
        self.count = 0

    def _rows(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        if not self.files:
            self.inputs = self._reader.inputs_of(arrays)
        elif arrays.keys() != self.files.keys():
            raise ValueError(
                f"it has the keys {list(arrays)}, where the samples before it have "
                f"{list(self.files)}; give each the same"
            )
        if self._request.is_labels:
            return _label_rows(arrays, self.are_one_hot)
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
    if not fed.fits(rows.shape[1:]):
        # They are no samples, but may be the slices of one array, such as its time steps.
        return
    if fed.batch_axis is not None:
        save(path, np.moveaxis(rows, 0, fed.batch_axis))
    elif all(row.tobytes() == rows[0].tobytes() for row in rows):
        save(path, rows[0])


def _stream(items: Iterable[Any], request: Request, limit: int | None) -> Saved:
    with ExitStack() as files:
        writer = _Writer(request, limit, files)
        if request.is_labels:
            items, writer.are_one_hot = _find_one_hot(items, request.samples)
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
    return Saved(path, cut_at=limit) if writer.count == limit else Saved(path, samples=writer.count)


def _as_columns(value: Any, request: Request) -> Mapping[Any, Any] | None:
    """A tuple has an array for each input, unless it holds what can only be samples."""
    if isinstance(value, tuple) and value and not request.is_labels:
        if is_named_tuple(value) and (named := request.reader().by_field(value)):
            return named
        first = value[0]
        is_sample = isinstance(first, Mapping) or is_named_tuple(first)
        is_sample = is_sample or (isinstance(first, tuple) and not is_plain(first))
        return None if is_sample else {f"arr_{place}": part for place, part in enumerate(value)}
    return value if isinstance(value, Mapping) else None


def _lists_batches(columns: Mapping[Any, Any], request: Request) -> bool:
    """Whether an input has a list of batches, which must be joined and not stacked."""
    lists = {key: each for key, each in columns.items() if isinstance(each, list | tuple)}
    if not any(map(_is_stream, lists.values())):
        return False
    with suppress(ValueError):
        firsts = {str(key): to_array(each[0]) for key, each in lists.items() if each}
        inputs = request.reader().inputs_of(firsts)
        return any(each.batch_axis_in(firsts[key]) is not None for key, each in inputs.items())
    return False


def save_data(value: Any, request: Request) -> Saved:
    """Write data in any form that the package takes, and return what the executable reads."""
    columns = _as_columns(value, request)
    parts = [value] if columns is None else list(columns.values())
    items = _side_by_side(columns, request.flag) if columns else None
    are_lists = all(isinstance(part, list | tuple) for part in parts)
    # What is in memory goes whole, so that calibration picks from it as it would from a file.
    limit = None if are_lists and not request.is_labels else request.limit
    is_lazy = any(_is_stream(part) and not isinstance(part, list | tuple) for part in parts)
    if is_lazy or (_is_stream(value) if columns is None else _lists_batches(columns, request)):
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
