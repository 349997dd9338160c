import re
import shutil
import subprocess

import numpy as np
import pytest

from stdmm_conformance.cli import main


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit") / "kit"
    assert main(["kit", str(folder), "--shape", "4x2x16"]) == 0
    return folder


@pytest.fixture(scope="session")
def run():
    """run(folder, program, ...) has .returncode and .stdout. It skips if the program is absent."""

    def finished(folder, program, *arguments):
        if shutil.which(program) is None:
            pytest.skip(f"needs {program}")
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run([program, *map(str, arguments)], cwd=folder, **streams)

    return finished


def _read_steps(path):
    """Each step, with the case and the place that its comment names."""
    text = path.read_text()
    words = iter(int(word, 16) for word in re.sub("//.*", "", text).split())
    version, m, n, k, a_scales, b_scales, count = (next(words) for _ in range(7))
    places = re.findall(r"// (\S+): row (\d+), column (\d+), step", text)
    assert (version, len(places)) == (1, count)
    shapes = {"flags": (1, 1), "a": (m, k), "b": (k, n), "a_scales": (m, a_scales)}
    shapes |= {"b_scales": (b_scales, n), "c": (m, n), "d": (m, n)}
    for id, row, column in places:
        step = {
            x: np.fromiter(words, np.int64, y * z).reshape(y, z) for x, (y, z) in shapes.items()
        }
        yield id, int(row), int(column), step
    assert next(words, None) is None


@pytest.fixture(scope="session")
def read_steps():
    return _read_steps
