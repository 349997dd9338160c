"""Run the functions of one operand on every input, and compare them with MPFR.

`narrow` takes every input of 16 bits or fewer, in both engines. `binary32` takes all 2^32 inputs,
and writes each table's digest and its hardest inputs where the suite's generator reads them.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import mpfr_oracle
import numpy as np
from blake3 import blake3

import stdmm
import stdmm_conformance.generators
from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.formats import BINARY32, Format
from stdmm.core.functions import FUNCTIONS, INPUTS
from stdmm.engines import dispatch
from stdmm.engines.cpu import functions
from stdmm_conformance.files.markdown import table, with_region

TABLES = Path(stdmm_conformance.generators.__file__).with_name("hardest.json")
PAGE = Path(__file__).parents[2] / "docs/reference/operations.md"
UNARY = [name for name, count in FUNCTIONS.items() if count == 1]
PIECE, KEPT = 1 << 20, 64
SAMPLE_STEP = 65_537
"""Of the results that binary64 does settle, one in so many is compared too."""


def _compare(name: str, x: Encoded, got: Array, expected: Array) -> None:
    with np.errstate(invalid="ignore"):
        wrong = np.flatnonzero(~mpfr_oracle.same(got.astype(np.float64), expected))
    if wrong.size:
        sys.exit(f"{name}({x.format.name} {x.codes[wrong[0]]:#x}) differs from MPFR's result")


def narrow(name: str, format: Format) -> int:
    """Compare one format's inputs, and count the results.

    The fast engine gives every result format, and the reference the default one.
    """
    x = Encoded(np.arange(1 << format.bits, dtype=code_dtype(format)), format)
    outs, function = list(mpfr_oracle.RESULTS), getattr(stdmm.ops, name)
    expected = dict(zip(outs, mpfr_oracle.results(name, [x.binary64()], outs), strict=True))
    with dispatch.always_fast():
        for out in outs:
            _compare(name, x, function(x.typed(), out_format=out), expected[out])
    out = format.name if format.name in outs else "binary32"
    _compare(name, x, function(x.typed(), out_format=out, engine="reference"), expected[out])
    return x.codes.size * (len(outs) + 1)


def binary32(name: str, known: list[str]) -> dict[str, Any]:
    """The digest of all results, as little-endian codes in the order of the inputs' codes.

    The hardest inputs are chosen from the open ones and the `known`, so a tighter bound loses none.
    """
    digest, offsets = blake3(), np.arange(PIECE, dtype=np.uint32)
    opened, checked, results = [], [], []
    for start in range(0, 1 << 32, PIECE):
        inputs = offsets + np.uint32(start)
        codes, places = functions.attempt(name, [Encoded(inputs, BINARY32)], BINARY32)
        hard = Encoded(inputs[places], BINARY32)
        codes[places] = dispatch.function(name, [hard], BINARY32, "reference")
        digest.update(codes.astype("<u4", copy=False).view(np.uint8).data)
        chosen = np.union1d(places, np.arange(-start % SAMPLE_STEP, PIECE, SAMPLE_STEP))
        opened += hard.codes.tolist()
        checked.append(inputs[chosen])
        results.append(codes[chosen])
    x = Encoded(np.concatenate(checked), BINARY32)
    expected = mpfr_oracle.results(name, [x.binary64()], ["binary32"])[0]
    _compare(name, x, np.concatenate(results).view(np.float32), expected)
    candidates = sorted({*opened, *(int(code, 16) for code in known)})
    values = Encoded(np.array(candidates, np.uint32), BINARY32).binary64().tolist()
    distances = [mpfr_oracle.distance_from_tie(name, value) for value in values]
    hardest = [f"{code:08x}" for _, code in sorted(zip(distances, candidates, strict=True))[:KEPT]]
    return {"blake3": digest.hexdigest(), "open": len(opened), "hardest": hardest}


def page() -> str:
    """The manual's page, with the stored digests."""
    entries = json.loads(TABLES.read_text(encoding="utf-8"))["functions"]
    rows = [[f"`{x}`", f"{entries[x]['open']:,}", f"`{entries[x]['blake3']}`"] for x in UNARY]
    body = table(["Function", "Open", "BLAKE3"], rows)
    return with_region(
        PAGE.read_text(encoding="utf-8"), "<!-- digests -->", "<!-- end of digests -->", body
    )


def main() -> None:
    """Run one of the two sweeps."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", choices=["narrow", "binary32"])
    parser.add_argument("--function", action="append", choices=UNARY, help="only these")
    options = parser.parse_args()
    for name in options.function or UNARY:
        if options.inputs == "narrow":
            count = sum(narrow(name, format) for format in INPUTS if format.bits <= 16)
            print(f"{name}: {count:,} results agree", flush=True)
            continue
        stored = json.loads(TABLES.read_text(encoding="utf-8"))
        entry = binary32(name, stored["functions"].get(name, {}).get("hardest", []))
        if stored["functions"].get(name, {}).get("blake3", entry["blake3"]) != entry["blake3"]:
            sys.exit(f"{name}: the digest is {entry['blake3']}, which is not the published one")
        stored["functions"][name] = entry
        TABLES.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
        PAGE.write_text(page(), encoding="utf-8")
        print(f"{name}: {entry['blake3']}, {entry['open']:,} left open by binary64", flush=True)


if __name__ == "__main__":
    main()
