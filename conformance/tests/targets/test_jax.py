import sys
from importlib.util import find_spec
from unittest.mock import MagicMock

import ml_dtypes
import numpy as np
import pytest

from stdmm import InputError
from stdmm_conformance.targets.base import TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import open_in_process

pytestmark = pytest.mark.skipif(find_spec("jax") is None, reason="needs the extra jax")


@pytest.fixture(scope="module")
def target():
    with open_target("jax:cpu", TargetOptions(as_is=True)) as opened:
        yield opened


@pytest.fixture
def jax(monkeypatch):
    """A mock that has a GPU. The real one's threads would make this process unsafe to fork."""
    mock = MagicMock(__spec__=find_spec("jax"), __version__="0")
    mock.devices.return_value = [MagicMock(platform="gpu")]
    mock.device_put, mock.jit = (lambda x, _: x), (lambda function, **_: function)
    mock.lax.dot.side_effect = lambda a, b, **_: a @ b
    for name in ("jax", "jaxlib"):
        monkeypatch.setitem(sys.modules, name, mock)
    return mock


@pytest.mark.parametrize(
    ("a", "b", "d"),
    [
        ("bfloat16", "bfloat16", "binary32"),
        ("e4m3", "e5m2", "binary32"),
        ("binary64", "binary64", "binary64"),
        ("int8", "int8", "int32"),
    ],
)
def test_it_accumulates_wider_than_its_operands(ask, target, a, b, d):
    assert ask(target, d, a=(a, [[96, 1]]), b=(b, [[96], [1]]), c=(d, [[2]])) == [[96 * 96 + 3]]


@pytest.mark.parametrize(("beta", "bias", "expected"), [(3, 5, 27), (0, np.nan, 12)])
def test_the_epilogue(ask, target, beta, bias, expected):
    given = {"a": 2, "b": 3, "alpha": 2, "beta": beta, "bias": bias}
    inputs = {name: ("binary32", [[x]]) for name, x in given.items()}
    assert ask(target, "bfloat16", **inputs) == [[expected]]


def test_conversion_and_what_is_unsupported(ask, target):
    x = "binary32", [[1.003]]
    assert ask(target, "bfloat16", x=x) == [[float(ml_dtypes.bfloat16(1.003))]]
    with pytest.raises(NotImplementedError, match="tf32"):
        ask(target, "tf32", x=x)


def test_its_options_versions_and_notes_cross_the_pipe(target):
    assert target.environment.keys() >= {"jax", "jaxlib", "device"}
    assert "the default precision" in target.notes[0]


def test_an_absent_platform_is_an_input_error(jax):
    jax.devices.side_effect = RuntimeError("Unknown backend")
    with pytest.raises(InputError, match="cannot use the platform 'abacus'"):
        open_in_process("jax:abacus")


@pytest.mark.parametrize(
    ("as_is", "call"), [(False, ((32, 32), (32, 64), "highest")), (True, ((1, 2), (2, 33), None))]
)
def test_on_a_gpu_only_a_survey_keeps_thin_shapes(ask, jax, as_is, call):
    target = open_in_process("jax:gpu", TargetOptions(as_is=as_is))
    given = {"a": [[2, 3]], "b": np.ones((2, 33)), "alpha": [np.arange(33)]}
    d = ask(target, "binary32", **{name: ("binary32", x) for name, x in given.items()})
    (a, b), keywords = jax.lax.dot.call_args
    assert (d, (a.shape, b.shape, keywords["precision"])) == ([list(range(0, 165, 5))], call)
