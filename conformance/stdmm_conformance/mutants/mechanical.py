"""The suite against the mechanical mutants of the core: one-place edits of its source.

Each mutant runs in a forked process, on the cases that reach its line. Those that caught a
neighbour come first, and then the cheapest of each kind of case. Raising or hanging is caught too.
"""

import ast
import importlib
import os
import pickle
import resource
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import reduce
from math import prod
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from stdmm import InputError
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.system.status import PASSED, WRONG
from stdmm_conformance.targets.reference import REFERENCE
from stdmm_proofs import mutants
from stdmm_proofs.mutants.listing import MODULES, source_of

LARGEST = 6000
"""The most `work` that a case may have, to be tried."""
_SECONDS, _BYTES = 5, 8 << 30
_HOOK = "_reach"

Line = tuple[str, int]


def work(case: Case) -> int:
    """About how long the reference takes, in products."""
    question = case.question
    results = sum(prod(shape) for _, shape in question.outputs().values())
    return results * (
        8 + question.length("K") * (question.operation == "matmul") + 4 * question.length("T")
    )


class _Marking(ast.NodeTransformer):
    """Puts a call that names its line before each statement."""

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if not isinstance(node, ast.stmt):
            return node
        mark = ast.parse(f"{_HOOK}({node.lineno - 1})").body[0]
        return [mark, node]


def _code_named(code: CodeType, name: str) -> CodeType:
    return next(x for x in code.co_consts if isinstance(x, CodeType) and x.co_name == name)


def _lines_reached(cases: Sequence[Case]) -> list[frozenset[Line]]:
    """For each case. This leaves the core marked, so it runs in a process of its own."""
    reached: dict[str, set[int]] = {name: set() for name in MODULES}
    scopes = {(x.module, x.scope) for x in mutants.every() if not x.needs_import}
    for name in MODULES:
        module = importlib.import_module(f"stdmm.core.{name}")
        tree = ast.fix_missing_locations(_Marking().visit(ast.parse(source_of(name))))
        code = compile(tree, name, "exec")
        setattr(module, _HOOK, reached[name].add)
        for path in (scope.split(".") for owner, scope in scopes if owner == name):
            function: Any = reduce(getattr, path, module)
            function.__code__ = reduce(_code_named, path, code)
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
    """The reference engine remembers what it has decoded, which would hide the decoder."""
    vars(sys.modules["stdmm.engines.reference"])["_decoder"].cache_clear()


def _in_child(task: Callable[[Callable[[Any], None]], None]) -> tuple[Any, bool]:
    """The last thing that the task told, and whether it then ended well."""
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
    return last, os.waitpid(child, 0)[1] == 0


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


class Search:
    """The suite's smaller cases, ready to be tried on any mutant."""

    def __init__(self, cases: Sequence[Case]) -> None:
        small = sorted(((work(x), x) for x in cases), key=lambda pair: pair[0])
        self._works = [size for size, _ in small if size <= LARGEST]
        self._cases = [case for _, case in small[: len(self._works)]]
        self._pickled = [pickle.dumps((x.question, dict(x.expected))) for x in self._cases]
        self._lines, ended_well = _in_child(lambda tell: tell(_lines_reached(self._cases)))
        assert ended_well
        self._catches: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._order = _most_varied_first(self._cases, self._lines)

    def _candidates(self, mutant: mutants.Mutant, effort: int) -> Iterator[int]:
        line, spent = (mutant.module, mutant.lines.start), 0
        proven = [
            number
            for scope in (f"{mutant.module}.{mutant.scope}", mutant.module)
            for number, _ in self._catches[scope].most_common(30)
        ]
        order: Sequence[int] = list(dict.fromkeys([*proven, *self._order]))
        if mutant.module == "formats":
            name = mutant.scope.lower().replace("_", "-")
            order = sorted(order, key=lambda number: name not in self._cases[number].id)
        for number in order:
            if spent < effort and (mutant.needs_import or line in self._lines[number]):
                spent += self._works[number]
                yield number

    def _try(self, mutant: mutants.Mutant, effort: int, tell: Callable[[Any], None]) -> None:
        resource.setrlimit(resource.RLIMIT_AS, (_BYTES, _BYTES))
        numbers = list(self._candidates(mutant, effort))
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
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
            for passed, number in enumerate(numbers):
                tell((number, passed))
                signal.setitimer(signal.ITIMER_PROF, _SECONDS)
                question, expected = pickle.loads(self._pickled[number])
                answer = reference.answer(question)
                if not all(np.array_equal(answer[name], expected[name]) for name in expected):
                    raise AssertionError
            tell((None, len(numbers)))

    def trial(self, mutant: mutants.Mutant, effort: int) -> Trial:
        """Try cases until one catches the mutant, or they have taken this much `work`."""
        told, survived = _in_child(lambda tell: self._try(mutant, effort, tell))
        if told is None:
            raise RuntimeError(f"{mutant.id} could not be applied")
        number, passed = told
        if survived or number is None:
            return Trial(mutant, None if survived else "import", passed)
        for scope in (f"{mutant.module}.{mutant.scope}", mutant.module):
            self._catches[scope][number] += 1
        return Trial(mutant, self._cases[number].id, passed)


def show_score(patterns: list[str], effort: int, verbose: bool) -> int:
    """Try each mutant whose id matches, unless it is known to change no result."""
    matching = [x for x in mutants.every() if any(fnmatchcase(x.id, y) for y in patterns)]
    if not matching:
        raise InputError(f"no mutant of the core is named {' or '.join(patterns)}: try 'blocked.*'")
    harmless = mutants.explained()
    chosen, survivors = [x for x in matching if x.id not in harmless], 0
    search = Search(list(load_suite().cases()))
    for mutant in chosen:
        _, caught_by, passed = search.trial(mutant, effort)
        survivors += caught_by is None
        if verbose or caught_by is None:
            fate = f"caught by {caught_by}" if caught_by else f"SURVIVED {passed:,} cases"
            print(f"{mutant.id} {fate}: {mutant.title}", flush=True)
    print(
        f"Of {len(matching):,} mutants of the core, {len(chosen) - survivors:,} are caught, "
        f"{len(matching) - len(chosen):,} are known to change no result, and {survivors:,} survive."
    )
    return WRONG if survivors else PASSED
