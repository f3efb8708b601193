"""What a worker needs to start this Python inside itself, found without importing PyTorch."""

import importlib.util
import json
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

from ._executable import module_path


def _python_library() -> str | None:
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    folder = Path(sysconfig.get_config_var("LIBDIR") or "/usr/lib")
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    places = [folder / name, folder / multiarch / name, Path(sys.base_prefix, "lib", name)]
    return next((str(place) for place in places if place.is_file()), None)


def torch_variables(**known: Any) -> dict[str, str]:
    """Return the environment variables that give the executable its `torch` back end."""
    found = importlib.util.find_spec("torch")
    package = str(Path(found.origin).parent) if found and found.origin else None
    facts = {
        "python": sys.executable,
        "path": module_path(),
        "library": _python_library(),
        "package": package,
        **known,
    }
    variables = {"INFERMETER_TORCH": json.dumps(facts)}
    # Conda's libraries find each other through the RPATH of its python, which a worker lacks.
    if package and Path(sys.base_prefix, "conda-meta").is_dir():
        folders = [str(Path(sys.base_prefix, "lib")), os.environ.get("LD_LIBRARY_PATH")]
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    return variables
