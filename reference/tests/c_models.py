"""The models that libstdmm's tests compile in, beside the catalogue."""

import os
import random
from dataclasses import fields, replace
from pathlib import Path

import stdmm
from stdmm.core import formats
from stdmm.devices import Instruction, Model, catalogue
from stdmm.devices.instruction import INTEGER_NAMES, OPERAND_NAMES

ROOT = Path(__file__).parents[2]
VERSION_2 = stdmm.load_model(ROOT / "conformance/tests/stored/device-model-2.toml")
KEYS = {key.name: key.metadata for key in fields(Instruction)}
NANS = {"binary32": "ff800001", "binary16": "fd55", "bfloat16": "7fff", "binary64": "f" * 16}


def random_rule(rng):
    """Each key that has choices or is a number of bits is drawn from its schema."""
    is_integer = rng.random() < 0.08
    group, chains = rng.choice((1, 2, 3)), 1 if is_integer else rng.choice((1, 1, 2, 3, 5))
    block = group * rng.choice((1, 2, 4))
    length = block * chains * rng.choice((1, 1, 2))
    keys = {"block": block, "length": length, "chains": chains, "mixed": True}
    keys["group"] = rng.choice((None, group))
    keys["order"] = rng.choice((None, tuple(rng.sample(range(length), length))))
    if is_integer:
        keys["clamp_bits"] = rng.choice((None, 2, 16, 31, 32))
        keys["group_clamp_bits"] = keys["group"] and rng.choice((None, 8, 16))
        return Instruction("x", INTEGER_NAMES, accumulator="int32", **keys)
    keys["accumulator"] = rng.choice(("binary32", "binary32", *NANS))
    precision = formats.FORMATS[keys["accumulator"]].precision
    for name, schema in KEYS.items():
        if name in keys or rng.random() < 0.4:
            continue
        if "enum" in schema or schema.get("type") == "boolean":
            keys[name] = rng.choice(schema.get("enum", (False, True)))
        elif schema.get("maximum") == 300 and (keys["group"] or name[:5] not in ("group", "merge")):
            keys[name] = rng.choice((0, 300, 70, *(precision + x for x in (-3, -1, 0, 1, 2, 9))))
    keys["addend_offset"] = rng.choice((0, 0, 0, 0, -3, 2, 2, -2200, 2200))
    keys["exponent_floor"] = rng.choice((None, None, None, -133, -21, -21, -2200, 2200))
    keys["precision"] = rng.choice((None, None, rng.randint(2, precision)))
    keys["exponent_bits"] = rng.choice((None, None, 12, 11 if precision > 24 else 9))
    keys["nan"] = rng.choice((None, NANS[keys["accumulator"]]))
    keys["operand_nan"] = rng.choice(("keep", "replace", NANS[keys["accumulator"]]))
    names = (*OPERAND_NAMES, *("bfloat16", "binary16", "binary64") * 3)
    return Instruction("x", tuple(dict.fromkeys(rng.sample(names, rng.choice((1, 2))))), **keys)


def usual_rule(rng):
    """One of the kind that model_short.c takes, up to the edges of that kind and just over them."""
    while (rule := random_rule(rng)).is_integer:
        pass
    keys = {"chains": 1, "addend": "first", "exponent": "encoded", "widen": None, "sticky": False}
    cuts = {"alignment_bits": "cut", "addend_bits": "addend_cut", "group_bits": "group_cut"}
    for bits, mode in (cuts | {"merge_bits": "merge_cut"}).items():
        if rule.group or bits[0] == "a":
            keys[bits] = rng.choice((0, 3, 13, 13, *range(22, 27), 32, 40, 40, 40, 40, 41))
            keys[mode] = rng.choice(("rtz", "rdn", *["ones-complement"] * (mode == "cut")))
    keys["merge_bits"] = rng.choice((None, keys.get("merge_bits")))
    keys["addend_offset"] = rng.choice((0, 0, 0, -2, 2, -8, -8, -9, 2200))
    keys["zero"] = rng.choice(("positive", "positive-sum"))
    keys["operand_subnormals"] = rng.choice(("keep", "keep", "signed-zero"))
    names = ("bfloat16", "binary16", "tf32", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz")
    return replace(rule, operands=tuple(rng.sample(names, rng.choice((1, 1, 2)))), **keys)


EFFORT = int(os.environ.get("STDMM_EFFORT", "1"))  # `make check-kit` raises it.
RANDOM = [Model(f"random-{n}", (random_rule(random.Random(n)),)) for n in range(70 * EFFORT)]
USUAL = [Model(f"usual-{n}", (usual_rule(random.Random(n)),)) for n in range(30 * EFFORT)]

# An edited copy, which keeps the alias h100.
COPY = replace(catalogue()["nvidia-hopper"], name="copy", instructions=VERSION_2.instructions)


def longest(rule, block, group, chains):
    order = rule.order and tuple(reversed(range(256)))
    keys = {
        "block": block,
        "group": rule.group and group,
        "chains": 1 if rule.is_integer else chains,
    }
    return replace(rule, length=256, order=order, **keys)


LONGEST = [
    Model(f"longest-{models[n].name}", (longest(models[n].instructions[0], *shape),))
    for models in (RANDOM, USUAL)
    for n, shape in enumerate([(256, 256, 1), (256, 1, 1), (1, 1, 256), (128, 16, 2)] * EFFORT)
]
