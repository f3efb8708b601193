"""The HTML report: its findings from the page's data, and the page itself in Chromium."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from browser import CHROMIUM, Browser
from made_up import (
    PEAKS,
    case,
    kernel,
    measured,
    predicted,
    save_result,
    scored,
    thousand_rows,
    timed,
)
from support import QUICK, ROOT, identity, refusal, run

PAGE = Path("page.html")
MARKUP = "</script><img src=x onerror='window.ran=1'><!--{{data}}&amp;"


def page_data():
    return json.loads(re.search('id="data">(.*?)</script>', PAGE.read_text())[1])


def report(*results):
    """Each result is a file, or a list of rows."""
    files = [
        save_result(f"{index}.json", each) if isinstance(each, list) else each
        for index, each in enumerate(results)
    ]
    run("report", *files, "-o", PAGE)
    return page_data()


def marks(data):
    return [" ".join(row["marks"]) for row in data["rows"]]


def lead(data):
    return data["highlights"][0]


def off_by(rel_l2):
    return {"rel_l2": rel_l2, "max_abs": rel_l2}


def test_it_leads_with_the_fastest_row_that_can_be_recommended():
    wrong = measured(1, precision="int8", error=off_by(0.5))
    data = report([measured(4), measured(2, backend="openvino"), wrong])
    assert marks(data) == ["", "best", "large error"]
    assert lead(data)["headline"] == "openvino, fp32 is the fastest, at 2.00 ms a call"
    assert "(ort, fp32) takes 2.00 times as long" in lead(data)["detail"]
    assert "not to be recommended (see the warnings): ort, int8" in lead(data)["detail"]


def test_rows_that_cannot_be_told_apart_tie():
    data = report([measured(2), measured(2.01, threads=2), measured(3, threads=4)])
    assert marks(data) == ["tie", "tie", ""]
    assert "cannot be told apart: 1 thread; 2 threads" in lead(data)["detail"]


def test_a_sweep_leads_with_the_setting_that_wins_most_cases():
    times = {1: (3, 2), 2: (6, 3), 4: (8, 8)}
    rows = [measured(times[b][t - 1], batch=b, threads=t) for b in times for t in (1, 2)]
    found = lead(report(rows))
    assert found["headline"] == "2 threads is the fastest in 2 of 3 cases"
    assert "1 case ends in a tie. The next row typically takes 1.75 times" in found["detail"]


def test_files_of_one_machine_are_ranked_together_but_never_as_pairs():
    def run_of(ms, **axes):
        row = measured(ms, width=0.3, **axes)
        times = {"median_ms": ms, "min_ms": ms, "max_ms": ms, "round_medians_ms": [ms]}
        row["measurement"]["observations"] = [{"turn": t, "calls": 9} | times for t in range(8)]
        return row

    assert marks(report([run_of(2), run_of(2.2, threads=2)])) == ["best", ""]
    data = report([run_of(2)], [run_of(2.2, threads=2)])
    assert marks(data) == ["tie", "tie"]
    assert "separate runs" in data["warnings"][0]


@pytest.mark.parametrize(
    ("other", "name"),
    [({"host": "two"}, "two"), ({"environment": {"host": "one", "cpu": "Other"}}, "one (2)")],
)
def test_machines_are_told_apart_and_ranked_apart(other, name):
    here = [measured(1), measured(2, threads=2)]
    data = report(here, save_result("there.json", [measured(9), measured(5, threads=2)], **other))
    assert [machine["name"] for machine in data["machines"]] == ["one", name]
    assert marks(data) == ["best", "", "", "best"]
    assert marks(report(here[:1], save_result("there.json", [measured(9)], **other))) == ["", ""]


def test_results_without_digests_are_told_apart_by_their_fingerprints():
    def marks_beside(fingerprint, version="1.0"):
        one = measured(1) | {"fingerprint": "a", "effective": {"runtime_version": "1.0"}}
        other = measured(9, threads=2) | {"fingerprint": fingerprint}
        other["effective"] = {"runtime_version": version}
        return marks(report([one], save_result("there.json", [other])))

    assert marks_beside("a") == ["best", ""]
    assert marks_beside("b") == ["", ""]
    assert marks_beside("b", "2.0") == ["best", ""]


def test_the_machines_of_one_result_are_ranked_apart():
    sweep = [measured(1, machine="a", batch=1), measured(1, machine="b", batch=2)]
    data = report([*sweep, measured(9, machine="b"), measured(1, machine="a", batch=4)])
    assert marks(data) == [""] * 4
    assert not any("Throughput" in each["headline"] for each in data["highlights"])


def test_a_comparison_keeps_its_verdict_and_its_machines():
    save_result("a.json", [measured(2, "a.onnx")])
    save_result("b.json", [measured(3, "b.onnx")], host="two")
    run("compare", "a.json", "b.json", "--json", "both.json", "--html", PAGE)
    direct = page_data()
    headline = lead(direct)["headline"]
    assert headline == "B (machine two, b.onnx) is slower than A (machine one, a.onnx)"
    later = report([measured(1)], "both.json")
    assert lead(later) == lead(direct)
    assert [(each["a"], each["b"]) for each in later["comparisons"]] == [(1, 2)]


def test_what_tune_found_leads_and_keeps_its_rows():
    finding = "Use row 2 (2 threads): 2 ms. It beats row 1, 4 ms. It ties with rows 3, 1."
    tuning = {"goal": "latency", "finding": finding, "met": True, "pick": 1, "baseline": 0}
    tuning |= {"ties": [2], "gain": timed(2, key="ratio")}
    rows = [measured(4), measured(2, threads=2), measured(1.9, threads=3)]
    data = report([measured(1)], save_result("tune.json", rows, tuning=tuning))
    assert marks(data) == ["", "default", "pick", "tie"]
    assert lead(data)["headline"] == "Use row 3 (2 threads): 2 ms"
    assert lead(data)["detail"].startswith(
        "It beats row 2, 4 ms. It ties with rows 4, 2. In row 3,"
    )


def test_throughput_of_several_streams_is_the_counted_one():
    counted = timed(300, 0.5, "calls_per_s")
    data = report(
        [measured(5, batch=2, streams=2, counted=counted), measured(5, batch=2, width=0.25)]
    )
    assert [row["rate"] for row in data["rows"]] == [[600, 400, 900], [400, 320, 500]]


def test_the_best_trade_offs_are_those_that_no_sound_row_beats():
    points = [(1, 900), (2, 950), (3, 940), (4, 990), (2.01, 950), (5, 990)]
    rows = [measured(ms, f"{ms}.onnx", accuracy=scored(right)) for ms, right in points]
    rows.append(measured(0.5, accuracy=scored(999), error=off_by(0.5)))
    rows.append(measured(0.1, "other data.onnx", accuracy=scored(10, 10)))
    data = report(rows)
    (group,) = data["tradeOffs"]
    assert group["best"] == [0, 1, 4, 3]
    assert 7 not in group["rows"]
    assert data["rows"][0]["top1"] == pytest.approx([0.9, 0.8798, 0.9171], abs=1e-4)


def test_predictions_pair_with_their_check_or_with_the_same_case():
    guesses = [predicted(11, "./a.onnx"), predicted(30, "b.onnx", check=20), predicted(7, "c.onnx")]
    data = report(guesses, [measured(10, "a.onnx"), measured(5, "c.onnx", batch=2)])
    (check,) = data["checks"]
    assert [(p["predicted"], p["measured"], p["ms"][0]) for p in check["pairs"]] == [
        (0, 3, 10),
        (1, 1, 20),
    ]
    assert "typically 30.0% off" in lead(data)["headline"]
    assert lead(data)["detail"].endswith("holds the measured time in 1 of 2.")


def test_a_prediction_for_another_device_is_not_called_an_error():
    other = {"host": "two", "cpu": "Other"}
    data = report([predicted(11)], save_result("b.json", [measured(5)], environment=other))
    assert "this compares two devices" in lead(data)["detail"]


def test_other_commands_write_the_page():
    run("bench", identity(), "--batch", "1,2,4", *QUICK, "--json", "r.json", "--html", PAGE)
    direct = page_data()
    assert lead(direct)["headline"].startswith("Throughput")
    assert report("r.json")["rows"] == direct["rows"]
    assert run("report", "r.json", "-o", "-").stdout == PAGE.read_text()


def test_bad_input_is_refused_and_harms_nothing():
    good = save_result("good.json", [measured(1)]).read_text()
    Path("copy").write_text(good)
    Path("cut.json").write_text(good[:99])
    PAGE.write_text("older")
    assert run("report", "good.json").stdout.startswith("A call takes")
    assert "looks like a result" in refusal("report", "-o", "good.json", "copy")
    assert "in use" in refusal("report", "copy", "-o", "copy")
    assert "cut.json" in refusal("report", "good.json", "cut.json", "-o", PAGE)
    assert "absent.json" in refusal("report", "absent.json", "-o", PAGE)
    assert "holds no rows" in refusal("report", save_result("none.json", []), "-o", PAGE)
    assert PAGE.read_text() == "older"
    assert Path("good.json").read_text() == Path("copy").read_text() == good
    assert len(report("good.json", "./good.json")["rows"]) == 1


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.console() == []
    assert chromium.requests() == []
    assert not re.search("NaN|undefined|Infinity|null|\\[object", drawn(chromium))


def drawn(browser):
    return browser.evaluate("document.querySelector('main').innerHTML")


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")


def click(browser, selector, text=""):
    browser.evaluate(
        f"[...document.querySelectorAll({selector!r})]"
        f".find(e => e.textContent.includes({text!r})).click()"
    )


def everything(name="m.onnx"):
    """Rows for every kind of chart, with `name` wherever a file may hold text."""
    kernels = [kernel(name, 1.5), kernel("Add", 0.5)]
    guess = predicted(2.2, name, kernels=[kernel(name, 2, source=name)])
    guess["prediction"] |= {"profile": name, "target": name, "basis": name}
    rows = [
        *(measured(1 + batch, name, batch=batch, accuracy=scored(950)) for batch in (1, 2, 4)),
        measured(1, name, precision="int8", accuracy=scored(940), warnings=[name]),
        measured(2, name, kernels=kernels, peaks=PEAKS | {"instruction_set": name}),
        case(name, backend=name, status="crashed", reason=name, dims={name: 3}),
        guess,
    ]
    verdict = timed(1.5, key="ratio") | {"a": 0, "b": 1, "paired": True}
    return (
        save_result("all.json", rows, host=name, command=name, warnings=[name]),
        save_result("two.json", [measured(2, name), measured(3)], comparisons=[verdict]),
    )


def test_a_lower_bound_is_drawn_without_an_interval(browser):
    bound = predicted(2, kernels=[kernel("Loop", 2, source="fitted")])
    bound["prediction"] |= {"ci_high": None, "lower_bound": True}
    report([bound, predicted(3, batch=2)])
    browser.open(PAGE)
    assert "at least 2.00 ms" in texts(browser, "#table td")
    assert "2.00 ms or more" in texts(browser, "#latency .strip .value")


def test_each_chart_is_drawn_only_where_there_is_data(browser):
    report(ROOT / "tests/samples/result_schema_1_eval.json")
    browser.open(PAGE)
    assert texts(browser, "#latency .strip .value")
    report([measured(2)])
    browser.open(PAGE)
    assert texts(browser, "h1") == ["A call takes 2.00 ms"]
    assert texts(browser, ".links button") == ["Latency", "All rows"]
    report(*everything())
    browser.open(PAGE)
    assert texts(browser, ".links button") == [
        "Comparison",
        "Predicted against measured",
        "Latency",
        "Batch size",
        "Speed against accuracy",
        "Time per operator",
        "Roofline",
        "All rows",
    ]
    assert texts(browser, "#operators .value")[:2] == ["1.50 ms 75.0%", "500 µs 25.0%"]
    # A million FLOPs in 1.5 ms, under a roof of 90 GFLOP/s.
    assert "0.667 (0.654 to 0.680) GFLOP/s" in texts(browser, "#roofline .point title")[0]


def test_latency_is_plotted_against_the_rate(browser):
    flags = ("--rate", "500,1000,2000", "--threads", "1", "--iterations", "100")
    run("bench", identity(), *flags, "--html", PAGE)
    browser.open(PAGE)
    assert texts(browser, "#load h3")[0] == "Median latency (logarithmic)"
    places = browser.evaluate(
        """[...document.querySelector('#load svg.plot').querySelectorAll('.point .marker')]
             .map(e => e.transform.baseVal[0].matrix.e)"""
    )
    assert places[2] - places[1] == pytest.approx(2 * (places[1] - places[0]), rel=1e-3)


def test_points_and_intervals_lie_where_the_axis_says(browser):
    report([measured(1, width=0.5), measured(10, threads=2), measured(100, threads=3)])
    browser.open(PAGE)
    ticks, dots, ends = browser.evaluate(
        """[['.ruler text', 'x'], ['circle', 'cx'], ['.span', 'x2']].map(([what, name]) =>
             [...document.querySelectorAll('#latency ' + what)]
               .map(e => [e.textContent, parseFloat(e.getAttribute(name))]))"""
    )
    at = [dict(ticks)[text] for text in ("1 ms", "10 ms", "100 ms")]
    assert [x for _, x in dots] == at
    assert (ends[0][1] - at[0]) / (at[1] - at[0]) == pytest.approx(0.176, abs=0.001)  # log 1.5


def test_names_stay_text(browser):
    report(*everything(MARKUP))
    browser.open(PAGE)
    browser.evaluate("document.querySelectorAll('tbody tr').forEach(line => line.click())")
    assert browser.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert MARKUP in texts(browser, "tbody td")
    assert f"row 6: crashed: {MARKUP}" in texts(browser, "#problems p")


def test_odd_figures_do_not_break_the_page(browser):
    lone = case(batch=2, latency_ms={"median": 1e-6}, error=off_by(1.7e308), complete=False)
    empty = predicted(0, "empty.onnx", kernels=[kernel("Add", 0)])
    rows = [
        lone,
        measured(1e9, batch=2, width=1e6, precision="int8", error=off_by(0)),
        measured(1, kernels=[kernel("Add", 1, 0, 0), kernel("Mul", 0)], peaks=PEAKS),
        *(measured(1, "same.onnx", accuracy=scored(0, 1), width=0) for _ in range(2)),
    ]
    report([*rows, empty])
    browser.open(PAGE)
    assert {"no interval", "wide", "inf"} <= set(texts(browser, "td"))
    assert "had not finished" in texts(browser, "#problems")[0]


def test_a_run_in_which_nothing_ran_says_why(browser):
    report([case(status="failed", reason="no GPU was found")])
    browser.open(PAGE)
    assert texts(browser, "h1, #problems p") == ["No case has a time", "failed: no GPU was found"]


def test_the_table_sorts_by_value_within_each_machine(browser):
    here = [measured(ms, batch=batch) for batch, ms in ((10, 1200), (9, 0.5), (2, 30))]
    there = save_result("there.json", [measured(7), measured(0.1, batch=3)], host="two")
    report([case(status="timeout", batch=5), *here], there)
    browser.open(PAGE)
    for heading, order in (("median", "342165"), ("median", "243156"), ("batch", "546132")):
        click(browser, "th button", heading)
        assert "".join(texts(browser, "td button")) == order


def test_it_fits_a_phone_follows_the_theme_and_prints(browser):
    report(*everything("long_" * 40))
    background = "getComputedStyle(document.body).backgroundColor"
    browser.open(PAGE, width=360)
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    light = browser.evaluate(background)
    browser.open(PAGE, width=700, dark=True)
    assert browser.evaluate(background) != light
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert browser.evaluate(background) == "rgb(255, 255, 255)"
    assert browser.evaluate("document.documentElement.scrollWidth") == 700
    assert browser.pdf().startswith(b"%PDF")


def test_a_thousand_rows_can_be_filtered_and_unfolded(browser):
    report(thousand_rows())
    browser.open(PAGE)
    assert len(texts(browser, "tbody tr")) == 1000
    click(browser, "#batch > .more")
    assert len(texts(browser, "#batch figure")) == 15
    browser.evaluate(
        """const box = document.querySelector('input');
           box.value = 'model3.onnx int8 batch 2';
           box.dispatchEvent(new Event('input'));
           new Promise(done => setTimeout(done, 200))"""
    )
    assert len(texts(browser, "tbody tr")) == 2
