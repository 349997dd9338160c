"""Have Z3 find the witnesses again, and store them: python -m stdmm_proofs.devices.search

The solver's formulas come from running the source of `stdmm.devices` on unknowns. A template fixes
the signs and keeps the exponents near their places, and the solver finds the rest.
"""

import argparse
import importlib
import sys
from collections.abc import Callable
from typing import Any

from stdmm.core.encoding import encode
from stdmm.core.formats import BINARY16, BINARY32, Format
from stdmm.core.operands import Operand
from stdmm.core.values import FINITE, Value
from stdmm.devices import Instruction, dot_code, load_model
from stdmm_proofs import solver
from stdmm_proofs.devices import STORE
from stdmm_proofs.query import BITS, Query
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.symbolic.paths import any_of, formula, no
from stdmm_proofs.witnesses import write_store

NVIDIA = ("volta", "turing", "ampere", "ada", "hopper", "blackwell")
_STEPS = tuple(f"stdmm.devices.{x}" for x in ("chain", "products", "block", "cuts", "specials"))
_PRODUCTS = _STEPS[1]

Draw = Callable[[str, Format, int, int], Any]
"""A positive normal value, by its name, its format, and the range of its exponent."""
Run = tuple[list[Any], list[Any], Any]
"""The values of a, b and c."""


def _maximum(*items: Any, default: Any = None) -> Any:
    listed = list(items[0]) if len(items) == 1 else items
    return maximum(listed) if listed else default


class _Devices(Core):
    """The private copy of the core, with the devices' steps compiled on top of it."""

    def _import(self, name: str, *rest: Any) -> Any:
        if name not in _STEPS:
            return super()._import(name, *rest)
        if name not in vars(self):
            vars(self)[name] = module = self._compile(name, importlib.import_module(name))
            vars(module)["max"] = _maximum
            if name == _PRODUCTS:
                # Operands hold values in place of codes, and unknowns cannot be remembered.
                vars(module).update(decode=lambda x, _: x, _factor=module._factor.__wrapped__)
        return vars(self)[name]


def _negated(x: Any) -> Any:
    return x._replace(negative=not x.negative)


def _larger_addend(draw: Draw, rule: Instruction) -> tuple[Run, Run]:
    """One block of equal products, with a c under 1, and with a c of 1 or more."""
    a, b = draw("a", BINARY16, -14, -11), draw("b", BINARY16, -13, -13)
    low, high = draw("c", BINARY32, -1, -1), draw("larger c", BINARY32, 0, 0)
    return ([a] * rule.block, [b] * rule.block, low), ([a] * rule.block, [b] * rule.block, high)


def _opposite_signs(draw: Draw, rule: Instruction) -> tuple[Run, Run]:
    """A product and c, and then both negated."""
    a, b = draw("a", BINARY16, 0, 0), draw("b", BINARY16, 0, 0)
    c = draw("c", BINARY32, -4, -2)
    return ([a], [b], c), ([_negated(a)], [b], _negated(c))


def _falls(core: Core, x: Any, y: Any) -> Any:
    return no(x.negative) & core.values.exceeds(x, y)


def _differ_in_size(core: Core, x: Any, y: Any) -> Any:
    return core.values.exceeds(x, y) | core.values.exceeds(y, x)


PROPERTIES = {
    "non-monotonic": (_larger_addend, _falls),
    "sign-asymmetric": (_opposite_signs, _differ_in_size),
}
WANTED = [
    *(("non-monotonic", f"nvidia-{name}") for name in NVIDIA),
    *(("sign-asymmetric", f"amd-{name}") for name in ("cdna3", "cdna3-matlab", "rdna3")),
]


def _normal(fraction: Any, exponent: Any, format: Format) -> tuple[int, bool, Any, Any]:
    width = format.precision - 1
    return FINITE, False, fraction + (1 << width), exponent - width


def _solve(name: str, rule: Instruction) -> solver.Answer:
    template, shows = PROPERTIES[name]
    core = _Devices()
    query, dot = Query(core, BITS), core._import(_STEPS[0]).dot

    def unknown(name: str, format: Format, low: int, high: int) -> Any:
        fraction = query.integer(f"{name}.fraction", 0, (1 << (format.precision - 1)) - 1)
        exponent = query.integer(f"{name}.exponent", 0, high - low) + low
        return core.values.Value(*_normal(fraction, exponent, format))

    with query.execution:
        runs = template(unknown, rule)
        results = [dot(rule, Operand(BINARY16, a), Operand(BINARY16, b), c) for a, b, c in runs]
        truths = [shows(core, *results), *query.assumptions, no(any_of(query.execution.faults))]
    return solver.solve(solver.script([formula(truth) for truth in truths], BITS), BITS)


def _record(rule: Instruction, run: Run) -> dict[str, str]:
    a, b = (Operand(BINARY16, [encode(x, BINARY16) for x in values]) for values in run[:2])
    c = encode(run[2], BINARY32)
    words = {key: " ".join(f"{code:04x}" for code in x.codes) for key, x in (("a", a), ("b", b))}
    return words | {"c": f"{c:08x}", "d": f"{dot_code(rule, a, b, c):08x}"}


def find(name: str, model: str) -> dict[str, Any] | None:
    """A witness, or None if the template provably holds none."""
    rule = load_model(model).select(BINARY16, BINARY16)
    answer = _solve(name, rule)
    if answer.status == "unsat":
        return None
    if answer.status != "sat":
        raise TimeoutError(f"the solver could not decide whether {model} is {name}")

    def known(name: str, format: Format, low: int, high: int) -> Value:
        fraction, exponent = (answer.model.get(f"{name}.{x}", 0) for x in ("fraction", "exponent"))
        return Value(*_normal(fraction, exponent + low, format))

    runs = [_record(rule, run) for run in PROPERTIES[name][0](known, rule)]
    return {"property": name, "model": model, "format": BINARY16.name, "runs": runs}


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    found = [find(*wanted) for wanted in WANTED]
    if None in found:
        print("no witness that {1} is {0}".format(*WANTED[found.index(None)]), file=sys.stderr)
        return 1
    write_store(STORE, found)
    return 0


if __name__ == "__main__":
    sys.exit(main())
