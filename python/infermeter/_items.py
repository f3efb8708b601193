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
# As many as an image with transparency has.
MOST_CHANNELS = 4
LABEL_TITLES = {"label", "labels", "target", "targets"}

_PAIR_OR_BATCH = (
    "a list of two that are alike could be a batch, or inputs and their label; make a batch one "
    "array with np.stack, and a pair a tuple"
)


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
        self._has_had_batch = False

    def has_full_rank(self, array: Array) -> bool:
        return self.has_rank and np.ndim(array) == len(self.sample) + 1

    def fits(self, shape: Sequence[int]) -> bool:
        """Whether that is the very shape of one sample."""
        return len(shape) == len(self.sample) and all(
            size == wanted or not isinstance(wanted, int)
            for size, wanted in zip(shape, self.sample, strict=True)
        )

    def batch_axis_in(self, array: Array) -> int | None:
        """None unless it has the shape of a batch."""
        if self.has_full_rank(array):
            axis = self.batch_axis or 0
            return (
                axis if self.size is None or array.shape[axis] * self.size == array.size else None
            )
        is_batch = self.size is not None and array.ndim > 0 and len(array) * self.size == array.size
        return 0 if is_batch and len(array) != 1 else None

    def _check_batch(self, array: Array) -> None:
        """For Nx1x28x28, 64x28x28 is a batch, but 3x28x28 is as likely to be a colour image."""
        if self.has_full_rank(array) or self.size == 1 or self.batch_axis:
            return
        self._has_had_batch |= len(array) > MOST_CHANNELS or array.ndim > max(len(self.sample), 3)
        if len(array) > 1 and not self._has_had_batch:
            raise ValueError(
                f"the shape {array.shape} could be a batch or one sample with {len(array)} "
                f"channels, and a sample of {self.name!r} is {self.sample}; give a sample that "
                f"shape, or a batch the shape {(len(array), *self.sample)}"
            )

    def rows(self, array: Array) -> Array:
        """Return its samples along the first axis."""
        axis = self.batch_axis_in(array)
        if axis is not None:
            self._check_batch(array)
        rows = array[None] if axis is None else np.moveaxis(array, axis, 0)
        if self.size is None or rows.shape[1:] == self.sample:
            return rows
        # Axes of size 1 may come and go from one item to the next.
        is_alike = _squeezed(rows.shape[1:]) == _squeezed(self.sample)
        return rows.reshape(len(rows), *self.sample) if is_alike else rows


def _array_of(value: Any) -> Array:
    if isinstance(value, list | tuple) and value and is_a(value[0], "torch", "Tensor"):
        raise ValueError(
            "a list of tensors could run along the samples or, as a DataLoader makes it of Python "
            "lists, across them; give one tensor, or if they are parts, a dictionary "
            "by input name"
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


def _is_group(part: Any) -> bool:
    return isinstance(part, tuple) or (isinstance(part, list) and _holds_arrays(part))


def is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


class Reader:
    """`inputs` are those that the data may feed, and are empty where the model cannot be read."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = {each.name: each for each in inputs}
        self._only = inputs[0] if len(inputs) == 1 else None
        # The first list of arrays settles it, since a last batch may be of any size.
        self._lists_are_arrays: bool | None = None

    def _is_list_of_rows(self, item: Sequence[Any]) -> bool:
        """Whether a list of arrays is to be stacked, as opposed to being inputs and a label."""
        if len(item) < 2 or not all(map(is_array, item)):
            return False
        first, *others = map(_array_of, item)
        if len(item) > 2:
            return all((each.shape, each.dtype) == (first.shape, first.dtype) for each in others)
        if (only := self._only) is None:
            return False
        (second,) = others
        is_alike = first.shape == second.shape or (only.size is None and first.ndim == second.ndim)
        # A loader gives its pairs as lists, but of batches.
        axis = only.batch_axis_in(first)
        is_batch = axis is not None and (first.shape[axis] > 1 or is_a(item[0], "torch", "Tensor"))
        if is_alike and first.dtype.kind == second.dtype.kind and not is_batch:
            raise ValueError(_PAIR_OR_BATCH)
        return False

    def _is_one_array(self, item: Sequence[Any]) -> bool:
        count = len(self._inputs)
        if count > 1:
            return is_plain(item) and len(item) not in (count, count + 1)
        if isinstance(item, tuple):
            if not is_plain(item) or self._only is None:
                return is_plain(item)
            first = _array_of(item[0])
            return first.size != self._only.size and not self._only.fits(first.shape)
        if is_plain(item):
            return True
        if self._lists_are_arrays is None:
            self._lists_are_arrays = self._is_list_of_rows(item)
        return self._lists_are_arrays

    def by_field(self, item: Any) -> dict[Any, Any] | None:
        """A named tuple as a dictionary, or None where its names say nothing against its order."""
        named = item._asdict()
        *fields, last = named
        if self._inputs and set(fields) == self._inputs.keys():
            return self._with_label({key: named[key] for key in fields}, item, len(fields))
        names_an_input = not self._inputs or not self._inputs.keys().isdisjoint([*fields, last])
        return named if names_an_input or LABEL_TITLES & set(map(str.lower, fields)) else None

    def _in_order(self, parts: Sequence[Any]) -> dict[Any, Any]:
        if not self._inputs:
            return {f"arr_{place}": part for place, part in enumerate(parts)}
        if len(parts) > len(self._inputs) + 1:
            raise ValueError(
                f"it has {len(parts)} parts, but only {', '.join(map(repr, self._inputs))} and a "
                "label can be used; give a dictionary by input name, or if it is a batch, make it "
                "one array with np.stack"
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
        if is_named_tuple(item) and (named := self.by_field(item)):
            return named
        first = item[0]
        is_two_groups = isinstance(item, list) and len(item) == 2 and all(map(_is_group, item))
        if is_two_groups and _holds_arrays(item[1]) and len(item[1]) == len(first):
            raise ValueError(_PAIR_OR_BATCH)
        if len(item) <= 2 and is_named_tuple(first):
            first = self.by_field(first) or first
        if len(item) <= 2 and isinstance(first, Mapping):
            return self._with_label(dict(first), item, 1)
        if len(item) == 2 and _is_group(first) and len(first) == len(self._inputs):
            return self._with_label(self._in_order(first), item, 1)
        return {UNNAMED: item} if self._is_one_array(item) else self._in_order(item)

    def inputs_of(self, arrays: Mapping[str, Array]) -> dict[str, Input]:
        """By key. A model's only input takes an array of any name, and labels are the smaller."""
        known = {f"arr_{place}": each for place, each in enumerate(self._inputs.values())}
        known |= self._inputs
        found = {key: known[key] for key in arrays if key in known}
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
    for key, each in inputs.items():
        # The executable would join the numbers of several items, such as those of `enumerate`.
        if len(arrays) > 1 and arrays[key].ndim == 0 and (each.size or 1) > 1:
            raise ValueError(
                f"{each.name!r} gets one number, but a sample of it is {each.sample}; give it an "
                "array of that shape, and put the inputs before the label"
            )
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
