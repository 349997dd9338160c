"""One student and seed, distilled from a teacher under two vendors' models."""

import torch
from torch import Tensor

from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import AMD, LENGTH, NVIDIA, Bench, cells
from stdmm_conformance.studies.network import Network, Recipe, contexts, distance
from stdmm_conformance.studies.results import Result

_METRICS = ("top1", "kl")


def run(bench: Bench) -> Result:
    teachers = {name: bench.run(name).logits for name in (NVIDIA, AMD)}
    vocabulary = torch.cat([bench.tokens, teachers[NVIDIA].argmax(-1)]).unique()
    rows = contexts(torch.searchsorted(vocabulary, bench.tokens))
    passages, steps = len(bench.tokens), bench.size(200, 3)
    taught = passages * 2 // 3

    def student(teacher: str, seed: int) -> tuple[Tensor, Tensor]:
        network = Network(Recipe("blocked", seed=seed), len(vocabulary))
        targets = teachers[teacher][:taught, :, vocabulary].flatten(0, 1).float().softmax(-1)
        list(network.train(rows[: len(targets)], targets, steps, 128))
        return network.weights(), network(rows).detach().view(passages, LENGTH, -1)

    weights, logits = student(NVIDIA, 0)
    lines = []
    for name, teacher, seed in [
        ("nothing", NVIDIA, 0),
        (f"the teacher runs under {AMD}", AMD, 0),
        ("the seed", NVIDIA, 1),
    ]:
        other_weights, other = student(teacher, seed)
        seen = cells(logits[:taught], other[:taught], ["top1"])
        unseen = cells(logits[taught:], other[taught:], _METRICS)
        lines.append([name, f"{distance(weights, other_weights):.3g}", *seen, *unseen])
    caption = (
        f"Against the student of {NVIDIA}, after {steps} steps on {taught} passages of {LENGTH} "
        f"tokens, with {passages - taught} more held out; a vocabulary of {len(vocabulary)} tokens."
    )
    headings = ("what changes", "relative distance of weights", "same top token, taught")
    return Result([caption, table((*headings, "same top token, held out", "KL, held out"), lines)])
