"""The likely cause of a failure: another arithmetic that gives the same wrong values.

A cause is named only if it gives every failure tried, and there are enough of them.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from stdmm import InputError
from stdmm.core.formats import BINARY32, WIDE
from stdmm.core.operation import is_integer_pair
from stdmm.devices import catalogue
from stdmm_conformance.generators.build import values
from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Answer, Kind, Question
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.running.disclosure import model_answer
from stdmm_conformance.running.judge import NAN_BITS, VALUE, ZERO_SIGN, Comparison, compare
from stdmm_conformance.running.runner import PASSED, Outcome, run_cases
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.base import Target
from stdmm_conformance.targets.reference import REFERENCE

if TYPE_CHECKING:
    from stdmm_conformance.mutants.mutant import Mutant

Suspect = Callable[[Question], Answer | None]

FEWEST_WITNESSES, MAX_WITNESSES, MAX_PRODUCTS, MAX_RIVALS = 4, 16, 1024, 4
_FRESH_CASES, _FRESH_SECONDS = 64, 10.0
_MODEL = "model-"
_FURTHER = " `stdmm identify` searches further."


def _chained(question: Question) -> Answer | None:
    """With binary32 operands, `blocked` is a chain of fused multiply-adds."""
    if question.operation != "matmul" or question.attributes.keys() & {"a_scaled", "b_scaled"}:
        return None
    inputs = dict(question.inputs)
    for side in "ab":
        if inputs[side].format not in WIDE:
            inputs[side] = values(inputs[side].binary64(), BINARY32)
    return REFERENCE.answer(
        Question("matmul", {**question.attributes, "profile": "blocked"}, inputs)
    )


def _can_show(mutant: "Mutant", question: Question) -> bool:
    """A fault of integer sums, say, is no cause in a floating product, even if it fits."""
    if mutant.operation != question.record.kin:
        return False
    if question.operation != "matmul":
        return True
    is_integer = is_integer_pair(question.inputs["a"].format, question.inputs["b"].format)
    return any(is_integer_pair(*pair.formats) == is_integer for pair in mutant.formats)


def _suspects(question: Question) -> Iterator[tuple[str, Suspect]]:
    """Each with its fault in words, or if it is a device, with the name of its mutant."""
    yield "the running sum is rounded after every product, in ascending order", _chained
    # Imported here, as a run that passes has no use for them.
    from stdmm_conformance.mutants import all_mutants

    for mutant in (x for x in all_mutants().values() if _can_show(x, question)):
        if mutant.name.startswith(_MODEL):
            # The fast engine would compile each model, which a few small cases do not repay.
            model = catalogue()[mutant.name.removeprefix(_MODEL)]
            yield mutant.name, partial(model_answer, model, engine="reference")
        else:
            yield mutant.fault, mutant.answer


def _departure(suspect: Suspect, outcome: Outcome) -> Comparison | None:
    """How the target's answer differs from the suspect's, which is right where it has none."""
    assert outcome.answer is not None
    answer = None
    # A fault is written for some formats, and may have no answer in others.
    with suppress(ArithmeticError, LookupError, ValueError, NotImplementedError):
        answer = suspect(outcome.case.question)
    return compare(outcome.case.question, answer or outcome.case.expected, outcome.answer)


def _has_wrong_value(comparison: Comparison | None) -> bool:
    return comparison is not None and comparison.first.kind == VALUE


def _score(
    suspect: Suspect, failures: list[Outcome], passes: list[Outcome]
) -> tuple[int, int] | None:
    """The passes that it would fail, and the failures whose NaN bits or zeros' signs it misses.

    None if it misses a value of any failure.
    """
    inexact = 0
    for outcome in failures:
        if _has_wrong_value(departure := _departure(suspect, outcome)):
            return None
        inexact += departure is not None
    return sum(_has_wrong_value(_departure(suspect, outcome)) for outcome in passes), inexact


def _size(outcome: Outcome) -> int:
    rows, columns, length = map(outcome.case.question.length, "MNK")
    return rows * columns * (length * outcome.case.question.length("T") + 8)


def _witnesses(first: Outcome, outcomes: Sequence[Outcome]) -> tuple[list[Outcome], list[Outcome]]:
    """Other small failures, and passes, of the same operation, profile and formats."""

    def signature(question: Question) -> tuple[object, ...]:
        return question.operation, question.profile, question.operands

    def spread(alike: list[Outcome]) -> list[Outcome]:
        return alike[:: len(alike) // MAX_WITNESSES + 1]

    alike = [
        outcome
        for outcome in outcomes
        if outcome.answer is not None and outcome is not first
        if signature(outcome.case.question) == signature(first.case.question)
        if _size(outcome) <= MAX_PRODUCTS
    ]
    failures = [outcome for outcome in alike if _has_wrong_value(outcome.comparison)]
    return spread(failures), spread([outcome for outcome in alike if outcome.status == PASSED])


def _fresh_cases(like: Case) -> Iterator[Case]:
    """Small random cases with the same formats and attributes, for a run that has too few."""
    deadline, kind = time.monotonic() + _FRESH_SECONDS, Kind.of(like.question, keep_single=True)
    for number in range(_FRESH_CASES):
        stream = Stream(f"cause/{number}")
        with suppress(InputError):  # The data made the request invalid.
            question = draw(stream, kind, (3, 3, stream.between(2, 40)), stream.choice(STYLES))
            yield replace(like, question=question, expected=REFERENCE.answer(question))
        if time.monotonic() > deadline:
            return


def _in_words(suspects: list[str]) -> list[str]:
    """The devices make one phrase, in which none comes before another but by the alphabet."""
    models = sorted(x.removeprefix(_MODEL) for x in suspects if x.startswith(_MODEL))
    phrase = f"the target computes as the model {' or '.join(models)} does"
    return [phrase] * bool(models) + [x for x in suspects if not x.startswith(_MODEL)]


def likely_cause(
    first: Outcome, minimal: Outcome, outcomes: Sequence[Outcome], target: Target | None = None
) -> str:
    """A sentence or two. It says how much evidence there is, and when there is none."""
    if minimal.comparison is None:
        return f"The target gave no result: {minimal.reason}"
    if minimal.comparison.first.kind == NAN_BITS:
        return "The result is a NaN, as it should be, but not the format's one canonical NaN."
    if minimal.comparison.first.kind == ZERO_SIGN:
        return (
            "The zero has the wrong sign: a product or a row operation gives only +0, and a "
            "conversion or a function keeps the sign."
        )
    further = "" if first.case.question.record.family else _FURTHER
    suspects = _suspects(first.case.question) if _size(minimal) <= MAX_PRODUCTS else ()
    fitting = {text: x for text, x in suspects if _score(x, [minimal], []) is not None}
    if not fitting:
        return f"No arithmetic that stdmm knows gives this value.{further}"
    failures, passes = _witnesses(first, outcomes)
    if len(failures) < FEWEST_WITNESSES and target is not None:
        fresh = run_cases(target, _fresh_cases(minimal.case))
        failures, passes = _witnesses(first, [*failures, *passes, *fresh])
    if len(failures) < FEWEST_WITNESSES:
        return (
            f"Inconclusive. Known faults give this value, but naming one takes {FEWEST_WITNESSES} "
            f"more small failures in these formats, and there are {len(failures)}."
        )
    scores = {
        text: score
        for text, suspect in fitting.items()
        if (score := _score(suspect, [minimal, *failures], passes)) is not None
    }
    if not scores:
        return (
            "Inconclusive. Known faults give this value, but none of them gives all of the "
            f"{len(failures)} other failures tried.{further}"
        )
    least = min(scores.values())
    equals = [text for text, score in scores.items() if score == least]
    if len(best := _in_words(equals)) > MAX_RIVALS:
        return f"Inconclusive. {len(equals)} known faults give all the failures tried.{further}"
    if len(equals) == 1:
        cause = f"{best[0][0].upper()}{best[0][1:]}. That gives"
    else:
        cause = f"One of {len(equals)} that fit equally: {'; or '.join(best)}. Each gives"
    cause += f" the target's values here, and in all {len(failures)} other failures tried."
    if least[0]:
        cause += f" It is not so always: that would fail {least[0]} of {len(passes)} passes tried."
    return cause
