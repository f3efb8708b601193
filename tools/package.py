"""Make the wheel and the tarball from a finished build. It runs in the build environment."""

import argparse
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import bundle
import wheel_file


def install(build: Path, prefix: Path) -> None:
    command = ["cmake", "--install", str(build), "--prefix", str(prefix)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def wheel_contents(prefix: Path) -> dict[str, Path]:
    """The Python package, with all that was installed but what only C++ projects need."""
    source = wheel_file.ROOT / "python"
    files = [*source.rglob("*.py"), *source.rglob("py.typed")]
    contents = {str(file.relative_to(source)): file for file in files}
    for file in prefix.rglob("*"):
        name = str(file.relative_to(prefix))
        if file.is_file() and not name.startswith(("include/", "lib/cmake/", "lib/libinfermeter")):
            contents[f"infermeter/_native/{name}"] = file
    return contents


def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--output", type=Path, default=wheel_file.ROOT / "dist")
    parser.add_argument("--wheel-only", action="store_true")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, f"infermeter-{wheel_file.version()}-linux-{bundle.MACHINE}")
        install(options.build, prefix)
        bundle.make_relocatable(prefix)
        bundle.add_onnxruntime(prefix)
        tag = f"py3-none-{bundle.platform_tag(prefix)}"
        print(options.output / wheel_file.write(options.output, tag, wheel_contents(prefix)))
        if options.wheel_only:
            return
        shutil.copy(wheel_file.ROOT / "README.md", prefix)
        tarball = options.output / f"{prefix.name}.tar.gz"
        with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
            archive.add(prefix, prefix.name, filter=as_root)
        print(tarball)


if __name__ == "__main__":
    main()
