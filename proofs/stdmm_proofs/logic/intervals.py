"""The core's intervals, and the real numbers that they hold."""

from typing import Annotated, Any

from stdmm_proofs.clauses.functions import RESULTS, Signed, is_result
from stdmm_proofs.logic.objects import VALUE, CoreFormats, meaning, require
from stdmm_proofs.logic.patterns import Such, assumed, matches
from stdmm_proofs.logic.rules import core
from stdmm_proofs.symbolic.choices import Choices
from stdmm_proofs.symbolic.definitions import Kind
from stdmm_proofs.symbolic.paths import all_of, attempt, current, fault, fresh, implies, no
from stdmm_proofs.symbolic.unbounded import INTEGERS, REALS, scaled


def ends(x: Any) -> tuple[Any, Any]:
    """The ends of an `Interval`, as real numbers."""
    return scaled(x.low, -x.scale), scaled(x.high, -x.scale)


def is_held(r: Any, low: Any, high: Any) -> Any:
    """r equals both ends, or is strictly between them."""
    return ((low == r) & (r == high)) | ((low < r) & (r < high))


def covers(x: Any, low: Any, high: Any) -> Any:
    """The `Interval` holds every number that these ends hold."""
    below, above = ends(x)
    return (below <= low) & (high <= above) & implies(low == high, is_held(low, below, above))


def has_ends(x: Any, low: Any, high: Any) -> Any:
    below, above = ends(x)
    return (below == low) & (above == high)


class CoreIntervals(Kind):
    def draw(self, name: str, *indices: Any) -> Any:
        parts = (INTEGERS.draw(f"{name}.{part}", *indices) for part in ("low", "high", "scale"))
        return core().intervals.Interval(*parts)

    def admit(self, x: Any) -> Any:
        require(x, "intervals", "Interval")
        return type(x)(*map(INTEGERS.admit, (x.low, x.high, x.scale)))

    def holds(self, x: Any) -> Any:
        low, high = ends(x)
        return low <= high


INTERVAL = CoreIntervals()


def between(low: Any, high: Any) -> Such:
    """Any `Interval` with just these ends."""
    return Such(INTERVAL, lambda x: has_ends(x, low, high))


def around(r: Any) -> Such:
    """Any `Interval` that holds r."""
    return Such(INTERVAL, lambda x: is_held(r, *ends(x)))


def enclosing(r: Any) -> None:
    """Name the number that the core's `Bounds` enclose. That they do is then checked."""
    current().proof.enclosed = r


class CoreBounds(Kind):
    """`Bounds` stand for a real number, which they hold at every positive number of bits."""

    draw, admit = REALS.draw, REALS.admit

    def to_core(self, r: Any) -> Any:
        def bounds(bits: Any) -> Any:
            fault(bits <= 0)
            return assumed(around(r), fresh("bounds"), True)

        return bounds

    def from_core(self, bounds: Any) -> Any:
        r, bits = REALS.admit(current().proof.enclosed), INTEGERS.draw(fresh("bits"))
        holds, raises = attempt(lambda: matches(around(r), bounds(bits)))
        fault((bits > 0) & (raises is True or raises | no(holds)))
        return r


class CoreMoments(Kind):
    """Three intervals, each of which is one number."""

    def draw(self, name: str, *indices: Any) -> Any:
        made = core().rows.Moments
        return made._make(INTERVAL.draw(f"{name}.{part}", *indices) for part in made._fields)

    def admit(self, x: Any) -> Any:
        return x._make(map(INTERVAL.admit, require(x, "rows", "Moments")))

    def holds(self, x: Any) -> Any:
        return all_of(low == high for low, high in map(ends, x))


class Names(Choices):
    """The name of a function or of a row operation. A proof has to go by cases."""

    def __init__(self, *allowed: str) -> None:
        super().__init__(_NAMES, allowed)

    def to_core(self, x: Any) -> Any:
        return x.name


class Arguments(Kind):
    """This many values."""

    def __init__(self, count: int) -> None:
        self.count = count

    def draw(self, name: str, *indices: Any) -> Any:
        return [VALUE.draw(f"{name}.{at}", *indices) for at in range(self.count)]

    def holds(self, x: Any) -> Any:
        return (len(x) == self.count) & all_of(map(VALUE.holds, x))


def with_sign(x: Any) -> Signed:
    """The value that a `Value` stands for in clause 15, where a zero has a sign."""
    return Signed(meaning(x), x.negative)


def a_result(v: Signed, format: Any) -> Such:
    return Such(INTEGERS, lambda code: is_result(code, v, format))


_NAMES = (
    *("add", "subtract", "multiply", "divide", "fma", "sqrt", "rsqrt"),
    *("sum", "mean", "cumsum", "rms_norm", "layer_norm"),
)
MOMENTS = CoreMoments()
Interval = Annotated[Any, INTERVAL]
Bounds = Annotated[Any, CoreBounds()]
Moments = Annotated[Any, MOMENTS]
Result = Annotated[Any, CoreFormats(*RESULTS)]
