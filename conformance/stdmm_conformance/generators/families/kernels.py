"""Ranges of M, N and K crossed with formats and options, as a library's choice of kernel is."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from stdmm.core.formats import BINARY32, FLOATING_RESULTS
from stdmm.core.operation import PROFILES, is_integer_pair
from stdmm.core.rounding import MODES
from stdmm.core.scaling import NVFP4
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard import integers, sizes
from stdmm_conformance.generators.hard.parts import Setting, answered, with_attributes, with_inputs
from stdmm_conformance.generators.pairs import ALL_PAIRS, IN_CLASSES
from stdmm_conformance.operations.hostile import tensor_scales
from stdmm_conformance.operations.question import Kind, Question
from stdmm_conformance.operations.registry import Size
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import LIBRARY_RESULTS

SINCE = "1.1"

_FAULT = "One shape's kernel is wrong."
_MOST_PRODUCTS = 100_000
# Each range has sizes that no tile divides, and then sizes that the usual ones do.
_LINES = (
    ((1,), (1,)),
    ((2, 3, 5, 6, 7), (2, 4, 8)),
    ((17, 19, 22, 27, 35, 37), (16, 16, 32)),
    ((67, 71, 77, 83, 99, 133), (64, 64, 128)),
)
_DEPTHS = (
    ((1, 2, 3, 6, 7, 11, 14, 19, 22, 27), (4, 8, 16)),
    ((35, 46, 55, 70, 83, 101, 122), (32, 64, 96, 128)),
    ((139, 166, 203, 270, 305, 343), (192, 256, 320)),
    ((390, 454, 531, 645, 779, 1070), (512, 640, 768, 1024)),
)
_EITHER = (False, True)
_SHAPE = {"m": _LINES, "n": _LINES, "k": _DEPTHS, "aligned": ("", "", "mn", "mnk", "k")}
_FACTORS = {
    "alpha": ("", "alpha-1", "alpha-m", "alpha-n", "alpha-mn"),
    "beta": ("", "beta"),
    "bias": ("", "bias-m", "bias-n", "bias-mn"),
}
_ADDEND, _SPLIT = {"c": ("", "c")}, {"split": ("", "split")}
_COMMON = ("bfloat16", "binary16", "e4m3", "binary32")
_INTEGERS = ("int8", "uint8", "uint8+int8", "int8+uint8", "int4", "uint4", "uint4+int8")

_Row = dict[str, Any]


def _of(operands: str, profile: str, factors: _Row, *groups: str, **fixed: Any) -> Iterator[_Row]:
    label = f"{operands}/{profile}/{'+'.join(factors)}"
    for row in covering(label, factors, *groups, pairs=fixed.pop("pairs", False)):
        yield {"operands": operands, "profile": profile, **fixed, **row}


def _in_units() -> Iterator[_Row]:
    """With no option but c. In `exact` no order of K can show, so fewer shapes are enough."""
    factors = _SHAPE | _ADDEND
    for name in _COMMON:
        yield from _of(name, "blocked", factors, "m n k", "m n c", "m k c", "n k c", "aligned k c")
        yield from _of(name, "exact", factors, "m n", "m c", "m k", "n k", "aligned k")
    for profile in PROFILES:
        yield from _of("int8", profile, factors, "m n c", "m k", "n k", "aligned k")
    for name in ("binary64", "e5m2", "tf32", "mxfp8-e4m3", "mxfp8-e5m2", "mxfp4", "nvfp4"):
        yield from _of(name, "blocked", factors, "m n c", "m k", "n k", "aligned k")
        yield from _of(name, "exact", factors, "m n", "k c")
    for name in ("e4m3+e5m2", "e5m2+e4m3"):
        yield from _of(name, "blocked", factors, "m n c", "m k", "n k", "aligned k")


def _in_libraries() -> Iterator[_Row]:
    factors = _SHAPE | _ADDEND | _SPLIT | _FACTORS | {"out": LIBRARY_RESULTS}
    for name, profile in product((*_COMMON, "e5m2"), PROFILES):
        groups = ("m n c", "k split out", "alpha bias") if name in _COMMON else ()
        yield from _of(name, profile, factors, *groups, pairs=True)
    factors = _SHAPE | _FACTORS | {"alpha": ("", "alpha-1", "alpha-1")}
    for name, profile in product(("binary64", "binary32", "bfloat16", "binary16"), PROFILES):
        yield from _of(name, profile, factors, "m n", "alpha bias", out=name, is_gemm=True)


def _further() -> Iterator[_Row]:
    """Every other pair of formats, and every attribute."""
    attributes = {"rounding": ("rne", *MODES), "saturate": _EITHER, "is_gemm": _EITHER}
    attributes["out"] = (None, None, None, *(format.name for format in FLOATING_RESULTS))
    factors: _Row = _SHAPE | _ADDEND | _SPLIT | _FACTORS | attributes
    factors |= {"tensor": ("", "a", "b", "ab"), "packed": _EITHER, "profile": PROFILES}
    usual = [pair.name for pair in IN_CLASSES] + ["binary64", "tf32"]
    others = [pair.name for pair in ALL_PAIRS if pair.name not in usual]
    for names, each in ((usual, ("k split", "rounding", "m", "n")), (others, ("c",))):
        groups = (f"operands profile {group}" for group in each)
        yield from covering("further", {"operands": names, **factors}, *groups, pairs=False)
    factors = {**factors, "operands": _INTEGERS, "out": (None, None, "binary32", "bfloat16")}
    groups = (f"operands profile {group}" for group in ("c saturate", "m", "n", "k", "out"))
    yield from covering("integers", factors, *groups, pairs=False)


def _size(stream: Stream, row: Mapping[str, Any]) -> Size:
    """Sizes in the row's ranges. Where they are too costly together, K comes from a lower one."""
    lines = [row[axis][axis in row["aligned"]] for axis in "mn"]
    ranges = _DEPTHS[: _DEPTHS.index(row["k"]) + 1][::-1]
    for depths in (x["k" in row["aligned"]] for x in ranges):
        if fitting := [x for x in product(*lines, depths) if x[0] * x[1] * x[2] <= _MOST_PRODUCTS]:
            rows, columns, length = stream.choice(fitting)
            return rows, columns, length
    raise AssertionError("the shortest K always fits")


def _question(stream: Stream, setting: Setting, size: Size, row: Mapping[str, Any]) -> Question:
    given = [row[name] for name in ("c", "split", *_FACTORS) if row.get(name)]
    options = {*given, *(x.split("-")[0] for x in given)}
    sides = zip("ab", setting.pair.scaled, strict=True)
    scaled = [x for x, format in sides if format == NVFP4 and x in row.get("tensor", "")]
    is_gemm = row.get("is_gemm", False) and setting.out is not None
    if is_integer_pair(*setting.pair.formats):
        tile = integers.mixed(
            stream, setting, (min(size[0], 7), min(size[1], 5), size[2]), "c" in options
        )
        if setting.out:
            tile = with_attributes(tile, out_format=setting.out)
            tile = sizes.with_options(stream, setting, tile, options - {"c"}, is_gemm)
        question = sizes.tiled(tile, *size[:2])
    else:
        question = sizes.mixed(stream, setting, size, options - {"c" if scaled else ""}, is_gemm)
    inputs = tensor_scales(stream, Kind("", {}, {f"{x}_tensor_scale": BINARY32 for x in scaled}))
    for side, x in ((side, question.inputs[side]) for side in "ab"):
        # A packed tensor has no recipe.
        if row.get("packed") and x.format.bits == 4 and x.codes.size < 700:
            inputs[side] = replace(x, packed_axis=int(side == "a"))
    attributes = {name: row[name] for name in ("rounding", "saturate") if name in row}
    return with_inputs(with_attributes(question, **attributes), **inputs)


def cases() -> Iterator[Case]:
    """Every product holds each kind of hard row that it has room for."""
    for part, rows in (("unit", _in_units), ("library", _in_libraries), ("further", _further)):
        for number, row in enumerate(rows()):
            setting = Setting.of(row["operands"], row["profile"], row.get("out"))
            stream = Stream(f"kernels/{part}/{number}")
            size = _size(stream, row)
            question = _question(stream, setting, size, row)
            tested = "OP-ELEMENT BLK-ORDER" + " BLK-SPLIT" * ("split" in question.attributes)
            tested = requirements_for(tested, setting.pair, setting.profile)
            if is_integer_pair(*setting.pair.formats):
                tested = "OP-ELEMENT INT-SUM" + " INT-SATURATE" * row.get("saturate", False)
            name = f"{part}/{number}/{'x'.join(map(str, size))}/{setting.name}"
            yield answered(name, tested, _FAULT, question)
