"""Second opinions that are quick enough for millions of results. None uses a fast engine."""

import numpy as np

from stdmm.arrays.codes import Encoded, RoundingPlan, code_dtype, to_float
from stdmm.core import blocked, quantization, rounding
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BINARY32, BINARY64, INT32, WIDE
from stdmm.core.operands import as_scale
from stdmm.core.values import ONE, is_zero

_bit_length = np.frompyfunc(int.bit_length, 1, 1)


def _parts(x):
    """Python integers and their exponents. What is not finite counts as zero."""
    fractions, exponents = np.frexp(np.where(np.isfinite(x), x, 0))
    return np.ldexp(fractions, 53).astype(np.int64).astype(object), exponents.astype(np.int64) - 53


def _plus(x, y):
    least = np.minimum(x[1], y[1])
    return (x[0] << x[1] - least) + (y[0] << y[1] - least), least


def _times(x, y):
    return x[0] * y[0], x[1] + y[1]


def _kind(x):
    return np.where(np.isfinite(x), np.sign(x), x)


def _ranks(sizes, exponents, negative, format, plan):
    """The rounded ranks of sizes · 2^exponents, as Python integers, with no top to the exponent."""
    sizes, exponents = sizes << 130, exponents - 130
    lengths = _bit_length(sizes).astype(np.int64)
    steps = np.maximum(exponents + lengths - format.precision, format.least_exponent)
    steps[lengths == 0] = format.least_exponent
    dropped = np.maximum(steps - exponents - 64, 0)
    head = sizes >> dropped
    ranks = (head >> 64) + ((steps - format.least_exponent).astype(object) << format.precision - 1)
    fraction = (head & 2**64 - 1).astype(np.uint64)
    if plan.random is not None:
        return ranks + ((fraction >> 64 - plan.bits) > 2**plan.bits - 1 - plan.random)
    half, sticky = fraction >> 63 == 1, (fraction << 1 != 0) | (head << dropped != sizes)
    odd, inexact = ranks & 1 == 1, half | sticky
    away = {"rne": half & (sticky | odd), "rna": half, "rto": inexact & ~odd, "rtz": False}
    return ranks + (away | {"rup": inexact & ~negative, "rdn": inexact & negative})[plan.mode]


def _project(y, special, attributes):
    format, mode, saturate = attributes.result, attributes.rounding, attributes.saturate
    negative = y[0] < 0
    ranks = _ranks(abs(y[0]), y[1], negative, format, RoundingPlan(mode))
    over = ranks > format.largest_rank
    codes = np.where(over, 0, ranks).astype(np.uint64)
    codes[negative & (codes != 0)] += np.uint64(format.sign_mask)
    for sign, infinity in ((False, np.inf), (True, -np.inf)):
        codes[over & (negative == sign) & np.isfinite(special)] = encode(
            rounding.overflow(sign, format, mode, saturate), format
        )
        codes[special == infinity] = encode(rounding.fit_infinity(sign, format, saturate), format)
    codes[np.isnan(special)] = format.nan_code
    return codes.astype(code_dtype(format))


def quantized_codes(source, scaled, rule, plan, g_code):
    """The reference's scale for each block's amax, then long division in Python integers."""
    x, g = source.binary64(), ONE if g_code is None else decode(g_code, BINARY32)
    amax = np.maximum.reduceat(np.abs(x), range(0, x.shape[-1], scaled.block), -1)
    tops = [decode(code, BINARY64) for code in amax.view(np.uint64).ravel().tolist()]
    scales = [
        encode(quantization.block_scale([top], scaled, rule, g), scaled.scale) for top in tops
    ]
    scales = np.array(scales, np.uint8).reshape(amax.shape)
    divisors = Encoded(scales, scaled.scale).binary64() * to_float(g)
    divisors = np.repeat(divisors, scaled.block, -1)[:, : x.shape[-1]]
    (top, top_exponent), (bottom, bottom_exponent) = (
        _parts(abs(x)),
        _parts(np.nan_to_num(divisors, nan=1)),
    )
    quotient = (top << 100) // bottom
    sizes = 2 * quotient + (quotient * bottom != top << 100)
    element, negative = scaled.element, np.signbit(x)
    ranks = _ranks(sizes, top_exponent - bottom_exponent - 101, negative, element, plan)
    ranks = np.minimum(ranks, element.largest_rank).astype(np.int64)
    signed = -ranks % 256 if element.twos_complement else ranks + element.sign_mask
    return np.where(np.isnan(divisors), 0, np.where(negative, signed, ranks)), scales


def _elements_and_scales(factor):
    elements = Encoded(factor.codes, factor.format).binary64()
    if factor.scaled is None:
        return elements, np.ones(elements.shape)
    scales = Encoded(factor.scale_codes, factor.scaled.scale).binary64()
    scales = np.repeat(scales, factor.scaled.block, -1)[:, : elements.shape[-1]]
    return elements, np.where(np.isfinite(scales), scales, np.nan)


def _exact_sums(a, b):
    from flint import fmpz_mat

    (left, p), (right, q) = _parts(a), _parts(b.T)
    product = fmpz_mat((left << p - p.min()).tolist()) * fmpz_mat((right << q - q.min()).tolist())
    sums = np.array(list(map(int, product.entries())), object).reshape(len(a), len(b))
    return sums, np.full(sums.shape, p.min() + q.min())


def exact_codes(problem):
    """FLINT's integer product, then the epilogue in Python integers."""
    a, b = (np.multiply(*_elements_and_scales(x)) for x in (problem.a, problem.b))
    y, special = _exact_sums(a, b), (_kind(a)[:, None] * _kind(b)).sum(-1)
    if problem.c is not None:
        y, special = _plus(y, _parts(problem.c.binary64())), special + problem.c.binary64()
    if problem.attributes.result == INT32:
        whole = (y[0] >> -y[1]).astype(np.int64)
        return (whole.clip(-(2**31), 2**31 - 1) if problem.attributes.saturate else whole).astype(
            "u4"
        )
    special = np.where(np.isfinite(special), np.sign(y[0]).astype(float), special)
    factors = [] if problem.alpha is None else [problem.alpha.binary64()]
    for code in (problem.a.tensor_scale_code, problem.b.tensor_scale_code):
        if code is not None:
            factors.append(np.array([to_float(as_scale(decode(code, BINARY32)))]))
    for factor in factors:
        y, special = _times(y, _parts(factor)), special * _kind(factor)
    if problem.bias is not None and not is_zero(problem.beta):
        beta, bias = np.array([to_float(problem.beta)]), problem.bias.binary64()
        y, special = (
            _plus(y, _times(_parts(beta), _parts(bias))),
            special + _kind(beta) * _kind(bias),
        )
    return _project(y, special, problem.attributes)


def _accumulate(accumulator, addend):
    """The sum, rounded once to binary32, in 64-bit integers with a sticky bit."""
    terms, plain = np.stack([accumulator, addend]), accumulator + addend
    terms = np.where(np.isfinite(plain), terms, 0)
    unit = np.frexp(np.abs(terms).max(0))[1] - 60
    scaled = np.ldexp(terms, -unit)
    total = 2 * np.floor(scaled).astype(np.int64).sum(0) + (np.floor(scaled) != scaled).any(0)
    size, unit = np.abs(total), unit - 1
    dropped = np.clip(np.maximum(np.frexp(size)[1] - 24, -149 - unit), 0, 63).astype(np.int64)
    kept = size >> dropped
    rest, half = size - (kept << dropped), 1 << np.maximum(dropped - 1, 0)
    kept += (rest > half) | ((rest == half) & (kept & 1 == 1))
    rounded = np.ldexp(np.sign(total) * kept, unit + dropped).astype(np.float32)
    return np.where(np.isfinite(plain), rounded, plain)


def blocked_codes(problem):
    """Clause 7 in NumPy, cutting every product. It takes e8m0 scales, and no epilogue."""
    (a, a_scales), (b, b_scales) = map(_elements_and_scales, (problem.a, problem.b))
    accumulator = np.zeros(problem.shape) if problem.c is None else problem.c.binary64()
    length = blocked.block_length(problem.a.format, problem.b.format)
    for start in range(0, problem.length, length):
        x, y = a[:, None, start : start + length], b[:, start : start + length]
        products = x * y
        if problem.a.format not in WIDE and problem.b.format not in WIDE:
            exponents = np.where(products == 0, -300, np.frexp(x)[1] + np.frexp(y)[1] - 2)
            unit = exponents.max(-1, keepdims=True) - 34
            products = np.ldexp(np.trunc(np.ldexp(products, -unit)), unit)
        scales = a_scales[:, None, start] * b_scales[:, start]
        accumulator = _accumulate(accumulator, products.sum(-1) * scales)
    codes = (accumulator + 0.0).astype(np.float32).view(np.uint32)
    return np.where(np.isnan(accumulator), np.uint32(0x7FC00000), codes)
