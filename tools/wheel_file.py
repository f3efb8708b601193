"""The wheel format, with the metadata of pyproject.toml. It runs on any supported Python."""

import base64
import hashlib
import re
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def version() -> str:
    (found,) = re.findall(
        r"project\(infermeter VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text()
    )
    return str(found)


def stem() -> str:
    return f"{PROJECT['name']}-{version()}"


def metadata() -> str:
    lines = [
        "Metadata-Version: 2.2",
        f"Name: {PROJECT['name']}",
        f"Version: {version()}",
        f"Summary: {PROJECT['description']}",
        f"License: {PROJECT['license']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {need}" for need in PROJECT["dependencies"]),
    ]
    for extra, needs in PROJECT["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
    readme = (ROOT / PROJECT["readme"]).read_text(encoding="utf-8")
    return "\n".join([*lines, "Description-Content-Type: text/markdown", "", readme])


def write(folder: Path, tag: str, contents: Mapping[str, Path | str]) -> str:
    """Write a wheel of these files and texts into the folder, and return its name."""
    info = f"{stem()}.dist-info"
    scripts = "".join(f"{name} = {target}\n" for name, target in PROJECT["scripts"].items())
    members = {
        **dict(sorted(contents.items())),
        f"{info}/LICENSE": ROOT / "LICENSE",
        f"{info}/METADATA": metadata(),
        f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: infermeter\n"
        f"Root-Is-Purelib: {str(tag.endswith('-any')).lower()}\nTag: {tag}\n",
    }
    name = f"{stem()}-{tag}.whl"
    with zipfile.ZipFile(folder / name, "w") as archive:

        def add(path: str, content: bytes, is_program: bool = False) -> str:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            return f"{path},sha256={digest.decode()},{len(content)}\n"

        record = "".join(
            add(path, source.encode())
            if isinstance(source, str)
            else add(path, source.read_bytes(), bool(source.stat().st_mode & 0o100))
            for path, source in members.items()
        )
        add(f"{info}/RECORD", f"{record}{info}/RECORD,,\n".encode())
    return name
