"""What `tune` asks of a pick's answers and of its file when no flag says."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import SCRIPTED, document, node, noise, refusal, save, session, warned

# The scripted back end gives its input back at once. The models here change it by under 1%.
RIVALS = ("--backend", "ort,scripted", "--option", "scripted:call_ms=0", "--device", "cpu")
FEW_CALLS = ("--threads", 1, "--iterations", 16, "--warmup", 0)
TILT = np.float32([1.004, 1.002, 1, 0.998])


def tune(*flags):
    result = document("tune", "model.onnx", *FEW_CALLS, *flags, "-o", "out", program=SCRIPTED)
    return result, json.loads(Path("out/settings.json").read_text())


def tilted(shape=("N", 4), output="y", tilt=TILT):
    save([node("Mul", "x w", output)], {"x": list(shape)}, {output: None}, {"w": tilt})


def close_calls(*shape):
    return 1 + 1e-4 * noise(*shape)


def rival(result):
    return next(each for each in result["results"] if each["backend"] == "scripted")


@pytest.mark.parametrize("flag", ["--data", "--calibration-data"])
@pytest.mark.parametrize(("lost", "is_ruled_out"), [(2, False), (3, True)])
def test_a_pick_may_lose_one_point(flag, lost, is_ruled_out):
    tilted()
    samples = noise(200, 4)
    samples[-lost:] = [1, 0, 0, 1.001]
    samples[:-lost] = np.eye(4)[np.arange(200 - lost) % 4]
    np.savez("data.npz", x=samples, labels=(samples * TILT).argmax(1))
    result, settings = tune(*RIVALS, flag, "data.npz")
    assert rival(result)["accuracy"]["correct"] == 200 - lost
    assert warned(rival(result), "1.50 points lower") == is_ruled_out
    assert settings["backend"] == "ort" or not is_ruled_out


@pytest.mark.parametrize("flag", ["--calibration-data", "--inputs"])
def test_without_labels_the_top_choices_of_every_token_must_stay(flag):
    tilted(("N", 6, 4))
    samples = close_calls(40, 6, 4)
    samples[:, 0] = [1, 1.1, 1, 1]
    np.savez("data.npz", x=samples)
    result, settings = tune(*RIVALS, flag, "data.npz")
    kept = np.sum(samples.argmax(2) == (samples * TILT).argmax(2))
    words = f"keeps {kept} of the 240 top choices in output 'y' on {flag}"
    assert warned(rival(result), words)
    assert settings["backend"] == "ort"
    assert not result["tuning"]["finding"].startswith("Nothing beats")


def test_the_share_of_top_choices_can_be_set():
    tilted()
    np.savez("data.npz", x=close_calls(40, 4))
    result, _ = tune(*RIVALS, "--calibration-data", "data.npz", "--min-agreement", "0%")
    assert not warned(rival(result), "ruled out")
    assert "100%" in refusal("tune", "model.onnx", "-o", "new", "--min-agreement", "101%")


@pytest.mark.parametrize("labels", [np.full(40, 7), np.full(40, 3)])
def test_labels_that_say_nothing_leave_the_top_choices_to_judge(labels):
    tilted()
    samples = close_calls(40, 4)
    samples[:, 3] = 0.5
    np.savez("data.npz", x=samples, labels=labels)
    result, _ = tune(*RIVALS, "--calibration-data", "data.npz")
    assert warned(rival(result), "top choices")


def test_an_embedding_has_no_top_choice():
    tilted(output="embedding")
    np.savez("data.npz", x=close_calls(40, 4))
    assert not warned(rival(tune(*RIVALS, "--calibration-data", "data.npz")[0]), "ruled out")


def test_a_softmax_has_top_choices_whatever_it_is_called():
    nodes = [node("Mul", "x tilt", "t"), node("Log", "t", "l"), node("Softmax", "l", "features")]
    save(nodes, {"x": ["N", 4]}, {"features": None}, {"tilt": TILT})
    np.savez("data.npz", x=close_calls(40, 4) / 4)
    assert warned(rival(tune(*RIVALS, "--calibration-data", "data.npz")[0]), "top choices")


def test_the_classes_of_a_convolution_are_its_channels():
    weights = {"w": np.diag(TILT).reshape(4, 4, 1, 1)}
    save([node("Conv", "x w", "y")], {"x": ["N", 4, 2, 3]}, weights=weights)
    # Along the last axis the choice is plain, and stays.
    np.savez("data.npz", x=close_calls(10, 4, 2, 3) * np.float32([1, 2, 3]))
    result, _ = tune(*RIVALS, "--calibration-data", "data.npz")
    assert warned(rival(result), "of the 60 top choices")


def test_the_filling_of_a_batch_is_not_counted():
    tilted()
    samples = close_calls(5, 4)
    samples[-1] = [0, 1, 0, 0]
    np.savez("data.npz", x=samples)
    result, _ = tune(*RIVALS, "--calibration-data", "data.npz", "--batch", 64)
    assert warned(rival(result), "of the 5 top choices")


def test_a_batch_that_the_search_chose_leaves_the_models_own_running():
    weights = {"w": noise(256, 256)}
    save([node("MatMul", "x w", "y")], {"x": [1, 256]}, {"y": [1, 256]}, weights)
    flags = ["--goal", "throughput", "--backend", "ort", "--streams", 1, "--precision", "fp32"]
    result, settings = tune(*flags)
    assert any(each["batch"] > 1 and each["status"] == "ok" for each in result["results"])
    for batch in (1, settings["batch"]):
        (got,) = session("out/tuned.onnx").run(None, {"x": noise(batch, 256)})
        assert np.allclose(got, noise(batch, 256) @ weights["w"], atol=1e-3)


def test_a_larger_batch_never_fixes_an_open_length():
    weights = {"w": noise(64, 64)}
    save([node("MatMul", "x w", "y")], {"x": [1, "length", 64]}, {"y": [1, "length", 64]}, weights)
    flags = ["--goal", "throughput", "--backend", "ort", "--streams", 1, "--dim", "length=2"]
    tune(*flags)
    onnx.checker.check_model("out/tuned.onnx")
    (got,) = session("out/tuned.onnx").run(None, {"x": noise(1, 9, 64)})
    assert np.allclose(got, noise(1, 9, 64) @ weights["w"], atol=1e-3)


def test_a_model_that_mixes_its_rows_is_never_rewritten_unasked():
    nodes = [node("MatMul", "x w", "h"), node("Softmax", "h", "y", axis=0)]
    weights = {"w": 0.1 * noise(64, 64)}
    save(nodes, {"x": ["N", 64]}, {"y": ["N", 64]}, weights)
    tune("--goal", "throughput", "--backend", "ort", "--streams", 1, "--precision", "fp32")
    fed = {"x": noise(5, 64)}
    assert np.allclose(
        *(session(path).run(None, fed)[0] for path in ("out/tuned.onnx", "model.onnx"))
    )
