"""Findings in words."""

from collections.abc import Iterator

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core.encoding import decode
from stdmm.core.formats import Format
from stdmm.devices import Instruction
from stdmm.devices.model import settings
from stdmm_conformance.explain.notation import exactly
from stdmm_conformance.files.terminal import wrapped
from stdmm_conformance.hardware.setting import Dot, Setting
from stdmm_conformance.identify.blackbox import Observation
from stdmm_conformance.identify.candidates import Source, differ_in_value, result_of
from stdmm_conformance.identify.procedure import Identification, Refusal, caveats, common_names
from stdmm_conformance.identify.shipped import hexadecimal
from stdmm_conformance.identify.summation import written

_LABELS = ("name", "operands", "mixed", "evidence")
_LONGEST_SHOWN = 64


def code_and_value(code: int, format: Format) -> str:
    return f"{hexadecimal([code], format.bits)} = {exactly(decode(code, format))}"


def input_lines(dot: Dot, setting: Setting) -> Iterator[str]:
    """The lines that show a dot product's codes, in hexadecimal."""
    for name, x in (("a", dot.a), ("b", dot.b)):
        yield f"{name}: {hexadecimal(x.codes, x.format.bits)}"
        if x.scaled is not None:
            yield f"{name}'s scales: {hexadecimal(x.scale_codes, x.scaled.scale.bits)}"
    yield f"c: {code_and_value(dot.c, setting.result)}"


def _window(rule: Instruction) -> str:
    cuts = [
        f"{what} keeps {bits} bits below {below}, cut {mode}"
        for what, bits, below, mode in (
            ("a product", rule.group_bits, f"the largest of {rule.group}", rule.group_cut),
            ("a term", rule.alignment_bits, "the largest, c included", rule.cut),
            ("the running sum", rule.addend_bits, "the largest term", rule.addend_cut),
        )
        if bits is not None
    ]
    return "; ".join(cuts) or "nothing is cut"


def _description(rule: Instruction, setting: Setting) -> Iterator[str]:
    chains = f", in {rule.chains} chains" if rule.chains > 1 else ""
    yield f"block: {rule.block} at a time, {rule.span} to an instruction{chains}"
    yield f"alignment: {_window(rule)}"
    if setting.has_addend:
        last = f"is added last, rounded {rule.add_rounding}"
        yield f"c: {'starts the sum' if rule.addend == 'first' else last}"
    yield f"rounding: {rule.rounding}, to {rule.result_precision} bits"
    yield (
        f"subnormals: a and b {rule.operand_subnormals}, c {rule.addend_subnormals}, "
        f"results {rule.underflow}"
    )
    own = {key: x for key, x in settings(rule).items() if key not in _LABELS}
    yield "parameters: " + (", ".join(f"{key} = {x}" for key, x in own.items()) or "the defaults")


def _evidence(finding: Identification) -> Iterator[str]:
    check, setting = finding.check, finding.box.setting
    if check.passed:
        yield f"Confirmed: all of {check.compared:,} fresh results match."
        return
    yield f"Not confirmed: {check.differing:,} of {check.compared:,} results differ."
    if not check.in_value:
        yield "They differ only in the bits of a NaN or the sign of a zero."
    elif check.in_value < check.differing:
        yield f"{check.in_value:,} of them are wrong values; the rest, NaN bits or signs of zero."

    def rank(example: Observation) -> tuple[bool, int, int]:
        """Wrong values come first, and then the shortest."""
        codes = result_of(finding.arithmetic, setting, example.dot), example.d
        x, y = (np.array(code, code_dtype(setting.result)) for code in codes)
        terms = example.dot.a.codes
        return not differ_in_value(x, y, setting), len(terms), sum(map(bool, terms))

    dot, d = min(check.examples, key=rank)
    if len(dot.a.codes) <= _LONGEST_SHOWN:
        yield f"For one, {'; '.join(input_lines(dot, setting))}."
        predicted = code_and_value(result_of(finding.arithmetic, setting, dot), setting.result)
        yield f"The target gives {code_and_value(d, setting.result)}, the candidate {predicted}."


def finding_lines(finding: Identification) -> Iterator[str]:
    """A heading, and what stands behind it."""
    setting = finding.box.setting
    details: list[str] = []
    heading = f"{setting}{', in part of D' if finding.box.part else ''}"
    if finding.names:
        yield wrapped(f"{heading}: {' or '.join(finding.names)}")
    else:
        if finding.check.passed:
            yield f"{heading}: inferred"
        elif finding.check.has_right_values:
            yield f"{heading}: values inferred, but not all bits"
        else:
            yield f"{heading}: unexplained. The closest candidate:"
        assert isinstance(finding.arithmetic, Instruction)
        details += _description(finding.arithmetic, setting)
    if finding.tree is not None:
        details.append(f"measured order, at the diagonal's elements: {written(finding.tree)}")
    for text in (*details, *_evidence(finding), *caveats(finding.box)):
        yield wrapped(text, 2)


def refusal_lines(refusals: list[Refusal], every_reason: bool) -> Iterator[str]:
    """The lines on settings that were not studied. With no finding, `every_reason` is wanted."""
    for refusal in refusals:
        if refusal.failed:
            yield wrapped(f"{refusal.setting}: not checked. The target failed: {refusal.reason}")
    lacking = [refusal for refusal in refusals if not refusal.failed]
    groups: dict[str, list[str]] = {}
    for refusal in lacking:
        reason = (refusal if every_reason else lacking[0]).reason
        groups.setdefault(reason, []).append(" x ".join(refusal.setting.operands))
    for reason, names in groups.items():
        says = "The target says" if every_reason else "Of the first, the target says"
        yield wrapped(f"Unsupported: {', '.join(names)}. {says}: {reason}")


def _shortfalls(findings: list[Identification]) -> Iterator[str]:
    right = [x for x in findings if x.check.has_right_values]
    for count, text in (
        (sum(x.box.part is not None for x in right), "the finding covers only a part of D"),
        (sum(not x.box.is_repeatable for x in right), "the target did not always repeat itself"),
        (sum(not x.check.passed for x in right), "some NaN bits or signs of zero are unexplained"),
    ):
        if count:
            yield f"In {count} of {len(findings)} formats, {text}."


def verdict(outcomes: list[Identification | Refusal], sources: dict[str, Source]) -> str:
    """A few sentences on the whole target."""
    findings = [outcome for outcome in outcomes if isinstance(outcome, Identification)]
    shortfalls = list(_shortfalls(findings))
    if unexplained := sum(not finding.check.has_right_values for finding in findings):
        text = f"Verdict: unexplained, in {unexplained} of {len(findings)} formats."
        return " ".join([text, *shortfalls])
    if shortfalls:
        return " ".join(["Verdict: explained in part.", *shortfalls])
    if not findings or any(isinstance(x, Refusal) and x.failed for x in outcomes):
        return "Verdict: not checked. The target failed, or supports none of the formats."
    names = common_names(outcomes, sources)
    if not names:
        return "Verdict: explained format by format, but by no one known model."
    text = f"Verdict: {' or '.join(names)}."
    if len(names) > 1:
        text += " These cannot be told apart in the formats studied."
    if wider := [n for n in common_names(list(findings), sources) if n not in names]:
        text += f" Also fitting, but with formats that the target lacks: {', '.join(wider)}."
    return text
