"""Each symbolic integer against Python's: the solver's terms are evaluated at chosen inputs."""

import operator
import random
from fractions import Fraction

import pytest
import z3

import stdmm.core.rounding
from stdmm.core.formats import BINARY16, E4M3FNUZ, INT4
from stdmm.core.values import Value
from stdmm_proofs.symbolic.bounded import Bounded
from stdmm_proofs.symbolic.integer import Integer, maximum, minimum
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.symbolic.paths import Bool, Execution, any_of, formula, merged
from stdmm_proofs.symbolic.unbounded import Unbounded


def branches(x, y):
    if x < y and not x & 1:
        return y - x
    return x + 3 if y else -x


def compare(relation):
    return lambda x, y: 5 if relation(x, y) else -2


OPERATIONS = [
    operator.add,
    operator.sub,
    operator.mul,
    maximum,
    minimum,
    branches,
    lambda x, y: -x,
    lambda x, y: abs(x),
    lambda x, y: x & 7,
    lambda x, y: x.bit_length(),
    lambda x, y: x << minimum(y, 9),
    lambda x, y: x >> y,
    lambda x, y: (x << 3) - (y >> 2),
    lambda x, y: (x + y + 4) - x,
    lambda x, y: x + 1 if y > 0 else x - 2,
    lambda x, y: divmod(abs(x), abs(y))[0],
    lambda x, y: divmod(abs(x), abs(y))[1],
    *map(compare, (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)),
]
MASKS = [lambda x, y: x & 8, lambda x, y: x & 0x54, lambda x, y: x & 0]


def random_program(rng, operations, steps):
    """Each step combines two earlier results, so terms are shared and sums can cancel."""
    plan = [
        (merged(rng.choice(operations)), rng.randrange(3 + at), rng.randrange(3 + at))
        for at in range(steps)
    ]
    constant = rng.randint(-9, 9)

    def program(x, y):
        results = [x, y, constant]
        for operation, left, right in plan:
            results.append(operation(results[left], results[right]))
        return results

    return program


def in_python(function, *inputs):
    try:
        return function(*inputs)
    except (ValueError, ZeroDivisionError):
        return None


def symbolically(integer, function, *unknowns):
    execution = Execution(integer=integer)
    with execution:
        results = in_python(function, *unknowns)
    return results, True if results is None else any_of(execution.faults), execution.facts


def evaluate(x, pins):
    if not isinstance(x, Bool | Integer):
        return x
    term = z3.simplify(z3.substitute(x.term, *pins))
    if isinstance(x, Bool):
        assert z3.is_true(term) or z3.is_false(term)
        return z3.is_true(term)
    number = term.as_signed_long() if x.low < 0 else term.as_long()
    assert x.low <= number <= x.high
    return number


def agree_at(function, unknowns, inputs, results, raises):
    pins = [(x.term, z3.BitVecVal(n, x.term.size())) for x, n in zip(unknowns, inputs, strict=True)]
    expected = in_python(function, *inputs)
    assert evaluate(raises, pins) == (expected is None)
    if expected is not None:
        assert [evaluate(x, pins) for x in results] == list(expected)
    return expected is not None


def test_bounded_integers_compute_as_python_does():
    rng, compared = random.Random(1), 0
    for _ in range(500):
        program = random_program(rng, OPERATIONS + MASKS, 5)
        ranges = [sorted(rng.sample(range(-(n := rng.choice([3, 17, 300])), n), 2)) for _ in "xy"]
        unknowns = [
            Bounded.unknown(name, *ends)[0] for name, ends in zip("xy", ranges, strict=True)
        ]
        results, raises, _ = symbolically(Bounded, program, *unknowns)
        for _ in range(5):
            inputs = [rng.choice([*ends, rng.randint(*ends)]) for ends in ranges]
            compared += agree_at(program, unknowns, inputs, results, raises)
    assert compared > 1000


@pytest.mark.parametrize(("low", "high"), [(0, 5), (3, 8), (-8, 7), (-5, -2), (-1, 0), (-3, 9)])
def test_an_unknown_ranges_over_its_whole_interval_and_no_more(low, high):
    x, in_range = Bounded.unknown("x", low, high)
    width = x.term.size()
    pins = [[(x.term, z3.BitVecVal(word, width))] for word in range(1 << width)]
    allowed = [evaluate(x, pin) for pin in pins if evaluate(in_range, pin)]
    assert sorted(allowed) == list(range(low, high + 1))


MEANINGS = {
    "scaled_by": lambda r, n: r * Fraction(2) ** int(n),
    "floor_of": lambda r: r // 1,
    "exponent_of": lambda r: int(r).bit_length() - 1,
    "whole_product": operator.mul,
    "quotient": lambda x, y: x // (y or 1),
}


def interpret(term, known):
    """The term's value when each defined function is Python's operator."""
    if term.get_id() not in known:
        parts = [interpret(part, known) for part in term.children()]
        if meaning := MEANINGS.get(term.decl().name().removesuffix("<>")):
            number = meaning(*(Fraction(part.as_string()) for part in parts))
            value = z3.IntVal(int(number)) if term.is_int() else z3.RealVal(str(number))
        else:
            value = z3.simplify(term.decl()(*parts)) if parts else term
        known[term.get_id()] = term, value
    return known[term.get_id()][1]


def test_unbounded_integers_compute_as_python_does_and_their_facts_are_true():
    rng, compared = random.Random(2), 0
    for _ in range(200):
        program, unknowns = random_program(rng, OPERATIONS + MASKS, 3), z3.Ints("x y")
        results, raises, facts = symbolically(Unbounded, program, *map(Unbounded, unknowns))
        inputs, raised = [rng.randint(-9, 12) for _ in unknowns], formula(raises)
        known = {x.get_id(): (x, z3.IntVal(n)) for x, n in zip(unknowns, inputs, strict=True)}
        expected = in_python(program, *inputs)
        assert z3.is_true(interpret(raised, known)) == (expected is None)
        assert all(z3.is_true(interpret(fact, known)) for fact in facts)
        if expected is not None:
            got = [x if isinstance(x, int) else interpret(x.term, known).as_long() for x in results]
            assert got == expected
            compared += 1
    assert compared > 75


@pytest.mark.parametrize("format", [BINARY16, E4M3FNUZ, INT4], ids=lambda format: format.name)
@pytest.mark.parametrize("mode", ["rne", "rdn", "rto"])
def test_the_copy_of_the_core_converts_as_the_core_does(format, mode):
    def conversion(core):
        return lambda kind, sign, significand, exponent: [
            core.rounding.convert(Value(kind, sign == 1, significand, exponent), format, mode)
        ]

    rng, ranges = random.Random(3), [(0, 2), (0, 1), (0, 8191), (-30, 6)]
    unknowns = [Bounded.unknown(f"x{at}", *ends)[0] for at, ends in enumerate(ranges)]
    results, raises, _ = symbolically(Bounded, conversion(Core()), *unknowns)
    for _ in range(40):
        inputs = [rng.choice([0, 0, 0, 0, 1, 2]), *(rng.randint(*ends) for ends in ranges[1:])]
        agree_at(conversion(stdmm.core), unknowns, inputs, results, raises)


def test_a_branch_outside_a_merged_function_is_refused():
    with Execution(integer=Bounded), pytest.raises(TypeError, match="outside a merged"):
        bool(Bounded.unknown("x", 0, 9)[0] < 5)
