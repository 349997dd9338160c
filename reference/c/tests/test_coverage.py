"""libstdmm's counters against the suite's own bins, on the same stimulus."""

import os
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

from stdmm_conformance.kit.folder import UNIT_CLASSES
from stdmm_conformance.suite.bins import groups_of
from stdmm_conformance.suite.selection import select
from stdmm_conformance.suite.versions import load_suite

OF_WHOLE_MATRICES = ("bare shapes", "options by size")
RESULTS = 4000 * int(os.environ.get("STDMM_EFFORT", "1"))


@pytest.fixture(scope="module")
def library(library):
    library.c.stdmm_coverage_new.restype = c_void_p
    return library.c


def stimulus(name):
    """Some of the class's short cases, so that bins of every group stay empty."""
    cases = [x for x in select(classes=[name]).cases(load_suite()) if x.question.length("K") <= 70]
    cases = [
        x for x in cases if 0 < x.question.length("M") * x.question.length("N") <= RESULTS // 4
    ]
    if name == "unit-int8":  # The counters take an absent c as zero, from which integers borrow.
        cases = [x for x in cases if "c" in x.question.inputs]
    rng, chosen, results = np.random.default_rng(len(name)), [], 0
    for case in (cases[number] for number in rng.permutation(len(cases))):
        if (results := results + case.question.length("M") * case.question.length("N")) <= RESULTS:
            chosen.append(case)
    return chosen


def sample(library, coverage, question):
    shape = question.length("M"), question.length("N")
    codes = {name: x.codes.astype(np.uint32) for name, x in question.inputs.items()}
    lines = {name: np.ascontiguousarray(x.T) if name[0] == "b" else x for name, x in codes.items()}
    c, names = np.broadcast_to(codes.get("c", 0), shape), [x.encode() for x in question.operands]
    for i, j in np.ndindex(shape):
        rows = zip(("a", "b", "a_scales", "b_scales"), (i, j, i, j), strict=True)
        arrays = (lines[x][row].tobytes() if x in lines else None for x, row in rows)
        rest = c_size_t(question.length("K")), c_uint32(c[i, j])
        assert library.stdmm_coverage_sample(coverage, *names, *arrays, *rest) == 0


@pytest.mark.parametrize("name", UNIT_CLASSES)
def test_the_same_bins_are_wanted_and_the_same_are_filled(library, name):
    coverage, cases = c_void_p(library.stdmm_coverage_new(name.encode())), stimulus(name)
    for case in cases:
        sample(library, coverage, case.question)
    counts, bin = {}, (c_char_p(), c_char_p(), c_uint64())
    while library.stdmm_coverage_bin(coverage, len(counts), *map(byref, bin)) == 0:
        key = bin[0].value.decode(), bin[1].value.decode()
        assert key not in counts
        counts[key] = bin[2].value
    library.stdmm_coverage_free(coverage)

    def empty(cases):
        groups = (x for x in groups_of(name, cases) if x.name not in OF_WHOLE_MATRICES)
        return {(group.name, str(bin)) for group in groups for bin in group.empty}

    assert counts.keys() == empty([])
    assert {key for key, count in counts.items() if not count} == empty(cases)
    assert 100 < len(empty(cases)) < len(counts) - 100
