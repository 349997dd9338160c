"""The implementation that was model-written from the text alone, and the annex's transcripts."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from stdmm_conformance.targets.protocol.questions import question_text, read_questions

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "from_the_pdf" / "main.py")]
ANNEX = Path(__file__).parents[3] / "spec" / "annex-vectors.md"


def test_it_passes_the_smoke_level(cli):
    done = cli("run", "--level", "smoke", "--target", f"exec:{shlex.join(PROGRAM)}")
    assert done.status == 0
    assert " 0 failed, 0 unsupported" in done.out
    for family in ("functions", "rows"):
        for name in ("binary32", "bfloat16", "binary16"):
            assert f"{family}-{name}" in done.out


def test_the_transcripts_are_what_both_sides_write():
    text = ANNEX.read_text("utf-8")
    asked = re.findall(r"^runner: (.*\n)", text, re.MULTILINE)
    assert "".join(question_text(*x) for x in read_questions(asked)) == "".join(asked[1:])
    said = subprocess.run(PROGRAM, input="".join(asked), capture_output=True, text=True).stdout
    results = re.findall(r"^target: (result .*)", text, re.MULTILINE)
    assert len(results) == 2
    assert said.splitlines()[-2:] == results
