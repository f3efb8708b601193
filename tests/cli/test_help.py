"""Help and shell completion."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import assert_fits, flags_of, refusal, run


def commands():
    return refusal("zzz").partition("choose from ")[2].split(", ")


def examples_in(text):
    return text.partition("Examples:\n")[2].partition("\n\n")[0].splitlines()


def complete(shell, line):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    Path("script").write_text(run("completion", shell).stdout)
    if shell == "fish":
        ask = f"complete -C {shlex.quote(line)} | cut -f1"
    else:
        ask = f"COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}; _infermeter; "
        ask += 'printf "%s\\n" "${COMPREPLY[@]}"'
    return set(run("-c", f"source ./script; {ask}", program=shell).stdout.splitlines()) - {""}


def test_every_command_has_examples_of_its_own_flags():
    for command in commands():
        examples = examples_in(run(command, "--help", "-v").stdout)
        assert examples
        for example in examples:
            assert example.split()[:2] == ["infermeter", command]
            assert set(re.findall(r" (--[\w-]+)", example)) <= flags_of(command)


def test_help_opens_with_three_examples_fits_a_screen_and_names_every_flag():
    for command in commands():
        done = run(command, "--help")
        assert_fits(done)
        assert done.stdout.splitlines()[2] == "Examples:"
        assert len(examples_in(done.stdout)) == 3, command
        assert set(re.findall(r"--[\w-]+", done.stdout)) >= flags_of(command) - {"--help"}
        assert max(map(len, run(command, "--help", "-v").stdout.splitlines())) <= 100


def test_the_short_help_explains_the_main_flags_and_says_where_the_rest_are():
    short, full = run("bench", "-h").stdout, run("bench", "-hv").stdout
    assert "fp32, fp16, bf16, int8" in short
    assert "infermeter bench --help -v" in short
    assert "CUDA graph" in full
    assert "CUDA graph" not in short


@pytest.mark.parametrize(
    "words", ["help bench", "--help bench", "bench absent.onnx --threads none --help"]
)
def test_help_is_found_however_it_is_asked_for(words):
    assert run(*words.split()).stdout == run("bench", "--help").stdout


def test_the_programs_help_lists_every_command():
    done, alone = run("--help"), run(status=2)
    assert len(examples_in(done.stdout)) == 3
    assert alone.stdout == done.stdout
    assert_fits(alone)
    listed = re.findall(r"^  (\w+)  ", done.stdout, flags=re.MULTILINE)
    assert listed == commands()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("bnech m.onnx", "did you mean bench?"),
        ("benchmark m.onnx", "did you mean bench?"),
        ("evaluate m.onnx", "did you mean eval?"),
        ("version", "did you mean --version?"),
        ("bench m.onnx --thread 2", "did you mean --threads?"),
        ("bench m.onnx --percision=fp16", "did you mean --precision?"),
        ("bench m.onnx --batch-size 2", "did you mean --batch?"),
        ("bench m.onnx --calibration_data d.npz", "did you mean --calibration-data?"),
        ("bench m.onnx --goal latency", "belongs to tune"),
        ("bench m.onnx --zzz", "see `infermeter bench --help`"),
        ("convert m.onnx -output", "did you mean --output?"),
        ("-v bench m.onnx", "the command must come first"),
    ],
)
def test_a_slip_gets_a_suggestion(words, advice):
    assert advice in refusal(*words.split())


def test_every_command_takes_v():
    for command in commands():
        # A flag that is refused afterwards keeps the command from running.
        assert "'--zzz'" in refusal(command, "-v", "--verbose", "--zzz")
    assert run("completion", "bash", "-v").stdout == run("completion", "bash").stdout


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_completion(shell):
    Path("my model.onnx").touch()
    assert complete(shell, "infermeter ") == set(commands())
    assert complete(shell, "infermeter bench --") == flags_of("bench")
    assert complete(shell, "infermeter bench --precision f") >= {"fp16", "fp32"}
    assert complete(shell, "infermeter bench x --caches ") == {"warm", "cold"}
    assert complete(shell, "infermeter cache ") == {"show", "clear"}
    assert complete(shell, "infermeter bench my") == {"my model.onnx"}
    assert complete(shell, "infermeter bench zoo:be") == {"bert" if shell == "bash" else "zoo:bert"}


def test_bash_completes_the_end_of_a_list():
    assert complete("bash", "infermeter bench --backend ort,op") == {"ort,openvino"}


def test_zsh_loads_its_script():
    if not shutil.which("zsh"):
        pytest.skip("zsh is not installed")
    Path("script").write_text(run("completion", "zsh").stdout)
    load = "autoload compinit; compinit -uD; source ./script; echo $_comps[infermeter]"
    assert run("-fc", load, program="zsh").stdout == "_infermeter\n"
