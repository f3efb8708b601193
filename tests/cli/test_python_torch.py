"""PyTorch modules and their eager baseline."""

import pytest
import torch

import infermeter
from support import noise

FAST = {"iterations": 2, "warmup": 0, "threads": 1}


def test_the_baseline_is_one_row_for_each_batch_at_the_modules_precision():
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Linear(6, 3), torch.nn.Dropout(0.5))

        def forward(self, features, *, gain, flip=False):
            scores = self.layers(features) * gain
            return {"scores": -scores if flip else scores, "note": None}

    module = Net()
    examples = {"features": torch.randn(2, 6), "gain": torch.tensor(2.0), "flip": True}
    result = infermeter.bench(
        module, example_inputs=examples, batch=3, precision=["fp32", "fp16"], **FAST
    )
    assert [(row.model, row.backend, row.precision) for row in result] == [
        ("Net", "torch", "fp32"),
        ("Net", "ort", "fp32"),
        ("Net", "ort", "fp16"),
    ]
    eager = result[0]
    assert (eager.effective.runtime_version, eager.effective.threads) == (torch.__version__, 1)
    assert eager.inputs[0].shape == [3, 6]
    assert eager.error.rel_l2 < 1e-5
    assert eager.latency_ms.ci_low is not None
    assert module.training


def test_accuracy_carries_state_in_both():
    class Counter(torch.nn.Module):
        def forward(self, x, state):
            total, last = state
            return total + x - 0.5 * last, (total + x, x * 1.0)

    data = noise(40, 3)
    last = 0 * data
    last[1:] = data[:-1]
    labels = (data.cumsum(axis=0) - 0.5 * last).argmax(axis=1)
    assert (labels != data.argmax(axis=1)).any()
    result = infermeter.evaluate(
        Counter(),
        {"x": torch.from_numpy(data)},
        labels,
        example_inputs=(torch.ones(1, 3), (torch.zeros(1, 3), torch.zeros(1, 3))),
        state={"state_0": "output_1_0", "state_1": "output_1_1"},
        **FAST,
    )
    assert [(row.backend, row.accuracy.correct) for row in result] == [("torch", 40), ("ort", 40)]
    assert result[0].error.rel_l2 < 1e-6


def test_the_baseline_runs_the_module_and_not_its_export():
    class TwoFaced(torch.nn.Module):
        def forward(self, x):
            if len(x) > 2:
                raise ValueError("too many")
            return x * (2 if torch.is_inference_mode_enabled() else 1) + 1

    with pytest.warns(infermeter.CaseWarning, match="ValueError: too many"):
        result = infermeter.bench(TwoFaced(), example_inputs=torch.ones(1, 4), batch=[1, 4], **FAST)
    assert [row.status for row in result] == ["failed", "failed", "ok", "ok"]
    assert result[0].error.rel_l2 == pytest.approx(0.5)


def test_bad_examples_are_refused():
    with pytest.raises(infermeter.InputError, match="needs example_inputs"):
        infermeter.bench(torch.nn.Linear(3, 2))
    with pytest.raises(infermeter.InputError, match="cannot export Linear"):
        infermeter.bench(torch.nn.Linear(3, 2), example_inputs=torch.ones(1, 4))
