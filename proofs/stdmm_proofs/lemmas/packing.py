"""Packing two 4-bit elements in a byte. It is NumPy code, so it is run on every input."""

from itertools import product

import numpy as np

from stdmm_proofs.logic.rules import Steps, core, lemma


@lemma("encoding-packing")
def packing() -> Steps:
    module, holds = core().source_module("arrays.packing"), True
    for name, length in product(("e2m1", "int4", "uint4"), range(5)):
        lines = np.array(list(product(range(16), repeat=length)), np.uint8, ndmin=2)
        padded = np.pad(lines, ((0, 0), (0, length % 2)))
        expected = padded[:, 0::2] + 16 * padded[:, 1::2]
        elements = module.Encoded(lines, core().formats.FORMATS[name]).typed()
        holds &= np.array_equal(module.pack(elements), expected)
        for spare in range(16 if length % 2 else 1):
            packed = expected.copy()
            packed[:, -1:] += 16 * spare
            unpacked = module.unpack(packed, name, length=length)
            holds &= np.array_equal(unpacked.view(np.uint8), lines)
    yield holds
