"""How often `identify` is right: python -m stdmm_conformance.identify.benchmark

Each target hides a model. The judge sees both that model and the answer, and makes its own check:
it compares their parameters, and where those differ, their results on other inputs.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated

import numpy as np
import typer

from stdmm.devices import Instruction, Model, catalogue
from stdmm.devices.model import settings
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Batch, Setting, every_setting
from stdmm_conformance.identify import hidden, procedure, separating
from stdmm_conformance.identify.candidates import Arithmetic, arithmetic_of, labelled, results_of
from stdmm_conformance.targets.model import ModelTarget

RIGHT, UNEXPLAINED, WRONGLY_CONFIRMED = "right", "unexplained", "wrongly confirmed"
_JUDGE_SEED = 1 << 40


@cache
def _evidence(setting: Setting) -> list[Batch]:
    return list(separating.batches(np.random.default_rng(_JUDGE_SEED), setting))


def are_alike(truth: Instruction, found: Arithmetic, setting: Setting) -> bool:
    """Whether two arithmetics have equal parameters, or equal results on random and aimed cases."""
    if labelled(truth, setting) == found:
        return True
    rng, batches = np.random.default_rng(_JUDGE_SEED + 1), list(_evidence(setting))
    for rule in (x for x in (truth, found) if isinstance(x, Instruction)):
        batches += probes.aimed_batches(rng, setting, rule, separating.CASES // 2, None)
    return all((results_of(truth, batch) == results_of(found, batch)).all() for batch in batches)


def judge_hidden(rule: Instruction) -> str:
    """Run `identify` on this instruction, and grade its answer."""
    setting = Setting.named(rule.operands[0], rule.accumulator)
    (found,) = procedure.examine(
        ModelTarget(Model("hidden", (rule,))), [setting], procedure.Options()
    )
    if isinstance(found, procedure.Refusal) or not found.check.passed:
        return UNEXPLAINED
    return RIGHT if are_alike(rule, found.arithmetic, setting) else WRONGLY_CONFIRMED


def judge_known(model: Model) -> str:
    """Run `identify` on a model in all its formats, and grade it. It may name only twins."""
    options = procedure.Options()
    target = ModelTarget(replace(model, name="hidden"))
    names = procedure.common_names(
        list(procedure.examine(target, every_setting(), options)), options.sources
    )
    if not names:
        return UNEXPLAINED
    own = [arithmetic_of(model, setting) for setting in every_setting()]
    twins = [
        n for n in names if [arithmetic_of(options.sources[n], x) for x in every_setting()] == own
    ]
    return RIGHT if model.name in names and twins == names else WRONGLY_CONFIRMED


def _trials(part: str, count: int, seed: int) -> Iterator[tuple[str, Model | Instruction]]:
    if part == "catalogue":
        yield from list(catalogue().items())[:count]
        return
    draw = hidden.random_instruction if part == "random" else hidden.near_miss
    for number in range(count):
        yield str(number), draw(np.random.default_rng([seed, number]))


def _run(part: str, count: int, seed: int) -> Counter[str]:
    grades: Counter[str] = Counter()
    seconds = []
    for name, secret in _trials(part, count, seed):
        start = time.process_time()
        grade = judge_known(secret) if isinstance(secret, Model) else judge_hidden(secret)
        seconds.append(time.process_time() - start)
        grades[grade] += 1
        shown = settings(secret) if grade != RIGHT and isinstance(secret, Instruction) else ""
        print(f"{part} {name}: {grade}, {seconds[-1]:.1f} s {shown}", flush=True)
    if seconds:
        tally = ", ".join(f"{grades[x]} {x}" for x in (RIGHT, UNEXPLAINED, WRONGLY_CONFIRMED))
        times = f"median {np.median(seconds):.1f}, most {max(seconds):.1f}"
        print(f"{part}: {tally}. CPU seconds, with judging: {times}", flush=True)
    return grades


def main(
    known: Annotated[int, typer.Option("--catalogue", help="Catalogue models to hide.")] = 1000,
    random: Annotated[int, typer.Option(help="Random instructions to hide.")] = 100,
    near: Annotated[int, typer.Option(help="Catalogue instructions with one change.")] = 20,
    seed: int = 11,
) -> None:
    """Passes if the catalogue and 95% of the random are right, and none is wrongly confirmed."""
    parts = {"catalogue": known, "random": random, "near": near}
    grades = {part: _run(part, count, seed) for part, count in parts.items()}
    wrong = (
        sum(own[WRONGLY_CONFIRMED] for own in grades.values()) + grades["catalogue"][UNEXPLAINED]
    )
    raise typer.Exit(int(wrong > 0 or grades["random"][RIGHT] < 0.95 * random))


if __name__ == "__main__":
    typer.run(main)
