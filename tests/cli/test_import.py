import pickle
from pathlib import Path

import pytest

from support import SHARED, document, needs_shared, node, noise, refusal, run, save, warned

RK3288 = SHARED / "paddle" / "rk3288_threads_4_power_mode_0.pkl"


def key(channels, bits=None, batch=1):
    return (
        f"conv2d in=({batch}, 8, 14, 14) weight=({channels}, 8, 3, 3) "
        f"out=({batch}, {channels}, 14, 14) "
        f"pad=1 stride=1 group=1 dilation=1 quant={bits and True} bit_length={bits}"
    )


def table(path, ms_per_channel=0.01, bits=None, more=()):
    rows = {key(channels, bits): ms_per_channel * channels for channels in range(8, 200, 8)}
    Path(path).write_bytes(pickle.dumps(rows | dict(more)))
    return path


def layer(channels, path="model.onnx", shape=(1, 8, 14, 14)):
    nodes = [node("Conv", "x w", "a", pads=[1] * 4), node("Relu", "a", "y")]
    return save(nodes, {"x": list(shape)}, weights={"w": noise(channels, 8, 3, 3)}, path=path)


def predicted(model, profile, *flags):
    return document("predict", model, "--profile", profile, *flags)["results"]


def test_an_exact_row_is_used_as_it_is_and_the_others_are_fitted_past_an_outlier():
    path = table(
        "Chip_threads_2.pkl", more={key(16): 9.0, key(16, batch=-1): 5.0, "conv2d in=(": 1.0}
    )
    (exact,) = predicted(layer(16), path)
    assert [(k["source"], k["ms"]) for k in exact["kernels"]] == [("measured", 9.0)]
    assert (exact["backend"], exact["threads"]) == ("paddle-lite", 2)
    assert "kernels alone" in exact["prediction"]["basis"]
    assert warned(exact, "conv2d in=(")
    (between,) = predicted(layer(100), path)
    assert between["kernels"][0]["source"] == "fitted"
    assert between["prediction"]["ms"] == pytest.approx(1.0, rel=0.05)


def test_several_tables_make_one_profile_that_can_be_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    files = [table("a.pkl"), table("b.pkl", 0.004, 8), table("c.pkl", 0.006, 16)]
    run("profiles", "import", *files, "--threads", "3", "-o", "chip.json", "--name", "SD710")
    assert "SD710" in run("profiles", "list").stdout
    for profile in ("chip.json", "SD710"):
        rows = predicted(layer(32), profile, "--precision", "fp32,fp16,int8")
        times = {row["precision"]: row["prediction"]["ms"] for row in rows}
        assert times == pytest.approx({"fp32": 0.32, "fp16": 0.192, "int8": 0.128})
        assert rows[0]["threads"] == 3
    assert "in use" in refusal("profiles", "import", "a.pkl", "-o", "a.pkl", "--threads", "3")


def test_operator_rows_in_csv_are_exact_rows():
    Path("t.csv").write_text(
        "MS;Op\r\n0,75;conv2d:1x8x14x14:16x8x3x3:pad=1\r\n2;op:dense:1x8:4x8\r\n"
    )
    run("profiles", "import", "t.csv", "-o", "p.json", "--threads", "1")
    assert predicted(layer(16), "p.json")[0]["prediction"]["ms"] == 0.75
    dense = save([node("Gemm", "x w", "y", transB=1)], {"x": [1, 8]}, weights={"w": noise(4, 8)})
    assert predicted(dense, "t.csv", "--threads", "1")[0]["prediction"]["ms"] == 2


def test_whole_models_in_csv_are_enough():
    Path("in").mkdir()
    lines = ["model,ms,shape"]
    for channels in range(8, 104, 8):
        layer(channels, f"in/{channels}.onnx", (1, 8, "H", "W"))
        lines.append(f"{channels}.onnx,{0.1 + 0.02 * channels},1x8x14x14")
    Path("in/t.csv").write_text("\n".join(lines))
    run("profiles", "import", "in/t.csv", "-o", "p.json", "--threads", "1")
    prediction = predicted(layer(60), "p.json")[0]["prediction"]
    assert prediction["ms"] == pytest.approx(1.3, rel=0.03)
    assert "whole models" in prediction["basis"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("op,ms\nrelu:1x8,1\nrelu:1x9,-1", "line 3: ms is '-1'"),
        ("op,ms\nrelu:1x8,nan", "line 2: ms is 'nan'"),
        ("op,ms\nrelu:1x8,1\nnonsense:1x8,1", "line 3"),
        ("model,ms\nmissing.onnx,1", "missing.onnx"),
        ("op,ms,threads\nrelu:1x8,1,0", "threads"),
        ("op,ms\n", "no line"),
        ("a,b\n1,2", "names the columns"),
    ],
)
def test_a_bad_csv_is_refused_by_its_line_and_nothing_is_written(text, words):
    Path("t.csv").write_text(text)
    assert words in refusal("profiles", "import", "t.csv", "-o", "p.json", "--threads", "1")
    assert not Path("p.json").exists()


def test_a_thread_count_is_read_or_asked_for_and_never_assumed():
    assert predicted(layer(8), table("board_2threads.pkl"))[0]["threads"] == 2
    Path("T.CSV").write_text("op,ms\nrelu:1x8,1\n")
    for files in ([table("board.pkl")], ["board_2threads.pkl", "board.pkl"], ["T.CSV"]):
        assert "--threads" in refusal("profiles", "import", *files, "-o", "p.json")
    assert "--threads" in refusal("predict", "op:relu:1x8", "--profile", "T.CSV")
    assert predicted("op:relu:1x8", "T.CSV", "--threads", "6")[0]["threads"] == 6


def test_a_table_that_is_cut_off_is_refused():
    Path("t.pkl").write_bytes(Path(table("t.pkl")).read_bytes()[:-40])
    assert "cut off" in refusal("predict", layer(8), "--profile", "t.pkl")


@needs_shared
def test_every_convolution_of_mobilenet_v2_is_in_the_rk3288_table():
    (paddle,) = predicted(SHARED / "paddle" / "mobilenetv2.pdmodel", RK3288)
    convolutions = [kernel for kernel in paddle["kernels"] if kernel["op"] == "Conv"]
    assert [kernel["source"] for kernel in convolutions] == ["measured"] * 53
    assert sum(kernel["ms"] for kernel in convolutions) == pytest.approx(140.51, abs=0.005)
    (twin,) = predicted("zoo:mobilenet_v2", RK3288)
    assert twin["prediction"]["ms"] == pytest.approx(paddle["prediction"]["ms"], rel=0.1)


@needs_shared
def test_a_kind_of_convolution_that_a_table_lacks_is_priced_by_its_kin():
    (result,) = predicted("zoo:resnet18", RK3288)
    sources = [kernel["source"] for kernel in result["kernels"] if kernel["op"] == "Conv"]
    assert (sources.count("extrapolated"), sources.count("unknown")) == (17, 0)


@pytest.mark.parametrize(
    "name",
    ["a_allthreads_20", "a_threads_2025", "all_threads_2", "a_threads_1_2_4", "2threads_threads_4"],
)
def test_a_number_near_the_word_threads_is_no_count(name):
    assert "--threads" in refusal("profiles", "import", table(f"{name}.pkl"), "-o", "p.json")


@pytest.mark.parametrize("name", ["pixel_6_threads_4_20250301", "a-nthreads4", "a_4threads_2025"])
def test_a_plain_count_is_read_among_other_numbers(name):
    assert predicted(layer(8), table(f"{name}.pkl"))[0]["threads"] == 4


@pytest.mark.parametrize("title", ["n_threads", "Thread Count", "intra_op_num_threads"])
def test_threads_are_read_under_other_titles(title):
    Path("t.csv").write_text(f"op,ms,{title}\nrelu:1x8,6,1\nrelu:1x8,2,3\n")
    run("profiles", "import", "t.csv", "-o", "p.json", "--threads", 3)
    for threads, ms in ((1, 6), (3, 2)):
        assert predicted("op:relu:1x8", "p.json", "--threads", threads)[0]["prediction"]["ms"] == ms


def test_one_count_never_blends_times_that_are_told_apart():
    flags = "-o", "p.json", "--threads", 3
    Path("t.csv").write_text("op,ms,cores\nrelu:1x8,6,1\nrelu:1x8,2,3\n")
    assert "differ in 'cores'" in refusal("profiles", "import", "t.csv", *flags)
    files = table("a_threads_1.pkl"), table("a_threads_3.pkl")
    assert "different thread counts" in refusal("profiles", "import", *files, *flags)
