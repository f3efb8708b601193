"""`backends --check`. tests/backends/conformance_test.cpp runs its cases on each real runtime."""

import json
import os
import platform
import socket
import sys
from pathlib import Path

import pytest

from support import SCRIPTED, TORCH, document, refusal, run, scripted, with_package

CPU_CASES = {"outputs", "new_inputs", "fp32", "state", "types", "fp16"}
GPU_CASES = {"wait", "device_time", "transfers", "streams", "cuda_graph", "nvml", "kernel_times"}


def check(computes, device="cpu", *flags, **options):
    words = ["backends", "--check", *scripted(computes=computes), "--device", device, *flags]
    return run(*words, program=SCRIPTED, **options)


def cases(computes, device="cpu", *flags, **options):
    """The scripted device's cases by status, each as its name and its detail."""
    (only,) = json.loads(check(computes, device, *flags, "--json", "-", **options).stdout)["checks"]
    by_status = {}
    for case in only["cases"]:
        by_status.setdefault(case["status"], {})[case["name"]] = case["detail"]
    return by_status


def through_python(*flags, environment=None, **options):
    words = ["-m", "infermeter", "backends", "--check", "--backend", "torch", *flags]
    return document(*words, program=sys.executable, env=environment or with_package(), **options)


def test_a_real_runtime_passes_and_the_text_agrees_with_the_json():
    text = run("backends", "--check", "--backend", "ort", "--json", "check.json").stdout
    report = json.loads(Path("check.json").read_text())
    cpu = report["checks"][0]
    assert (report["status"], cpu["device"]) == ("passed", "cpu")
    assert {case["name"] for case in cpu["cases"] if case["status"] == "passed"} == CPU_CASES
    assert text.startswith("The check passed")
    assert ["ort", cpu["version"], "cpu", "6", "passed"] in map(str.split, text.splitlines())
    assert report["environment"]["os"] == f"Linux {platform.release()}"
    for fact in report["environment"].values():
        assert " ".join(fact.split()) in " ".join(text.split())
    # Whether it is there or not, the GPU is spoken of.
    assert "cuda" in [each["device"] for each in report["checks"]]


def test_a_sound_gpu_passes_every_case_that_it_supports():
    text = check("right", "cuda", "-v", "--json", "check.json").stdout
    (gpu,) = json.loads(Path("check.json").read_text())["checks"]
    statuses = {case["name"]: case["status"] for case in gpu["cases"]}
    assert statuses == dict.fromkeys(CPU_CASES | GPU_CASES, "passed") | {"nvml": "unsupported"}
    assert text.startswith("The check passed: 12 passed, 1 unsupported.\n")
    assert "Scripted GPU, driver 1.2" in text
    assert "libnvidia-ml.so.1" in text
    assert "passed: scripted on cuda (wait): a product of size" in text


@pytest.mark.parametrize(
    ("fault", "failing", "words"),
    [
        ("wrong", CPU_CASES, "should have"),
        ("stale", {"new_inputs", "state"}, "should have"),
        ("crash", CPU_CASES, "died of signal 6"),
        ("tf32", {"fp32"}, "only fp32 holds"),
        ("no_state", {"state"}, "after 4 calls"),
    ],
)
def test_a_fault_fails_its_cases_and_no_others(fault, failing, words):
    found = cases(fault, status=1)
    assert set(found["failed"]) == failing
    assert set(found.get("passed", {})) == CPU_CASES - failing
    assert all(words in detail for detail in found["failed"].values())


@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        ("no_wait", "wait", "before their work is done"),
        ("no_copy", "transfers", "or neither does"),
        ("no_graph", "cuda_graph", "does not report a graph"),
        ("slow_clock", "device_time", "the device's clock gave"),
        ("launch_times", "kernel_times", "not the device's times"),
        ("mixed_streams", "streams", "should have"),
    ],
)
def test_a_fault_of_a_gpu_fails_its_case(fault, case, words):
    found = cases(fault, "cuda", status=1)
    assert words in found["failed"][case]
    assert set(found["passed"]) >= CPU_CASES


def test_a_hang_is_waited_for_once():
    found = cases("hang", "cpu", "--timeout", "5", status=1)
    assert set(found["failed"]) == {"outputs"}
    assert set(found["not_checked"]) == CPU_CASES - {"outputs"}


def test_one_devices_crash_fails_the_check_and_spares_the_others():
    text = check("crash", "cpu", "--backend", "ort", status=1).stdout
    assert text.startswith("The check failed: 6 failed, 6 passed.\n")
    assert text.count("died of signal") == 1


def test_unsupported_is_neither_a_failure_nor_a_pass():
    assert set(cases("no_fp16")["unsupported"]) == {"fp16"}
    assert "nvidia-cuda-cupti" in cases("no_cupti", "cuda")["unsupported"]["kernel_times"]
    assert set(cases("refuse", status=3)) == {"unsupported"}


def test_what_is_missing_is_not_checked_and_alone_is_no_success():
    Path("empty").mkdir()
    missing = ["backends", "--check", "--backend", "openvino,torch", "--runtime", "openvino=empty"]
    openvino, torch = document(*missing, status=3)["checks"]
    assert openvino["status"] == torch["status"] == "not_checked"
    assert "python -m infermeter" in torch["reason"]
    assert run(*missing, status=3).stdout.startswith("Nothing was checked.\n")
    text = run(*missing, "--backend", "ort", "--device", "cpu").stdout
    assert text.startswith("The check passed, but no GPU took part: 6 passed.\n")
    assert "not checked: scripted on rocm: infermeter cannot" in check("", "rocm", status=3).stdout


def test_the_report_names_no_home_and_no_host(tmp_path):
    host = socket.gethostname()
    (tmp_path / host).mkdir(exist_ok=True)
    environment = {**os.environ, "HOME": str(tmp_path), "TMPDIR": str(tmp_path / host)}
    text = check("refuse", "cpu", "--json", "check.json", status=3, env=environment).stdout
    for report in (text, Path("check.json").read_text()):
        assert "~/HOST/" in report
        assert str(tmp_path) not in report


def test_bad_flags_are_refused():
    assert "add --check" in refusal("backends", "--backend", "ort")
    assert "choose from ort" in refusal("backends", "--check", "--backend", "abacus")


def test_a_python_whose_torch_is_broken_says_why(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text("raise OSError('libtorch.so is missing')")
    (torch,) = through_python(environment=with_package(tmp_path), status=3)["checks"]
    assert torch["status"] == "not_checked"
    # A Python with no shared library cannot get as far as the import.
    assert "libtorch.so is missing" in torch["reason"] or "libpython3" in torch["reason"]


def test_eager_pytorch_passes_where_it_is_installed():
    assert "infermeter[torch]" in through_python(status=3)["checks"][0]["reason"]
    (torch,) = through_python("--device", "cpu", environment=with_package(TORCH))["checks"]
    assert {case["name"] for case in torch["cases"] if case["status"] == "passed"} == CPU_CASES
