"""A question of any kind, with data from one of the constructions and a stream of its own."""

from dataclasses import replace

from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, BINARY64, Format, format_named
from stdmm.core.functions import FUNCTIONS
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.generators.hard import (
    alignment,
    attention,
    blocks,
    conversions,
    epilogues,
    evaluations,
    exponents,
    factors,
    functions,
    integers,
    lanes,
    medleys,
    row_kinds,
    sequences,
    sizes,
    steering,
    structures,
    sums,
    thresholds,
)
from stdmm_conformance.generators.hard.parts import Construction, Setting, with_inputs
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.hostile import draw, tensor_scales, to_round
from stdmm_conformance.operations.question import Kind, Question, Tensor
from stdmm_conformance.operations.registry import Size, operation_named
from stdmm_conformance.operations.splitmix import Stream

_LINES = 48
_SOURCES = (BINARY64, BINARY32, BFLOAT16, BINARY16)
_FACTORS = {"alpha", "beta", "bias"}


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
    found = [*lanes.KINDS, *sums.KINDS, sums.RIPPLES, sums.RESTARTS, sums.TAILS, *sequences.KINDS]
    found += [*medleys.KINDS, *steering.KINDS]
    if pair.length >= 16 and "c" in kind.formats:
        found += [*alignment.KINDS, *exponents.KINDS]
    if {"alpha", "beta"} & kind.formats.keys() and all(x.has_infinity for x in pair.formats):
        found += factors.KINDS
    return found


def _window(stream: Stream, question: Question) -> Question:
    starts = (stream.between(0, max(question.length(axis) - _LINES, 0)) for axis in "MN")
    rows, columns = (slice(start, start + _LINES) for start in starts)
    return question.restricted(rows, columns)


def _with_epilogue(stream: Stream, kind: Kind, setting: Setting) -> Question:
    plan = {
        name: stream.choice([x for x in choices if x != ""])
        for name, choices in epilogues.CHOICES.items()
    }
    plan |= {name: "" for name in ("alpha", "beta", "bias", "c") if name not in kind.formats}
    plan |= {f"{name}-format": kind.formats[name].name for name in _FACTORS & kind.formats.keys()}
    return epilogues.planned(stream, setting, plan | {"tensor": ""})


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
    if is_bytes and stream.between(0, 3) == 0:
        return integers.medley(stream, setting, 9, stream.between(1, 140), True), "medley"
    if not is_bytes and _FACTORS & kind.formats.keys() and stream.between(0, 2) == 0:
        return _with_epilogue(stream, kind, setting), "epilogue"
    if not is_bytes and stream.between(0, 15) == 0:
        name = stream.choice([*structures.STRUCTURES])
        return structures.structured(stream, setting, name, side, ()), f"structure {name}"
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


def _at_thresholds(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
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


def _at_edges(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    """These constructions take any destination."""
    source, attributes = kind.formats["x"], kind.attributes
    if source not in _SOURCES:
        return None
    if kind.operation == "convert":
        codes = conversions.at_edges(stream, source, format_named(attributes["out_format"]))
        return to_round(stream, kind, codes[None]), "edges"
    given = tensor_scales(stream, kind)
    g = given["tensor_scale"].binary64().item() if given else 1
    scaled = scaled_format_named(attributes["scaled"])
    job = blocks.Quantizer(source, scaled, attributes["scale_rule"], g)
    if stream.between(0, 1):
        name, codes = "rivals", blocks.rivals(stream, job, scaled.block + stream.between(0, 9))
    else:
        name, codes = "elements", blocks.elements(stream, job, attributes["rounding"], scaled.block)
    return with_inputs(to_round(stream, kind, codes), **given), name


def _causal(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    p, v = kind.formats["p"], kind.formats["v"]
    if not {p, v} <= {*_SOURCES}:
        return None
    span = attention.Span(stream.between(0, 140), stream.between(1, 9), stream.between(0, 40))
    inputs = {
        "p": Tensor(attention.weights(stream, p, span), p),
        "v": Tensor(attention.values(stream, v, span, attention.COLUMNS), v),
    }
    attributes = {**kind.attributes, "offset": span.offset}
    return Question(kind.operation, attributes, inputs | tensor_scales(stream, kind)), "attention"


def _evaluation(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    """The constructions keep to one format of a class. An input that one lacks is drawn."""
    name, format = kind.operation, format_named(kind.attributes["out_format"])
    others = {x for key, x in kind.formats.items() if key != "eps"}
    if others != {format} or format.bits < 16:
        return None
    if name in functions.TIES:
        if FUNCTIONS[name] > 1 and stream.between(0, 1):
            return evaluations.of_several(stream, name, format), "medley"
        return functions.listed(name, format, list(functions.TIES[name](stream, format))), "ties"
    if not (choices := [x for x in row_kinds.KINDS if name in x.operations]):
        return None
    if stream.between(0, 2):
        chosen = stream.choice(choices)
        style, built = (
            chosen.name,
            row_kinds.row_question(name, format, chosen.build(stream, format)),
        )
    else:
        shape, region = (8, stream.between(1, 70)), stream.choice(evaluations.ROW_REGIONS)
        style, built = "medley", evaluations.of_rows(stream, name, format, shape, region)
    size = built.length("M"), 1, built.length("K")
    given = {x: y for x, y in built.inputs.items() if kind.formats.get(x) == y.format}
    return replace(built, inputs={**draw(stream, kind, size, "near").inputs, **given}), style


def hard_question(stream: Stream, kind: Kind) -> tuple[Question, str] | None:
    """The question and its construction's name, or None if there is none for this kind."""
    if kind.operation == "matmul":
        return _product(stream, kind)
    if operation_named(kind.operation).family:
        return _evaluation(stream, kind)
    if kind.operation == "causal_matmul":
        return _causal(stream, kind)
    if kind.operation not in ("convert", "quantize"):
        return None
    found = _at_thresholds(stream, kind) if stream.between(0, 1) else None
    return found or _at_edges(stream, kind)
