"""The metrics. Each is a ratio of sums over prompts, with an interval from resampling them."""

from collections import defaultdict
from dataclasses import dataclass
from math import isfinite

import numpy as np

from stdmm.arrays.codes import Array

RESAMPLES = 2000
_MOST_DRAWS = 1 << 18

# The family, the label, and whether the value is a share.
METRICS = {
    "equal_logits": ("bitwise equality", "logits with equal bits", True),
    "equal_positions": ("bitwise equality", "positions with all bits equal", True),
    "logit_mse": ("logit differences", "mean squared error of logits", False),
    "probability_mse": ("logit differences", "mean squared error of probabilities", False),
    "kl": ("logit differences", "KL(reference, target), nats", False),
    "top1": ("top-K consistency", "same top token", True),
    "top5_ordered": ("top-K consistency", "same top 5, in order", True),
    "top5_set": ("top-K consistency", "same top 5, as a set", True),
    "same_response": ("token agreement", "same greedy response", True),
    "first_divergence": ("token agreement", "tokens before a divergence, if there is one", False),
    "reference_accuracy": ("task accuracy", "reference", True),
    "target_accuracy": ("task accuracy", "target", True),
    "accuracy_change": ("task accuracy", "target less reference", True),
    "same_answer": ("task accuracy", "same answer", True),
    "same_experts": ("experts", "same set chosen, by layer and position", True),
}


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. None stands for one that is undefined or not finite."""

    value: float | None
    low: float | None
    high: float | None
    samples: int
    """The prompts or questions that were resampled."""

    def text(self, share: bool = False) -> str:
        """As in "12.5% [10.1%, 15.0%]"."""
        value, low, high = (_number(x, share) for x in (self.value, self.low, self.high))
        return value if self.value is None or self.low is None else f"{value} [{low}, {high}]"


def _number(x: float | None, share: bool) -> str:
    if x is None:
        return "undefined"
    if not share:
        return f"{x:.3g}"
    # Only a share of exactly all or nothing may look like one.
    if 0 < abs(x) < 0.0005:
        return f"{100 * x:.1g}%"
    return ">99.9%" if 0.9995 <= x < 1 else f"{x:.0%}" if x in (0, 1) else f"{x:.1%}"


def _resampled(table: Array) -> Array:
    """The column sums of each of `RESAMPLES` draws, with replacement, of as many rows."""
    generator, count = np.random.default_rng(0), len(table)
    together, parts = max(_MOST_DRAWS // count, 1), []
    for done in range(0, RESAMPLES, together):
        rows = generator.integers(count, size=(min(together, RESAMPLES - done), count))
        parts.append(np.stack([column[rows].sum(1) for column in table.T], 1))
    return np.concatenate(parts)


def estimate(sums: list[tuple[float, float]], root: bool = False) -> Estimate:
    """The pooled ratio of each prompt's numerator and denominator, or its square root."""
    table, count = np.array(sums, np.float64), len(sums)
    totals = _resampled(table)
    totals = totals[totals[:, 1] != 0]
    with np.errstate(all="ignore"):
        value = table[:, 0].sum() / table[:, 1].sum()
        ratios = totals[:, 0] / totals[:, 1]
        enough = np.count_nonzero(table[:, 1]) > 1
        ends = np.quantile(ratios, [0.025, 0.975]) if enough else [np.nan, np.nan]
    value, low, high = (float(x) ** (0.5 if root else 1) for x in (value, *ends))
    if not isfinite(value):
        return Estimate(None, None, None, count)
    if not isfinite(low + high):
        return Estimate(value, None, None, count)
    return Estimate(value, low, high, count)


def same_bits(reference: Array, target: Array) -> Array:
    """Where the bits are equal. A target in another format is rounded into the reference's."""
    with np.errstate(all="ignore"):
        rounded = target.astype(reference.dtype, copy=False)
    return np.asarray(
        reference.view(f"u{reference.itemsize}") == rounded.view(f"u{reference.itemsize}")
    )


def _top(logits: Array) -> Array:
    """Each row's top five tokens. As in greedy decoding, NaN wins, and the lower wins a tie."""
    rest, found = np.nan_to_num(logits, nan=np.inf), []
    for _ in range(min(5, logits.shape[1])):
        found.append(rest.argmax(1))
        rest[np.arange(len(rest)), found[-1]] = -np.inf
    return np.stack(found, 1)


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(1, keepdims=True)))


def _difference(x: Array, y: Array) -> Array:
    """Zero between equal infinities, which is how logits are masked."""
    return np.where(x == y, 0, x - y)


class MetricSums:
    """Each metric's numerator and denominator, prompt by prompt."""

    def __init__(self) -> None:
        self.sums: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.layers: dict[str, list[tuple[float, float, float, float]]] = defaultdict(list)
        self.divergences: list[int | None] = []

    def _add(self, metric: str, values: Array) -> None:
        self.sums[metric].append((float(np.sum(values)), np.size(values)))

    @np.errstate(all="ignore")
    def add_logits(self, reference: Array, target: Array) -> None:
        """One prompt's logits, as (positions, vocabulary)."""
        equal = same_bits(reference, target)
        self._add("equal_logits", equal)
        self._add("equal_positions", np.asarray(equal.all(1)))
        x, y = reference.astype(np.float64), target.astype(np.float64)
        self._add("logit_mse", _difference(x, y) ** 2)
        log_p, log_q = _log_softmax(x), _log_softmax(y)
        p = np.exp(log_p)
        self._add("probability_mse", (p - np.exp(log_q)) ** 2)
        self._add("kl", np.where(p == 0, 0, p * (log_p - log_q)).sum(1))
        ours, theirs = _top(x), _top(y)
        self._add("top1", ours[:, 0] == theirs[:, 0])
        self._add("top5_ordered", (ours == theirs).all(1))
        self._add("top5_set", (np.sort(ours) == np.sort(theirs)).all(1))

    def add_response(self, reference: Array, target: Array) -> None:
        """One prompt's greedy tokens. Those after the first difference are not read."""
        differing = np.flatnonzero(reference != target)
        first = int(differing[0]) if differing.size else None
        self.divergences.append(first)
        self.sums["same_response"].append((first is None, 1))
        self.sums["first_divergence"].append((first or 0, first is not None))

    def add_answer(self, reference: int, target: int, right: int) -> None:
        """One question's choices."""
        self.sums["reference_accuracy"].append((reference == right, 1))
        self.sums["target_accuracy"].append((target == right, 1))
        self.sums["accuracy_change"].append(((target == right) - (reference == right), 1))
        self.sums["same_answer"].append((reference == target, 1))

    def add_experts(self, reference: Array, target: Array) -> None:
        """One prompt's chosen experts, along the last axis."""
        self._add("same_experts", (np.sort(reference) == np.sort(target)).all(-1))

    @np.errstate(all="ignore")
    def add_layer(self, name: str, reference: Array, target: Array) -> None:
        """One prompt's share of any tensor."""
        x, y = reference.astype(np.float64), target.astype(np.float64)
        squares = np.sum(_difference(x, y) ** 2), np.sum(x[np.isfinite(x)] ** 2)
        self.layers[name].append((int((~same_bits(reference, target)).sum()), x.size, *squares))

    def metrics(self) -> dict[str, Estimate]:
        """The estimate of each metric that was measured, in the order of `METRICS`."""
        return {name: estimate(self.sums[name]) for name in METRICS if name in self.sums}
