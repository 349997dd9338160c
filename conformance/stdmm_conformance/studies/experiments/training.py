"""One small network, trained under each arithmetic, and its drift step by step."""

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import AMD, NVIDIA, PASSAGES, Bench
from stdmm_conformance.studies.mismatch.plots import png
from stdmm_conformance.studies.network import Network, Recipe, contexts, distance
from stdmm_conformance.studies.results import Result

# For each operand format, the arithmetics and their loss scales. Drift is from the first.
_RUNS = {
    "bfloat16": [("exact", 1), ("blocked", 1), (NVIDIA, 1), (AMD, 1)],
    "e4m3": [("exact", 1), ("blocked", 1), (NVIDIA, 1), ("amd-rdna4", 1)],
    "binary16": [("exact", 1), ("blocked", 1), (NVIDIA, 1), ("amd-cdna2", 1), ("amd-cdna2", 1024)],
}
_COLOURS = ("black", "tab:blue", "tab:green", "tab:red", "tab:orange")
_BATCH, _LAST = 512, 20


def _trained(recipe: Recipe, steps: int) -> tuple[list[float], list[Tensor]]:
    """The loss and the weights at each step of learning the passages' next byte."""
    text = torch.tensor(list(" ".join(PASSAGES.read_text("ascii").split()).encode()))
    network, losses, weights = Network(recipe, 128), [], []
    for loss in network.train(contexts(text[:-1]), text[1:], steps, _BATCH):
        losses.append(loss)
        weights.append(network.weights())
    return losses, weights


def run(bench: Bench) -> Result:
    steps, rows = bench.size(150, 2), []
    figure = Figure(figsize=(10.8, 5.8), layout="constrained")
    panels = figure.subplots(2, len(_RUNS), sharex=True, sharey="row")
    for (format, runs), drift_axes, loss_axes in zip(_RUNS.items(), *panels, strict=True):
        trained = [_trained(Recipe(name, format, scale), steps) for name, scale in runs]
        for (name, scale), (losses, weights), colour in zip(runs, trained, _COLOURS, strict=False):
            label = name if scale == 1 else f"{name}, loss × {scale}"
            drift = list(map(distance, trained[0][1], weights))
            drift_axes.plot(range(1, steps + 1), [x or np.nan for x in drift], color=colour)
            loss_axes.plot(range(1, steps + 1), losses, color=colour, label=label, linewidth=1)
            loss = f"{np.mean(losses[-_LAST:]):.4f}"
            rows.append([format, label, f"{drift[0]:.2g}", f"{drift[-1]:.2g}", loss])
        drift_axes.set(title=format, yscale="log")
        loss_axes.set(xlabel="step")
        loss_axes.legend(frameon=False)
    panels[0, 0].set(ylabel="relative distance from exact's weights")
    panels[1, 0].set(ylabel="training loss, nats")
    headings = ("operands", "arithmetic", "drift at step 1", f"at step {steps}")
    caption = f"One seed; batches of {_BATCH}. The loss is the mean of the last {_LAST} steps."
    return Result([caption, table((*headings, "loss"), rows)], png(figure))
