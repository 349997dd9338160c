"""Cases aimed at a disclosed model's own limits, which the suite's were not built to reach.

A results file names only the version of these draws, and `verify` repeats them. So neither this
module nor the probes that it calls may draw differently within a version: a test pins them.
"""

import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

import numpy as np

from stdmm.core.formats import format_named
from stdmm.core.scaling import scaled_format_named
from stdmm.devices import Instruction, Model
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Setting, Side
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case, LazyAnswer
from stdmm_conformance.targets.base import EngineTarget

VERSION = 1
FAMILY = "aimed/"
_SIDE = 8
_DOTS, _MIXED_DOTS = 4096, 1024
"""How many dot products are aimed, for one format and for each mix of two."""
_LENGTHS = (1, 2, 3, 8, 21)
_FAULT = "A departure from the disclosed model, near one of that model's own limits."
_STANDARD = EngineTarget("auto")


class _FrozenDraws(np.random.RandomState):
    """NumPy promises that this generator's numbers never change, as it does for no other."""

    def integers(self, low: Any, high: Any, size: Any = None, dtype: Any = np.int64) -> Any:
        return self.randint(low, high, size, dtype)


def _draws(label: str) -> np.random.Generator:
    seed = np.frombuffer(hashlib.sha256(label.encode()).digest(), "<u4")
    return cast(np.random.Generator, _FrozenDraws(seed))


class Form(NamedTuple):
    """One way to reach one of a model's instructions."""

    profile: str
    setting: Setting
    rule: Instruction

    @property
    def label(self) -> str:
        """All that its draws depend on."""
        setting, aim = self.setting, probes.Aim.at(self.rule)
        limits = f"{VERSION} {setting.accumulator.name} {aim.depths} {aim.floor} {self.rule.span}"
        limits += f" {self.rule.clamp_bits}" if self.rule.is_integer else ""
        formats = "+".join(setting.operands)
        result = setting.result.name + "+c" * setting.has_addend
        mark = hashlib.sha256(limits.encode()).hexdigest()[:8]
        return f"{FAMILY}{formats}/{self.profile}/{result}/{mark}"


def _side(question: Question, name: str) -> Side:
    scaled = question.attributes.get(f"{name}_scaled")
    return Side(question.inputs[name].format, scaled and scaled_format_named(scaled))


def _form_of(model: Model, question: Question) -> Form | None:
    """None unless the question asks for an instruction of the model, and for nothing more."""
    attributes = question.attributes
    if (
        question.operation != "matmul"
        or question.options - {"c"}
        or attributes["rounding"] != "rne"
    ):
        return None
    a, b = _side(question, "a"), _side(question, "b")
    try:
        rule = model.select(a.scaled or a.format, b.scaled or b.format)
    except NotImplementedError:
        return None
    result = format_named(question.destination)
    has_addend = "c" in question.inputs and result == rule.format == question.inputs["c"].format
    return Form(attributes["profile"], Setting(a, b, rule.format, result, has_addend), rule)


def _clarity(form: Form) -> tuple[bool, bool, int, str]:
    """How much of the instruction a form shows: most with its own accumulator, and with c."""
    setting = form.setting
    return (
        not setting.is_narrowed,
        setting.has_addend,
        setting.result.precision,
        setting.result.name,
    )


def forms(model: Model, questions: Iterable[Question]) -> list[Form]:
    """For each profile and pair of formats, the clearest way in which these reach the model."""
    found: dict[tuple[str, ...], set[Form]] = {}
    for question in questions:
        if form := _form_of(model, question):
            found.setdefault((form.profile, *question.operands), set()).add(form)
    return [max(alike, key=_clarity) for alike in found.values()]


def questions_of(form: Form) -> Iterator[Question]:
    """Square products, each with the aimed dot products on its diagonal."""
    rng, dots = _draws(form.label), _MIXED_DOTS if form.setting.operands[1:] else _DOTS
    batches = probes.aimed_batches(rng, form.setting, form.rule, dots - dots // 4, None)
    for length in () if form.rule.is_integer else _LENGTHS:
        batches += probes.hostile(rng, form.setting, dots // 4 // len(_LENGTHS), length)
    for batch in batches:
        for start in range(0, len(batch), _SIDE):
            lines = np.arange(start, start + _SIDE) % len(batch)
            yield batch.question(form.profile, lines, lines)


def _case(id: str, question: Question) -> Case:
    tested = question.record.requirements[question.profile]
    # An export, or a run of one case, reads few of the answers or none.
    return Case(id, (tested,), _FAULT, question, LazyAnswer(partial(_STANDARD.answer, question)))


@lru_cache(maxsize=128)
def aimed_cases(form: Form) -> list[Case]:
    """The cases of one form. As in the suite, what each expects is the standard's answer."""
    label = form.label
    return [_case(f"{label}/{number}", x) for number, x in enumerate(questions_of(form))]


def aimed_question(form: Form, label: str, choice: int) -> Question:
    """One further question of the same kinds, for a soak run. It depends on the label alone."""
    batches = probes.aimed_batches(_draws(label), form.setting, form.rule, 64, None)
    batch = batches[choice % len(batches)]
    lines = np.arange(len(batch))
    return batch.question(form.profile, lines, lines)
