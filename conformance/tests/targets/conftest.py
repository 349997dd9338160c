import numpy as np
import pytest

from stdmm.arrays.codes import Encoded, code_dtype, storage_dtype
from stdmm.core.formats import format_named
from stdmm_conformance.operations.question import Question, Tensor


def _tensor(name, values):
    format = format_named(name)
    return Tensor(np.array(values).astype(storage_dtype(format)).view(code_dtype(format)), format)


@pytest.fixture
def ask():
    """ask(target, "binary32", a=("e4m3", [[1]]), b=...) is the result, as lists. x is converted."""

    def result(target, out_format, saturate=False, **given):
        attributes = {"rounding": "rne", "saturate": saturate, "out_format": out_format}
        attributes |= {} if "x" in given else {"profile": "exact"}
        inputs = {name: _tensor(*x) for name, x in given.items()}
        answer = target.answer(
            Question("convert" if "x" in given else "matmul", attributes, inputs)
        )
        return Encoded(answer["d"], format_named(out_format)).binary64().tolist()

    return result
