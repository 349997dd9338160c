"""Symbolic truth values, and running a function down every one of its paths.

An `if` on a symbolic value runs the function again for each answer, and the results are merged
into one if-then-else term when it returns. So paths add up from call to call, and never multiply.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, is_dataclass
from functools import wraps
from itertools import count
from typing import Any, cast

import z3


class Bool:
    """A truth value that depends on the unknowns. One that does not is a Python bool."""

    def __init__(self, term: z3.BoolRef, negates: "Bool | None" = None) -> None:
        self.term, self.negates = term, negates

    def __bool__(self) -> bool:
        return _frames[-1].decide(self)

    def __index__(self) -> int:
        return 1 if self else 0

    def __and__(self, other: Any) -> Any:
        return all_of([self, other])

    def __or__(self, other: Any) -> Any:
        return any_of([self, other])

    def __eq__(self, other: Any) -> Any:
        return not isinstance(other, str) and select(self, other, no(other))

    def __ne__(self, other: Any) -> Any:
        return no(self == other)

    __rand__, __ror__ = __and__, __or__


def formula(truth: Any) -> z3.BoolRef:
    """The solver's term for a truth value."""
    if isinstance(truth, bool):
        return z3.BoolVal(truth)
    if not isinstance(truth, Bool):
        raise TypeError(f"{truth!r} is not a truth value")
    return truth.term


def no(truth: Any) -> Any:
    """`not`, without a fork."""
    if isinstance(truth, bool):
        return not truth
    if truth.negates is not None:
        return truth.negates
    term = truth.term
    return Bool(z3.BoolRef(z3.Z3_mk_not(term.ctx.ref(), term.ast), term.ctx), truth)


def _join(truths: Iterable[Any], deciding: bool, connective: Callable[..., Any]) -> Any:
    unknown = [truth for truth in truths if truth is not (not deciding)]
    if any(truth is deciding for truth in unknown):
        return deciding
    terms = [formula(truth) for truth in unknown]
    if not terms:
        return not deciding
    if len(terms) == 1:
        return Bool(terms[0])
    # This is z3.And or z3.Or, without the checks that take most of their time.
    context, array = terms[0].ctx, (z3.Ast * len(terms))(*(term.ast for term in terms))
    return Bool(z3.BoolRef(connective(context.ref(), len(terms), array), context))


def all_of(truths: Iterable[Any]) -> Any:
    """`all`, without a fork."""
    return _join(truths, False, z3.Z3_mk_and)


def any_of(truths: Iterable[Any]) -> Any:
    """`any`, without a fork."""
    return _join(truths, True, z3.Z3_mk_or)


def implies(premise: Any, conclusion: Any) -> Any:
    return no(premise) | conclusion


def choose(condition: Bool, yes: Any, otherwise: Any, made: type = z3.BoolRef) -> Any:
    """z3.If, for two terms of one sort."""
    chosen = z3.Z3_mk_ite(yes.ctx.ref(), condition.term.ast, yes.ast, otherwise.ast)
    return made(chosen, yes.ctx)


def equal(x: z3.ExprRef, y: z3.ExprRef) -> Any:
    """Whether two terms of one sort are equal."""
    if x.ast.value == y.ast.value:
        return True
    return Bool(z3.BoolRef(z3.Z3_mk_eq(x.ctx.ref(), x.ast, y.ast), x.ctx))


class Maybe:
    """None where `absent`, and otherwise `item`."""

    def __init__(self, absent: Any, item: Any) -> None:
        self.absent, self.item = absent, item

    def __getattr__(self, name: str) -> Any:
        return getattr(present(self), name)

    def __getitem__(self, index: Any) -> Any:
        return present(self)[index]

    def __radd__(self, other: Any) -> Any:
        return other + present(self)

    def __bool__(self) -> bool:
        raise TypeError("compare with None")

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Maybe):
            raise TypeError("compare with None by `is`")
        return (self.absent == other.absent) & (self.absent | identical(self.item, other.item))


def identical(x: Any, y: Any) -> Any:
    """`==`, field by field, without a fork."""
    if isinstance(x, tuple):
        return all_of(identical(*pair) for pair in zip(x, y, strict=True))
    return x == y


def present(x: Any) -> Any:
    """The item itself. Python would raise if it were None."""
    if not isinstance(x, Maybe):
        return x
    fault(x.absent)
    return x.item


def _maybe(x: Any, other: Any) -> Maybe:
    """x as a `Maybe`. If it is None, the other's item stands in."""
    if x is None:
        return Maybe(True, _maybe(other, None).item)
    return x if isinstance(x, Maybe) else Maybe(False, x)


def select(condition: Any, yes: Any, otherwise: Any) -> Any:
    """`yes if condition else otherwise`, without a fork, field by field."""
    if isinstance(condition, bool):
        return yes if condition else otherwise
    if yes is otherwise:
        return yes
    if any(x is None or isinstance(x, Maybe) for x in (yes, otherwise)):
        x, y = _maybe(yes, otherwise), _maybe(otherwise, yes)
        return Maybe(select(condition, x.absent, y.absent), select(condition, x.item, y.item))
    if is_dataclass(yes) and hasattr(yes, "__slots__"):
        parts = ([getattr(x, name) for name in yes.__slots__] for x in (yes, otherwise))
        return cast(Any, type(yes))(*select(condition, *parts))
    if isinstance(yes, tuple | list):
        fields = [select(condition, *pair) for pair in zip(yes, otherwise, strict=True)]
        return getattr(type(yes), "_make", type(yes))(fields)
    if isinstance(yes, bool) and isinstance(otherwise, bool):
        return condition if yes else no(condition)
    if isinstance(yes, bool | Bool):
        return Bool(choose(condition, formula(yes), formula(otherwise)))
    return getattr(type(yes), "select", _frames[0].integer.select)(condition, yes, otherwise)


class _Fork(BaseException):
    """Unwinds a call that has met a new condition."""


@dataclass
class Frame:
    """One run of one call. `log` holds the decisions and inner results that it must repeat."""

    log: list[Any] = field(default_factory=list)
    position: int = 0
    decided: dict[int, tuple[Bool, bool]] = field(default_factory=dict)
    faults: list[Any] = field(default_factory=list)

    def step(self, first_time: Callable[[], Any]) -> Any:
        if self.position == len(self.log):
            self.log.append(first_time())
        self.position += 1
        return self.log[self.position - 1]

    def decide(self, condition: Bool) -> bool:
        def fork() -> None:
            raise _Fork(condition)

        if condition.negates is not None:
            return not self.decide(condition.negates)
        key = condition.term.get_id()
        if key not in self.decided:
            # Holding the condition keeps the solver from reusing its id.
            self.decided[key] = condition, self.step(fork)
        return self.decided[key][1]


@dataclass
class Execution(Frame):
    """The outermost frame: which class of integer is in use, and the facts it has relied on."""

    integer: Any = None
    facts: list[z3.BoolRef] = field(default_factory=list)
    applications: dict[Any, dict[Any, Any]] = field(default_factory=dict)
    """For each defined function, the arguments and result of each of its uses."""
    names: Iterator[int] = field(default_factory=count)
    proof: Any = None

    def __enter__(self) -> None:
        _frames.append(self)

    def __exit__(self, *_: object) -> None:
        _frames.clear()

    def step(self, first_time: Callable[[], Any]) -> Any:
        return first_time()

    def decide(self, condition: Bool) -> bool:
        raise TypeError("a branch on an unknown, outside a merged function")


_frames: list[Any] = []


@contextmanager
def suspended() -> Iterator[None]:
    """Run plain Python, which leaves no step for a repeated run to expect."""
    outer, _frames[:] = _frames[:], []
    try:
        yield
    finally:
        _frames[:] = outer


def fault(condition: Any) -> None:
    """Python would raise here under this condition, so a proof has to rule it out."""
    _frames[-1].faults.append(condition)


def current() -> Execution:
    return _frames[0]


def know(fact: Any) -> None:
    """Give the solver a fact that is true on every path."""
    if fact is not True:
        _frames[0].facts.append(formula(fact))


def fresh(stem: str) -> str:
    """A name that no other unknown has. A repeated run gets the same one."""
    return _frames[-1].step(lambda: f"{stem}!{next(_frames[0].names)}")


def _explore(call: Callable[[], Any], log: list[Any]) -> tuple[Any, Any]:
    """The call's result and the condition under which it raises, over all paths after `log`."""
    frame = Frame(log)
    _frames.append(frame)
    try:
        return call(), any_of(frame.faults)
    except (ValueError, ZeroDivisionError):
        return None, True
    except _Fork as fork:
        condition = fork.args[0]
    finally:
        _frames.pop()
    (yes, yes_raises), (other, other_raises) = (_explore(call, [*log, b]) for b in (True, False))
    if yes_raises is True or other_raises is True:
        result = other if yes_raises is True else yes
    else:
        result = select(condition, yes, other)
    return result, select(condition, yes_raises, other_raises)


def attempt(call: Callable[[], Any]) -> tuple[Any, Any]:
    """The merged result of a call that may branch, and the condition under which it raises."""
    return _frames[-1].step(lambda: _explore(call, []))


def is_inside_merged() -> bool:
    return len(_frames) > 1


def merged(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a pure function branch on unknowns. Outside an `Execution` it is left as it is."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not _frames:
            return function(*arguments, **keywords)
        # A second run would find an iterator used up.
        given = [list(item) if isinstance(item, Iterator) else item for item in arguments]
        result, raises = attempt(lambda: function(*given, **keywords))
        if raises is True:
            raise ValueError(f"{function.__name__} raises on every path")
        fault(raises)
        return result

    return call
