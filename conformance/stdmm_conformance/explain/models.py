"""The steps of a device model: its own log, joined to what each value was before its step."""

from collections.abc import Iterator, Sequence

from stdmm import devices
from stdmm.core.encoding import is_representable
from stdmm.core.operands import Operand, apply_scales, pieces
from stdmm.core.values import ZERO, Value, multiply, total
from stdmm.devices.specials import to_code
from stdmm.devices.tracing import MEANINGS
from stdmm_conformance.explain.steps import Section, Step, segments, span_text

_ROUNDED = ("round", "special", "add", "add addend", "narrow", "accumulator")


class _Ledger:
    """The values that are live in one instruction, as its log goes by."""

    def __init__(self, rule: devices.Instruction, true: dict[int, Value], c: Value) -> None:
        self.rule, self.true, self.c = rule, true, c
        self.blocks = 0
        self.addend = self.sum = ZERO
        self.products: dict[int, Value] = {}
        self.group_sums: list[Value] = []
        self.chains: dict[int, Value] = {}
        """The result of each chain so far, by a k that belongs to it."""

    def _addend(self, step: devices.Step) -> Value:
        """c, zero or the block before, ahead of any flush."""
        rule, number = self.rule, self.blocks
        self.blocks, self.addend, self.group_sums = number + 1, step.values[0], []
        if number % (rule.span // rule.chains // rule.block):
            return self.chains.popitem()[1]
        return self.c if number == 0 and rule.addend == "first" else ZERO

    def per_product(self, step: devices.Step) -> bool:
        """Whether the step has a value for each of its indices."""
        ungrouped = step.name == "cut" and self.rule.group is None
        return ungrouped or step.name in ("products", "group cut")

    def before(self, step: devices.Step) -> Sequence[Value]:
        """What the step's values were. Nothing, for a step that is exact."""
        name, first = step.name, step.values[0]
        before: Sequence[Value] = ()
        if name == "products":
            self.products = dict(zip(step.indices, step.values, strict=True))
            before = [self.true.get(k, ZERO) for k in step.indices]
        elif self.per_product(step):
            before = [self.products[k] for k in step.indices]
        elif name in ("cut", "merge cut"):
            before = self.group_sums
        elif name in ("group sum", "merge sum"):
            self.group_sums = [*self.group_sums, first] if name == "group sum" else [first]
        elif name in ("addend", "addend cut"):
            before = [self._addend(step) if name == "addend" else self.addend]
        elif name in ("sum cut", "sticky", "round"):
            before = [self.sum]
        elif name == "narrow":
            before = [self.chains.popitem()[1]]
        elif name in ("add", "add addend"):
            joined = [self.chains.pop(k) for k in step.indices if k in self.chains]
            before = [total([*joined, self.c] if name == "add addend" else joined)]
        if name in ("sum", "sum cut", "sticky"):
            self.sum = first
        if name in _ROUNDED:
            self.chains[step.indices[0]] = first
        return before


def _text(step: devices.Step, rule: devices.Instruction, real: list[int]) -> str:
    text = MEANINGS[step.name]
    if step.name in ("group sum", "round", "add") and len(step.indices) < rule.span and real:
        text += f" ({span_text(real)})"
    if step.unit is not None:
        bits = {
            "cut": rule.alignment_bits,
            "group cut": rule.group_bits,
            "merge cut": rule.merge_bits,
        }.get(step.name)
        window = "" if bits is None else f", as E = {step.unit + bits}"
        return f"{text} ({step.mode}) to multiples of 2^{step.unit}{window}"
    if step.name == "round" and rule.is_integer:
        return (
            f"{text}, {'clamped' if rule.clamp_bits else 'wrapped'} to {rule.clamp_bits or 32} bits"
        )
    if step.name == "round":
        return f"{text}, {step.mode} to {rule.result_precision} bits"
    return text if step.mode is None else f"{text} ({step.mode})"


def _steps(ledger: _Ledger, log: list[devices.Step]) -> Iterator[Step]:
    rule = ledger.rule
    for step in (step for step in log if step.values):
        before, real = ledger.before(step), [k for k in step.indices if k in ledger.true]
        text = _text(step, rule, real)
        if ledger.per_product(step):
            places = [i for i, k in enumerate(step.indices) if k in ledger.true]
            values, before = [step.values[i] for i in places], [before[i] for i in places]
            if real:
                yield Step(step.name, text, values, before, real, step.unit)
        elif step.name in _ROUNDED and is_representable(step.values[0], rule.format):
            code = to_code(step.values[0], rule.format)
            yield Step(step.name, text, step.values, before, code=code, format=rule.format)
        else:
            yield Step(step.name, text, step.values, before, unit=step.unit)


def _true_products(a: Operand, b: Operand, span: range) -> dict[int, Value]:
    return {
        k: apply_scales(multiply(left, right), a, b, range(k, k + 1))
        for k, left, right in zip(span, a.values(span), b.values(span), strict=True)
    }


def model_sections(
    rule: devices.Instruction, a: Operand, b: Operand, c: Value, split: int | None
) -> list[tuple[list[Section], Value]]:
    """For each segment of K, its instructions and its final accumulator."""
    log: list[devices.Step] = []
    devices.dot(rule, a, b, c, split, log)
    ends = (place + 1 for place, step in enumerate(log) if step.name == "accumulator")
    results, start = [], 0
    for segment in segments(len(a.codes), split):
        sections, accumulator = [], c if segment.start == 0 else ZERO
        for span in pieces(segment, rule.span):
            ledger, end = _Ledger(rule, _true_products(a, b, span), accumulator), next(ends)
            title = f"Instruction {rule.name}, {span_text(span)}"
            sections.append(Section(title, span, list(_steps(ledger, log[start:end]))))
            accumulator, start = log[end - 1].values[0], end
        results.append((sections, accumulator))
    return results
