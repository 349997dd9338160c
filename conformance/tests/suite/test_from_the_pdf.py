"""The implementation that was model-written from the PDF alone, and the annex's transcripts."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from stdmm_conformance.targets.protocol.questions import question_text, read_questions

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "from_the_pdf" / "main.py")]
ANNEX = Path(__file__).parents[3] / "spec" / "annex-vectors.md"


def test_it_passes_the_smoke_level_of_the_clauses_that_it_saw(cli, shipped):
    done = cli("run", "--level", "smoke", "--target", f"exec:{shlex.join(PROGRAM)}")
    later = list(shipped.cases(True, lambda question: question.record.family))
    assert done.status == 0
    assert f" 0 failed, {len(later)} unsupported" in done.out


def test_the_transcripts_are_what_both_sides_write():
    text = ANNEX.read_text("utf-8")
    asked = re.findall(r"^runner: (.*\n)", text, re.MULTILINE)
    assert "".join(question_text(*x) for x in read_questions(asked)) == "".join(asked[1:])
    said = subprocess.run(PROGRAM, input="".join(asked), capture_output=True, text=True).stdout
    results = re.findall(r"^target: (result .*)", text, re.MULTILINE)
    assert len(results) == 2
    assert said.splitlines()[-2:] == results
