"""A question of any kind, with data from one of the constructions and a stream of its own."""

from dataclasses import replace

from stdmm.core.formats import Format, format_named
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.generators.hard import (
    alignment,
    exponents,
    factors,
    functions,
    integers,
    lanes,
    row_kinds,
    sequences,
    sizes,
    sums,
    thresholds,
)
from stdmm_conformance.generators.hard.parts import Construction, Setting, with_inputs
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.hostile import draw, to_round
from stdmm_conformance.operations.question import Kind, Question
from stdmm_conformance.operations.registry import Size, operation_named
from stdmm_conformance.operations.splitmix import Stream

_LINES = 48


def _is_floating(format: Format) -> bool:
    return format.signed and not format.twos_complement


def _size(stream: Stream) -> Size:
    """Thin, long or square, and of up to some 100,000 products."""
    most = stream.choice(
        [(1100, 3, 40), (300, 1, 300), (11, 2, 5000), (2, 1, 70_000), (70, 70, 40)]
    )
    rows, columns, length = (stream.between(1, n) for n in most)
    return stream.choice([(rows, columns, length), (columns, rows, length)])


def _constructions(kind: Kind, pair: Pair) -> list[Construction]:
    found = [*lanes.KINDS, *sums.KINDS, sums.RIPPLES, sums.RESTARTS, *sequences.KINDS]
    if pair.length >= 16 and "c" in kind.formats:
        found += [*alignment.KINDS, *exponents.KINDS]
    if {"alpha", "beta"} & kind.formats.keys() and all(x.has_infinity for x in pair.formats):
        found += factors.KINDS
    return found


def _window(stream: Stream, question: Question) -> Question:
    starts = (stream.between(0, max(question.length(axis) - _LINES, 0)) for axis in "MN")
    rows, columns = (slice(start, start + _LINES) for start in starts)
    return question.restricted(rows, columns)


def _built(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    attributes, formats = kind.attributes, (kind.formats["a"], kind.formats["b"])
    pair = Pair(*(attributes.get(f"{x}_scaled", kind.formats[x].name) for x in "ab"))
    is_bytes = {pair.a, pair.b} <= {"int8", "uint8"}
    if not is_bytes and not all(map(_is_floating, formats)):
        return None
    out = None if is_bytes or "c" in kind.formats else attributes["out_format"]
    out = out if out and format_named(out).has_infinity else None
    setting, side = Setting(pair, attributes["profile"], out), stream.choice("ab")
    if stream.between(0, 7) == 0:
        if is_bytes:
            return integers.mixed(stream, setting, _size(stream), True), "sizes"
        first = stream.between(0, len(sizes.ROWS) - 1)
        return sizes.mixed(stream, setting, _size(stream), kind.formats, bool(out), first), "sizes"
    turned = (setting.exchanged if side == "b" else setting).pair
    choices = integers.KINDS if is_bytes else _constructions(kind, pair)
    chosen = stream.choice([x for x in choices if x.variants(turned)])
    variant = stream.between(0, chosen.variants(turned) - 1)
    return _window(stream, chosen.question(stream, setting, variant, side)), chosen.name


def _product(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    """An optional input that the construction lacks is drawn at random."""
    if (found := _built(stream, kind)) is None:
        return None
    built, name = found
    given = {x: y for x, y in built.inputs.items() if kind.formats.get(x) == y.format}
    if kind.has_single_alpha and "alpha" in given and given["alpha"].codes.size > 1:
        del given["alpha"]
    if given.keys() != kind.formats.keys():
        size = built.length("M"), built.length("N"), 1
        given = {**draw(stream, kind, size, "near").inputs, **given}
    inputs = {x: replace(given[x], packed_axis=kind.packed.get(x)) for x in kind.formats}
    return Question(kind.operation, kind.attributes, inputs), name


def _rounding(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    source, is_conversion = kind.formats["x"], kind.operation == "convert"
    if not source.has_infinity or source.bits not in (16, 32) or source.padding:
        return None
    if is_conversion:
        result = format_named(kind.attributes["out_format"])
        if result.bits > 8 or not _is_floating(result) or result.nan_code is None:
            return None
        codes, name = thresholds.conversion(stream, source, result), "ties"
        codes = codes[:, stream.matrix((256,), 0, codes.size - 1)]
        question = to_round(stream, kind, codes)
    else:
        scaled = scaled_format_named(kind.attributes["scaled"])
        if not _is_floating(scaled.element):
            return None
        name = stream.choice(list(thresholds.QUANTIZATION))
        plain = to_round(stream, kind, thresholds.conversion(stream, source, scaled.element)[:, :1])
        given = plain.inputs.get("tensor_scale")
        unit = 11 / 7 if given is None else given.binary64().item()
        codes = thresholds.QUANTIZATION[name][0](stream, source, scaled, unit)
        question = to_round(stream, kind, codes[stream.matrix((6,), 0, len(codes) - 1)])
        if given is not None:
            question = with_inputs(question, tensor_scale=given)
    if "random" in kind.formats:
        above = stream.matrix(question.inputs["x"].codes.shape, 0, 1)
        return thresholds.at_stochastic_edges(question, above), f"{name}, stochastic"
    return question, name


def _evaluation(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    """The constructions keep to one format of a class. An input that one lacks is drawn."""
    name, format = kind.operation, format_named(kind.attributes["out_format"])
    others = {x for key, x in kind.formats.items() if key != "eps"}
    if others != {format} or format.bits < 16:
        return None
    if name in functions.TIES:
        return functions.listed(name, format, list(functions.TIES[name](stream, format))), "ties"
    if not (choices := [x for x in row_kinds.KINDS if name in x.operations]):
        return None
    chosen = stream.choice(choices)
    built = row_kinds.row_question(name, format, chosen.build(stream, format))
    size = built.length("M"), 1, built.length("K")
    given = {x: y for x, y in built.inputs.items() if kind.formats.get(x) == y.format}
    return replace(built, inputs={**draw(stream, kind, size, "near").inputs, **given}), chosen.name


def hard_question(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    """The question and its construction's name, or None if there is none for this kind."""
    if kind.operation == "matmul":
        return _product(stream, kind)
    if operation_named(kind.operation).family:
        return _evaluation(stream, kind)
    return _rounding(stream, kind) if kind.operation in ("convert", "quantize") else None
