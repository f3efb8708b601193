"""What each run.py needs: the settings, the inputs that were timed, and the timing."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Step = Callable[[], Any]


class Tuned:
    """The folder in which a program lies."""

    def __init__(self, program: str) -> None:
        self.folder = Path(program).resolve().parent
        self.settings = json.loads((self.folder / "settings.json").read_bytes())
        self.model = str(self.folder / self.settings["model"])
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
        """The values that were timed. Put your own in their place."""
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

    def main(self, make_call: Callable[[dict[str, Array]], Step]) -> None:
        seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 3
        # A GPU's runtime keeps state for each thread, so a stream stays on the one that loaded it.
        threads = [ThreadPoolExecutor(1) for _ in range(self.settings["streams"])]
        calls = {each: each.submit(make_call, self.sample_inputs()).result() for each in threads}
        for share in (0.2, 0.8):  # the first pass warms up
            running = [each.submit(time_calls, calls[each], share * seconds) for each in threads]
            timed = [each.result() for each in running]
        median = statistics.median(each for times in timed for each in times)
        rate = self.settings["batch"] * sum(len(times) / sum(times) for times in timed)
        print(f"median {1000 * median:.5g} ms per call, {rate:.1f} samples/s")


def time_calls(call: Step, seconds: float) -> list[float]:
    times, now = [], time.perf_counter()
    end = now + seconds
    while now < end:
        call()
        before, now = now, time.perf_counter()
        times.append(now - before)
    return times
