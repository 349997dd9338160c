import shutil
import subprocess

import pytest

from stdmm_conformance.cli import main


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit") / "kit"
    assert main(["kit", str(folder), "--shape", "4x2x32"]) == 0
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
