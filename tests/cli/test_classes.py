"""Which answer of a model is scored, and which class each label stands for."""

import struct
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support import QUICK, build, document, node, refusal, run, save, warned

ML = {"domain": "ai.onnx.ml"}
PLACES = np.arange(24) % 3
ONE_HOT = np.eye(3, dtype=np.float32)[PLACES]


def scored(*flags, data="data.npz"):
    return document("eval", "model.onnx", "--data", data, *flags, *QUICK)["results"][0]


def top1(*flags, **options):
    return scored(*flags, **options)["accuracy"]["top1"]


def refused(*flags, data="data.npz"):
    return refusal("eval", "model.onnx", "--data", data, *flags)


def classes(*names):
    Path("classes.txt").write_text("\n".join(map(str, names)))
    return "--classes", "classes.txt"


def linear_classifier(names, outputs):
    """As skl2onnx writes one, with any of `label`, `p` and `by_class` as its outputs."""
    is_text = isinstance(names[0], str)
    key = TensorProto.STRING if is_text else TensorProto.INT64
    weights = {"coefficients": np.eye(3).ravel().tolist(), "intercepts": [0.0] * 3}
    own = {"classlabels_strings" if is_text else "classlabels_ints": names}
    keys = {"classlabels_strings" if is_text else "classlabels_int64s": names}
    nodes = [
        node("LinearClassifier", "x", "label p", post_transform="SOFTMAX", **weights, **own, **ML),
        node("ZipMap", "p", "by_class", **keys, **ML),
    ]
    by_class = helper.make_map_type_proto(key, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    declared = {
        "label": helper.make_tensor_value_info("label", key, ["N"]),
        "p": helper.make_tensor_value_info("p", TensorProto.FLOAT, ["N", 3]),
        "by_class": helper.make_value_info("by_class", helper.make_sequence_type_proto(by_class)),
    }
    model = build(nodes, {"x": ["N", 3]})
    model.graph.ClearField("output")
    model.graph.output.extend(declared[name] for name in outputs.split())
    onnx.save(model, "model.onnx")


@pytest.mark.parametrize("names", [["oak", "ash", "caf\u00e9"], [7, -1, 3]])
@pytest.mark.parametrize("outputs", ["label by_class", "p label", "by_class", "p"])
def test_a_model_that_names_its_classes_is_scored_by_name(names, outputs):
    linear_classifier(names, outputs)
    labels = np.array([str(each).replace("\u00e9", "e\u0301") for each in names])[PLACES]
    np.savez("data.npz", x=ONE_HOT[PLACES > 0], labels=labels[PLACES > 0])
    accuracy = scored("--batch", 5)["accuracy"]
    assert (accuracy["samples"], accuracy["top1"]) == (16, 1)
    assert accuracy["loss"] == pytest.approx(np.log(np.e + 2) - 1, rel=1e-4)
    assert {each["name"] or each["label"] for each in accuracy["classes"]} == set(names[1:])


def test_a_label_that_the_model_lacks_is_named():
    linear_classifier([1, 2, 3], "label p")
    np.savez("data.npz", x=ONE_HOT, labels=PLACES)
    assert "the label '0'" in refused()
    assert top1(*classes(0, 1, 2)) == 1


def test_the_answer_overrules_the_scores():
    nodes = [
        node("Greater", "x bar", "over"),
        node("Cast", "over", "verdict", to=TensorProto.INT64),
    ]
    nodes += [node("Identity", "x", "p")]
    save(nodes, {"x": ["N", 1]}, {"p": None, "verdict": (np.int64, None)}, {"bar": np.float32(0.2)})
    np.savez("data.npz", x=np.float32([[0.1], [0.3], [0.4], [0.9]]), labels=[0, 1, 1, 1])
    result = scored()
    assert (result["accuracy"]["output"], result["accuracy"]["top1"]) == ("verdict", 1)
    assert warned(result, "own answer")
    assert top1("--scores", "p") == 0.5


def test_a_flag_beside_two_scores_is_no_class():
    x = np.random.default_rng(0).random((60, 2), np.float32)
    np.savez("data.npz", x=x, labels=x.argmax(1))

    def flagged(reduction):
        nodes = [
            node("Identity", "x", "logits"),
            node(reduction, "x", "level", axes=[1], keepdims=0),
            node("Greater", "level bar", "flag"),
        ]
        outputs = {"logits": None, "flag": (np.bool_, None)}
        save(nodes, {"x": ["N", 2]}, outputs, {"bar": np.float32(0.6)})

    flagged("ReduceMax")
    assert top1() == 1
    flagged("ReduceMean")
    assert "--scores" in refused()


def test_the_nearest_class_is_the_answer_beside_distances():
    nodes = [node("Neg", "x", "distances"), node("ArgMin", "distances", "k", axis=1, keepdims=0)]
    nodes += [node("Gather", "codes k", "code")]
    codes = np.array([30, 10, 20])
    save(nodes, {"x": ["N", 3]}, {"distances": None, "code": (np.int64, None)}, {"codes": codes})
    np.savez("data.npz", x=ONE_HOT, labels=codes[PLACES])
    assert top1() == 1


def test_the_first_of_the_top_classes_is_the_answer():
    outputs = {"best": None, "places": (np.int64, None)}
    save([node("TopK", "x k", "best places")], {"x": ["N", 3]}, outputs, {"k": np.array([2])})
    np.savez("data.npz", x=ONE_HOT, labels=PLACES)
    assert top1() == 1


def test_of_two_lists_the_one_that_suits_the_labels_is_scored():
    np.savez("data.npz", x=ONE_HOT, labels=PLACES)
    nodes = [node("MatMul", "x w", "first"), node("Identity", "x", "second")]
    outputs = {"first": None, "second": None}
    save(nodes, {"x": ["N", 3]}, outputs, {"w": np.eye(3, 8, 2, dtype=np.float32)})
    assert top1() == 1
    save(nodes, {"x": ["N", 3]}, outputs, {"w": np.eye(3, dtype=np.float32)[::-1]})
    assert "pass --scores" in refused()


def test_no_value_is_made_up_for_an_input():
    save([node("Mul", "x gain", "y")], {"x": ["N", 3], "gain": []})
    np.savez("data.npz", x=ONE_HOT, labels=PLACES)
    assert "does not feed the input 'gain'" in refused()
    assert top1("--value", "gain=2") == 1


def folders(names, count, first=0):
    """A folder for each name, whose image lights the pixel of its place in the list."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    for place, name in enumerate(names, first):
        Path(f"val/{name}").mkdir(parents=True)
        Path(f"val/{name}/0.png").write_bytes(
            b"\x89PNG\r\n\x1a\n"
            + chunk(b"IHDR", struct.pack(">IIBBBBB", count, 1, 8, 0, 0, 0, 0))
            + chunk(b"IDAT", zlib.compress(b"\0" + np.eye(count, dtype=np.uint8)[place].tobytes()))
            + chunk(b"IEND", b"")
        )
    save([node("Flatten", "x", "y")], {"x": ["N", 1, count]})


def test_a_missing_folder_or_a_background_shifts_nothing():
    folders(["cat", "dog"], 5, first=2)
    assert "--classes" in refused(data="val")
    assert "the model has 5" in refused(*classes("ant", "cat", "dog"), data="val")
    assert "'dog'" in refused(*classes("none", "ant", "cat", "fox", "gnu"), data="val")
    assert top1(*classes("none", "ant", "Cat", "dog", "gnu"), data="val") == 1
    model = onnx.load("model.onnx")
    helper.set_model_props(
        model, {"names": str(dict(enumerate(["none", "a'n", "cat", "dog", "g"])))}
    )
    onnx.save(model, "model.onnx")
    assert top1(data="val") == 1


@pytest.mark.parametrize("names", [range(12), range(1, 6), ["a", "b", "c"]])
def test_folders_in_the_usual_order_need_no_list(names):
    folders(names, len(names))
    assert top1(data="val") == 1


@pytest.mark.parametrize(
    "names", [sorted(map(str, range(12))), ["low", "middle", "high"], [f"c{k}" for k in range(12)]]
)
def test_folders_in_another_order_ask_for_it(names):
    folders(names, len(names))
    assert "100% would be right" in refused(data="val")
    assert top1(*classes(*names), data="val") == 1


def test_numbers_that_are_one_off_ask_and_a_wrong_model_is_just_wrong():
    np.savez("data.npz", x=ONE_HOT, labels=PLACES)
    product = ([node("MatMul", "x w", "y")], {"x": ["N", 3]})
    save(*product, weights={"w": np.eye(3, 4, 1, dtype=np.float32)})
    assert "background" in refused()
    assert top1(*classes("background", 0, 1, 2)) == 1
    save(*product, weights={"w": np.roll(np.eye(3, dtype=np.float32), 1, axis=1)})
    assert top1() == 0


@pytest.mark.parametrize(
    ("separator", "times", "meant"),
    [
        (",", ['"1,250"', "0.62"], 1250),
        (",", ['"1,250.5"', "3"], 1250.5),
        (";", ["1.250", "0,62"], 1250),
        (";", ["1,250", "0,62"], 1.25),
        (";", ["1 250,5", "3"], 1250.5),
        (",", ["1.250", "3"], 1.25),
        (",", ['"1,250"', "3"], None),
    ],
)
def test_the_other_times_show_what_a_thousands_separator_means(separator, times, meant):
    lines = [("Model", "ms"), ("op", "ms"), ("relu:1x8", times[0]), ("relu:1x9", times[1])]
    Path("t.csv").write_text("\n".join(map(separator.join, lines)))
    command = ("profiles", "import", "t.csv", "--threads", 1, "-o", "p.json")
    if meant is None:
        assert "line 3: '1,250' could be 1.25 or 1250" in refusal(*command)
        return
    run(*command)
    (result,) = document("predict", "op:relu:1x8", "--profile", "p.json")["results"]
    assert result["prediction"]["ms"] == pytest.approx(meant)


@pytest.mark.parametrize("odd", ["nan", "Inf"])
def test_a_class_that_reads_as_no_number_needs_only_to_be_listed(odd):
    names = [odd, "eng", "deu"]
    save([node("Identity", "x", "y")], {"x": ["N", 3]})
    lines = [",".join([*map(str, x), names[at]]) for x, at in zip(ONE_HOT, PLACES, strict=True)]
    Path("data.csv").write_text("\n".join(lines))
    assert top1(*classes(*names), data="data.csv") == 1
    assert f"line 1 has the label {odd}" in refused(data="data.csv")
    assert "list it in --classes" in refused(*classes("a", "eng", "deu"), data="data.csv")


def test_ids_that_spell_one_number_are_matched_by_their_text():
    save([node("Identity", "x", "y")], {"x": ["N", 3]})
    Path("data.csv").write_text("id,a,b,c\n05,1,0,0\n5,0,1,0\n5.0,0,0,1\n09,0,1,0\n")
    Path("labels.csv").write_text("id,label\n9,1\n5.0,2\n05,0\n5,1\n")
    assert top1("--labels", "labels.csv", data="data.csv") == 1
    Path("labels.csv").write_text("id,label\n9,1\n05,0\n")
    assert "more than one sample" in refused("--labels", "labels.csv", data="data.csv")


@pytest.mark.parametrize("prefix", ["", "img_"])
def test_images_that_spell_one_number_are_matched_by_their_text(prefix):
    ids = ["05", "5", "005"]
    folders(ids, 3)
    Path("flat").mkdir()
    for each in ids:
        Path(f"val/{each}/0.png").rename(f"flat/{prefix}{each}.png")
    Path("labels.csv").write_text("id,label\n5,1\n005,2\n05,0\n")
    assert top1("--labels", "labels.csv", data="flat") == 1
