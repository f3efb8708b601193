"""`compile`, running artifacts, the cache, and single operators."""

import os
import subprocess
from pathlib import Path

import pytest

from support import (
    QUICK,
    SCRIPTED,
    document,
    identity,
    node,
    noise,
    refusal,
    row,
    rows,
    run,
    save,
    scripted,
    session,
    warned,
)

COMPILER = ("--backend", "scripted-compiler")


def dense():
    return save([node("MatMul", "x w", "y")], {"x": ["N", 8]}, {"y": ["N", 4]}, {"w": noise(8, 4)})


def copying(path="model.onnx"):
    return save([node("Identity", "x", "y")], {"x": ["N", 4]}, path=path)


def compiled(*arguments):
    """Whether each row came from the cache."""
    return [each["cached"] for each in rows(*arguments, *COMPILER, program=SCRIPTED)]


def entries():
    return sorted(Path(os.environ["INFERMETER_CACHE"]).iterdir())


@pytest.mark.parametrize(("backend", "extension"), [("openvino", "blob"), ("tvm", "so")])
def test_an_artifact_runs_at_the_batch_that_it_was_compiled_for(backend, extension):
    name = "m{batch}." + extension
    run("compile", dense(), "--backend", backend, "--batch", 3, "-o", name)
    alone = row(f"m3.{extension}")
    assert (alone["backend"], alone["batch"], alone["error"]) == (backend, 3, None)
    assert warned(alone, "--source")
    assert row(name, "--batch", 3, "--source", "model.onnx")["error"]["rel_l2"] < 1e-5
    assert "compiled for" in row(f"m3.{extension}", "--batch", 2, status=3)["reason"]
    assert "artifact of" in refusal("bench", f"m3.{extension}", "--backend", "ort")

    whole = Path(f"m3.{extension}").read_bytes()
    for content in (whole[: len(whole) // 2], b"text"):
        Path(f"bad.{extension}").write_bytes(content)
        assert f"bad.{extension}" in refusal("bench", f"bad.{extension}")


def test_the_optimised_model_is_an_onnx_file():
    run("compile", dense(), "--batch", "1,2", "-o", "m{batch}.onnx")
    results = rows("m{batch}.onnx", "--batch", "1,2", "--source", "model.onnx")
    assert [(each["batch"], each["error"]["rel_l2"] < 1e-5) for each in results] == [
        (1, True),
        (2, True),
    ]
    assert row("m1.onnx")["error"] is None
    assert session("m1.onnx").run(None, {"x": noise(1, 8)})[0].shape == (1, 4)


def test_a_converted_artifact_keeps_its_names_and_its_precision():
    run("compile", dense(), "--backend", "openvino", "--precision", "fp16", "-o", "m.blob")
    assert 0 < row("m.blob", "--source", "model.onnx")["error"]["rel_l2"] < 5e-3
    assert "cannot be converted" in row("m.blob", "--precision", "int8", status=3)["reason"]


def test_flags_that_no_case_uses_are_named():
    result = document("bench", dense(), "--tf32", "--tune-trials", 3, *QUICK)
    assert warned(result, "GPU flags")
    assert warned(result, "no case ran on tvm")


def test_all_leaves_out_back_ends_that_lack_the_device():
    results = rows(copying(), "--backend", "all", "--device", "cuda", program=SCRIPTED)
    assert "scripted" in [each["backend"] for each in results]
    assert "openvino" not in [each["backend"] for each in results]


def test_compile_refuses_what_it_could_not_name_or_trust():
    model = dense()
    assert "{batch}" in refusal("compile", model, "--batch", "1,2", "-o", "m.onnx")
    assert ".blob" in refusal("compile", model, "--backend", "openvino", "-o", "m.bin")
    assert "no source" in refusal("compile", model, "--emit-source", "src", "-o", "m.onnx")
    assert "--force" in refusal("compile", model, "--precision", "int8", "-o", "m.onnx")
    assert "in use" in refusal("compile", model, "-o", model)


def test_a_second_sweep_compiles_nothing():
    assert compiled(copying(), "--batch", "1,2") == [False, False]
    assert compiled("model.onnx", "--batch", "1,2,4") == [True, True, False]
    assert compiled("model.onnx", "--no-cache") == [False]
    assert compiled("model.onnx", "--option", "scripted-compiler:call_ms=0.2") == [False]
    save([node("Relu", "x", "y")], {"x": ["N", 4]})
    assert compiled("model.onnx") == [False]


def test_a_damaged_entry_is_rebuilt():
    compiled(copying())
    (entry,) = entries()
    whole = entry.read_bytes()
    for content in (b"", whole[:-3], b"X" + whole[1:]):
        entry.write_bytes(content)
        assert compiled("model.onnx") == [False]
    assert compiled("model.onnx") == [True]


def test_two_sweeps_at_once_leave_a_sound_cache():
    command = [SCRIPTED, "bench", copying(), *COMPILER, *QUICK, "--batch", "1..32"]
    sweeps = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [sweep.wait() for sweep in sweeps] == [0, 0]
    assert len(entries()) == 6
    assert compiled("model.onnx", "--batch", "1..32") == [True] * 6


def test_the_cache_keeps_to_its_limit_and_can_be_cleared():
    # Each scripted artifact takes 0.4 MB.
    for batch in (1, 2, 1, 4):
        compiled(copying(), "--batch", batch, "--cache-limit", "1M")
    assert compiled("model.onnx", "--batch", "1,4,2") == [True, True, False]
    bystander = entries()[0].with_name("notes.txt")
    bystander.write_text("mine")
    assert "3 entries" in run("cache", "show").stdout
    run("cache", "clear")
    assert entries() == [bystander]


def test_a_cache_that_cannot_be_written_costs_a_warning():
    Path("file").write_text("")
    result = row(copying(), *COMPILER, "--cache-dir", "file/cache", program=SCRIPTED)
    assert warned(result, "not cached")


def test_an_accelerator_holds_one_worker_at_a_time():
    flags = ("--backend", "scripted", "--device", "cuda", "--option", "scripted:device_lock=lock")
    result = document(
        "compare", copying("a.onnx"), copying("b.onnx"), *flags, "--time", 0.5, program=SCRIPTED
    )
    assert result["comparison"]["paired"]
    assert [each["device_ms"] for each in result["results"]] == [0.25, 0.25]


def test_the_suite_gives_rates():
    results = rows("op:suite")
    assert len(results) == 12
    assert all(each["error"]["rel_l2"] < 1e-4 and each["rank"] is None for each in results)
    first = results[0]
    assert first["flops"] == 2 * (2 * 512 * 7 * 7) * (512 * 3 * 3)
    assert first["bytes"] == 4 * (2 * (2 * 512 * 7 * 7) + 512 * 512 * 3 * 3)
    assert first["gflop_per_s"] == pytest.approx(
        first["flops"] / first["latency_ms"]["median"] / 1e6
    )


def test_cold_caches_are_recorded():
    assert row("op:relu:64x64", "--caches", "cold")["effective"]["caches"] == "cold"
    assert row("op:relu:64x64")["effective"]["caches"] == "warm"


def test_engines_that_a_provider_builds_as_it_loads_are_kept():
    flags = (identity(), *scripted(), "--device", "tensorrt")
    assert [row(*flags, program=SCRIPTED)["cached"] for _ in range(2)] == [False, True]
    assert not row(*flags, "--batch", 2, program=SCRIPTED)["cached"]
