import ctypes
import shutil
import subprocess
from ctypes import byref, c_size_t, c_uint32, c_uint64

import pytest
from c_models import COPY, LONGEST, RANDOM, USUAL, VERSION_2

from stdmm.devices import catalogue
from stdmm_conformance.kit.folder import write_library


class Library:
    """libstdmm.so, called with `Operand`s."""

    def __init__(self, folder):
        self.folder, self.c = folder, ctypes.CDLL(str(folder / "libstdmm.so"))

    def dot(self, arithmetic, a, b, c):
        names = (x.encode() for x in (arithmetic, a.format.name, b.format.name))
        codes, d = [(c_uint32 * len(x.codes))(*x.codes) for x in (a, b)], c_uint32()
        assert self.c.stdmm_dot(*names, *codes, c_size_t(len(a.codes)), c_uint32(c), byref(d)) == 0
        return d.value

    def dot_into(self, arithmetic, accumulator, a, b, c):
        """The result's code, or minus the status."""
        names = arithmetic, accumulator, *((x.scaled or x.format).name for x in (a, b))
        codes = [(c_uint64 * len(x.codes))(*x.codes) for x in (a, b)]
        scales = [(c_uint32 * len(x.scale_codes))(*x.scale_codes) for x in (a, b)]
        rest = c_size_t(len(a.codes)), c_uint64(c), byref(d := c_uint64())
        status = self.c.stdmm_dot_into(*(x.encode() for x in names), *codes, *scales, *rest)
        return -status or d.value


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A `Library` with every model that the tests use. Undefined behaviour ends the process."""
    if not (shutil.which("cc") and shutil.which("make")):
        pytest.skip("needs a C compiler and make")
    folder = tmp_path_factory.mktemp("libstdmm")
    write_library(folder, [COPY, *catalogue().values(), VERSION_2, *RANDOM, *USUAL, *LONGEST])
    flags = "-O1 -Wall -Wextra -pedantic -Werror -fsanitize=undefined -fno-sanitize-recover=all"
    subprocess.run(["make", "-s", "-C", folder, f"CFLAGS={flags}"], check=True)
    return Library(folder)
