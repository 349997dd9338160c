"""Faults in conversion."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core import rounding
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BINARY32, BINARY64, E8M0, FORMATS, Format
from stdmm.core.rounding import Rounding, Stochastic, round_to
from stdmm.core.values import FINITE, INFINITE, Value, floor_log2
from stdmm_conformance.mutants.mutant import ANY, Mutant, Need, pairs_of
from stdmm_conformance.mutants.steps import flushed, to_bits
from stdmm_conformance.operations.question import Answer, Question

_DESTINATIONS = pairs_of(name for name, x in FORMATS.items() if x not in (E8M0, BINARY64))
Converter = Callable[[Value, Format, Rounding, bool], int]


def rounding_at(question: Question, index: tuple[int, ...]) -> Rounding:
    if "random" not in question.inputs:
        return str(question.attributes["rounding"])
    return Stochastic(
        int(question.inputs["random"].codes[index]), question.attributes["random_width"]
    )


def _convert(convert: Converter, question: Question) -> Answer | None:
    if question.operation != "convert":
        return None
    x, (format, shape) = question.inputs["x"], question.outputs()["d"]
    d = np.empty(shape, code_dtype(format))
    for index in np.ndindex(shape):
        value = decode(int(x.codes[index]), x.format)
        d[index] = convert(
            value, format, rounding_at(question, index), question.attributes["saturate"]
        )
    return {"d": d}


def _before(change: Callable[[Value, Format], Value]) -> Converter:
    return lambda x, format, mode, saturate: rounding.convert(
        change(x, format), format, mode, saturate
    )


def _moded(change: Callable[[Any], Rounding]) -> Converter:
    return lambda x, format, mode, saturate: rounding.convert(x, format, change(mode), saturate)


def mutants() -> Iterator[Mutant]:
    """Each fault."""

    def wrong(name: str, fault: str, requirement: str, convert: Converter, *needs: Need) -> Mutant:
        answer = partial(_convert, convert)
        return Mutant(
            f"convert-{name}",
            fault,
            requirement,
            answer,
            "convert",
            (None,),
            _DESTINATIONS,
            needs,
            ANY,
        )

    narrow = Need("fewer bits than binary32", lambda pair: pair.formats[0].precision < 24)
    signed_zero = Need("a negative zero", lambda pair: pair.formats[0].has_negative_zero)
    has_nan = Need("a NaN", lambda pair: pair.formats[0].nan_code is not None)
    yield wrong(
        "twice",
        "the value passes through binary32",
        "CVT-VALUE",
        _before(lambda x, format: round_to(x, BINARY32)),
        narrow,
    )
    yield wrong(
        "no-sticky",
        "the sticky bit is lost",
        "RND-MODE",
        _before(lambda x, format: to_bits(x, format.precision + 2, "rtz")),
    )
    yield wrong("flushes", "subnormal results are flushed", "CVT-VALUE", _before(flushed))
    yield wrong("positive-zero", "a zero loses its sign", "CVT-ZERO", rounding.project, signed_zero)
    for right, used in (
        ("rne", "rna"),
        ("rne", "rtz"),
        ("rna", "rne"),
        ("rto", "rtz"),
        ("rdn", "rtz"),
        ("rup", "rne"),
    ):
        yield wrong(
            f"{right}-as-{used}",
            f"{right} is done as {used}",
            "RND-MODE",
            _moded(partial(lambda right, used, mode: used if mode == right else mode, right, used)),
            *(
                [
                    Need(
                        "negative values or a NaN",
                        lambda pair: pair.formats[0].signed or pair.formats[0].nan_code is not None,
                    )
                ]
                if right == "rdn"
                else []
            ),
        )
    yield wrong(
        "always-saturates",
        "overflow saturates unasked",
        "RND-OVERFLOW",
        lambda x, format, mode, saturate: rounding.convert(x, format, mode, True),
        has_nan,
    )
    yield wrong(
        "infinity-unsaturated",
        "saturate leaves out infinities",
        "RND-SATURATE",
        lambda x, format, mode, saturate: rounding.convert(
            x, format, mode, saturate and x.kind != INFINITE
        ),
        has_nan,
    )
    yield wrong(
        "directed-overflow",
        "overflow is infinite in every direction",
        "RND-OVERFLOW",
        lambda x, format, mode, saturate: rounding.convert(
            x._replace(kind=INFINITE)
            if x.kind == FINITE
            and x.significand
            and floor_log2(x) > floor_log2(largest(format)) + 1
            else x,
            format,
            mode,
            saturate,
        ),
        has_nan,
    )
    for name, fault, change in (
        ("strict", "the random sum has to exceed 2^N", lambda r: r._replace(random=r.random - 1)),
        (
            "inverted",
            "the random bits are compared the other way",
            lambda r: r._replace(random=(1 << r.bits) - 1 - r.random),
        ),
        (
            "nearest-fraction",
            "the discarded fraction is rounded to N bits, not cut",
            lambda r: Stochastic(2 * r.random + 1, r.bits + 1),
        ),
    ):
        yield wrong(
            f"stochastic-{name}",
            fault,
            "RND-STOCHASTIC",
            _moded(
                partial(
                    lambda change, mode: change(mode) if isinstance(mode, Stochastic) else mode,
                    change,
                )
            ),
        )
