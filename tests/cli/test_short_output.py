"""The default output: the answer first, one table, and one screen whatever there is to say."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

from made_up import PEAKS, case, kernel, measured, predicted, save_result, scored, thousand_rows
from support import (
    QUICK,
    ROOT,
    SCRIPTED,
    SHARED,
    assert_fits,
    needs_shared,
    node,
    noise,
    run,
    save,
    scripted,
)

LONG = "很长的名字" * 12 + "_and so on" * 9
PROFILE = ROOT / "tests/samples/profile_schema_1.json"
COMPARE = "infermeter compare a.onnx b.onnx"
CALM = {"rel_l2": 1e-7, "max_abs": 1e-7}
NOISY = "noisy: the interval is ±{}%; close other programs, raise --time, or use `compare`"
GOVERNOR = (
    "the clock speed follows the 'powersave' governor; "
    "for steadier times run `cpupower frequency-set -g performance`"
)
NAN = "output 'y' holds NaN, so the inputs may not suit the model; try --inputs"


def shown(rows, *flags, **fields):
    return run("report", save_result("r.json", rows, **fields), *flags)


def answer(done):
    return " ".join(done.stdout.partition("\n\n")[0].split())


def table(done):
    """The titles and the rows."""
    return [line.split() for line in done.stdout.split("\n\n")[2].splitlines()]


def word(number):
    """Letters only, so that texts made with it differ in more than their figures."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number)) * 4


def every_warning(filling):
    """One text of each kind in the table."""
    source = (ROOT / "src/result/warning_kinds.hpp").read_text()
    kinds = {}
    for name, body in re.findall(r'Kind (\w+)\{\s*(".*?")\};', source, flags=re.S):
        parts = re.sub(r'"\s+"', "", body)
        text = "; ".join(re.findall(r'"(.*?)"', parts))
        kinds[name] = re.sub(r"\{.*?\}", filling, text)
    return kinds


def test_every_kind_of_warning_is_ranked():
    order = (ROOT / "src/result/warning_order.cpp").read_text()
    unranked = [name for name in every_warning("x") if not re.search(rf"&{name}\b", order)]
    assert unranked == ["data_set", "hazard", "unlike_work"]


def awkward(row, index):
    row["model"] = f"{LONG}/{word(index)}/{LONG}.onnx"
    row["dims"] = {LONG: index + 1}
    row |= {"backend": LONG + word(index % 3), "threads": 1000 + index, "batch": 100000 + index}
    row["inputs"] = [
        {"name": f"{LONG}{n}", "type": "float32", "shape": [9999] * 9, "values": LONG}
        | {"shape_guessed": False}
        for n in range(30)
    ]
    row["warnings"] = [*every_warning(f"{LONG} {word(index)}").values(), f"{word(index)} {LONG}"]
    return row


def awkward_results():
    failures = [
        case(status="failed", reason=f"{word(n)} " + f"{LONG} " * 40 + "pass --remedy")
        for n in range(40)
    ]
    classes = [
        {"label": n, "name": f"{LONG}{n}", "samples": 9, "predicted": 9, "correct": n % 9}
        for n in range(500)
    ]
    kernels = [kernel(f"{LONG}{n}", 1 + n, nodes=[LONG] * 9) for n in range(300)]
    ratio = {"ratio": 2, "ci_low": 1.9, "ci_high": 2.1, "paired": True, "mismatch": LONG * 9}
    kinds = {
        "bench": lambda ms: measured(ms, error=CALM),
        "eval": lambda ms: measured(ms, accuracy=scored(900) | {"classes": classes}),
        "profile": lambda ms: measured(ms, kernels=kernels, peaks=PEAKS),
        "predict": lambda ms: predicted(ms, check=ms),
    }
    for name, make in kinds.items():
        for count, failing in ((1, 0), (2, 0), (1, 40), (12, 40)):
            rows = [make(10.0 ** (n - 4)) for n in range(count)] + failures[:failing]
            rows = [awkward(dict(row), index) for index, row in enumerate(rows)]
            yield pytest.param(rows, {}, len(rows), id=f"{name}-{count}-{failing}")
    rows = [measured(1 + n) for n in range(30)] + failures
    rows = [awkward(dict(row), index) for index, row in enumerate(rows)]
    pairs = [{"a": n, "b": n + 15} | ratio for n in range(15)]
    gate = {"outcome": "failed", "max_slowdown": 0.05, "reason": f"{LONG} " * 30}
    yield pytest.param(rows, {"comparisons": pairs, "gate": gate}, len(rows), id="compare")
    finding = " ".join([f"Use row 20 ({LONG} {LONG})."] * 20)
    tuning = {"goal": "latency", "finding": finding, "met": True, "pick": 0, "baseline": 29}
    yield pytest.param(rows, {"tuning": tuning | {"ties": []}}, 0, id="tune")


@pytest.mark.parametrize(("rows", "fields", "asked"), list(awkward_results()))
def test_the_most_awkward_results_fit(rows, fields, asked):
    whole_run = list(every_warning(LONG).values())
    environment = {"cpu": LONG * 3, "runtimes": {LONG: LONG}}
    done = shown(rows, "-o", "page.html", warnings=whole_run, environment=environment, **fields)
    assert_fits(done, asked)
    assert "do not fit here; -v shows them" in done.stderr
    assert "its adapter computes on the CPU" in done.stderr.splitlines()[0]


def test_a_report_of_many_files_fits():
    rows = thousand_rows()[::10]
    files = [save_result(f"{LONG[:70]}{n}.json", rows[n::30], host=word(n)) for n in range(30)]
    done = run("report", *files, "-o", "page.html")
    assert_fits(done)
    assert re.search(r"\d+ more files", done.stdout)
    assert "on29.json" in run("report", *files, "-v").stdout


def test_one_row_leads_with_its_time_and_has_one_table():
    done = shown([measured(2, error=CALM)])
    assert answer(done) == "A call takes 2.00 ms (95% interval 1.96 ms to 2.04 ms)."
    assert done.stdout.count("median") == 1
    assert "calls/s" not in done.stdout
    assert "per sample" not in done.stdout
    assert "calls/s" in shown([measured(2)], "-v").stdout


def test_columns_that_are_the_same_in_every_row_are_said_once():
    done = shown([measured(2, error=CALM), measured(1, threads=2, error=CALM)])
    assert table(done)[0][:4] == ["#", "threads", "median", "95%"]
    assert not {"error", "backend"} & set(table(done)[0])
    assert "m.onnx, ort, cpu, fp32, batch 1, error 1.0e-07" in done.stdout


def test_the_answer_claims_no_more_than_the_rows_show():
    slow, quick = measured(4), measured(2, threads=2)
    said = answer(shown([slow, quick]))
    assert said.startswith("Row 2 (2 threads) is the fastest: a call takes 2.00 ms")
    assert "takes 2.00 times as long" in said
    assert answer(shown([measured(2.01), quick])).startswith(
        "Rows 1-2 are the fastest, and cannot be told apart."
    )
    wrong = measured(1, threads=4, error={"rel_l2": 0.5, "max_abs": 1})
    said = answer(shown([slow, quick, wrong]))
    assert said.startswith("Row 2 (2 threads) is the fastest that can be recommended")
    assert "Row 3 (4 threads) takes 1.00 ms, but has too large an error" in said
    assert "unchecked" in answer(shown([measured(1, unchecked="there is no reference")]))
    assert "not finished" in answer(shown([measured(1, complete=False)]))
    said = answer(shown([slow, case(status="crashed", reason="it died")], command=COMPARE))
    assert said == "A and B were not compared, as no case has a time for both. Row 2 did not run."


def test_the_fastest_of_some_rows_is_not_called_the_fastest_of_all():
    rows = [measured(4), measured(2, threads=2), measured(1, "other.onnx")]
    assert answer(shown(rows)).startswith("Of rows 1-2, row 2 (m.onnx, 2 threads) is the fastest")


def test_why_rows_are_unchecked_is_said_once():
    rows = [measured(b, batch=b, unchecked="it is quantised; pass --source") for b in (1, 2)]
    assert answer(shown(rows)).count("rows 1-2 are unchecked, as it is quantised; pass") == 1


@pytest.mark.parametrize(
    ("times", "width", "words"),
    [
        ((1, 1, 1), 0.02, "is still rising at batch 4"),
        ((1, 2, 4), 0.02, "levels off at batch 1"),
        ((1, 4, 40), 0.02, "falls to 100 at batch 4"),
        ((1, 2, 3.5), 0.4, "too uncertain to show where it levels off"),
    ],
)
def test_the_course_of_throughput_rests_on_the_intervals(times, width, words):
    rows = [measured(ms, width=width, batch=2**n) for n, ms in enumerate(times)]
    assert words in answer(shown(rows, "-o", "page.html"))
    assert words in Path("page.html").read_text()


def test_unlike_work_is_said_before_any_verdict():
    pair = {"a": 0, "b": 1, "ratio": 2, "ci_low": 1.9, "ci_high": 2.1, "paired": True}
    fields = {"comparisons": [pair | {"mismatch": "other shapes"}], "command": COMPARE}
    for flags in [], ["-v"], [save_result("more.json", [measured(3, "c.onnx")])]:
        done = shown([measured(1, "a.onnx"), measured(2, "b.onnx")], *flags, **fields)
        assert done.stdout.startswith("A and B did not do like work")


def test_a_check_says_when_its_time_was_scaled():
    assert "scaled" in answer(shown([measured(2) | predicted(1, check=1.02)]))


def test_a_search_shows_what_misleads_in_a_rival_and_what_it_was_asked_in_vain():
    tuning = {"goal": "latency", "finding": "Keep row 1.", "met": True, "pick": 0, "ties": []}
    rows = [measured(2), measured(1, threads=2, warnings=[NAN, NOISY.format(20)])]
    done = shown(rows, tuning=tuning | {"baseline": 0})
    assert done.stderr == f"warning: row 2: {NAN}\n"
    assert "pick, unchanged" in done.stdout
    flags = ("--time", 0.2, "--backend", "ort", "--threads", 1, "--precision", "fp32,int8")
    done = run("tune", "zoo:onenet", "-o", "out", *flags)
    assert "despite its flags, the search skipped int8" in done.stderr


def test_a_lower_bound_is_called_one():
    row = predicted(3)
    row["prediction"] |= {"ci_high": None, "lower_bound": True}
    assert "at least 3.00 ms, which is only a lower bound" in answer(shown([row]))


def test_a_kind_of_warning_is_said_once_with_its_rows_and_its_remedy():
    rows = [measured(b, batch=b, warnings=[NOISY.format(10 + b)]) for b in range(1, 10)]
    once = "rows 1-9: " + NOISY.format("11% to ±19")
    assert shown(rows).stderr == f"warning: {once}\n"
    assert len(shown(rows, "-v").stderr.splitlines()) == 9
    shown(rows, "-o", "page.html")
    assert json.dumps([once], ensure_ascii=False) in Path("page.html").read_text()
    for row, name in zip(rows, "abcdefghi", strict=True):
        row["warnings"] = [f"an older release said {row['batch']} of '{name}'"]
    assert shown(rows).stderr == (
        "warning: rows 1-9: in row 1, for example, an older release said 1 of 'a'\n"
    )


def test_what_is_routine_is_a_note_and_what_matters_comes_first():
    rows = [measured(1, warnings=[NOISY.format(20)]), measured(2, threads=2, warnings=[NAN])]
    done = shown(rows, warnings=[GOVERNOR])
    assert done.stderr.splitlines() == [
        f"warning: row 2: {NAN}",
        f"warning: row 1: {NOISY.format(20)}",
    ]
    assert "routine notes" in done.stdout
    assert f"note: {GOVERNOR}" in shown(rows, "-v", warnings=[GOVERNOR]).stderr


def test_a_failure_keeps_its_cause_and_its_remedy():
    reason = "the cause, " + "and more words " * 300 + "so pass --remedy"
    done = shown([measured(1), case(threads=2, status="failed", reason=reason)])
    assert_fits(done, 2)
    said = " ".join(done.stdout.split())
    assert re.search(r"row 2: failed: the cause, .* \[\.\.\.\] .* so pass --remedy", said)
    rows = [case(f"{n}.onnx", status="failed", reason=f"{word(n)} is absent") for n in range(60)]
    done = shown(rows)
    assert_fits(done, 60)
    assert all(row["reason"] in done.stdout for row in rows)


def commands_for(model, *flags):
    """Each command that measures or predicts, with the rows that it asks for."""
    return [
        (["bench", model, "--batch", "1,2", *flags, *QUICK], 2),
        (["compare", model, model, "--max-slowdown", "0", *flags, *QUICK], 2),
        (["profile", model, *flags, *QUICK], 1),
        (["predict", model, "--profile", PROFILE], 1),
        (["tune", model, "-o", "out", "--force", "--time", 0.5, "--backend", "ort", *flags], 0),
    ]


def test_every_command_fits_on_a_model_with_long_names():
    Path(LONG[:80]).mkdir()
    names = [f"{LONG}{n}".replace(" ", "_") for n in range(42)]
    nodes = [node("Sin", a, b, name=b) for a, b in itertools.pairwise(names)]
    path = f"{LONG[:80]}/{LONG[:80]}.onnx"
    model = save(nodes, {names[0]: ["N", LONG]}, {names[-1]: None}, path=path)
    np.savez("data.npz", x=noise(60, 30), labels=np.arange(60) % 30)
    scoring = (["eval", model, "--data", "data.npz", "--dim", f"{LONG}=30", *QUICK], 1)
    for command, asked in [*commands_for(model), scoring]:
        done = run(*command, "--json", "r.json", status=(0, 1, 3))
        assert_fits(done, asked)
        assert run("report", "r.json").stdout == done.stdout


def test_a_run_whose_rows_all_fail_fits():
    model = save([node("Relu", "x", "y")], {"x": ["N", 4]})
    flags = ["--threads", "1,2,3", *scripted(fault="refuse"), *QUICK]
    done = run("bench", model, *flags, program=SCRIPTED, status=3)
    assert_fits(done, 3)
    assert answer(done) == "There is no time to report, as no case ran."
    assert done.stdout.count("rows 1-3: ") == 1


@needs_shared
@pytest.mark.parametrize(
    "name", ["tiny_gpt2_kvcache", "silero_vad", "super_resolution_custom_ops", "qlstm_scan"]
)
def test_every_command_fits_on_shared_models(name):
    for command, asked in commands_for(SHARED / f"models/{name}.onnx", "--threads", 1):
        assert_fits(run(*command, status=(0, 1, 2, 3)), asked)
