import shutil
from pathlib import Path

import numpy as np
import pytest

from stdmm import InputError
from stdmm_conformance.targets.base import TargetError
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import open_in_process

WHEELS = sorted(Path(np.__file__).parents[1].glob("*.libs/libscipy_openblas*.so"))
SOURCE = """
#include <stdint.h>
#include <stdlib.h>
void NAME(int order, int ta, int tb, INT m, INT n, INT k, float alpha, const float *a, INT lda,
          const float *b, INT ldb, float beta, float *c, INT ldc) {
    if (order != 101 || ta != 111 || tb != 111 || k == 5) abort();
    for (INT i = 0; i < m; i++)
        for (INT j = 0; j < n; j++) {
            float sum = 0;
            for (INT l = 0; l < k; l++) sum += a[i * lda + l] * b[l * ldb + j];
            c[i * ldc + j] = alpha * sum + beta * c[i * ldc + j];
        }
}
"""
GIVEN = {"a": [[1, 2], [3, 4]], "b": [[1, 0, 5], [0, 1, 7]]}
GIVEN |= {"alpha": [[2]], "beta": [[10]], "bias": [[1, 2, 3]]}
EXPECTED = [[12, 24, 68], [16, 28, 116]]


@pytest.fixture
def library(compile_c, tmp_path):
    def build(name, integer="int32_t"):
        (source := tmp_path / "gemm.c").write_text(SOURCE)
        return compile_c("-shared", "-fPIC", f"-DNAME={name}", f"-DINT={integer}", source)

    return build


def given(format, **changes):
    return {name: (format, x) for name, x in (GIVEN | changes).items()}


@pytest.mark.parametrize("name", ["cblas_sgemm", "cblas_sgemm_64"])
def test_an_ilp64_library_works_whatever_its_name(ask, library, name):
    target = open_in_process(f"cblas:{library(name, 'int64_t')}")
    assert ask(target, "binary32", **given("binary32")) == EXPECTED
    with pytest.raises(NotImplementedError, match="no binary64 by binary64 routine"):
        ask(target, "binary64", **given("binary64"))
    with pytest.raises(NotImplementedError, match="have to fit binary32"):
        ask(target, "binary32", **given("binary32") | {"alpha": ("binary64", [[0.1]])})


@pytest.mark.parametrize("path", WHEELS, ids=lambda path: path.parent.name)
@pytest.mark.parametrize("format", ["binary32", "binary64"])
def test_the_libraries_in_wheels(ask, path, format):
    assert ask(open_in_process(f"cblas:{path}"), format, **given(format)) == EXPECTED


def test_a_crash_fails_one_case_of_an_lp64_library(ask, library):
    with open_target(f"cblas:{library('cblas_sgemm')}") as target:
        with pytest.raises(TargetError, match="it crashed"):
            ask(target, "binary32", **given("binary32", a=np.ones((2, 5)), b=np.ones((5, 3))))
        assert ask(target, "binary32", **given("binary32")) == EXPECTED
        assert target.environment["routines"] == "cblas_sgemm"


def test_what_is_no_cblas_library_is_refused(library, tmp_path):
    causes = {library("sgemm_"): "has no cblas_sgemm", tmp_path / "absent.so": "No such file"}
    for path, cause in (causes | {tmp_path / "gemm.c": "cannot load"}).items():
        with pytest.raises(InputError, match=cause):
            open_in_process(f"cblas:{path}")


def test_a_report_cannot_overwrite_the_library(cli, library, small_suite, tmp_path):
    path = Path(shutil.copy(library("cblas_sgemm"), tmp_path / "libmine.so"))
    before = path.read_bytes()
    result = cli("run", "--target", f"cblas:{path}", "--suite", small_suite, "--json", path)
    assert (result.status, "would overwrite" in result.err) == (2, True)
    assert path.read_bytes() == before
