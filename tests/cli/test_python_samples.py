"""Data as lists, generators and loaders gives what the same arrays give from a file."""

import itertools
import tracemalloc
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from onnxruntime.quantization import CalibrationDataReader
from torch.utils.data import DataLoader, Dataset, TensorDataset

import infermeter
from infermeter._arguments import staging
from support import fed, identity, node, noise, save

FAST = {"iterations": 1, "warmup": 0, "threads": 1}
X, Z = noise(10, 4), noise(10, 4, seed=1)
Y = X.argmax(axis=1)
Y[:3] = (Y[:3] + 1) % 4


def batches(*arrays, size=4):
    return [[each[at : at + size] for each in arrays] for at in range(0, len(arrays[0]), size)]


def staged(model, flag, value, **options):
    """The arrays that the executable would be given."""
    with staging() as stage:
        stage.models([model])
        words = stage.flags({flag: value, **options})
        path = Path(words[0].partition("=")[2])
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return {each.stem if path.is_dir() else "": np.load(each) for each in files}


def assert_holds(got, want):
    assert got.keys() == want.keys()
    for key, array in want.items():
        assert got[key].shape == np.shape(array), key
        assert np.array_equal(got[key], array), key


class Reader(CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


class Pairs(Dataset):
    def __len__(self):
        return len(X)

    def __getitem__(self, index):
        return torch.tensor(X[index % len(X)], requires_grad=True), int(Y[index % len(X)])


def pairs():
    return zip(X, Y, strict=True)


LABELLED = {
    "dictionaries": lambda: [{"x": x, "labels": y} for x, y in pairs()],
    "a tuple of them": lambda: tuple({"labels": y, "x": x} for x, y in pairs()),
    "batches of one": lambda: ({"x": x, "labels": y} for x, y in batches(X, Y, size=1)),
    "a smaller last batch": lambda: [{"x": x, "labels": y} for x, y in batches(X, Y)],
    "a last batch of one": lambda: batches(X, Y, size=3),
    "batches as long as a sample": lambda: [
        *batches(X[:8], Y[:8]),
        *zip(X[8:], Y[8:], strict=True),
    ],
    "pairs": pairs,
    "pairs of lists": lambda: list(zip(X.tolist(), Y.tolist(), strict=True)),
    "pairs of a dictionary": lambda: (({"x": x[None]}, int(y)) for x, y in pairs()),
    "a loader": lambda: DataLoader(TensorDataset(torch.tensor(X), torch.tensor(Y)), batch_size=4),
    "a data set": Pairs,
    "a reader": lambda: Reader({"x": x[None], "labels": y} for x, y in pairs()),
    "a function": lambda: pairs,
    "a generator for each key": lambda: {"x": iter(X), "labels": Y},
}


@pytest.mark.parametrize("form", LABELLED)
def test_each_form_gives_the_same_arrays(form):
    assert_holds(staged(identity(), "data", LABELLED[form]()), {"x": X, "labels": Y})


def test_the_score_is_that_of_the_file():
    np.savez("data.npz", x=X, labels=Y)
    (want,) = infermeter.evaluate(identity(), "data.npz", **FAST)
    assert want.accuracy.correct == 7
    other_names = ({"image": x, "label": y} for x, y in batches(X, Y))
    apart = [x for (x,) in batches(X)], (y for (y,) in batches(Y))
    for data in ([LABELLED["a loader"]()], [other_names], apart):
        assert infermeter.evaluate(identity(), *data, **FAST)[0].accuracy == want.accuracy


def test_the_model_says_whether_an_item_is_a_batch():
    items = [{"x": each} for each in X.reshape(5, 2, 4)]
    assert staged(identity(shape=("N", 4)), "data", items)["x"].shape == (10, 4)
    assert staged(identity(shape=("N", "L")), "data", items)["x"].shape == (10, 4)
    assert staged(identity(shape=("N", "L", 4)), "data", items)["x"].shape == (5, 2, 4)
    assert staged(identity(shape=("N", 8)), "data", items)["x"].shape == (5, 2, 4)


@pytest.mark.parametrize("group", [lambda x, z, y: (x, z, y), lambda x, z, y: [(x, z), y]])
def test_parts_go_to_the_inputs_in_order(group):
    model = save([node("Add", "x a/b%2F", "y")], {"x": ["N", 4], "a/b%2F": ["N", 4]})
    items = [group(*each) for each in batches(X, Z, (X + Z).argmax(axis=1))]
    assert_holds(
        staged(model, "data", items), {"x": X, "a%2Fb%252F": Z, "labels": (X + Z).argmax(1)}
    )
    assert infermeter.evaluate(model, items, **FAST)[0].accuracy.correct == 10


def test_a_named_tuple_goes_by_its_fields():
    model = save([node("Sub", "a b", "y")], {"a": ["N", 4], "b": ["N", 4]})
    Row, Inputs = namedtuple("Row", "b a y"), namedtuple("Inputs", "b a")
    rows = [Row(*each) for each in zip(Z, X, Y, strict=True)]
    for data in (
        rows,
        tuple(rows),
        Row(Z, X, Y),
        [(Inputs(b, a), y) for b, a, y in rows],
        DataLoader(rows, batch_size=4),
        pd.DataFrame({"labels": Y, "b": list(Z), "a": list(X)}).itertuples(index=False),
    ):
        assert_holds(staged(model, "data", data), {"a": X, "b": Z, "labels": Y})
    in_order = map(namedtuple("Other", "left right label"), X, Z, Y)
    assert_holds(staged(model, "data", in_order), {"a": X, "b": Z, "labels": Y})
    label_first = map(namedtuple("Backwards", "label image"), Y, X)
    assert infermeter.evaluate(identity(), label_first, **FAST)[0].accuracy.correct == 7


def test_channels_are_not_taken_for_a_batch():
    grey = noise(13, 1, 6, 6)
    model = identity(shape=("N", 1, 6, 6))
    for items in (batches(grey[:, 0], size=5), batches(grey, size=3)):
        assert_holds(staged(model, "data", items), {"x": grey})
    colour = list(noise(12, 3, 6, 6))
    for shape in (("N", 1, 6, 6), ("N", 36)):
        for items in (colour, {"x": colour}, [grey[0], *colour]):
            with pytest.raises(infermeter.InputError, match=r"3 channels.*a batch the shape \(3, "):
                staged(identity(shape=shape), "calibration_data", items)


@pytest.mark.parametrize("size", [3, 4])
def test_a_batch_may_be_a_list_of_samples(size):
    items = (list(x) for (x,) in batches(X, size=size))
    assert_holds(staged(identity(), "calibration_data", items), {"": X})


@pytest.mark.parametrize("size", [1, 3])
def test_a_loaders_target_may_be_like_its_input(size):
    loader = DataLoader(TensorDataset(torch.tensor(X), torch.tensor(Z)), batch_size=size)
    assert_holds(staged(identity(), "calibration_data", loader), {"x": X, "labels": Z})


def test_an_index_is_not_taken_for_an_input():
    with pytest.raises(infermeter.InputError, match="'x' gets one number"):
        staged(identity(), "calibration_data", enumerate(X))


def test_tensors_may_be_sparse_or_have_gradients():
    for tensors in (torch.tensor(X).to_sparse(), list(torch.tensor(X, requires_grad=True))):
        assert_holds(staged(identity(), "data", {"x": tensors}), {"x": X})


def test_numbers_may_be_held_as_objects():
    frame = pd.DataFrame({"p": [0.5, 1.5], "q": [True, False], "r": [3, 4]})
    assert_holds(staged(identity(), "data", frame), {"": [[0.5, 1, 3], [1.5, 0, 4]]})
    assert_holds(staged(identity(), "data", X.astype(object)), {"": X})


@pytest.mark.parametrize("gain", [2, np.float32(2), np.array(2.0), torch.tensor(2.0)])
def test_a_single_value_goes_with_every_item(gain):
    model = save([node("Mul", "x gain", "y")], {"x": ["N", 4], "gain": []})
    assert_holds(staged(model, "data", {"x": iter(X), "gain": gain}), {"x": X, "gain": [2] * 10})


@pytest.mark.parametrize("size", [5, 6])
def test_an_input_may_have_a_list_of_batches(size):
    model = save([node("Add", "x z", "y")], {"x": ["N", 4], "z": ["N", 4]})
    xs, zs = map(list, zip(*batches(X, Z, size=size), strict=True))
    assert_holds(staged(model, "data", {"x": xs, "z": zs}), {"x": X, "z": Z})
    assert_holds(staged(model, "data", (xs, zs)), {"arr_0": X, "arr_1": Z})


def test_one_hot_labels_are_told_from_batches_of_labels():
    data = [X[:5], X[5:]]
    assert (
        infermeter.evaluate(identity(), data, list(np.eye(4)[Y]), **FAST)[0].accuracy.correct == 7
    )
    # Each batch of these labels looks like one one-hot row.
    labels = np.eye(5, dtype=int)[[1, 3]]
    scores = list(np.eye(4, dtype=np.float32)[labels])
    for data in (scores, list(np.concatenate(scores))):
        assert infermeter.evaluate(identity(), data, list(labels), **FAST)[0].accuracy.correct == 10


def test_inputs_may_be_the_slices_of_one_array():
    model, steps = identity(shape=(5, "batch", 4)), noise(5, 12, 4)
    for items in (list(steps), list(steps.swapaxes(0, 1))):
        assert_holds(staged(model, "inputs", items), {"": steps})


def test_an_input_that_has_a_value_takes_no_part():
    model = save([node("Add", "h x", "y")], {"h": ["N", 4], "x": ["N", 4]})
    assert_holds(staged(model, "data", pairs(), state={"h": "y"}), {"x": X, "labels": Y})


def test_the_batch_may_be_on_another_axis_or_on_none():
    nodes = [node("Add", "x h", "sum"), node("Mul", "sum gain", "y")]
    model = save(nodes, {"x": ["N", 4], "h": [2, "N", 4], "gain": []})
    state = np.stack([Z, -Z])
    feeds = [{"x": X[at : at + 4], "h": state[:, at : at + 4], "gain": 2.0} for at in (0, 4, 8)]
    assert_holds(staged(model, "inputs", feeds), {"x": X, "h": state, "gain": 2.0})
    by_sample = {"x": X, "h": state.swapaxes(0, 1), "gain": [2.0] * 10}
    assert_holds(staged(model, "calibration_data", feeds), by_sample)
    assert fed(infermeter.bench(model, inputs=feeds, **FAST)[0])["h"]["shape"] == [2, 10, 4]


def test_later_samples_may_need_a_wider_type():
    items = [{"x": [1, 2, 3, 4], "label": "a"}, {"x": [0.5, 0, 0, 0], "label": "längerer"}]
    want = {"x": [[1, 2, 3, 4], [0.5, 0, 0, 0]], "label": ["a", "längerer"]}
    assert_holds(staged(identity(), "data", items), want)


def test_text_is_fed_as_text():
    model = save([node("Identity", "x", "y")], {"x": (object, ["N"])}, {"y": (object, ["N"])})
    for data in (
        [["cat", "dog", "cat"], ["cat", "dog", "dog"]],
        [[("cat", "cat"), ("dog", "dog")]],
    ):
        assert infermeter.evaluate(model, *data, **FAST)[0].accuracy.correct == 2


def test_a_generator_may_fill_one_buffer_again_and_again():
    def refilling():
        buffer = np.empty(4, np.float32)
        for x in X:
            buffer[:] = x
            yield buffer

    assert_holds(staged(identity(), "data", refilling()), {"": X})


@pytest.mark.parametrize(
    ("labels", "want"),
    [(iter(Y), Y), (iter(np.eye(4)[Y]), np.eye(4)[Y]), ([y for (y,) in batches(Y)], Y)],
)
def test_labels_may_be_streamed(labels, want):
    assert_holds(staged(identity(), "labels", labels), {"": want})


def test_labels_by_name_may_be_words():
    labels = {f"{index}.png": "abcd"[y] for index, y in enumerate(Y)}
    data = {"x": X[::-1], "file": np.array(list(labels))[::-1]}
    (only,) = infermeter.evaluate(identity(), data, labels, classes=list("abcd"), **FAST)
    assert only.accuracy.correct == 7


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([{"x": X[0]}, {"x": X[1]}, {"x": X[2, :3]}], r"sample 2 of data: in 'x'.*\(3,\).*pad"),
        ([[1, 2, 3, 4], [1, 2, 3]], r"sample 1 of data: its shape is \(3,\)"),
        ({"x": [X[0], X[1, :2]]}, "sample 1 of data: in 'x'"),
        ([{"x": X[0], "label": 1}, {"x": X[1]}], "sample 1 of data: it has the keys"),
        ([(X[0], 1), (X[1], None)], "sample 1 of data: in 'labels'.*NoneType"),
        ([(X[0], 1), (X[1], "cat")], "sample 1 of data.*text and numbers"),
        ([(X[:4], Y[:4]), (X[4:8], Y[4:7])], "batch 1 of data, from sample 4.*'labels'"),
        ([(X[0], 1, "a.png")], "sample 0 of data: it has 3 parts"),
        ([(X[0], Z[0], Z[1])], "sample 0 of data: it has 3 parts"),
        ([tuple(X[:3].tolist())], "sample 0 of data: it has 3 parts"),
        ([[X[0], np.eye(4)[0], Z[0]]], "sample 0 of data: it has 3 parts"),
        ([list(X[:2])], "sample 0 of data: a list of two.*np.stack"),
        ([[X[:1], X[1:2]]], "a list of two"),
        ([[X[0], X[1, :3]]], "a list of two"),
        ([[(X[0], Y[0]), (X[1], Y[1])]], "a list of two"),
        (DataLoader(torch.tensor(X), batch_size=2, collate_fn=list), "a list of two"),
        (np.array([[1.0, None]]), "it holds a NoneType"),
        (np.array([[1, 2**70]]), "64 bits"),
        ([{}], "sample 0 of data: it is empty"),
        (iter([]), "data is empty"),
        ({"x": iter(X), "labels": iter(Y[:9])}, "'labels' ends before"),
        (DataLoader([{"x": x.tolist()} for x in X[:4]], batch_size=4), "a list of tensors"),
    ],
)
def test_an_odd_sample_is_named(items, words):
    with pytest.raises(infermeter.InputError, match=words):
        infermeter.evaluate(identity(shape=("N", "L")), items)


def test_a_generators_own_error_is_not_hidden():
    with pytest.raises(ValueError, match=r"^invalid literal"):
        infermeter.evaluate(identity(), ({"x": int(word)} for word in "1a"))


def test_an_endless_generator_ends_at_the_limit():
    model = save([node("MatMul", "x w", "y")], {"x": ["N", 64]}, weights={"w": noise(64, 64)})
    samples = noise(50, 64)
    labels = np.arange(50)
    flags = {"precision": "int8", "int8": "static", "strict_precision": True, "max_error": 0.5}
    infermeter.convert(model, "file.onnx", calibration_data=samples[:18], **flags)
    for name, given in (("list", labels), ("endless", itertools.count())):
        endless = itertools.cycle({"x": x} for (x,) in batches(samples))
        flags |= {"calibration_labels": given, "calibration_samples": 18}
        written = infermeter.convert(model, f"{name}.onnx", calibration_data=endless, **flags)
        assert written.conversion.calibration_samples == 18
        assert written.read_bytes() == Path("file.onnx").read_bytes()
        assert np.array_equal(next(endless)["x"], samples[20:24])


def test_an_endless_generator_does_not_fill_the_disk(monkeypatch):
    monkeypatch.setattr("infermeter._samples.room_in", lambda _: 1000)
    with pytest.raises(infermeter.InputError, match="islice"):
        infermeter.evaluate(identity(), itertools.cycle(pairs()))


def test_memory_does_not_grow_with_a_generator():
    model = identity(shape=("N", 2**14))
    staged(model, "data", [np.ones(2**14)])
    tracemalloc.start()
    with staging() as stage:
        stage.models([model])
        (word,) = stage.flags({"data": (np.ones(2**14, np.float32) for _ in range(500))})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < Path(word.partition("=")[2]).stat().st_size / 20
