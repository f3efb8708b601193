"""Generated lengths, counts, offsets and boxes make a model do its real work."""

import numpy as np
import onnx
import pytest

from support import document, fed, graph, node, noise, row, save, warned

INT = np.int64
MICROSOFT = "com.microsoft"


def planned(*arguments):
    return fed(document("inspect", *arguments))


def shapes(inputs):
    return {name: each["shape"] for name, each in inputs.items()}


def masked(name, features, lengths):
    nodes = [
        node("ReduceMax", name, "most", keepdims=0),
        node("Range", "zero most one", "places"),
        node("Unsqueeze", f"{name} last", "limits"),
        node("Less", "places limits", "real"),
        node("Unsqueeze", "real last", "keep"),
        node("Where", "keep feats nothing", "y"),
    ]
    weights = {"zero": 0, "one": 1, "last": [-1], "nothing": np.float32(0)}
    return save(nodes, {"feats": features, name: (INT, lengths)}, weights=weights)


@pytest.mark.parametrize(
    ("name", "features", "lengths", "steps"),
    [
        ("feats_lengths", ["B", "frames", 400], ["B"], 128),
        ("ilens", [None, None, 400], [None], 128),
        ("input_1", ["unk__1", "unk__2", 400], ["unk__3"], 128),
        ("num_frames", ["batch", 50, 400], ["utterances"], 50),
    ],
)
def test_each_sample_gets_the_length_of_its_sequence(name, features, lengths, steps):
    inputs = fed(row(masked(name, features, lengths), "--batch", 3))
    assert shapes(inputs) == {"feats": [3, steps, 400], name: [3]}
    assert inputs[name]["values"].startswith(f"all {steps} ")


@pytest.mark.parametrize(
    ("name", "shape", "axes", "length"),
    [
        ("num_points", [5000, 4], [0], 5000),
        ("n", ["P", 4], [0], 1024),
        ("length", [1, 300, 512], [1], 300),
        ("length", [1, 300, 512], [-2], 300),
        ("length", [1, 300, 512], [2, 1], 300),
        ("valid_len", [100, 1, 512], [0], 100),
    ],
)
def test_a_length_is_that_of_the_axis_which_it_cuts(name, shape, axes, length):
    nodes = [
        node("Concat", f"all {name}" if len(axes) > 1 else name, "ends", axis=0),
        node("Slice", "x starts ends axes", "y"),
    ]
    weights = {"starts": [0] * len(axes), "axes": axes, "all": [9999]}
    result = row(save(nodes, {"x": shape, name: (INT, [1])}, weights=weights))
    assert fed(result)[name]["values"].startswith(f"all {length} ")
    assert (result["batch"], result["outputs"][0]["shape"]) == (1, fed(result)["x"]["shape"])


@pytest.mark.parametrize("count", ["num_voxels", "num_pillars"])
def test_voxels_are_no_batch(count):
    model = save([node("Relu", "x", "y")], {"x": [count, 32, 4]})
    assert shapes(planned(model)) == {"x": [1024, 32, 4]}


def test_a_length_goes_with_the_sequence_that_it_is_named_after():
    inputs = {"src": ["N", "S", 300], "tgt": ["N", "U", 300]}
    inputs |= {"src_len": (INT, ["N"]), "tgt_len": (INT, ["N"])}
    found = planned(save([node("Relu", "src", "y")], inputs), "--dim", "S=40", "--dim", "U=9")
    assert found["src_len"]["values"].startswith("all 40 ")
    assert found["tgt_len"]["values"].startswith("all 9 ")


def messages(x, edges):
    nodes = [
        node("Gather", "pairs zero", "senders"),
        node("MatMul", "x w", "h"),
        node("Gather", "h senders", "y"),
    ]
    return save(nodes, {"pairs": (INT, edges), "x": x}, weights={"zero": 0, "w": noise(4, 4)})


@pytest.mark.parametrize(
    ("x", "edges", "nodes"),
    [
        (["num_nodes", 4], [2, "num_edges"], 1024),
        (["N", 4], [2, "E"], 1024),
        ([None, 4], [2, None], 1024),
        ([300, 4], [2, 900], 300),
    ],
)
def test_the_nodes_of_a_graph_are_no_batch(x, edges, nodes):
    found = document("inspect", messages(x, edges))
    assert (found["batch"], found["batch_is_open"]) == (1, False)
    assert fed(found)["x"]["shape"] == [nodes, 4]
    assert fed(found)["pairs"]["values"].startswith(f"random, 0 to {nodes - 1} ")


def test_pooled_points_are_no_batch_unless_the_user_says_so():
    nodes = [node("MatMul", "x w", "h"), node("ReduceMax", "h", "y", axes=[0])]
    model = save(nodes, {"x": ["N", 3]}, weights={"w": noise(3, 8)})
    assert planned(model)["x"]["shape"] == [1024, 3]
    assert planned(model, "--batch-axis", "x=0")["x"]["shape"] == [1, 3]


def bags(name, entries, more=None):
    """Sums the rows of each bag, as PyTorch exports an EmbeddingBag."""
    body = graph(
        [
            node("Unsqueeze", "i zeros", "at"),
            node("Gather", "starts at", "start"),
            node("Gather", "ends at", "end"),
            node("Slice", "ids start end", "bag"),
            node("Gather", "table bag", "rows"),
            node("ReduceSum", "rows zeros", "sum", keepdims=0),
            node("Identity", "go", "again"),
        ],
        {"i": (INT, []), "go": (bool, [])},
        {"again": (bool, []), "sum": [4]},
    )
    nodes = [
        node("Shape", "ids", "total"),
        node("Concat", f"{name} total", "bounds", axis=0),
        node("Slice", "bounds zeros minus", "starts"),
        node("Slice", "bounds ones far", "ends"),
        node("Size", "ends", "count"),
        node("Loop", "count yes", "y", body=body),
    ]
    weights = {"zeros": [0], "ones": [1], "minus": [-1], "far": [1 << 62], "yes": True}
    inputs = {"ids": (INT, [None]), name: (INT, entries), **(more or {})}
    return save(nodes, inputs, weights=weights | {"table": noise(50, 4)})


@pytest.mark.parametrize("name", ["offsets", "input_2"])
def test_offsets_divide_their_list_into_equal_bags(name):
    inputs = fed(row(bags(name, [None])))
    assert shapes(inputs) == {"ids": [4096], name: [32]}
    assert inputs[name]["values"].startswith("0,128,256,")


def test_bags_grow_with_the_batch():
    model = bags("offsets", ["batch"], {"dense": ["batch", 2]})
    inputs = planned(model, "--dim", "batch=3")
    assert shapes(inputs) == {"ids": [384], "offsets": [3], "dense": [3, 2]}
    assert inputs["offsets"]["values"].startswith("0,128,256 ")


def test_cumulative_lengths_end_at_the_last_token():
    inputs = {"q": ["tokens", 8], "cu_seqlens": (np.int32, ["batch + 1"]), "max_seqlen": (INT, [])}
    model = save([node("Relu", "q", "y")], inputs)
    found = planned(model, "--shape", "cu_seqlens=5", "--dim", "tokens=40")
    assert found["cu_seqlens"]["values"].startswith("0,10,20,30,40 ")
    found = planned(model, "--shape", "cu_seqlens=3")
    assert found["q"]["shape"] == [256, 8]
    assert found["max_seqlen"]["values"].startswith("all 128 ")


def test_the_rows_of_a_sparse_matrix_cover_its_entries():
    inputs = {"indptr": (INT, ["rows + 1"]), "indices": (INT, ["nnz"]), "x": ["rows", 4]}
    model = save([node("Gather", "x indices", "y")], inputs)
    found = planned(model, "--dim", "rows=3", "--dim", "nnz=12")
    assert found["indptr"]["values"].startswith("0,4,8,12 ")


@pytest.mark.parametrize(("scale", "factor"), [(1.0, 1), (0.125, 1), (1.0, 40)])
def test_boxes_span_the_map_that_they_are_cut_from(scale, factor):
    nodes = [
        node("Mul", "rois factor", "scaled"),
        node("RoiAlign", "x scaled image", "y", spatial_scale=scale),
    ]
    inputs = {"x": ["N", 2, 40, 40], "rois": ["num_rois", 4], "image": (INT, ["num_rois"])}
    result = row(save(nodes, inputs, weights={"factor": np.float32(factor)}))
    assert fed(result)["rois"]["shape"] == [16, 4]
    left, top, right = map(float, fed(result)["rois"]["values"].split(",")[:3])
    assert 16 < (right - left) * scale * factor < 40
    assert 0 < top * scale * factor < 20
    assert warned(result, "depends on the data ('RoiAlign')")


@pytest.mark.parametrize("length", ["encoder_sequence_length", "audio_len", "t2", None])
def test_what_a_decoder_attends_to_is_not_one_step_long(length):
    inputs = {"ids": (INT, ["batch", "length"]), "states": ["batch", length, 8]}
    inputs["past_key"] = ["batch", 2, "past_length", 4]
    found = planned(save([node("Relu", "states", "y")], inputs))
    assert found["ids"]["shape"] == [1, 1]
    assert found["states"]["shape"][1] >= 128


@pytest.mark.parametrize("head", ["kv_cache_dim", "head_size", "d", None])
def test_the_size_of_a_head_is_worked_out_from_the_graph(head):
    attention = onnx.helper.make_node(
        "GroupQueryAttention",
        ["q", "q", "q", "past_key", "past_value", "seen", "total"],
        ["y", "key", "value"],
        domain=MICROSOFT,
        num_heads=2,
        kv_num_heads=2,
    )
    cache = ["batch", 2, "past_length", head]
    inputs = {"q": ["batch", 1, 144], "past_key": cache, "past_value": cache}
    inputs |= {"seen": (np.int32, ["batch"]), "total": (np.int32, [])}
    found = fed(row(save([attention], inputs)))
    assert found["past_value"]["shape"] == [1, 2, 127, 72]
    assert found["seen"]["values"].startswith("all 127 ")
    assert found["total"]["values"].startswith("all 128 ")


def test_a_guess_is_lowered_until_its_results_fit_in_memory():
    nodes = [node("Einsum", "x x x", "y", equation="ia,jb,kc->ijk")]
    assert planned(save(nodes, {"x": ["num_points", 3]}))["x"]["shape"] == [256, 3]
