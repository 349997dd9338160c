"""Choosing the engine that computes a checked request. Every engine gives the same bits."""

import struct
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import prod

from stdmm.arrays.codes import Array, Encoded, RoundingPlan
from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat
from stdmm.engines import reference
from stdmm.engines.forking import unforked
from stdmm.engines.problem import Problem, Rows

ENGINES = ("auto", "reference")

# Rough seconds: the reference's for a product, a result and a function's value, then the fast
# engines' for a call and for loading their kernels.
_PRODUCT, _RESULT, _REAL = 3e-6, 1e-5, 1e-4
_CALL, _LOADING = 2e-4, 0.25
_PATIENCE = 10.0

_forced = ContextVar("forced", default=False)
_reference_seconds = 0.0


@contextmanager
def always_fast() -> Iterator[None]:
    """Make engine="auto" take the fast engines even for the smallest request, to test them."""
    token = _forced.set(True)
    try:
        yield
    finally:
        _forced.reset(token)


def _has_default_arithmetic() -> bool:
    """Whether this thread rounds to nearest and keeps subnormals, as the kernels need.

    `torch.set_flush_denormal`, or a library built with -ffast-math, can change that.
    """
    least, small = sys.float_info.min, sys.float_info.epsilon / 4
    keeps_subnormals = struct.pack("d", least / 2 * 2) == struct.pack("d", least)
    return keeps_subnormals and 1 + small == 1 - small / 2


def _warn_if_slow(seconds: float, reason: str) -> None:
    if seconds > _PATIENCE:
        warnings.warn(f"using the slow reference engine, because {reason}", stacklevel=2)


def _goes_fast(engine: str, seconds: float) -> bool:
    """Whether to spare the reference this much work.

    The kernels are loaded once the reference would have spent as long as loading them takes.
    """
    global _reference_seconds
    if engine == "reference":
        return False
    if not _has_default_arithmetic():
        _warn_if_slow(seconds, "this thread flushes subnormals or does not round to nearest")
        return False
    _reference_seconds += seconds
    return _forced.get() or (seconds > _CALL and _reference_seconds > _LOADING)


def is_warm(engine: str) -> bool:
    """Whether the fast engines are worth using, and safe to use, for any request."""
    is_wanted = engine == "auto" and (_reference_seconds > _LOADING or _forced.get())
    return is_wanted and _has_default_arithmetic()


def matmul(problem: Problem, engine: str) -> Array:
    """The codes of a product."""
    seconds = prod(problem.shape) * (_RESULT + problem.length * _PRODUCT)
    if _goes_fast(engine, seconds):
        with unforked():
            from stdmm.engines.cpu import products

            if (codes := products.matmul(problem)) is not None:
                return codes
        _warn_if_slow(seconds, "the fast ones do not cover this model or length")
    return reference.matmul(problem)


def convert(
    source: Encoded, format: Format, plan: RoundingPlan, saturate: bool, engine: str
) -> Array:
    """The codes of the source's values, each rounded into the format."""
    if not _goes_fast(engine, source.codes.size * _RESULT):
        return reference.convert(source, format, plan, saturate)
    with unforked():
        from stdmm.engines.cpu import conversion

        return conversion.convert(source, format, plan, saturate)


def quantize(
    source: Encoded,
    scaled: ScaledFormat,
    rule: str,
    plan: RoundingPlan,
    g_code: int | None,
    engine: str,
) -> tuple[Array, Array]:
    """The element codes and the scale codes, with blocks along the last axis."""
    if not _goes_fast(engine, source.codes.size * 2 * _RESULT):
        return reference.quantize(source, scaled, rule, plan, g_code)
    with unforked():
        from stdmm.engines.cpu import quantization

        return quantization.quantize(source, scaled, rule, plan, g_code)


def function(name: str, operands: Sequence[Encoded], out: Format, engine: str) -> Array:
    """The codes of a function of operands that have one shape."""
    size = operands[0].codes.size
    if not (size and _goes_fast(engine, size * _REAL)):
        return reference.function(name, operands, out)
    with unforked():
        from stdmm.engines.cpu import functions

        return functions.function(name, operands, out)


def rows(request: Rows, engine: str) -> Array:
    """The codes of a row operation."""
    size = request.x.codes.size
    if not (size and _goes_fast(engine, size * _REAL)):
        return reference.rows(request)
    with unforked():
        from stdmm.engines.cpu import row_operations

        return row_operations.rows(request)
