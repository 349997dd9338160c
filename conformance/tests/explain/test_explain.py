import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm.core.formats import FORMATS
from stdmm.core.values import FINITE, finite
from stdmm.devices import catalogue
from stdmm_conformance.explain import first_parting, render, render_comparison, trace_element
from stdmm_conformance.explain.notation import exactly

BF16 = ("--a-format", "bfloat16", "--b-format", "bfloat16")


def rational(x):
    assert x.kind == FINITE
    return (-1) ** x.negative * x.significand * Fraction(2) ** x.exponent


def operand(name, seed, length=75, spread=6):
    """The operand, the name to pass with it, and its values."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=length) * 2.0 ** rng.integers(-spread, 2, length)
    if name not in FORMATS:
        g = 1.0 if name == "nvfp4" else None
        quantized = stdmm.quantize(values, name, tensor_scale=g, engine="reference")
        scaled = stdmm.BlockScaled(quantized.elements, quantized.scales, name)
        return scaled, None, scaled.dequantize()
    array = stdmm.convert(values, name, saturate=True, engine="reference")
    return array, name, array.astype(np.float64)


def check_the_books(name, spread=6, **options):
    """The true sum, plus every loss that the trace shows, has to be the result."""
    (a, format, left), (b, _, right) = (operand(name, seed, spread=spread) for seed in (1, 2))
    options |= {"a_format": format, "b_format": format, "engine": "reference"}
    trace = trace_element(a, b, 1.375, **options)
    true = Fraction(11, 8) + sum(
        Fraction(x) * Fraction(y) for x, y in zip(left, right, strict=True)
    )
    losses = sum(rational(section.error()) for section in [*trace.sections, trace.ending])
    assert rational(trace.exact) == true
    assert true + losses == Fraction(float(stdmm.matmul(a, b, 1.375, **options)))
    assert trace.code == trace.library_code
    assert render(trace, full=True)[-1] == "stdmm.matmul gives the same bits."


@pytest.mark.parametrize("split", [None, 32])
@pytest.mark.parametrize("profile", ["exact", "blocked"])
@pytest.mark.parametrize(
    "name", ["binary64", "binary32", "tf32", "bfloat16", "mxfp8-e5m2", "nvfp4"]
)
def test_a_profiles_losses_add_up(name, profile, split):
    check_the_books(name, spread=25, arithmetic=profile, split=split, out_format="bfloat16")


@pytest.mark.parametrize("model", catalogue().values(), ids=catalogue())
def test_a_models_losses_add_up(model):
    for rule in model.instructions:
        for spread, split in ((6, None), (20, 32)):
            options = {"arithmetic": model, "accumulator": rule.accumulator, "split": split}
            check_the_books(rule.operands[0], spread, **options)


@pytest.mark.parametrize("model", ["exact", "blocked", "h100", "mi300x", "x86-avx512-bf16"])
def test_special_values(model):
    rng = np.random.default_rng(4)
    pool = np.array([np.inf, -np.inf, np.nan, 0.0, -0.0, 1e38, -1e38, 1e-39, 1], ml_dtypes.bfloat16)
    for _ in range(30):
        a, b, c = rng.choice(pool, 3), rng.choice(pool, 3), rng.choice(pool, 1)[0]
        trace, other = (trace_element(a, b, c, arithmetic=x) for x in (model, "blocked"))
        assert trace.code == stdmm.matmul(a, b, c, arithmetic=model).view(np.uint32)
        assert render(trace)[-1] == render_comparison(trace, other)[-1]
        assert trace.code == other.code or first_parting(trace, other) is not None


def test_the_index_follows_the_results_shape():
    a, b = np.arange(12.0).reshape(2, 2, 3), np.arange(3.0)
    alpha = np.array([2.0, 3.0])
    for index in np.ndindex(2, 2):
        trace = trace_element(a, b, index=index, alpha=alpha, bias=1.0, beta=5.0)
        assert rational(trace.exact) == (alpha * (a @ b) + 5)[index]
        assert trace.code == trace.library_code


def test_integers_wrap_and_an_empty_sum_is_c():
    a = np.full(2, 127, np.int8)
    assert "  wrapped to int32:" in render(trace_element(a, a, 2**31 - 1))
    empty = np.ones(0, np.float16)
    for arithmetic in ("exact", "blocked", "h100"):
        assert trace_element(empty, empty, 2.0, arithmetic=arithmetic).code == 0x4000_0000


def test_notation_is_exact():
    rng = random.Random(5)
    for _ in range(500):
        bits = sum(1 << rng.randrange(rng.choice([4, 50])) for _ in range(rng.randint(1, 9)))
        x = finite(rng.choice([1, -1]) * bits, rng.randint(-40, 30))
        read = 0
        for term in exactly(x).split(" (~")[0].replace(" - ", " + -").split(" + "):
            head, power, exponent = term.partition("2^")
            if "0x" in term:
                read += Fraction(float.fromhex(term))
            else:
                factor = Fraction({"": "1", "-": "-1"}.get(head, head.rstrip("*")))
                read += factor * Fraction(2) ** int(exponent if power else 0)
        assert read == rational(x)


def test_the_cut_is_shown(cli):
    run = cli("explain", "[2^18, 1, -2^18]", "[2^17, 1, 2^17]", *BF16, "--arithmetic", "blocked")
    assert run.status == 0
    for text in ("2^18 [0x4880]", "E = 35", "multiples of 2^1", "k = 1: 1 -> 0", "true value = 1"):
        assert text in run.out


def test_a_long_trace_keeps_the_block_that_matters():
    a = np.ones(4096, ml_dtypes.bfloat16)
    b = a.copy()
    a[2000:2002], b[2000:2002] = 2.0**20, (2.0**20, -(2.0**20))
    trace = trace_element(a, b, arithmetic="blocked", engine="reference")
    lines = render(trace)
    assert len(lines) < 90
    assert "  E = 40, so cut toward zero to multiples of 2^6: 14 changed" in lines
    assert len(render(trace, full=True)) > 4096


@pytest.mark.parametrize(
    ("a", "b", "pair", "expected"),
    [
        ("[2^14,1,-2^14]", "[2^14,1,2^14]", "h100 blocked", "part at the product k = 1"),
        (f"[4096,1{',0' * 14},1]", None, "exact blocked", "part at the sum up to k = 15"),
        ("[4096,1]", None, "exact blocked", "never part"),
        ("[nan]", None, "h100 blocked", "part only at the result"),
        (
            "[[1,1,1],[2^14,1,-2^14]]",
            "[2^14,1,2^14]",
            "h100 exact",
            "1 of 2 elements differ.\nd[1]",
        ),
    ],
)
def test_where_two_arithmetics_part(cli, a, b, pair, expected):
    left, right = pair.split()
    run = cli("explain", a, b or a, *BF16, "--arithmetic", left, "--against", right)
    assert run.status == 0
    assert expected in run.out


def test_half_precision_accumulation_against_a_profile(cli):
    formats = ("--a-format", "fp16", "--b-format", "fp16", "--accumulator", "binary16")
    run = cli("explain", "[1]", "[3]", *formats, "--against", "h100")
    assert run.out.count("d = 3 [0x4200]") == 2


def test_a_disagreement_with_the_library_is_reported(cli, monkeypatch):
    monkeypatch.setattr(stdmm, "matmul", lambda *_, **__: np.float32(7))
    run = cli("explain", "[1]", "[1]", *BF16)
    assert run.status == 1
    assert "stdmm.matmul gives 0x40e00000" in run.out


def test_binary32_scales_on_a_device_have_no_trace_but_do_have_a_product(cli):
    product = "[1]", "[3]", "--a-format", "e4m3-binary32-32", "--a-scales", "[5]"
    product += "--b-format", "e4m3", "--arithmetic", "h100"
    run = cli("explain", *product)
    assert (run.status, "stdmm matmul accepts them" in run.err) == (2, True)
    assert "no instruction of nvidia-hopper" in run.err
    assert float(cli("matmul", *product).out) == 15
    for refused in ("--arithmetic", "volta"), ("--split", "32"):
        assert cli("explain", *product, *refused).err == cli("matmul", *product, *refused).err


@pytest.mark.parametrize("index", ["2,0", "0", "a,b"])
def test_a_bad_index(cli, index):
    run = cli("explain", "[1;2]", "[[1]]", *BF16, "--index", index)
    assert run.status == 2
    assert "counted from 0" in run.err
