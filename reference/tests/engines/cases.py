"""Whole matrices of hostile codes, and requests that use every option."""

import zlib
from unittest import mock

import numpy as np

import stdmm
from stdmm.arrays.codes import Encoded, code_dtype
from stdmm.core.formats import FLOATING_RESULTS, FORMATS, INTEGERS, OPERANDS, WIDE, format_named
from stdmm.core.quantization import SCALE_RULES
from stdmm.core.rounding import MODES
from stdmm.core.scaling import SCALED_FORMATS, scaled_format_named
from stdmm.engines import dispatch

PLAIN = [format.name for format in OPERANDS]
SCALED = [*SCALED_FORMATS, "e4m3-binary32-32", "mxint8-element-binary32-64", "e5m2-ue4m3-16"]
P3109 = ["binary8p3se", "binary8p1ue", "binary8p8uf", "binary4p2sf", "binary3p1se"]
DESTINATIONS = [name for name in FORMATS if name != "e8m0"] + P3109
LENGTHS = (1, 2, 3, 8, 15, 16, 17, 32, 33, 48, 64, 70)


def seeded(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def codes(rng, format, shape, specials=0.03, centre=None, reach=None):
    """Each row has its own style. `specials` is the share of rows with an infinity or a NaN.

    With `reach`, all are zero or finite with an exponent of at most that size.
    """
    rows = (*shape[:-1], 1)
    if format.twos_complement or format in INTEGERS:
        ends = np.array([0, 1, format.largest_rank, format.sign_mask, (1 << format.bits) - 1])
        anywhere = rng.integers(0, 1 << format.bits, shape)
        chosen = np.where(rng.random(shape) < rng.random(rows), anywhere, rng.choice(ends, shape))
        return chosen.astype(code_dtype(format))
    t = format.precision - 1
    top, one = format.largest_rank >> t, int(format.has_zero) - format.emin
    if centre is None:
        centre = pick(rng, (0, 0, 0, 0, -one, top - one, -one // 2, one // 2))
    # Engines choose a path for many rows at once, so some matrices have only narrow rows.
    spread = rng.choice([0, 1, 3, 6, 9, 18, 30, top][: rng.integers(2, 11)], rows)
    field = np.clip(one + centre + rng.integers(-spread, spread + 1, shape), 0, top)
    if reach is not None:
        field, specials = np.clip(field, one - reach, one + reach), 0
    bit, whole = 1 << rng.integers(0, max(t, 1), shape), rng.integers(0, 1 << t, shape)
    style = np.where(rng.random(rows) < 0.5, rng.integers(0, 5, shape), rng.integers(0, 6, rows))
    fraction = np.choose(style, [0, bit, bit | 1, (1 << t) - bit, whole, whole]) & ((1 << t) - 1)
    rank = np.minimum(field << t | fraction, format.largest_rank)
    rank[rng.random(shape) < rng.choice([0, 0, 0.1, 0.5, 0.9], rows)] = (
        0 if format.has_zero else one
    )
    negative = rng.random(shape) < rng.choice([0, 0.5, 0.5, 0.5, 1], rows)
    special = (rng.random(rows) < specials) & (rng.random(shape) < 2 / max(shape[-1], 2))
    last = (1 << (format.bits - format.signed - format.padding)) - 1
    if last > format.largest_rank:
        nans = rng.integers(format.largest_rank + 1, last, shape, endpoint=True)
        rank = np.where(special, np.where(whole & 1, nans, format.largest_rank + 1), rank)
    elif not format.has_negative_zero:
        negative = special | (negative & (rank != 0))
        rank[special] = 0
    result = rank.astype(np.uint64) << np.uint64(format.padding)
    return (result | negative * np.uint64(format.sign_mask)).astype(code_dtype(format))


def cancel(rng, format, a, b):
    """Make products cancel in pairs, in every result: none, a few, or all but the odd one."""
    length = a.shape[-1]
    if not format.signed or format.twos_complement:
        return
    reach, share = pick(rng, (4, 16, 1 << 20)), pick(rng, (0, 0, 0.3, 0.8, 1))
    for start in range(0, length, reach):
        order = start + rng.permutation(min(reach, length - start))
        pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
        first, second = pairs[rng.random(len(pairs)) < share].T
        source = a[..., first]
        a[..., second] = np.where(source == 0, source, source ^ a.dtype.type(format.sign_mask))
        b[..., second] = b[..., first]


def element_format(name):
    return FORMATS[name] if name in FORMATS else scaled_format_named(name).element


def _operand(rng, name, rows, specials, tame):
    if name in FORMATS:
        return rows
    scaled = scaled_format_named(name)
    shape = (*rows.shape[:-1], scaled.scale_count(rows.shape[-1]))
    scales = codes(rng, scaled.scale, shape, specials, reach=15 if tame else None)
    return stdmm.BlockScaled(rows, scales, name)


def operands(rng, a, b, m, n, length, batches=((), ()), specials=0.03, tame=False):
    """The arguments of `stdmm.matmul` that give its two operands."""
    rows = [
        codes(
            rng, element_format(name), (*batch, count, length), specials, reach=31 if tame else None
        )
        for name, batch, count in zip((a, b), batches, (m, n), strict=True)
    ]
    cancel(rng, element_format(a), *rows)
    rows = [np.asfortranarray(x) if rng.random() < 0.3 else x for x in rows]
    request = {
        "a": _operand(rng, a, rows[0], specials, tame),
        "b": _operand(rng, b, rows[1], specials, tame).mT,
    }
    named = {"a_format": a, "b_format": b}
    return request | {key: name for key, name in named.items() if name in FORMATS}


def values(rng, name, shape, **options):
    return Encoded(codes(rng, FORMATS[name], shape, **options), FORMATS[name]).typed()


def _with_tensor_scale(rng, x):
    if not isinstance(x, stdmm.BlockScaled) or x.format != "nvfp4":
        return x
    scale = values(rng, "binary32", (1,))[0]
    return stdmm.BlockScaled(x.elements, x.scales, x.format, axis=x.axis, tensor_scale=scale)


def add_epilogue(rng, request, m, n):
    """Choose every option that acts after the sum."""
    request["out_format"] = pick(rng, (*FLOATING_RESULTS, *WIDE, *WIDE)).name
    request["rounding"], request["saturate"] = pick(rng, MODES), rng.random() < 0.3
    for key in ("alpha", "bias", "beta"):
        shape = (1,) if key == "beta" else pick(rng, ((1,), (n,), (m, 1), (m, n)))
        if rng.random() < 0.4:
            request[key] = values(rng, pick(rng, ("binary64", "binary32", "bfloat16")), shape)
    if rng.random() < 0.3:
        request["split"] = pick(rng, (32, 64, 160))
    if "c" not in request:
        request.update({key: _with_tensor_scale(rng, request[key]) for key in "ab"})


def profile_request(rng, profile, a, b, m, n, length):
    request = operands(rng, a, b, m, n, length) | {"arithmetic": profile}
    integers = all(element_format(name) in INTEGERS for name in (a, b))
    if rng.random() < 0.5:
        wide = "binary64" in (a, b) or (profile == "exact" and rng.random() < 0.3)
        name = "int32" if integers else "binary64" if wide else "binary32"
        request["c"] = values(rng, name, (m, n))
    if integers and rng.random() < 0.5:
        request["saturate"] = rng.random() < 0.5
    elif rng.random() < 0.6:
        add_epilogue(rng, request, m, n)
    return request


def model_operands(rng, model, accumulator, m, n, length, names):
    """Half of them are tame, since one wild value sends its neighbours down the general path."""
    tame = rng.random() < 0.5
    request = operands(rng, *names, m, n, length, specials=0.1, tame=tame)
    c = values(rng, accumulator, (m, n), specials=0.2, reach=69 if tame else None)
    return request | {"c": c, "arithmetic": model, "accumulator": accumulator}


def model_request(rng, model, rule, m, n, length, names=None):
    a = pick(rng, rule.operands)
    names = names or (a, pick(rng, rule.operands) if rule.mixed else a)
    request = model_operands(rng, model, rule.accumulator, m, n, length, names)
    if rng.random() < 0.3:
        del request["c"]
    if rng.random() < 0.2:
        add_epilogue(rng, request, m, n)
    return request


def _rounded_request(rng, shape, format, specials):
    name = pick(rng, ("binary64",) * 3 + ("binary32",) * 3 + ("bfloat16", "binary16", *FORMATS))
    x = codes(rng, FORMATS[name], shape, specials)
    request = {"x": np.asfortranarray(x) if rng.random() < 0.3 else x, "x_format": name}
    request |= {"format": format, "rounding": pick(rng, (*MODES, "stochastic", "stochastic"))}
    if request["rounding"] == "stochastic":
        width = pick(rng, (1, 2, 5, 16, 17, 32, 53, 63, 64))
        random = rng.integers(0, 1 << width, shape, np.uint64)
        # The ends of the range are where the last bits of the fraction decide.
        ends = np.array([0, 1, 1 << (width - 1), (1 << width) - 1], np.uint64)
        random = np.where(rng.random(shape) < 0.5, random, rng.choice(ends, shape))
        request |= {"random_bits": random, "random_width": width}
    return request


def conversion_request(rng, shape, format):
    request = _rounded_request(rng, shape, format, 0.3)
    if format_named(format).nan_code is None:
        x = request["x"]
        x[np.isnan(Encoded(x, FORMATS[request["x_format"]]).binary64())] = 0
    return request | {"saturate": rng.random() < 0.3}


def quantization_request(rng, shape, format):
    request = _rounded_request(rng, shape, format, 0.05) | {"axis": pick(rng, (-1, -1, 0))}
    if format != "nvfp4":
        request["scale_rule"] = pick(rng, SCALE_RULES)
    elif rng.random() < 0.7:
        request["tensor_scale"] = abs(values(rng, "binary32", (1,), specials=0)[0]) or 1.0
    return request


def bits(result):
    if isinstance(result, stdmm.BlockScaled):
        return np.concatenate([bits(result.elements).ravel(), bits(result.scales).ravel()])
    return result.view(f"u{result.itemsize}")


def fast(function, request):
    with dispatch.always_fast():
        return bits(function(**request))


def fast_with_problem(request):
    """The codes of a product, and the checked request that the engine saw."""
    with mock.patch.object(dispatch, "matmul", wraps=dispatch.matmul) as spy:
        return fast(stdmm.matmul, request), spy.call_args.args[0]


def assert_same(got, expected, request):
    assert got.shape == expected.shape
    wrong = [
        (i, hex(got[i]), hex(expected[i])) for i in map(tuple, np.argwhere(got != expected)[:5])
    ]
    assert not wrong, {key: x if np.isscalar(x) else type(x) for key, x in request.items()}


def assert_matches_reference(function, request):
    """Returns the number of codes compared."""
    expected = bits(function(**request, engine="reference"))
    assert_same(fast(function, request), expected, request)
    return expected.size
