"""How far a soak run has got, and its file. Its size does not grow with the run."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from stdmm import InputError
from stdmm.files import is_stream
from stdmm_conformance.files import documents
from stdmm_conformance.files.outputs import reading_back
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
from stdmm_conformance.targets.identity import NAMING, difference

MAX_FAILURES_KEPT, MAX_SHARDS_NAMED = 50, 5


@dataclass
class Soak:
    """Shard I of N asks the cases I, I + N, I + 2N and so on."""

    run: Run
    seed: int
    shards: int
    done: dict[int, int] = field(default_factory=dict)
    """For each shard in this record, how many of its cases have been asked."""
    wanted: dict[int, int | None] = field(default_factory=dict)
    """How many each was to ask, or None if it had no end. A file of version 1 does not say."""

    def __post_init__(self) -> None:
        profile = self.run.selection.profile
        self.run.options += ("--level", "soak", "--seed", str(self.seed))
        self.run.options += ("--profile", profile) if profile else ()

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
            "implementation": (self.run.claim.implementation, other.run.claim.implementation),
            "selection": (self.run.selection, other.run.selection),
            "seed": (self.seed, other.seed),
            "number of shards": (self.shards, other.shards),
        }
        for name, (mine, theirs) in differences.items():
            if mine != theirs:
                raise InputError(f"{source} has another {name} ({theirs}, not {mine}): {fix}")
        if self.run.claim.model != other.run.claim.model:
            raise InputError(f"{source} is held to another model: {fix}")
        if named := difference(self.run.environment, other.run.environment):
            raise InputError(f"{source} names {named}: {fix}")
        if lacking := [
            key for key in NAMING if (key in self.run.environment) != (key in other.run.environment)
        ]:
            raise InputError(f"only one of {source} and the rest names its {lacking[0]}: {fix}")

    def merge(self, other: "Soak", source: Path) -> None:
        """Take in other shards of the same run."""
        self.require_same_stream(other, source, "merge only the shards of one run")
        if repeated := sorted(self.done.keys() & other.done.keys()):
            raise InputError(f"{source} holds shard {repeated[0]} again: give each shard once")
        self.done |= other.done
        self.wanted |= other.wanted
        self.run.environment = {**other.run.environment, **self.run.environment}
        self.run.tally.merge(other.run.tally)
        self.run.outcomes = (self.run.outcomes + other.run.outcomes)[:MAX_FAILURES_KEPT]
        self.run.notes = list(dict.fromkeys(self.run.notes + other.run.notes))
        self.run.problems += other.run.problems

    def outcome(self, whole: bool) -> Run:
        """The run to judge, which says where it stopped short. If `whole`, it needs every shard."""
        problems, notes = list(self.run.problems), list(self.run.notes)
        short = {x: n for x, n in self.wanted.items() if n is not None and self.done[x] < n}
        for shard, wanted in sorted(short.items())[:MAX_SHARDS_NAMED]:
            name = f"Shard {shard}" if self.shards > 1 else "The run"
            problems.append(f"{name} stopped after {self.done[shard]:,} of {wanted:,} cases.")
        if len(short) > MAX_SHARDS_NAMED:
            problems.append(f"So did {len(short) - MAX_SHARDS_NAMED:,} more shards.")
        if whole and (missing := [x for x in range(self.shards) if not self.done.get(x)]):
            problems.append(
                f"{len(missing):,} of {self.shards:,} shards are missing, from {missing[0]} on."
            )
        if counts := [n for shard, n in self.done.items() if self.wanted.get(shard) is None]:
            span = " to ".join(f"{n:,}" for n in sorted({min(counts), max(counts)}))
            notes.append(
                f"No --count is on record for {len(counts):,} of {self.shards:,} shards, so they "
                f"may have been cut short. They stopped after {span} cases."
            )
        return replace(self.run, problems=problems, notes=notes)

    def text(self) -> str:
        """The soak file."""
        tally = self.run.tally
        document = header_to_json(self.run, "soak") | {
            "seed": self.seed,
            "shards": self.shards,
            "done": {str(shard): count for shard, count in sorted(self.done.items())},
            "wanted": {str(shard): count for shard, count in sorted(self.wanted.items())},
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
    wanted = {int(shard): count for shard, count in document.get("wanted", {}).items()}
    if max(done) >= document["shards"]:
        raise InputError(f"{path} names shard {max(done)} of {document['shards']}: restore it")
    totals = document["totals"]
    counted = totals["passed"] + totals["failed"] + totals["unsupported"]
    is_listed = len(document["failures"]) == min(totals["failed"], MAX_FAILURES_KEPT)
    if counted != sum(done.values()) or not is_listed or wanted.keys() - done:
        raise InputError(f"{path} is altered, as its counts do not agree: restore it")
    soak = Soak(run, int(document["seed"]), int(document["shards"]), done, wanted)
    run.tally.total, run.tally.ulps = Counts(**document["totals"]), Counter(document["ulps"])
    run.tally.groups |= {Group(*x["group"]): Counts(**x["counts"]) for x in document["groups"]}
    run.tally.requirements |= {id: Counts(**x) for id, x in document["requirements"].items()}
    cases = SoakCases(run.suite, run.claim, soak.seed)
    for entry in document["failures"]:
        run.outcomes.append(outcome_from_json(entry, cases.case(int(entry["id"].split("/")[1]))))
    return soak


def _can_be_read_back(path: Path) -> bool:
    return path.is_file() and not is_stream(path)


def saved_soak(path: Path | None, suite: Path | None) -> Soak | None:
    """The record that an earlier run left in this output, if any."""
    with reading_back():
        return load_soak(path, suite) if path is not None and _can_be_read_back(path) else None


def require_no_shard_lost(merged: Soak, outputs: Iterable[Path | None]) -> None:
    """Refuse an output that holds a shard which was not merged, as `--json soak-*.json` names."""
    for path in filter(_can_be_read_back, filter(None, outputs)):
        try:
            with reading_back():
                held = documents.load(path, "soak")["done"]
        except InputError:
            continue
        if lost := sorted(set(map(int, held)) - merged.done.keys()):
            raise InputError(
                f"{path} holds shard {lost[0]}, which is not among those to merge and would be "
                "lost: give the output a name of its own"
            )


def merge_shards(paths: Sequence[Path], suite: Path | None) -> Soak:
    """The sum of these soak files."""
    soak = load_soak(paths[0], suite)
    for path in paths[1:]:
        soak.merge(load_soak(path, suite), path)
    return soak
