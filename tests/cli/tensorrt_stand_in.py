"""Installing the stand-in for TensorRT, whose sources are in tests/stand_ins/tensorrt."""

import shutil
from pathlib import Path

TEN, ELEVEN = 101601, 110400


def built(name):
    return Path(shutil.which("infermeter")).resolve().parents[1] / "stand_ins" / name


def install(monkeypatch, version):
    """Put it where its wheel would be, and it and CUDA's on the loader's path. Return its log."""
    folder = Path("site/tensorrt_libs").resolve()
    folder.mkdir(parents=True)
    major = version // (10000 if version >= 100000 else 1000)
    # A copy, since the other libraries are sought beside the file that a link leads to.
    library = folder / f"libnvinfer.so.{major}"
    shutil.copy(built("tensorrt") / "libstand_in_tensorrt.so", library)
    for name in ("nvinfer_plugin", "nvonnxparser"):
        (folder / f"lib{name}.so.{major}").symlink_to(library)
    log = Path("calls.log").resolve()
    log.touch()
    monkeypatch.setenv("INFERMETER_PYTHON_PATH", str(folder.parent))
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{folder}:{built('cuda')}")
    monkeypatch.setenv("STAND_IN_TENSORRT_VERSION", str(version))
    monkeypatch.setenv("STAND_IN_TENSORRT_LOG", str(log))
    return log


def calls(log, method):
    """The arguments of each call of a method, in order."""
    lines = (line.split() for line in log.read_text().splitlines())
    return [" ".join(words[2:]) for words in lines if words[0] == method]
