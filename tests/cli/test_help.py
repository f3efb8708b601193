"""Help and shell completion."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import flags_of, refusal, run


def commands():
    return refusal().partition("choose from ")[2].split(", ")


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
        examples = run(command, "--help").stdout.partition("Examples:")[2].strip().splitlines()
        assert examples
        for example in examples:
            assert example.split()[:2] == ["infermeter", command]
            assert set(re.findall(r" (--[\w-]+)", example)) <= flags_of(command)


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
