"""The likely cause of a failure: another arithmetic that gives the same wrong bits."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from stdmm.core.formats import BINARY32, WIDE
from stdmm.core.operation import is_integer_pair
from stdmm_conformance.generators.build import values
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.running.judge import NAN_BITS, ZERO_SIGN, compare
from stdmm_conformance.running.runner import FAILED, Outcome
from stdmm_conformance.targets.reference import REFERENCE

if TYPE_CHECKING:
    from stdmm_conformance.mutants.mutant import Mutant

Suspect = Callable[[Question], Answer | None]

MAX_WITNESSES, MAX_PRODUCTS, MAX_RIVALS = 16, 1024, 3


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
    if mutant.operation != question.operation:
        return False
    if question.operation != "matmul":
        return True
    is_integer = is_integer_pair(question.inputs["a"].format, question.inputs["b"].format)
    return any(is_integer_pair(*pair.formats) == is_integer for pair in mutant.formats)


def _suspects(question: Question) -> Iterator[tuple[str, Suspect]]:
    yield "the running sum is rounded after every product, in ascending order", _chained
    # Imported here, as a run that passes has no use for them.
    from stdmm_conformance.mutants import all_mutants

    # Where several fit equally, a real device is likelier than a planted fault.
    for mutant in sorted(all_mutants().values(), key=lambda x: not x.name.startswith("model-")):
        if _can_show(mutant, question):
            yield mutant.fault, mutant.answer


def _fits(suspect: Suspect, outcome: Outcome) -> bool:
    assert outcome.answer is not None
    try:
        answer = suspect(outcome.case.question)
    except (ValueError, NotImplementedError):
        return False
    return answer is not None and compare(outcome.case.question, answer, outcome.answer) is None


def _size(outcome: Outcome) -> int:
    rows, columns, length = map(outcome.case.question.length, "MNK")
    return rows * columns * (length * outcome.case.question.length("T") + 8)


def _witnesses(first: Outcome, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Other small failures of the same operation, profile and formats, spread over the run."""

    def signature(question: Question) -> tuple[object, ...]:
        return question.operation, question.profile, question.operands

    alike = [
        outcome
        for outcome in outcomes
        if outcome.status == FAILED and outcome.answer is not None and outcome is not first
        if signature(outcome.case.question) == signature(first.case.question)
        if _size(outcome) <= MAX_PRODUCTS
    ]
    return alike[:: len(alike) // MAX_WITNESSES + 1]


def likely_cause(first: Outcome, minimal: Outcome, outcomes: Sequence[Outcome]) -> str:
    """A sentence or two. It says how much evidence there is, and when there is none."""
    if minimal.comparison is None:
        return f"The target gave no result: {minimal.reason}"
    if minimal.comparison.first.kind == NAN_BITS:
        return "The result is a NaN, as it should be, but not the format's one canonical NaN."
    if minimal.comparison.first.kind == ZERO_SIGN:
        return (
            "The zero has the wrong sign: a product gives only +0, and a conversion keeps the sign."
        )
    suspects = _suspects(first.case.question) if _size(minimal) <= MAX_PRODUCTS else ()
    fitting = [(text, suspect) for text, suspect in suspects if _fits(suspect, minimal)]
    witnesses = _witnesses(first, outcomes)
    best: list[str] = []
    misses = len(witnesses)
    for text, suspect in fitting:
        # A suspect is dropped as soon as it has done worse than the best so far.
        missed = sum(1 for _ in islice((x for x in witnesses if not _fits(suspect, x)), misses + 1))
        if missed <= misses:
            best, misses = [*best, text] if missed == misses else [text], missed
    if not best:
        return (
            "No arithmetic that stdmm knows gives these bits, but `stdmm identify` searches "
            f"further. The case is there to catch this: {first.case.fault}"
        )
    confirming = len(witnesses) - misses
    if not confirming or len(best) > MAX_RIVALS:
        return (
            f"Inconclusive. The other failures single out none of the {len(best)} known faults "
            f"that give these bits, such as: {best[0]}. The case is there to catch this: "
            f"{first.case.fault}"
        )
    rivals = f" These fit as well: {'; '.join(best[1:])}." if best[1:] else ""
    return (
        f"{best[0][0].upper()}{best[0][1:]}. That gives the target's bits here, and in "
        f"{confirming} of {len(witnesses)} other failures tried.{rivals}"
    )
