"""One list of random epilogues, which every usual pair of formats meets in both profiles."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from stdmm.core.formats import BINARY32, FLOATING_RESULTS, INTEGERS
from stdmm.core.operation import PROFILES
from stdmm.core.rounding import MODES
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.families.sums import GEMM
from stdmm_conformance.generators.hard import integers
from stdmm_conformance.generators.hard.epilogues import CHOICES, SCALARS, planned
from stdmm_conformance.generators.hard.factors import notable_factors
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    in_both_profiles,
    with_attributes,
)
from stdmm_conformance.generators.hard.sizes import tiled
from stdmm_conformance.generators.pairs import ALL_PAIRS, USUAL, USUAL_INTEGERS, Pair, named
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import LIBRARY_RESULTS

SINCE = "1.1"

_FAULT = "One mix of factors, bias and sum is mishandled."
_EITHER = (False, True)
_LIBRARY = CHOICES | {"out": LIBRARY_RESULTS, "split": _EITHER}
_GEMM = CHOICES | {"alpha": ("", *SCALARS), "c": [False], "is_gemm": [True]}
_FURTHER = _LIBRARY | {"out": [x.name for x in FLOATING_RESULTS], "rounding": MODES}
_FURTHER |= {"saturate": _EITHER, "alpha": ("", "", "", "any", "mn"), "beta": ("", "", "any")}
_BARE = _LIBRARY | {name: [""] for name in ("alpha", "beta", "bias", "tensor")}
_BARE |= {"rounding": MODES[1:], "length": [5], "region": ["middle"], "split": [False]}
_OTHER = ("binary64", "bfloat16", "binary16", "tf32", "e5m2", "e4m3")
_IN_OTHER_FORMATS = _LIBRARY | {f"{x}-format": _OTHER for x in ("alpha", "beta", "bias", "c")}
_IN_OTHER_FORMATS |= {
    "alpha": ("", "any", "mn"),
    "beta": ("", "any"),
    "bias": ("", "n", "mn", "mn"),
}
_SHAPED = _LIBRARY | {
    "shape": ((1, 1), (1, 21), (21, 1), (13, 11), (16, 16), (37, 70), (270, 3), (3, 270)),
    "alpha": ("", "any"),
    "beta": ["any"],
    "bias": ("n", "mn", "mn"),
    "length": [2],
    "region": ["middle"],
}
_SHORT_CUTS = ("zero", "one", "minus-one")
_TENSOR_SCALES = _LIBRARY | {
    "scale": [*notable_factors(BINARY32, BINARY32)],
    "tensor": ("a", "b", "ab"),
    "alpha": ("", "any"),
    "length": (0, 5, 5),
    "region": ("middle", "special"),
}


def _tier(
    label: str, settings: Sequence[Setting], choices: dict[str, Any], *groups: str
) -> Iterator[Case]:
    plans = enumerate(covering(label, choices, *groups, pairs=False))
    for (number, plan), given in product(plans, settings):
        is_double = plan.get("out") == "binary32" and given.result.bits == 64
        out = None if is_double else plan.get("out", given.out)
        setting = Setting(given.pair, given.profile, out)
        question = planned(Stream(f"{label}/{number}"), setting, plan)
        if "shape" in plan:
            corner = (slice(min(count, 3)) for count in plan["shape"])
            question = tiled(question.restricted(*corner), *plan["shape"])
        attributes = {name: plan[name] for name in ("rounding", "saturate") if name in plan}
        tested = requirements_for("OP-EPILOGUE RND-MODE", setting.pair, setting.profile)
        name = f"{label}/{number}/{setting.name}"
        yield answered(name, tested, _FAULT, with_attributes(question, **attributes))


def _into_int32() -> Iterator[Case]:
    pairs = [Pair(a.name, b.name) for a, b in product(INTEGERS, repeat=2)]
    for pair, profile, length, saturate in product(pairs, PROFILES, (2, 32, 75, 99), _EITHER):
        setting, label = Setting(pair, profile), f"int32/{length}{'-saturate' * saturate}"
        question = integers.medley(Stream(label), setting, 9, length, True)
        tested = f"INT-SUM {'INT-SATURATE' if saturate else 'INT-WRAP'}"
        question = with_attributes(question, saturate=saturate)
        question = with_attributes(question, split=32) if length > 96 else question
        yield answered(f"{label}/{setting.name}", tested, _FAULT, question)


def cases() -> Iterator[Case]:
    """A plan has one stream for all formats, so a fault that it shows in one shows in most."""
    usual, whole = in_both_profiles(USUAL), in_both_profiles(USUAL_INTEGERS)
    groups = ("alpha bias", "beta bias", "c alpha", "length bias", "region bias", "out alpha")
    yield from _tier("library", usual, _LIBRARY, "alpha beta", *groups, "length split c")
    yield from _tier("shapes", usual, _SHAPED | {"length": (0, 1)}, "shape length c")
    for name in ("alpha", "beta"):
        yield from _tier(f"{name}-shapes", usual, _SHAPED | {name: _SHORT_CUTS}, f"shape {name}")
    nvfp4 = in_both_profiles(named("nvfp4"))
    yield from _tier("tensor-scales", nvfp4, _TENSOR_SCALES, "scale tensor length")
    yield from _tier("gemm", GEMM, _GEMM, "alpha beta", *groups[:2])
    shaped = _SHAPED | {name: _GEMM[name] for name in ("c", "is_gemm")} | {"length": (0, 1)}
    shaped = {name: x for name, x in shaped.items() if name not in ("out", "split")}
    yield from _tier("gemm-shapes", GEMM, shaped, "shape length")
    yield from _tier("further", usual, _FURTHER, "out rounding", "rounding bias", "out saturate")
    yield from _tier("modes", usual + whole, _BARE, "out rounding c")
    own = ("c c-format", "bias bias-format", "alpha alpha-format")
    yield from _tier("formats", usual, _IN_OTHER_FORMATS, *own)
    others = in_both_profiles(x for x in ALL_PAIRS if x not in USUAL)
    yield from _tier("others", others, _FURTHER | {"out": _FURTHER["out"][:6]})
    yield from _tier("integers", whole, _FURTHER | {"c": [True, True, False]}, "rounding saturate")
    yield from _tier("scaled-integers", whole, _LIBRARY, "c alpha")
    yield from _into_int32()
