"""Formats crossed with attributes and optional inputs, by covering arrays of small hard cases."""

from collections.abc import Iterator, Mapping
from itertools import chain, product
from typing import Any

import numpy as np

from stdmm.core.formats import BINARY32, FLOATING_RESULTS, FORMATS, Format
from stdmm.core.operation import PROFILES
from stdmm.core.quantization import SCALE_RULES
from stdmm.core.rounding import MODES
from stdmm.core.scaling import SCALED_FORMATS, scaled_format_named
from stdmm_conformance.generators.build import causal, convert, quantize
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard import casts
from stdmm_conformance.generators.hard.edges import at_edges
from stdmm_conformance.generators.hard.factors import crossed, notable_factors, without_bias
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    fitted,
    power,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.hard.structures import STRUCTURES, structured
from stdmm_conformance.generators.hard.thresholds import at_stochastic_edges
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp

SINCE = "1.1"

_FAULT = "A hard value is mishandled."
_RESULTS = [format.name for format in FLOATING_RESULTS]
_SOURCES = ("binary32", "bfloat16", "binary16")
_WIDTHS = (1, 3, 8, 13, 24, 32, 47, 64)
_EITHER = (False, True)
_FACTORED = (*_SOURCES, "e4m3", "e5m2", "binary64", "mxfp8-e4m3", "mxfp4", "nvfp4", "int8")
_UNLIKE = ("e4m3+e5m2", "e5m2+e4m3")
_OTHER_OPERANDS = (
    *("e5m2", "binary64", "tf32", "mxfp8-e4m3", "mxfp8-e5m2", "mxfp4", "nvfp4"),
    *("e4m3+e5m2", "e4m3fnuz", "int8"),
)


def _products() -> Iterator[Case]:
    options = {
        "addend": ("", "c", "bias", "bias beta", "c far", "bias far"),
        "alpha": ("", "alpha", "alphas"),
        "profile": PROFILES,
        "out": _RESULTS,
        "rounding": MODES,
        "saturate": _EITHER,
    }
    common = {"operands": (*_SOURCES, "e4m3"), **options}
    nearest = {**common, "out": _SOURCES, "rounding": ["rne"], "saturate": [False]}
    nearest["operands"] = (*_SOURCES, "e4m3", "e5m2")
    default = {**nearest, "operands": (*common["operands"], *_OTHER_OPERANDS[:7])}
    default["out"] = ("binary16", "e4m3", "e5m2")
    narrow = {**default, "operands": ("e5m2", *_UNLIKE), "out": ["binary16"], "rounding": MODES}
    in_each = (f"operands profile {x}" for x in ("out rounding", "out saturate", "rounding addend"))
    rows = chain(
        covering("common", common, *in_each, "profile out rounding saturate"),
        covering(
            "nearest", nearest, "operands profile out addend", "operands profile alpha addend"
        ),
        covering("default", default, "operands profile out", pairs=False),
        covering(
            "other",
            {"operands": _OTHER_OPERANDS, **options},
            "operands profile rounding",
        ),
        covering("narrow", narrow, "operands profile rounding", pairs=False),
    )
    for number, row in enumerate(rows):
        setting = Setting.of(row["operands"], row["profile"], row["out"])
        name = f"edges/{number}/{row['rounding']}/{setting.name}"
        question = at_edges(Stream(name), setting, f"{row['addend']} {row['alpha']}".split())
        question = with_attributes(question, rounding=row["rounding"], saturate=row["saturate"])
        tested = f"OP-EPILOGUE RND-MODE {'RND-SATURATE' if row['saturate'] else 'RND-OVERFLOW'}"
        tested = requirements_for(tested, setting.pair, setting.profile)
        yield answered(name, tested, _FAULT, question)


def _factors() -> Iterator[Case]:
    """A notable beta has each form of alpha in turn, and a notable alpha an ordinary beta."""
    for name, profile in product(_FACTORED + _UNLIKE, PROFILES):
        stream, notable = (
            Stream(f"factors/{name}/{profile}"),
            [*notable_factors(BINARY32, BINARY32)],
        )
        rows: list[tuple[str | None, str | None]]
        rows = [(stream.choice([None, "negative", "each"]), beta) for beta in notable]
        rows += [(x, stream.choice([None, "negative"])) for x in ("zero", "one", "tiny", "huge")]
        for alpha, beta in rows:
            is_extreme = {alpha, beta} & {"tiny", "huge"}
            setting = Setting.of(name, profile, stream.choice(_SOURCES[bool(is_extreme) :]))
            id = f"factors/{alpha or 'no'}-alpha/{beta or 'no'}-beta/{setting.name}"
            tested = requirements_for("OP-EPILOGUE OP-BETA-ZERO", setting.pair, profile)
            yield answered(id, tested, _FAULT, crossed(stream, setting, alpha, beta))
        setting = Setting.of(name, profile)
        for alpha in ("negative", "each")[: 2 if name in (*_FACTORED[:6], *_UNLIKE) else 1]:
            id = f"factors/{alpha}-alpha/no-bias/{setting.name}"
            question = without_bias(crossed(stream, setting, alpha, None))
            tested = requirements_for("OP-EPILOGUE SPC-ZERO", setting.pair, profile)
            yield answered(id, tested, _FAULT, question)


def _sweeps() -> Iterator[Case]:
    """Every code of A, times three of B, into each narrow result.

    `_products` has every result and `saturate` only for the most common operands.
    """
    plain = product(("e5m2", *_UNLIKE), PROFILES, _RESULTS[2:], _EITHER)
    scaled = product(_OTHER_OPERANDS[3:7], PROFILES, ("e4m3", "e5m2"), [True])
    for name, profile, out, saturate in chain(plain, scaled):
        setting = Setting.of(name, profile, out)
        own, other = setting.pair.formats
        a = ramp(own, (1 << own.bits, 1), 0, 1)
        b = fitted(power([[1], [1.25], [-1.5]], [[0], [6], [other.emin]]), other, saturate=True)
        question = with_attributes(
            with_inputs(setting.of_codes(a.codes, b), a=a), saturate=saturate
        )
        tested = "RND-SATURATE" if saturate else "RND-OVERFLOW"
        id = f"sweeps/{setting.name}{'/saturate' * saturate}"
        yield answered(id, requirements_for(tested, setting.pair, profile), _FAULT, question)


def _structures() -> Iterator[Case]:
    fault = "A short cut for such operands is wrong."
    for name, profile, structure in product(_FACTORED[:6], PROFILES, STRUCTURES):
        setting = Setting.of(name, profile)
        for options in (["c"], ["alpha", "beta", "bias", "bias-mn"])[: 1 + (structure == "gram")]:
            id = f"structures/{structure}/{options[0]}/{setting.name}"
            tested = requirements_for("OP-ELEMENT", setting.pair, profile)
            yield answered(id, tested, fault, structured(Stream(id), setting, structure, options))


def _random_bits(row: Mapping[str, Any], x: Tensor) -> dict[str, Any]:
    is_stochastic = row["rounding"] == "stochastic"
    return (
        {"random": np.zeros(x.codes.shape), "random_width": row["width"]} if is_stochastic else {}
    )


def _rounded(name: str, tested: str, question: Question) -> Case:
    if "random" in question.inputs:
        above = Stream(name).matrix(question.inputs["x"].codes.shape, 0, 1)
        question, tested = at_stochastic_edges(question, above), f"{tested} RND-STOCHASTIC"
    return answered(name, tested, _FAULT, question)


def _conversions() -> Iterator[Case]:
    results = [x for name, x in FORMATS.items() if name not in ("e8m0", "binary64")]
    usual = [x for x in results if x.name in (*_RESULTS[2:], "tf32", "e2m1", "int8")]
    options = {"rounding": (*MODES, "stochastic"), "saturate": _EITHER}
    sources: list[Format] = [FORMATS[name] for name in _SOURCES]
    others = [FORMATS[name] for name in ("tf32", "e5m2", "int32")]
    stochastic = {**options, "rounding": ["stochastic"], "width": (1, 13, 32, 64)}
    rows = chain(
        covering("single", {"in": sources[:1], "out": usual, **options}, "out rounding saturate"),
        covering("half", {"in": sources[1:], "out": usual, **options}, "in out rounding"),
        covering("other", {"in": sources[:1] + others, "out": results, **options}),
        covering("stochastic", {"in": sources + others[:1], "out": results, **stochastic}),
        (
            {"in": BINARY32, "out": out, "rounding": mode, "saturate": False}
            for out, mode in product(results, MODES)
            if out not in usual and out != BINARY32
        ),
    )
    for number, row in enumerate(rows):
        name = f"convert/{number}/{row['rounding']}/{row['in'].name}/{row['out'].name}"
        x = Tensor(casts.to_convert(Stream(name), row["in"], row["out"]), row["in"])
        bits = _random_bits({"width": _WIDTHS[number % len(_WIDTHS)], **row}, x)
        question = convert(x, row["out"], row["rounding"], row["saturate"], **bits)
        yield _rounded(name, "CVT-VALUE CVT-ZERO RND-MODE", question)


def _quantizations() -> Iterator[Case]:
    options = {
        "in": (*_SOURCES, "binary64"),
        "rounding": (*MODES, "stochastic"),
        "shape": ((17, 5), (17, 32), (17, 43), (17, 100), (37, 64), (140, 70)),
        "width": _WIDTHS[1::2],
    }
    mx = {"scaled": [x for x in SCALED_FORMATS if x != "nvfp4"], "rule": SCALE_RULES, **options}
    nvfp4 = {"g": (None, 1.0, 0.0390625, float(np.float32(1 / 3))), **options}
    rows = chain(
        covering("mx", mx, "scaled rounding in", "scaled rule in", "scaled rule rounding"),
        covering("nvfp4", nvfp4, "g rounding", "g in"),
    )
    for number, row in enumerate(rows):
        scaled, rule, g = row.get("scaled", "nvfp4"), row.get("rule", "floor"), row.get("g")
        name = f"quantize/{number}/{rule}/{row['rounding']}/{row['in']}/{scaled}"
        # Each value has its own R, which no recipe gives.
        shape = (17, 7 + 28 * (number % 2)) if row["rounding"] == "stochastic" else row["shape"]
        source, format = FORMATS[row["in"]], scaled_format_named(scaled)
        x = Tensor(casts.to_quantize(Stream(name), source, format, g or 1, shape), source)
        question = quantize(x, scaled, rule, row["rounding"], g, **_random_bits(row, x))
        tested = "QNT-NVFP4" if scaled == "nvfp4" else f"QNT-{rule.upper()}"
        yield _rounded(name, f"{tested} QNT-ELEMENT QNT-SPECIAL", question)


def _causal() -> Iterator[Case]:
    factors = {
        "scaled": list(SCALED_FORMATS),
        "profile": PROFILES,
        "rule": SCALE_RULES,
        "formats": (*_SOURCES, "e4m3", "binary64", "binary32+bfloat16", "binary16+e5m2"),
        "out": (None, "bfloat16", "binary16", "e4m3"),
        "rows": (1, 2, 7, 35, 70),
        "columns": (1, 7, 18),
        "offset": (0, 13, 31, 32, 64, 93, 128, 290),
        "future": (0, 1, 40),
    }
    groups = (f"scaled profile {name}" for name in ("rule", "formats", "rows", "offset"))
    # With several blocks in the past, their sum has more bits than binary32.
    far: dict[str, Any] = {
        "offset": (70, 97, 160),
        "rows": (5, 7),
        "columns": (3, 5),
        "out": _RESULTS[:4],
    }
    far |= {"formats": ("binary32", "bfloat16", "binary64")}
    rows = chain(
        covering("causal", factors, *groups),
        covering("far", {**factors, **far}, "scaled profile out", pairs=False),
    )
    for number, row in enumerate(rows):
        name = f"causal/{number}/{row['formats']}/{row['scaled']}/{row['profile']}"
        stream, first, stop = Stream(name), row["offset"], row["offset"] + row["rows"]
        tokens = stop + row["future"]
        places = [stream.between(0, stop - 1), stream.between(first, stop - 1), tokens - 1]
        formats = Setting.of(row["formats"]).pair.formats
        p, v = (
            casts.to_attend(stream, format, (count, tokens), places)
            for format, count in zip(formats, (row["rows"], row["columns"]), strict=True)
        )
        p_scale, v_scale, _ = stream.shuffled([0.75, 0.0390625, 2**-10])
        is_nvfp4 = row["scaled"] == "nvfp4"
        question = causal(
            Tensor(p, formats[0]),
            Tensor(v.T.copy(), formats[1]),
            *(row["scaled"], row["profile"], first, "floor" if is_nvfp4 else row["rule"]),
            (p_scale, v_scale) if is_nvfp4 else (None, None),
            row["out"],
        )
        yield answered(name, "CAU-STEPS CAU-FUTURE CAU-TOKEN", _FAULT, question)


def cases() -> Iterator[Case]:
    """Each pair of choices meets, and so do the threes and fours that are named."""
    return chain(
        _products(),
        _factors(),
        _sweeps(),
        _structures(),
        _conversions(),
        _quantizations(),
        _causal(),
    )
