"""Compare `stdmm.torch.matmul` with `stdmm.matmul` on hostile products, bit for bit.

The formats and attributes are those of the suite's products, in turn, with new and larger data.

    python reference/benchmarks/torch_differential.py [--elements N] [--seed S] [--device D]
        [--plan P]
"""

import argparse
import itertools
import sys
from contextlib import nullcontext

import stdmm
from stdmm.torch.plans import PLANS, forced
from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.selection import select
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.targets.base import FunctionTarget
from stdmm_conformance.targets.kinds import open_in_process


def _kinds() -> list[Kind]:
    cases = select().cases(load_suite())
    kinds = [Kind.of(case.question) for case in cases if case.question.operation == "matmul"]
    return list({repr(kind): kind for kind in kinds}.values())


def _size(stream: Stream, kind: Kind) -> tuple[int, int, int]:
    """Operands of binary64 can span thousands of bits, so those products are smaller."""
    wide = any(kind.formats[side].bits == 64 for side in "ab")
    side = stream.between(12, 24) if wide else stream.between(64, 128)
    return side, side + stream.between(0, 9), stream.between(1, stream.choice([8, 40, 72, 136]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--plan", choices=PLANS, help="follow another kind of device's plan")
    options = parser.parse_args()
    target = open_in_process(f"stdmm-torch:{options.device}")
    engines, kinds = FunctionTarget({"matmul": stdmm.matmul}), _kinds()
    compared = differing = 0
    for number in itertools.count():
        stream = Stream(f"torch/{options.seed}/{number}")
        kind, style = kinds[number % len(kinds)], stream.choice(STYLES)
        question = draw(stream, kind, _size(stream, kind), style)
        with forced(PLANS[options.plan]) if options.plan else nullcontext():
            wrong = target.answer(question)["d"] != engines.answer(question)["d"]
        if wrong.any():
            print(f"product {number} ({style}): {wrong.sum()} differ: {kind}", flush=True)
        compared, differing = compared + wrong.size, differing + int(wrong.sum())
        if compared >= options.elements:
            break
    covered = f"{number + 1:,} products of {min(number + 1, len(kinds)):,} of {len(kinds):,} kinds"
    print(f"{differing:,} of {compared:,} results differ, in {covered}, on {options.device}")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
