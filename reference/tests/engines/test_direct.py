"""The one-pass engine for everyday `exact` products, against the reference."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from engines import cases
from engines.cases import assert_matches_reference, fast, seeded

import stdmm
from stdmm.engines.cpu import direct
from stdmm.engines.cpu.direct_code import HEIGHT
from stdmm.engines.cpu.stored import WIDTH


@pytest.fixture
def finished(monkeypatch):
    """Whether this engine finished each product, and did not hand it on."""
    outcomes, original = [], direct.matmul
    monkeypatch.setattr(direct, "matmul", lambda *x: outcomes.append(original(*x)) or outcomes[-1])
    return outcomes


def by_rows(x):
    return np.ascontiguousarray(x.mT).mT


@pytest.mark.parametrize(
    "formats", [("binary32",) * 4, ("bfloat16",) * 4, ("binary32", "bfloat16", None, "binary16")]
)
def test_hostile_codes_in_any_layout(formats, finished):
    a, b, bias, out = formats
    for seed in range(40):
        rng = seeded(formats, seed)
        m, n = cases.pick(rng, [(1, 5), (2, 2), (HEIGHT + 1, 2), (1, WIDTH + 1)])
        batches = cases.pick(rng, [((), ()), ((2,), (2,)), ((), ()), ((1,), (2,))])
        length = cases.pick(rng, (1, 7, WIDTH, WIDTH + 3))
        request = cases.operands(rng, a, b, m, n, length, batches, 0.1) | {"out_format": out}
        if seed % 2:
            request["b"] = by_rows(request["b"])
        if bias:
            request["bias"] = cases.values(rng, bias, cases.pick(rng, [(1,), (n,), (m, 1), (m, n)]))
        assert_matches_reference(stdmm.matmul, request)
    assert 15 < sum(finished) < 40


@pytest.mark.parametrize("m", [1, 3, 2 * HEIGHT + 1, 600])
@pytest.mark.parametrize("layout", [by_rows, np.ascontiguousarray, lambda x: x[..., ::-1, ::-1]])
def test_pieces_cover_the_result_on_any_thread(m, layout, finished):
    rng = seeded(m)
    batches = [(), ()] if m > 100 else [(2, 1, 3), (2, 3)]
    shapes = (*batches[0], m, 1001), (*batches[1], 1001, 2 * WIDTH + 5)
    a, b = (rng.integers(-(2**15), 2**15, shape).astype("f4") for shape in shapes)
    b = layout(b)
    # These sums are exact in binary64.
    expected = (a.astype("f8") @ b.astype("f8")).astype("f4")
    assert (fast(stdmm.matmul, {"a": a, "b": b}).view("f4") == expected).all()
    assert finished == [True]


@pytest.mark.parametrize("m", [1, HEIGHT + 1])
@pytest.mark.parametrize(
    "terms, result, is_decided",
    [
        ([1, 2**-24], 1, True),
        ([1, 2**-23, 2**-24], 1 + 2**-22, True),
        ([1, 2**-24, 2**-50], 1 + 2**-23, True),
        ([2**60, 1, -(2**60)], 1, True),
        ([3, -3], 0, True),
        ([-(2.0**-149), 0], -(2.0**-149), True),
        ([1, 2**-24, 2**-100], 1 + 2**-23, False),
        ([2**120, 2**60, 1, -(2**60), -(2**120)], 1, False),
    ],
)
def test_an_open_result_is_summed_again_or_handed_on(m, terms, result, is_decided, finished):
    a = np.zeros((m, len(terms) * WIDTH), "f4")
    a[:, ::WIDTH] = terms
    codes = fast(stdmm.matmul, {"a": a, "b": by_rows(np.ones((a.shape[1], 2), "f4"))})
    assert (codes == np.float32(result).view("u4")).all()
    assert finished == [is_decided]


ELSEWHERE = """
import hashlib, numpy as np, stdmm
from stdmm.engines import dispatch
x = np.random.default_rng(0).standard_normal((601, 203), "f4") * 3
with dispatch.always_fast():
    results = [stdmm.matmul(x[:m], x.T, bias=x[:, 0]) for m in (3, 601)]
    results += [stdmm.matmul(x.T, x), stdmm.ops.gelu(x), stdmm.ops.layer_norm(x, x[0], eps=0.5)]
digest = hashlib.sha256(b"".join(map(bytes, results))).hexdigest()
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="this names an x86 processor")
def test_narrower_vectors_without_fma_on_more_threads_give_the_same_bits():
    here = {}
    exec(ELSEWHERE, here)
    machine = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": "", "NUMBA_NUM_THREADS": "5"}
    command = [sys.executable, "-c", f"{ELSEWHERE}print(digest)"]
    there = subprocess.check_output(command, env=os.environ | machine, text=True)
    assert there.strip() == here["digest"]
