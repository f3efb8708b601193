"""MODEL: OpenVINO's own reader, which also works out the shapes, and a count of the operators."""

import sys
from collections import Counter

import openvino

from stopwatch import timed


def count() -> dict[str, int]:
    model = openvino.Core().read_model(sys.argv[1])
    return Counter(node.get_type_name() for node in model.get_ops())


timed(count)
