"""A unit's arithmetic as a list of gates: both decoders and one block, with no registers."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stdmm.core.formats import E8M0
from stdmm_rtl import tools
from stdmm_rtl.binary32 import BITS
from stdmm_rtl.circuit import Circuit, Design
from stdmm_rtl.decoder import SELECT_BITS, Decoder
from stdmm_rtl.synthesis import LIBRARY, LOWERING
from stdmm_rtl.unit import to_verilog

# Yosys's own adders and comparators look ahead, in Brent and Kung's tree.
_RIPPLE = r"""
(* techmap_celltype = "$lcu" *)
module _00_ripple #(parameter WIDTH = 2) (input [WIDTH-1:0] P, G, input CI, output [WIDTH-1:0] CO);
  assign CO = G | (P & {CO, CI});
endmodule
"""


class Structure(NamedTuple):
    """How a design becomes gates. Lane k of the ports is wired to lane k * `stride` inside."""

    stride: int
    lowering: str
    mapping: str


STRUCTURES = {
    # Not `amap -m`: it wires both data pins of a multiplexer to one net.
    "area": Structure(1, LOWERING, "dc2 -l; amap"),
    "ripple": Structure(
        5,
        LOWERING.replace("techmap", "techmap -map +/techmap.v -map ripple.v"),
        "&get -n; &nf; &put",
    ),
}
"""`area` is mapped for least area. `ripple` has other carry chains, pairings of lanes and gates."""


class Block(wiring.Component):
    """From the codes of one block and the addend `c`, to the result `d`."""

    def __init__(self, design: Design, stride: int = 1) -> None:
        self._design, self._stride = design, stride
        ports = {"c": In(BITS), "d": Out(BITS)}
        for side in "ab":
            ports[side] = In(design.operands.length * design.operands.lane_bits)
            ports[f"{side}_format"] = In(SELECT_BITS)
            ports[f"{side}_scale"] = In(E8M0.bits)
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m, operands, vectors = Module(), self._design.operands, []
        order = sorted(range(operands.length), key=lambda k: k * self._stride % operands.length)
        for side in "ab":
            m.submodules[f"decode_{side}"] = decoder = Decoder(operands)
            codes = getattr(self, side)
            m.d.comb += [
                decoder.codes.eq(Cat(codes.word_select(k, operands.lane_bits) for k in order)),
                decoder.format.eq(getattr(self, f"{side}_format")),
                decoder.scale.eq(getattr(self, f"{side}_scale")),
            ]
            vectors.append(decoder.vector)
        m.d.comb += self.d.eq(self._design.build(Circuit(m, self.c), *vectors))
        return m


class Cell(NamedTuple):
    """A kind of gate. `formula` is C and Python alike, and bit i of `table` is its row i."""

    pins: str
    formula: str
    table: int


@cache
def cells() -> dict[str, Cell]:
    """The library's gates, by name."""
    found = {}
    for name, text in re.findall(r"GATE (\w+) +\S+ +Y=(.*?);", LIBRARY.read_text()):
        formula = {"CONST0": "A&~A", "CONST1": "A|~A"}.get(text, text)
        formula = formula.translate(str.maketrans("!*+", "~&|"))
        pins = "" if "CONST" in text else "".join(sorted(set(re.findall("[A-Z]", text))))
        formula = formula.translate(str.maketrans(pins, "ABCD"[: len(pins)]))
        columns = {"A": 0xAAAA, "B": 0xCCCC, "C": 0xF0F0, "D": 0xFF00}
        found[name] = Cell(pins, formula, eval(formula, columns) % (1 << (1 << len(pins))))
    return found


class Gate(NamedTuple):
    """It drives the net that has its own number. A port's bit is a gate with no cell."""

    cell: Cell | None
    inputs: tuple[int, ...]


@dataclass(frozen=True)
class Netlist:
    """The input bits, named as `a[0]` is, and then each gate after all that it reads."""

    ports: list[str]
    gates: list[Gate]
    outputs: list[int]
    digest: str

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def readers(self) -> list[list[tuple[int, int]]]:
        """For each net, the gates and pins that read it."""
        found: list[list[tuple[int, int]]] = [[] for _ in self.gates]
        for number, gate in enumerate(self.gates):
            for pin, net in enumerate(gate.inputs):
                found[net].append((number, pin))
        return found

    @cached_property
    def depths(self) -> list[int]:
        """For each net, the gates on the longest path to it."""
        found: list[int] = []
        for gate in self.gates:
            found.append(1 + max((found[net] for net in gate.inputs), default=-1))
        return found

    @cached_property
    def heights(self) -> list[int]:
        """For each net, the gates on the longest path from it."""
        found = [0] * len(self.gates)
        for net, readers in reversed(list(enumerate(self.readers))):
            found[net] = 1 + max((found[reader] for reader, _ in readers), default=-1)
        return found


def from_blif(text: str) -> Netlist:
    """The netlist that ABC wrote after mapping."""
    listed: dict[str, list[str]] = {".inputs": [], ".outputs": []}
    drivers: dict[str, tuple[Cell, list[str]]] = {}
    for keyword, *words in filter(None, map(str.split, text.replace("\\\n", " ").splitlines())):
        if keyword in listed:
            listed[keyword] += words
        elif keyword == ".gate":
            cell, nets = cells()[words[0]], dict(word.split("=") for word in words[1:])
            drivers[nets["Y"]] = cell, [nets[pin] for pin in cell.pins]
    ports = listed[".inputs"]
    order = TopologicalSorter({net: read for net, (_, read) in drivers.items()}).static_order()
    driven = [net for net in order if net in drivers]
    number = {net: place for place, net in enumerate(ports + driven)}
    gates = [Gate(None, ())] * len(ports)
    gates += [Gate(drivers[x][0], tuple(number[net] for net in drivers[x][1])) for x in driven]
    outputs = [number[net] for net in listed[".outputs"]]
    return Netlist(ports, gates, outputs, tools.digest(repr((ports, gates, outputs))))


def netlist_of(design: Design, structure: str = "area") -> Netlist:
    """The design in gates. It is synthesized once, and then kept by digest."""
    stride, lowering, mapping = STRUCTURES[structure]
    files = {
        "design.v": to_verilog(Block(design, stride)),
        "ripple.v": _RIPPLE,
        LIBRARY.name: LIBRARY.read_text(),
    }
    script = f"read_blif design.blif; read_library {LIBRARY.name}; strash; {mapping}"

    def make(folder: Path) -> Path:
        for name, text in files.items():
            (folder / name).write_text(text)
        tools.run("yosys", "-q", "-p", lowering, folder=folder)
        tools.run("yosys-abc", "-s", "-q", f"{script}; write_blif gates.blif", folder=folder)
        return folder / "gates.blif"

    name = tools.digest(*files.values(), lowering, script, tools.version("yosys"))
    return from_blif(tools.cached(f"{name}.blif", make).read_text())
