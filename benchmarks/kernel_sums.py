"""Whether the kernels of `profile` account for a model's latency."""

import re
from pathlib import Path
from typing import Any

from harness import format_ms, infermeter, print_header, print_row

ZOO = ("mobilenet_v2", "resnet18", "resnet50", "densenet121", "bert", "densenet121_can", "onenet")


def cells_of(result: dict[str, Any]) -> list[object]:
    call_ms, sum_ms = result["latency_ms"]["median"], result["kernel_sum"]["ms"]
    slowdown = re.search(r"a call take (\S+) times", " ".join(result["effective"]["changes"]))
    assert slowdown
    return [
        len(result["kernels"]),
        format_ms(call_ms),
        format_ms(sum_ms),
        f"{sum_ms / call_ms:.2f}",
        slowdown[1],
    ]


def kernel_sums(_: Path) -> None:
    """The kernel sum of each built-in model beside its unprofiled latency, at one thread."""
    print_header("model", "back end", "kernels", "unprofiled", "kernel sum", "ratio", "profiled")
    cases = [(name, "ort,openvino") for name in ZOO]
    # Untuned, TVM takes seconds for one call of the larger models.
    cases += [("mobilenet_v2", "tvm"), ("onenet", "tvm")]
    for name, backends in cases:
        document, _seconds = infermeter(
            "profile", f"zoo:{name}", "--backend", backends, "--threads", 1
        )
        for result in document["results"]:
            print_row(f"`{name}`", f"`{result['backend']}`", *cells_of(result))
