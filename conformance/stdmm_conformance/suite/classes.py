"""The conformance classes of clause 13, and which questions belong to each."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from stdmm import STANDARD_VERSION
from stdmm.core.operation import PROFILES
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.versions import version_key

_EIGHT_BIT, _MX = ("e4m3", "e5m2"), ("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4")

UNIT_PAIRS = {
    "unit-16": (("bfloat16", "bfloat16"), ("binary16", "binary16")),
    "unit-8": tuple((a, b) for a in _EIGHT_BIT for b in _EIGHT_BIT),
    "unit-mx": tuple((a, b) for a in _MX for b in _MX),
    "unit-nvfp4": (("nvfp4", "nvfp4"),),
}
LIBRARY_PAIRS = (*UNIT_PAIRS["unit-16"], *UNIT_PAIRS["unit-8"], ("binary32", "binary32"))
LIBRARY_RESULTS = ("binary32", "bfloat16", "binary16")


class ConformanceClass(NamedTuple):
    """A set of requests, and the version of the standard that named it."""

    since: str
    holds: Callable[[Question], bool]


def _is_plain_product(question: Question, profile: str) -> bool:
    """Whether it has `rne` without saturation, and only binary32 beside its operands."""
    if question.operation != "matmul" or question.profile != profile:
        return False
    inputs = question.inputs.items()
    others = (x for name, x in inputs if name not in ("a", "b", "a_scales", "b_scales"))
    return (
        question.attributes["rounding"] == "rne"
        and not question.attributes["saturate"]
        and all(x.format.name == "binary32" for x in others)
    )


def _in_unit(pairs: tuple[tuple[str, str], ...], question: Question) -> bool:
    return (
        _is_plain_product(question, "blocked")
        and question.destination == "binary32"
        and question.operands in pairs
        and question.options <= {"c"}
    )


def _in_library(profile: str, question: Question) -> bool:
    return (
        _is_plain_product(question, profile)
        and question.destination in LIBRARY_RESULTS
        and question.operands in LIBRARY_PAIRS
    )


CLASSES = {
    **{name: ConformanceClass("1.0", partial(_in_unit, x)) for name, x in UNIT_PAIRS.items()},
    **{f"library-{x}": ConformanceClass("1.0", partial(_in_library, x)) for x in PROFILES},
}


def is_in_class(name: str, standard: str, question: Question) -> bool:
    """Whether this version of the standard has the class, and it covers the question."""
    found = CLASSES[name]
    return version_key(found.since) <= version_key(standard) and found.holds(question)


def classes_of(question: Question, standard: str = STANDARD_VERSION) -> tuple[str, ...]:
    """The classes that cover this question, of those that this version of the standard has."""
    return tuple(name for name in CLASSES if is_in_class(name, standard, question))
