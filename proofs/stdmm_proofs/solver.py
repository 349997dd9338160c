"""Asking Z3 one question."""

import threading
import time
from functools import cache
from itertools import count
from typing import NamedTuple

import z3

CPU_SECONDS = 300
_EFFORT = 5_000_000
# Z3 does not count all of its nonlinear work as effort, so an attempt has a time of its own too.
_ATTEMPT_SECONDS = 4


class Answer(NamedTuple):
    """An answer: sat, unsat or unknown, and a model's integers and unsigned bit-vectors."""

    status: str
    model: dict[str, int]


def script(formulas: list[z3.BoolRef], logic: str) -> str:
    """The question as SMT-LIB."""
    solver = z3.Solver()
    solver.add(*formulas)
    body = solver.to_smt2().partition("(set-info :status unknown)\n")[2]
    return f"(set-logic {logic})\n{body}"


def solve(text: str, logic: str) -> Answer:
    """Solve the very text that is exported."""
    deadline = time.process_time() + CPU_SECONDS
    # A search among integers ends soon or wanders for ever, so it is restarted with a new seed.
    for attempt in count():
        own = time.process_time() + _ATTEMPT_SECONDS * (attempt + 1)
        answer = _attempt(text, logic, attempt, min(own, deadline) if logic == "ALL" else deadline)
        if answer.status != "unknown" or logic != "ALL" or time.process_time() > deadline:
            break
    return answer


@cache
def _shared_context() -> z3.Context:
    return z3.Context()


def _attempt(text: str, logic: str, attempt: int, deadline: float) -> Answer:
    # To make a context takes longer than most of the small queries do.
    context = _shared_context() if logic == "ALL" and attempt == 0 else z3.Context()
    solver, finished = _solver(logic, context, attempt), threading.Event()
    solver.from_string(text)

    def watch() -> None:
        # The limit is on CPU time, so a busy machine gives the same verdicts.
        while not finished.wait(0.5):
            if time.process_time() > deadline:
                _shared_context.cache_clear()
                context.interrupt()

    threading.Thread(target=watch, daemon=True).start()
    try:
        status = solver.check()
    finally:
        finished.set()
    if status != z3.sat:
        return Answer(str(status), {})
    model = solver.model()
    values = {unknown.name(): model[unknown] for unknown in model.decls() if not unknown.arity()}
    whole = {name: x for name, x in values.items() if z3.is_bv_value(x) or z3.is_int_value(x)}
    return Answer("sat", {name: x.as_long() for name, x in whole.items() if "!" not in name})


def _solver(logic: str, context: z3.Context, attempt: int) -> z3.Solver:
    simplify = z3.With("simplify", flat=False, ctx=context)
    if logic == "QF_BV":
        return z3.Then(simplify, "bit-blast", "sat", ctx=context).solver()
    if logic == "QF_BVFP":
        return z3.Then(simplify, "fpa2bv", simplify, "bit-blast", "sat", ctx=context).solver()
    solver = z3.SimpleSolver(ctx=context)
    solver.set(random_seed=attempt, rlimit=_EFFORT * min(attempt + 1, 100))
    return solver
