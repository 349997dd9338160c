"""Faults of sums that should be exact: long accumulators, slices and integer kernels."""

from stdmm.core.blocked import cut
from stdmm.core.formats import INT4, INT8
from stdmm.core.values import Value, add, finite, floor_log2, total, whole_units
from stdmm_conformance.mutants.arithmetic import Values, cut_sum, is_ordinary, wrapped
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import EXACT
from stdmm_conformance.mutants.unseen.conditions import is_floating
from stdmm_conformance.mutants.unseen.places import fault

_FAR = "bfloat16 tf32 binary32 binary64"


def _sliced(job: Product, side: str) -> list[Line]:
    def kept(values: Values) -> Values:
        top = max(map(floor_log2, filter(is_ordinary, values)), default=0)
        return [cut_sum([x], top + 1 - 12 * 7) for x in values]

    return [x._replace(values=kept(x.values)) for x in Product.lines(job, side)]


def _carry_ripples_one_word(job: Product, products: Values) -> Value:
    terms = list(filter(is_ordinary, products))
    base, sums = min((x.exponent for x in terms), default=0), [0, 0]
    for x in terms:
        reach = 1 << (32 * (floor_log2(x) // 32 + 2) - base)
        above, below = divmod(sums[x.negative], reach)
        sums[x.negative] = above * reach + (below + whole_units(x, base)) % reach
    return finite(sums[0] - sums[1], base)


def _word_sum_wraps(job: Product, products: Values) -> Value:
    lanes, bits = (4, 17) if job.formats[0] == INT8 else (8, 10)
    words = (total(products[k : k + lanes]) for k in range(0, len(products), lanes))
    return finite(sum(wrapped(cut(x, 0), bits) for x in words), 0)


def _compensation_wraps(job: Product, a: Line, b: Line, c: Value) -> Value:
    column = cut(total(b.values), 0)
    return add(Product.inner(job, a, b, c), finite(column - wrapped(column, 16), 7))


fault(
    "1-twelve-slices",
    "each row and column is cut into 12 integer slices of 7 bits, and what lies below is lost",
    "EXA-SUM",
    _FAR,
    profiles=EXACT,
    when=lambda job: any(format.emin < -100 for format in job.formats),
    witness=lambda at: at.dot([(2**50, 0), (2**-50, 1)]),
    lines=_sliced,
)
fault(
    "1-carry-ripples-one-word",
    "in the long accumulator of each sign, a carry goes only one 32-bit word past the product",
    "EXA-SUM",
    _FAR,
    profiles=EXACT,
    when=is_floating,
    witness=lambda at: at.dot([*((255, 256.0**n) for n in range(8)), (1, 1)]),
    finite_sum=_carry_ripples_one_word,
)
fault(
    "1-word-sum-wraps",
    "the sum of one 32-bit word's products wraps where every element is the most negative",
    "INT-SUM",
    "int8 int4",
    when=lambda job: job.formats in ((INT8, INT8), (INT4, INT4)),
    witness=lambda at: at.dot([(-128, -128) if at.name == "int8" else (-8, -8)] * 8),
    finite_sum=_word_sum_wraps,
)
fault(
    "1-compensation-wraps",
    "A is made unsigned by adding 128, and the column sums that undo it are kept in 16 bits",
    "INT-SUM",
    "int8",
    when=lambda job: job.formats == (INT8, INT8) and job.depth > 256,
    witness=lambda at: at.dot([(1, 127)] * 259),
    inner=_compensation_wraps,
)
