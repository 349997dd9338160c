"""The epilogue as BLAS has it: one alpha and one beta, with a bias in the result's format."""

from dataclasses import replace

import numpy as np

from stdmm.core.formats import Format
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    Term,
    dense,
    inner_products,
    power,
    spelled,
    tensor,
    with_inputs,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream

# None is a factor that is left out.
_FACTORS = (
    *(("any", None), (None, "any"), ("any", "any"), ("one", "one"), ("one", "zero")),
    *(("any", "minus zero"), ("zero", "any"), ("minus zero", "zero"), ("zero", None)),
    *(("subnormal", "subnormal"), ("tiny", "any"), ("any", "subnormal"), ("huge", "huge")),
    *(("huge", "tiny"), ("infinite", "any"), ("any", "infinite"), ("nan", "zero"), ("any", "nan")),
)
_WITHOUT_BIAS = (("any", None), ("subnormal", None), ("huge", "any"), ("zero", None), (None, "nan"))


def _factor(stream: Stream, name: str, format: Format, result: Format) -> float:
    fixed = {"one": 1, "zero": 0.0, "minus zero": -0.0, "infinite": -np.inf, "nan": np.nan}
    if name in fixed:
        return fixed[name]
    tops = {"subnormal": format.emin - 2, "tiny": result.emin - 2, "huge": top_exponent(result)}
    value = dense(stream, format, (1, 1), tops.get(name, 1), 0)
    return float(tensor(value * (1 + power(1, 1 - format.precision)), format).binary64()[0, 0])


def _factors(stream: Stream, setting: Setting, variant: int) -> Question:
    """Sums of every size, and some not finite, against biases of every kind; or with no bias."""
    (own, other), result, factor = setting.pair.formats, setting.result, setting.pair.accumulator
    levels = [own.least_exponent, own.emin, own.emin // 2, -3, -1, 0, 1, 2, 8, top_exponent(own)]
    rows = dense(stream, own, (len(levels), 3), np.array(levels)[:, None], 3)
    rows = np.vstack([rows, [[np.inf, 1, 0], [0, -0.0, 0], [1, 0, np.nan]]])
    reach = np.array([[0, 0, 0, 0, 0, 0, 0, 0, top_exponent(other), other.emin]]).T
    question = setting.of_values(rows, dense(stream, other, (len(reach), 3), reach, 2))
    names = (*_FACTORS, *_WITHOUT_BIAS)[variant]
    alpha, beta = (1.0 if x is None else _factor(stream, x, factor, result) for x in names)
    with np.errstate(all="ignore"):
        bias = -alpha * inner_products(question) / np.float64(beta)
    bias = np.where(np.isfinite(bias), bias, 1)
    bias[:, 3:8] = np.hstack([dense(stream, result, (len(bias), 1), 2, 9), 0 * bias[:, :4]])
    bias[:, 4:8] += power([np.nan, np.inf, 0, -3], result.least_exponent)
    given = zip(("alpha", "beta"), names, (alpha, beta), strict=True)
    inputs = {key: tensor(value, factor) for key, name, value in given if name is not None}
    if variant < len(_FACTORS):
        inputs["bias"] = tensor(bias, result, "rne")
    return with_inputs(question, **inputs)


def _long_products(stream: Stream, setting: Setting, variant: int) -> Question:
    """One factor is 1 + 2^-j, and what it multiplies is 1 ± 2^-i. The term 2^-(i + j) decides."""
    factor, result = setting.pair.accumulator, setting.result
    j = (factor.precision - 1, factor.precision // 2 + 1, result.precision - 1)[variant // 2]
    lead, near = min(top_exponent(result) - 1, 30), tensor(1 + power(1, -j), factor)
    if variant % 2:
        i = np.repeat(np.arange(1, result.precision), 2)[:, None]
        side = np.resize([1, -1], i.shape)
        tie = Term(np.array([[0, 1, 3]]), lead - result.precision)
        terms = [Term(np.array([[-1, 0, 0]]), lead), Term(-1, lead - j), Term(-side, lead - i), tie]
        bias = tensor(power(1 + power(side, -i), lead), result)
        return with_inputs(spelled(setting, terms, range(8), 8), beta=near, bias=bias)
    i = np.repeat(np.arange(1, 2 * factor.precision + 8), 2)[:, None]
    terms = [Term(np.ones((1, 3)), lead), Term(np.resize([1, -1], i.shape), lead - i)]
    bias = tensor(power([-1, 1, 3], lead - np.array([0, 1, 1]) * result.precision), result)
    return with_inputs(spelled(setting, terms, range(4), 4), alpha=near, bias=bias)


def notable_factors(factor: Format, result: Format) -> dict[str, float]:
    """The values that a short cut may test for, and those beyond each end of the result."""
    tiny = max(result.least_exponent - 3, factor.least_exponent + 2)
    huge = min(top_exponent(result) + 2, top_exponent(factor))
    return {
        **{"zero": 0.0, "minus-zero": -0.0, "one": 1.0, "minus-one": -1.0, "negative": -1.375},
        **{"nearly-one": 1 + 2.0 ** (1 - factor.precision), "power": 0.125},
        **{"tiny": 1.5 * 2.0**tiny, "huge": -(2.0**huge), "infinite": np.inf, "nan": np.nan},
    }


def crossed(stream: Stream, setting: Setting, alpha: str | None, beta: str | None) -> Question:
    """Each kind of sum, by row, meets each kind of bias, by column, under two notable factors.

    The alpha `each` has them all. Their count is prime, so every kind of row meets every one.
    """
    (own, other), factor = setting.pair.formats, setting.pair.accumulator
    notable, top = notable_factors(factor, setting.result), top_exponent(factor)
    tops = np.array([[own.least_exponent, 0, 2, top_exponent(own)]]).T
    special = [[np.inf, 1], [-np.inf, 0], [0, np.nan]] * (own.nan_code is not None)
    rows, inputs = np.vstack([dense(stream, own, (4, 2), tops, 1), [1, -1], *special]), {}
    if alpha == "each":
        rows = np.tile(rows, (len(notable), 1))
        inputs["alpha"] = tensor(np.resize([*notable.values()], (len(rows), 1)), factor)
    elif alpha:
        inputs["alpha"] = tensor(notable[alpha], factor)
    if beta:
        inputs["beta"] = tensor(notable[beta], factor)
    level = min(-np.frexp(notable[beta])[1], top) if beta in ("tiny", "huge") else 0
    finite = power([1, -0.3, 1, -1.5], [level, level, factor.least_exponent, top])
    inputs["bias"] = tensor([*finite, -0.0, np.inf, -np.inf, np.nan], factor)
    columns = np.full((8, 2), dense(stream, other, (1, 1), 1, 1))
    return with_inputs(setting.of_values(rows, columns), **inputs)


def without_bias(question: Question) -> Question:
    """One column of a `crossed` product, in which nothing is added to alpha times the sum."""
    inputs = {name: x for name, x in question.inputs.items() if name != "bias"}
    return replace(question, inputs=inputs).restricted(slice(None), slice(1))


KINDS = (
    Construction(
        "factors",
        _factors,
        lambda _: len(_FACTORS) + len(_WITHOUT_BIAS),
        "OP-EPILOGUE OP-ALPHA-ZERO OP-BETA-ZERO",
        "Some value of alpha or beta takes a short cut, or overflows or underflows on the way.",
    ),
    Construction(
        "long-products",
        _long_products,
        lambda _: 6,
        "OP-EPILOGUE",
        "Alpha times x, or beta times the bias, is rounded before the two are added.",
    ),
)
