"""What a testbench needs of libstdmm: C++, prefixed names, no state, and errors as codes."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stdmm.core.formats import FORMATS
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.devices import catalogue
from stdmm_conformance.kit.folder import write_library

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("c++", "make", "nm"))), reason="needs a C++ compiler, make and nm"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libstdmm")
    write_library(folder, list(catalogue().values()))
    subprocess.run(["make", "-s", "-C", folder, "CFLAGS=-O0 -fno-stack-protector"], check=True)
    return folder


def symbols(path, *options):
    listed = subprocess.run(["nm", "-f", "sysv", *options, path], capture_output=True, text=True)
    rows = (re.split(r"\s*\|\s*", line.strip()) for line in listed.stdout.splitlines())
    return [(row[0], row[2], row[6]) for row in rows if len(row) == 7]


def test_every_name_is_prefixed_and_nothing_is_writable(folder):
    found = symbols(folder / "libstdmm.a")
    assert all(name.startswith("stdmm_") for name, kind, _ in found if kind in "TRDB")
    assert [
        name
        for name, _, section in found
        if re.fullmatch(r"\.(bss|data(\.rel(\.local)?)?)", section)
    ] == []
    needed = {name for name, kind, _ in found if kind == "U" and not name.startswith("stdmm_")}
    standard = {"strcmp", "strncmp", "strlen", "memset", "memcpy", "snprintf", "vsnprintf"}
    assert needed - standard - {"_GLOBAL_OFFSET_TABLE_"} == {"calloc", "free"}


def test_the_shared_library_exports_only_what_is_documented(folder):
    exported = {name for name, kind, _ in symbols(folder / "libstdmm.so", "-D") if kind == "T"}
    declared = re.findall(r"^\w.*?(stdmm_\w+)\(", (folder / "include/stdmm.h").read_text(), re.M)
    imported = re.findall(r"stdmm_dpi_\w+", "".join(x.read_text() for x in folder.glob("dpi/*.sv")))
    assert exported == {*declared, *imported}


def test_as_cxx_under_the_sanitizers_it_refuses_bad_arguments_and_runs_every_model(folder):
    flags = "-x c++ -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
    sources = *folder.glob("*/*.c"), Path(__file__).with_name("checks.c")
    subprocess.run(["c++", *flags.split(), "-Iinclude", *sources], cwd=folder, check=True)
    words = []
    for model in catalogue().values():
        for rule, name in [(x, y) for x in model.instructions for y in x.operands]:
            scaled = SCALED_FORMATS.get(name)
            bits, block = (scaled.element.bits, scaled.block) if scaled else (FORMATS[name].bits, 0)
            words += model.name, rule.accumulator, name, str(bits), str(block)
    subprocess.run([folder / "a.out", *words], check=True)
