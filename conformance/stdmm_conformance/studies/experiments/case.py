"""The case study: the first query projection, under every model in the catalogue."""

from string import ascii_uppercase

import numpy as np

import stdmm
from stdmm.arrays.codes import Array
from stdmm.devices import catalogue
from stdmm.torch.tensors import to_array
from stdmm_conformance.explain import render_comparison, trace_element
from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import AMD, NVIDIA, Bench
from stdmm_conformance.studies.mismatch.language_model import Side
from stdmm_conformance.studies.mismatch.locating import products
from stdmm_conformance.studies.mismatch.metrics import same_bits
from stdmm_conformance.studies.results import Result

_ROWS = 27


def _operands(bench: Bench) -> tuple[str, Array, Array]:
    seen = products(bench.model, Side("exact"), bench.passages[0][: bench.size(_ROWS, 2)])
    first = next((x for x in seen if x.module.endswith("q_proj")), seen[0])
    return first.module, to_array(first.a), to_array(first.b[:, : bench.size(first.b.shape[1], 16)])


def _grouped(results: dict[str, Array]) -> dict[tuple[str, ...], Array]:
    """Arithmetics that gave the same bits, together."""
    groups: dict[bytes, list[str]] = {}
    for name, result in results.items():
        groups.setdefault(result.tobytes(), []).append(name)
    return {tuple(names): results[names[0]] for names in groups.values()}


def _pairwise(groups: dict[tuple[str, ...], Array]) -> str:
    narrow = [stdmm.convert(result, "bfloat16") for result in groups.values()]
    wide, letters = list(groups.values()), ascii_uppercase[: len(groups)]

    def cell(row: int, column: int) -> str:
        if row < column:
            return f"**{np.sum(~same_bits(narrow[row], narrow[column]))}**"
        return f"{np.mean(~same_bits(wide[row], wide[column])):.1%}" if row > column else ""

    rows = [[x, *(cell(row, n) for n in range(len(letters)))] for row, x in enumerate(letters)]
    keys = (f"- {x}: {', '.join(names)}" for x, names in zip(letters, groups, strict=True))
    return "\n".join(keys) + "\n\n" + table(["", *letters], rows)


def _explained(a: Array, b: Array, ours: Array, theirs: Array) -> str:
    """The first element that differs in bfloat16, or else the first that differs at all."""
    narrow = ~same_bits(*(stdmm.convert(x, "bfloat16") for x in (ours, theirs)))
    index = np.unravel_index(np.argmax(narrow if narrow.any() else ours != theirs), ours.shape)
    place = [int(x) for x in index]
    traces = [
        trace_element(a, b, arithmetic=name, index=place, out_format="bfloat16")
        for name in (NVIDIA, AMD)
    ]
    return "\n".join(["```text", *render_comparison(traces[0], traces[1]), "```"])


def run(bench: Bench) -> Result:
    module, a, b = _operands(bench)
    results, lacking = {}, []
    # For so few products, compiling each model would take longer than running the reference.
    engine = "reference" if len(a) * b.size < 50_000 else "auto"
    for name in ("exact", "blocked", *catalogue()):
        try:
            results[name] = stdmm.matmul(a, b, arithmetic=name, engine=engine)
        except NotImplementedError:
            lacking.append(name)
    caption = (
        f"`{module}`, with M = {len(a)}, N = {b.shape[1]} and K = {len(b)}. Above the diagonal, in "
        f"bold: how many of the {results['exact'].size:,} results differ once rounded to bfloat16. "
        "Below: the share that differ in binary32. Arithmetics under one letter gave the same bits."
    )
    return Result(
        [
            caption,
            _pairwise(_grouped(results)),
            f"No bfloat16 instruction: {', '.join(lacking)}. One element, explained:",
            _explained(a, b, results[NVIDIA], results[AMD]),
        ]
    )
