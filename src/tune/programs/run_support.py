"""What each run.py needs: the settings, inputs to try, a check of the outputs, and the timing."""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import numpy as np

Array = np.ndarray[Any, Any]
Step = Callable[[], Any]
# Gives the named output from what a call returned.
Reader = Callable[[Any, str], Any]


FIXED = ", as it was compiled for that one; run tune again with --shape or --dim"
MOVED = "check the runtime's version and settings.json, or run tune again here"


class Tuned:
    """The folder in which a program lies."""

    def __init__(self, program: str) -> None:
        self.folder = Path(program).resolve().parent
        self.settings = json.loads((self.folder / "settings.json").read_bytes())
        self.model = str(self.folder / self.settings["model"])
        self.op_libraries = [str(self.folder / name) for name in self.settings["op_libraries"]]
        self.outputs: list[str] = self.settings["outputs"]
        # For each input that carries state, the output that feeds it.
        self.state: dict[str, str] = self.settings["state"]
        self.gpu: dict[str, Any] = self.settings.get("gpu", {})
        # Whether each call copies its inputs to the GPU and its outputs back.
        self.transfers: bool = self.gpu.get("transfers") == "timed"
        for each in self.settings["inputs"]:
            axis = each["batch_axis"]
            if axis is not None and each["shape"][axis] != self.settings["batch"]:
                sys.exit("error: batch is not that of the inputs; run tune again with --batch")
        if self.settings["streams"] < 1:
            sys.exit("error: streams must be 1 or more")

    def sample_inputs(self) -> dict[str, Array]:
        """Generated values, in the shapes that were timed. Put your own in their place."""
        inputs = {}
        for each in self.settings["inputs"]:
            file = self.folder / "inputs.bin"
            data = np.fromfile(file, np.uint8, each["bytes"], offset=each["offset"])
            if each["type"] == "string":
                values = np.array(data.tobytes().decode().split("\0")[:-1], object)
            else:
                values = data.view(each["type"])
            inputs[each["name"]] = values.reshape(each["shape"])
        return inputs

    def checked(self, inputs: dict[str, Array]) -> dict[str, Array]:
        """The inputs in the model's order, for a runtime that would not notice a wrong one."""
        wanted = {each["name"]: each for each in self.settings["inputs"]}
        if inputs.keys() != wanted.keys():
            raise ValueError(f"this runtime takes the inputs {list(wanted)}, not {list(inputs)}")
        for name, each in wanted.items():
            shape, takes = list(np.shape(inputs[name])), each["takes"]
            if takes is not None and not fits(shape, takes):
                fault = f"input {name!r} must have the shape {takes}, not {shape}"
                raise ValueError(fault + (FIXED if self.settings["fixed_shapes"] else ""))
        return {name: as_type(inputs[name], each["type"]) for name, each in wanted.items()}

    def check_outputs(self, call: Step, read: Reader) -> None:
        """Holds a first call on the sample inputs to what the pick gave when it was tuned."""
        check = self.settings["check"]
        data = np.fromfile(self.folder / "inputs.bin", np.uint8)
        parts = [data[each["offset"] :][: each["bytes"]] for each in self.settings["inputs"]]
        if not check or sum(int(part.sum()) for part in parts) != check["inputs_sum"]:
            print("the outputs of these inputs are not known, so none is checked", file=sys.stderr)
            return
        results = call()
        for each in check["outputs"]:
            want = np.fromfile(self.folder / "outputs.bin", "<f8", each["kept"], "", each["offset"])
            got = np.asarray(read(results, each["name"]))
            error = math.inf
            if got.size == each["count"]:
                scale = max(np.linalg.norm(want), 1e-3 * math.sqrt(want.size))
                error = np.linalg.norm(got.ravel()[: want.size] - want) / scale
            if not error <= check["limit"]:
                fault = f"is off by {error:.1e} from what was tuned"
                sys.exit(f"error: output {each['name']!r} {fault}; {MOVED}")

    def main(self, make_call: Callable[[dict[str, Array]], Step], read: Reader) -> None:
        seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 3
        # A GPU's runtime keeps state for each thread, so a stream stays on the one that loaded it.
        threads = [ThreadPoolExecutor(1) for _ in range(self.settings["streams"])]
        calls = {each: each.submit(make_call, self.sample_inputs()).result() for each in threads}
        threads[0].submit(self.check_outputs, calls[threads[0]], read).result()
        for share in (0.2, 0.8):  # the first pass warms up
            running = [each.submit(time_calls, calls[each], share * seconds) for each in threads]
            timed = [each.result() for each in running]
        median = statistics.median(each for times in timed for each in times)
        rate = self.settings["batch"] * sum(len(times) / sum(times) for times in timed)
        print(f"median {1000 * median:.5g} ms per call, {rate:.1f} samples/s")


def fits(shape: list[int], takes: list[int]) -> bool:
    """An open size is -1."""
    pairs = zip(shape, takes, strict=False)
    return len(shape) == len(takes) and all(want in (size, -1) for size, want in pairs)


def as_type(values: Array, name: str) -> Array:
    """Floating-point values may be rounded, but integers must not wrap."""
    values, dtype = np.asarray(values), np.dtype(object if name == "string" else name)
    casting: Literal["same_kind", "safe"] = "same_kind" if dtype.kind == "f" else "safe"
    return values.astype(dtype, "C", casting, copy=False)


def time_calls(call: Step, seconds: float) -> list[float]:
    times, now = [], time.perf_counter()
    end = now + seconds
    while now < end:
        call()
        before, now = now, time.perf_counter()
        times.append(now - before)
    return times
