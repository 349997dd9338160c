"""Models with random parameters, as users may write them, against the reference."""

import os
from dataclasses import fields

import pytest
from engines import cases
from engines.cases import LENGTHS, assert_matches_reference, pick, seeded

import stdmm
from stdmm.core.formats import FORMATS
from stdmm.devices import Instruction, Model
from stdmm.devices.instruction import OPERAND_NAMES

MODELS = 10 * int(os.environ.get("STDMM_ROUNDS", 1))
CHOICES = {
    field.name: field.metadata["enum"]
    for field in fields(Instruction)
    if "enum" in field.metadata and field.name not in ("accumulator", "evidence")
}
CHOICES |= {
    "product_overflow": [True],
    "addend_offset": [-30, -2, 1, 4],
    "exponent_floor": [-2000, -133, -20, 0, 5],
    "precision": [2, 8],
    "operand_nan": ["keep"],
}
BITS = (0, 3, 13, 13, 23, 24, 24, 25, 27, 31, 40)


def random_instruction(rng):
    keys = {key: pick(rng, choices) for key, choices in CHOICES.items() if rng.random() < 0.25}
    accumulator = pick(rng, ("binary32",) * 4 + ("binary16", "bfloat16"))
    block, chains = pick(rng, (1, 1, 2, 3, 4, 8)), pick(rng, (1, 1, 1, 2, 3))
    length = block * chains * pick(rng, (1, 1, 2))
    cuts = ["alignment_bits", "alignment_bits", "addend_bits", "addend_reach", "sum_bits"]
    if rng.random() < 0.4:
        keys["group"] = pick(rng, [n for n in (1, 2, 4, 8) if block % n == 0])
        cuts += ["group_bits", "group_bits", "merge_bits"]
    share = pick(rng, (0, 0.4, 0.6))
    keys |= {key: pick(rng, BITS) for key in cuts if rng.random() < share}
    if rng.random() < 0.3:
        keys["order"] = tuple(rng.permutation(length).tolist())
    if rng.random() < 0.5:
        format = FORMATS[accumulator]
        # A signalling NaN with its sign set.
        keys["nan"] = f"{format.sign_mask + format.largest_rank + 4:x}"
    operands = tuple(pick(rng, ("bfloat16",) * 6 + OPERAND_NAMES[1:]) for _ in "ab")
    shape = {"block": block, "chains": chains, "length": length}
    return Instruction("own", operands, True, accumulator, **shape, **keys)


@pytest.mark.parametrize("number", range(MODELS))
def test_random_models(number):
    rng = seeded(number)
    rule = random_instruction(rng)
    names, model = rule.operands, Model("own", (rule,))
    for _ in range(8):
        request = cases.model_request(rng, model, rule, 3, 6, pick(rng, LENGTHS[:9]), names)
        try:
            assert_matches_reference(stdmm.matmul, request)
        except NotImplementedError:
            # Only a long cut of an uncut sum, or a payload of e5m2, may be beyond binary64.
            assert (
                rule.operand_nan == "keep"
                or max(rule.alignment_bits or 0, rule.merge_bits or 0) > 20
            )
            pytest.skip("the fast engines leave this model to the reference")
