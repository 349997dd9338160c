"""What the rationale says of instructions that are longer than a block, and of sparse ones."""

import numpy as np
import pytest

import stdmm

C = np.float32(2**24)


def two_ones(length):
    a = np.zeros((1, length), np.float32)
    a[0, [0, length // 2]] = 1
    return a, np.ones((length, 1), np.float32)


def narrow(*arrays):
    return [stdmm.convert(x, "bfloat16") for x in arrays]


@pytest.mark.parametrize(("format", "one", "size"), [("mxfp4", 0x7F, 32), ("nvfp4", 0x38, 16)])
def test_64_products_of_4_bits_are_two_blocks(format, one, size):
    a, b = (stdmm.convert(x, "e2m1") for x in two_ones(64))
    scales = np.full((1, 64 // size), one, np.uint8)
    a, b = stdmm.BlockScaled(a, scales, format), stdmm.BlockScaled(b, scales.T, format, axis=0)
    assert stdmm.matmul(a, b, C, arithmetic="blocked").item() == 2**24
    assert stdmm.matmul(a, b, C, arithmetic="nvidia-blackwell").item() == 2**24 + 2


def test_a_sparse_instruction_keeps_the_blocks_of_the_dense_indices():
    a, b = narrow(*two_ones(32))
    stored = np.arange(32) % 4 < 2
    assert stdmm.matmul(a, b, C, arithmetic="blocked").item() == 2**24
    assert stdmm.matmul(a[:, stored], b[stored], C, arithmetic="blocked").item() == 2**24 + 2


@pytest.mark.parametrize("profile", ["exact", "blocked"])
def test_an_element_that_meets_a_zero_matters_only_if_it_is_not_finite(profile):
    rng = np.random.default_rng(0)
    a, b = np.ldexp(rng.normal(size=(2, 64)), rng.integers(-20, 20, (2, 64)))
    stored = rng.permuted(np.tile([True, True, False, False], (16, 1)), axis=1).ravel()

    def with_skipped(x):
        return stdmm.matmul(*narrow(a * stored, np.where(stored, b, x)), arithmetic=profile)

    assert with_skipped(0) == with_skipped(b) == with_skipped(2.0**127)
    assert np.isnan(with_skipped(np.inf))
