"""What the standard promises of every product: order, trailing padding and the batch."""

import hostile
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from naive.formats import OPERANDS
from naive_bridge import assert_same_bits, raw

import stdmm

quickly = settings(max_examples=40, derandomize=True, database=None, deadline=None)
seeds = st.integers(0, 2**32)
formats = st.sampled_from(OPERANDS)
profiles = st.sampled_from(["exact", "blocked"])


def case(seed, a_format, b_format, **options):
    """Encodings of A and B, a function that multiplies such, and a generator."""
    rows, columns = hostile.operands(hostile.seeded(seed), a_format, b_format)
    a, b = (raw(lines[0].format, [line.codes for line in lines]) for lines in (rows, columns))

    def product(a, b):
        return stdmm.matmul(
            a, b, a_format=a_format, b_format=b_format, engine="reference", **options
        )

    return a, b.T, product, np.random.default_rng(seed)


@quickly
@given(seeds, formats, formats)
def test_exact_is_free_of_order(seed, a_format, b_format):
    a, b, product, rng = case(seed, a_format, b_format, out_format="binary64")
    order = rng.permutation(len(b))
    assert_same_bits(product(a[:, order], b[order]), product(a, b))


@quickly
@given(seeds, st.sampled_from([("tf32", 8), ("bfloat16", 16), ("binary16", 16), ("e5m2", 32)]))
def test_blocked_is_free_of_order_within_a_block(seed, format_and_length):
    name, length = format_and_length
    a, b, product, rng = case(seed, name, name, arithmetic="blocked")
    order = np.argsort(np.arange(len(b)) // length + rng.random(len(b)))
    assert_same_bits(product(a[:, order], b[order]), product(a, b))


@quickly
@given(seeds, formats, formats, profiles, st.integers(1, 70), st.sampled_from([None, 32]))
def test_trailing_zeros_change_nothing(seed, a_format, b_format, profile, zeros, split):
    a, b, product, _ = case(seed, a_format, b_format, arithmetic=profile, split=split)
    padded = np.pad(a, ((0, 0), (0, zeros))), np.pad(b, ((0, zeros), (0, 0)))
    assert_same_bits(product(*padded), product(a, b))


@quickly
@given(seeds, formats, formats, profiles)
def test_an_element_is_the_same_alone_and_in_a_batch(seed, a_format, b_format, profile):
    a, b, product, _ = case(seed, a_format, b_format, arithmetic=profile)
    batch = product(np.stack([a[::-1, ::-1], a]), b)
    for i, j in np.ndindex(2, 2):
        assert_same_bits(product(a[i], b[:, j]), batch[1, i, j, ...])
