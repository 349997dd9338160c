"""Many hostile cases for each engine. A case is one result, and STDMM_BULK sets how many."""

import os
from unittest import mock

import numpy as np
import pytest
from engines import cases, oracles
from engines.cases import DESTINATIONS, LENGTHS, PLAIN, SCALED, assert_same, pick, seeded

import stdmm
from stdmm.core.formats import NARROW
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.engines import dispatch

CASES = int(os.environ.get("STDMM_BULK", 20_000))
SIDE = 64 if CASES > 100_000 else 24


def repeat(name, compare):
    rng, done = seeded(name), 0
    while done < CASES:
        with np.errstate(all="ignore"):
            done += compare(rng)
    print(f"{name}: {done} cases")


def against(oracle, request):
    got, problem = cases.fast_with_problem(request)
    assert_same(got, oracle(problem), request)
    return got.size


def test_conversion_against_the_reference():
    def compare(rng):
        request = cases.conversion_request(rng, (SIDE, SIDE), pick(rng, DESTINATIONS))
        return cases.assert_matches_reference(stdmm.convert, request)

    repeat("convert", compare)


def test_quantization_against_long_division():
    def compare(rng):
        request = cases.quantization_request(
            rng, (SIDE, SIDE + 11), pick(rng, list(SCALED_FORMATS))
        )
        with mock.patch.object(dispatch, "quantize", wraps=dispatch.quantize) as spy:
            got = cases.fast(stdmm.quantize, request)
        expected = oracles.quantized_codes(*spy.call_args.args[:-1])
        assert_same(
            got,
            np.concatenate([np.moveaxis(x, -1, request["axis"]).ravel() for x in expected]),
            request,
        )
        return expected[0].size

    repeat("quantize", compare)


def test_exact_against_flint():
    pytest.importorskip("flint")

    def compare(rng):
        a = pick(rng, PLAIN[:5] * 2 + PLAIN + SCALED)
        b = pick(rng, (a, a, pick(rng, PLAIN + SCALED)))
        request = cases.profile_request(rng, "exact", a, b, SIDE, SIDE, pick(rng, (*LENGTHS, 200)))
        return against(oracles.exact_codes, request)

    repeat("exact", compare)


def test_blocked_against_numpy():
    names = [format.name for format in NARROW] + [name for name in SCALED_FORMATS if "mx" in name]
    names += ["binary32", "tf32", "e5m2"] + ["bfloat16", "binary16"] * 4

    def compare(rng):
        a = pick(rng, names)
        b = pick(rng, (a, a, pick(rng, names)))
        request = cases.operands(rng, a, b, SIDE, SIDE, pick(rng, (*LENGTHS, 200)))
        if rng.random() < 0.7:
            request["c"] = cases.values(rng, "binary32", (SIDE, SIDE))
        return against(oracles.blocked_codes, request | {"arithmetic": "blocked"})

    repeat("blocked", compare)


@pytest.mark.skipif(
    "STDMM_BULK" not in os.environ, reason="set STDMM_BULK: it compiles every model"
)
def test_gpu_models_against_mmasim():
    from devices.test_against_mmasim import ROWS, documented, tensor

    def simulated(row, problem):
        def paired(factor, codes):
            return np.repeat(codes, SIDE, 0) if factor is problem.a else np.tile(codes, (SIDE, 1))

        factors = problem.a, problem.b
        arguments = [tensor(paired(x, x.codes), x.format, row.length == 64) for x in factors]
        arguments.append(tensor(problem.c.codes.flatten(), problem.c.format))
        arguments += [tensor(paired(x, x.scale_codes), x.scaled.scale) for x in factors if x.scaled]
        result = row.unit(row.architecture, row.instruction).dpa(*arguments).numpy()
        return result.view(problem.c.codes.dtype).reshape(problem.shape)

    def compare(rng):
        row = pick(rng, ROWS)
        shape = SIDE, SIDE, row.length
        request = cases.model_operands(rng, row.model, row.accumulator, *shape, (row.a, row.b))
        got, problem = cases.fast_with_problem(request)
        theirs = simulated(row, problem)
        # Where MMA-Sim is known to differ, as in NaN bits, the case does not count.
        known = documented(row, problem.c.codes.ravel(), got.ravel(), theirs.ravel())
        excused = (got != theirs) & known.reshape(got.shape)
        assert_same(got, np.where(excused, got, theirs), request)
        return got.size - excused.sum()

    repeat("GPU models", compare)
