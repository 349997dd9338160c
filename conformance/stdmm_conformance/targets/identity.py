"""Telling whether two sets of facts describe one implementation."""

from collections.abc import Mapping

from stdmm_conformance.files.text import printable

NAMING = ("device", "software")
"""The facts that a target cannot change while it runs."""
CIRCUMSTANCES = ("host", "date", "time", "job")
"""The facts that may differ between the files or the shards of one run."""
_NO_NAME = ("", "unnamed")
"""The second is what the C harness says until its vendor fills it in."""


def named(facts: Mapping[str, str]) -> set[str]:
    """Those of `NAMING` to which the facts give a name."""
    return {key for key in NAMING if facts.get(key, "").casefold() not in _NO_NAME}


def difference(first: Mapping[str, str], second: Mapping[str, str]) -> str | None:
    """The first fact on which they disagree, in words, if there is one."""
    for key in (key for key in first if key in second and key not in CIRCUMSTANCES):
        ours, theirs = (" ".join(facts[key].split()) for facts in (first, second))
        if ours.casefold() != theirs.casefold():
            return printable(f"another {key} ({theirs[:150]!r}, not {ours[:150]!r})")
    return None
