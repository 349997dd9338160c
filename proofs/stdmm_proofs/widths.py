"""The accumulator widths that follow from the theorem exact-width."""

from stdmm_proofs.clauses.table import ENTRIES, TWO


def accumulator_width(a: str, b: str, length: int) -> int:
    """The two's complement bits that hold every partial sum of this many finite products."""
    x, y = ENTRIES[a], ENTRIES[b]
    return int(length * x.most * y.most / TWO ** (x.finest + y.finest)).bit_length() + 1
