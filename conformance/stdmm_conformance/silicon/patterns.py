"""Blocks as the bits at a netlist's ports: those of the suite, and hard random ones."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.silicon.checking import Dots, draw
from stdmm_conformance.suite.case import Case
from stdmm_rtl.clauses import Clause
from stdmm_rtl.decoder import SELECT_BITS
from stdmm_rtl.netlist import Netlist
from stdmm_rtl.operands import SCALE_BIAS, Operands
from stdmm_rtl.simulation import Vectors


def _format_pairs(operands: Operands) -> list[tuple[int, int]]:
    """What the class allows at the two format ports: 16-bit formats are not mixed."""
    pairs = product(range(len(operands.formats)), repeat=2)
    return [(a, b) for a, b in pairs if a == b or operands.lane_bits == 8]


def allowed_inputs(netlist: Netlist, operands: Operands) -> Iterator[Clause]:
    """The ports name a pair of the class's formats, and a lane holds no more than a code."""
    literal = {port: number for number, port in enumerate(netlist.ports, 1)}

    def is_not(side: str, index: int) -> list[int]:
        bits = [literal[f"{side}_format[{bit}]"] for bit in range(SELECT_BITS)]
        return [-x if index >> bit & 1 else x for bit, x in enumerate(bits)]

    for a, b in product(range(1 << SELECT_BITS), repeat=2):
        if (a, b) not in _format_pairs(operands):
            yield is_not("a", a) + is_not("b", b)
    for side, (index, format) in product("ab", enumerate(operands.formats)):
        for bit in range(operands.length * operands.lane_bits):
            if bit % operands.lane_bits >= format.bits:
                yield [*is_not(side, index), -literal[f"{side}[{bit}]"]]


def bits_of(words: Array, width: int) -> Array:
    """A row of bits for each row of words, from the first word's lowest bit."""
    data = np.ascontiguousarray(words, f"<u{width // 8}").reshape(len(words), -1).view(np.uint8)
    return np.unpackbits(data, axis=1, bitorder="little")


def patterns_of(netlist: Netlist, operands: Operands, blocks: Iterable[Dots]) -> Array:
    """A row of port bits for each block."""
    parts = []
    for dots in blocks:
        ports = {"c": bits_of(dots.c, 32)}
        for name, side in (("a", dots.a), ("b", dots.b)):
            scales = np.full(len(dots.c), SCALE_BIAS) if side.scales is None else side.scales
            index = np.full(len(dots.c), operands.formats.index(side.format))
            ports[name] = bits_of(_whole(side, operands).codes, operands.lane_bits)
            ports[f"{name}_scale"], ports[f"{name}_format"] = bits_of(scales, 8), bits_of(index, 8)
        parts.append(np.hstack(list(ports.values())))
    names = (f"{name}[{bit}]" for name, bits in ports.items() for bit in range(bits.shape[1]))
    column = {name: number for number, name in enumerate(names)}
    return np.vstack(parts).take([column[port] for port in netlist.ports], axis=1)


def _whole(side: Vectors, operands: Operands) -> Vectors:
    spare = operands.length - side.codes.shape[1]
    return side._replace(codes=np.pad(side.codes, ((0, 0), (0, spare)))) if spare else side


def blocks_of(case: Case, operands: Operands) -> Dots:
    """The dot products of a case whose K is at most one block."""
    inputs, shape = case.question.inputs, case.question.outputs()["d"][1]
    codes = {name: x.codes.T if name[0] == "b" else x.codes for name, x in inputs.items()}
    sides = []
    for side, lines in zip("ab", np.indices(shape).reshape(2, -1), strict=True):
        scales = codes[f"{side}_scales"][lines] if f"{side}_scales" in codes else None
        sides.append(_whole(Vectors(codes[side][lines], inputs[side].format, scales), operands))
    return Dots(sides[0], sides[1], np.broadcast_to(codes.get("c", 0), shape).ravel())


def _flipped(rng: np.random.Generator, codes: Array, bits: int, share: float) -> Array:
    """About this share of the codes has one bit changed."""
    flips = (rng.random(codes.shape, np.float32) < share) << rng.integers(0, bits, codes.shape)
    return codes ^ flips.astype(codes.dtype)


def _varied(rng: np.random.Generator, dots: Dots, count: int) -> Dots:
    """Some of these blocks, each with its lanes shuffled, and perhaps with a few bits changed."""
    chosen = rng.integers(0, len(dots.c), count)
    length = dots.a.codes.shape[1]
    lanes, sides = rng.permuted(np.tile(np.arange(length), (count, 1)), axis=1), []
    for side in (dots.a, dots.b)[:: rng.choice([1, -1])]:
        codes = _flipped(rng, side.codes[chosen[:, None], lanes], side.format.bits, 0.4 / length)
        scales = None if side.scales is None else _flipped(rng, side.scales[chosen], 8, 0.1)
        sides.append(Vectors(codes, side.format, scales))
    return Dots(sides[0], sides[1], _flipped(rng, dots.c[chosen].astype(np.uint32), 32, 0.4))


def hard_blocks(operands: Operands, known: list[Dots], count: int, seed: int) -> Iterator[Dots]:
    """A quarter are the cost study's random blocks. The rest are variations on those `known`."""
    rng, pairs = np.random.default_rng(seed), _format_pairs(operands)
    for a, b in pairs:
        formats = operands.formats[a], operands.formats[b]
        dots = draw(operands, *formats, count // 4 // len(pairs) + 1, 1, int(rng.integers(1 << 32)))
        whole = Dots(_whole(dots.a, operands), _whole(dots.b, operands), dots.c)
        yield _varied(rng, whole, len(dots.c))
    for dots in known:
        yield _varied(rng, dots, 3 * count // 4 // len(known) + 1)
