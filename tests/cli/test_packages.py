"""The wheel and the tarball, outside the checkout and with the build environment hidden."""

import json
import re
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import QUICK, ROOT, document, isolated, run

SYSTEM = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent"}


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    script = ROOT / "tools/package.py"
    run(script, ROOT / "build/release", "--output", folder, program=sys.executable)
    return folder


@pytest.fixture(scope="module")
def prefix(dist):
    (tarball,) = dist.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(dist / "unpacked", filter="data")
    (top,) = (dist / "unpacked").iterdir()
    return top.rename(dist / "moved elsewhere")


def alone(*command, **options):
    """Run with empty folders in place of the build environment and the build."""
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    program, *flags = isolated("--mount")
    hidden = (Path(sys.prefix).resolve(), ROOT / "build")
    return run(
        *flags, "sh", "-c", hide, "sh", *hidden, *command, program=program, env=SYSTEM, **options
    )


def test_the_tarball_measures_with_its_own_runtime(prefix):
    done = alone(prefix / "bin/infermeter", "bench", "zoo:onenet", *QUICK, "--json", "-")
    (row,) = json.loads(done.stdout)["results"]
    assert row["error"]["rel_l2"] < 1e-5
    assert Path(row["effective"]["library"]).is_relative_to(prefix)


def test_the_tarball_has_the_built_in_profiles(prefix):
    words = ("predict", "zoo:mobilenet_v2", "--profile", "pixel4-1large-fp32", "--json", "-")
    (row,) = json.loads(alone(prefix / "bin/infermeter", *words).stdout)["results"]
    assert row["prediction"] == document(*words[:-2])["results"][0]["prediction"]


def test_every_bundled_library_has_its_licence(prefix):
    folders = {each.name for each in (prefix / "share/infermeter/licenses").iterdir()}
    assert folders >= {"infermeter", "onnxruntime", "libonnx", "libprotobuf", "libstdcxx", "cli11"}
    loaded = re.findall(r"(\S+) => (.+) \(", run(prefix / "bin/infermeter", program="ldd").stdout)
    outside = {name.partition(".")[0] for name, path in loaded if not path.startswith(str(prefix))}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread"}


def test_a_project_links_the_library_with_the_systems_compiler(prefix):
    if not all(Path("/usr/bin", tool).exists() for tool in ("cmake", "c++", "make")):
        pytest.skip("the system has no compiler and CMake of its own")
    alone("cmake", "-S", ROOT / "examples/library", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    alone("cmake", "--build", "build")
    printed = alone("build/latency", "zoo:onenet", "--batch", "1,2", *QUICK).stdout
    assert re.fullmatch(r"(zoo:onenet at batch [12]: [\d.]+ ms\n){2}", printed)
    assert "'missing.onnx'" in alone("build/latency", "missing.onnx", status=2).stderr


def test_the_wheel_installs_and_measures_its_pythons_runtime(dist):
    (wheel,) = dist.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if "libonnxruntime" in name]
        assert "infermeter/py.typed" in archive.namelist()
    install = ("-m", "pip", "install", "--no-index", "--no-deps", "--target", "site", wheel)
    run(*install, program=sys.executable)
    variables = {**SYSTEM, "PYTHONPATH": "site"}
    done = run(
        "bench", "zoo:onenet", *QUICK, "--json", "-", program="site/bin/infermeter", env=variables
    )
    library = json.loads(done.stdout)["results"][0]["effective"]["library"]
    assert Path(library).is_relative_to(Path(sys.prefix).resolve())
