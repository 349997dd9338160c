"""What `stdmm mismatch` and `stdmm compare` found, as text and as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from stdmm_conformance.files import documents
from stdmm_conformance.files.terminal import aligned
from stdmm_conformance.files.text import printable
from stdmm_conformance.studies.mismatch.metrics import METRICS, Estimate, MetricSums, estimate

KIND, VERSION = "mismatch-report", 1
HEADINGS = ("family", "metric", "value [95% interval]", "n")
LAYER_HEADINGS = ("tensor", "elements that differ", "relative RMS difference")
INTERVALS = (
    "Intervals are bootstrapped over the n prompts or questions. Where all of them agree, the "
    "interval has no width, and a rate of disagreement up to about 3/n cannot be excluded."
)


@dataclass(frozen=True)
class Layer:
    """How far one tensor differs."""

    name: str
    differing: Estimate
    error: Estimate

    def row(self) -> tuple[str, str, str]:
        """Its cells, under `LAYER_HEADINGS`."""
        return self.name, self.differing.text(True), self.error.text()


@dataclass(frozen=True)
class Report:
    """The findings. `divergences` has each response's tokens before it differs, or None."""

    facts: dict[str, str]
    metrics: dict[str, Estimate]
    layers: list[Layer]
    divergences: list[int | None]
    notes: list[str]

    @classmethod
    def of(cls, totals: MetricSums, facts: dict[str, str], notes: list[str]) -> "Report":
        """The estimates from finished sums."""
        layers = [
            Layer(name, estimate([x[:2] for x in sums]), estimate([x[2:] for x in sums], root=True))
            for name, sums in totals.layers.items()
        ]
        return cls(facts, totals.metrics(), layers, totals.divergences, [*notes, INTERVALS])

    def rows(self) -> list[tuple[str, ...]]:
        """The table of metrics, under `HEADINGS`."""
        return [
            (*METRICS[name][:2], found.text(METRICS[name][2]), str(found.samples))
            for name, found in self.metrics.items()
        ]


def _table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> list[str]:
    return [*aligned([headings, *rows]), ""] if rows else []


def to_text(report: Report, most_layers: int = 8) -> str:
    """The report for a terminal. Of many tensors it shows the first two and an even spread."""
    count = len(report.layers)
    shown = {0, 1, count - 1, *range(0, count, -(-count // most_layers) or 1)}
    layers = [layer.row() for index, layer in enumerate(report.layers) if index in shown]
    lines = [*(f"{name}: {fact}" for name, fact in report.facts.items()), ""]
    lines += _table(HEADINGS, report.rows()) + _table(LAYER_HEADINGS, [*layers])
    if len(layers) < count:
        lines.append(f"{len(layers)} of {count} tensors are shown: --json and --html have all.")
    return "\n".join(printable(line, None) for line in lines + report.notes)


def to_json(report: Report) -> str:
    """The text of the file."""
    document = {"stdmm": KIND, "version": VERSION} | asdict(report)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def load_report(path: Path) -> Report:
    """Read a file that `to_json` wrote."""
    document = documents.load(path, KIND)
    metrics = {name: Estimate(**entry) for name, entry in document["metrics"].items()}
    layers = [
        Layer(entry["name"], Estimate(**entry["differing"]), Estimate(**entry["error"]))
        for entry in document["layers"]
    ]
    return Report(document["facts"], metrics, layers, document["divergences"], document["notes"])
