"""Write one small valid input for each reader of readers.cpp into a corpus folder."""

import io
import sys
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper


def saved(write, *arrays):
    buffer = io.BytesIO()
    write(buffer, *arrays)
    return buffer.getvalue()


array = np.arange(6, dtype=np.float32).reshape(2, 3)
weight = numpy_helper.from_array(np.zeros(256, np.float32), "w")
y = helper.make_tensor_value_info("y", 1, [256])
graph = helper.make_graph([helper.make_node("Relu", ["w"], ["y"])], "g", [], [y], [weight])
seeds = [
    saved(np.save, array.T),
    saved(np.savez, array),
    b'{"x": [[1, 2.5], [true, -4]], "words": ["a"]}',
    b'index,name,shape,type\n0,x,"[1,39]",float32\n',
    numpy_helper.from_array(array, "x").SerializeToString(),
    helper.make_model(graph).SerializeToString(),
    (Path(__file__).parent.parent / "samples" / "result_schema_1.json").read_bytes(),
]
corpus = Path(sys.argv[1])
corpus.mkdir(parents=True, exist_ok=True)
for reader, seed in enumerate(seeds):
    (corpus / f"seed{reader}").write_bytes(bytes([reader]) + seed)
