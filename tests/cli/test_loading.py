"""Models as they come: external data, links, functions and old opsets."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import build, document, node, noise, refusal, row, rows, run, save, session

ONNX_DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"


def external_model(folder="store", location="weights.bin"):
    Path(folder).mkdir(parents=True)
    model = build([node("MatMul", "x w", "y")], {"x": [1, 64]}, weights={"w": noise(64, 64)})
    onnx.save(model, f"{folder}/model.onnx", save_as_external_data=True, location=location)
    return Path(folder) / "model.onnx"


def referring_to(location, shape=(64, 64), path="store/model.onnx"):
    model = build([node("Gather", "table ids", "y")], {"ids": (np.int64, [1, 8])})
    table = model.graph.initializer.add(name="table", dims=shape, data_type=onnx.TensorProto.FLOAT)
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value=location)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(model.SerializeToString())
    return path


def peak_memory_mb(*arguments):
    # From a small process, since a child starts with its parent's peak on its account.
    script = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
    return (
        int(subprocess.check_output([sys.executable, "-c", script, "infermeter", *arguments]))
        / 1024
    )


def check_runs_and_stays_external(model):
    before = model.read_bytes()
    for result in rows(model, "--batch", "1,2", "--backend", "ort,openvino"):
        assert result["error"]["rel_l2"] < 1e-5
    run("convert", model, "--batch", 2, "-o", "out.onnx")
    assert Path("out.onnx").stat().st_size < 1000
    x = noise(2, 64)
    np.testing.assert_allclose(
        session("out.onnx").run(None, {"x": x})[0], x @ noise(64, 64), atol=1e-4
    )
    assert model.read_bytes() == before


def test_external_data_beside_the_model():
    """A rewritten copy lies in another folder, and must still find the weights."""
    check_runs_and_stays_external(external_model())


def test_the_links_of_the_hugging_face_cache():
    """There the model and its weights are links to files of other names in another folder."""
    model = external_model("cache/snapshots/abc")
    Path("cache/blobs").mkdir()
    for number, file in enumerate(list(model.parent.iterdir())):
        file.rename(f"cache/blobs/{number}")
        file.symlink_to(f"../../blobs/{number}")
    check_runs_and_stays_external(model)


def test_a_table_over_two_gigabytes():
    """No protobuf message can hold it. The file is sparse, and inspect does not read it."""
    model = referring_to("table.bin", (9 << 16, 1024))
    Path("store/table.bin").touch()
    os.truncate("store/table.bin", 9 << 28)
    assert document("inspect", model)["parameter_bytes"] == 9 << 28
    assert peak_memory_mb("inspect", model) < 100
    result = row(model, "--batch", 2)
    assert (result["status"], result["outputs"][0]["shape"][0]) == ("ok", 2)
    assert "constant" in result["unchecked"]


def test_weights_inside_the_file_are_not_read_by_inspect():
    weights = {f"w{i}": np.zeros(1 << 20, np.float32) for i in range(40)}
    model = save(
        [node("Sum", " ".join(["x", *weights]), "y")], {"x": [1, 1 << 20]}, weights=weights
    )
    assert peak_memory_mb("inspect", model) < 100


def test_external_data_that_is_cut_off_missing_or_elsewhere_is_refused_by_name():
    """A model names its own data files, so it must not reach others, nor read past their end."""
    model = external_model()
    os.truncate("store/weights.bin", 100)
    assert "'weights.bin' is unusable: it is cut off" in refusal("bench", model)
    assert "'gone.bin' is missing" in refusal("bench", referring_to("gone.bin"))
    Path("outside.bin").write_bytes(bytes(4 * 64 * 64))
    Path("store/link.bin").symlink_to("../outside.bin")
    for location in ("../outside.bin", "../../x", str(Path("outside.bin").absolute()), "link.bin"):
        assert "outside the model's folder" in refusal("bench", referring_to(location))


def test_convert_never_overwrites_what_it_reads():
    model = external_model(location="out.onnx.data")
    assert "in use" in refusal("convert", model, "--batch", 2, "-o", model)
    assert "in use" in refusal("convert", model, "--batch", 2, "-o", "store/out.onnx")


def test_convert_names_the_weights_that_it_writes():
    said = run("convert", external_model(), "--batch", 2, "-o", "out.onnx").stdout
    assert said.startswith("wrote 'out.onnx' and its weights, 'out.onnx.data' (")


def test_functions_and_weights_in_constant_nodes():
    body = [
        node("Constant", "", "w", value=numpy_helper.from_array(noise(32, 32))),
        node("Constant", "", "flat", value_ints=[1, 32]),
        node("Reshape", "a flat", "row"),
        node("MatMul", "row w", "b"),
    ]
    for constant in body[:2]:
        constant.ClearField("input")
    model = build(
        [node("Dense", "x", "h", domain="local"), node("Dense", "h", "y", domain="local")],
        {"x": [1, 4, 8]},
    )
    model.functions.append(
        helper.make_function("local", "Dense", ["a"], ["b"], body, model.opset_import[:1])
    )
    onnx.save(model, "model.onnx")
    assert document("inspect", "model.onnx")["operators"]["MatMul"]["flops"] == 2 * 2 * 32 * 32
    assert all(each["error"]["rel_l2"] < 1e-5 for each in rows("model.onnx", "--batch", "1,3"))


@pytest.mark.parametrize(
    "name", ["test_PReLU_2d_multiparam", "test_BatchNorm2d_eval", "test_Linear", "test_GLU"]
)
def test_an_upgraded_opset_gives_the_outputs_that_onnx_recorded(name):
    folder = ONNX_DATA / "pytorch-converted" / name
    assert "upgraded from opset 6" in run("convert", folder / "model.onnx", "-o", "new.onnx").stdout
    x, y = (
        numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0" / f"{side}_0.pb"))
        for side in ("input", "output")
    )
    upgraded = session("new.onnx")
    np.testing.assert_allclose(
        upgraded.run(None, {upgraded.get_inputs()[0].name: x})[0], y, atol=1e-5
    )


def test_the_first_opset_is_upgraded():
    nodes = [
        node("Add", "x bias", "sum", broadcast=1, axis=1),
        node("Reshape", "sum", "y", shape=[1, 8]),
    ]
    model = save(
        nodes, {"x": [1, 2, 2, 2]}, weights={"bias": np.float32([10, 20])}, opset=1, ir_version=3
    )
    run("convert", model, "--batch", 2, "-o", "new.onnx")
    (y,) = session("new.onnx").run(None, {"x": np.zeros((2, 2, 2, 2), np.float32)})
    assert y.tolist() == [[10] * 4 + [20] * 4] * 2


def test_a_custom_operator_needs_and_takes_its_library():
    model = save([node("Twice", "x", "y", domain="org.example")], {"x": [1, 4]})
    assert "--op-library" in row(model, status=3)["reason"]
    library = Path(shutil.which("infermeter")).with_name("libtwice.so")
    for result in rows(model, "--op-library", library, "--batch", "1,3"):
        assert result["error"]["rel_l2"] == 0
