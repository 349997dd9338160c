"""Lemmas that other proofs can use, and the few rules by which they are joined.

A lemma is a generator. Its parameters are annotated with their kinds. It names its premises with
`given`, yields its conclusion, and then goes on with its proof: the lemmas to use, and the
definitions to unfold. To call a lemma is to use it: that runs the same code up to the `yield`,
and tells the solver that the premises imply the conclusion.

A contract is a lemma about a function of the core, which yields a pattern for the result. Its
proof runs the function's source. Later proofs know that function by its contract alone.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import Any, NamedTuple

from stdmm_proofs.logic.patterns import assumed, matches
from stdmm_proofs.query import LEMMAS, THEORIES, Lemma, Query
from stdmm_proofs.symbolic.definitions import Definition, Kind, kinds_of
from stdmm_proofs.symbolic.paths import (
    all_of,
    attempt,
    current,
    fault,
    fresh,
    implies,
    know,
    no,
    present,
)
from stdmm_proofs.symbolic.unbounded import INTEGERS, TRUTHS, floor_of

Steps = Iterator[Any]
_RULES: list["Rule"] = []


class _Repeats(BaseException):
    """Ends a path that goes round a `while` loop again."""


class Rule:
    """A statement. Only those that were stated before it can be used in its proof."""

    def __init__(
        self, theorem: str, body: Callable[..., Steps], each: str, about: Definition | None
    ) -> None:
        self.name, self.body, self.about = body.__name__, body, about
        self.kinds, self.place, self.each = kinds_of(body), len(_RULES), each.split()
        if list(self.kinds) != list(inspect.signature(body).parameters):
            raise TypeError(f"each parameter of {self.name} needs a kind")
        cases = list(product(*(self.kinds[name].cases() for name in self.each)))
        _RULES.append(self)
        LEMMAS.add(Lemma(self.name, theorem, self._claim, THEORIES, cases))

    def stated(self, arguments: dict[str, Any]) -> tuple[Any, Any, Steps]:
        """The premise and the conclusion for these arguments, and the proof, not yet run."""
        proof = current().proof
        outer, proof.premises = proof.premises, []
        try:
            given(*(self.kinds[name].holds(x) for name, x in arguments.items()))
            steps = self.body(**arguments)
            conclusion = next(steps)
            return all_of(proof.premises), conclusion, steps
        finally:
            proof.premises = outer

    def _instance(self, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
        proof, pairs = current().proof, zip(self.kinds.items(), arguments, strict=True)
        if self.place >= proof.rule.place:
            raise LookupError(f"{proof.rule.name} uses {self.name}, which does not come before it")
        proof.query.used.add(self.name)
        return self.stated({name: kind.admit(x) for (name, kind), x in pairs})[:2]

    def __call__(self, *arguments: Any) -> Any:
        know(implies(*self._instance(arguments)))

    def _claim(self, query: Query, *case: Any) -> Any:
        proof = query.execution.proof = Proof(query, self)
        proof.arguments = {
            name: case[self.each.index(name)] if name in self.each else kind.draw(name)
            for name, kind in self.kinds.items()
        }
        premise, conclusion, steps = self.stated(proof.arguments)
        query.assume(premise)
        proof.premises = None
        if list(steps):
            raise TypeError(f"{self.name} yields more than one conclusion")
        claim = self._shown(proof, conclusion)
        proof.close()
        return claim

    def _shown(self, proof: "Proof", conclusion: Any) -> Any:
        return conclusion


class Contract(Rule):
    """What a function of the core returns, and that it does not raise, given the premises."""

    def __init__(
        self, theorem: str, body: Callable[..., Steps], each: str, function: str, returns: Kind
    ) -> None:
        super().__init__(theorem, body, each, None)
        self.function, self.returns = function, returns

    def __call__(self, *arguments: Any) -> Any:
        premise, pattern = self._instance(arguments)
        fault(no(premise))
        return assumed(pattern, fresh(self.name), premise)

    def stand_in(self, *arguments: Any, **named: Any) -> Any:
        signature = inspect.signature(core().original(self.function))
        bound = signature.bind(*arguments, **named)
        bound.apply_defaults()
        pairs = zip(self.kinds.values(), bound.args, strict=True)
        unwrapped = ((kind, x if hasattr(kind, "optional") else present(x)) for kind, x in pairs)
        result = self(*(kind.from_core(x) for kind, x in unwrapped))
        current().proof.after_call[self.function](result)
        return self.returns.to_core(result)

    def _shown(self, proof: "Proof", conclusion: Any) -> Any:
        arguments = [(name, self.kinds[name].to_core(x)) for name, x in proof.arguments.items()]
        count = core().original(self.function).__code__.co_argcount
        in_order, named = [x for _, x in arguments[:count]], dict(arguments[count:])

        def checked() -> Any:
            try:
                result = self.returns.from_core(core().run(self.function, *in_order, **named))
            except _Repeats:
                return True
            proof.after_call[self.function](result)
            return matches(conclusion, result)

        claim, raises = attempt(checked)
        fault(raises)
        return True if claim is None else claim


class Repetition(NamedTuple):
    """What a proof says of a `while` loop. Each part takes or describes the loop's variables."""

    pattern: tuple[Any, ...]
    at_turn: Callable[..., Any]
    falling: Callable[..., Any] | None


class Proof:
    """The state of one query."""

    def __init__(self, query: Query, rule: Rule) -> None:
        self.query, self.rule, self.earlier = query, rule, _RULES[: rule.place]
        self.arguments: dict[str, Any] = {}
        self.premises: Any = None
        self.unfolded: list[Definition] = []
        self.invariants: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {}
        self.repetitions: dict[str, Repetition] = {}
        self.enclosed: Any = None
        self.uses_unasked = True
        self.indices: list[Any] = []
        self.at_index: Callable[[Any], Any] = lambda _: None
        self.after_call: dict[str, Callable[[Any], Any]] = defaultdict(lambda: lambda _: None)
        for known in self.earlier:
            if isinstance(known, Contract):
                query.core.stand_ins[known.function] = known.stand_in

    def loop(self, name: str, items: Any, body: Any, state: Any, first: int) -> Any:
        """The state after a loop. It is a fault if the invariant fails at the base or a step."""
        (invariant, at_step), outer = self.invariants[name], self.indices

        def pattern(done: Any) -> Any:
            described = invariant(*outer, done)
            return described if len(state) > 1 else (described,)

        def step() -> Any:
            self.indices = [*outer, k]
            try:
                at_step(*outer, k)
                self.at_index(k)
                before = assumed(pattern(k), fresh(name), is_entered)
                return matches(pattern(k + 1), body(items.at(k), *before))
            finally:
                self.indices = outer

        k, is_entered = INTEGERS.draw(fresh("step")), TRUTHS.draw(fresh("entered"))
        know(implies(is_entered, (k >= first) & (k < items.length)))
        is_kept, raises = attempt(step)
        is_broken = is_entered & (raises is True or raises | no(is_kept))
        is_broken |= no(matches(pattern(first), state))
        fault(is_broken)
        # The guard keeps a false invariant from hiding its own fault.
        return assumed(pattern(items.length), fresh(name), no(is_broken))

    def any_turn(self, name: str, state: tuple[Any, ...]) -> Any:
        """The state at any test of a `while` loop. It is a fault if the first is not one."""
        # In a function that was called, to end one path would end the caller's others too.
        if not getattr(self.rule, "function", "").endswith(f".{name}"):
            raise TypeError(f"{name} has a while loop, so it needs a contract of its own")
        loop = self.repetitions[name]
        begins = matches(loop.pattern, state)
        fault(no(begins))
        before = assumed(loop.pattern, fresh(name), begins)
        loop.at_turn(*before)
        return before

    def next_turn(self, name: str, before: tuple[Any, ...], after: tuple[Any, ...]) -> None:
        """It is a fault if a turn breaks the invariant, or does not lower what has to fall."""
        loop = self.repetitions[name]
        fault(no(matches(loop.pattern, after)))
        if loop.falling is not None:
            old, new = (INTEGERS.admit(loop.falling(*state)) for state in (before, after))
            fault((new < 0) | (new >= old))
        raise _Repeats

    def close(self) -> None:
        """Unfold what was asked for, and then use the lemmas that need no asking."""
        for definition in self.unfolded:
            for use in definition.uses():
                use.unfold()
        for rule in reversed(self.earlier) if self.uses_unasked else ():
            for use in rule.about.uses() if rule.about else ():
                rule(*use.arguments)
        for use in floor_of.uses():
            use.unfold()
        for x, y in combinations([use.result for use in floor_of.uses()], 2):
            by_cases(x - y)


def by_cases(*integers: Any) -> None:
    """Have the solver try the places of these integers in turn. It is told nothing new.

    Left to itself it may search for ever for an integer strictly between two neighbours.
    """
    for n in integers:
        know((n < 0) | (n == 0) | (n > 0))


def lemma(theorem: str, each: str = "", about: Definition | None = None) -> Callable[..., Rule]:
    """`each` names parameters to take by cases. It is used unasked at each call of `about`."""
    return lambda body: Rule(theorem, body, each, about)


def contract(
    theorem: str, function: str, each: str = "", returns: Kind | None = None
) -> Callable[..., Contract]:
    """A lemma about `module.function` of the core, with the same parameters."""
    return lambda body: Contract(theorem, body, each, function, returns or Kind())


def core() -> Any:
    return current().proof.query.core


def given(*premises: Any) -> None:
    """State premises. It cannot be called once the proof has begun."""
    current().proof.premises.extend(premises)


def unfold(*definitions: Definition) -> None:
    """Give the solver each use of these, in turn. To name one twice goes a level deeper."""
    current().proof.unfolded += definitions


def alone() -> None:
    """Use no lemma unasked. Facts that are beside the point lead nonlinear searches astray."""
    current().proof.uses_unasked = False


def induction(on: str = "stop", down_to: str | None = "start") -> None:
    """Assume the lemma being proved, with `on` less by one, if that is above `down_to` or 0."""
    proof = current().proof
    if on == down_to or on in proof.rule.each or isinstance(proof.rule, Contract):
        raise TypeError(f"{proof.rule.name} cannot be proved by induction on {on}")
    n, base = proof.arguments[on], proof.arguments[down_to] if down_to else 0
    premise, conclusion, _ = proof.rule.stated(proof.arguments | {on: INTEGERS.admit(n) - 1})
    know(implies((n > base) & premise, conclusion))


def invariant(loop: str, pattern: Callable[..., Any], at_step: Any = lambda *_: None) -> None:
    """`pattern(k)` describes the state after k items, and `at_step(k)` uses lemmas for the next.

    In an inner loop, both take the outer loop's index first.
    """
    current().proof.invariants[loop] = pattern, at_step


def repetition(
    loop: str, *pattern: Any, at_turn: Any = lambda *_: None, falling: Any = None
) -> None:
    """The invariant of a `while` loop. Only a `falling` natural number shows that the loop ends."""
    current().proof.repetitions[loop] = Repetition(pattern, at_turn, falling)


def at_each_index(use_lemmas: Callable[[Any], Any]) -> None:
    """Use lemmas at the unknown index of each loop and comprehension."""
    current().proof.at_index = use_lemmas


def after_call(function: str, use_lemmas: Callable[[Any], Any]) -> None:
    """Use lemmas about each result of `module.function`."""
    current().proof.after_call[function] = use_lemmas
