"""`bench --rate` beside MLPerf's LoadGen, which needs `pip install mlcommons-loadgen`."""

import importlib
import re
import statistics
from pathlib import Path
from typing import Any

from harness import format_ms, infermeter, print_header, print_row
from true_times import on_onnxruntime, true_ms

SECONDS = 6
PAIRS = 3
PERCENTILE = 90


def on_loadgen(model: Path, rate: float, limit_ms: float, seed: int) -> tuple[float, float, bool]:
    """The median, the p90 and whether the run is valid."""
    loadgen: Any = importlib.import_module("mlperf_loadgen")
    call = on_onnxruntime(model, 1)
    call()

    # LoadGen counts from when a query was due, so serving it here makes a queue with no hand-over.
    def serve(queries: list[Any]) -> None:
        call()
        loadgen.QuerySamplesComplete([loadgen.QuerySampleResponse(queries[0].id, 0, 0)])

    settings = loadgen.TestSettings()
    settings.scenario = loadgen.TestScenario.Server
    settings.mode = loadgen.TestMode.PerformanceOnly
    settings.server_target_qps = rate
    settings.server_target_latency_ns = round(limit_ms * 1e6)
    settings.server_target_latency_percentile = PERCENTILE / 100
    settings.min_duration_ms = 1000 * SECONDS
    settings.min_query_count = 1
    settings.schedule_rng_seed = seed
    log = loadgen.LogSettings()
    log.log_output.outdir = str(model.parent)
    log.enable_trace = False
    system = loadgen.ConstructSUT(serve, lambda: None)
    samples = loadgen.ConstructQSL(1, 1, lambda _: None, lambda _: None)
    loadgen.StartTestWithLogSettings(system, samples, settings, log)
    loadgen.DestroyQSL(samples)
    loadgen.DestroySUT(system)
    summary = (model.parent / "mlperf_log_summary.txt").read_text()
    times = dict(re.findall(r"(\d+)\.00 percentile latency \(ns\)\s*: (\d+)", summary))
    return int(times["50"]) / 1e6, int(times["90"]) / 1e6, "Result is : VALID" in summary


def on_infermeter(model: Path, rate: float, limit_ms: float, seed: int) -> tuple[float, float, str]:
    flags = ["--rate", rate, "--threads", 1, "--seed", 100 * seed, "--max-latency", limit_ms]
    flags += ["--latency-percentile", PERCENTILE, "--iterations", round(rate * SECONDS)]
    (row,) = infermeter("bench", model, *flags, allowed=(0, 1, 3))[0]["results"]
    return row["latency_ms"]["median"], row["latency_ms"]["p90"], row["load"]["verdict"]


def load(folder: Path) -> None:
    """Latencies and verdicts at three rates, in alternation, and the lag of our own sender."""
    model = folder / "model.onnx"
    infermeter("convert", "zoo:densenet121_can", "--batch", 1, "-o", model)
    call_ms = true_ms(model, "ort", 1)
    print_header("busy", "median", "LoadGen's", "p90", "LoadGen's", "verdicts", "LoadGen's")
    for busy in (0.3, 0.5, 0.7):
        case = (model, round(1000 * busy / call_ms), 3.3 * call_ms)
        pairs = [(on_infermeter(*case, seed), on_loadgen(*case, seed)) for seed in range(PAIRS)]
        ours, theirs = zip(*pairs, strict=True)
        print_row(
            f"{busy:.0%}",
            *(
                format_ms(statistics.median(run[figure] for run in side))
                for figure in (0, 1)
                for side in (ours, theirs)
            ),
            ", ".join(run[2] for run in ours),
            ", ".join("valid" if run[2] else "invalid" for run in theirs),
        )
    (row,) = infermeter("bench", "zoo:onenet", "--rate", 5000, "--threads", 1)[0]["results"]
    print(f"\nAt 5,000 a second, the sender's lag is {format_ms(row['load']['sender_lag_ms'])}.")
