"""The class `unit-int8`, and the ends of int32 for other integers too."""

from collections.abc import Iterator
from itertools import product

from stdmm.core.formats import INT32
from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import values
from stdmm_conformance.generators.families.sizes import LARGE, MIDDLING, THIN
from stdmm_conformance.generators.hard import integers
from stdmm_conformance.generators.hard.parts import Setting, answered, with_attributes, with_inputs
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import REQUESTS

SINCE = "1.1"

_FAULT = "A kernel for one shape saturates, or sums in floating point or in too few bits."
_TAILS = [(3, 3, length) for length in (0, 1, 2, 3, 4, 5, 31, 32, 33, 63, 65)]


def _brought_back() -> Iterator[Case]:
    """The products pass an end of int32, and c brings them back."""
    fault = "The products saturate before c is added."
    longest = {"uint8": 40_000, "uint8+int8": 70_000, "int8": 140_000}
    for (name, length), profile in product(longest.items(), PROFILES):
        id = f"brought-back/{name}/{profile}"
        question = integers.mixed(Stream(id), Setting.of(name, profile), (1, 1, length), False)
        question = with_inputs(with_attributes(question, saturate=True), c=values(-(2**30), INT32))
        yield answered(id, "INT-SATURATE", fault, question)


def _ends() -> Iterator[Case]:
    """The sums, of a K with a long tail, land on each end of int32 and beside it."""
    fault = "The least or the greatest sum is mishandled."
    names = ("int8", "uint8", "uint8+int8", "int8+uint8", "int4", "uint4")
    ways: dict[str, dict[str, object]] = {
        "INT-WRAP": {},
        "INT-SATURATE": {"saturate": True},
        "INT-FLOAT": {"out_format": "binary32"},
    }
    for name, profile, (tested, attributes) in product(names, PROFILES, ways.items()):
        question = with_attributes(integers.landing(Setting.of(name, profile)), **attributes)
        yield answered(f"ends/{tested[4:].lower()}/{name}/{profile}", tested, fault, question)


def cases() -> Iterator[Case]:
    """Each mix of the two formats. The longest sums pass the ends of int32 with no help from c."""
    yield from _brought_back()
    yield from _ends()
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
