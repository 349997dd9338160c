"""What a mutant is, and where its fault can show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stdmm.core.encoding import largest
from stdmm.core.formats import INTEGERS, WIDE
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.core.values import finite, floor_log2, multiply
from stdmm_conformance.generators.pairs import PRINCIPAL, Pair
from stdmm_conformance.operations.drawing import special_codes
from stdmm_conformance.operations.question import Answer, Question

BOTH, EXACT, BLOCKED = ("exact", "blocked"), ("exact",), ("blocked",)

# The least that a caller must be able to ask for before a fault can show.
UNIT, LIBRARY, ANY = "unit", "library", "any"


class Need(NamedTuple):
    """A property of the formats without which a fault changes no result."""

    what: str
    holds: Callable[[Pair], bool]


@dataclass(frozen=True)
class Mutant:
    """It has to be caught in each profile and each of `formats` that meets all of its needs."""

    name: str
    fault: str
    """A sentence with no capital or full stop, which reports quote as a cause."""
    requirement: str
    answer: Callable[..., Answer | None]
    """Takes a question. None where it has no such operation, or its faulty path is not taken.

    Given the right answer too, it may stop at its first wrong element, and leave the rest right.
    """
    operation: str = "matmul"
    """An operation, or a family of them."""
    profiles: tuple[str | None, ...] = BOTH
    formats: tuple[Pair, ...] = PRINCIPAL
    """The operands; or for the other operations, the format converted or quantized into."""
    needs: tuple[Need, ...] = ()
    scope: str = UNIT
    witness: Callable[[], Question] | None = None
    """Builds an input on which it differs from the standard, where its author gave one."""


def pairs_of(names: Iterable[str]) -> tuple[Pair, ...]:
    """Each named format, with itself."""
    return tuple(Pair(name, name) for name in names)


QUANTIZED = pairs_of(SCALED_FORMATS)
INTEGER_PAIRS = (*pairs_of(format.name for format in INTEGERS), Pair("uint8", "int8"))
EVERY_PAIR = (*PRINCIPAL, *INTEGER_PAIRS)

NARROW = Need("narrow operands", lambda pair: pair.formats[0] not in WIDE)
SCALED = Need("block scales", lambda pair: any(pair.scaled))
INFINITY = Need("an infinite operand", lambda pair: any(f.has_infinity for f in pair.formats))
NAN = Need("a NaN operand", lambda pair: any(special_codes(format) for format in pair.formats))
NEGATIVE_ZERO = Need("a negative zero", lambda pair: pair.formats[0].has_negative_zero)
FLOATING = Need("floating elements", lambda pair: not pair.formats[0].twos_complement)
FOUR_BITS = Need("4-bit elements", lambda pair: pair.formats[0].bits == 4)
SINGLE = Need("a binary32 accumulator", lambda pair: pair.accumulator.bits == 32)
FAR_REACH = Need(
    "products beyond the accumulator's range",
    lambda pair: pair.highest > 127 or any(s and s.scale.emin < -100 for s in pair.scaled),
)


def span(bits: int) -> Need:
    """A product's last bit can lie more than this far below another's E."""
    return Need(f"products over {bits} bits apart", lambda pair: pair.highest - pair.lowest > bits)


def long_sum(bits: int) -> Need:
    """The sum of one run of products can have more than this many significant bits."""

    def holds(pair: Pair) -> bool:
        run = min([pair.length, *(scaled.block for scaled in pair.scaled if scaled)])
        most = multiply(multiply(*map(largest, pair.formats)), finite(run, 0))
        return floor_log2(most) - pair.lowest >= bits

    return Need(f"a sum of over {bits} bits in one block", holds)


def wider_than(bits: int) -> Need:
    """An element can have more than this many significant bits."""
    return Need(f"operands of over {bits} bits", lambda pair: pair.formats[0].precision > bits)
