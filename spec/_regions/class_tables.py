"""The tables of clause 13, from the data by which the suite tells a question's classes."""

from collections.abc import Iterable
from itertools import product

from stdmm_conformance.files.markdown import table
from stdmm_conformance.suite.classes import CLASSES, REQUESTS, Requests

_INPUTS = {"c": "$c$", "alpha": r"$\alpha$", "beta": r"$\beta$", "tensor_scale": "tensor scale"}
_INPUTS |= {"weight": "$w$"}


def _either(words: Iterable[str], last: str = "or") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def _formats(names: Iterable[str]) -> str:
    return _either(f"`{name}`" for name in names)


def _operands(requests: Requests) -> str:
    """Formats that may be mixed stand together."""
    pairs = set(requests.operands)
    names = list(dict.fromkeys(pair[0] for pair in requests.operands))
    if requests.operation != "matmul":
        return _formats(names)
    mixes = list(dict.fromkeys(tuple(b for b in names if (a, b) in pairs) for a in names))
    assert pairs == {pair for mix in mixes for pair in product(mix, repeat=2)}
    return "; or ".join(
        f"each {_formats(mix)}, in any mix" if mix[1:] else f"both {_formats(mix)}" for mix in mixes
    )


def _optional(requests: Requests) -> str:
    by_format: dict[str, list[str]] = {}
    for name, format in requests.optional.items():
        if name == "eps":  # It is not optional, so the text gives its format.
            continue
        one = "one " if name in requests.single else ""
        by_format.setdefault(format, []).append(one + _INPUTS.get(name, name))
    inputs = [f"{_either(names, 'and')} in `{format}`" for format, names in by_format.items()]
    return "; ".join([*inputs, *(f"`{name}`" for name in requests.free)]) or "none"


def class_table(*prefixes: str) -> str:
    """A row for each class whose name begins with one of these."""
    rows = [
        (f"`{name}`", CLASSES[name].since, _operands(x), _formats(x.results), _optional(x))
        for name, x in REQUESTS.items()
        if name.startswith(prefixes)
    ]
    return table(("Class", "Since", "Operands", "Result", "Optional"), rows)
