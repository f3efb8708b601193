"""create_environment.py PREFIX SPEC...: what `conda create` does, on machines without it."""

import asyncio
import os
import re
import sys
from pathlib import Path

import rattler


async def create(specs: list[str], prefix: Path) -> None:
    # rattler takes a build string only after a space.
    specs = [re.sub(r"(=[^=]+)=", r"\1 ", spec) for spec in specs]
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=True)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[2:], Path(sys.argv[1])))
    # The threads of py-rattler 0.30 can crash the interpreter while it shuts down.
    os._exit(0)
