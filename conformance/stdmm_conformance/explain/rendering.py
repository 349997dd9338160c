"""A trace as lines of plain text."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import groupby

from stdmm.core.encoding import decode, step_exponent
from stdmm.core.operands import Operand
from stdmm.core.values import FINITE, Value, floor_log2, is_zero, total
from stdmm_conformance.explain.notation import approximately, exactly
from stdmm_conformance.explain.steps import Section, Step, Trace, change, same, span_text
from stdmm_conformance.files.tensors.numbers import hex_code
from stdmm_conformance.files.terminal import aligned

_MOST_ROWS = 8
_MOST_SECTIONS = 4


def _size(x: Value) -> float:
    """Orders values by binade, with those that are not finite on top."""
    if x.kind != FINITE:
        return float("inf")
    return float("-inf") if is_zero(x) else floor_log2(x)


def _largest(places: Sequence[int], values: Sequence[Value], full: bool) -> list[int]:
    """The places worth showing, in their own order."""
    return sorted(places if full else nlargest(_MOST_ROWS, places, key=lambda i: _size(values[i])))


def factor_text(side: Operand, k: int) -> str:
    """An element's value and its encoding."""
    return f"{exactly(decode(side.codes[k], side.format))} [{hex_code(side.codes[k], side.format)}]"


def _product_table(trace: Trace, step: Step, full: bool) -> Iterator[str]:
    nonzero = [i for i, value in enumerate(step.values) if full or not is_zero(value)]
    shown = _largest(nonzero, step.values, full)
    scaled = step.before and (trace.a.scaled or trace.b.scaled)
    rows = [("k", "a", "b", "product with scales" if scaled else "product")] if shown else []
    for i in shown:
        k = step.indices[i]
        factors = factor_text(trace.a, k), factor_text(trace.b, k)
        rows.append((str(k), *factors, exactly(step.values[i])))
    yield from aligned(rows, 3)
    left_out = {"no larger": len(nonzero) - len(shown), "zero": len(step.values) - len(nonzero)}
    if any(left_out.values()):
        counts = (f"{count} {kind}" for kind, count in left_out.items() if count)
        yield f"(products not shown: {', '.join(counts)})"


def _alterations(step: Step, full: bool, always: int | None) -> Iterator[str]:
    changed = step.changed()
    if not changed:
        yield f"{step.text}: nothing is lost"
        return
    yield f"{step.text}: {len(changed)} changed"
    errors = [step.error(i) for i in range(len(step.values))]
    wanted = [i for i in changed if step.indices and step.indices[i] == always]
    shown = sorted({*_largest(changed, errors, full), *wanted})
    for i in shown:
        where = f"k = {step.indices[i]}" if step.indices else f"term {i}"
        yield f"  {where}: {exactly(step.before[i])} -> {exactly(step.values[i])}"
    if len(shown) < len(changed):
        yield f"  ({len(changed) - len(shown)} more, which lose no more)"


def step_lines(step: Step, full: bool = False, always: int | None = None) -> list[str]:
    """One step, without the table of products. A change to product `always` is never left out."""
    if step.name == "products" and not step.changed():
        return []
    if step.indices or len(step.values) > 1:
        return list(_alterations(step, full, always))
    value = exactly(step.values[0])
    if step.code is not None and step.format is not None:
        value += f" [{hex_code(step.code, step.format)}]"
    if step.changed():
        return [f"{step.text}:", f"  {exactly(step.before[0])} -> {value}"]
    return [f"{step.text}: {value}" + (", nothing is lost" if step.before else "")]


def _section_lines(trace: Trace, section: Section, full: bool) -> Iterator[str]:
    yield from ("", section.title)
    steps = section.steps
    if not full and len(segments := [s for s in steps if s.name == "segment"]) > _MOST_ROWS:
        yield f"  (the accumulators of {len(segments)} segments are not shown)"
        steps = steps[len(segments) :]
    for step in steps:
        table = _product_table(trace, step, full) if step.name == "products" else ()
        yield from (f"  {line}" for line in (*table, *step_lines(step, full)))


def _omission(sections: list[Section]) -> str:
    span = range(sections[0].span.start, sections[-1].span.stop)
    lossy = [step for section in sections for step in section.steps if step.changed()]
    if not lossy:
        return f"({span_text(span)} not shown: nothing is lost there)"
    error = exactly(total(section.error() for section in sections))
    return f"({span_text(span)} not shown: {len(lossy)} cuts or roundings move the sum by {error})"


def _worth_showing(sections: list[Section]) -> set[int]:
    """The first, the last, and those that lose most or first meet an infinity or a NaN."""

    def interest(number: int) -> float:
        steps = sections[number].steps
        if any(x.kind != FINITE for step in steps if step.indices for x in step.values):
            return float("inf")
        return _size(sections[number].error())

    return {0, len(sections) - 1, *nlargest(2, range(1, len(sections) - 1), key=interest)}


def heading(trace: Trace, arithmetic: str) -> str:
    """Which element this is, and what goes into it."""
    a, b = ((side.scaled or side.format).name for side in (trace.a, trace.b))
    index = f"[{', '.join(map(str, trace.index))}]" if trace.index else ""
    addend = "" if trace.c is None else f", c = {exactly(trace.c)}"
    return f"d{index} in {arithmetic}: {a} x {b}, K = {len(trace.a.codes)}{addend}"


def result_line(trace: Trace) -> str:
    """The result, and how far it lies from the true value."""
    value = decode(trace.code, trace.format)
    line = f"d = {exactly(value)} [{hex_code(trace.code, trace.format)}]"
    if same(value, trace.exact):
        return f"{line}, the true value"
    if value.kind != FINITE or trace.exact.kind != FINITE:
        return line
    error = change(trace.exact, value)
    ulps = error._replace(exponent=error.exponent - step_exponent(trace.exact, trace.format))
    return f"{line}, {approximately(ulps, 3)} ulp from the true value"


def closing(*traces: Trace) -> list[str]:
    """The true value, and the check against the library."""
    faults = [
        f"FAULT in stdmm: in {trace.arithmetic}, stdmm.matmul gives "
        f"{hex_code(trace.library_code, trace.format)}, unlike this trace. Please report it."
        for trace in traces
        if trace.library_code != trace.code
    ]
    true = f"true value = {exactly(traces[0].exact)}"
    return [true, *(faults or ["stdmm.matmul gives the same bits."])]


def render(trace: Trace, full: bool = False) -> list[str]:
    """The trace. Unless `full`, a long one keeps its largest products and its largest losses."""
    lines, sections = [heading(trace, trace.arithmetic)], trace.sections
    brief = not full and len(sections) > _MOST_SECTIONS
    shown = _worth_showing(sections) if brief else range(len(sections))
    for visible, numbers in groupby(range(len(sections)), key=shown.__contains__):
        group = [sections[number] for number in numbers]
        if visible:
            lines += [line for section in group for line in _section_lines(trace, section, full)]
        else:
            lines += ["", _omission(group)]
    lines += _section_lines(trace, trace.ending, full)
    return [*lines, "", result_line(trace), *closing(trace)]
