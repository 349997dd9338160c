"""The C implementation: against the suite, and against the reference on random requests."""

import os
import random
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

import stdmm
from stdmm.arrays.codes import code_dtype
from stdmm.core import formats
from stdmm.core.scaling import SCALED_FORMATS, scaled_format_named
from stdmm_conformance.files.harness import HARNESS
from stdmm_conformance.operations.drawing import random_words
from stdmm_conformance.operations.parts import default_result
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.running.runner import run_cases
from stdmm_conformance.targets.base import TargetError
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.protocol import GREETING
from stdmm_conformance.targets.protocol.questions import question_text, read_questions
from stdmm_conformance.targets.reference import REFERENCE

MODES = ("rne", "rna", "rtz", "rup", "rdn", "rto")
RULES = ("floor", "ceil", "even", "rceil")
PROFILES = ("exact", "blocked")
SOURCES = [format for format in formats.FORMATS.values() if format != formats.INT32]
FLOATS = (*formats.WIDE, *formats.NARROW)
SCALED = (*SCALED_FORMATS, "e4m3-binary32-64", "e5m2fnuz-ue4m3-16", "e4m3fnuz-e8m0-32")


def tensor(rng, format, rows, columns):
    """Codes from the whole range or from a narrow band, some with short fractions or zero."""
    top = format.largest_rank if rng.random() < 0.9 else (format.sign_mask - 1) >> format.padding
    top = top if top > 0 else format.largest_rank
    centre = rng.choice((0, top // 2, top // 2, top // 2, top, rng.randint(0, top)))
    reach = rng.choice((top, 3, 2 << format.precision, 12 << format.precision))
    codes = []
    for _ in range(rows * columns):
        rank = rng.randint(max(centre - reach, 0), min(centre + reach, top))
        cleared = rng.choice((0, 0, 0, rng.randrange(format.precision), 64))
        code = rank >> cleared << cleared << format.padding
        codes.append(code | (format.sign_mask if rng.random() < 0.5 else 0))
    return Tensor(np.array(codes, code_dtype(format)).reshape(rows, columns), format)


def positive(rng):
    return Tensor(np.array([[rng.randint(0x3A000000, 0x44000000)]], np.uint32), formats.BINARY32)


def operand(rng, side, lines, length, attributes):
    def oriented(format, count):
        return tensor(rng, format, *((lines, count) if side == "a" else (count, lines)))

    if rng.random() < 0.7:
        found = oriented(rng.choice(formats.OPERANDS), length)
        axis = rng.choice((None, 0, 1)) if found.format.bits == 4 else None
        return {side: Tensor(found.codes, found.format, axis)}
    scaled = scaled_format_named(attributes.setdefault(f"{side}_scaled", rng.choice(SCALED)))
    scales = oriented(scaled.scale, -(-length // scaled.block))
    inputs = {side: oriented(scaled.element, length), f"{side}_scales": scales}
    if scaled.scale == formats.UE4M3 and rng.random() < 0.5:
        inputs[f"{side}_tensor_scale"] = tensor(rng, formats.BINARY32, 1, 1)
    return inputs


def matmul(rng):
    m, n, k = rng.choice((0, 1, 2, 2, 3)), rng.randint(1, 3), rng.choice((0, 1, 3, 17, 40, 70))
    attributes = {"profile": rng.choice(PROFILES), "rounding": rng.choice(MODES)}
    inputs = operand(rng, "a", m, k, attributes) | operand(rng, "b", n, k, attributes)
    held = default_result(inputs["a"].format, inputs["b"].format)
    result = rng.choice((held, formats.BINARY64, rng.choice(formats.FLOATING_RESULTS)))
    attributes |= {"out_format": result.name, "saturate": rng.random() < 0.3}
    if rng.random() < 0.3:
        attributes["split"] = rng.choice((32, 64))
    if rng.random() < 0.5 and not any("tensor_scale" in name for name in inputs):
        inputs["c"] = tensor(rng, held, m, n)
    for name, shape in (("alpha", (m, 1)), ("beta", (1, 1)), ("bias", (1, n))):
        if result != formats.INT32 and rng.random() < 0.3:
            inputs[name] = tensor(rng, rng.choice(formats.WIDE), *shape)
    return Question("matmul", attributes, inputs)


def values(rng, columns, widths):
    attributes = {"rounding": rng.choice((*MODES, "stochastic"))}
    inputs = {"x": tensor(rng, rng.choice((*SOURCES, *formats.WIDE * 3)), 2, columns)}
    if attributes["rounding"] == "stochastic":
        width = attributes["random_width"] = rng.choice(widths)
        bits = [[rng.getrandbits(width) for _ in range(columns)] for _ in range(2)]
        inputs["random"] = random_words(bits, width)
    return attributes, inputs


def convert(rng):
    attributes, inputs = values(rng, 12, (1, 4, 32, 63, 64))
    result = rng.choice([name for name in formats.FORMATS if name != "e8m0"])
    attributes |= {"out_format": result, "saturate": rng.random() < 0.3}
    return Question("convert", attributes, inputs)


def destination(rng):
    name = rng.choice((*SCALED_FORMATS, "nvfp4"))
    return {"scaled": name, "scale_rule": "floor" if name == "nvfp4" else rng.choice(RULES)}


def quantize(rng):
    attributes, inputs = values(rng, rng.choice((1, 35)), (1, 4, 32, 63, 64))
    attributes |= destination(rng)
    if attributes["scaled"] == "nvfp4" and rng.random() < 0.5:
        inputs["tensor_scale"] = positive(rng)
    return Question("quantize", attributes, inputs)


def causal_matmul(rng):
    tokens, rows = rng.choice((3, 34, 67)), rng.randint(1, 3)
    p, v = tensor(rng, rng.choice(FLOATS), rows, tokens), tensor(rng, rng.choice(FLOATS), tokens, 1)
    attributes = destination(rng) | {
        "profile": rng.choice(PROFILES),
        "out_format": rng.choice(("binary32", "binary64", "bfloat16")),
        "offset": max(tokens - rows - rng.randint(0, 2), 0),
    }
    names = ("p_tensor_scale", "v_tensor_scale") if attributes["scaled"] == "nvfp4" else ()
    return Question(
        "causal_matmul", attributes, {"p": p, "v": v} | {x: positive(rng) for x in names}
    )


@pytest.mark.parametrize(
    ("draw", "count"), [(matmul, 900), (convert, 500), (quantize, 200), (causal_matmul, 100)]
)
def test_it_agrees_with_the_reference_under_the_sanitizers(sanitized_c, draw, count):
    rng, compared = random.Random(count), 0
    with open_target(f"exec:{sanitized_c}") as target:
        for _ in range(count):
            question = draw(rng)
            try:
                expected = REFERENCE.answer(question)
            except stdmm.InputError:
                continue
            compared += 1
            np.testing.assert_equal(target.answer(question), expected, question_text("1", question))
    assert compared > 0.8 * count


@pytest.mark.parametrize("draw", [matmul, convert, quantize, causal_matmul])
def test_a_question_survives_the_protocol(draw):
    rng = random.Random(1)
    for question in (draw(rng) for _ in range(50)):
        ((tag, copy),) = read_questions(question_text("7", question).splitlines())
        assert (tag, copy.operation, copy.attributes) == ("7", draw.__name__, question.attributes)
        assert copy.inputs.keys() == question.inputs.keys()
        for name, sent in question.inputs.items():
            got = copy.inputs[name]
            assert (got.format, got.packed_axis) == (sent.format, sent.packed_axis)
            np.testing.assert_array_equal(got.codes, sent.codes, strict=True)


def in_libstdmm(question):
    return question.record.family is None


def test_it_passes_the_suite_by_pipe(standard_c, shipped):
    """The smoke level and a tenth of the rest. `make verify` raises the effort, and asks all."""
    share, rng = int(os.environ.get("STDMM_EFFORT", "1")) / 10, random.Random(0)
    smoke = {case["id"] for _, case in shipped.stored if case["level"] == "smoke"}
    asked = {id for id in shipped.ids(in_libstdmm) if id in smoke or rng.random() < share}
    with open_target(f"exec:{standard_c}") as target:
        outcomes = run_cases(target, shipped.cases(named=asked.__contains__))
        assert Counter(outcome.status for outcome in outcomes) == {"passed": len(asked)}
    assert len(asked) > 5000


def test_it_passes_the_whole_of_suite_1_0_offline(sanitized_c, cli, tmp_path):
    bundle, results = tmp_path / "bundle", tmp_path / "results.txt"
    assert cli("export", bundle, "--suite", "1.0").status == 0
    with (bundle / "cases.txt").open() as cases, results.open("w") as out:
        subprocess.run([sanitized_c], stdin=cases, stdout=out, check=True)
    checked = cli("check", bundle, results)
    assert checked.status == 0
    assert "Verdict: conformant" in checked.out
    assert "9,259 passed, 0 failed, 0 unsupported" in checked.out


def test_damaged_input_never_upsets_the_sanitizers(sanitized_c, damaged):
    rng, statuses = random.Random(2), Counter()
    for draw in [matmul, matmul, convert, quantize, causal_matmul] * 30:
        text = damaged((GREETING + question_text("1", draw(rng))).encode(), rng)
        ended = subprocess.run([sanitized_c], input=text, capture_output=True, timeout=60)
        assert ended.stderr == b"" or ended.stderr.startswith(b"stdmm harness: "), text
        statuses[ended.returncode] += 1
    assert statuses.keys() == {0, 2}


def test_it_reads_text_as_windows_saves_it(standard_c, examples):
    text = GREETING + question_text("1", examples[0].question)
    clean, saved = (
        subprocess.run([standard_c], input=x.encode(), capture_output=True, check=True).stdout
        for x in (text, "\ufeff" + text.replace("\n", "\r\n\r\n"))
    )
    assert b"result 1 " in clean
    assert saved == clean


@pytest.mark.parametrize("name", ["accumulator", "colour"])
def test_an_unknown_attribute_is_unsupported(standard_c, examples, name):
    known = examples[0].question
    question = Question("matmul", {**known.attributes, name: "binary16"}, known.inputs)
    with (
        open_target(f"exec:{standard_c}") as target,
        pytest.raises(NotImplementedError, match=name),
    ):
        target.answer(question)


def test_the_template_builds_and_can_report_an_error(compile_c, examples, tmp_path):
    template = (HARNESS / "c" / "device.c").read_text()
    blank = '"stdmm_answer in device.c has not been filled in"'
    (tmp_path / "device.c").write_text(template.replace(blank, 'stdmm_error("no clock\\nat all")'))
    program = compile_c("-I", HARNESS / "c", HARNESS / "c" / "harness.c", tmp_path / "device.c")
    question = next(case.question for case in examples if case.question.profile == "blocked")
    with open_target(f"exec:{program}") as target, pytest.raises(TargetError, match=r"^no clock$"):
        target.answer(question)


@pytest.mark.skipif(shutil.which("c++") is None, reason="needs a C++ compiler")
def test_the_harness_is_also_cxx():
    flags = "-x", "c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    assert subprocess.run(["c++", *flags, HARNESS / "c" / "harness.c"]).returncode == 0


def test_it_passes_the_smoke_level_on_aarch64(c_sources, shipped, tmp_path):
    """`make check-kit` runs the whole suite there."""
    compiler, program = "aarch64-linux-gnu-gcc", tmp_path / "program"
    if not (shutil.which(compiler) and shutil.which("qemu-aarch64")):
        pytest.skip(f"needs {compiler} and qemu-aarch64")
    subprocess.run([compiler, "-std=c99", "-static", "-o", program, *c_sources], check=True)
    with open_target(f"exec:qemu-aarch64 {program}") as target:
        outcomes = run_cases(target, shipped.cases(True, in_libstdmm))
        assert {outcome.status for outcome in outcomes} == {"passed"}
