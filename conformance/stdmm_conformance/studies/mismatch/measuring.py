"""`stdmm mismatch`: one model under two arithmetics."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import stdmm
from stdmm.torch.tensors import FORMATS, to_array
from stdmm_conformance.studies.mismatch.inputs import MultipleChoice
from stdmm_conformance.studies.mismatch.language_model import LanguageModel, Side, load
from stdmm_conformance.studies.mismatch.locating import first_difference
from stdmm_conformance.studies.mismatch.metrics import MetricSums
from stdmm_conformance.studies.mismatch.passes import Choices, Responses, choose, respond
from stdmm_conformance.studies.mismatch.report import Report

_SCOPE = (
    "Device models are of matrix instructions, with K walked in order: not of cuBLAS or rocBLAS. "
    "Every other operation ran in PyTorch on this CPU, alike on both sides."
)


@dataclass(frozen=True)
class Workload:
    """What to run. `steps` is the length of a response, and `batch` the prompts in one pass."""

    prompts: Sequence[str]
    questions: Sequence[MultipleChoice]
    steps: int
    batch: int


def _progress(total: int) -> Callable[[], None]:
    done, start, shown = 0, time.monotonic(), 0.0

    def advance() -> None:
        nonlocal done, shown
        done += 1
        elapsed = time.monotonic() - start
        if sys.stderr.isatty() or elapsed - shown > 10 or done == total:
            end = "\r" if sys.stderr.isatty() and done < total else "\n"
            print(f"pass {done} of {total}, {elapsed:.0f} s", end=end, file=sys.stderr, flush=True)
            shown = elapsed

    return advance


def _add_responses(totals: MetricSums, ours: Responses, theirs: Responses, ends: list[int]) -> int:
    """Each prompt counts up to the reference's end token. Returns the number of positions."""
    positions = 0
    for row, tokens in enumerate(ours.tokens.numpy()):
        stops = np.flatnonzero(np.isin(tokens, ends))
        part = row, slice(stops[0] + 1 if stops.size else None)
        positions += len(tokens[part[1]])
        totals.add_logits(to_array(ours.logits[part]), to_array(theirs.logits[part]))
        totals.add_response(ours.tokens[part].numpy(), theirs.tokens[part].numpy())
        x, y = to_array(ours.hidden[part]), to_array(theirs.hidden[part])
        for depth in range(x.shape[1]):
            totals.add_layer(
                f"after layer {depth}" if depth else "embedding", x[:, depth], y[:, depth]
            )
        if ours.experts is not None and theirs.experts is not None:
            totals.add_experts(ours.experts[part].numpy(), theirs.experts[part].numpy())
    return positions


def _encoded(model: LanguageModel, question: MultipleChoice) -> Choices:
    choices = [model.encode(f" {choice}", special=False) for choice in question.choices]
    return model.encode(question.text, max(map(len, choices))), choices


def _notes(model: LanguageModel, sides: tuple[Side, Side], totals: MetricSums) -> list[str]:
    notes = [
        f"NOT ROUTED under {side.name}, {count:,} times: {reason}."
        for side in sides
        for reason, count in side.unrouted.items()
    ]
    if (
        getattr(model.network.config, "num_experts_per_tok", 0)
        and "same_experts" not in totals.sums
    ):
        notes.append("This mixture does not show which experts it chose, so that is not compared.")
    return [*notes, _SCOPE]


def measure(model: LanguageModel, sides: tuple[Side, Side], work: Workload) -> Report:
    """Run both sides and compare them. The target is fed the reference's response."""
    prompts = [model.encode(prompt, work.steps) for prompt in work.prompts]
    questions = [_encoded(model, question) for question in work.questions]
    prompt_starts, question_starts = (range(0, len(x), work.batch) for x in (prompts, questions))
    advance = _progress(2 * work.steps * len(prompt_starts) + 2 * len(question_starts) + 1)
    first = first_difference(model, sides, prompts[0])
    advance()
    totals, positions = MetricSums(), 0
    for start in prompt_starts:
        batch = prompts[start : start + work.batch]
        ours = respond(model, sides[0], batch, work.steps, None, advance)
        theirs = respond(model, sides[1], batch, work.steps, ours.tokens, advance)
        positions += _add_responses(totals, ours, theirs, model.end_tokens())
    for start in question_starts:
        chosen = []
        for side in sides:
            chosen.append(choose(model, side, questions[start : start + work.batch]))
            advance()
        for x, y, question in zip(*chosen, work.questions[start:], strict=False):
            totals.add_answer(x, y, question.answer)
    facts = {
        "model": f"{model.name}, in {FORMATS[model.network.dtype].name}",
        "reference": sides[0].name,
        "target": sides[1].name,
        "sample": f"{len(prompts)} prompts in batches of {work.batch}, {positions} generated "
        f"positions (up to {work.steps} each), {len(questions)} questions",
        "first difference on the first prompt": first,
        "stdmm": stdmm.__version__,
    }
    return Report.of(totals, facts, _notes(model, sides, totals))


def load_and_measure(
    name: str, dtype: str, arithmetics: tuple[str, str], work: Workload, shipped_task: bool
) -> Report:
    """Measure the model of this name. An unknown arithmetic is refused before it is loaded."""
    sides = Side(arithmetics[0]), Side(arithmetics[1])
    print(f"loading {name}", file=sys.stderr)
    found = measure(load(name, dtype), sides, work)
    if shipped_task:
        found.notes.append(
            "The questions that ship with stdmm are model-written and model-labelled."
        )
    return found
