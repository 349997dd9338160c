"""Size crossed with difficulty: libraries switch kernels by shape, and buffers wrap."""

from collections.abc import Iterator
from itertools import combinations, product

from stdmm.core.formats import BINARY32
from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.families.sums import GEMM
from stdmm_conformance.generators.hard.parts import Setting, answered, with_attributes, with_inputs
from stdmm_conformance.generators.hard.sizes import ROWS, mixed
from stdmm_conformance.generators.large import seeded_product
from stdmm_conformance.operations.drawing import ordinary
from stdmm_conformance.operations.hostile import tensor_scales
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.registry import Size
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

THIN = [(263, 1, 70), (1, 263, 70), (1100, 2, 18), (2, 1100, 18), (11, 2, 1100), (1, 11, 4300)]
LARGE = [(32, 32, 288), (131, 130, 17), (64, 64, 64), (3, 1, 66_000)]
MIDDLING = [(35, 37, 100), (67, 66, 17)]
_LARGEST = [(129, 130, 131), (260, 257, 16)]
_SMALL = (11, 5, 70)
_FAULT = "One shape's kernel is wrong."

_GEMM_OPTIONS, _LIBRARY_OPTIONS = ("alpha", "beta", "bias"), ("c", "alpha", "beta", "bias", "split")
_IN_UNITS = ("bfloat16", "binary16", "e4m3", "e5m2")
_IN_LIBRARIES = (*_IN_UNITS, "e4m3+e5m2", "e5m2+e4m3", "binary32", "binary64")
_SCALED = ("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4", "nvfp4")
_FURTHER = (
    *("e4m3+e5m2", "e5m2+e4m3", "mxfp8-e4m3+mxfp4", "tf32", "e4m3fnuz", "mxfp6-e2m3"),
    *("e4m3-binary32-128", "bfloat16+mxfp4"),
)

_Plan = tuple[Setting, Size, tuple[str, ...], int]
"""The last is the kind of the first row."""


def _subsets(options: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [x for count in range(len(options) + 1) for x in combinations(options, count)]


def _shapes(setting: Setting, options: tuple[str, ...], large: list[Size]) -> Iterator[_Plan]:
    """The bare product in every shape, and one with all its options in most."""
    yield from ((setting, size, (), 0) for size in THIN + large)
    yield from ((setting, size, options, 0) for size in THIN[::2] + THIN[-1:] + MIDDLING)
    # A single dot product has room for only one kind.
    yield from ((setting, (1, 1, 600), (), first) for first in range(4))
    if len(large) > 1:
        yield setting, (1, 1, 70_000), (), ROWS.index("ones")


def _plans() -> Iterator[_Plan]:
    options: tuple[str, ...]
    for setting in GEMM:
        yield from _shapes(setting, _GEMM_OPTIONS, LARGE)
        yield from ((setting, _SMALL, options, 0) for options in _subsets(_GEMM_OPTIONS))
    for profile in PROFILES:
        for name in _IN_UNITS:
            is_first = profile == "blocked" or name == "bfloat16"
            options = ("c",) if profile == "blocked" else _LIBRARY_OPTIONS
            yield from _shapes(Setting.of(name, profile), options, LARGE if is_first else LARGE[:1])
        for name in _FURTHER + (_SCALED if profile == "exact" else ()):
            yield Setting.of(name, profile), (11, 1, 4300), (), 0
    for name in (*_IN_UNITS, "binary32", "mxfp4"):
        for size in ((11, 1, 4300), (1, 2, 33_000), (2, 263, 70)):
            yield Setting.of(name), size, ("split",) if size[1] < 35 else _LIBRARY_OPTIONS, 0
    for setting in (
        x for x in GEMM if x.out == "binary32" or x.name == "bfloat16/blocked/bfloat16"
    ):
        yield from ((setting, size, (), 0) for size in _LARGEST)
    for name in _SCALED:
        yield from _shapes(Setting.of(name), ("c",), LARGE if name in _SCALED[::3] else LARGE[:1])
    for name, profile in product(_IN_LIBRARIES, PROFILES):
        # With an alpha it is no part of `unit-16`, whose blocks are counted.
        options = ("alpha",) * (name in _IN_UNITS[:2] and profile == "blocked")
        yield Setting.of(name, profile), (259, 37, 3), options, 0
        yield Setting.of(name, profile), (37, 259, 3), ("bias",), 0


def _tensor_scales() -> Iterator[Case]:
    fault = "The tensor scales are lost, or reach the bias, beside some shape of alpha."
    shapes = ((1, 1), (3, 1), (1, 2), (3, 2))
    for profile, sides, shape in product(PROFILES, ("a", "b", "ab"), shapes):
        name = f"tensor-scales/{sides}-{shape[0]}x{shape[1]}/nvfp4/{profile}"
        stream, options = Stream(name), {"a": (), "b": ("bias",), "ab": _LIBRARY_OPTIONS[2:]}[sides]
        question = mixed(stream, Setting.of("nvfp4", profile), (3, 2, 40), options)
        scales = tensor_scales(stream, Kind("", {}, {f"{x}_tensor_scale": BINARY32 for x in sides}))
        question = with_inputs(question, alpha=ordinary(stream, BINARY32, shape), **scales)
        yield answered(name, "SCL-TENSOR OP-EPILOGUE", fault, question)


def _odd_sizes() -> Iterator[Case]:
    """N has no exact reciprocal, K has a long tail, and the one segment is longer than K."""
    for name, profile in product(_IN_LIBRARIES, PROFILES):
        setting = Setting.of(name, profile)
        id = f"3x41x111/long-split/{setting.name}"
        stream = Stream(id)
        question = mixed(stream, setting, (3, 41, 111), ("c",))
        question = with_attributes(question, split=stream.choice([128, 4096]))
        tested = requirements_for("OP-ELEMENT BLK-SPLIT", setting.pair, profile)
        yield answered(id, tested, _FAULT, question)


def _many_scales() -> Iterator[Case]:
    """Over a thousand blocks, each with a scale of its own."""
    for name, profile in product(_SCALED, PROFILES):
        setting = Setting.of(name, profile)
        id = f"1x1x33000/many-scales/{setting.name}"
        question = seeded_product(Stream(id), setting.pair, profile, (1, 1, 33_000), 3)
        tested = requirements_for("SCL-LAYOUT", setting.pair, profile)
        yield answered(id, tested, "A buffer of scales wraps round.", question)


def cases() -> Iterator[Case]:
    """Every product holds each kind of hard row that it has room for."""
    yield from _tensor_scales()
    yield from _odd_sizes()
    yield from _many_scales()
    for setting, size, options, first in dict.fromkeys(_plans()):
        is_gemm = setting in GEMM and not {"c", "split"} & set(options)
        what = "+".join(options) or (ROWS[first] if size[:2] == (1, 1) else "bare")
        name = f"{'x'.join(map(str, size))}/{what}/{setting.name}"
        tested = "OP-ELEMENT BLK-ORDER" + " BLK-SPLIT" * ("split" in options)
        question = mixed(Stream(name), setting, size, options, is_gemm, first or None)
        yield answered(
            name, requirements_for(tested, setting.pair, setting.profile), _FAULT, question
        )
