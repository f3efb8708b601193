"""Give an installed tree its own copies of the libraries that it needs, with their licences."""

import importlib.metadata
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = Path(sys.prefix).resolve()
MACHINE = platform.machine()
BUNDLED = "lib/infermeter/bundled"  # src/runtime/locate.cpp looks here too
LICENCES = "share/infermeter/licenses"

# Every system has these, and they must be its own.
C_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|util)\.so|ld-linux)")
# Their code is compiled in from their headers.
HEADER_PACKAGES = ("cli11", "eigen", "nlohmann_json", "onnxruntime-cpp", "rapidjson")
HEADER_WHEELS = ("apache-tvm-ffi", "openvino")


def tool(name: str, *arguments: object) -> str:
    program = shutil.which(f"{MACHINE}-conda-linux-gnu-{name}") or name
    command = [program, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def binaries(prefix: Path) -> list[Path]:
    def is_elf(file: Path) -> bool:
        with file.open("rb") as stream:
            return stream.read(4) == b"\x7fELF"

    return [
        f for f in sorted(prefix.rglob("*")) if f.is_file() and not f.is_symlink() and is_elf(f)
    ]


def make_relocatable(prefix: Path) -> None:
    bundled = prefix / BUNDLED
    bundled.mkdir(parents=True)
    sources = []
    queue = binaries(prefix)
    for file in queue:
        needed = tool("patchelf", "--print-needed", file).split()
        own = [name for name in needed if not C_LIBRARY.match(name)]
        for name in own:
            if not (bundled / name).exists():
                sources.append((ENVIRONMENT / "lib" / name).resolve(strict=True))
                queue.append(Path(shutil.copy(sources[-1], bundled / name)))
        tool("strip", "--strip-unneeded", file)
        # Unlike RUNPATH, RPATH comes before LD_LIBRARY_PATH, which may hold an older C++ library.
        place = "$ORIGIN/" + os.path.relpath(bundled, file.parent)
        tool(
            "patchelf",
            *(["--force-rpath", "--set-rpath", place] if own else ["--remove-rpath"]),
            file,
        )
    add_licences(prefix / LICENCES, sources)


def conda_licences(package: dict[str, Any]) -> list[Path]:
    kept = Path(package.get("extracted_package_dir") or "/nonexistent", "info/licenses")
    installed = [
        ENVIRONMENT / name for name in package["files"] if name.startswith("share/licenses/")
    ]
    return [file for file in [*kept.rglob("*"), *installed] if file.is_file()]


def add_licences(folder: Path, libraries: list[Path]) -> None:
    packages = [json.loads(file.read_text()) for file in ENVIRONMENT.glob("conda-meta/*.json")]
    names = {str(library.relative_to(ENVIRONMENT)) for library in libraries}
    parts = {"infermeter": ("", "MIT", [ROOT / "LICENSE"])}
    for package in packages:
        if package["name"] in HEADER_PACKAGES or names.intersection(package["files"]):
            parts[package["name"]] = package["version"], package["license"], conda_licences(package)
    for name in HEADER_WHEELS:
        wheel = importlib.metadata.distribution(name)
        files = [f for f in wheel.files or [] if re.search(r"dist-info/.*(LICEN|NOTICE)", str(f))]
        parts[name] = wheel.version, "Apache-2.0", [Path(file.locate()) for file in files]

    index = ["What this package holds, whole or from its headers:", ""]
    for name, (version, licence, texts) in sorted(parts.items()):
        if not texts:
            sys.exit(
                f"error: the licence of {name} has left the conda client's package cache; "
                "remove .dev/env and try again"
            )
        (folder / name).mkdir(parents=True)
        for number, text in enumerate(texts):
            is_taken = (folder / name / text.name).exists()
            shutil.copyfile(text, folder / name / (text.name + (f".{number}" if is_taken else "")))
        index.append(f"{name} {version}".strip() + f": {licence}")
    # The GCC packages hold the exception alone, and not the licence that it adds to.
    for gpl in (Path("/usr/share/common-licenses/GPL-3"), Path("/usr/share/licenses/gcc/COPYING3")):
        if gpl.is_file():
            shutil.copyfile(gpl, folder / "GPL-3.0")
    index += ["", "The libraries are conda-forge's builds, whose recipes lead to their sources."]
    (folder / "README").write_text("\n".join(index) + "\n")


def add_onnxruntime(prefix: Path) -> None:
    """The maker's own build, unchanged, laid out as in its wheel, where no Python imports it."""
    wheel = importlib.metadata.distribution("onnxruntime")
    package = Path(str(wheel.locate_file("onnxruntime")))
    for target, patterns in {
        prefix / BUNDLED / "onnxruntime/capi": ["capi/libonnxruntime*"],
        prefix / LICENCES / "onnxruntime": ["LICENSE", "ThirdPartyNotices.txt"],
    }.items():
        target.mkdir(parents=True)
        for pattern in patterns:
            for file in list(package.glob(pattern)) or [package / pattern]:
                shutil.copy(file, target)
    with (prefix / LICENCES / "README").open("a") as index:
        index.write(f"\nonnxruntime {wheel.version}, from its wheel: MIT\n")


def platform_tag(prefix: Path) -> str:
    """It names the oldest C library that has every symbol in use."""
    needs = tool("readelf", "--version-info", "--wide", *binaries(prefix))
    minor = max(map(int, re.findall(r"\bGLIBC_2\.(\d+)", needs)))
    return f"manylinux_2_{minor}_{MACHINE}"
