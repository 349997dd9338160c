"""`stdmm.causal_matmul`, in both engines."""

import itertools

import hostile
import naive
import numpy as np
import pytest
from naive.formats import NARROW, RESULTS, WIDE
from naive.quantization import COMMON_NAMES, RULES
from naive_bridge import assert_same_bits, operand, typed

import stdmm

ENGINES = ("reference", "auto")
TOKENS = 67


@pytest.fixture(
    params=itertools.product(("mxfp4", "nvfp4"), ("exact", "blocked"), ENGINES), ids="-".join
)
def causal(request):
    name, profile, engine = request.param
    scales = (np.float32(0.003), np.float32(0.01)) if name == "nvfp4" else None

    def compute(p, v, offset=0):
        return stdmm.causal_matmul(
            p,
            v,
            format=name,
            arithmetic=profile,
            offset=offset,
            tensor_scales=scales,
            engine=engine,
        )

    return compute


def attention(*batch):
    rng = np.random.default_rng(7)
    p, v = rng.random((*batch, TOKENS, TOKENS)), rng.standard_normal((TOKENS, 1))
    return p.astype(np.float16), v.astype(np.float16)


@pytest.mark.parametrize("profile", ["exact", "blocked"])
@pytest.mark.parametrize("name", COMMON_NAMES)
def test_against_naive(name, profile):
    rng = hostile.seeded("causal", name, profile)
    for offset in (0, 15, 30, 31, 46, 62, 64):
        p_name, v_name = rng.choices((*WIDE, *NARROW, "bfloat16", "binary16"), k=2)
        rows, columns = hostile.lines(rng, p_name, 3, TOKENS), hostile.lines(rng, v_name, 1, TOKENS)
        result, rule, scales, options = rng.choice((None, None, *RESULTS)), None, (None, None), {}
        if name == "nvfp4":
            scales = [hostile.near(rng, "binary32", -4, 4) % 2**31 for _ in "pv"]
            options["tensor_scales"] = typed("binary32", scales)
        else:
            options["scale_rule"] = rule = rng.choice(RULES)
        attributes = {"profile": profile, "rule": rule, "tensor_scales": scales, "result": result}
        expected = [
            [naive.causal_element(row, columns[0], offset + m, name, **attributes)]
            for m, row in enumerate(rows)
        ]
        (p, p_format), (v, v_format) = operand(rows), operand(columns)
        options |= {"p_format": p_format, "v_format": v_format, "out_format": result}
        result = result or naive.product.default_result(rows[0], columns[0])
        for engine in ENGINES:
            got = stdmm.causal_matmul(
                p, v.T, format=name, arithmetic=profile, offset=offset, engine=engine, **options
            )
            assert_same_bits(got, typed(result, expected))


def test_whole_in_chunks_and_token_by_token(causal):
    p, v = attention()
    whole = causal(p, v)
    for cuts in (range(TOKENS + 1), (0, 5, 5, 33, 64, TOKENS)):
        parts = [causal(p[i:j, :j], v[:j], i) for i, j in itertools.pairwise(cuts)]
        assert_same_bits(np.concatenate(parts), whole)


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf, 60000])
def test_the_future_is_not_read(causal, poison):
    p, v = attention()
    rows = slice(30, 37)
    clean = causal(p[rows], v, rows.start)
    p[np.triu_indices(TOKENS, 1)] = v[34:] = poison
    poisoned = causal(p[rows], v, rows.start)
    assert_same_bits(poisoned[:4], clean[:4])
    assert (poisoned[4:] != clean[4:]).all()


def test_batches_vectors_and_empty_shapes(causal):
    p, v = attention(2, 1)
    p, v = p[..., 31:33, :], np.stack([v, -2 * v, v[::-1]])
    whole = causal(p, v, 31)
    assert whole.shape == (2, 3, 2, 1)
    for i, j in np.ndindex(2, 3):
        assert_same_bits(whole[i, j], causal(p[i, 0], v[j], 31))
    assert_same_bits(causal(p[1, 0, 1], v[2, :, 0], 32), whole[1, 2, 1, 0, ...])
    assert causal(p[:0], v).shape == (0, 3, 2, 1)
    assert causal(np.ones((0, 0)), np.ones((0, 4))).shape == (0, 4)
