"""The functions of clause 15. The family `tables` has every 16-bit operand of those with one."""

import json
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import product
from math import inf
from pathlib import Path

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import (
    BFLOAT16,
    BINARY16,
    BINARY32,
    E4M3,
    E4M3FNUZ,
    E5M2,
    E5M2FNUZ,
    Format,
    format_named,
)
from stdmm.core.functions import FUNCTIONS
from stdmm_conformance.generators.build import Row, codes
from stdmm_conformance.generators.hard import functions as hard
from stdmm_conformance.generators.hard.functions import listed, question_of, rounded
from stdmm_conformance.generators.hard.parts import answered
from stdmm_conformance.generators.large import between
from stdmm_conformance.operations.drawing import special_codes, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.records.functions import NAMES, OF_POSITIVE_X
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import expand, ramp, seeded

SINCE = "1.1"

HARDEST = Path(__file__).parents[1] / "hardest.json"
CLASS_FORMATS = (BINARY32, BFLOAT16, BINARY16)
_SOURCES = "tf32 e4m3 e5m2 e2m1 e4m3fnuz e3m2 binary16 e5m2fnuz e2m3 bfloat16 binary32"
SOURCES = [format_named(name) for name in _SOURCES.split()]
BYTES = (E4M3, E5M2, E4M3FNUZ, E5M2FNUZ)
RESULTS = (*BYTES, BINARY16)

_INEXACT = "Too little precision."
_SPECIAL = "A wrong special case, or sign of zero."


def _specials(format: Format, count: int) -> list[Tensor]:
    """Every combination of special operands. Three operands take theirs from a shorter list."""
    least, step = 2.0**format.least_exponent, 2.0**-format.precision
    sizes = [0.0, least, 1, to_float(largest(format)), inf]
    sizes += [0.5, 2, 3] if count < 3 else []
    sizes += [3 * least, 2.0**format.emin, 1 - step, 1 + 2 * step] if count == 1 else []
    numbers = rounded([sign * x for x in sizes for sign in (1, -1)], format).codes[0].tolist()
    line = [*numbers, *special_codes(format)[{1: 2, 2: 5, 3: 7}[count] :]]
    grids = np.meshgrid(*[line] * count, indexing="ij")
    return [codes(grid.reshape(-1, len(line)), format) for grid in grids]


def _random(
    stream: Stream, name: str, formats: list[Format], size: int, *ends: int
) -> list[Tensor]:
    """Operands between two powers of two, with a positive x where a negative one gives NaN."""
    x, *others = (between(stream, format, (size // 64, 64), *ends) for format in formats)
    if name in OF_POSITIVE_X:
        x = expand({**(x.recipe or {}), "signs": False}, x.format, (size // 64, 64))
    return [x, *others]


def _of_one_binary32(name: str) -> Iterator[Row]:
    ramps = {
        "sweep": (8192, 0x1234, 0x8_0001),
        "powers-of-two": (512, 0, 1 << 23),
        "all-ones": (512, 0x7F_FFFF, 1 << 23),
        "round": (1280, 0x3E80_0000, 1 << 16),
        "round-negative": (1280, 0xBE80_0000, 1 << 16),
        "around-one": (256, 0x3F80_0000 - 64, 0x8000_0001),
        "least": (128, 1, 0x8000_0002),
    }
    for label, (size, first, step) in ramps.items():
        x = ramp(BINARY32, (size // 64, 64), first, step)
        yield label, "FN-VALUE FN-ZERO", _INEXACT, question_of(name, BINARY32, x)
    x = codes(hard.thresholds(name, BINARY32), BINARY32)
    yield (
        "thresholds",
        "FN-VALUE FN-ZERO",
        "A shortcut begins early.",
        question_of(name, BINARY32, x),
    )
    if name in ("sin", "cos"):
        x = hard.near_right_angles(BINARY32)
        yield "right-angles", "FN-VALUE", "Too few bits of pi.", question_of(name, BINARY32, x)
    words = json.loads(HARDEST.read_text(encoding="utf-8"))["functions"][name]["hardest"]
    x = codes([int(word, 16) for word in words], BINARY32)
    yield "hardest", "FN-VALUE", "A first rounding hides a tie.", question_of(name, BINARY32, x)


def _of_several(name: str, format: Format, stream: Stream) -> Iterator[Row]:
    ties = listed(name, format, list(hard.TIES[name](stream, format)))
    yield "ties", "FN-VALUE FN-ZERO", "A tie is broken wrongly.", ties
    yield "patterns", "FN-VALUE FN-ZERO", "A carry or a step is lost.", hard.patterns(name, format)
    if name in ("add", "subtract", "fma"):
        yield "gaps", "FN-VALUE", "A term is aligned wrongly.", hard.gaps(name, format)
    formats, least, top = [format] * FUNCTIONS[name], format.least_exponent, top_exponent(format)
    x = [seeded(format, (64, 64), stream.word(), 0, format.largest_rank) for _ in formats]
    yield "range", "FN-VALUE FN-ZERO", "An early overflow.", question_of(name, format, *x)
    x = _random(stream, name, formats, 1024, least, format.emin + 2)
    if name not in ("add", "subtract"):
        x[1] = between(stream, format, (16, 64), -2, 1)
    yield "underflow", "FN-VALUE FN-ZERO", "Subnormals are lost.", question_of(name, format, *x)
    if name == "pow":
        one, p = int(rounded(1, format).codes.item()), format.precision
        base = seeded(format, (16, 64), stream.word(), one - 32, one + 16, signs=False)
        power = between(stream, format, (16, 64), p - 8, min(p + 2, top))
        yield "near-one", "FN-VALUE", "A short logarithm.", question_of(name, format, base, power)
        pairs = (pair.split(":") for pair in hard.HARDEST_POWERS[format.name].split())
        x = [codes([int(word, 16) for word in words], format) for words in zip(*pairs, strict=True)]
        yield "hardest", "FN-VALUE", "A first rounding hides a tie.", question_of(name, format, *x)


def _in_class(name: str, format: Format) -> Iterator[Row]:
    count, stream = FUNCTIONS[name], Stream(f"functions/{name}/{format.name}")
    if count > 1 or format == BINARY32:
        x = _random(stream, name, [format] * count, 4096, -5, 4)
        yield "ordinary", "FN-VALUE", _INEXACT, question_of(name, format, *x)
    rule = "FN-SPECIAL" if count == 1 else "FN-POW" if name == "pow" else "FN-ARITHMETIC"
    specials = question_of(name, format, *_specials(format, count))
    yield "specials", f"{rule} FN-NAN FN-ZERO", _SPECIAL, specials
    if count > 1:
        yield from _of_several(name, format, stream)
    elif format == BINARY32:
        yield from _of_one_binary32(name)


def every_kind(stream: Stream, format: Format) -> Tensor:
    """256 codes of any kind. With 8 bits or fewer, they are all that there are."""
    step = (stream.between(0, 1 << format.bits) | 1) << format.padding
    return ramp(format, (4, 64), 0, step % (1 << format.bits))


def _mixed(number: int, name: str) -> Iterator[Question]:
    """Narrowing, widening, and each of the other formats in turn."""
    count, stream = FUNCTIONS[name], Stream(f"functions/{name}/mixed")
    for result in (BFLOAT16, BINARY16):
        x = _random(stream, name, [BINARY32] * count, 256, -5, 4)
        # Each of these is a tie in the result's format, and many functions come close to x.
        half = 1 << 23 - result.precision
        first, step = (half, 0x81 << 16) if result == BFLOAT16 else (0x3880_0000 + half, 0x1E_2000)
        x[0] = ramp(BINARY32, (4, 64), first, step | 0x8000_0000 * (result == BINARY16))
        yield question_of(name, result, *x)
    yield question_of(name, BINARY32, *_random(stream, name, [BFLOAT16] * count, 256, -5, 4))
    x = [every_kind(stream, SOURCES[(number + 3 * n) % len(SOURCES)]) for n in range(count)]
    yield question_of(name, RESULTS[number % len(RESULTS)], *x)


def _in_bytes() -> Iterator[Row]:
    """Within each 8-bit format: every operand of a function of one, or the special ones."""
    for name, format in product(NAMES, BYTES):
        count = FUNCTIONS[name]
        x = [ramp(format, (4, 64), 0, 1)] if count == 1 else _specials(format, count)
        question = question_of(name, format, *x)
        yield f"{name}/bytes/{format.name}", "FN-FORMATS FN-ZERO", _SPECIAL, question


def by_class(
    names: Sequence[str],
    in_class: Callable[[str, Format], Iterator[Row]],
    smoke: Container[str],
    mixed: Callable[[int, str], Iterator[Question]],
    mixed_tests: str,
) -> Iterator[Case]:
    """For each operation, the cases of its three classes and then those of other formats."""
    for number, name in enumerate(names):
        for format in CLASS_FORMATS:
            for label, tested, fault, question in in_class(name, format):
                id = f"{name}/{label}/{format.name}"
                yield answered(id, tested, fault, question, label in smoke)
        for question in mixed(number, name):
            id = f"{name}/mixed/{'+'.join(question.operands)}/{question.destination}"
            yield answered(id, mixed_tests, "An intermediate format.", question)


def cases() -> Iterator[Case]:
    """Every function."""
    smoke = ("specials", "ties", "hardest")
    yield from by_class(NAMES, _in_class, smoke, _mixed, "FN-FORMATS FN-VALUE")
    yield from (answered(*row) for row in _in_bytes())
