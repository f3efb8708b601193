"""Loading MIGraphX, on a stand-in for its library. `./dev migraphx` checks the real one."""

import os
import re

import pytest

from support import ROOT, document, identity, row, run

STAND_IN = r"""
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <vector>

extern "C" {
int migraphx_save(void*, const char* path, void*) {
  const char* version = std::getenv("STAND_IN_VERSION");
  // A MessagePack map of one entry.
  std::ofstream(path) << "\x81\xb0" "migraphx_version" << char(0xa0 + std::strlen(version))
                      << version;
  return 0;
}
int migraphx_shape_create_scalar(size_t* shape, unsigned type) {
  *shape = type;
  return 0;
}
int migraphx_shape_bytes(size_t* bytes, size_t type) {
  std::vector<size_t> sizes = {0, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8, 4, 8, 1, 1, 1, 2, 1};
  if (*std::getenv("STAND_IN_RENUMBERED") == '1') sizes.insert(sizes.begin() + 1, 1);
  *bytes = sizes.at(type);
  return 0;
}
int migraphx_target_create(void*, const char* name) { return std::strcmp(name, "ref") ? 3 : 0; }
int migraphx_parse_onnx() {
  std::cerr << "parse: Error: onnx_parser.cpp:12: parse_graph: Unknown operator: Odd" << std::endl;
  return 4;
}
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Every function that is not above does nothing, and succeeds."""
    declared = (ROOT / "src/backends/migraphx/c_interface.hpp").read_text()
    rest = [
        f'extern "C" int migraphx_{name}() {{ return 0; }}\n'
        for name in re.findall(r"^  X\((\w+)", declared, flags=re.MULTILINE)
        if f" migraphx_{name}(" not in STAND_IN
    ]
    file = tmp_path_factory.mktemp("rocm") / "libmigraphx_c.so.3"
    source = STAND_IN + "".join(rest)
    run("-shared", "-fPIC", "-xc++", "-", "-o", file, program="g++", input=source)
    return file


def release(version, renumbered):
    return {**os.environ, "STAND_IN_VERSION": version, "STAND_IN_RENUMBERED": str(int(renumbered))}


def listed(library, variables):
    backends = document("backends", "--runtime", f"migraphx={library}", env=variables)["backends"]
    return next(each for each in backends if each["name"] == "migraphx")


@pytest.mark.parametrize(("version", "renumbered"), [("2.13.0", False), ("2.14.0", True)])
def test_one_build_loads_releases_on_both_sides_of_the_renumbering(library, version, renumbered):
    entry = listed(library.parent, release(version, renumbered))
    assert (entry["version"], entry["devices"]) == (version, ["ref"])
    assert entry["library"] == str(library)


@pytest.mark.parametrize(("version", "renumbered"), [("2.14.0", False), ("3.0.0", True)])
def test_an_unknown_release_is_refused_by_name(library, version, renumbered):
    entry = listed(library, release(version, renumbered))
    assert not entry["available"]
    assert entry["reason"].startswith(f"{library} is MIGraphX {version}, ")


def test_the_librarys_reason_reaches_the_row(library):
    """The library gives it only on std::cerr, so the two must share that object."""
    flags = ("--backend", "migraphx", "--device", "ref", "--runtime", f"migraphx={library}")
    result = row(identity(), *flags, env=release("2.14.0", True), status=3)
    assert result["status"] == "unsupported"
    assert "MIGraphX: parse_graph: Unknown operator: Odd" in result["reason"]
