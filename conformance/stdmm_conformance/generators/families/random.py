"""Random products of each style, for the faults that nobody thought of."""

from collections.abc import Iterator

import numpy as np

from stdmm_conformance.generators.build import case, values
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.first_suite import FLOATING_RESULTS, MODES
from stdmm_conformance.generators.pairs import ALL_PAIRS, IN_CLASSES, MIXED, Pair, in_profiles
from stdmm_conformance.operations.hostile import STYLES, draw
from stdmm_conformance.operations.question import Kind
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import LIBRARY_RESULTS


def _kinds(
    pair: Pair, profile: str, stream: Stream
) -> Iterator[tuple[str, str, dict[str, object]]]:
    c = values(0, pair.accumulator)
    for style in STYLES:
        yield style, style, {"c": c}
    yield "no-addend", "spread", {}
    for result in LIBRARY_RESULTS if pair in IN_CLASSES else ():
        split = stream.choice([None, 32])
        yield (
            f"library-{result}",
            "near",
            {"c": c, "alpha": 1, "beta": 1, "bias": 1, "out": result, "split": split},
        )
    wide = values(1, "binary64")
    yield (
        "attributes",
        "near",
        {
            "c": wide if profile == "exact" else values(0, "bfloat16"),
            "alpha": wide,
            "beta": values(1, "binary16"),
            "bias": wide,
            "out": stream.choice(FLOATING_RESULTS),
            "rounding": stream.choice(MODES),
            "saturate": stream.choice([False, True]),
        },
    )


def cases() -> Iterator[Case]:
    """The pairs of the classes get larger matrices."""
    for pair, profile in in_profiles(ALL_PAIRS):
        stream, blank = Stream(f"random/{pair.name}/{profile}"), np.zeros((1, 1))
        side = 7 if pair in IN_CLASSES else 3
        for name, style, options in _kinds(pair, profile, stream):
            kind = Kind.of(pair.question(blank, blank, profile, **options))
            size = side, side + 1, stream.between(pair.length + 1, 2 * pair.length + 8)
            tested = requirements_for("OP-EPILOGUE" if "bias" in options else "", pair, profile)
            fault = f"Any that random data of the style '{style}' can show."
            smoke = name == "spread" and pair not in MIXED
            yield case(
                f"{name}/{pair.name}/{profile}",
                tested,
                fault,
                draw(stream, kind, size, style),
                smoke,
            )
