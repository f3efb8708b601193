"""Calibrating, predicting and tuning from Python."""

import multiprocessing
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import psutil
import pytest

import infermeter
from support import build, document, node, noise, run


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return infermeter.calibrate(tmp_path_factory.mktemp("cpu") / "cpu.json", threads=1, time=1)


def product(size=64):
    model = build([node("MatMul", "x w", "y")], {"x": ["N", size]}, weights={"w": noise(size, 64)})
    model.graph.name = f"two\nlines {size}"
    return model


def test_every_way_gives_the_commands_prediction(profile):
    onnx.save(product(), "@1 model.onnx")
    want = document("predict", "@1 model.onnx", "--profile", profile)["results"][0]["prediction"]
    result = infermeter.predict(product(), profile)
    assert result[0].prediction == want
    assert set(result.to_pandas("kernels")["row"]) == {0}
    with infermeter.Predictor(profile, kernels=True) as predictor:
        assert predictor(product()).prediction == want
        assert predictor(product().SerializeToString()).kernels == result[0].kernels
        Path("inner").mkdir()
        Path("@1 model.onnx").rename("inner/@1 model.onnx")
        os.chdir("inner")
        assert predictor("@1 model.onnx").prediction == want
        assert pickle.loads(pickle.dumps(predictor))(product()).prediction == want
    assert not psutil.Process().children()


def test_answers_stay_with_their_models(profile):
    models = [product(size) for size in range(64, 1024, 64)]
    with infermeter.Predictor(profile, batch=[1, 8]) as predictor:
        with pytest.raises(infermeter.InputError, match="2 predictions"):
            predictor(product())
        assert predictor.rows(b"no model")[0].status == "failed"
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(predictor.rows, models))
        # More than either pipe holds.
        together = predictor.rows([model.SerializeToString() for model in models] * 4)
    for model, rows in zip(models, answers, strict=True):
        size = model.graph.initializer[0].dims[0]
        assert [row.inputs[0].shape for row in rows] == [[1, size], [8, size]]
    apart = [row.prediction for rows in answers for row in rows]
    assert [row.prediction for row in together] == apart * 4


@pytest.mark.parametrize("name", ["zoo:onenet", "zoo:mobilenet_v2"])
def test_leaving_the_weights_out_changes_nothing(profile, name):
    run("convert", name, "-o", "model.onnx")
    model = onnx.load("model.onnx")
    before = model.SerializeToString()
    with infermeter.Predictor(profile, kernels=True) as predictor:
        assert predictor(model).kernels == predictor("model.onnx").kernels
    assert model.SerializeToString() == before
    assert not list(Path(os.environ["TMPDIR"]).iterdir())


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_that_is_forked_during_a_request_gets_its_own_answers():
    class Slow(os.PathLike):
        def __fspath__(self):
            inside.set()
            forked.wait(60)
            return "zoo:onenet"

    inside, forked = threading.Event(), threading.Event()
    with infermeter.Predictor("pixel4-1large-fp32") as predictor, ThreadPoolExecutor() as pool:
        answer = pool.submit(predictor, Slow())
        inside.wait(60)
        child = multiprocessing.get_context("fork").Process(target=predictor, args=[product()])
        child.start()
        forked.set()
        child.join(60)
        child.kill()
        assert child.exitcode == 0
        assert answer.result()["status"] == "ok"


def test_a_predictor_outlives_bad_models_and_its_process(profile):
    with pytest.raises(infermeter.InputError, match=r"missing\.json"):
        infermeter.Predictor("missing.json")
    with infermeter.Predictor(profile) as predictor:
        with pytest.raises(infermeter.InputError, match=r"missing\.onnx"):
            predictor("missing.onnx")
        (process,) = psutil.Process().children()
        process.kill()
        with pytest.raises(infermeter.RunError, match="status -9"):
            predictor(product())
        assert predictor(product()).prediction.ms > 0


def test_tune_writes_its_pick_or_raises_with_the_nearest():
    search = {"backend": "ort", "precision": "fp32", "threads": 1, "time": 1}
    result = infermeter.tune(product(), "tuned", **search)
    assert result[result.tuning.pick].status == "ok"
    assert list(Path("tuned").glob("*.onnx"))
    with pytest.raises(infermeter.GateError) as error:
        infermeter.tune(product(), "none", max_latency="0.001us", **search)
    assert not error.value.result.tuning.met
