"""The quick ways through large data give just what the careful ones do."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import QUICK, document, node, noise, refusal, row, save, session

ROWS = 60_000  # as text, several of the pieces that are read at once
SAMPLES = noise(ROWS, 4)
LABELS = np.random.default_rng(1).integers(0, 3, ROWS)


def linear(*shape, classes=3):
    weights = noise(int(np.prod(shape)), classes, seed=2)
    nodes = [node("Flatten", "x", "flat"), node("MatMul", "flat w", "y")]
    return save(nodes, {"x": ["N", *shape]}, weights={"w": weights})


def scored(model, data, *flags):
    return document("eval", model, "--data", data, *flags, *QUICK)["results"][0]


def assert_scores(accuracy, logits, labels):
    logits = logits.astype(np.float64) - logits.max(1, keepdims=True)
    own = logits[np.arange(len(labels)), labels]
    assert accuracy["samples"] == len(labels)
    assert accuracy["correct"] == (logits.argmax(1) == labels).sum()
    assert accuracy["loss"] == pytest.approx(np.mean(np.log(np.exp(logits).sum(1)) - own), rel=1e-6)


def assert_scores_samples(data, *flags):
    model = linear(4)
    logits = session(model).run(None, {"x": SAMPLES})[0]
    assert_scores(scored(model, data, "--batch", "7", *flags)["accuracy"], logits, LABELS)


def table_lines(separator=",", names=("0", "1", "2")):
    rows = zip(SAMPLES.tolist(), LABELS, strict=True)
    cells = [["a", "b", "label", "c", "d", "id"]]
    cells += [[*x[:2], names[label], *x[2:], f"s{at}"] for at, (x, label) in enumerate(rows)]
    return [separator.join(map(str, each)) for each in cells]


@pytest.mark.parametrize(
    "spell",
    [
        lambda: "\n".join(table_lines()),
        lambda: "\r\n".join(table_lines(", ", ('"ant"', "bee", "cow bell"))) + "\r\n",
        lambda: "\r".join(table_lines(";")).replace(".", ",") + "\r",
        lambda: "\n".join(table_lines(" ")) + "\n\n",
        # Inside this quote are lines that would pass for rows, and the ends of several pieces.
        lambda: "\n".join(table_lines()).replace("s9000\n", '"' + "1,2,0,3,4,s\n" * 99_999 + '"\n'),
    ],
)
def test_a_long_table_reads_the_same_however_it_is_spelled(spell):
    Path("data.csv").write_bytes(spell().encode())
    assert_scores_samples("data.csv")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1,2,0,3,nan,s", "line 50001 has NaN"),
        ("1,2,0,3,4x,s", "line 50001 has '4x'"),
        ("1,2,0,3,4,s,5", "line 50001 has a value outside"),
        ("1,2,0.5,3,4,s", "line 50001 has the label 0.5"),
        ("1,2,0,3,1e39,s", "sample 49999 of 'x' holds 1e+39"),
    ],
)
def test_a_late_fault_in_a_table_is_named(line, words):
    lines = table_lines()
    lines[50_000] = line
    Path("data.csv").write_text("\n".join(lines))
    assert words in refusal("eval", linear(4), "--data", "data.csv")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_an_archive_is_read_and_its_damage_is_found(method):
    with zipfile.ZipFile("data.npz", "w", method) as archive:
        for name, array in ("labels", LABELS.astype(np.uint8)), ("x", SAMPLES):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    assert_scores_samples("data.npz")
    damaged = bytearray(Path("data.npz").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("data.npz").write_bytes(damaged)
    assert "damaged" in refusal("eval", "model.onnx", "--data", "data.npz")


def test_gzip_streams_can_follow_one_another():
    text = "\n".join(table_lines()).encode()
    parts = [gzip.compress(part, 1) for part in (text[:10], text[10:-99], text[-99:])]
    Path("data.csv.gz").write_bytes(b"".join(parts) + bytes(9))
    assert_scores_samples("data.csv.gz")


def test_a_folder_of_npy_files_stands_for_an_archive():
    Path("arrays").mkdir()
    np.save("arrays/x.npy", SAMPLES)
    np.save("arrays/target.npy", LABELS)
    assert_scores_samples("arrays")
    np.save("arrays/in%2Fput.npy", SAMPLES[:2])
    np.save("arrays/target.npy", LABELS[:2])
    Path("arrays/x.npy").unlink()
    model = save([node("Relu", "in/put", "y")], {"in/put": ["N", 4]})
    assert "arrays" in row(model, "--inputs", "arrays")["inputs"][0]["values"]


def test_long_lists_of_json_numbers_keep_their_order_around_other_values():
    values = noise(1, 3000)
    values[0, [1023, 1500]] = 1, 2.0**60
    np.save("x.npy", values)
    items = [*map(json.dumps, values[0].tolist())]
    items[1023] = "true /* one */"
    Path("x.json").write_text(f"[[{', '.join(items)}\n]]")
    model = save([node("Relu", "x", "y")], {"x": [1, 3000]})
    rows = [row(model, "--inputs", file) for file in ("x.npy", "x.json")]
    assert rows[0]["inputs"][0]["digest"] == rows[1]["inputs"][0]["digest"]
    for text in "[[1, 2,]]", "[[1 2]]", "[[01]]", "[[1., 2]]", "[[1, 2":
        Path("x.json").write_text(text)
        assert "not JSON" in refusal("bench", model, "--inputs", "x.json")


def test_a_thousand_classes_score_as_in_numpy():
    model, labels = linear(4, classes=1000), np.arange(2000) % 1000
    samples = SAMPLES[:2000] * np.geomspace(0.01, 300, 2000, dtype=np.float32)[:, None]
    np.savez("data.npz", x=samples, labels=labels)
    logits = session(model).run(None, {"x": samples})[0]
    accuracy = scored(model, "data.npz", "--batch", "300")["accuracy"]
    assert_scores(accuracy, logits, labels)
    assert accuracy["top5"] == (np.argsort(-logits)[:, :5] == labels[:, None]).sum() / 2000


def test_pixels_are_those_of_pillow():
    random = np.random.default_rng(0)
    Path("images/0").mkdir(parents=True)
    expected = []
    for index in range(48):
        size = tuple(random.integers(1, 24 if index % 5 == 0 else 150, 2).tolist())
        patches = Image.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8))
        path = f"images/0/{index:02}.{'png' if index % 4 else 'jpg'}"
        patches.resize(size).convert("RGB" if index % 3 else "L").save(path, optimize=True)
        width, height = (side * 20 // min(size) for side in size)
        left, top = round((width - 17) / 2), round((height - 17) / 2)
        image = Image.open(path).convert("RGB")
        # Pillow 13 by itself takes the two passes in the other order for some tall images.
        for new_size in (width, size[1]), (width, height):
            image = image.resize(new_size, Image.Resampling.BILINEAR)
        expected.append(np.asarray(image.crop((left, top, left + 17, top + 17))).transpose(2, 0, 1))
    np.savez("pixels.npz", x=expected, labels=np.zeros(48, np.int64))
    model, flags = linear(3, 17, 17), ("--batch", "48", "--mean", "1,2,3")
    ours = scored(model, "images", "--resize", "20", *flags)
    theirs = scored(model, "pixels.npz", *flags)
    assert ours["inputs"][0]["digest"] == theirs["inputs"][0]["digest"]
    assert ours["accuracy"]["loss"] == theirs["accuracy"]["loss"]
