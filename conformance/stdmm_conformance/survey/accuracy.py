"""Measurements: the accumulator's effective width, and the error against K."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from stdmm import devices
from stdmm.arrays.codes import Array, Encoded
from stdmm.core.operation import PROFILES
from stdmm_conformance.identify.candidates import candidates
from stdmm_conformance.survey import dense, probes
from stdmm_conformance.survey.bias import large_term
from stdmm_conformance.survey.columns import Column, range_of
from stdmm_conformance.survey.sizes import Size
from stdmm_conformance.survey.trials import Ask, Product, Trial
from stdmm_conformance.targets.base import EngineTarget, Target
from stdmm_conformance.targets.model import ModelTarget

# Widths are measured to this far beyond the accumulator's precision.
_SPARE_BITS = 8
_COMPARED_LENGTH = 256


def _width_dots(column: Column) -> dict[probes.Dot, int]:
    """B + s - B in every order, each with the bits that a sum needs to keep s beside B."""
    exponent, (x, y) = large_term(column, "a")
    dots: dict[probes.Dot, int] = {}
    for bits in range(2, column.accumulator.precision + _SPARE_BITS + 1):
        small = probes.term(exponent - bits + 1, *column.ranges())
        if small is None or not range_of(column.result).holds(small[0] * small[1]):
            break
        dots |= {probes.Dot(terms): bits for terms in permutations([(x, y), small, (-x, y)])}
    return dots


def _width_products(column: Column, size: Size) -> Iterator[tuple[Product, Array, Array]]:
    """Each product, with the true value and the bits of each row."""
    if column.is_integer:
        return
    dots = _width_dots(column)
    values = np.array([sum(sorted((x * y for x, y in dot.terms), key=abs)[::-1]) for dot in dots])
    for _, length, columns in size.bias:
        shape = 2 * len(dots), max(length, 136), columns
        product, numbers = probes.laid_out(list(dots), "a", shape)
        yield product, values[numbers], np.array(list(dots.values()))[numbers]


def cancellations(column: Column, size: Size) -> Iterator[Trial]:
    """The same sums, for `within-bound`: with only three terms, their bound is at its tightest."""
    for product, _, _ in _width_products(column, size):
        yield Trial([product], partial(dense.judge_bound, column))


def width(column: Column, size: Size, ask: Ask) -> dict[str, Any] | None:
    """The most bits that every order and placing of the terms keeps."""
    lost, most = [], 0
    for product, values, bits in _width_products(column, size):
        lost += bits[~(np.abs(ask(product).T - values) <= values / 4).all(axis=0)].tolist()
        most = int(bits.max())
    return {"bits": min(lost) - 1 if lost else most, "at_least": not lost} if most else None


def _curve_products(column: Column, size: Size) -> list[Product]:
    side = 4 if size.name == "small" else 8
    return [dense.random_product(column, (side, k, side), "error") for k in size.curve]


def _answer(target: Target, column: Column, product: Product) -> Array:
    return Encoded(target.answer(column.question(*product))["d"], column.result).binary64()


def _relative_errors(products: Sequence[Product], results: Sequence[Array]) -> list[float | None]:
    """The root mean square of the errors, over that of the true values. None if not finite."""
    found: list[float | None] = []
    for product, d in zip(products, results, strict=True):
        if np.isfinite(d).all():
            error = dense.errors(product, d)
            ratio = np.linalg.norm(error) / (np.linalg.norm(d - error) or 1)
            found.append(float(f"{ratio:.3g}") if np.isfinite(ratio) else None)
        else:
            found.append(None)
    return found


def _nearest(column: Column, product: Product, d: Array, engine: str) -> list[str]:
    """The models with the most results equal to these, and then with the least distance."""
    catalogue = devices.catalogue()
    scores: dict[tuple[int, float], list[str]] = {}
    for names in candidates({**catalogue}, column.setting).values():
        theirs = _answer(ModelTarget(catalogue[names[0]], engine), column, product)
        with np.errstate(all="ignore"):
            distance = float(np.nan_to_num(np.abs(theirs - d)).sum())
        scores.setdefault((int((theirs != d).sum()), distance), []).extend(names)
    return scores[min(scores)] if scores else []


def ask_curve(column: Column, size: Size, ask: Ask) -> list[Array]:
    """The target's results for `curves`. Integers have none."""
    return [] if column.is_integer else [ask(x) for x in _curve_products(column, size)]


def curves(column: Column, size: Size, results: Sequence[Array]) -> dict[str, Any]:
    """The error at each K of the target, of both profiles, and of the nearest device model."""
    products, compared = _curve_products(column, size), size.curve.index(_COMPARED_LENGTH)
    found: dict[str, Any] = {"k": list(size.curve), "target": _relative_errors(products, results)}
    # The small size is done before the fast engines could be compiled.
    engine = "reference" if size.name == "small" else "auto"
    for profile in PROFILES:
        form = Column(column.a, column.b, column.result, profile)
        theirs = [_answer(EngineTarget(engine), form, x) for x in products]
        found[profile] = _relative_errors(products, theirs)
    a, b = products[compared]
    if names := _nearest(column, Product(a[:4], b[:4]), results[compared][:4, :4], engine):
        model = ModelTarget(devices.catalogue()[names[0]], engine)
        theirs = [_answer(model, column, x) for x in products]
        found["nearest"] = {
            "models": names,
            "equal": sum(int((x == y).sum()) for x, y in zip(theirs, results, strict=True)),
            "results": sum(x.size for x in results),
            "error": _relative_errors(products, theirs),
        }
    return found
