"""Create the conda-forge environment with py-rattler, on machines that have no conda client."""

import asyncio
import os
import re
import sys
from pathlib import Path

import rattler


def read_specs(environment_file: Path) -> list[str]:
    """Return the entries under `dependencies:`, which is a flat list and the file's last key."""
    _, _, dependencies = environment_file.read_text().partition("\ndependencies:")
    entries = re.findall(r"^\s+- (\S+)", dependencies, flags=re.MULTILINE)
    # rattler takes a build string only after a space.
    return [re.sub(r"(=[^=]+)=", r"\1 ", entry) for entry in entries]


async def create(specs: list[str], prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(read_specs(Path(sys.argv[1])), Path(sys.argv[2])))
    # The threads of py-rattler 0.30 can crash the interpreter while it shuts down.
    os._exit(0)
