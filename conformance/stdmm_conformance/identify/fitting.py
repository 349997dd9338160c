"""Fitting an instruction's parameters to observations, by descent on the number that it misses."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from numpy.random import Generator

from stdmm.core.encoding import decode
from stdmm.core.values import NOT_A_NUMBER, is_zero
from stdmm.devices import Instruction
from stdmm.devices.model import settings
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify import moves
from stdmm_conformance.identify.blackbox import Observation
from stdmm_conformance.identify.candidates import cost_of, plain_instruction, result_of
from stdmm_conformance.identify.neighbours import is_long_chain, neighbours, single_changes

# The work that one search may do.
_BUDGET = 3_000_000
# No number of right NaN bits or zeros' signs should be bought with many wrong values.
_WRONG_VALUE, _WRONG_BITS = 4, 1
_FEW_MISSES = 8

Tier = Callable[[Instruction], Iterator[moves.Family]]


class Fit(NamedTuple):
    """An instruction, and the penalty for each observation that it misses, by index."""

    rule: Instruction
    misses: dict[int, int]

    @property
    def penalty(self) -> int:
        return sum(self.misses.values())

    @property
    def has_wrong_values(self) -> bool:
        return _WRONG_VALUE in self.misses.values()


class Fitter:
    """The observations so far, and the work that is left to spend on them."""

    def __init__(self, setting: Setting, rng: Generator, values_only: bool = False) -> None:
        self.setting, self.rng, self.budget = setting, rng, _BUDGET
        self.values_only = values_only
        self.seen: list[Observation] = []

    def ration(self, layout: Instruction) -> None:
        """Cut the budget for a scalar loop: a long search finds no more there than a short one."""
        if is_long_chain(layout):
            self.budget //= 8

    def _penalty(self, rule: Instruction, index: int) -> int:
        dot, d = self.seen[index]
        self.budget -= cost_of(rule, len(dot.a.codes))
        code = result_of(rule, self.setting, dot)
        if code == d:
            return 0
        x, y = decode(code, self.setting.result), decode(d, self.setting.result)
        alike = x.kind == y.kind == NOT_A_NUMBER or (is_zero(x) and is_zero(y))
        return _WRONG_BITS * (not self.values_only) if alike else _WRONG_VALUE

    def score(self, rule: Instruction) -> Fit:
        penalties = ((index, self._penalty(rule, index)) for index in range(len(self.seen)))
        return Fit(rule, {index: penalty for index, penalty in penalties if penalty})

    def with_right_values(self, rule: Instruction) -> Fit | None:
        """The fit, unless it misses a value."""
        misses = {}
        for index in reversed(range(len(self.seen))):
            if (penalty := self._penalty(rule, index)) == _WRONG_VALUE:
                return None
            if penalty:
                misses[index] = penalty
        return Fit(rule, misses)

    def _within(self, rule: Instruction, rival: Fit, limit: int) -> Fit | None:
        """The fit, if its penalty is at most the limit. The rival's misses are tried first."""
        misses, total = {}, 0
        for index in (*rival.misses, *(i for i in range(len(self.seen)) if i not in rival.misses)):
            if penalty := self._penalty(rule, index):
                misses[index], total = penalty, total + penalty
                if total > limit:
                    return None
        return Fit(rule, misses)

    def _leaders(
        self, fit: Fit, rules: list[Instruction], sample: list[int], count: int
    ) -> list[Instruction]:
        """The rules that gain most on a sample of the observations, if they gain at all."""
        if len(rules) <= count:
            return rules
        leaders: list[tuple[int, Instruction]] = []
        limit = sum(fit.misses.get(index, 0) for index in sample)
        for rule in rules:
            total = 0
            for index in sample:
                if (total := total + self._penalty(rule, index)) >= limit:
                    break
            else:
                leaders = sorted([*leaders, (total, rule)], key=lambda pair: pair[0])[:count]
                limit = leaders[-1][0] if len(leaders) == count else limit
        return [rule for _, rule in leaders]

    def _race(self, fit: Fit, family: moves.Family) -> Fit:
        """The best fit in a family. Only changes that mend most of a sample are tried in full."""
        shuffled = self.rng.permutation(len(self.seen)).tolist()
        missed = sorted((i for i in shuffled if i in fit.misses), key=lambda i: -fit.misses[i])
        mixed = missed[:16] + [i for i in shuffled if i not in fit.misses][:12]
        # A few misses cannot rank the changes, since many mend them all.
        first, later = (16, 16) if len(missed) <= _FEW_MISSES else (8, 3)
        rules = self._leaders(fit, moves.changed(fit.rule, family), missed[:6], first)
        rules = self._leaders(fit, rules, missed[:20], later)
        rules += [y for x in rules for y in moves.changed(x, moves.follow_ups(fit.rule, x))]
        for rule in self._leaders(fit, rules, mixed, later):
            fit = self._within(rule, fit, fit.penalty - 1) or fit
        return fit

    def _sweep(self, fit: Fit, families: Tier) -> Fit:
        """Try each family once, as it stands after those before it."""
        done = 0
        while fit.misses and self.budget > 0 and done < len(listed := list(families(fit.rule))):
            fit, done = self._race(fit, listed[done]), done + 1
        return fit

    def _nans(self) -> list[str]:
        """The NaNs that the target gives most, in hexadecimal."""
        result = self.setting.result
        nans = Counter(d for _, d in self.seen if decode(d, result).kind == NOT_A_NUMBER)
        return [f"{d:0{result.bits // 4}x}" for d, _ in nans.most_common(4)]

    def edges(self, rule: Instruction) -> Iterator[moves.Family]:
        return moves.edges(rule, self._nans())

    def _steps(self, rule: Instruction) -> Iterator[moves.Family]:
        yield single_changes(rule, self.setting)

    def descend(self, fit: Fit, *tiers: Tier) -> Fit:
        """Take each change that lowers the penalty. A tier is tried if earlier ones are stuck."""
        tier = 0
        # Only the first tier can mend the bits of a NaN or a zero.
        while tier < (len(tiers) if fit.has_wrong_values else 1):
            better = self._sweep(fit, tiers[tier])
            tier, fit = (0 if better.penalty < fit.penalty else tier + 1), better
        return fit

    def _menders(self, rule: Instruction, index: int, shapes: moves.Family) -> list[Instruction]:
        """What gets one observation right by one change, or else by two, whatever it breaks."""
        singles = neighbours(rule, self.setting) + moves.changed(rule, shapes)
        found = [x for x in singles if not self._penalty(x, index)]
        others = [singles[i] for i in self.rng.permutation(len(singles)) if singles[i] not in found]
        pairs = (y for x in others if self.budget > 0 for y in neighbours(x, self.setting))
        found += islice((x for x in pairs if not self._penalty(x, index)), 12)
        return list(dict.fromkeys(found))

    def _refit_nans(self, fit: Fit) -> Fit:
        """Choose the NaN rules again, ranked on right NaNs too, since most choices break some."""
        result = self.setting.result
        nans = [i for i, (_, d) in enumerate(self.seen) if decode(d, result).kind == NOT_A_NUMBER]
        sample = [i for i in nans if i in fit.misses][:16]
        sample += [i for i in nans if i not in fit.misses][:24]
        rules = moves.changed(fit.rule, moves.nan_rules(self._nans()))
        for rule in self._leaders(fit, rules, sample, 3):
            fit = self._within(rule, fit, fit.penalty - 1) or fit
        return fit

    def escape(self, fit: Fit, shapes: moves.Family) -> Fit:
        """Leave a local minimum: mend one miss, even at a loss, and descend again from there."""
        if _WRONG_BITS in fit.misses.values():
            fit = self._refit_nans(fit)
        failures = 0
        while fit.misses and failures < 3 and self.budget > 0:
            index = int(self.rng.choice(list(fit.misses)))
            limit = 2 * fit.penalty + 8 * _WRONG_VALUE
            tried = (self._within(x, fit, limit) for x in self._menders(fit.rule, index, shapes))
            failures += 1
            for start in sorted(filter(None, tried), key=lambda x: x.penalty)[:3]:
                if (better := self.descend(start, self.edges, self._steps)).penalty < fit.penalty:
                    fit, failures = better, 0
                    break
        return fit

    def simplest(self, fit: Fit) -> Fit:
        """Put back to its default each parameter for which the observations give no reason."""
        plain = plain_instruction(self.setting)
        keys = settings(fit.rule).keys() - {"block", "chains", "order"}
        keys -= {"addend"} if self.setting.has_addend else set()
        if (
            fit.rule.addend == "first"
            and fit.rule.addend_bits == fit.rule.alignment_bits is not None
        ):
            # To cut c like any other term is the simpler rule.
            keys -= {"addend_bits", "addend_cut"}
        for key in sorted(keys, reverse=True):
            for rule in moves.changed(fit.rule, [{key: getattr(plain, key)}]):
                fit = self._within(rule, fit, fit.penalty) or fit
        return fit
