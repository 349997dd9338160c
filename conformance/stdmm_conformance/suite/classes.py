"""The conformance classes of clause 13, and which questions belong to each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from stdmm import STANDARD_VERSION
from stdmm.core.operation import PROFILES
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.versions import version_key

Operands = tuple[tuple[str, ...], ...]

# A class never changes, so it holds no request with a name that is added later.
_ATTRIBUTES = (
    *("profile", "out_format", "rounding", "saturate"),
    *("a_scaled", "b_scaled", "scaled", "scale_rule"),
)
_OPERANDS = ("a", "a_scales", "b", "b_scales", "x", "y", "z")
_LAST_FAMILY_MEMBERS = "1.1"


@dataclass(frozen=True)
class Requests:
    """A set of requests, all under `rne` and the default scale rule."""

    operation: str
    """An operation, or a family of them."""
    profile: str | None
    operands: Operands
    """Each choice of a format for every operand."""
    results: tuple[str, ...]
    optional: Mapping[str, str] = field(default_factory=dict)
    """The format of each input that may be given or left out."""
    single: tuple[str, ...] = ()
    """Those of them that are one value for the whole operation."""
    free: tuple[str, ...] = ()
    """The attributes, of `split` and `saturate`, that may be set."""

    def __call__(self, question: Question) -> bool:
        """Whether the question is one of them."""
        attributes, record = question.attributes, question.record
        kin = record.kin if record.since == _LAST_FAMILY_MEMBERS else record.name
        if (kin, question.profile) != (self.operation, self.profile):
            return False
        given = {name: question.inputs[name] for name in self.optional if name in question.inputs}
        return (
            question.operands in self.operands
            and question.destination in self.results
            and attributes.get("rounding", "rne") == "rne"
            and attributes.get("scale_rule", "floor") == "floor"
            and question.options <= {*self.optional, *self.free}
            and attributes.keys() <= {*_ATTRIBUTES, *self.free}
            and question.inputs.keys() <= {*_OPERANDS, *self.optional}
            and all(x.format.name == self.optional[name] for name, x in given.items())
            and all(x.codes.size == 1 for name, x in given.items() if name in self.single)
        )


class ConformanceClass(NamedTuple):
    """A set of requests, and the version of the standard that named it."""

    since: str
    holds: Callable[[Question], bool]


def _alike(*formats: str) -> Operands:
    return tuple((name, name) for name in formats)


def _mixed(*formats: str) -> Operands:
    return tuple(product(formats, repeat=2))


def _unit(operands: Operands, accumulator: str = "binary32") -> Requests:
    return Requests("matmul", "blocked", operands, (accumulator,), {"c": accumulator})


def _gemm(profile: str, format: str) -> Requests:
    factor = "binary64" if format == "binary64" else "binary32"
    optional = {"alpha": factor, "beta": factor, "bias": format}
    return Requests("matmul", profile, _alike(format), (format,), optional, ("alpha", "beta"))


def _quantizer(format: str) -> Requests:
    optional = {"tensor_scale": "binary32"} if format == "nvfp4" else {}
    return Requests("quantize", None, (("binary32",), ("bfloat16",)), (format,), optional)


def _functions(format: str) -> Requests:
    return Requests("functions", None, tuple((format,) * n for n in (1, 2, 3)), (format,))


def _rows(format: str) -> Requests:
    others = {"weight": format, "bias": format, "eps": "binary32"}
    return Requests("rows", None, ((format,),), (format,), others)


_16_BIT, _8_BIT = _alike("bfloat16", "binary16"), _mixed("e4m3", "e5m2")
LIBRARY_RESULTS = ("binary32", "bfloat16", "binary16")
_LIBRARY = Requests(
    "matmul",
    None,
    (*_16_BIT, *_8_BIT, *_alike("binary32")),
    LIBRARY_RESULTS,
    dict.fromkeys(("c", "alpha", "beta", "bias"), "binary32"),
    free=("split",),
)
_SOURCES = tuple((name,) for name in LIBRARY_RESULTS)

TABLE: dict[str, dict[str, Requests]] = {
    "1.0": {
        "unit-16": _unit(_16_BIT),
        "unit-8": _unit(_8_BIT),
        "unit-mx": _unit(_mixed("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4")),
        "unit-nvfp4": _unit(_alike("nvfp4")),
        **{f"library-{x}": replace(_LIBRARY, profile=x) for x in PROFILES},
    },
    "1.1": {
        **{f"unit-{x}": _unit(_alike(x)) for x in ("bfloat16", "binary16", "e4m3")},
        "unit-int8": _unit(_mixed("int8", "uint8"), "int32"),
        **{
            f"gemm-{profile}-{x}": _gemm(profile, x)
            for profile in PROFILES
            for x in ("binary64", "binary32", "bfloat16", "binary16")
        },
        "convert-8": Requests("convert", None, _SOURCES, ("e4m3", "e5m2"), free=("saturate",)),
        **{f"quantize-{x}": _quantizer(x) for x in ("mxfp4", "mxfp8-e4m3", "mxfp8-e5m2", "nvfp4")},
        **{f"functions-{x}": _functions(x) for x in LIBRARY_RESULTS},
        **{f"rows-{x}": _rows(x) for x in LIBRARY_RESULTS},
    },
}
"""The classes that each version of the standard added. Clause 13 is typeset from this."""

REQUESTS = {name: requests for added in TABLE.values() for name, requests in added.items()}
CLASSES = {name: ConformanceClass(since, x) for since in TABLE for name, x in TABLE[since].items()}


def is_in_class(name: str, standard: str, question: Question) -> bool:
    """Whether this version of the standard has the class, and it covers the question."""
    found = CLASSES[name]
    return version_key(found.since) <= version_key(standard) and found.holds(question)


def classes_of(question: Question, standard: str = STANDARD_VERSION) -> tuple[str, ...]:
    """The classes that cover this question, of those that this version of the standard has."""
    return tuple(name for name in CLASSES if is_in_class(name, standard, question))
