import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from stdmm import InputError
from stdmm_conformance.targets.kinds import open_in_process


@pytest.fixture(scope="module")
def target():
    return open_in_process("onnxruntime")


@pytest.mark.parametrize(
    ("a", "b", "d"),
    [("binary32",) * 3, ("binary16",) * 3, ("binary64",) * 3, ("uint8", "int8", "int32")],
)
def test_products(ask, target, a, b, d):
    assert ask(target, d, a=(a, [[200, 1]]), b=(b, [[-3, 1], [1, 2]])) == [[-599, 202]]


def test_the_epilogue(ask, target):
    given = {"a": [[2]], "b": [[3, 4]], "alpha": [[2]], "beta": [[3]], "bias": [[5]]}
    assert ask(target, "binary32", **{k: ("binary32", x) for k, x in given.items()}) == [[27, 31]]


@pytest.mark.parametrize("source", ["binary32", "bfloat16", "binary16"])
def test_8_bit_conversion_saturates_only_if_asked(ask, target, source):
    x = source, [[17, 19, -1024]]
    assert ask(target, "e4m3", x=x, saturate=True) == [[16, 20, -448]]
    np.testing.assert_equal(ask(target, "e4m3", x=x), [[16, 20, np.nan]])


@pytest.mark.parametrize(("format", "result"), [("e4m3", "e4m3"), ("binary16", "binary32")])
def test_a_product_without_a_kernel_is_unsupported(ask, target, format, result):
    with pytest.raises(NotImplementedError):
        ask(target, result, a=(format, [[1]]), b=(format, [[1]]))


def test_an_absent_provider_is_an_input_error():
    with pytest.raises(InputError, match=r"no provider 'abacus': choose from .*cpu"):
        open_in_process("onnxruntime:abacus")
