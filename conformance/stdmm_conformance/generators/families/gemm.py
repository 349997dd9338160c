"""What BLAS can ask, with operands, bias and result in one format, and no c."""

from collections.abc import Iterator

from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.families.sums import GEMM
from stdmm_conformance.generators.hard import factors, lanes
from stdmm_conformance.generators.hard.parts import Setting, answered, cases_of
from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"


def _random(setting: Setting) -> Iterator[Case]:
    """Every style of random data, and no K at all, with a bias and without."""
    pair, format = setting.pair, setting.result
    attributes: dict[str, object] = {"profile": setting.profile, "out_format": format.name}
    attributes |= {"rounding": "rne", "saturate": False}
    drawn = [(style, style, (4, 3, 19)) for style in STYLES]
    drawn += [("tail-0", "cancel", (2, 2, 0)), ("empty", "near", (2, 2, 0))]
    for number, (name, style, size) in enumerate(drawn):
        inputs = ("a", "b", "bias") if number % 2 else ("a", "b")
        id, kind = (
            f"random/{name}/{setting.name}",
            Kind("matmul", attributes, dict.fromkeys(inputs, format)),
        )
        tested = requirements_for("BLK-ORDER" if size[2] else "OP-EMPTY", pair, setting.profile)
        fault = f"Any that random data of the style '{style}' can show."
        yield answered(id, tested, fault, draw(Stream(id), kind, size, style), name == "spread")


def cases() -> Iterator[Case]:
    """The families `sums` and `sizes` have more of these classes."""
    narrow = [x for x in GEMM if x.result.bits == 16]
    yield from cases_of(factors.KINDS, GEMM)
    yield from cases_of((lanes.CODES, lanes.SPECIALS, lanes.INFINITIES), GEMM)
    yield from cases_of((lanes.CANCELLING, lanes.SUBNORMAL_LEADERS), narrow)
    yield from cases_of((lanes.WINDOW, lanes.IDLE), [x for x in narrow if x.profile == "blocked"])
    for setting in GEMM:
        yield from _random(setting)
