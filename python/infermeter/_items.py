"""Reading one item of a list, a generator or a loader: a sample, or a batch of them.

Only the model can tell the two apart. Eight rows of four are a batch for an input of Nx4, and one
sample for an input of Nx8x4. What cannot be read raises ValueError.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Array, to_array
from ._values import is_a, is_array

# The key of an item that is just one array.
UNNAMED = ""


def fault_in(key: object, fault: object) -> ValueError:
    return ValueError(f"in {key!r}, {fault}" if key != UNNAMED else str(fault))


def _squeezed(shape: Sequence[Any]) -> list[Any]:
    return [size for size in shape if size != 1]


class Input:
    """One of the `inputs` that `inspect` lists."""

    def __init__(self, listed: Mapping[str, Any]) -> None:
        self.name: str = listed["name"]
        self.batch_axis: int | None = listed.get("batch_axis")
        self.has_rank = listed["dims"] is not None
        dims = listed["dims"] or []
        self.sample = tuple(size for axis, size in enumerate(dims) if axis != self.batch_axis)
        is_fixed = self.has_rank and all(isinstance(size, int) for size in self.sample)
        self.size: int | None = math.prod(self.sample) if is_fixed else None

    def rows(self, array: Array) -> Array:
        """Return its samples along the first axis."""
        has_full_rank = self.has_rank and array.ndim == len(self.sample) + 1
        axis = (self.batch_axis or 0) if has_full_rank else 0
        if self.size is None:
            is_batch = has_full_rank
        else:
            is_batch = array.ndim > 0 and array.shape[axis] * self.size == array.size
        rows = (np.moveaxis(array, axis, 0) if axis else array) if is_batch else array[None]
        if self.size is None or rows.shape[1:] == self.sample:
            return rows
        # Axes of size 1 may come and go from one item to the next.
        is_alike = _squeezed(rows.shape[1:]) == _squeezed(self.sample)
        return rows.reshape(len(rows), *self.sample) if is_alike else rows


def _array_of(value: Any) -> Array:
    if isinstance(value, list | tuple) and value and is_a(value[0], "torch", "Tensor"):
        raise ValueError(
            "a list of tensors could run along the samples or, as a DataLoader makes it of Python "
            "lists, across them; give one tensor"
        )
    try:
        return to_array(value)
    except ValueError as error:
        raise ValueError(f"it is no array of numbers or text: {error}") from None


def _holds_arrays(parts: Sequence[Any]) -> bool:
    return any(isinstance(part, Mapping) or getattr(part, "ndim", 0) > 0 for part in parts)


def is_plain(parts: Sequence[Any]) -> bool:
    """Whether the parts are all numbers, all text, or all lists of one length, as in an array."""

    def kind(part: Any) -> object:
        return len(part) if isinstance(part, list | tuple) else isinstance(part, str) and "text"

    if len(parts) > 2 and all(type(part) is float or type(part) is int for part in parts):
        return True
    return not _holds_arrays(parts) and len({repr(kind(part)) for part in parts}) < 2


class Reader:
    """`inputs` are those that the data may feed, and are empty where the model cannot be read."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = {each.name: each for each in inputs}
        self._only = inputs[0] if len(inputs) == 1 else None

    def _is_one_array(self, item: Sequence[Any]) -> bool:
        count = len(self._inputs)
        if count > 1:
            return is_plain(item) and len(item) not in (count, count + 1)
        if len(item) > 2:
            are_rows = all(map(is_array, item)) and len({np.shape(part) for part in item}) == 1
            return are_rows or is_plain(item)
        size = self._only.size if self._only else None
        is_pair = isinstance(item, tuple) and len(item) == 2 and np.size(item[0]) == size
        return is_plain(item) and not is_pair

    def _in_order(self, parts: Sequence[Any]) -> dict[Any, Any]:
        if not self._inputs:
            return {f"arr_{place}": part for place, part in enumerate(parts)}
        if len(parts) > len(self._inputs) + 1:
            raise ValueError(
                f"it has {len(parts)} parts, but only {', '.join(map(repr, self._inputs))} and a "
                "label can be used; give a dictionary by input name"
            )
        return self._with_label(
            dict(zip(self._inputs, parts, strict=False)), parts, len(self._inputs)
        )

    @staticmethod
    def _with_label(named: dict[Any, Any], parts: Sequence[Any], place: int) -> dict[Any, Any]:
        if len(parts) <= place:
            return named
        if "labels" in named:
            raise ValueError("it has a label, and a key 'labels' too; leave one out")
        return named | {"labels": parts[place]}

    def _named(self, item: Any) -> Mapping[Any, Any]:
        if isinstance(item, Mapping):
            return item
        if not isinstance(item, list | tuple) or not item:
            return {UNNAMED: item}
        first = item[0]
        if len(item) <= 2 and isinstance(first, Mapping):
            return self._with_label(dict(first), item, 1)
        is_group = isinstance(first, tuple) or (isinstance(first, list) and _holds_arrays(first))
        if len(item) == 2 and is_group and len(first) == len(self._inputs):
            return self._with_label(self._in_order(first), item, 1)
        return {UNNAMED: item} if self._is_one_array(item) else self._in_order(item)

    def inputs_of(self, arrays: Mapping[str, Array]) -> dict[str, Input]:
        """By key. A model's only input takes an array of any name, and labels are the smaller."""
        found = {key: self._inputs[key] for key in arrays if key in self._inputs}
        if found or self._only is None:
            return found
        numbers = [key for key in arrays if arrays[key].dtype.kind not in "SU"]
        return {max(numbers or arrays, key=lambda key: arrays[key].size): self._only}

    def arrays(self, item: Any) -> dict[str, Array]:
        arrays = {}
        for key, value in self._named(item).items():
            try:
                arrays[str(key)] = _array_of(value)
            except ValueError as error:
                raise fault_in(key, error) from None
        if not arrays:
            raise ValueError("it is empty")
        return arrays


def rows_of(arrays: Mapping[str, Array], inputs: Mapping[str, Input]) -> dict[str, Array]:
    """Return each array with the item's samples along its first axis."""
    rows = {key: each.rows(arrays[key]) for key, each in inputs.items()}
    count = next((len(each) for each in rows.values() if len(each) != 1), 1)
    for key, array in arrays.items():
        if key not in inputs:
            rows[key] = array if inputs and array.shape[:1] == (count,) else array[None]
        elif inputs[key].batch_axis is None and len(rows[key]) == 1:
            rows[key] = rows[key].repeat(count, axis=0)
        if len(rows[key]) != count:
            longest = next(other for other in inputs if len(rows[other]) == count)
            raise ValueError(
                f"{longest!r}, of shape {arrays[longest].shape}, is a batch of {count} for this "
                f"model, but {key!r} has the shape {array.shape}; give each the same number of "
                "samples"
            )
    return rows
