"""`identify --from` on what libraries do around an instruction."""

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm_conformance.files.tensors import write_tensors
from stdmm_conformance.identify.candidates import source_named

BFLOAT16 = ml_dtypes.bfloat16
TF32 = {"a_format": "tf32", "b_format": "tf32"}


@pytest.fixture
def identify(cli, tmp_path, monkeypatch):
    # Each further device would cost a kernel's compilation in each format.
    few = ("exact", "nvidia-ampere", "nvidia-hopper", "nvidia-blackwell-mxf8f6f4")
    sources = {name: source_named(name) for name in few}
    monkeypatch.setattr("stdmm_conformance.cli.identify.known_sources", lambda extra: sources)

    def run(a, b, d, *options, **more):
        write_tensors(tmp_path / "x.safetensors", {"a": a, "b": b, "d": d, **more})
        done = cli("identify", "--from", tmp_path / "x.safetensors", *options)
        return done.status, " ".join(done.out.split())

    return run


def operands(dtype, length=64, rows=8):
    rng = np.random.default_rng(0)
    return (rng.standard_normal(x).astype(dtype) for x in ((rows, length), (length, 7)))


def cut(x, half=0):
    """To tf32, on the bits. With half a unit added first, ties go away from zero."""
    return ((x.view(np.uint32) + half) & 0xFFFFE000).view(np.float32)


def test_three_results_show_tf32_among_its_equals(identify):
    a, b, d = (np.float32([x]) for x in ([1], [1, 2049, 2051], [1, 2048, 2050]))
    status, out = identify(a, b, d)
    assert "every value: the operands were cut to tf32: " in out
    assert "the result was cut to binary16: " in out
    assert (status, "rounded to" in out, "No cause is named" in out) == (1, False, True)


def test_one_result_shows_a_binary16_accumulator(identify):
    a = np.zeros((1, 33), np.float16)
    a[0, [0, 16, 32]] = 2048, 1, 1
    out = identify(a, np.ones_like(a.T), np.float16([[2048]]))[1]
    assert "every value: a binary16 accumulator: " in out


def test_a_device_is_not_ruled_out_if_a_split_of_k_makes_it_fit(identify):
    a = np.zeros((1, 64), np.float16)
    a[0, [0, 32, 48]] = 4096, 1, 1
    status, out = identify(a, a.T, np.float32([[16777218]]))
    assert "nvidia-hopper" in out.split("K was split at 32: ")[1].split("K was")[0]
    assert (status, "consistent with exact" in out, "Cause" in out) == (0, True, False)


def _split_and_c_last(a, b, c):
    parts = [stdmm.matmul(a[:, k : k + 48], b[k : k + 48], arithmetic="h100") for k in (0, 48, 96)]
    return parts[0] + parts[1] + parts[2] + c


def _parts_in_bfloat16(a, b, c):
    halves = (stdmm.matmul(a[:, k : k + 64], b[k : k + 64], arithmetic="a100") for k in (0, 64))
    return np.add(*(x.astype(BFLOAT16) for x in halves))


@pytest.mark.parametrize(
    ("dtype", "compute", "cause"),
    [
        (
            np.float32,
            lambda a, b, c: stdmm.matmul(cut(a, 4096), cut(b, 4096), arithmetic="h100", **TF32),
            "the operands were narrowed",
        ),
        (
            np.float32,
            lambda a, b, c: stdmm.matmul(cut(a), cut(b), arithmetic="a100", split=32, **TF32),
            "the operands were cut to tf32; K was split at 32, and the parts added exactly",
        ),
        (
            np.float16,
            lambda a, b, c: stdmm.matmul(a, b, arithmetic="h100", accumulator="binary16"),
            "a binary16 accumulator",
        ),
        (
            BFLOAT16,
            lambda a, b, c: stdmm.matmul(a, b, arithmetic="a100").astype(BFLOAT16).astype("f"),
            "the result was rounded to bfloat16",
        ),
        (np.float16, _split_and_c_last, "K was split at 48; c was added last"),
        (BFLOAT16, _parts_in_bfloat16, "K was split"),
    ],
)
def test_a_habit_is_named(identify, dtype, compute, cause):
    a, b = operands(dtype, 120, 9)
    c = {"c": np.float32([[0.3]])} if compute is _split_and_c_last else {}
    status, out = identify(a, b, compute(a, b, c.get("c")), **c)
    assert (status, f"Cause: {cause}." in out) == (0, True), out


def test_flushing_is_named_in_a_batch(identify):
    a, b = (x * np.float16(2**-14) for x in operands(np.float16, 8, 24))
    a, flushed = a.reshape(3, 8, 8), lambda x: np.where(abs(x) < 2**-14, 0, x)
    out = identify(a, b, stdmm.matmul(flushed(a), flushed(b), arithmetic="h100"))[1]
    assert "every value: subnormal operands were flushed: " in out
    a, b = (x * np.float32(2**-63) for x in operands(np.float32, 4))
    d = stdmm.matmul(a, b)
    assert "Cause: subnormal results were flushed." in identify(a, b, d * (abs(d) >= 2**-126))[1]


def test_block_scales_follow_their_part_of_k(identify):
    a, b = operands(np.float32, 80)
    a = stdmm.quantize(a * np.float32(2) ** (np.arange(80) // 32 * 7), "mxfp8-e4m3")
    b = stdmm.quantize(b, "mxfp8-e4m3", axis=0)
    d = stdmm.matmul(a, b, arithmetic="nvidia-blackwell-mxf8f6f4", split=32)
    scales = {"a_scales": a.scales, "b_scales": b.scales}
    out = identify(a.elements, b.elements, d, "--format", "mxfp8-e4m3", **scales)[1]
    assert "nvidia-blackwell-mxf8f6f4" in out.split("K was split at 32, and the parts added")[1]


def _backwards(a, b):
    return sum(a[:, [k]] * b[k] for k in reversed(range(len(b))))


def test_tf32_shows_through_an_unknown_order(identify):
    a, b = operands(np.float32)
    a *= 2**20  # Beyond binary16, which has the same precision.
    status, out = identify(a, b, _backwards(cut(a), cut(b)))
    assert (status, "explained in part" in out) == (1, True)
    assert "Cause: the operands were cut to tf32." in out


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_an_unknown_order_alone_is_given_no_cause(identify, dtype):
    a, b = operands(dtype)
    status, out = identify(a, b, _backwards(a.astype("f"), b.astype("f")))
    assert (status, ": unexplained" in out, "each of these" in out) == (1, True, False)


def test_one_wrong_result_beyond_the_samples_rules_a_recipe_out(identify):
    a, b = operands(np.float32, 4, 300)
    d = stdmm.matmul(cut(a), cut(b))
    assert identify(a, b, d)[0] == 0
    d[-1, -1] = np.nextafter(d[-1, -1], 0)
    assert identify(a, b, d)[0] == 1
