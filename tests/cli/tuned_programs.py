"""Compiling the programs of the tuned folder `out`, and reading what they print."""

import re
import sys
import sysconfig
from pathlib import Path
from subprocess import CompletedProcess

from support import run

PRINTED = r"median ([\d.e-]+) ms per call, [\d.]+ samples/s\n"
PACKAGES = Path(sysconfig.get_path("purelib"))


def compile_program(*flags: object) -> None:
    warnings = ["-Wall", "-Wextra", "-Werror"]
    run("-std=c++17", "-pthread", *warnings, "out/run.cpp", "-o", "out/run", *flags, program="c++")


def compile_for_ort(packages: Path, *flags: object) -> dict[str, str]:
    """Returns the variables that the program needs, as a wheel's library has no link to it."""
    header = next(Path(sys.prefix, "include").rglob("onnxruntime_cxx_api.h"))
    library = next((packages / "onnxruntime" / "capi").glob("libonnxruntime.so.*"))
    compile_program("-isystem", header.parent, library, *flags)
    return {"LD_PRELOAD": str(library)}


def median_ms(done: CompletedProcess[str]) -> float:
    return float(re.fullmatch(PRINTED, done.stdout)[1])
