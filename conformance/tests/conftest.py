import shutil
import subprocess
import textwrap
from functools import cache
from itertools import count
from types import SimpleNamespace

import pytest

from stdmm_conformance.cli import main
from stdmm_conformance.files.harness import copy_c_harness
from stdmm_conformance.running import aimed
from stdmm_conformance.suite import versions as suites


@pytest.fixture
def cli(capfd, monkeypatch):
    """Run `stdmm` in this process: cli("run", ...) has .status, .out and .err."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


_numbers = count()


@pytest.fixture(scope="session")
def shipped():
    return suites.load_suite()


@pytest.fixture(scope="session")
def by_id(shipped):
    return {case.id: case for case in shipped.cases(smoke_only=True)}


@pytest.fixture(scope="session")
def small_suite_files():
    texts = {
        name: (suites.DATA / "1.0" / name).read_text() for name in ("field.json", "examples.json")
    }
    return texts | {suites.MANIFEST: suites.manifest_text(texts, "1.0", "1.0")}


@pytest.fixture
def small_suite(tmp_path, small_suite_files):
    """A folder with the worked examples and the field faults."""
    folder = tmp_path / "suite"
    folder.mkdir()
    for name, text in small_suite_files.items():
        (folder / name).write_text(text)
    return folder


_few_aimed_cases = cache(aimed.aimed_cases.__wrapped__)


@pytest.fixture
def published(small_suite, monkeypatch):
    """The options that make the small suite stand in for a published one, with few aimed cases."""
    monkeypatch.setattr(suites.Suite, "is_published", True)
    monkeypatch.setattr(aimed, "_DOTS", 32)
    monkeypatch.setattr(aimed, "_MIXED_DOTS", 32)
    monkeypatch.setattr(aimed, "aimed_cases", _few_aimed_cases)
    return ["--suite", small_suite]


@pytest.fixture
def undiagnosed(monkeypatch):
    """For a test of verdicts alone: no failure is shrunk, or traced to its cause."""
    monkeypatch.setattr("stdmm_conformance.reports.findings", lambda *_, **__: [])


@pytest.fixture
def python_target(tmp_path, monkeypatch):
    """The name of a target whose function has this body."""
    monkeypatch.chdir(tmp_path)

    def write(body):
        name = f"device_{next(_numbers)}"
        header = "import numpy as np, stdmm\ndef matmul(a, b, c=None, **options):\n"
        (tmp_path / f"{name}.py").write_text(header + textwrap.indent(textwrap.dedent(body), "  "))
        return f"py:{name}:matmul"

    return write


STRICT = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
SANITIZED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    if shutil.which("cc") is None:
        pytest.skip("needs a C compiler")

    def build(*arguments):
        program = tmp_path_factory.mktemp("c") / "program"
        subprocess.run(["cc", *STRICT, "-o", program, *arguments], check=True)
        return program

    return build


@pytest.fixture(scope="session")
def c_sources(tmp_path_factory):
    """The harness and libstdmm, as a bundle has them."""
    folder = tmp_path_factory.mktemp("harness")
    copy_c_harness(folder)
    return folder / "harness.c", *sorted(folder.glob("standard/*.c"))


@pytest.fixture(scope="session")
def standard_c(compile_c, c_sources):
    return compile_c("-O2", *c_sources)


@pytest.fixture(scope="session")
def sanitized_c(compile_c, c_sources):
    return compile_c(*SANITIZED, *c_sources)


@pytest.fixture(scope="session")
def examples(shipped):
    """The standard's worked examples: small products, with one result each."""
    return [case for case in shipped.cases(True) if case.id.startswith("examples/")]


@pytest.fixture(scope="session")
def damaged():
    """damaged(data, rng) is the bytes with a few of them changed, dropped or repeated."""
    pieces = [b"\n", b" ", b"0", b"9" * 12, b"f" * 17, b"-1", b"x", b"\xff", b"\0", b"/*", b"@1"]

    def damage(data, rng):
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data) + 1)
            end = start + rng.choice((0, 1, 1, 1, 5, 40, len(data)))
            digit = rng.choice(b"0123456789abcdef").to_bytes()
            piece = rng.choice((b"", digit, digit, rng.choice(pieces), data[start:end] * 2))
            data = data[:start] + piece + data[end:]
        return data

    return damage
