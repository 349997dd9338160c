"""libstdmm's dot products, against the reference, the device models and real hardware."""

import zlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from c_models import COPY, EFFORT, KEYS, LONGEST, RANDOM, USUAL, VERSION_2

import stdmm
from stdmm.core import formats
from stdmm.core.operands import Operand
from stdmm.core.scaling import scaled_format_named
from stdmm.devices import Instruction, Model, catalogue, dot_code
from stdmm.devices.instruction import OPERAND_NAMES
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.captures import read_capture
from stdmm_conformance.hardware.setting import Setting, Side
from stdmm_conformance.kit.models import models_source
from stdmm_conformance.targets.reference import REFERENCE

ROOT = Path(__file__).parents[3]


def side(name):
    if name in formats.FORMATS:
        return Side(formats.FORMATS[name])
    return Side(scaled_format_named(name).element, scaled_format_named(name))


def hostile_dots(rule, a, b, count, seed):
    rng = np.random.default_rng(zlib.crc32(seed.encode()))
    if rule.is_integer:
        for length in rng.integers(0, 3 * rule.span, count):
            x, y = (rng.integers(0, 1 << z.format.bits, length).tolist() for z in (a, b))
            c = (rng.choice((0, 1 << 31)) + rng.integers(-9999, 9999)) % (1 << 32)
            yield Operand(a.format, x), Operand(b.format, y), int(c)
        return
    setting = Setting(a, b, rule.format, rule.format)
    batches = probes.aimed_batches(rng, setting, rule, count, None)
    batches += [probes.inexact(rng, setting, count // 8, 2 * rule.span + 1)]
    yield from (batch.dot(row, row) for batch in batches for row in range(len(batch)))


def compare(library, model, count):
    for rule in model.instructions:
        pairs = [pair for pair in product(rule.operands, repeat=2) if rule.takes(*pair)]
        for a, b in (map(side, pair) for pair in pairs):
            chosen = model.select(a.scaled or a.format, b.scaled or b.format, rule.format)
            for x, y, c in hostile_dots(chosen, a, b, max(count // len(pairs), 16), model.name):
                got = library.dot_into(model.name, rule.accumulator, x, y, c)
                if rule.accumulator == "binary32" and {a.name, b.name} <= {"bfloat16", "binary16"}:
                    assert library.dot(model.name, x, y, c) == got
                assert hex(got) == hex(dot_code(chosen, x, y, c)), (chosen, x, y, hex(c))


@pytest.mark.parametrize("model", [*catalogue().values(), VERSION_2], ids=lambda x: x.name)
def test_it_follows_each_model(library, model):
    compare(library, model, 32 * EFFORT)


def test_it_follows_random_parameters(library):
    for model in RANDOM + USUAL:
        compare(library, model, 48)


def test_it_follows_a_model_over_many_pieces(library):
    for model in (catalogue()["amd-rdna3"], *USUAL[:8]):
        rule, rng = model.instructions[0], np.random.default_rng(0)
        setting = Setting(*[side(rule.operands[0])] * 2, rule.format, rule.format)
        dot = probes.inexact(rng, setting, 1, 531).dot(0, 0)
        assert library.dot_into(model.name, rule.accumulator, *dot) == dot_code(rule, *dot)


def test_it_follows_the_longest_instructions(library):
    for model in LONGEST:
        compare(library, model, 16)


def test_the_random_parameters_vary_every_key():
    for name in KEYS:
        assert len({getattr(x.instructions[0], name) for x in RANDOM}) > 1 or name in (
            "name",
            "mixed",
        )


@pytest.mark.parametrize("profile", ["exact", "blocked"])
def test_it_follows_each_profile_over_many_pieces(library, profile):
    rng = np.random.default_rng(1)
    names = (*OPERAND_NAMES, "e5m2fnuz-ue4m3-16")
    for a, b in [*zip(names, names, strict=True), *rng.choice(names, (12, 2)).tolist()]:
        setting = Setting(side(a), side(b), *[formats.BINARY32] * 2)
        if "binary64" in (a, b):
            setting = replace(setting, accumulator=formats.BINARY64, result=formats.BINARY64)
        batches = [*probes.hostile(rng, setting, 16, 40), probes.inexact(rng, setting, 1, 600)]
        for batch, row in [(x, n) for x in batches for n in range(len(x))]:
            expected = REFERENCE.answer(batch.question(profile, [row], [row]))["d"].item()
            assert library.dot_into(profile, setting.result.name, *batch.dot(row, row)) == expected


def test_a_scale_block_may_straddle_two_pieces(library):
    scaled, ones = scaled_format_named("e4m3-binary32-96"), [0x38] * 300
    scales = np.float32([1, 10, 100, 1000]).view(np.uint32).tolist()
    a, b = Operand(formats.E4M3, ones, scaled, scales), Operand(formats.E4M3, ones)
    expected = np.float32(96 * 111 + 12 * 1000).view(np.uint32)
    assert {library.dot_into(x, "binary32", a, b, 0) for x in ("exact", "blocked")} == {expected}


def test_an_alias_names_its_model(library):
    # 1 + 3/4 of a unit in the last place, which Hopper cuts and `blocked` rounds up.
    a, b = Operand(formats.BFLOAT16, [0x33C0]), Operand(formats.BFLOAT16, [0x3F80])
    results = [library.dot(x, a, b, 0x3F800000) for x in ("h100", "nvidia-hopper", "blocked")]
    assert results == [0x3F800000, 0x3F800000, 0x3F800001]


def test_a_copy_never_takes_an_alias_of_the_catalogue():
    assert '"h100"' not in models_source([COPY])
    with pytest.raises(stdmm.InputError, match="two different models are named h100"):
        models_source([replace(COPY, name="h100"), stdmm.load_model("h100")])


def test_a_model_ignores_the_low_bits_of_tf32(library):
    a, b = Operand(formats.TF32, [0x7F800001]), Operand(formats.TF32, [0x3F801FFF])
    assert library.dot("h100", a, b, 0) == 0x7F800000


@pytest.mark.parametrize(("name", "count"), [("captures", 49171), ("more-captures", 3635)])
def test_it_reproduces_every_capture(library, name, count):
    folder, matched = ROOT.parent / "shared" / name, 0
    if not folder.is_dir():
        pytest.skip(f"../shared/{name} is absent: hardware captures are not part of the project")
    for path in sorted(folder.rglob("*.txt.gz")):
        capture = read_capture(path)
        model = VERSION_2.name if "ten-four" in path.name else capture.model
        dot = partial(library.dot_into, model, capture.accumulator.name)
        if capture.accumulator == formats.BINARY32:
            dot = partial(library.dot, model)
        wrong = [x.line for x in capture.records if dot(x.a, x.b, x.c) != x.d]
        assert (path.name, wrong) == (path.name, [])
        matched += len(capture.records)
    assert matched == count


def test_a_key_that_it_does_not_know_stops_the_kit():
    @dataclass(frozen=True)
    class Later(Instruction):
        dither: bool = False

    with pytest.raises(NotImplementedError, match="does not know the key dither"):
        models_source([Model("later", (Later("x", ("e4m3",)),))])
