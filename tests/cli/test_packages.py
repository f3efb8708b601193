"""The wheel and the tarball, outside the checkout and with the build environment hidden."""

import ctypes.util
import json
import re
import shutil
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

import numpy
import onnxruntime
import pytest

from support import QUICK, ROOT, document, identity, isolated, node, row, run, save

SYSTEM = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent"}
VERSION = onnxruntime.__version__
ORT_LIBRARY = Path(onnxruntime.__file__).parent / f"capi/libonnxruntime.so.{VERSION}"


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


@pytest.fixture(scope="module")
def site(dist):
    """The wheel, installed."""
    (wheel,) = dist.glob("*.whl")
    install = ("-m", "pip", "install", "--no-index", "--no-deps", "--target", dist / "site", wheel)
    run(*install, program=sys.executable)
    return dist / "site"


def add_runtime(folder, version=VERSION):
    """Lay a copy of the library out as its wheel does. As with pip, the last one is imported."""
    capi = Path(folder, "onnxruntime/capi").absolute()
    capi.mkdir(parents=True, exist_ok=True)
    (capi.parent / "__init__.py").write_text(f'"""A runtime."""\n\n__version__ = "{version}"\n')
    return Path(shutil.copy(ORT_LIBRARY, capi / f"libonnxruntime.so.{version}"))


def measured(prefix, *words, model=None, **variables):
    """The library that a row names, and every ONNX Runtime that was loaded on the way."""
    log = Path(tempfile.mkdtemp(), "loader")
    variables = {**SYSTEM, **variables, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": log}
    result = row(model or identity(), *words, program=prefix / "bin/infermeter", env=variables)
    assert result["error"]["rel_l2"] == 0
    text = "".join(file.read_text() for file in log.parent.iterdir())
    loaded = re.findall(r"calling init: (.*/libonnxruntime\.so.*)", text)
    return Path(result["effective"]["library"]), set(map(Path, loaded))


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


def test_workers_are_the_program_that_has_few_libraries(prefix):
    variables = {**SYSTEM, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": Path("loader").absolute()}
    run("bench", identity(), *QUICK, program=prefix / "bin/infermeter", env=variables)
    logs = [file.read_text() for file in Path().glob("loader.*")]
    of_workers = [text for text in logs if "libonnxruntime.so" in text]
    assert of_workers
    assert not any("libprotobuf" in text for text in of_workers)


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


def test_the_wheel_needs_no_onnxruntime_and_writes_over_none(dist):
    (wheel,) = dist.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (metadata,) = [archive.read(name).decode() for name in names if name.endswith("/METADATA")]
    assert "infermeter/py.typed" in names
    assert all(re.match(r"infermeter(/|-.*\.dist-info/)", name) for name in names)
    assert "infermeter/_native/share/infermeter/licenses/onnxruntime/LICENSE" in names
    needs = re.findall(r"^Requires-Dist: (onnxruntime.*)", metadata, flags=re.MULTILINE)
    assert needs == ["onnxruntime>=1.20; extra == 'ort'"]


def test_the_wheel_measures_its_pythons_runtime_against_the_bundled_one(site):
    add_runtime("other/lib/python3.12/site-packages")
    other = Path("other").absolute()
    library, loaded = measured(site, PYTHONPATH=site, VIRTUAL_ENV=other)
    assert library == ORT_LIBRARY.resolve()
    assert loaded == {library, *site.rglob(ORT_LIBRARY.name)}
    assert len(loaded) == 2


def test_the_wheel_measures_in_a_python_without_onnxruntime(site):
    venv.create("bare")
    Path("bare/numpy").symlink_to(Path(numpy.__file__).parent)
    variables = {**SYSTEM, "PYTHONPATH": f"{site}:bare"}
    words = ("-m", "infermeter", "bench", identity(), *QUICK, "--json", "-")
    done = run(*words, program="bare/bin/python", env=variables)
    (result,) = json.loads(done.stdout)["results"]
    assert result["error"]["rel_l2"] == 0
    assert Path(result["effective"]["library"]).is_relative_to(site)


@pytest.mark.parametrize("versions", [("1.22.0", "1.32.0"), ("1.32.0", "1.22.0")])
def test_of_two_versions_in_one_folder_the_imported_one_is_measured(prefix, versions):
    _, last = [add_runtime("packages", version) for version in versions]
    library, _ = measured(prefix, INFERMETER_PYTHON_PATH=Path("packages").absolute())
    assert library == last


def test_the_bundle_comes_after_the_home_folder_and_the_systems_loader(prefix):
    own = add_runtime(".local/lib/python3.12/site-packages")
    assert measured(prefix, HOME=Path.cwd())[0] == own
    own = own.rename(Path.cwd() / "libonnxruntime.so")
    assert measured(prefix, LD_LIBRARY_PATH=Path.cwd())[0] == own


def test_a_named_runtime_is_the_reference_too(prefix):
    own = add_runtime("packages")
    assert measured(prefix, "--runtime", "ort=packages") == (own, {own})


def test_an_operator_library_is_loaded_into_the_users_runtime_alone(prefix):
    own = add_runtime("packages")
    twice = node("Twice", "x", "y", domain="org.example")
    flags = ("--op-library", ROOT / "build/release/bin/libtwice.so")
    model = save([twice], {"x": [1, 4]})
    found = measured(prefix, *flags, model=model, INFERMETER_PYTHON_PATH=own.parents[2])
    assert found == (own, {own})


@pytest.mark.parametrize("package", ["prefix", "site"])
@pytest.mark.parametrize(
    ("backend", "library"), [("tensorrt", "nvinfer"), ("migraphx", "migraphx_c")]
)
def test_a_gpu_back_end_lacks_only_its_vendors_library(request, package, backend, library):
    if ctypes.util.find_library(library) or any(Path("/opt/rocm/lib").glob(f"lib{library}.*")):
        pytest.skip(f"this machine has lib{library}")
    folder = request.getfixturevalue(package)
    variables = {**SYSTEM, "PYTHONPATH": folder}
    listed = document("backends", program=folder / "bin/infermeter", env=variables)["backends"]
    (entry,) = [each for each in listed if each["name"] == backend]
    cause, remedy = entry["reason"].split("; ")
    assert re.fullmatch(rf"lib{library}\.so\S* was not found", cause)
    assert "install" in remedy
    assert "build" not in remedy
