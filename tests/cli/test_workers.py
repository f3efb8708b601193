"""Crashes, hangs, memory, interrupts and resuming, on the scripted back end."""

import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import SCRIPTED, document, identity, row, rows, run, scripted, wait_until, warned


@pytest.fixture
def start():
    started = []

    def start_bench(*arguments):
        command = [SCRIPTED, "bench", identity(), *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        return started[-1]

    yield start_bench
    for process in started:
        process.kill()
        process.wait()


def saved():
    return json.loads(Path("r.json").read_text()) if Path("r.json").exists() else None


def logged_workers():
    return Path("spin.log").read_text().split() if Path("spin.log").exists() else []


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("moment", [{}, {"fault_after": 1}], ids=["loading", "timing"])
@pytest.mark.parametrize(
    ("fault", "limit", "status", "words"),
    [
        ("crash", [], "crashed", "scripted crash"),
        ("hang", ["--timeout", 2], "timeout", "--timeout"),
        ("hog", ["--max-memory", "300M"], "failed", "out of memory"),
        ("refuse", [], "unsupported", "scripted refusal"),
    ],
)
def test_a_fault_costs_only_its_own_row(fault, limit, status, words, moment):
    flags = scripted(fault=fault, fault_threads=2, **moment)
    results = rows(identity(), "--threads", "1,2,3", *flags, *limit, program=SCRIPTED, status=3)
    assert [each["status"] for each in results] == ["ok", status, "ok"]
    assert words in results[1]["reason"]
    assert results[1]["latency_ms"] is None


def test_cases_that_do_not_fit_in_memory_together_take_turns():
    flags = [*scripted(hold_mb=200), "--max-memory", "350M"]
    results = rows(identity(), "--threads", "1,2,3", *flags, program=SCRIPTED)
    assert all(each["peak_memory_mb"] > 200 for each in results)


def test_the_wait_for_a_device_is_timed():
    """A call may return before its work ends. No sleep is shorter than asked, on any machine."""
    assert (
        row(identity(), *scripted(call_ms=0, wait_ms=20), program=SCRIPTED)["latency_ms"]["min"]
        >= 20
    )


def test_an_idle_worker_is_stopped():
    """Its spinning threads would slow the timed one. Here they write, so a log shows who ran."""
    flags = [
        *scripted(spin_log="spin.log", call_ms=30),
        "--iterations",
        16,
        "--warmup",
        0,
        "--time",
        100,
    ]
    document("bench", identity(), "--threads", "1,2", *flags, program=SCRIPTED)
    stretches = [pid for pid, _ in itertools.groupby(logged_workers())]
    assert len(set(stretches)) == 16
    # A worker wakes to load and run once, for two rounds, and to report.
    assert max(map(stretches.count, stretches)) <= 4


def test_a_row_says_what_really_ran():
    assert warned(
        row(identity(), "--threads", 2, *scripted(threads=1), program=SCRIPTED), "ran with 1 thread"
    )
    elsewhere = row(identity(), *scripted(device="abacus"), program=SCRIPTED, status=3)
    assert "it ran on 'abacus'" in elsewhere["reason"]


def test_wrong_outputs_fail_their_row_alone():
    flags = scripted(fault="wrong", fault_threads=1)
    wrong, right = rows(identity(), "--threads", "1,2", *flags, program=SCRIPTED, status=3)
    assert wrong["error"]["rel_l2"] == pytest.approx(0.5)
    assert "differs from the reference by 50" in wrong["reason"]
    assert (wrong["status"], right["status"]) == ("failed", "ok")


def test_a_slow_load_gets_fewer_processes_and_says_so():
    result = document("bench", identity(), *scripted(load_ms=300), "--time", 0.5, program=SCRIPTED)
    assert result["results"][0]["measurement"]["processes"] == 3
    assert warned(result["results"][0], "only 3 processes")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_observations_and_resumes(start, how):
    flags = [*scripted(call_ms=20), "--threads", "1,2", "--iterations", 40, "--json", "r.json"]
    process = start(*flags)
    wait_until(saved)
    process.send_signal(how)
    assert process.wait() == (-how if how == signal.SIGKILL else 128 + how)
    before = saved()
    assert not before["complete"]

    run("bench", "model.onnx", *flags, "--resume", program=SCRIPTED)
    after = {each["threads"]: each["measurement"] for each in saved()["results"]}
    assert saved()["complete"]
    assert [each["calls"] for each in after.values()] == [40, 40]
    for each in before["results"]:
        kept = each["measurement"]["observations"]
        assert after[each["threads"]]["observations"][: len(kept)] == kept
    assert list(Path("scratch").iterdir()) == []


def test_resuming_refuses_what_it_cannot_pool_and_keeps_the_file():
    command = ["bench", identity(), "--json", "r.json", "--resume", "--iterations", 2]
    run(*command)
    before = saved()
    run(*command)
    assert saved()["results"] == before["results"]
    run(*command[:-1], 6)
    before = saved()
    assert before["results"][0]["measurement"]["calls"] == 6
    assert not warned(before["results"][0], "only 2 processes")
    assert "have changed" in run(*command, "--seed", 1, status=2).stderr
    assert "this command lacks" in run(*command, "--batch", 2, status=2).stderr
    identity(shape=["N", 5])
    assert "have changed" in run(*command, status=2).stderr
    assert saved()["results"] == before["results"]


def test_no_worker_outlives_a_killed_parent(start):
    process = start(
        "--threads",
        "1,2",
        *scripted(spin_log="spin.log", fault="hang", fault_after=0, fault_threads=2),
    )
    # The first worker is now stopped, and the second hangs.
    workers = wait_until(lambda: len(set(logged_workers())) == 2 and set(logged_workers()))
    process.kill()
    assert wait_until(lambda: not any(map(is_running, workers)))


def test_a_suspension_is_neither_measured_nor_a_timeout(start):
    flags = ["--iterations", 1, "--warmup", 0, "--timeout", 2, "--json", "r.json"]
    process = start(*scripted(call_ms=500, spin_log="spin.log"), *flags)
    worker = wait_until(logged_workers)[0]
    time.sleep(0.7)
    # As a frozen container would: both stop, in the middle of the timed call.
    for how, pause_s in ((signal.SIGSTOP, 3), (signal.SIGCONT, 0)):
        process.send_signal(how)
        if is_running(worker):
            os.kill(int(worker), how)
        time.sleep(pause_s)
    assert process.wait() == 0
    assert saved()["results"][0]["latency_ms"]["max"] < 3000
