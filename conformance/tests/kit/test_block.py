"""The block for equivalence checkers, in C and in Verilog, against the reference."""

import ctypes
import os

import numpy as np
import pytest

from stdmm.core import blocked
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32
from stdmm.core.rounding import project
from stdmm.devices import Instruction
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.kit.folder import FILES

COUNT = 4000 * int(os.environ.get("STDMM_EFFORT", "1"))
BENCH = """
module bench;
  reg [544:0] blocks[0:%d], block;
  wire [31:0] d;
  integer i;
  stdmm_block dut (block[544], block[543:288], block[287:32], block[31:0], d);
  initial begin
    $readmemh("blocks.memh", blocks);
    for (i = 0; i < $size(blocks); i = i + 1) begin
      block = blocks[i];
      #1 $display("%%h", d);
    end
  end
endmodule
"""


@pytest.fixture(scope="module")
def blocks():
    """(is_binary16, a, b, c, d), aimed at the window's edge, at ties and at the range's ends."""
    rng, found = np.random.default_rng(16), []
    for is_binary16, name in enumerate(("bfloat16", "binary16")):
        setting, aim = Setting.named(name), Instruction("x", (name,), block=16, alignment_bits=34)
        batches = probes.aimed_batches(rng, setting, aim, COUNT // 2, 16)
        for batch in (*batches, probes.inexact(rng, setting, COUNT // 16, 16)):
            for a, b, c in (batch.dot(row, row) for row in range(len(batch))):
                d = project(blocked.dot(a, b, decode(c, BINARY32), None), BINARY32, "rne", False)
                found.append((is_binary16, a.codes, b.codes, c, d))
    return found


def test_the_c_gives_the_reference_s_bits(blocks, compile_c):
    checked = "-fsanitize=undefined", "-fno-sanitize-recover=all", "-Wconversion"
    library = compile_c("-shared", "-fPIC", *checked, FILES / "block/stdmm_block.c")
    block, lanes = ctypes.CDLL(str(library)).stdmm_block, ctypes.c_uint16 * 16
    block.restype = ctypes.c_uint32
    for flag, a, b, c, d in blocks:
        assert block(flag, lanes(*a), lanes(*b), ctypes.c_uint32(c)) == d, (flag, a, b, c)


def test_the_verilog_gives_the_reference_s_bits(blocks, run, tmp_path):
    some = blocks[::3]
    words = (
        f"{flag}" + "".join(f"{x:04x}" for x in (*a[::-1], *b[::-1])) + f"{c:08x}\n"
        for flag, a, b, c, _ in some
    )
    (tmp_path / "blocks.memh").write_text("".join(words))
    (tmp_path / "bench.v").write_text(BENCH % (len(some) - 1))
    built = run(tmp_path, "iverilog", "-g2012", "bench.v", FILES / "block/stdmm_block.v")
    assert (built.returncode, built.stdout) == (0, "")
    results = [x for x in run(tmp_path, "vvp", "a.out").stdout.splitlines() if len(x) == 8]
    assert results == [f"{block[-1]:08x}" for block in some]


def test_the_verilog_is_combinational(run, tmp_path):
    script = f"read_verilog {FILES}/block/stdmm_block.v; hierarchy -top stdmm_block; proc; "
    done = run(tmp_path, "yosys", "-q", "-p", script + "select -assert-none t:*ff* t:*latch*")
    assert (done.returncode, done.stdout) == (0, "")
