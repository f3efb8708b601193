"""The PEP 517 back end. `./dev` gets the compiler and the libraries, and does the building."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import wheel_file
from wheel_file import ROOT

# These say where and how pip installs infermeter, and would misdirect the pip that ./dev runs.
INSTALLER_VARIABLES = (
    *("PYTHONPATH", "PYTHONHOME", "PIP_BUILD_TRACKER", "PIP_CONSTRAINT", "PIP_NO_BINARY"),
    *("PIP_PREFIX", "PIP_REQUIRE_HASHES", "PIP_REQUIRE_VIRTUALENV", "PIP_ROOT", "PIP_TARGET"),
    "PIP_USER",
)


def dev(*arguments: str) -> None:
    if sys.platform != "linux":
        sys.exit("error: infermeter runs on Linux only")
    variables = {name: text for name, text in os.environ.items() if name not in INSTALLER_VARIABLES}
    # Without a conda client, ./dev needs a Python with pip, and this is one.
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    status = subprocess.run(
        ["bash", ROOT / "dev", *arguments], env=variables, check=False
    ).returncode
    if status != 0:
        sys.exit(f"error: ./dev {arguments[0]} failed; its messages are above")


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [] if any(map(shutil.which, ("micromamba", "mamba", "conda"))) else ["pip"]


get_requires_for_build_editable = get_requires_for_build_wheel


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    """With this, an installer can resolve the dependencies before anything is compiled."""
    folder = Path(metadata_directory, f"{wheel_file.stem()}.dist-info")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_text(wheel_file.metadata(), encoding="utf-8")
    return folder.name


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        dev("package", "--wheel-only", "--output", folder)
        (wheel,) = Path(folder).iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_editable(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    """The package then finds the executable in build/release."""
    dev("run", "--version")
    path = {"infermeter.pth": f"{ROOT / 'python'}\n"}
    return wheel_file.write(Path(wheel_directory), "py3-none-any", path)


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, check=True, stdout=subprocess.PIPE)
    stem, metadata = wheel_file.stem(), wheel_file.metadata().encode()
    with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
        for name in os.fsdecode(listed.stdout).split("\0")[:-1]:
            archive.add(ROOT / name, f"{stem}/{name}")
        entry = tarfile.TarInfo(f"{stem}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return f"{stem}.tar.gz"
