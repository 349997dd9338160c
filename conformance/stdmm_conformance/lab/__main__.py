"""Run every check that needs a GPU, and leave one archive of the results."""

import argparse
import json
import os
import platform
import signal
import sys
import tarfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from stdmm_conformance.lab.machine import find_gpu
from stdmm_conformance.lab.running import DONE, FAILED, TIMED_OUT, Record, Runner
from stdmm_conformance.lab.steps import PROGRAM, Step, steps
from stdmm_conformance.system.status import NOT_CHECKED, PASSED

# The rest of 8 minutes is for stopping the last step and writing the archive.
SECONDS = 450
_PACKAGES = ("numpy", "ml_dtypes", "numba", "torch")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("make lab LAB=...", description=__doc__)
    add = parser.add_argument
    add("--folder", type=Path, default=Path("build"), help="where the archive goes")
    add("--device", default="cuda", help="PyTorch's device")
    add("--jobs", type=int, default=max(1, (os.cpu_count() or 1) * 3 // 4), help="steps at a time")
    add("--seconds", type=float, default=SECONDS, help="the time for all steps")
    add("--skip", action="append", default=[], metavar="STEP", help="repeatable; * is any text")
    add("--brief", action="store_true", help="do only a sample of each step's work")
    return parser


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "system": platform.platform()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _without(table: list[Step], patterns: list[str]) -> list[Step]:
    """The steps that match no pattern, and need none that does."""
    kept: dict[str, Step] = {}
    for step in table:
        if not any(fnmatchcase(step.name, x) for x in patterns) and set(step.needs) <= kept.keys():
            kept[step.name] = step
    return list(kept.values())


def _tell(record: Record) -> None:
    outcome = "found fault" if (record.outcome, record.status) == (DONE, 1) else record.outcome
    detail = "" if record.outcome == DONE else record.detail
    line = f"{record.name:24} {outcome:12} {record.seconds:4.0f} s  {detail}".rstrip()
    # The terminal may have gone, and the archive is still wanted.
    with suppress(OSError):
        print(line + "\n", end="", flush=True)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def _run(
    table: list[Step], options: argparse.Namespace, name: str, file: IO[bytes]
) -> list[Record]:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    with TemporaryDirectory(prefix="lab-", dir=options.folder) as scratch:
        runner = Runner(Path(scratch).resolve(), options.deadline, options.brief)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(runner, "deadline", 0.0))
        records = runner.run(table, options.jobs, _tell)
        summary = {"stdmm": "lab", "version": 1, "started": started, "brief": options.brief}
        summary |= {"versions": _versions(), "steps": [record._asdict() for record in records]}
        (runner.folder / "lab.json").write_text(json.dumps(summary, indent=1) + "\n")
        (runner.folder / PROGRAM).unlink(missing_ok=True)
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
            archive.add(runner.folder, name, filter=_anonymous)
    return records


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.jobs < 1 or not options.seconds > 0:
        parser.error("--jobs and --seconds have to be positive")
    options.deadline = time.monotonic() + options.seconds
    table = list(steps(find_gpu(PROGRAM), options.device))
    for pattern in options.skip:
        if len(_without(table, [pattern])) == len(table):
            parser.error(f"no step is {pattern!r}: choose from {', '.join(x.name for x in table)}")
    name = f"stdmm-lab-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    path = options.folder / f"{name}.tar.gz"
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            records = _run(_without(table, options.skip), options, name, file)
    except OSError as error:
        parser.error(f"cannot write {path} ({error.strerror}): name another --folder")
    bad = [record.name for record in records if record.outcome in (FAILED, TIMED_OUT)]
    print(f"\nThese steps did not finish, which is worth sending too: {', '.join(bad)}" * bool(bad))
    print(f"Please send us {path}")
    return NOT_CHECKED if bad else PASSED


if __name__ == "__main__":
    sys.exit(main())
