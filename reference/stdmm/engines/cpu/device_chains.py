"""Device models. Each instruction's parameters are compiled into a step of its own.

A chunk is tame if its operands and accumulators are zero or of moderate size. Then nothing can
overflow, underflow or be special, and binary32 holds every product, so a shorter step serves.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

from stdmm.core.formats import BINARY32, BINARY64, FORMATS, WIDE
from stdmm.devices import Instruction
from stdmm.engines.cpu import fma_chains
from stdmm.engines.cpu.device_blocks import TooWideError
from stdmm.engines.cpu.device_cuts import encoded_power, flush
from stdmm.engines.cpu.device_steps import Emitter, Side, SingleEmitter, widths
from stdmm.engines.cpu.exponents import store_powers
from stdmm.engines.cpu.lanes import LANES, Lanes, binade, maximum, to_singles, where
from stdmm.engines.cpu.routines import Buffer, Index, compile_routines, if_any, loop, spread
from stdmm.engines.cpu.steps import Program, plane_size, register_step, single_plane, stepping

Sides = tuple[Side, Side]

# Every sum is then a multiple of 2^-93, and stays below 2^75 to the chunk's end.
_TAME_OPERAND, _TAME_ACCUMULATOR = 2.0**32, 2.0**70


def _has_tame_form(rule: Instruction, sides: Sides) -> bool:
    """Coarse cuts are left out, since those that go away from zero can make a sum run off."""
    return (
        rule.format == BINARY32
        and sum(side.format.precision + side.scale_bits for side in sides) <= BINARY32.precision
        and min([*widths(rule), rule.result_precision]) >= 13
        and abs(rule.addend_offset) <= 4
        and (rule.exponent_floor or 0) <= 0
        and rule.exponent != "scales"
        and rule.cut != "ones-complement"
    )


def _is_single(rule: Instruction) -> bool:
    """Whether every step of the instruction is a binary32 operation, on tame values."""
    steps = rule.block, rule.rounding, rule.add_rounding, rule.result_precision
    return not widths(rule) and steps == (1, "rne", "rne", BINARY32.precision)


def _wildness(x: Lanes, limit: float, so_far: Lanes) -> Lanes:
    """Raise `so_far` above 0 where x is neither zero nor within a factor `limit` of 1."""
    return so_far | where((abs(x) < 1 / limit) | abs(x).not_below(limit), binade(x), 0.0)


def _wildness_slot(rule: Instruction, panel: Buffer) -> Buffer:
    return panel.at(plane_size(rule.span) - LANES)


def _prepare_line(rule: Instruction, side: Side, is_row: bool, line: Buffer) -> Lanes:
    """Rewrite the planes for one k, and return the scaled elements."""
    plane = plane_size(rule.span)
    value = x = flush(line.load(), side.format, rule.operand_subnormals)
    emin = FORMATS[rule.widen].emin if rule.widen else side.format.emin
    power = x.like(1.0) if rule.exponent == "scales" else encoded_power(x, emin)
    if side.scaled is not None:
        scale = line.load(plane)
        value, power = x * scale, power * encoded_power(scale, side.scaled.scale.emin)
    if side.scaled is not None or rule.operand_subnormals != "keep":
        line.store(value)
    if widths(rule) or rule.product_overflow:
        power = binade(value) if rule.exponent == "value" else where(value.equals(0.0), 0.0, power)
        store_powers(line.at(plane), power, is_row)
    return value


def _preparing(rule: Instruction, sides: Sides, is_row: bool) -> Callable[..., None]:
    def prepare(panel: Buffer, _a: Buffer, _b: Buffer, length: Index, *_: Index) -> None:
        def line(k: Index, wild: Lanes) -> list[Lanes]:
            value = _prepare_line(rule, sides[not is_row], is_row, panel.at(k, LANES))
            if not _has_tame_form(rule, sides):
                return [wild]
            single_plane(panel, rule.span).at(k, LANES).store(to_singles(value))
            return [_wildness(value, _TAME_OPERAND, wild)]

        (wild,) = loop(panel.builder, length, 1, line, spread(panel.builder, 0.0))
        _wildness_slot(rule, panel).store(wild)

    return prepare


def _tame_step(rule: Instruction, sides: Sides) -> Callable[..., None]:
    def advance_singles(a: Buffer, b: Buffer, c: Lanes) -> Lanes:
        return SingleEmitter(rule, sides, True, a, b).advance(c)

    def advance(a: Buffer, b: Buffer, c: Lanes, singles: tuple[Buffer, Buffer]) -> Lanes:
        return Emitter(rule, sides, True, a, b, singles).advance(c)

    if _is_single(rule):
        return register_step(rule.span, advance_singles, single=True)
    # Groups and uncut sums need too many registers for two rows at once.
    together = 2 if rule.group is None and rule.alignment_bits is not None else 1
    return stepping(rule.span, advance, together, singles=True)


def _step(rule: Instruction, sides: Sides) -> Callable[..., None]:
    general = stepping(rule.span, lambda a, b, c: Emitter(rule, sides, False, a, b).advance(c))

    def step(a: Buffer, b: Buffer, out: Buffer, length: Index, rows: Index, stride: Index) -> None:
        def check(row: Index, wild: Lanes) -> list[Lanes]:
            return [_wildness(out.at(row, stride).load(), _TAME_ACCUMULATOR, wild)]

        operands = maximum(*(_wildness_slot(rule, panel).load() for panel in (a, b)))
        (wild,) = loop(a.builder, rows, 1, check, operands)
        arguments = a, b, out, length, rows, stride
        if_any(wild > 0.0, *(partial(x, *arguments) for x in (general, _tame_step(rule, sides))))

    return step if _has_tame_form(rule, sides) else general


def _is_fma_chain(rule: Instruction, sides: Sides) -> bool:
    if rule.format == BINARY32 and any(s.scaled or s.format == BINARY64 for s in sides):
        return False
    plain = Instruction(rule.name, rule.operands, accumulator=rule.accumulator, nan=rule.nan)
    return rule.format in WIDE and rule == plain


def _fits_binary64(rule: Instruction, sides: Sides) -> bool:
    if BINARY64 in (rule.format, *(side.format for side in sides)):
        return False
    # The tables that decode the smallest formats do not keep the payloads of NaN.
    if rule.operand_nan == "keep" and any(
        s.format.has_infinity and s.format.bits == 8 for s in sides
    ):
        return False
    return abs(rule.addend_offset) <= 200 and (rule.exponent_floor or 0) <= 200


@lru_cache(maxsize=256)
def _compiled(rule: Instruction, sides: Sides) -> Program | None:
    if _is_fma_chain(rule, sides):
        return fma_chains.program(rule.format, *(side.scaled is not None for side in sides))
    if rule.sticky or rule.exponent_bits or rule.is_integer or not _fits_binary64(rule, sides):
        return None
    prepare = [_preparing(rule, sides, is_row) for is_row in (True, False)]
    try:
        code = compile_routines(*prepare, _step(rule, sides))
    except TooWideError:
        return None
    return Program(code, rule.span)


@lru_cache(maxsize=256)
def program(rule: Instruction, a: Side, b: Side) -> Program | None:
    """The routines for an instruction, or None if binary64 or these steps cannot follow it."""
    # Instructions that differ only in their labels share their code.
    return _compiled(replace(rule, name="", operands=(), mixed=False, evidence="disclosed"), (a, b))
