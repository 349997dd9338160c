"""Inferring an instruction that is not in the catalogue: its layout, and then its parameters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from numpy.random import Generator

from stdmm.devices import Instruction
from stdmm_conformance.hardware import probes
from stdmm_conformance.identify import layout, moves
from stdmm_conformance.identify.blackbox import LIBRARY_LENGTH, BlackBox
from stdmm_conformance.identify.candidates import (
    Arithmetic,
    candidates,
    known_sources,
    plain_instruction,
)
from stdmm_conformance.identify.checking import Check, check
from stdmm_conformance.identify.fitting import Fit, Fitter, Tier
from stdmm_conformance.identify.summation import Tree, measure_tree

_ROUNDS = 10
_SHAPES = 8
# A fit that misses more than this share is not one or two changes from the truth.
_CLOSE = 0.25


@dataclass(frozen=True)
class Inference:
    """The best instruction found, and its check, which may have failed."""

    rule: Instruction
    check: Check
    box: BlackBox
    tree: Tree | None


def _borrowed(box: BlackBox, layouts: list[Instruction]) -> Iterator[Instruction]:
    """The catalogue's instructions of the measured length, and all with the measured layout."""
    known: list[Arithmetic] = list(candidates(known_sources(), box.setting))
    for rule in known:
        if isinstance(rule, Instruction):
            own = layouts[0]
            if rule.span == own.span:
                yield rule
            group = rule.group and (own.group or own.block)
            yield replace(rule, group=group, **moves.shape_of(own))


def _with_groups(layouts: list[Instruction]) -> Iterator[Instruction]:
    for rule in layouts:
        yield rule
        if rule.group is None and rule.block > 1:
            yield replace(rule, group=rule.block)


def _best_fit(fitter: Fitter, starts: Iterable[Instruction], *cheap: Tier) -> Fit:
    """A cheap descent from each start, and then a full one from the best."""
    fits = []
    for start in starts:
        fits.append(fitter.descend(fitter.score(start), *cheap))
        if not fits[-1].misses:
            return fits[-1]
    fits.sort(key=_penalty)
    for at, fit in enumerate(fits[:2]):
        fits[at] = fitter.descend(fit, moves.rare, *cheap)
        if not fits[at].misses:
            break
    return min(fits, key=_penalty)


def _first_guess(box: BlackBox, rng: Generator, layouts: list[Instruction]) -> Instruction:
    """A rule fitted on moderate values alone. A few products show as much of a block as many."""
    span = layouts[0].span
    shorten = box.shape.length is None and all(x.length is None for x in layouts) and span > 4
    starts = [replace(x, block=4) for x in layouts] if shorten else layouts
    fitter = Fitter(box.setting, rng, values_only=True)
    fitter.ration(layouts[0])
    fitter.seen += box.observe(probes.sparse(rng, box.setting, 256, starts[0].span, edges=False))
    fitter.seen += box.observe(probes.inexact(rng, box.setting, 16, starts[0].span))
    rule = _best_fit(fitter, _with_groups(starts), moves.common).rule
    return replace(rule, block=span, group=rule.group and span) if shorten else rule


def _start_again(fitter: Fitter, box: BlackBox, layouts: list[Instruction]) -> Fit:
    borrowed = sorted(map(fitter.score, dict.fromkeys(_borrowed(box, layouts))), key=_penalty)
    starts = [*_with_groups(layouts[:2]), *(fit.rule for fit in borrowed[:2])]
    starts.sort(key=lambda rule: fitter.score(rule).penalty)
    return _best_fit(fitter, starts, fitter.edges, moves.common)


def _improved(fitter: Fitter, fit: Fit, box: BlackBox, layouts: list[Instruction]) -> Fit:
    """The dearer searches, each only while the ones before it leave misses."""
    shapes = [moves.shape_of(x) | {"addend": x.addend} for x in layouts[:_SHAPES]]

    def escaped(fit: Fit) -> Fit:
        return fitter.escape(fit, shapes) if len(fit.misses) < _CLOSE * len(fitter.seen) else fit

    fit = escaped(fitter.descend(fit, fitter.edges, moves.common, moves.rare))
    if fit.has_wrong_values and fitter.budget > 0:
        fit = min(fit, escaped(_start_again(fitter, box, layouts)), key=_penalty)
    return fit


def _fused(rule: Instruction) -> Instruction:
    """The rule as one block. Formats whose sums are exact show no order, so none is claimed."""
    return rule if rule.group else replace(rule, block=rule.span, length=None, order=None, chains=1)


def infer(box: BlackBox, rng: Generator, cases: int, hints: Iterable[Instruction]) -> Inference:
    """Find the instruction that fits the target best. One with no period is studied at one shape.

    `hints` explained the same target in other formats.
    """
    length = layout.period(box, rng)
    if length is None:
        box = box.at_length(LIBRARY_LENGTH)
        length = box.shape.length or LIBRARY_LENGTH
    tree = measure_tree(box, length) if box.shape.length else None
    fitter = Fitter(box.setting, rng)
    fitter.seen += box.observe(probes.sparse(rng, box.setting, 160, length, edges=True))
    fitter.seen += box.observe(probes.dense(rng, box.setting, 64, length))
    fitter.seen += box.observe(probes.zeros(rng, box.setting, 24, length))
    fitter.seen += box.observe(probes.inexact(rng, box.setting, 8, length))
    hinted = [y for x in hints if x.span == length for y in (_fused(x), x)]
    if fit := next(filter(None, map(fitter.with_right_values, dict.fromkeys(hinted))), None):
        plain = plain_instruction(box.setting)
        layouts = [replace(plain, addend=x.addend, **moves.shape_of(x)) for x in hinted]
        fitter.ration(fit.rule)
    else:
        layouts = layout.likely_layouts(box, rng, length, tree)
        fitter.ration(layouts[0])
        fit = fitter.score(_first_guess(box, rng, layouts))
    for _ in range(_ROUNDS):
        fit = fitter.simplest(_improved(fitter, fit, box, layouts))
        rule = fit.rule
        outcome = check(box, [rule], rng, cases, whole=bool(fit.misses))[rule]
        if outcome.passed or fit.has_wrong_values or (fit.misses and outcome.has_right_values):
            break
        fitter.seen += outcome.examples[-32:]
        fit = fitter.score(rule)
    if fit.misses and (outcome.passed or (fit.has_wrong_values and outcome.has_right_values)):
        outcome.add_misses(rule, box.setting, [fitter.seen[index] for index in fit.misses])
    return Inference(rule, outcome, box, tree)


def _penalty(fit: Fit) -> int:
    return fit.penalty
