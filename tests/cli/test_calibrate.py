import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import QUICK, SCRIPTED, document, refusal, run, scripted, wait_until
from test_predict import network

BRIEF = ("-o", "profile.json", "--threads", "1", "--time", "1")


def settings():
    return json.loads(Path("profile.json").read_text())["settings"]


def predicted(*flags):
    return document("predict", "model.onnx", "--profile", "profile.json", *flags)["results"][0]


def test_more_threads_than_can_run_at_once_are_refused():
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    done = run("calibrate", "-o", "profile.json", "--threads", "2", preexec_fn=pin, status=2)
    assert "--threads 1" in done.stderr
    assert not Path("profile.json").exists()


def test_a_calibration_resumes_takes_the_users_models_and_can_be_checked():
    journal = Path("profile.json.journal")
    command = ["infermeter", "calibrate", *BRIEF[:4]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 4)
        process.send_signal(signal.SIGINT)
        assert "same command again" in process.stderr.read()
    assert process.returncode == 130
    assert not Path("profile.json").exists()
    first = json.loads(journal.read_text().splitlines()[2])
    journal.write_text(journal.read_text() + '{"cut off')

    done = run("calibrate", *BRIEF)
    assert "raise --time" in done.stderr
    assert not journal.exists()
    assert json.loads(Path("profile.json").read_text())["machine"]["host"] == ""
    assert str(Path.cwd()) not in Path("profile.json").read_text()
    (setting,) = settings()
    speed = setting["reference_ms"] / (sum(first["speeds"][2:]) / 2)
    assert setting["table"][0]["ms"] == pytest.approx(first["whole_ms"] * speed, rel=1e-3)
    assert setting["validation"]["count"] >= 8

    network()
    assert predicted()["prediction"]["shares"]["measured"] < 0.5
    run("calibrate", *BRIEF, "--model", "model.onnx")
    assert len(settings()[0]["table"]) == len(setting["table"]) + 1
    row = predicted("--check", *QUICK)
    assert row["prediction"]["shares"]["measured"] > 0.5
    check = row["prediction"]["check"]
    assert check["error"] == pytest.approx(row["prediction"]["ms"] / check["ms"] - 1)
    assert row["latency_ms"]["median"] > 0


def test_a_runtime_that_shows_no_kernels_is_fitted_on_whole_models_and_settings_add_up():
    run("calibrate", *BRIEF, *scripted(), program=SCRIPTED)
    run("calibrate", *BRIEF, "--backend", "openvino", "--precision", "int8")
    plain, integer = settings()
    assert all(row.endswith("=") for sample in plain["table"] for row in sample["rows"])
    assert any(" int8 " in row for sample in integer["table"] for row in sample["rows"])
    network()
    assert predicted("--backend", "scripted")["prediction"]["ms"] > 0
    assert predicted("--precision", "int8")["backend"] == "openvino"


def test_a_runtime_that_fails_leaves_no_profile():
    done = run("calibrate", *BRIEF, *scripted(fault="crash"), program=SCRIPTED, status=3)
    assert "scripted crash" in done.stderr
    assert not Path("profile.json").exists()


@pytest.mark.parametrize("name", ["profile.json", "profile.json.journal"])
def test_a_file_of_the_users_is_never_replaced(name):
    Path(name).write_text("notes")
    assert name in refusal("calibrate", *BRIEF, "--restart")
    assert Path(name).read_text() == "notes"
