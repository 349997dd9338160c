"""The target `x86[:INSTRUCTION]`: this CPU's own VDPBF16PS or TDPBF16PS."""

import subprocess

import numpy as np

from stdmm.arrays import arguments
from stdmm.core.formats import BINARY32
from stdmm_conformance.hardware.cpu import MODES, CpuProgram, cpu_name
from stdmm_conformance.hardware.inputs import Dots
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import Target, TargetError, TargetOptions

INSTRUCTIONS = tuple(name for name, mode in MODES.items() if mode.architecture == "x86")


def _require_instruction(question: Question) -> None:
    if question.operation != "matmul":
        raise NotImplementedError(f"it has no {question.operation}")
    if {question.operand_format(side) for side in "ab"} != {"bfloat16"}:
        raise NotImplementedError("its operands are bfloat16")
    _, keywords = question.call()
    c = question.inputs.get("c")
    if keywords.keys() - {"arithmetic", "c"} or (c is not None and c.format != BINARY32):
        raise NotImplementedError("it takes a binary32 c, and no other option")


class X86Target(Target):
    """Each element is a chain of instructions over its row and column."""

    def __init__(self, program: CpuProgram) -> None:
        super().__init__({"cpu": cpu_name(), "instruction": program.name})
        self._program = program
        if program.name.endswith("-emulated"):
            self.note("Emulation: scalar fused multiply-adds stood in for the instruction.")

    def answer(self, question: Question) -> Answer:
        _require_instruction(question)
        inputs = question.inputs
        _, (rows, columns) = question.outputs()["d"]
        c = np.broadcast_to(inputs["c"].codes if "c" in inputs else np.uint32(0), (rows, columns))
        a = np.repeat(inputs["a"].codes, columns, axis=0)
        b = np.tile(inputs["b"].codes.T, (rows, 1))
        try:
            return {"d": self._program.run(Dots(a, b, c.ravel())).reshape(rows, columns)}
        except subprocess.SubprocessError as error:
            raise TargetError(str(error)) from None

    def close(self) -> None:
        self._program.close()


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """VDPBF16PS, unless another instruction is named. On a CPU without it, all is unsupported."""
    name = arguments.choice(argument or INSTRUCTIONS[0], INSTRUCTIONS, "the x86 instruction")
    return X86Target(CpuProgram(name, options.timeout))
