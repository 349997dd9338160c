import subprocess
import sys
import tomllib

import numpy as np
import pytest

import stdmm
from stdmm.devices import Model, catalogue
from stdmm.devices.loading import CATALOGUE_FOLDER

HEAD = 'version = 1\nname = "mine"\n[[instruction]]\nname = "dot"\n'
MINE = HEAD + 'operands = ["binary16"]\nblock = 2\nalignment_bits = 3\n'


@pytest.mark.parametrize("path", sorted(CATALOGUE_FOLDER.glob("*.toml")), ids=lambda p: p.stem)
def test_an_entry_fits_the_schema_and_survives_writing(path):
    model = stdmm.load_model(path)
    assert model == catalogue()[path.stem] == Model.from_dict(tomllib.loads(model.to_toml()))
    assert model.basis
    assert model.unconfirmed
    assert "disclosed" not in model.evidence


def test_names_and_aliases():
    names = [name for model in catalogue().values() for name in (model.name, *model.aliases)]
    assert len(names) == len(set(names))
    assert stdmm.load_model(" H100").name == "nvidia-hopper"
    assert stdmm.load_model("mi300x").name == "amd-cdna3"
    for source, message in [
        ("h10o", "did you mean h100"),
        ("exact", "is a profile"),
        (3, "give a name"),
        ("absent.toml", "Check the path"),
        ("a\0.toml", "Check the path"),
    ]:
        with pytest.raises(stdmm.InputError, match=message):
            stdmm.load_model(source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_file_is_an_arithmetic(tmp_path, encoding):
    path = tmp_path / "Mine.TOML"
    path.write_bytes(MINE.replace("\n", "\r\n").encode(encoding))
    a = np.float16([4, 1.75])
    assert stdmm.matmul(a, a, arithmetic=str(path)) == 18
    path.write_text(MINE.replace("= 3", "= 4"))
    assert stdmm.matmul(a, a, arithmetic=path) == 19


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'version' is a required"),
        ("version = ", "not valid TOML"),
        ("version = 3\nnew = 1", "upgrade stdmm"),
        ("#" * 300_000, "over the limit"),
        (MINE.replace("mine", "blocked"), "profile's name"),
        (MINE.replace("dot", "\\u001b[2J"), "control character"),
        (MINE.replace("= 2", "= 2.0"), "instruction 1 block: 2.0 is not of type"),
        (MINE.replace("= 2", "= 100000"), "maximum"),
        (MINE + "roundng = 'rtz'", "did you mean 'rounding'"),
        (MINE + "rounding = 'up'", "is not one of"),
        (MINE + "length = 3", "multiple of block"),
        (MINE + "order = [0, 0]", "each of 0 to 1 once"),
        (MINE + "group = 3", "divisor"),
        (MINE + "group_bits = 3", "give group too"),
        (MINE + "precision = 25", "at most 24"),
        (MINE + "nan = '7f800000'", "give a binary32 NaN"),
        (MINE + 'nan = "7fffffff\\n"', "give a binary32 NaN"),
        (MINE + "like = 'later'", "stands above"),
        (MINE + "[[instruction]]\nname = 'dot'", "rename one"),
        (HEAD, "no operands"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_faulty_file_is_explained(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(stdmm.InputError, match=message) as error:
        stdmm.load_model(path)
    assert str(path) in str(error.value)


def test_the_catalogue_loads_without_jsonschema():
    code = "import stdmm, sys; stdmm.load_model('h100'); print('jsonschema' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
