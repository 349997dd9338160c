from importlib.util import find_spec

import ml_dtypes
import numpy as np
import pytest

from stdmm import InputError
from stdmm.arrays.codes import Encoded, code_dtype, storage_dtype
from stdmm.core.formats import format_named
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.targets.isolation import open_target

pytestmark = pytest.mark.skipif(find_spec("jax") is None, reason="needs the extra jax")
PLAIN = {"profile": "exact", "rounding": "rne", "saturate": False}


@pytest.fixture(scope="module")
def target():
    with open_target("jax:cpu") as opened:
        yield opened


def tensor(name, values):
    format = format_named(name)
    return Tensor(np.array(values).astype(storage_dtype(format)).view(code_dtype(format)), format)


def result(target, operation, out_format, **inputs):
    answer = target.answer(Question(operation, PLAIN | {"out_format": out_format}, inputs))
    return Encoded(answer["d"], format_named(out_format)).binary64().tolist()


@pytest.mark.parametrize(
    ("a", "b", "d"),
    [
        ("bfloat16", "bfloat16", "binary32"),
        ("e4m3", "e5m2", "binary32"),
        ("binary64", "binary64", "binary64"),
        ("int8", "int8", "int32"),
    ],
)
def test_it_accumulates_wider_than_its_operands(target, a, b, d):
    inputs = {"a": tensor(a, [[96, 1]]), "b": tensor(b, [[96], [1]]), "c": tensor(d, [[2]])}
    assert result(target, "matmul", d, **inputs) == [[96 * 96 + 1 + 2]]


@pytest.mark.parametrize(("beta", "bias", "expected"), [(3, 5, 27), (0, np.nan, 12)])
def test_the_epilogue(target, beta, bias, expected):
    given = {"a": 2, "b": 3, "alpha": 2, "beta": beta, "bias": bias}
    inputs = {name: tensor("binary32", [[x]]) for name, x in given.items()}
    assert result(target, "matmul", "bfloat16", **inputs) == [[expected]]


def test_conversion_and_what_is_unsupported(target):
    x = tensor("binary32", [[1.003]])
    assert result(target, "convert", "bfloat16", x=x) == [[float(ml_dtypes.bfloat16(1.003))]]
    with pytest.raises(NotImplementedError, match="tf32"):
        result(target, "convert", "tf32", x=x)


def test_its_versions_and_notes_cross_the_pipe(target):
    assert target.environment.keys() == {"jax", "jaxlib", "device"}
    assert "preferred_element_type" in target.notes[0]


def test_an_absent_platform_is_an_input_error():
    with pytest.raises(InputError, match="cannot use the platform 'abacus'"):
        open_target("jax:abacus")
