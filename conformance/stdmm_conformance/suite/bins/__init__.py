"""Functional coverage: the situations that a class's cases have to reach, in named groups of bins.

A bin is filled by what a case's inputs are, and never by what its id or its generator says.
"""

from collections.abc import Iterator, Sequence

from stdmm_conformance.suite.bins import blocks, evaluation, products, rounding
from stdmm_conformance.suite.bins.group import Group
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import REQUESTS


def groups_of(name: str, cases: Sequence[Case]) -> Iterator[Group]:
    """Each group of bins that this class has, and how these cases of it fill them."""
    requests = REQUESTS[name]
    if requests.operation == "convert":
        yield from rounding.conversion(requests, cases)
    elif requests.operation == "quantize":
        yield from rounding.quantization(requests, cases)
    elif requests.operation == "functions":
        yield from evaluation.functions(requests, cases)
    elif requests.operation == "rows":
        yield from evaluation.rows(requests, cases)
    else:
        yield from products.groups(requests, cases, by_lane=not name.startswith("library"))
        if name.startswith("unit"):
            yield from blocks.groups(requests, cases)
        else:
            yield from products.of_libraries(requests, cases)
