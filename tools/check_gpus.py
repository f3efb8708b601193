"""Run the conformance suite, then a short benchmark, on every GPU device that a back end finds."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BACKENDS = ("ort", "tvm", "tensorrt", "migraphx")
CPU_DEVICES = ("cpu", "ref")
MODEL = "zoo:resnet18"
MAX_ERROR = 1e-3


def say(text: str) -> None:
    print(f"gpu: {text}", flush=True)


def infermeter(programs: Path, *arguments: str) -> dict[str, Any]:
    """Return the command's JSON result, which is empty if it wrote none."""
    command = [str(programs / "infermeter"), *arguments, "--json", "-"]
    run = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return dict(json.loads(run.stdout or "{}"))


def find_devices(programs: Path) -> Iterator[tuple[str, str]]:
    for backend in infermeter(programs, "backends")["backends"]:
        if backend["name"] not in BACKENDS:
            continue
        devices = [each for each in backend.get("devices") or [] if each not in CPU_DEVICES]
        if not devices:
            say(f"{backend['name']}: {backend.get('reason') or 'it lists no GPU device'}")
        yield from ((backend["name"], device) for device in devices)


def conforms(programs: Path, target: str) -> bool:
    tests = [str(programs / "infermeter-tests"), "--gtest_filter=*Conformance*:*Gpus*"]
    environment = {**os.environ, "INFERMETER_TEST_DEVICES": target}
    return subprocess.run([*tests, "--gtest_brief=1"], env=environment, check=False).returncode == 0


def benches(programs: Path, backend: str, device: str, flags: str) -> bool:
    case = ["--backend", backend, "--device", device, *flags.split()]
    rows = infermeter(programs, "bench", MODEL, "--time", "1", *case).get("results")
    if not rows or rows[0]["status"] != "ok":
        say(rows[0]["reason"] if rows else "the benchmark gave no result")
        return False
    row = rows[0]
    error = (row["error"] or {}).get("rel_l2")
    say(f"{row['effective'].get('gpu')}: {row['latency_ms']['median']:.3g} ms, error {error}")
    return isinstance(error, int | float) and error <= MAX_ERROR


def main(programs: Path) -> int:
    devices = list(find_devices(programs))
    if not devices:
        say("no GPU device was found, so nothing was checked; see docs/gpu.md")
        return 3
    verdicts = {}
    for backend, device in devices:
        target = f"{backend}:{device}"
        say(f"checking {target}")
        verdicts[f"{target} conformance"] = conforms(programs, target)
        variants = ["--transfers excluded", "--transfers timed"]
        for flags in variants + (["--cuda-graph"] if backend == "tensorrt" else []):
            verdicts[f"{target} bench {flags}"] = benches(programs, backend, device, flags)
    for check, passed in verdicts.items():
        say(f"{'passed' if passed else 'FAILED'}  {check}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
