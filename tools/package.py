"""Make the wheel and the tarball from a finished build. It runs in the build environment."""

import argparse
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import bundle


def stage(build: Path, folder: Path) -> None:
    """Fill the folder with `tree`, which runs anywhere, and `platform`, the tag of its wheel."""
    tree = folder / "tree"
    command = ["cmake", "--install", str(build), "--prefix", str(tree)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    bundle.make_relocatable(tree)
    bundle.add_onnxruntime(tree)
    (folder / "platform").write_text(bundle.platform_tag(tree))


def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def pack(staged: Path, output: Path) -> None:
    os.environ["INFERMETER_STAGED"] = str(staged)  # for tools/wheel_hook.py
    builder = WheelBuilder(str(bundle.ROOT))
    print(*builder.build(directory=str(output), versions=["standard"]))

    name = f"infermeter-{builder.metadata.version}-linux-{bundle.MACHINE}"
    shutil.copy(bundle.ROOT / "README.md", staged / "tree")
    with tarfile.open(output / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(staged / "tree", name, filter=as_root)
    print(archive.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--output", type=Path, default=bundle.ROOT / "dist")
    parser.add_argument("--stage", type=Path, help="only gather the files in this folder")
    options = parser.parse_args()
    if options.stage:
        stage(options.build, options.stage)
        return
    with tempfile.TemporaryDirectory() as folder:
        stage(options.build, Path(folder))
        pack(Path(folder), options.output)


if __name__ == "__main__":
    main()
