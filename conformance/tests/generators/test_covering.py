"""Covering arrays, and the small hard cases that fill their rows."""

from itertools import combinations, product

import numpy as np
import pytest

from stdmm.core.formats import E4M3, E5M2
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.hard.edges import at_edges, near_edges
from stdmm_conformance.generators.hard.parts import Setting, inner_products
from stdmm_conformance.operations.splitmix import Stream


def test_every_pair_and_each_named_group_is_covered_in_few_rows():
    factors = {"a": "uvw", "b": "wxyz", "c": (0, 1), "d": range(5), "e": (None, 7)}
    rows = list(covering("test", factors, "a b c"))
    for group in ("abc", *combinations(factors, 2)):
        found = {tuple(row[name] for name in group) for row in rows}
        assert found == set(product(*(factors[name] for name in group)))
    assert 24 <= len(rows) <= 30


def test_the_edges_of_e4m3_are_its_ties_and_ends():
    assert near_edges(E4M3).tolist() == [
        *(1.5, 1.5625, 1.4375, 2, 1.9375),
        *(0, 2**-10, 3 * 2**-10, 2**-6 - 2**-10),
        *(432, 448, 464, 768),
    ]


@pytest.mark.parametrize("options", [(), ("c",), ("bias", "beta", "alpha"), ("alphas", "c")])
def test_a_product_lands_on_each_edge_and_just_beside_it(options):
    question = at_edges(Stream("test"), Setting.of("bfloat16", "exact", "e5m2"), options)
    ends = near_edges(E5M2)[5:]
    found = inner_products(question)
    assert found[5:13, 0].tolist() == ends.tolist() == (-found[18:26, 0]).tolist()
    assert np.all(found[:26, 1] >= found[:26, 0])
    assert np.count_nonzero(found[:26, 2] < found[:26, 0]) > 20
