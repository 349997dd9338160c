"""Covering arrays: few rows, in which every combination of some factors' values occurs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

from stdmm_conformance.operations.splitmix import Stream


def covering(
    label: str, factors: Mapping[str, Sequence[Any]], *groups: str, pairs: bool = True
) -> Iterator[dict[str, Any]]:
    """Rows that hold every pair of values, and every combination within each group of factors.

    A group has spaces between its names. The rows depend on the arguments alone.
    """
    stream, sizes = Stream(label), {name: len(values) for name, values in factors.items()}
    wanted = [tuple(group.split()) for group in groups]
    wanted += combinations(factors, 2) if pairs else [(name,) for name in factors]
    listed = {x: stream.shuffled([*product(*(range(sizes[n]) for n in x))]) for x in wanted}
    missing = {group: set(found) for group, found in listed.items()}

    def best(row: dict[str, int], name: str) -> int:
        gains = dict.fromkeys(stream.shuffled(range(sizes[name])), 0)
        for group, left in missing.items():
            if left and name in group and all(n == name or n in row for n in group):
                for value in gains:
                    is_new = tuple(row.get(n, value) for n in group) in left
                    gains[value] += is_new * len(group) ** 2
        return max(gains, key=gains.__getitem__)

    for group in sorted(listed, key=lambda x: -len(listed[x])):
        for start in (x for x in listed[group] if x in missing[group]):
            row = dict(zip(group, start, strict=True))
            for name in stream.shuffled([x for x in factors if x not in row]):
                row[name] = best(row, name)
            for other, left in missing.items():
                left.discard(tuple(row[name] for name in other))
            yield {name: values[row[name]] for name, values in factors.items()}
