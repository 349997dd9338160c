"""A library's options on large shapes: split K, narrow results, alpha and the bias."""

from collections.abc import Iterator
from typing import Any

from stdmm.core.formats import BINARY32
from stdmm_conformance.generators.build import Row, amended
from stdmm_conformance.generators.dots import for_pairs
from stdmm_conformance.generators.large import Size, between, seeded_product
from stdmm_conformance.generators.pairs import IN_CLASSES, Pair
from stdmm_conformance.operations.drawing import negated
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.reference import REFERENCE


def _residue(question: Question, **attributes: Any) -> Question:
    """The bias takes away the plain result, and leaves only what the attributes change."""
    plain = REFERENCE.answer(question)["d"]
    return amended(question, {"bias": Tensor(negated(plain, BINARY32), BINARY32)}, **attributes)


def _questions(pair: Pair, profile: str) -> Iterator[Row]:
    stream = Stream(f"library/{pair.name}")

    def drawn(size: Size) -> Question:
        return seeded_product(stream, pair, profile, size, 7)

    fault = "Segments are evened out, or are limited in their number or their length."
    for split, size in (
        (32, (1, 2, 2150)),
        (96, (2, 3, 128)),
        (160, (2, 3, 355)),
        (1056, (1, 3, 1100)),
    ):
        yield f"split-{split}", "BLK-SPLIT", fault, _residue(drawn(size), split=split)
    fault = "A long sum is parked in the result's format, or the bias starts the accumulator."
    for result, size in (
        ("bfloat16", (1, 2, 2083)),
        ("binary16", (2, 2, 300)),
        ("binary32", (3, 2, 70)),
    ):
        yield (
            f"residue-{result}",
            "OP-EPILOGUE BLK-START",
            fault,
            _residue(drawn(size), out_format=result),
        )
    fault = "Alpha or the bias is indexed within a tile."
    for size in ((259, 1, 2), (1, 259, 2)):
        factors = {name: between(stream, BINARY32, size[:2], -2, 2) for name in ("alpha", "bias")}
        question = amended(drawn(size), factors, out_format="bfloat16")
        yield f"factors-{size[0]}x{size[1]}", "OP-EPILOGUE OP-ELEMENT", fault, question


def cases() -> Iterator[Case]:
    """Paths that a library takes only where an option meets a large shape."""
    return for_pairs(IN_CLASSES, _questions)
