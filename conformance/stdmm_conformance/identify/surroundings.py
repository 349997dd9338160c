"""Which of a library's habits explain recorded results, and how strong the evidence is.

Thousands of recipes are tried, so one may give a few results by chance. A cause is named only if
every recipe that fits has it, and it accounts for `FEWEST_RESULTS` that are otherwise wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm_conformance.files.terminal import wrapped
from stdmm_conformance.hardware.setting import Setting
from stdmm_conformance.identify.candidates import (
    Arithmetic,
    Source,
    candidates,
    differ_in_value,
    plain_instruction,
)
from stdmm_conformance.identify.habits import (
    ACCUMULATOR,
    OPERANDS,
    Recipe,
    Trial,
    inner_setting,
    recipes,
)
from stdmm_conformance.identify.recordings import Recording, Standing, count_distinct

FEWEST_RESULTS, GAIN = 16, 16
_SAMPLE, _MAX_SHOWN = 128, 10
_PLAIN_BLOCKS = (1, 8, 16, 32)


@dataclass(frozen=True)
class Explanation:
    """The recipes that fit, each with the arithmetics with which it gives every value."""

    fits: dict[Recipe, list[str]]
    evidence: int = 0
    """The number of different results that they account for. 0 if a model fits by itself."""
    is_whole: bool = True
    """If not, they give most of the error, and no arithmetic gives the rest."""

    @property
    def is_strong(self) -> bool:
        return bool(self.fits) and self.evidence >= FEWEST_RESULTS


def _arithmetics(
    sources: dict[str, Source], inner: Setting, is_narrow: bool
) -> dict[Arithmetic, list[str]]:
    """The candidates, with plain 16-bit sums too if `is_narrow`: any device can keep one."""
    found = candidates(sources, inner)
    for block in _PLAIN_BLOCKS if is_narrow else ():
        rule = replace(plain_instruction(inner), block=block)
        found.setdefault(rule, []).append(f"plain blocks of {block}")
    return found


def _errors(trial: Trial, recipe: Recipe) -> Array:
    """How far each result is from the recipe's with exact sums: relatively, and at most 1."""
    codes, result = (trial.predict(recipe, "exact"), trial.recording.d), trial.setting.result
    x, y = (Encoded(each, result).binary64().ravel() for each in codes)
    with np.errstate(all="ignore"):
        errors = np.fmin(np.abs(x - y) / np.maximum(np.abs(x), np.abs(y)), 1)
    return np.where(differ_in_value(*codes, trial.setting).ravel(), errors, 0)


def _improved(trial: Trial, before: Array, after: Array) -> int:
    """The number of different results whose error is `GAIN` times smaller."""
    better = (before > 0) & (GAIN * after <= before)
    codes = trial.predict((), "exact"), trial.recording.d
    return count_distinct(*(x.ravel()[better] for x in codes))


def _far_off(trial: Trial, every: list[Recipe]) -> set[Recipe]:
    """The narrowings of the operands that the size of the errors rules out, which saves time."""
    narrowings: list[Recipe] = [x for x in every if len(x) == 1 and x[0].stage == OPERANDS]
    errors = {recipe: _errors(trial, recipe) for recipe in [*narrowings, ()]}
    best = min(errors.values(), key=np.mean)
    enough = max(FEWEST_RESULTS, best.size // 2)
    return {x for x, own in errors.items() if x and _improved(trial, own, best) >= enough}


def _approximate(trial: Trial, every: list[Recipe]) -> Explanation:
    """The recipes that remove most of the error, for a library whose order of sums is unknown."""
    before = _errors(trial, ())
    errors = {x: _errors(trial, x) for x in every if all(y.stage != ACCUMULATOR for y in x)}
    limit = min([before.mean() / GAIN, *(2 * x.mean() for x in errors.values())])
    near = [recipe for recipe, own in errors.items() if own.mean() <= limit]
    least = [x for x in near if not any(set(other) < set(x) for other in near)]
    evidence = min((_improved(trial, before, errors[x]) for x in least), default=0)
    found = Explanation({recipe: [] for recipe in least}, evidence, is_whole=False)
    return found if found.is_strong else Explanation({})


def explain(
    setting: Setting, recording: Recording, sources: dict[str, Source], ranked: list[Standing]
) -> Explanation:
    """Try each recipe, unless a part of it fits, on each model that does not fit by itself."""
    if not ranked[-1].in_value:
        return Explanation({})
    size = recording.d.size
    # A wrong recipe most often fails on the result that most models miss.
    missed = sum((standing.wrong.astype(np.uint8) for standing in ranked), np.zeros(size, np.uint8))
    shuffled = np.random.default_rng(0).choice(size, min(size, 1 << 16), replace=False)
    hardest = shuffled[np.argsort(~missed[shuffled], kind="stable")]
    spread = Trial(setting, recording.picked(shuffled[:_SAMPLE]))
    trials = [Trial(setting, recording.picked(hardest[:count])) for count in (1, 8, _SAMPLE)]
    every = list(recipes(setting, recording))
    far_off = _far_off(spread, every)
    every = [recipe for recipe in every if recipe[:1] not in far_off]
    arithmetics = cache(lambda inner, is_narrow: _arithmetics(sources, inner, is_narrow))
    plain = {name for standing in ranked if not standing.in_value for name in standing.names}

    def gives_all(recipe: Recipe, arithmetic: Arithmetic) -> bool:
        return not any(
            differ_in_value(x.predict(recipe, arithmetic), x.recording.d, setting).any()
            for x in (*trials, *[spread, Trial(setting, recording)] * (size > _SAMPLE))
        )

    fits: dict[Recipe, list[str]] = {}
    for recipe in every:
        if any(set(shorter) < set(recipe) for shorter in fits):
            continue
        is_narrow = any(habit.stage == ACCUMULATOR for habit in recipe)
        for arithmetic, names in arithmetics(inner_setting(setting, recipe), is_narrow).items():
            if (names := [x for x in names if x not in plain]) and gives_all(recipe, arithmetic):
                fits.setdefault(recipe, []).extend(names)
    if not fits and ranked[0].in_value and setting.has_usual_accumulator:
        return _approximate(spread, every)
    return Explanation(fits, ranked[0].distinct)


def _in_words(recipe: Recipe) -> str:
    return "; ".join(habit.text for habit in recipe)


def _common(fits: list[Recipe]) -> list[str]:
    """What all the recipes say of each stage."""
    found = []
    for habit in fits[0]:
        if all(habit in recipe for recipe in fits):
            found.append(habit.text)
        elif all(any(x.stage == habit.stage for x in recipe) for recipe in fits):
            found.append(habit.stage)
    return found


def _conclusion(found: Explanation) -> str:
    if not found.evidence:
        return "No cause is named, since a model fits without any."
    if not found.is_strong:
        return (
            f"No cause is named. That takes {FEWEST_RESULTS} different results which no model "
            f"gives by itself, and there are {found.evidence}: record more."
        )
    common, count = _common(list(found.fits)), len(found.fits)
    if not common:
        return f"No one cause is named: these {count} fit equally. Other data may tell them apart."
    rest = f" Beyond that, the {count} above fit equally." * (count > 1)
    results = f"at least {found.evidence:,} different results"
    return f"Cause: {'; '.join(common)}. That accounts for {results}.{rest}"


def explanation_lines(found: Explanation) -> Iterator[str]:
    """The recipes that fit, and what may be concluded."""
    if not found.fits:
        return
    if found.is_whole:
        yield "  With what libraries do around the instruction, each of these gives every value:"
    else:
        yield f"  Nothing gives every value, but each of these leaves under 1/{GAIN} of the error:"
    for recipe, names in list(found.fits.items())[:_MAX_SHOWN]:
        yield wrapped(_in_words(recipe) + f": {', '.join(names)}" * bool(names), 4)
    if len(found.fits) > _MAX_SHOWN:
        yield f"    and {len(found.fits) - _MAX_SHOWN} more, with as many changes or more"
    yield wrapped(_conclusion(found), 2)
