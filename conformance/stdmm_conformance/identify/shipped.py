"""The stored inputs that separate the catalogue: python -m stdmm_conformance.identify.shipped

That command searches for them again. Reading them needs no search.
"""

import argparse
import json
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm.core.operands import Operand
from stdmm.files import check_writable, write_atomically
from stdmm_conformance.files import documents
from stdmm_conformance.hardware.setting import Dot, Setting, every_setting
from stdmm_conformance.identify.candidates import (
    Source,
    arithmetic_of,
    candidates,
    known_sources,
    result_of,
)
from stdmm_conformance.identify.separating import separates, separating_input

KIND, VERSION = "separating-inputs", 1
STORE = Path(__file__).with_name(f"{KIND}.json")
NO_COMMON_FORMAT = "no common format"
IDENTICAL = "identical parameters"
NONE_FOUND = "none found"


def all_settings() -> list[Setting]:
    """Each format times itself, with its usual accumulator and with binary16."""
    return [*every_setting(), *every_setting("binary16")]


def why_inseparable(x: Source, y: Source, settings: list[Setting]) -> str:
    """The reason, for two sources between which a search found nothing."""
    pairs = [(arithmetic_of(x, setting), arithmetic_of(y, setting)) for setting in settings]
    common = [pair for pair in pairs if None not in pair]
    if not common:
        return NO_COMMON_FORMAT
    return IDENTICAL if all(left == right for left, right in common) else NONE_FOUND


def _words(text: str) -> list[int]:
    return [int(word, 16) for word in text.split()]


def read_vector(vector: dict[str, Any]) -> tuple[Setting, Dot]:
    """An entry of the file's `vectors`."""
    setting = Setting.named(vector["format"], vector["accumulator"])
    a, b = (
        Operand(side.format, _words(vector[x]), side.scaled, _words(vector.get(f"{x}_scales", "")))
        for x, side in (("a", setting.a), ("b", setting.b))
    )
    return setting, Dot(a, b, int(vector["c"], 16))


@cache
def _stored() -> list[tuple[Setting, Dot]]:
    document = documents.parse(STORE.read_text(encoding="utf-8"), KIND, str(STORE))
    return [read_vector(vector) for vector in document["vectors"]]


def stored_inputs(setting: Setting) -> list[Dot]:
    """Inputs that between them separate all the catalogue's arithmetics that can be, here."""
    return [dot for own, dot in _stored() if own == setting]


def hexadecimal(codes: Any, bits: int) -> str:
    """Codes as hexadecimal words, with spaces between."""
    return " ".join(f"{code:0{-(-bits // 4)}x}" for code in codes)


def _vector(setting: Setting, dot: Dot) -> dict[str, Any]:
    vector: dict[str, Any] = {"format": setting.a.name, "accumulator": setting.accumulator.name}
    for name, x in (("a", dot.a), ("b", dot.b)):
        vector[name] = hexadecimal(x.codes, x.format.bits)
        if x.scaled is not None:
            vector[f"{name}_scales"] = hexadecimal(x.scale_codes, x.scaled.scale.bits)
    results: dict[str, list[str]] = {}
    for arithmetic, names in candidates(known_sources(), setting).items():
        code = hexadecimal([result_of(arithmetic, setting, dot)], setting.result.bits)
        results.setdefault(code, []).extend(names)
    return vector | {"c": hexadecimal([dot.c], setting.result.bits), "results": results}


def _search(setting: Setting) -> list[Dot]:
    dots: list[Dot] = []
    for x, y in combinations(candidates(known_sources(), setting), 2):
        if not any(separates(x, y, setting, dot, in_value=True) for dot in dots):
            found = separating_input(x, y, setting)
            dots += [found] if found is not None and found not in dots else []
    return dots


def _inseparable(vectors: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    sources = known_sources()
    results = [{n: d for d, names in v["results"].items() for n in names} for v in vectors]
    for x, y in combinations(sources, 2):
        if not any(x in own and y in own and own[x] != own[y] for own in results):
            reason = why_inseparable(sources[x], sources[y], all_settings())
            yield {"pair": [x, y], "reason": reason}


def main() -> None:
    """Search for the inputs again, and store them."""
    parser = argparse.ArgumentParser(
        description=f"Search again for the inputs that separate the catalogue, into {STORE.name}."
    )
    parser.parse_args()
    try:
        check_writable(STORE)
    except InputError as error:
        parser.error(str(error))
    vectors = [_vector(setting, dot) for setting in all_settings() for dot in _search(setting)]
    lists = {"vectors": vectors, "inseparable": list(_inseparable(vectors))}
    parts = [f'"{key}": [\n' + ",\n".join(map(json.dumps, x)) + "\n]" for key, x in lists.items()]
    write_atomically(STORE, f'{{"stdmm": "{KIND}", "version": {VERSION}, {", ".join(parts)}}}\n')


if __name__ == "__main__":
    main()
