"""Putting cases to a target, and keeping what happens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stdmm_conformance.files.text import printable
from stdmm_conformance.operations.question import Answer
from stdmm_conformance.running.judge import Comparison, compare
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.base import Target, TargetError, TargetLostError

PASSED, FAILED, UNSUPPORTED = "passed", "failed", "unsupported"


@dataclass(frozen=True)
class Outcome:
    """A failed case has a `comparison` if the target answered, and a `reason` if it did not."""

    case: Case
    status: str
    answer: Answer | None = None
    comparison: Comparison | None = None
    reason: str = ""


def judge_answer(case: Case, answer: Answer) -> Outcome:
    """The outcome of a well-formed answer."""
    comparison = compare(case.question, case.expected, answer)
    return Outcome(case, PASSED if comparison is None else FAILED, answer, comparison)


def run_cases(target: Target, cases: Iterable[Case], fail_fast: bool = False) -> Iterator[Outcome]:
    """The outcome of each case in turn. It ends early only if told to, or if the target is lost."""
    for case in cases:
        try:
            answer = target.answer(case.question)
        except NotImplementedError as error:
            outcome = Outcome(case, UNSUPPORTED, reason=printable(str(error)))
        except TargetLostError as error:
            yield Outcome(case, FAILED, reason=printable(str(error)))
            return
        except TargetError as error:
            outcome = Outcome(case, FAILED, reason=printable(str(error)))
        except (Exception, SystemExit) as error:
            reason = f"it raised {type(error).__name__}: {error}"
            outcome = Outcome(case, FAILED, reason=printable(reason))
        else:
            # A fault of the suite, such as a wrong digest, is not the target's.
            outcome = judge_answer(case, answer)
        yield outcome
        if fail_fast and outcome.status == FAILED:
            return
