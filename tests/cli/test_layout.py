"""The folders of src/ depend on one another only as their add_layer lines say."""

import re
from functools import cache
from pathlib import Path

SRC = Path(__file__).resolve().parents[2] / "src"
# These are built apart from the layers: the installed library, the programs of a tuned folder, and
# the files that put the layers together.
OUTSIDE = re.compile(r"library/|tune/programs/|.*/main\.cpp$")
SOURCES = {
    name: path.read_text()
    for path in SRC.rglob("*.[ch]pp")
    if not OUTSIDE.match(name := path.relative_to(SRC).as_posix())
}
DECLARED = {
    name: listed.split()
    for path in SRC.rglob("CMakeLists.txt")
    for name, listed in re.findall(
        r"add_layer\((\S+)(?:\s+HOT)?(?:\s+USES((?:\s+[a-z_/]+)+))?", path.read_text()
    )
}


def folder_of(name):
    return name.rpartition("/")[0]


@cache
def reach(layer):
    """The layer and all that it may use. A circle would never end."""
    return {layer}.union(*map(reach, DECLARED[layer]))


def files_with(pattern):
    return {name for name, text in SOURCES.items() if re.search(pattern, text)}


def test_every_folder_is_a_layer():
    assert {folder_of(name) for name in SOURCES} == set(DECLARED)


def test_includes_follow_the_layers():
    wrong = [
        f"{name} includes {included}"
        for name, text in SOURCES.items()
        for included in re.findall(r'^#include "(.+)"', text, re.MULTILINE)
        if folder_of(included) not in reach(folder_of(name))
    ]
    assert wrong == []


def test_what_a_worker_holds_needs_no_graph():
    for layer in DECLARED:
        if layer.startswith(("backends", "worker")):
            assert not any(used.startswith("graph") for used in reach(layer)), layer


def test_libonnx_stays_in_its_folders():
    assert {folder_of(name) for name in files_with("#include <onnx/")} <= {
        "graph/onnx",
        "sources/op",
    }


def test_other_folders_ask_for_capabilities_and_not_for_a_name():
    named = files_with(r'backend [!=]= "|"(ort|openvino|tvm|torch)"')
    assert {name for name in named if not name.startswith("backends/")} == {
        "runtime/capabilities.hpp",  # the default and the reference
        "cli/compiler_flags.cpp",  # flags that stand for TVM's options
        "predict/profile_file.cpp",  # what stored profiles leave unsaid
        "tune/programs.cpp",  # the programs of a tuned folder
    }
