"""An option reaches its runtime, or the command is refused."""

import pytest

from support import identity, refusal, row


@pytest.mark.parametrize(
    "key",
    [
        "session.intra_op.allow_spinning",
        "optimization.enable_gelu_approximation",
        "enable_mem_pattern",
        # The header has these, and an x86 library holds neither as a string.
        "session.use_ort_model_bytes_directly",
        "mlas.enable_gemm_fastmath_arm64_bfloat16",
    ],
)
def test_onnx_runtime_takes_its_own_keys(key):
    assert row(identity(), "--option", f"ort:{key}=0")["effective"]["options"][key] == "0"


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("ort:session.intra_op.allow_spining=0", "spelling"),
        ("ort:session.intra_op.allow=0", "spelling"),
        ("ort:intra_op.allow_spinning=0", "'session.intra_op.allow_spinning'"),
        ("ort:intra_op_num_threads=2", "--threads"),
        ("ort:session.intra_op.allow_spinning=banana", "0 or 1"),
        ("ort:session.set_denormal_as_zero=true", "0 or 1"),
        ("ort:Conv=1", "spelling"),
        ("ort:memory.enable_memory_arena_shrinkage=cpu:0", "no option"),
        ("ort:provider.no_such_key=1", "provider"),
        ("openvino:NUM_STREAM=1", "NUM_STREAM"),
        ("openvino:ENABLE_CPU_PINNING=perhaps", "perhaps"),
        ("tvm:trails=8", "trials"),
    ],
)
def test_an_unknown_option_is_refused(option, words):
    backend = option.partition(":")[0]
    assert words in refusal("bench", identity(), "--backend", backend, "--option", option)


def test_all_back_ends_do_not_hide_an_unknown_option():
    assert "typo" in refusal("bench", identity(), "--backend", "all", "--option", "ort:typo=1")


def test_openvino_reads_an_option_back():
    result = row(identity(), "--backend", "openvino", "--option", "openvino:ENABLE_CPU_PINNING=NO")
    assert result["effective"]["options"]["ENABLE_CPU_PINNING"] == "NO"
