"""The committed suite, and the format that holds it."""

import math
import re
from math import inf, isnan, nan

import numpy as np
import pytest

from stdmm import InputError
from stdmm.arrays.codes import Encoded
from stdmm.core.formats import BFLOAT16, E4M3FNUZ, OPERANDS
from stdmm.core.scaling import SCALED_FORMATS
from stdmm_conformance.files import documents
from stdmm_conformance.files.text import MAX_RESULTS_BYTES
from stdmm_conformance.operations import splitmix
from stdmm_conformance.running.offline import returned
from stdmm_conformance.suite import recipes
from stdmm_conformance.suite.classes import CLASSES, classes_of
from stdmm_conformance.suite.coverage import coverage
from stdmm_conformance.suite.hexadecimal import digits
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.suite.versions import MANIFEST, load_suite, manifest_text

# As the faults were reported with them, and not as the reference computes them.
FIELD_ANSWERS = {
    "tf32-cut": [1 + 2**-10],
    "binary32-narrowed/exact": [4097] * 4,
    "batch-dependent-row/exact": [2],
    "split-k-in-bfloat16/exact": [1],
    "short-8-bit-accumulator/exact": [256.484375],
    "subnormals-flushed/exact": [0.03125],
    "small-integers-inexact/exact": [55],
    "intermediate-overflow/exact": [256],
    "bias-after-rounding/exact": [258],
    "integer-pairs-saturate/exact": [64770],
    "zero-beta-reads-bias/exact": [6],
    "infinities-in-tail/exact": [inf],
    "empty-k/exact": [0] * 6,
    "double-rounding": [1.0078125],
    "e4m3-overflow": [448, nan],
    "e4m3-overflow/saturate": [448, 448],
    "fnuz-negative-zero": [0],
    "mx-scale-rule/floor": [448, 1],
    "mx-scale-rule/rceil": [256, 2],
    "floating-log2": [448, 0.5],
    "e8m0-zero-code/exact": [1],
    "nibbles-swapped/exact": [1],
}


@pytest.mark.parametrize(("name", "answer"), FIELD_ANSWERS.items())
def test_field_fault_has_its_known_answer(by_id, name, answer):
    case = by_id[f"field/{name}"]
    outputs = case.question.outputs().items()
    found = [x for out, (f, _) in outputs for x in Encoded(case.expected[out], f).binary64().flat]
    assert ["nan" if isnan(x) else x for x in found] == ["nan" if isnan(x) else x for x in answer]


def test_packed_nibbles_are_stored_as_the_reported_byte(shipped):
    stored = {case["id"]: case for _, case in shipped.stored}
    assert stored["field/nibbles-swapped/exact"]["inputs"]["a"]["hex"] == "72"


def test_every_testable_requirement_has_vectors():
    covered = coverage()
    assert [id for id, x in REQUIREMENTS.items() if x.testable and not covered[id].vectors] == []


def test_every_shape_of_case_meets_the_schema(shipped):
    def traits(case):
        operation, inputs = case["operation"], case["inputs"].items()
        yield operation, *case["attributes"], "|", *case["inputs"], "|", *case["expected"]
        yield from (
            (operation, *pair) for pair in case["attributes"].items() if pair[0] != "offset"
        )
        for name, x in inputs:
            recipe = x.get("recipe", {})
            yield operation, name, x["format"]
            yield *x, *((key, "base64:" in str(part)[:7]) for key, part in recipe.items())

    # Of the cases that have a trait, the one with the least shape is the quickest to check.
    stored = sorted(
        (case for _, case in shipped.stored),
        key=lambda case: -sum(math.prod(x["shape"]) for x in case["inputs"].values()),
    )
    found = {trait: case for case in stored for trait in traits(case)}
    sample = list({case["id"]: case for case in found.values()}.values())
    head = {"stdmm": "vectors", "version": 2, "standard": "1.1"}
    documents.validate({**head, "cases": sample}, "vectors", "the suite")
    rule = documents.schemas()["vectors"]["$defs"]["case"]["properties"]["id"]["pattern"]
    assert [case["id"] for _, case in shipped.stored if not re.match(rule, case["id"])] == []


def test_the_suite_spans_what_it_claims(shipped):
    questions = [case.question for case in shipped.cases()]
    products = [x for x in questions if x.operation == "matmul"]
    seen = {(x.profile, x.operand_format("a")) for x in products}
    names = [*(format.name for format in OPERANDS), *SCALED_FORMATS, "e4m3-binary32-128"]
    assert {(profile, name) for profile in ("exact", "blocked") for name in names} <= seen
    assert {name for x in questions for name in classes_of(x)} == set(CLASSES)
    assert {0, 65_536} <= {x.inputs["a"].codes.shape[1] for x in products}
    scales = [x.inputs["a_scales"] for x in products if x.operand_format("a") == "mxfp4"]
    assert len({code for scale in scales for code in scale.codes.flat}) == 256
    assert sum(path.stat().st_size for path in shipped.files.values()) < 30_000_000


def test_the_answers_to_the_whole_suite_fit_in_one_file(shipped):
    size = 0
    for case in shipped.cases():
        outputs = case.question.outputs().values()
        size += (
            len(case.id) + 100 + sum(math.prod(x) * (digits(format) + 1) for format, x in outputs)
        )
    assert size < min(MAX_RESULTS_BYTES, returned.MAX_BYTES)


def test_splitmix64_gives_its_published_first_words():
    assert splitmix.words(0, 3).tolist() == [
        0xE220A8397B1DCDAF,
        0x6E789E6AA1B965F4,
        0x06C45D188009454F,
    ]


def test_recipes_expand_as_specified():
    assert recipes.seeded(BFLOAT16, (1, 3), 0, 0x3F80, 0x3F8F).codes.tolist() == [
        [0xBF87, 0x3F8A, 0xBF87]
    ]
    assert recipes.patterned(BFLOAT16, (2, 2), [1, 2, 3], {1: 9}).codes.tolist() == [[1, 9], [3, 1]]
    assert not np.any(recipes.seeded(E4M3FNUZ, (1, 64), 0, 0, 0).codes)


def rewrite(folder, change):
    """Change examples.json, and make the manifest agree."""
    texts = {name: (folder / name).read_text() for name in ("field.json", "examples.json")}
    texts["examples.json"] = change(texts["examples.json"])
    (folder / "examples.json").write_text(texts["examples.json"])
    (folder / MANIFEST).write_text(manifest_text(texts, "1.0", "1.0"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "upgrade stdmm"),
        ('"saturate":false', '"saturate":false,"fast":true', "'fast' was unexpected"),
        ('"hex":"4800 3f80 c800"', '"hex":"4800 3f80"', "2 words, but 1 by 3"),
        ('"hex":"4800 3f80 c800"', '"hex":"4800 13f80 c800"', "not an encoding of bfloat16"),
        ('"shape":[1,3]', '"shape":[4000000,4000000]', "the limit is"),
        ("examples/last-bit/blocked", "examples/last-bit/exact", "two cases with one id"),
    ],
)
def test_a_malformed_vector_file_is_refused(small_suite, old, new, message):
    rewrite(small_suite, lambda text: text.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        list(load_suite(small_suite).cases())


def test_an_unknown_requirement_is_named_and_its_case_still_runs(cli, small_suite):
    rewrite(small_suite, lambda text: text.replace('"EXA-SUM"', '"EXA-SUN"', 1))
    done = cli("run", "--target", "reference", "--suite", small_suite)
    assert done.status == 0
    assert "examples.json: the standard has no requirement EXA-SUN" in done.err


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("field.json", lambda data: data[:-40], "truncated or altered"),
        ("field.json", lambda data: data.replace(b"40000000", b"40000001"), "truncated or altered"),
        (MANIFEST, lambda data: data[:50], "not whole, valid JSON"),
        (MANIFEST, lambda data: re.sub(rb'"field.json": "\w+",', b"", data), "is altered"),
    ],
)
def test_a_damaged_suite_gets_one_message(cli, small_suite, file, damage, message):
    path = small_suite / file
    path.write_bytes(damage(path.read_bytes()))
    result = cli("run", "--target", "reference", "--suite", small_suite)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_a_suite_checked_out_on_windows_has_the_same_digest(small_suite):
    digest = load_suite(small_suite).digest
    for path in small_suite.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_suite(small_suite).digest == digest
