"""Count on the CPU what `stdmm.torch.matmul` would ask of a GPU: operations, and host waits.

    python reference/benchmarks/torch_operations.py [--side N] [--only WORD]...

The product is 4096 cubed, on normal random data. With a smaller `--side`, M and N shrink, and the
tiles and batches with them, so that the counts stay about the same. The exit status is 1 if a
result differs from that of `stdmm.matmul`.
"""

import argparse
import sys
from dataclasses import replace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import stdmm
from stdmm.torch.plans import PLANS, forced
from stdmm.torch.product import compute
from stdmm.torch.tensors import FORMATS, to_array

LENGTH = 4096
BF16, F16, F32, E4M3 = torch.bfloat16, torch.float16, torch.float32, torch.float8_e4m3fn
# Profile, plan, operands, result, and whether there is a bias.
CASES = [
    ("exact", "gpu", BF16, BF16, True),
    ("exact", "gpu", BF16, F32, False),
    ("exact", "gpu", F16, F32, False),
    ("exact", "gpu", F32, F32, False),
    ("exact", "gpu", F32, F32, True),
    ("exact", "int8", BF16, BF16, True),
    ("exact", "int8", BF16, F32, False),
    ("exact", "int8", F16, F32, False),
    ("blocked", "gpu", BF16, F32, False),
    ("blocked", "gpu", F16, F32, False),
    ("blocked", "gpu", E4M3, F32, False),
    ("blocked", "gpu", F32, F32, False),
]
_NO_KERNEL = {"empty", "empty_like", "new_empty", "_unsafe_view", "_local_scalar_dense"}
_WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "equal"}


class Operations(TorchDispatchMode):
    """Counts every operator but views and allocations, and those whose result the host needs."""

    launched = waits = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        self.launched += not func.is_view and name not in _NO_KERNEL
        self.waits += name in _WAITING
        return func(*args, **kwargs or {})


class Lists(TorchFunctionMode):
    """Counts `tolist`, which on a CPU calls no operator, and on a GPU is a copy and a wait."""

    calls = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls += func is torch.Tensor.tolist
        return func(*args, **kwargs or {})


def count(case: tuple[Any, ...], side: int) -> tuple[int, int, bool]:
    """The operations, the waits, and whether the bits are right."""
    profile, name, dtype, result, has_bias = case
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(side, LENGTH, generator=generator).to(dtype) for _ in "ab")
    bias = torch.randn(side, generator=generator).to(result) if has_bias else None
    plan, shrink = PLANS[name], LENGTH // side
    plan = replace(plan, results=plan.results // shrink**2, elements=plan.elements // shrink)
    options = {"arithmetic": profile, "out_format": FORMATS[result].name}
    with forced(plan), Lists() as lists, Operations() as operations:
        d = compute(a, b.T, None, None, None, bias, **options)
    expected = stdmm.matmul(to_array(a), to_array(b.T), bias=to_array(bias), **options)
    is_right = to_array(d).tobytes() == expected.tobytes()
    return operations.launched + lists.calls, operations.waits + lists.calls, is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=LENGTH, choices=[1 << n for n in range(6, 13)])
    parser.add_argument("--only", action="append", default=[], help="a word that a case must have")
    options = parser.parse_args()
    wrong = 0
    for case in CASES:
        profile, plan, dtype, result, has_bias = case
        label = f"{profile} {plan} {FORMATS[dtype].name} into {FORMATS[result].name}"
        label += " with bias" * has_bias
        if all(word in label for word in options.only):
            launched, waits, is_right = count(case, options.side)
            verdict = "" if is_right else "  WRONG BITS"
            print(f"{label:50}{launched:8,} operations{waits:5} waits{verdict}", flush=True)
            wrong += not is_right
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
