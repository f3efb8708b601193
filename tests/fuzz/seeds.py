"""Write small valid inputs for each reader of readers.cpp into a corpus folder."""

import gzip
import io
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper


def saved(write, *arrays):
    buffer = io.BytesIO()
    write(buffer, *arrays)
    return buffer.getvalue()


def png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 2, 2, 8, 2, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(bytes(14)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def jpeg():
    """One grey block, whose two Huffman tables have one code each."""
    table = b"\x01" + bytes(16)
    segments = [
        (0xDB, b"\0" + b"\x01" * 64),
        (0xC0, b"\x08\0\x08\0\x08\x01\x01\x11\0"),
        (0xC4, b"\0" + table + b"\x10" + table),
        (0xDA, b"\x01\x01\0\0\x3f\0"),
    ]
    parts = [struct.pack(">BBH", 0xFF, mark, len(body) + 2) + body for mark, body in segments]
    return b"\xff\xd8" + b"".join(parts) + b"\x3f\xff\xd9"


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
idx = b"\0\0\x08\x02" + struct.pack(">II", 2, 3) + bytes(6)
tables = [b'Title\nid;a;"b";c;label\n1;0,5;2;3;cat\n2;1;2;3;dog\n', b"1 0.5 2 3.5\n0 3 4 5\n"]
labelled = saved(lambda file: np.savez(file, x=np.asfortranarray(array), labels=[0, 1]))
paddle = sorted((Path(__file__).parent.parent / "samples" / "paddle").iterdir())
groups = [[seed] for seed in seeds] + [
    [idx],
    [gzip.compress(idx), labelled, saved(np.save, np.zeros((2, 3, 4, 2), ">i2")), *tables],
    [b"0 a\n1 b\n2 a\n", saved(np.save, np.eye(3)), "y\n0\n1\n2".encode("utf-16")],
    [png(), jpeg()],
    [(Path(__file__).parent.parent / "samples" / "profile_schema_1.json").read_bytes()],
    [b"op,model,ms,threads,shape\nrelu:1x8,,0.5,2,\n,a.onnx,3,1,1x3x8x8\n"],
    [file.read_bytes() for file in paddle if file.suffix in (".json", ".pdmodel")],
    [file.read_bytes() for file in paddle if file.suffix == ".pkl"],
    [b"pool2d in=(1, 4, 8, 8) out=(1, 4, 4, 4) stride=2 kernel=3x3 pad=1 flag_global=0 type=max)"],
]
corpus = Path(sys.argv[1])
corpus.mkdir(parents=True, exist_ok=True)
for reader, group in enumerate(groups):
    for number, seed in enumerate(group):
        (corpus / f"seed{reader}-{number}").write_bytes(bytes([reader]) + seed)
