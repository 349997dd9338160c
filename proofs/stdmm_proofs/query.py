"""The unknowns and assumptions of one question to the solver, and the list of all lemmas."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import z3

from stdmm.core.formats import Format
from stdmm_proofs.mutations import Mutation
from stdmm_proofs.symbolic.bounded import Bounded
from stdmm_proofs.symbolic.choices import Choice
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.symbolic.paths import Bool, Execution
from stdmm_proofs.symbolic.unbounded import Unbounded

BITS, FLOATS, THEORIES = "QF_BV", "QF_BVFP", "ALL"


def _narrow_decoding(core: Core) -> None:
    """Keep decoded values in no more bits than they need. The solver confirms each interval."""

    def narrow_significand(rank: Any, negative: Any, format: Format) -> Any:
        x, leading = value_at_rank(rank, negative, format), 1 << (format.precision - 1)
        least = leading if Bounded.of(rank).low >= leading else 0
        return x._replace(significand=Bounded.of(x.significand).narrowed(least, 2 * leading - 1))

    def narrow_exponent(code: Any, format: Format) -> Any:
        x, least = decode(code, format), format.least_exponent
        most = least + (format.largest_rank >> (format.precision - 1))
        return x._replace(
            significand=Bounded.of(x.significand).narrowed(0, 1 << format.precision),
            exponent=Bounded.of(x.exponent).narrowed(min(least, 0), max(most, 0)),
        )

    value_at_rank = core.replace("encoding.value_at_rank", narrow_significand)
    decode = core.replace("encoding.decode", narrow_exponent)


class Query:
    """The unknowns and assumptions of one case of a lemma."""

    def __init__(self, core: Core, logic: str) -> None:
        self.core = core
        self.execution = Execution(integer=Unbounded if logic == THEORIES else Bounded)
        self.assumptions: list[Any] = []
        self.used: set[str] = set()
        """The lemmas whose statements are among the facts."""
        self._names: set[str] = set()
        if self.execution.integer is Bounded:
            _narrow_decoding(core)

    def _new(self, name: str) -> str:
        if name in self._names:
            raise LookupError(f"two unknowns are named {name}")
        self._names.add(name)
        return name

    def assume(self, *truths: Any) -> None:
        self.assumptions += truths

    def show(self, operation: str, **inputs: Any) -> None:
        """Name an operation that a witness performs. Only a replay keeps it."""

    def boolean(self, name: str) -> Any:
        return Bool(z3.Bool(self._new(name)))

    def integer(self, name: str, low: int, high: int) -> Any:
        """An unknown from `low` to `high`, as a bit-vector."""
        if low == high:
            return low
        bounded, in_range = Bounded.unknown(self._new(name), low, high)
        self.assume(in_range)
        return bounded

    def choice(self, name: str, names: tuple[str, ...]) -> Any:
        return Choice(self.integer(name, 0, len(names) - 1), names)

    def code(self, name: str, format: Format) -> Any:
        """Any code of the format."""
        return self.integer(name, 0, (1 << (format.bits - format.padding)) - 1) << format.padding


@dataclass(frozen=True)
class Lemma:
    """`claim(query, *case)` must hold in every case."""

    name: str
    theorem: str
    claim: Callable[..., Any]
    logic: str
    cases: list[tuple[Any, ...]]
    full_cases: Sequence[tuple[Any, ...]] = ()
    control: Mutation | None = None
    """Only for a witness: one input need meet the claim, and not under this edit."""

    def case(self, place: int) -> tuple[Any, ...]:
        return [*self.cases, *self.full_cases][place]


def case_name(case: tuple[Any, ...]) -> str:
    return "-".join(str(getattr(item, "name", item)).lower() for item in case)


class _Lemmas(dict[str, Lemma]):
    def add(self, new: Lemma) -> None:
        if self.setdefault(new.name, new) is not new:
            raise LookupError(f"two lemmas are named {new.name}")


LEMMAS = _Lemmas()


def direct(
    theorem: str,
    control: Mutation | None = None,
    cases: Iterable[Any] = ((),),
    full: Iterable[Any] = (),
    logic: str = BITS,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a claim that uses no other lemma. `full` lists the cases that `--full` adds."""

    def as_tuples(listed: Iterable[Any]) -> list[tuple[Any, ...]]:
        return [case if isinstance(case, tuple) else (case,) for case in listed]

    def register(claim: Callable[..., Any]) -> Callable[..., Any]:
        listed = as_tuples(cases), as_tuples(full)
        LEMMAS.add(Lemma(claim.__name__, theorem, claim, logic, *listed, control))
        return claim

    return register
