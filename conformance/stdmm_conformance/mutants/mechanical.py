"""The suite against the mechanical mutants of the core: one-place edits of its source.

Each mutant runs in a forked process, on the cases that reach its line. Those that caught a
neighbour come first, then the cheapest of each kind of case, and the large cases last.
Raising is caught too, and so is running out of time or memory.
"""

import ast
import gc
import importlib
import os
import pickle
import resource
import signal
import sys
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from importlib.resources import files
from math import prod
from typing import Any, NamedTuple

import numpy as np

from stdmm import InputError
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.system.status import PASSED, WRONG
from stdmm_conformance.targets.reference import REFERENCE
from stdmm_proofs import mutants
from stdmm_proofs.mutants.applying import swap_code
from stdmm_proofs.mutants.listing import FUNCTION_MODULES, MODULES, source_of
from stdmm_proofs.mutants.survivors import StaleError

CORE = (*MODULES, *FUNCTION_MODULES)
HARMLESS = files("stdmm_conformance.mutants") / "harmless.toml"
SMALL = 6000
"""A case of more `work`, outside the smoke level, is taken to reach all that its operation does."""
_BYTES = 8 << 30
_IMPORT_SECONDS, _CASE_SECONDS, _PRODUCT_SECONDS = 20, 0.3, 5e-5
"""Limits of CPU time. The last is about 20 times what the reference takes."""
_FUNCTION_WORK = 40
_HOOK = "_reach"

Line = tuple[str, int]


def work(case: Case) -> int:
    """About how long the reference takes, in products."""
    question = case.question
    results = sum(prod(shape) for _, shape in question.outputs().values())
    if question.record.family is not None:
        return _FUNCTION_WORK * question.inputs["x"].codes.size
    return results * (
        8 + question.length("K") * (question.operation == "matmul") + 4 * question.length("T")
    )


def _is_small(case: Case) -> bool:
    return case.smoke or work(case) <= SMALL


class _Marking(ast.NodeTransformer):
    """Puts a call that names its line before each statement."""

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if not isinstance(node, ast.stmt):
            return node
        mark = ast.parse(f"{_HOOK}({node.lineno - 1})").body[0]
        return [mark, node]


def _lines_reached(cases: Sequence[Case]) -> list[frozenset[Line]]:
    """For each case. This leaves the core marked, so it runs in a process of its own."""
    reached: dict[str, set[int]] = {name: set() for name in CORE}
    for name in CORE:
        tree = ast.fix_missing_locations(_Marking().visit(ast.parse(source_of(name))))
        code = compile(tree, name, "exec")
        setattr(importlib.import_module(f"stdmm.core.{name}"), _HOOK, reached[name].add)
        for scope in {
            x.scope for x in mutants.every(CORE) if x.module == name and not x.needs_import
        }:
            swap_code(name, scope, code)
    found, shared = [], dict[frozenset[Line], frozenset[Line]]()
    for case in cases:
        _forget()
        for lines in reached.values():
            lines.clear()
        REFERENCE.answer(case.question)
        hit = frozenset((name, line) for name, lines in reached.items() for line in lines)
        found.append(shared.setdefault(hit, hit))
    return found


def _forget() -> None:
    """What the reference remembers, such as decoded values and π, would hide their code."""
    for name in ("stdmm.engines.reference", "stdmm.core.series"):
        for function in vars(importlib.import_module(name)).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()


def _is_right(answer: Mapping[str, Any], expected: Any) -> bool:
    """A digest is compared as it is: its codes would come from the mutated core."""
    if hasattr(expected, "is_given_by"):
        return bool(expected.is_given_by(answer))
    return all(np.array_equal(answer[name], expected[name]) for name in expected)


def _in_child(task: Callable[[Callable[[Any], None]], None]) -> tuple[Any, int]:
    """The last thing that the task told, and then its exit code: 0 if it ended well."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            with open(writing, "wb", buffering=0) as pipe:
                task(lambda message: pickle.dump(message, pipe))
            status = 0
        finally:
            os._exit(status)
    os.close(writing)
    last = None
    with open(reading, "rb") as pipe:
        while pipe.peek(1):
            last = pickle.load(pipe)
    return last, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _most_varied_first(cases: Sequence[Case], lines: Sequence[frozenset[Line]]) -> list[int]:
    """Each way of telling cases apart offers in turn its cheapest of a kind not yet seen."""
    questions = [case.question for case in cases]
    traits: list[Sequence[Any]] = [
        lines,
        [tuple(case.id.split("/")[:2]) for case in cases],
        [(x.operands, x.profile) for x in questions],
        [(x.destination, x.attributes.get("rounding"), x.operation) for x in questions],
        [(frozenset(x.options), x.profile, x.attributes.get("scale_rule")) for x in questions],
    ]
    orders = []
    for kinds in traits:
        seen, turns = Counter[Any](), []
        for kind in kinds:
            seen[kind] += 1
            turns.append(seen[kind])
        orders.append(sorted(range(len(cases)), key=turns.__getitem__))
    return list(dict.fromkeys(number for turn in zip(*orders, strict=True) for number in turn))


class Trial(NamedTuple):
    """`caught_by` is a case's id, or "import". A survivor passed so many cases."""

    mutant: mutants.Mutant
    caught_by: str | None
    passed: int
    timed_out: bool = False


class Search:
    """Cases, ready to be tried on any mutant."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = sorted(cases, key=lambda case: (not _is_small(case), work(case)))
        self._works = list(map(work, self._cases))
        self._pickled = [pickle.dumps((x.question, x.expected)) for x in self._cases]
        small = list(filter(_is_small, self._cases))
        mutants.every(CORE)  # Listed once, for this process and its children.
        lines, status = _in_child(lambda tell: tell(_lines_reached(small)))
        if status:
            raise RuntimeError("the core could not be traced")
        self._catches: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._order = [*_most_varied_first(small, lines), *range(len(small), len(cases))]
        by_operation: defaultdict[str, set[Line]] = defaultdict(set)
        for operation, hit in set(zip((x.question.operation for x in small), lines, strict=True)):
            by_operation[operation] |= hit
        self._lines = lines + [
            by_operation[x.question.operation] for x in self._cases[len(small) :]
        ]

    def _may_reach(self, number: int, mutant: mutants.Mutant) -> bool:
        if not mutant.needs_import:
            return (mutant.module, mutant.lines.start) in self._lines[number]
        return mutant.module in MODULES or self._cases[number].question.record.family is not None

    def _candidates(self, mutant: mutants.Mutant, effort: int) -> Iterator[int]:
        proven = [
            number
            for scope in (f"{mutant.module}.{mutant.scope}", mutant.module)
            for number, _ in self._catches[scope].most_common(30)
            if _is_small(self._cases[number])
        ]
        order: Sequence[int] = list(dict.fromkeys([*proven, *self._order]))
        if mutant.module == "formats" and mutant.scope.isupper():
            name = mutant.scope.lower().replace("_", "-")
            order = sorted(order, key=lambda number: name not in self._cases[number].id)
        elif mutant.module in FUNCTION_MODULES:
            # These hold the special operands, the ties and the hardest operands.
            order = sorted(order, key=lambda number: not self._cases[number].smoke)
        for number in order:
            if self._works[number] <= effort and self._may_reach(number, mutant):
                effort -= self._works[number]
                yield number

    def _try(self, mutant: mutants.Mutant, effort: int, tell: Callable[[Any], None]) -> None:
        resource.setrlimit(resource.RLIMIT_AS, (_BYTES, _BYTES))
        # A collection would walk the whole suite, and count against the limit of time.
        gc.freeze()
        signal.setitimer(signal.ITIMER_PROF, _IMPORT_SECONDS)
        _forget()
        with ExitStack() as stack:
            if mutant.needs_import:
                for name in [
                    x for x in sys.modules if x.split(".")[0] in ("stdmm", "stdmm_conformance")
                ]:
                    del sys.modules[name]
                mutants.install(mutant)
            else:
                stack.enter_context(mutants.patched(mutant))
            tell((None, 0))
            reference = importlib.import_module("stdmm_conformance.targets.reference").REFERENCE
            passed = 0
            for number in self._candidates(mutant, effort):
                tell((number, passed))
                signal.setitimer(signal.ITIMER_PROF, _IMPORT_SECONDS)
                question, expected = pickle.loads(self._pickled[number])
                seconds = _CASE_SECONDS + _PRODUCT_SECONDS * self._works[number]
                signal.setitimer(signal.ITIMER_PROF, seconds)
                if not _is_right(reference.answer(question), expected):
                    raise AssertionError
                passed += 1
            tell((None, passed))

    def trial(self, mutant: mutants.Mutant, effort: int) -> Trial:
        """Try cases until one catches the mutant, or they have taken this much `work`."""
        told, status = _in_child(lambda tell: self._try(mutant, effort, tell))
        if told is None:
            raise RuntimeError(f"{mutant.id} could not be applied")
        number, passed = told
        if status == 0 or number is None:
            return Trial(mutant, "import" if status else None, passed)
        for scope in (f"{mutant.module}.{mutant.scope}", mutant.module):
            self._catches[scope][number] += 1
        return Trial(mutant, self._cases[number].id, passed, status == -signal.SIGPROF)


def reasons() -> dict[str, str]:
    """Why each harmless mutant changes no result, by id: the proofs' reasons, and our own."""
    try:
        of_proofs, own = mutants.explained(), mutants.explained(HARMLESS, CORE)
    except StaleError as error:
        raise InputError(str(error)) from None
    overruled = tomllib.loads(HARMLESS.read_text(encoding="utf-8"))["overruled"]
    return {id: reason for id, reason in of_proofs.items() if id not in overruled} | own


def _fate(trial: Trial) -> str:
    if trial.caught_by is None:
        return f"SURVIVED {trial.passed:,} cases"
    return f"{'ran out of time on' if trial.timed_out else 'caught by'} {trial.caught_by}"


def show_score(patterns: list[str], effort: int, verbose: bool) -> int:
    """Try each mutant whose id matches, unless it is known to change no result."""
    matching = [x for x in mutants.every(CORE) if any(fnmatchcase(x.id, y) for y in patterns)]
    if not matching:
        raise InputError(f"no mutant of the core is named {' or '.join(patterns)}: try 'blocked.*'")
    harmless = reasons()
    chosen = [x for x in matching if x.id not in harmless]
    needs_all = any(x.module in MODULES for x in chosen)
    cases = load_suite().cases(wanted=lambda x: needs_all or x.record.family is not None)
    search, survivors, timed_out = Search(list(cases) if chosen else []), 0, 0
    for mutant in matching:
        if mutant.id in harmless:
            if verbose:
                print(f"{mutant.id} changes no result: {mutant.title}. {harmless[mutant.id]}")
            continue
        trial = search.trial(mutant, effort)
        survivors += trial.caught_by is None
        timed_out += trial.timed_out
        if verbose or trial.caught_by is None:
            print(f"{mutant.id} {_fate(trial)}: {mutant.title}", flush=True)
    print(
        f"Of {len(matching):,} mutants of the core, {len(chosen) - survivors:,} are caught "
        f"({timed_out:,} by the limit of time), {len(matching) - len(chosen):,} are known to "
        f"change no result, and {survivors:,} survive."
    )
    return WRONG if survivors else PASSED
