"""Formats crossed with attributes and optional inputs, by covering arrays of small hard cases."""

from collections.abc import Iterator
from itertools import chain, product
from typing import Any

from stdmm.core.formats import BINARY32, FLOATING_RESULTS
from stdmm.core.operation import PROFILES
from stdmm.core.rounding import MODES
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard.edges import at_edges
from stdmm_conformance.generators.hard.factors import crossed, notable_factors, without_bias
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    fitted,
    in_both_profiles,
    power,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.hard.structures import STRUCTURES, structured
from stdmm_conformance.generators.pairs import USUAL, named
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp

SINCE = "1.1"

_FAULT = "A hard value is mishandled."
_RESULTS = [format.name for format in FLOATING_RESULTS]
_SOURCES = ("binary32", "bfloat16", "binary16")
_EITHER = (False, True)
_FACTORED = (*_SOURCES, "e4m3", "e5m2", "binary64", "mxfp8-e4m3", "mxfp4", "nvfp4", "int8")
_UNLIKE = ("e4m3+e5m2", "e5m2+e4m3")
_SCALED = ("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4", "nvfp4")


def _edge_plans() -> Iterator[tuple[Setting, int, dict[str, Any]]]:
    """The pairs of a library have each result in each mode, with `saturate` and without."""
    options = {
        "addend": ("", "", "c", "bias", "bias beta", "c far", "bias far"),
        "alpha": ("", "", "alpha", "alphas"),
        "out": _RESULTS,
        "rounding": MODES,
        "saturate": _EITHER,
    }
    nearest = {**options, "out": _SOURCES, "rounding": ["rne"], "saturate": [False]}
    every = [*covering("nearest", nearest), *covering("all", options, "out rounding saturate")]
    fewer = [*covering("fewer", options, "out rounding")]
    for given in in_both_profiles((*USUAL, *named("e4m3fnuz int8"))):
        is_usual = given.pair.name in (*_FACTORED[:6], *_UNLIKE)
        for number, row in enumerate(every if is_usual else fewer):
            yield Setting(given.pair, given.profile, row["out"]), number, row


def _products() -> Iterator[Case]:
    for setting, number, row in _edge_plans():
        name = f"edges/{number}/{row['rounding']}/{setting.name}"
        question = at_edges(
            Stream(f"edges/{number}"), setting, f"{row['addend']} {row['alpha']}".split()
        )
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
        rows += [(alpha, stream.choice([None, "negative"])) for alpha in notable]
        for alpha, beta in dict.fromkeys(rows):
            is_extreme, is_fine = ({alpha, beta} & x for x in ({"tiny", "huge"}, {"nearly-one"}))
            out = None if is_fine else stream.choice(_SOURCES[bool(is_extreme) :])
            setting = Setting.of(name, profile, out)
            id = f"factors/{alpha or 'no'}-alpha/{beta or 'no'}-beta/{setting.name}"
            tested = requirements_for("OP-EPILOGUE OP-BETA-ZERO", setting.pair, profile)
            yield answered(id, tested, _FAULT, crossed(stream, setting, alpha, beta))
        setting = Setting.of(name, profile)
        for alpha in (*notable, "each") if name in (*_FACTORED[:6], *_UNLIKE) else ["negative"]:
            id = f"factors/{alpha}-alpha/no-bias/{setting.name}"
            question = without_bias(crossed(stream, setting, alpha, None))
            tested = requirements_for("OP-EPILOGUE SPC-ZERO", setting.pair, profile)
            yield answered(id, tested, _FAULT, question)


def _sweeps() -> Iterator[Case]:
    """Every code of A, times three of B, into each narrow result."""
    plain = product(("e5m2", *_UNLIKE), PROFILES, _RESULTS[2:], _EITHER)
    scaled = product(_SCALED, PROFILES, ("e4m3", "e5m2"), [True])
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
    plans: list[tuple[str, str, list[str]]]
    plans = [(name, side, []) for name in STRUCTURES for side in "ab"]
    plans += [(name, "a", ["c"]) for name in ("gram", "zero", "identity", "equal-lines")]
    plans += [(name, "a", ["alpha", "beta", "bias", "bias-mn"]) for name in ("gram", "zero")]
    for (structure, side, options), setting in product(plans, in_both_profiles(USUAL)):
        label = f"structures/{structure}/{''.join(options[:1]) or side}"
        tested = requirements_for("OP-ELEMENT", setting.pair, setting.profile)
        question = structured(Stream(label), setting, structure, side, options)
        yield answered(f"{label}/{setting.name}", tested, fault, question)
        if structure in ("sparse", "zero") and not options:
            line = (slice(1), slice(None))[:: 1 if side == "a" else -1]
            yield answered(
                f"{label}-line/{setting.name}", tested, fault, question.restricted(*line)
            )


def cases() -> Iterator[Case]:
    """Each pair of choices meets, and so do the threes and fours that are named."""
    return chain(_products(), _factors(), _sweeps(), _structures())
