"""How far a soak run has got, and its file. Its size does not grow with the run."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from stdmm import InputError
from stdmm_conformance.files import documents
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.results import (
    header_to_json,
    outcome_from_json,
    outcome_to_json,
    run_from_header,
)
from stdmm_conformance.running.runner import FAILED, Outcome
from stdmm_conformance.running.tally import Counts, Group
from stdmm_conformance.soak.cases import SoakCases

MAX_FAILURES_KEPT = 50


@dataclass
class Soak:
    """Shard I of N asks the cases I, I + N, I + 2N and so on."""

    run: Run
    seed: int
    shards: int
    done: dict[int, int] = field(default_factory=dict)
    """For each shard in this record, how many of its cases have been asked."""

    def __post_init__(self) -> None:
        selection = self.run.selection
        profile = ["--profile", selection.profile] if selection.profile else []
        classes = [word for name in selection.classes for word in ("--class", name)]
        claim = ["--capabilities", "FILE"] if selection.further else classes
        self.run.soak_options = ("--seed", str(self.seed), *profile, *claim)

    def record(self, shard: int, outcome: Outcome) -> None:
        """Count the shard's next case."""
        self.run.tally.record(outcome, self.run.suite.standard)
        self.done[shard] += 1
        if outcome.status == FAILED and len(self.run.outcomes) < MAX_FAILURES_KEPT:
            self.run.outcomes.append(outcome)

    def require_same_stream(self, other: "Soak", source: Path, fix: str) -> None:
        """Counts may be added only where the same target met the same sequence of cases."""
        differences = {
            "suite": (self.run.suite.digest, other.run.suite.digest),
            "target": (self.run.target, other.run.target),
            "selection": (self.run.selection, other.run.selection),
            "seed": (self.seed, other.seed),
            "number of shards": (self.shards, other.shards),
        }
        for name, (mine, theirs) in differences.items():
            if mine != theirs:
                raise InputError(f"{source} has another {name} ({theirs}, not {mine}): {fix}")

    def merge(self, other: "Soak", source: Path) -> None:
        """Take in other shards of the same run."""
        self.require_same_stream(other, source, "merge only the shards of one run")
        if repeated := sorted(self.done.keys() & other.done.keys()):
            raise InputError(f"{source} holds shard {repeated[0]} again: give each shard once")
        self.done |= other.done
        self.run.tally.merge(other.run.tally)
        self.run.outcomes = (self.run.outcomes + other.run.outcomes)[:MAX_FAILURES_KEPT]
        self.run.notes = list(dict.fromkeys(self.run.notes + other.run.notes))
        self.run.problems += other.run.problems

    def text(self) -> str:
        """The soak file."""
        tally = self.run.tally
        document = header_to_json(self.run, "soak") | {
            "seed": self.seed,
            "shards": self.shards,
            "done": {str(shard): count for shard, count in sorted(self.done.items())},
            "totals": asdict(tally.total),
            "groups": [{"group": group, "counts": asdict(x)} for group, x in tally.groups.items()],
            "requirements": {id: asdict(counts) for id, counts in tally.requirements.items()},
            "ulps": tally.ulps,
            "failures": [outcome_to_json(outcome) for outcome in self.run.outcomes],
        }
        return json.dumps(document, indent=1) + "\n"


def load_soak(path: Path, suite: Path | None) -> Soak:
    """The record in a soak file. Its failures are made again from their numbers."""
    document = documents.load(path, "soak")
    run = run_from_header(document, suite, path)
    done = {int(shard): int(count) for shard, count in document["done"].items()}
    if max(done) >= document["shards"]:
        raise InputError(f"{path} names shard {max(done)} of {document['shards']}: restore it")
    soak = Soak(run, int(document["seed"]), int(document["shards"]), done)
    run.tally.total, run.tally.ulps = Counts(**document["totals"]), Counter(document["ulps"])
    run.tally.groups |= {Group(*x["group"]): Counts(**x["counts"]) for x in document["groups"]}
    run.tally.requirements |= {id: Counts(**x) for id, x in document["requirements"].items()}
    cases = SoakCases(run.suite, run.selection, soak.seed)
    for entry in document["failures"]:
        run.outcomes.append(outcome_from_json(entry, cases.case(int(entry["id"].split("/")[1]))))
    return soak
