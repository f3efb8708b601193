"""Parts of the `run.py` that `tune` writes. Each is pasted in without its relative imports.

This file is not pasted. It declares what the rest of the program gives the parts.
"""

from collections.abc import Callable
from typing import Any

MODEL: str
OUTPUTS: list[str]
STATE: dict[str, str]
GPU: int
TRANSFERS: bool
PINNED: bool
CUDA_GRAPH: bool
FIXED_OUTPUTS: bool
CPU_INPUTS: list[str]
PROVIDERS: dict[str, dict[str, str]]
PLUGIN: str
PLUGIN_DEVICE: int
PLUGIN_OPTIONS: dict[str, str]
session_options: Callable[[], Any]
