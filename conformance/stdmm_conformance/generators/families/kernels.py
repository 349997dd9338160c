"""Shapes crossed with options and attributes, as a library's choice of kernel is.

Every usual pair of formats meets the same list in both profiles, and the others a shorter one.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, cycle, islice, product
from typing import NamedTuple

from stdmm.core.formats import BINARY32
from stdmm.core.operation import is_integer_pair
from stdmm.core.rounding import MODES
from stdmm.core.scaling import NVFP4
from stdmm_conformance.generators.families.dimensions import rationed, requirements_of
from stdmm_conformance.generators.families.sums import GEMM
from stdmm_conformance.generators.hard import integers, sizes
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    in_both_profiles,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.pairs import ALL_PAIRS, COMMONEST, USUAL, USUAL_INTEGERS
from stdmm_conformance.operations.hostile import tensor_scales
from stdmm_conformance.operations.question import Kind, Question
from stdmm_conformance.operations.registry import Size
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_SIZES = (
    *((133, 9, 35), (9, 133, 35), (131, 133, 2), (67, 2, 300), (2, 67, 300), (16, 8, 256)),
    *((13, 3, 600), (1, 13, 2100), (2, 1, 9000), (1, 1, 600), (13, 11, 75), (13, 1, 20)),
    *((1, 13, 20), (5, 13, 7), (14, 7, 256), (3, 7, 1024), (16, 16, 43)),
)
_LIBRARY_SIZES = ((270, 1, 192), (1, 270, 192), (67, 35, 37), (32, 32, 64), (128, 64, 1))
_MIXES = (
    *("", "c", "split", "c split-32 alpha-n beta bias-m narrow", "split-96 alpha-m bias-n tensor"),
    *(
        "alpha-mn beta bias-mn narrow tensor",
        "mode narrow",
        "mode saturate c split alpha-1 bias-mn byte",
    ),
    *("c split alpha-1 beta=0 bias-mn", "alpha=-1 beta=1 bias-mn"),
)
"""The options of a request. `narrow` and `byte` are results, and `mode` is any mode but `rne`."""
_GEMM_MIXES = ("", "alpha-1 beta bias-mn")
_OPTIONS = ("c", "split", "alpha-1", "bias-mn", "beta bias-n", "narrow", "mode", "saturate", "byte")
_VARIANTS = (
    *("alpha-m", "alpha-n", "alpha-mn", "alpha=0", "alpha=1", "alpha=-1"),
    *("bias-1", "bias-m", "beta=0 bias-mn", "beta=1 bias-n", "beta=-1 bias-mn", "beta", "beta=0"),
    *(
        "alpha=inf",
        "alpha=nan",
        "beta=-inf bias-mn",
        "alpha=3 beta=3 bias-mn",
        "alpha=4 beta=0.25 bias-n",
    ),
    *("c-1", "c-m", "c-n", "split=4096", f"split={2**31 - 32}"),
)
_PARTNERS = ("", "c", "split-32", "narrow", "mode saturate byte", "c split-96 mode")
_FEWER = (
    *(((13, 3, 330), f"split-{length}") for length in (32, 64, 96, 160)),
    *(((133, 2, 70), "c"), ((2, 133, 70), "c split"), ((19, 18, 135), ""), ((1, 13, 1100), "c")),
    *(((13, 3, 135), mix) for mix in _MIXES[3:]),
)
_TURNS = {
    "narrow": ("bfloat16", "binary16"),
    "byte": ("e5m2", "e4m3", "binary16", "binary64"),
    "mode": MODES[1:],
}


class _Plan(NamedTuple):
    size: Size
    options: frozenset[str]
    out: str | None
    mode: str


def _planned(requests: list[tuple[Size, str]]) -> Iterator[_Plan]:
    """The values of `_TURNS` take turns, from a start that differs from mix to mix."""
    mixes = enumerate(dict.fromkeys(mix for _, mix in requests))
    turns = {
        (mix, name): islice(cycle(x), n, None) for n, mix in mixes for name, x in _TURNS.items()
    }
    for size, mix in requests:
        taken = {name: next(turns[mix, name]) for name in _TURNS if name in mix.split()}
        options = frozenset(y for x in mix.split() for y in (x, re.split("[-=]", x)[0]))
        yield _Plan(size, options, taken.get("narrow", taken.get("byte")), taken.get("mode", "rne"))


def _question(stream: Stream, setting: Setting, plan: _Plan, is_gemm: bool) -> Question:
    size, options = plan.size, plan.options
    if is_integer_pair(*setting.pair.formats):
        corner = min(size[0], 7), min(size[1], 5), size[2]
        tile = integers.mixed(stream, setting, corner, "c" in options)
        if options - {"c", "saturate"} - {x for x in options if x.startswith("split")}:
            tile = with_attributes(tile, out_format=setting.result.name)
        question = sizes.tiled(
            sizes.with_options(stream, setting, tile, options - {"c"}, False), *size[:2]
        )
    else:
        question = sizes.mixed(stream, setting, size, options, is_gemm)
    sides = zip("ab", setting.pair.scaled, strict=True)
    names = [f"{x}_tensor_scale" for x, y in sides if y == NVFP4 and "tensor" in options]
    inputs = tensor_scales(stream, Kind("", {}, dict.fromkeys(names, BINARY32)))
    for side, x in ((side, question.inputs[side]) for side in "ab"):
        # A packed tensor has no recipe.
        if "c" in options and x.format.bits == 4 and x.codes.size < 300:
            inputs[side] = replace(x, packed_axis=int(side == "a"))
    question = with_attributes(question, rounding=plan.mode, saturate="saturate" in options)
    return with_inputs(question, **inputs)


def _tier(label: str, settings: list[Setting], requests: list[tuple[Size, str]]) -> Iterator[Case]:
    for (number, plan), given in product(enumerate(_planned(requests)), settings):
        setting = replace(given, out=plan.out or given.out)
        question = _question(
            Stream(f"kernels/{label}/{number}"), setting, plan, label.startswith("gemm")
        )
        question = rationed(question, ["gemm-exact-binary64"], 3000 if label == "gemm" else 1000)
        name = f"{label}/{number}/{'x'.join(map(str, plan.size))}/{setting.name}"
        yield answered(name, requirements_of(setting, question), "One kernel is wrong.", question)


def cases() -> Iterator[Case]:
    """Every product holds each kind of hard row that it has room for."""
    yield from _tier("shapes", in_both_profiles(COMMONEST), [*product(_SIZES, _MIXES)])
    plain = in_both_profiles(x for x in USUAL if not any(x.scaled) and x.name != "tf32")
    yield from _tier("library", plain, [*product(_LIBRARY_SIZES, _MIXES)])
    gemm = [*product(_SIZES + _LIBRARY_SIZES, _GEMM_MIXES)]
    yield from _tier("gemm", [x for x in GEMM if x.result.bits == 16], gemm)
    yield from _tier("gemm", [x for x in GEMM if x.result.bits > 16], [x for x in gemm if x[1]])
    few = [" ".join(x) for count in (1, 2) for x in combinations(_OPTIONS, count)]
    yield from _tier("options", in_both_profiles(COMMONEST), [((13, 3, 75), mix) for mix in few])
    varied = [((13, 3, 105), " ".join(mix)) for mix in product(_VARIANTS, _PARTNERS)]
    yield from _tier("variants", plain, varied)
    factors = [x for x in _VARIANTS if x.startswith(("alpha=", "beta"))]
    yield from _tier("gemm-variants", GEMM, [*product(((13, 3, 20), (3, 13, 7)), factors)])
    others = [x for x in (*ALL_PAIRS, *USUAL_INTEGERS) if x not in COMMONEST]
    yield from _tier("others", in_both_profiles(others), [*_FEWER])
