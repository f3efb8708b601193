"""Run clang-tidy on every compiled file, skipping those that passed with the same inputs.

Each file is checked by itself, which also finds the includes that only a unity build supplies.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Outside headers change only with the pinned versions, so those stand in for them.
PINS = [ROOT / name for name in ("environment.yml", "pyproject.toml", "tools/set_up.sh")]
SETTINGS = [ROOT / ".clang-tidy", *sorted(ROOT.glob("tests/**/.clang-tidy")), *PINS]


@cache
def direct_includes(file: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', file.read_text(), flags=re.MULTILINE)
    folders = (file.parent, ROOT / "src", ROOT / "tests")
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def fingerprint(source: Path, command: str) -> str:
    """Hash all that can change the verdict on a file, wherever the checkout lies."""
    files = [source]
    for file in files:
        files.extend(header for header in direct_includes(file) if header not in files)
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for file in [*files, *SETTINGS]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def compiler_flags() -> list[str]:
    """Point clang at the headers that the environment's GCC finds by itself."""

    def ask(flag: str) -> str:
        return subprocess.check_output(["g++", flag], text=True).strip()

    return [
        f"--extra-arg=--gcc-install-dir={Path(ask('-print-libgcc-file-name')).parent}",
        f"--extra-arg=--sysroot={ask('-print-sysroot')}",
        f"--extra-arg=-idirafter{sys.prefix}/include",
        "--extra-arg=-Wno-unknown-warning-option",  # the commands name warnings that only GCC has
    ]


def main(build: Path, passed: Path) -> int:
    passed.mkdir(parents=True, exist_ok=True)
    tidy = ["clang-tidy", "--quiet", "-p", str(build), *compiler_flags()]

    def check(entry: dict[str, str]) -> bool:
        stamp = passed / fingerprint(Path(entry["file"]), entry["command"])
        if stamp.exists():
            return True
        run = subprocess.run([*tidy, entry["file"]], capture_output=True, text=True, check=False)
        if run.returncode == 0:
            stamp.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    entries = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(check, entries)).count(False)
    print(f"clang-tidy: {failures} of {len(entries)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
