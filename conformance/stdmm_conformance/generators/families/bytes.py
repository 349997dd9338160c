"""The class `unit-int8`."""

from collections.abc import Iterator
from itertools import product

from stdmm_conformance.generators.families.sizes import LARGE, MIDDLING, THIN
from stdmm_conformance.generators.hard import integers
from stdmm_conformance.generators.hard.parts import Setting, answered, with_attributes
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import REQUESTS

SINCE = "1.1"

_FAULT = "A kernel for one shape saturates, or sums in floating point or in too few bits."
_TAILS = [(3, 3, length) for length in (0, 1, 2, 3, 4, 5, 31, 32, 33, 63, 65)]


def _further() -> Iterator[Case]:
    """The same data in 4-bit formats, saturating, and with a floating result."""
    for operands, size in product(("uint8+int8", "int4", "uint4+int8"), (THIN[4], MIDDLING[0])):
        name = f"{'x'.join(map(str, size))}/{operands}"
        question = integers.mixed(Stream(name), Setting.of(operands, "exact"), size, True)
        for last, tested, attributes in (
            ("saturate", "INT-SATURATE", {"saturate": True}),
            ("binary32", "INT-FLOAT", {"out_format": "binary32"}),
        ):
            yield answered(
                f"{name}/{last}", tested, _FAULT, with_attributes(question, **attributes)
            )


def cases() -> Iterator[Case]:
    """Each mix of the two formats. The longest sums pass the ends of int32 with no help from c."""
    yield from _further()
    for number, (a, b) in enumerate(REQUESTS["unit-int8"].operands):
        setting = Setting.of(f"{a}+{b}")
        for kind in integers.KINDS:
            for side in "ab" if kind.is_sided else "a":
                for variant in range(kind.variants(setting.pair)):
                    name = f"{kind.name}/{variant}{side}/{setting.pair.name}"
                    question = kind.question(Stream(name), setting, variant, side)
                    yield answered(name, kind.requirements, kind.fault, question)
        sizes = [*_TAILS, *THIN, MIDDLING[number % 2], LARGE[number % 3], (1, 1, 140_000)]
        for place, size in enumerate(sizes):
            name = f"{'x'.join(map(str, size))}/{setting.pair.name}"
            has_c = size[2] < 100_000 and (place + number) % 2 == 0
            question = integers.mixed(Stream(name), setting, size, has_c)
            yield answered(name, "INT-SUM INT-WRAP OP-ELEMENT", _FAULT, question, size == (3, 3, 5))
