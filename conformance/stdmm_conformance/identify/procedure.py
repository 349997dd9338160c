"""The whole procedure: try what is known, infer what is not, and confirm either on fresh inputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from stdmm.devices import Instruction, Model
from stdmm_conformance.files.text import printable
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Batch, Setting
from stdmm_conformance.identify import places
from stdmm_conformance.identify.blackbox import BlackBox, Observation, Shape, open_box
from stdmm_conformance.identify.candidates import (
    Arithmetic,
    Source,
    arithmetic_of,
    candidates,
    known_sources,
    labelled,
    result_of,
)
from stdmm_conformance.identify.checking import Check, check
from stdmm_conformance.identify.inference import infer
from stdmm_conformance.identify.shipped import stored_inputs
from stdmm_conformance.identify.summation import Tree
from stdmm_conformance.running.disclosure import REFUTED
from stdmm_conformance.targets.base import Target, TargetError, TargetLostError

CASES, FEWEST_CASES = 8192, 1024


@dataclass(frozen=True)
class Options:
    """How to study a target."""

    sources: dict[str, Source] = field(default_factory=known_sources)
    profile: str | None = None
    shape: Shape = Shape()  # noqa: RUF009
    cases: int = CASES
    seed: int = 0


@dataclass(frozen=True)
class Identification:
    """What one setting showed. With no `names`, the arithmetic was inferred."""

    box: BlackBox
    arithmetic: Arithmetic
    check: Check
    names: tuple[str, ...] = ()
    tree: Tree | None = None

    @property
    def is_complete(self) -> bool:
        """Whether the arithmetic accounts for every bit of all of D, each time it was asked."""
        return self.check.passed and self.box.part is None and self.box.is_repeatable


@dataclass(frozen=True)
class Refusal:
    """A setting that the target does not support, or in which it `failed` to answer."""

    setting: Setting
    reason: str
    failed: bool


def _first_look(box: BlackBox, rng: Generator) -> list[Observation]:
    """A few cases that rule out most candidates, the stored separating inputs first."""
    length, seen = box.shape.length, []
    for dot in stored_inputs(box.setting):
        if len(dot.a.codes) <= (length or len(dot.a.codes)):
            seen += box.observe(Batch.of(box.setting, [dot], length or len(dot.a.codes)))
    seen += box.observe(probes.inexact(rng, box.setting, 8, length or 33))
    return seen + box.observe(probes.sparse(rng, box.setting, 96, length or 8, edges=False))


def _find(box: BlackBox, options: Options, earlier: list[Identification]) -> Identification:
    rng = np.random.default_rng(options.seed)
    box = places.uniform_part(box, rng)
    seen, known = _first_look(box, rng), candidates(options.sources, box.setting)
    left = [x for x in known if all(result_of(x, box.setting, dot) == d for dot, d in seen)]
    tried = check(box, left, rng, options.cases)
    if checks := {x: own for x, own in tried.items() if own.passed}:
        names = tuple(name for arithmetic in checks for name in known[arithmetic])
        return Identification(box, *next(iter(checks.items())), names)
    hints = dict.fromkeys(
        labelled(x.arithmetic, box.setting)
        for x in reversed(earlier)
        if isinstance(x.arithmetic, Instruction) and x.arithmetic.format == box.setting.accumulator
    )
    inferred = infer(box, rng, options.cases, hints)
    if inferred.check.passed:
        # What ruled out a known model also rules out the same model, inferred afresh.
        seen += [example for own in tried.values() for example in own.examples]
        length = inferred.box.shape.length
        within = [x for x in seen if length in (None, len(x.dot.a.codes))]
        inferred.check.add_misses(inferred.rule, box.setting, within)
    return Identification(inferred.box, inferred.rule, inferred.check, tree=inferred.tree)


def examine(
    target: Target, settings: list[Setting], options: Options
) -> Iterator[Identification | Refusal]:
    """One outcome for each setting, unless the target is lost."""
    findings: list[Identification] = []
    for setting in settings:
        box = None
        try:
            box = open_box(target, setting, options.profile, options.shape)
            findings.append(_find(box, options, findings))
            yield findings[-1]
        except (NotImplementedError, TargetError) as error:
            failed = box is not None or isinstance(error, TargetError)
            yield Refusal(setting, str(error) or "it gave no reason", failed)
            if isinstance(error, TargetLostError):
                return


def common_names(outcomes: list[Identification | Refusal], sources: dict[str, Source]) -> list[str]:
    """The sources that reproduce every setting, above all those that lack what the target does."""
    findings = [outcome for outcome in outcomes if isinstance(outcome, Identification)]
    lacking = [x.setting for x in outcomes if isinstance(x, Refusal) and not x.failed]
    names = [name for name in sources if findings and all(name in x.names for x in findings)]
    closest = [
        name
        for name in names
        if isinstance(sources[name], str)
        or all(arithmetic_of(sources[name], setting) is None for setting in lacking)
    ]
    return closest or names


def _runs(indices: tuple[int, ...]) -> str:
    """Such as 0-5, 12-15."""
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    return ", ".join(f"{x[0]}-{x[-1]}" if len(x) > 1 else f"{x[0]}" for x in runs)


def caveats(box: BlackBox) -> list[str]:
    """What limits any finding about this box."""
    setting, found = box.setting, []
    if not box.is_repeatable:
        found.append("The target gave different results when it was asked the same question twice.")
    if box.part is not None:
        found.append(
            f"A result depends on its place in D, which has {box.part.kinds} kinds of element. "
            f"This holds only for rows {_runs(box.part.rows)} and columns "
            f"{_runs(box.part.columns)}, counted from 0."
        )
    if box.shape.length:
        found.append(f"Only the shape {box.shape} was studied. Others may add in another order.")
    if setting.is_narrowed:
        found.append(
            f"The target gives only {setting.result.name} results. A {setting.accumulator.name} "
            "accumulator is assumed, and is seen only through one more rounding, to nearest."
        )
    if not setting.has_addend:
        found.append("The target takes no c here, so nothing is known of where c would enter.")
    return found


def candidate_model(findings: list[Identification], target_name: str) -> Model | None:
    """An instruction for each finding that is no profile, with notes on how far each holds."""
    rules, basis, unconfirmed = [], [], []
    for finding in findings:
        if isinstance(finding.arithmetic, Instruction):
            rules.append(finding.arithmetic)
            label, own = finding.box.setting, finding.check
            if own.passed:
                basis.append(f"{label}: all of {own.compared:,} fresh results match.")
            else:
                unconfirmed.append(
                    f"{label}: {REFUTED}. {own.differing:,} of {own.compared:,} results differ."
                )
            unconfirmed += [f"{label}: {text}" for text in caveats(finding.box)]
    title = f"What stdmm identify found of {printable(target_name, 200)}"
    notes = {"basis": tuple(basis), "unconfirmed": tuple(unconfirmed)}
    return Model("candidate", tuple(rules), title, **notes) if rules else None
