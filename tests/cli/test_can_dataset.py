"""The worked example: the can-dataset tool and the training script."""

import importlib.util
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import ROOT, run, session, wait_until

ATTACKS = ("dos", "fuzzy", "rpm", "gear")
LOGS = [f"{attack}.csv" for attack in ATTACKS]
TRAIN = ROOT / "examples" / "can_ids" / "train.py"

LOG = """\
12.500250,02a0,2,1f,00,R
12.500500,0000,8,00,00,00,00,00,00,00,00,T
12.501000,0316,0,R
12.501250,043f,8,01,45,60,ff,6b,0a,00,80,R
"""
BYTES = [[31, *[0] * 7], [0] * 8, [0] * 8, [1, 69, 96, 255, 107, 10, 0, 128]]


def can(*arguments, **options):
    return run(*arguments, program="can-dataset", **options)


def refusal(*arguments):
    """The one line of a refusal, which must leave every file as it was."""
    before = files()
    done = can(*arguments, status=2)
    assert files() == before
    (line,) = done.stderr.splitlines()
    return line


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def write(content, path="log.csv"):
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lines(path):
    return Path(path).read_text().splitlines()


def untimed(rows):
    return [row.split(",", 1)[1] for row in rows]


def export(log, *flags):
    can("export", log, "-o", "out.npz", *flags)
    with np.load("out.npz") as arrays:
        assert arrays.files == ["x", "labels"]
        return arrays["x"], arrays["labels"]


def payloads(x):
    return np.rint(x * 255).astype(int).tolist()


def each_line(change):
    return "".join(change(row.split(",")) + "\n" for row in LOG.splitlines())


def test_labels_start_at_the_first_row_and_do_not_count_blank_lines():
    can("labels", write("\n" + LOG.replace("T\n", "T\n\n")), "-o", "out")
    assert Path("out").read_text() == "0 R\n1 T\n2 R\n3 R\n"


def test_packets_are_padded_bytes_over_255():
    x, labels = export(write(LOG))
    np.testing.assert_array_equal(x, (np.array(BYTES) / 255).astype(np.float32), strict=True)
    np.testing.assert_array_equal(labels, np.array([1, 0, 1, 1], np.int64), strict=True)


@pytest.mark.parametrize(("rows", "height"), [(40, 1), (40, 40), (65_540, 5), (140_000, 3)])
def test_frames_slide_by_one_row(rows, height):
    can("generate", "--attack", "fuzzy", "--rows", rows, "-o", "log.csv")
    packets, regular = export("log.csv")
    x, labels = export("log.csv", "--frame", height)
    windows = np.arange(rows - height + 1)[:, None] + np.arange(height)
    np.testing.assert_array_equal(x, packets[windows][:, None], strict=True)
    np.testing.assert_array_equal(labels, regular[windows].min(axis=1), strict=True)


VARIANTS = {
    "no time": each_line(lambda cells: ",".join(cells[1:])),
    "whole seconds": each_line(lambda cells: ",".join(["12", *cells[1:]])),
    "CRLF": LOG.replace("\n", "\r\n"),
    "CR": LOG.replace("\n", "\r"),
    "no last newline": LOG.rstrip(),
    "BOM": LOG.encode("utf-8-sig"),
    "UTF-16": LOG.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": LOG.encode("utf-16-be"),
    "blank rows": " \n" + LOG.replace("\n", "\n,,,\n\n"),
    "spaces": each_line(lambda cells: " " + " ,\t".join(cells) + " "),
    "upper case": LOG.upper(),
    "lower case": LOG.lower(),
    "0x": each_line(lambda c: ",".join([c[0], *(f"0x{cell}" for cell in c[1:-1]), c[-1]])),
    "no leading zeros": LOG.replace(",00", ",0").replace(",0a", ",a"),
    "trailing commas": each_line(lambda cells: ",".join(cells) + "," * (12 - len(cells))),
    "flags in one column": each_line(lambda c: ",".join(c[:-1] + [""] * (12 - len(c)) + c[-1:])),
    "quotes": each_line(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "quoted decimal comma": each_line(lambda cells: ",".join(['"12,5"', *cells[1:]])),
    "semicolons": LOG.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + LOG.replace(",", ";"),
    "tabs": LOG.replace(",", "\t").replace(".", ","),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_variation_changes_nothing(name):
    x, labels = export(write(VARIANTS[name]))
    assert (payloads(x), labels.tolist()) == (BYTES, [1, 0, 1, 1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lines_are_counted_across_reads(encoding):
    # Rows of an odd length put the end of some read between a CR and its LF.
    log = write(("1,0,R\r\n" * 300_000 + "1,0,X\r\n").encode(encoding))
    assert "line 300001:" in refusal("labels", log, "-o", "out")


@pytest.mark.parametrize(
    ("log", "first_bytes"),
    [
        ("0130,2,01,ff,R\n", [1, 255]),
        ("130,0002,1,ff,R\n", [255, 0]),
        ("130,2,1,ff,R\n130,3,0,4,5,R\n", [1, 255]),
        ("130,2,1,ff,R\n131,2a0,0,R\n", [255, 0]),
    ],
)
def test_a_row_that_fits_with_and_without_a_time_follows_its_log(log, first_bytes):
    assert payloads(export(write(log))[0])[0][:2] == first_bytes


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.0,02a0,3,1f,00,R", "the length is 3, but the row has 2 bytes"),
        ("1.0,02a0,9,0,0,0,0,0,0,0,0,0,R", "the length is '9'"),
        ("1.0,02a0,2,1f,00", "the last cell is '00'"),
        ("1.0,02a0,2,1g,00,R", "byte 1 is '1g'"),
        ("1.0,02a0,2,1f,100,R", "byte 2 is '100'"),
        ("1.0,02a0,2,,00,R", "byte 1 is ''"),
        ("1.0,02a0,1,-1,R", "byte 1 is '-1'"),
        ("1.0,zz,0,R", "the ID is 'zz'"),
        ("nan,02a0,0,R", "the time is 'nan'"),
        (",02a0,0,R", "the time is ''"),
        ("1.0,02a0", "it has 2 cells"),
        ("02a0,2,1f,00,R", "the other rows have a time column"),
        pytest.param("0" * 600_000, "too long", id="endless"),
    ],
)
@pytest.mark.parametrize("line", [1, 5])
def test_a_bad_row_is_named_and_the_old_output_survives(row, cause, line):
    rows = LOG.splitlines()
    rows.insert(line - 1, row)
    message = refusal("export", write("\n".join(rows)), "-o", write("old", "out"))
    assert f"'log.csv', line {line}: " in message
    assert cause in message


def test_a_damaged_row_is_not_taken_for_one_with_a_time():
    log = write("0130,3,01,ff,R\n" + VARIANTS["no time"])
    assert "line 1: the length is 3" in refusal("labels", log, "-o", "out")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "choose from generate, labels, mix, export"),
        ("labels log.csv", "--output is required"),
        ("labels absent.csv -o out", "cannot read 'absent.csv'"),
        ("labels scratch -o out", "cannot read 'scratch'"),
        ("labels empty.csv -o out", "has no rows"),
        ("labels header.csv -o out", "no header"),
        ("labels log.csv -o ./log.csv", "is also an input"),
        ("labels log.csv -o link.csv", "is also an input"),
        ("labels log.csv -o absent/out", "cannot write"),
        ("mix log.csv log.csv log.csv -o out", "GEAR is required"),
        ("export log.csv --frame 5 -o out", "has 4 rows, too few for --frame 5"),
        ("export log.csv --frame 0 -o out", "--frame is '0'"),
        ("generate --attack flood -o out", "flood"),
        ("generate --rows 1.5 -o out", "--rows is '1.5'"),
        ("generate -o log.csv", "pass --attack"),
    ],
)
def test_bad_usage(arguments, cause):
    Path("link.csv").symlink_to(write(LOG))
    write("\n", "empty.csv")
    write("Timestamp,ID,DLC,Data,Flag\n" + LOG, "header.csv")
    assert cause in refusal(*arguments.split())


def test_a_log_can_come_from_a_pipe():
    can("export", "/dev/stdin", "-o", "piped.npz", input=LOG)
    export(write(LOG))
    assert Path("piped.npz").read_bytes() == Path("out.npz").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_old_output_and_nothing_else(number):
    os.mkfifo("pipe")
    write("old", "out")
    before = files()
    command = ["can-dataset", "export", "pipe", "-o", "out"]
    with subprocess.Popen(command) as process, Path("pipe").open("w") as pipe:
        pipe.write(LOG * 5000)
        pipe.flush()
        wait_until(lambda: any(Path("scratch").iterdir()))
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert files() == before


def test_generated_logs_are_seeded_and_hold_their_attacks():
    can("generate", "--rows", 5000, "--seed", 7, "-o", ".")
    injected = {}
    for attack, log in zip(ATTACKS, LOGS, strict=True):
        for seed, same in ((7, True), (8, False)):
            can("generate", "--attack", attack, "--rows", 5000, "--seed", seed, "-o", "one")
            assert (lines("one") == lines(log)) == same
        rows = [row.split(",") for row in lines(log)]
        assert len(rows) == 5000
        assert all(int(row[2]) == len(row) - 4 for row in rows)
        assert (np.diff([float(row[0]) for row in rows]) > 0).all()
        times = [float(row[0]) for row in rows if row[1] == "0316" and row[-1] == "R"]
        assert np.diff(times).mean() == pytest.approx(0.01, rel=0.02)
        injected[attack] = {row for row in untimed(lines(log)) if row.endswith("T")}
    assert injected["dos"] == {"0000,8,00,00,00,00,00,00,00,00,T"}
    assert len(injected["fuzzy"]) == 750
    assert [row[:4] for attack in ("rpm", "gear") for row in injected[attack]] == ["0316", "043f"]


@pytest.mark.parametrize("rows", [1, 23, 24, 27, 1021])
def test_generated_logs_of_one_length_can_be_mixed(rows):
    for seed, (attack, log) in enumerate(zip(ATTACKS, LOGS, strict=True)):
        can("generate", "--attack", attack, "--rows", rows, "--seed", seed, "-o", log)
    can("mix", *LOGS, "-o", "mixed")
    assert len(lines("mixed")) == rows


def test_mix_keeps_one_injected_row_in_four_and_takes_the_others_in_order():
    write("".join(f"{n}.5,0,2,0,{n % 256:X},{'RTT'[n % 3]}\n" for n in range(600)), LOGS[0])
    for source in (1, 2, 3):
        time = "" if source == 2 else "1.5,"
        rows = (f"{time}0{source}A0,1,{n:02x},T\r\n{time}07ff,0,R\r\n" for n in range(200))
        write("".join(rows), LOGS[source])
    can("mix", *LOGS, "-o", "mixed")
    used = {1: 0, 2: 0, 3: 0}
    injected = 0
    for row, original in zip(lines("mixed"), untimed(lines(LOGS[0])), strict=True):
        if original.endswith("R") or injected % 4 == 0:
            assert row == original
        else:
            source = int(row[1])
            assert row == f"0{source}A0,1,{used[source]:02x},T"
            used[source] += 1
        injected += original.endswith("T")
    assert all(70 < count < 130 for count in used.values())
    for seed, same in ((0, True), (1, False)):
        can("mix", *LOGS, "--seed", seed, "-o", "again")
        assert (lines("again") == lines("mixed")) == same


def test_mix_refuses_a_log_that_runs_out_or_is_damaged():
    can("generate", "--rows", 1000, "-o", ".")
    write(Path("gear.csv").read_text() + "1.0,043f\n", "gear.csv")
    assert "'gear.csv', line 1001:" in refusal("mix", *LOGS, "-o", "mixed")
    write(LOG, "rpm.csv")
    assert "'rpm.csv' ran out after 1 injected row" in refusal("mix", *LOGS, "-o", "mixed")


@pytest.fixture(scope="module")
def script():
    spec = importlib.util.spec_from_file_location("train", TRAIN)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def window(script):
    """Weights, packets, labels and a state, in double precision."""
    random = np.random.default_rng(0)
    weights = script.initial_weights(random)
    weights = {name: each + random.normal(0, 0.01, each.shape) for name, each in weights.items()}
    return (
        weights,
        random.random((5, 3, 8)),
        random.integers(2, size=(5, 3)),
        random.random((3, 256)),
    )


def test_the_gradient_agrees_with_finite_differences(script):
    weights, *data = window(script)
    gradient = script.backpropagate(weights, *data)[1]
    assert gradient.keys() == weights.keys()
    random = np.random.default_rng(1)
    for name, values in weights.items():
        nudge = random.normal(0, 1e-7, values.shape)
        above = script.backpropagate(weights | {name: values + nudge}, *data)[0]
        below = script.backpropagate(weights | {name: values - nudge}, *data)[0]
        slope = (gradient[name] * nudge).sum()
        assert (above - below) / 2 == pytest.approx(slope, rel=1e-5, abs=1e-15), name


def test_the_saved_model_computes_what_was_trained(script):
    weights, x, labels, state = window(script)
    loss, _, last_state = script.backpropagate(weights, x, labels, state)
    model = script.to_onnx({name: each.astype(np.float32) for name, each in weights.items()})
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, "model.onnx")
    saved, state, losses = session("model.onnx"), state.astype(np.float32), []
    for packets, wanted in zip(x.astype(np.float32), labels, strict=True):
        logits, state = saved.run(["logits", "state_out"], {"x": packets, "state": state})
        losses.append(np.logaddexp(*logits.T) - logits[np.arange(3), wanted])
    assert np.mean(losses) == pytest.approx(loss, rel=1e-4)
    np.testing.assert_allclose(state, last_state, atol=1e-4)


def test_training_learns_and_the_state_stays_bounded():
    can("generate", "-o", ".")
    can("mix", *LOGS, "-o", "mixed")
    x, labels = export("mixed")
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run(TRAIN, "out.npz", "-o", "m.onnx", "--steps", 300, program=sys.executable, env=one_thread)
    model, state = session("m.onnx"), np.zeros((1, 256), np.float32)
    guesses, sizes = [], []
    for packet in x[:, None]:
        logits, state = model.run(None, {"x": packet, "state": state})
        guesses.append(logits.argmax())
        sizes.append(state.max())
    assert len(sizes) == 100_000
    assert np.max(sizes) < 100
    # Calling every packet regular scores 85%.
    assert np.mean(guesses == labels) > 0.93


def test_training_refuses_frames():
    export(write(LOG), "--frame", 2)
    done = run(TRAIN, "out.npz", "-o", "m.onnx", program=sys.executable, status=2)
    assert "without --frame" in done.stderr
