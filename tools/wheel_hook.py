"""Hatchling's build hook, which puts the executable in the wheel. `./dev` does the building."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# These say where and how pip installs infermeter, and would misdirect the pip that ./dev runs.
INSTALLER_VARIABLES = (
    *("PYTHONPATH", "PYTHONHOME", "PIP_BUILD_TRACKER", "PIP_CONSTRAINT", "PIP_NO_BINARY"),
    *("PIP_PREFIX", "PIP_REQUIRE_HASHES", "PIP_REQUIRE_VIRTUALENV", "PIP_ROOT", "PIP_TARGET"),
    "PIP_USER",
)
# The rest of the installed tree is for C++ projects.
WHEEL_FOLDERS = ("bin", "lib/infermeter", "share")


class NativeFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            # The package then finds the executable in build/release.
            self._dev("run", "--version")
            return
        # tools/package.py names the folder that it has filled already.
        if not (staged := os.environ.get("INFERMETER_STAGED")):
            self._scratch = tempfile.TemporaryDirectory()  # it lasts as long as the hook
            staged = self._scratch.name
            self._dev("package", "--stage", staged)
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + Path(staged, "platform").read_text()
        for name in WHEEL_FOLDERS:
            build_data["force_include"][f"{staged}/tree/{name}"] = f"infermeter/_native/{name}"

    def _dev(self, *arguments: str) -> None:
        if sys.platform != "linux":
            sys.exit("error: infermeter runs on Linux only")
        variables = {k: text for k, text in os.environ.items() if k not in INSTALLER_VARIABLES}
        # Without a conda client, ./dev needs a Python with pip, and this is one.
        variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        command = ["bash", f"{self.root}/dev", *arguments]
        if subprocess.run(command, env=variables, check=False).returncode != 0:
            sys.exit(f"error: ./dev {arguments[0]} failed; its messages are above")
