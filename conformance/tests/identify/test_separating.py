import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm.arrays.codes import Encoded, code_dtype
from stdmm.core.formats import FORMATS
from stdmm.core.operation import PROFILES
from stdmm.devices import catalogue
from stdmm_conformance.files import documents
from stdmm_conformance.hardware.setting import to_codes
from stdmm_conformance.identify import shipped
from stdmm_conformance.identify.candidates import known_sources

STORED = json.loads(shipped.STORE.read_text())
SAMPLE = Path(__file__).parents[1] / "stored" / "separating-inputs-1.json"


def _through_matmul(vector, name):
    setting, (a, b, c) = shipped.read_vector(vector)
    options = {} if name in PROFILES else {"accumulator": vector["accumulator"]}
    operands = []
    for side, x in (("a", a), ("b", b)):
        codes = np.array(x.codes, code_dtype(x.format))
        if x.scaled is None:
            options[f"{side}_format"] = x.format.name
        else:
            codes = stdmm.BlockScaled(codes, np.uint8(x.scale_codes), x.scaled.name, axis=0)
        operands.append(codes)
    c = Encoded(np.array(c, code_dtype(setting.result)), setting.result).typed()
    d = stdmm.matmul(*operands, c, arithmetic=name, engine="reference", **options)
    return int(np.asarray(d).view(code_dtype(setting.result)))


@pytest.mark.parametrize("path", [shipped.STORE, SAMPLE], ids=["shipped", "version-1"])
def test_stored_results_are_what_matmul_gives(path):
    vectors = documents.load(path, shipped.KIND)["vectors"]
    assert vectors
    for vector in vectors:
        for d, names in vector["results"].items():
            assert {_through_matmul(vector, name) for name in names} == {int(d, 16)}


def test_every_pair_is_separated_or_has_its_true_reason():
    separated = {
        frozenset((x, y))
        for vector in STORED["vectors"]
        for left, right in combinations(vector["results"].values(), 2)
        for x in left
        for y in right
    }
    reasons = {frozenset(entry["pair"]): entry["reason"] for entry in STORED["inseparable"]}
    assert not separated & reasons.keys()
    assert separated | reasons.keys() == set(
        map(frozenset, combinations([*PROFILES, *catalogue()], 2))
    )
    assert frozenset(("amd-cdna3", "amd-cdna3-matlab")) in separated
    sources, settings = known_sources(), shipped.all_settings()
    for pair, reason in reasons.items():
        assert shipped.why_inseparable(*(sources[name] for name in pair), settings) == reason


def test_a_model_of_ones_own_is_separated_by_a_small_input(cli, tmp_path):
    path = tmp_path / "mine.toml"
    text = stdmm.load_model("v100").to_toml().replace("alignment_bits = 23", "alignment_bits = 24")
    path.write_text(text)
    result = cli("separate", "v100", path)
    assert result.status == 0
    fields = dict(line.strip().split(": ") for line in result.out.splitlines()[1:4])
    vector = {
        "format": "binary16",
        "accumulator": "binary32",
        **fields,
        "c": fields["c"].split()[0],
    }
    assert len(fields["a"].split()) <= 4
    codes = [_through_matmul(vector, name) for name in ("v100", str(path))]
    assert codes[0] != codes[1]
    assert all(f"{code:08x}" in result.out for code in codes)


@pytest.mark.parametrize(
    ("pair", "status", "reason"),
    [
        (("a100", "t4"), 1, "identical parameters"),
        (("v100", "arm-fp8"), 2, "no common format"),
        (("blocked", "exact", "--format", "e2m1", "--accumulator", "binary16"), 2, "no common"),
    ],
)
def test_it_says_why_there_is_no_input(cli, pair, status, reason):
    result = cli("separate", *pair)
    assert result.status == status
    assert reason in result.out


@pytest.mark.parametrize("name", ["binary64", "tf32", "binary16", "e4m3fnuz", "e2m1", "e8m0"])
def test_probes_are_encoded_as_convert_would(name):
    rng = np.random.default_rng(0)
    numbers = np.ldexp(1 + rng.random(200), rng.integers(-30, 30, 200))
    numbers *= rng.choice([-1, 1], 200) if FORMATS[name].signed else 1
    if name == "e8m0":
        expected = np.floor(np.log2(numbers)) + 127
    else:
        rounded = stdmm.convert(numbers, name, rounding="rtz", saturate=True)
        expected = rounded.view(code_dtype(FORMATS[name]))
    assert (to_codes(numbers, FORMATS[name]) == expected).all()
