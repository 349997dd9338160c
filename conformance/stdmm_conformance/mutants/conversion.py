"""Faults in conversion."""

from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY32, BINARY64, E8M0, FORMATS
from stdmm.core.rounding import Stochastic, project, round_to
from stdmm.core.values import INFINITE, Value, floor_log2
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import flushed, is_ordinary, to_bits
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.converter import Converter
from stdmm_conformance.mutants.mutant import ANY, Need, pairs_of

_DESTINATIONS = pairs_of(name for name, x in FORMATS.items() if x not in (E8M0, BINARY64))
_NARROW = Need("fewer bits than binary32", lambda pair: pair.formats[0].precision < 24)
_NAN = Need("a NaN", lambda pair: pair.formats[0].nan_code is not None)
_DOWN = Need("negative values or a NaN", lambda pair: pair.formats[0].signed or _NAN.holds(pair))
wrong = Faults(Converter, profiles=(None,), formats=_DESTINATIONS, scope=ANY)
_overflow = wrong.where(requirement="RND-OVERFLOW", needs=(_NAN,))
_random = wrong.where(requirement="RND-STOCHASTIC")


wrong(
    "convert-twice",
    "the value passes through binary32",
    "CVT-VALUE",
    needs=(_NARROW,),
    value=lambda job, x: round_to(x, BINARY32),
)
wrong(
    "convert-no-sticky",
    "the sticky bit is lost",
    "RND-MODE",
    value=lambda job, x: to_bits(x, job.format.precision + 2, "rtz"),
)
wrong(
    "convert-flushes",
    "subnormal results are flushed",
    "CVT-VALUE",
    value=lambda job, x: flushed(x, job.format),
)
wrong(
    "convert-positive-zero",
    "a zero loses its sign",
    "CVT-ZERO",
    needs=(need.NEGATIVE_ZERO,),
    code=lambda job, x, mode: project(x, job.format, mode, job.saturates(x)),
)
for right, used in (
    ("rne", "rna"),
    ("rne", "rtz"),
    ("rna", "rne"),
    ("rto", "rtz"),
    ("rdn", "rtz"),
    ("rup", "rne"),
):
    wrong(
        f"convert-{right}-as-{used}",
        f"{right} is done as {used}",
        "RND-MODE",
        needs=(_DOWN,) if right == "rdn" else (),
        rounding=lambda job, asked, right=right, used=used: used if asked == right else asked,
    )
_overflow("convert-always-saturates", "overflow saturates unasked", saturates=lambda job, x: True)
_overflow(
    "convert-infinity-unsaturated",
    "saturate leaves out infinities",
    requirement="RND-SATURATE",
    saturates=lambda job, x: job.setting("saturate") and x.kind != INFINITE,
)


@_overflow.step("value")
def _convert_directed_overflow(job: Converter, x: Value) -> Value:
    """overflow is infinite in every direction"""
    is_far = is_ordinary(x) and floor_log2(x) > floor_log2(largest(job.format)) + 1
    return x._replace(kind=INFINITE) if is_far else x


_random(
    "convert-stochastic-strict",
    "the random sum has to exceed 2^N",
    stochastic=lambda job, r: Stochastic(r.random - 1, r.bits),
)
_random(
    "convert-stochastic-inverted",
    "the random bits are compared the other way",
    stochastic=lambda job, r: Stochastic((1 << r.bits) - 1 - r.random, r.bits),
)
_random(
    "convert-stochastic-nearest-fraction",
    "the discarded fraction is rounded to N bits, not cut",
    stochastic=lambda job, r: Stochastic(2 * r.random + 1, r.bits + 1),
)
