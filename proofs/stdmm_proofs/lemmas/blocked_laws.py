"""From runs to blocks, segments and x: what a change of the operands does, for every K."""

from typing import Any

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.formats import BINARY32, Fmt
from stdmm_proofs.clauses.product import Side, accumulated, block_sum, blocks, chain, segment
from stdmm_proofs.clauses.rounding import RNE, fits, rounded
from stdmm_proofs.clauses.values import (
    ZERO,
    Num,
    Nums,
    add,
    every,
    moved,
    piece,
    piece_count,
    total,
)
from stdmm_proofs.lemmas import codes, exact, grid, operation, rounding_laws, sums
from stdmm_proofs.lemmas.blocked import blocked_dot, place_segment
from stdmm_proofs.lemmas.changes import (
    AT_MOST,
    COPY,
    EXCHANGE,
    NEGATION,
    OPPOSITE,
    RISE,
    THEOREM,
    Changed,
    Pair,
    Pairs,
    Related,
    is_aligned,
    is_comparable,
)
from stdmm_proofs.lemmas.encoding import decode
from stdmm_proofs.logic.objects import Split, Value, meaning
from stdmm_proofs.logic.operands import Operand
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.definitions import row
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import all_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Truth


@row
def are_related(relation: Related, old: Nums, new: Nums, end: Int, j: Int) -> Truth:
    return relation.holds(select(j < end, old[j], ZERO), new[j])


@lemma(THEOREM, each="relation")
def totals_relate(relation: Related, old: Nums, new: Nums, end: Int, stop: Int) -> Steps:
    given(every(are_related(relation, old, new, end), 0, stop))
    yield relation.holds(total(old, 0, minimum(stop, end)), total(new, 0, stop))
    induction("stop", None)
    unfold(every, total, add)


@lemma(THEOREM, each="relation")
def steps_relate(relation: Related, x: Num, s: Num, x2: Num, s2: Num, format: Fmt) -> Steps:
    given(format.among(*table.WIDE), relation.holds(x, x2), relation.holds(s, s2))
    yield relation.holds(accumulated(x, s, format), accumulated(x2, s2, format))
    if relation is OPPOSITE:
        rounding_laws.round_is_symmetric(add(x, s), format, RNE, False)
    if relation is AT_MOST:
        rounding_laws.round_is_monotonic(add(x, s), add(x2, s2), format, RNE, False)
    unfold(add)


@lemma(THEOREM)
def chain_fits(sums: Nums, c: Num, format: Fmt, stop: Int) -> Steps:
    given(format.among(*table.WIDE), fits(c, format))
    x = chain(sums, c, format, 0, stop)
    yield fits(x, format) & (rounded(x, format, RNE, False) == x)
    grid.rounded_fits(add(chain(sums, c, format, 0, stop - 1), sums[stop - 1]), format, RNE, False)
    grid.is_kept(x, format, RNE, False)
    unfold(chain)


@lemma(THEOREM, each="relation")
def chains_relate(
    relation: Related, old: Nums, new: Nums, c: Num, c2: Num, format: Fmt, end: Int, stop: Int
) -> Steps:
    given(format.among(*table.WIDE), fits(c, format), relation.holds(c, c2))
    given(every(are_related(relation, old, new, end), 0, stop))
    yield relation.holds(
        chain(old, c, format, 0, minimum(stop, end)), chain(new, c2, format, 0, stop)
    )
    induction("stop", None)
    k = stop - 1
    x, added = chain(old, c, format, 0, minimum(k, end)), select(k < end, old[k], ZERO)
    steps_relate(relation, x, added, chain(new, c2, format, 0, k), new[k], format)
    chain_fits(old, c, format, minimum(k, end))
    add(ZERO, x)
    unfold(every, chain)


@lemma(THEOREM)
def empty_segment(a: Side, b: Side, start: Int, stop: Int, c: Num) -> Steps:
    given(stop <= start)
    yield segment(a, b, start, stop, c) == c
    unfold(segment, chain)


def both_spans(change: Any, pair: Any, start: Any, stop: Any) -> Any:
    """The first operands and their span, and the second. The change is given to be made."""
    given(is_comparable(pair), change.is_made(pair), start >= 0, stop <= pair.longer)
    old = pair.a, pair.b, start, minimum(stop, pair.length)
    return old, (pair.a2, pair.b2, start + pair.shift, stop + pair.shift)


@lemma(THEOREM, each="change")
def blocks_relate(change: Changed, pair: Pairs, start: Int, stop: Int) -> Steps:
    old, new = both_spans(change, pair, start, stop)
    length, run = text.block_length(pair.a.format, pair.b.format), text.run_length(pair.a, pair.b)
    given(is_aligned(start, length), stop == minimum(start + length, pair.longer))
    yield change.relation.holds(block_sum(*old), block_sum(*new))
    rows = change.relation, text.runs(*old), text.runs(*new), piece_count(old[2], old[3], run)
    totals_relate(*rows, piece_count(start, stop, run))
    j = sums.any_index(are_related(*rows), 0, piece_count(start, stop, run))
    change.use_lemma(pair, *piece(start, stop, run, j))
    unfold(block_sum)


@lemma(THEOREM, each="change")
def segments_relate(change: Changed, pair: Pairs, start: Int, stop: Int, c: Num, c2: Num) -> Steps:
    old, new = both_spans(change, pair, start, stop)
    format = text.accumulator_format(pair.a.format, pair.b.format)
    given(start % 32 == 0, (stop % 32 == 0) | (stop == pair.longer))
    given(fits(c, format), change.relation.holds(c, c2))
    yield change.relation.holds(segment(*old, c), segment(*new, c2))
    length = text.block_length(pair.a.format, pair.b.format)
    rows, count = (change.relation, blocks(*old), blocks(*new)), piece_count(start, stop, length)
    end = piece_count(old[2], old[3], length)
    chains_relate(*rows, c, c2, format, end, count)
    j = sums.any_index(are_related(*rows, end), 0, count)
    blocks_relate(change, pair, *piece(start, stop, length, j))
    unfold(segment, block_sum, total)


@lemma(THEOREM, each="change")
def results_relate(change: Changed, pair: Pairs, c: Num, c2: Num, split: Split) -> Steps:
    format = text.accumulator_format(pair.a.format, pair.b.format)
    given(is_comparable(pair), change.is_made(pair), pair.shift == 0)
    given(fits(c, format), change.relation.holds(c, c2))
    old, new = (*pair[:2], pair.length, c, split), (*pair[2:4], pair.longer, c2, split)
    yield change.relation.holds(text.blocked(*old), text.blocked(*new))
    segments_relate(change, pair, 0, pair.longer, c, c2)
    end, count = (text.segment_count(n, split) for n in (pair.length, pair.longer))
    rows = change.relation, text.segments(*old), text.segments(*new), maximum(end, 1)
    totals_relate(*rows, count)
    j = sums.any_index(are_related(*rows), 0, count)
    starts = select(j == 0, (c, c2), (ZERO, ZERO))
    segments_relate(change, pair, *piece(0, pair.longer, split, j), *starts)
    for n in pair.length, pair.longer:
        for k in 0, j, end, count:
            place_segment(n, split, k)
    empty_segment(pair.a, pair.b, j * split, minimum(j * split + split, pair.length), starts[0])
    empty_segment(pair.a, pair.b, 0, 0, c)
    total(rows[1], 0, 1)
    codes.zero_has_a_code(format)
    codes.codes_fit(0, format)
    unfold(text.blocked, total, total)


def compared(change: Any, sides: tuple[Any, ...], c: Any, c2: Any, split: Any, i: Any = 0) -> Steps:
    """The core's x for the first operands and c, and for the changed ones, are so related."""
    a, b, a2, b2 = sides
    pair = Pair(a.side, b.side, a2.side, b2.side, a.length, a2.length, 0, i)
    given(a.length == b.length, a2.length == b2.length, is_comparable(pair))
    # That elements are values of their formats is no premise: it is shown below.
    do_fit = all_of(exact.holds_its_format(x.side, x.length) for x in sides)
    given(implies(do_fit, change.is_made(pair)))
    given(fits(meaning(c), text.accumulator_format(a.format, b.format)))
    given(change.relation.holds(meaning(c), meaning(c2)))
    old, new = blocked_dot(a, b, c, split), blocked_dot(a2, b2, c2, split)
    yield change.relation.holds(meaning(old), meaning(new))
    results_relate(change, pair, meaning(c), meaning(c2), split)
    for x in sides:
        exact.elements_fit(x)


@lemma("blocked-order")
def order_in_a_run(
    a: Operand, b: Operand, a2: Operand, b2: Operand, c: Value, split: Split, i: Int
) -> Steps:
    yield from compared(EXCHANGE, (a, b, a2, b2), c, c, split, i)


@lemma("blocked-padding")
def trailing_zeros(
    a: Operand, b: Operand, a2: Operand, b2: Operand, c: Value, split: Split
) -> Steps:
    yield from compared(COPY, (a, b, a2, b2), c, c, split)


@lemma("blocked-by-value")
def other_formats(
    a: Operand, b: Operand, a2: Operand, b2: Operand, c: Value, split: Split
) -> Steps:
    given(a.length == a2.length)
    yield from compared(COPY, (a, b, a2, b2), c, c, split)


@lemma("blocked-symmetric")
def negated(
    a: Operand, b: Operand, a2: Operand, b2: Operand, c: Value, c2: Value, split: Split
) -> Steps:
    yield from compared(NEGATION, (a, b, a2, b2), c, c2, split)


@lemma("blocked-monotonic")
def risen(
    a: Operand, b: Operand, a2: Operand, b2: Operand, c: Value, c2: Value, split: Split, i: Int
) -> Steps:
    yield from compared(RISE, (a, b, a2, b2), c, c2, split, i)


@row
def are_same(old: Nums, new: Nums, j: Int) -> Truth:
    return old[j] == new[j]


@lemma("blocked-chain")
def chain_in_parts(whole: Nums, part: Nums, c: Num, format: Fmt, skipped: Int, stop: Int) -> Steps:
    given(skipped >= 0, stop >= 0, every(are_same(moved(whole, skipped), part), 0, stop))
    first = chain(whole, c, format, 0, skipped)
    yield chain(whole, c, format, 0, skipped + stop) == chain(part, first, format, 0, stop)
    induction("stop", None)
    unfold(every, chain)


@lemma("blocked-chain")
def segment_in_parts(a: Side, b: Side, middle: Int, stop: Int, c: Num) -> Steps:
    length, format = (
        text.block_length(a.format, b.format),
        text.accumulator_format(a.format, b.format),
    )
    given(middle >= 0, middle <= stop, is_aligned(middle, length))
    yield segment(a, b, 0, stop, c) == segment(a, b, middle, stop, segment(a, b, 0, middle, c))
    whole, skipped = blocks(a, b, 0, stop), piece_count(0, middle, length)
    for start, end, before in (0, middle, 0), (middle, stop, skipped):
        part, count = blocks(a, b, start, end), piece_count(start, end, length)
        chain_in_parts(whole, part, c, format, before, count)
        sums.any_index(are_same(moved(whole, before), part), 0, count)
    unfold(segment, chain)


@lemma("blocked-chain")
def two_calls(
    a: Operand, b: Operand, a1: Operand, b1: Operand, a2: Operand, b2: Operand, c: Value
) -> Steps:
    cut, whole = a1.length, (a.side, b.side)
    first = Pair(a1.side, b1.side, *whole, cut, cut, 0, 0)
    second = Pair(a2.side, b2.side, *whole, a2.length, a2.length, cut, 0)
    given(*(is_comparable(pair) & COPY.is_made(pair) for pair in (first, second)))
    given(a.length == cut + a2.length, a.length == b.length, a2.length == b2.length)
    given(is_aligned(cut, text.block_length(a.format, b.format)), fits(meaning(c), BINARY32))
    given(
        text.accumulator_format(a.format, b.format) == BINARY32,
        no(text.are_integers(a1.format, b1.format)),
    )
    attributes = text.Attributes(text.PROFILES.admit("blocked"), BINARY32, RNE, False, 0)
    handed = decode(operation.plain_element(a1, b1, attributes, c), BINARY32)
    yield meaning(blocked_dot(a, b, c, 0)) == meaning(blocked_dot(a2, b2, handed, 0))
    segment_in_parts(*whole, cut, a.length, meaning(c))
    segments_relate(COPY, first, 0, cut, meaning(c), meaning(c))
    segments_relate(COPY, second, 0, a2.length, meaning(handed), meaning(handed))
    count = piece_count(0, cut, text.block_length(a1.format, b1.format))
    chain_fits(blocks(a1.side, b1.side, 0, cut), meaning(c), BINARY32, count)
    unfold(text.blocked, segment)
