"""`python -m stdmm_conformance.silicon --redraw`, and the figures that it reads."""

from pathlib import Path

import pytest
import typer

from stdmm_conformance.files import documents
from stdmm_conformance.silicon.__main__ import DATA, PAGE, PLOT, main

pytest.importorskip("amaranth")
pytest.importorskip("matplotlib")

ROOT = Path(__file__).parents[3]
STORED = (Path(__file__).parents[1] / "stored" / "hardware-cost-1.json").read_text()
BLANK = "<!-- cost: errors -->\n<!-- end -->\n"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in (PLOT, PAGE):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(BLANK)


def test_the_stored_sample_is_drawn(checkout):
    DATA.write_text(STORED)
    main(redraw=True)
    assert "| blocked | 2.20 |" in PAGE.read_text()
    assert PLOT.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [('"version": 1', '"version": 2', "has format version 2"), ('"dots"', '"dot"', "'dot'")],
)
def test_other_figures_are_refused(checkout, capsys, old, new, said):
    DATA.write_text(STORED.replace(old, new))
    with pytest.raises(typer.Exit):
        main(redraw=True)
    assert said in capsys.readouterr().err
    assert PAGE.read_text() == BLANK


def test_the_published_figures_fit_their_schema():
    assert documents.load(ROOT / DATA, "hardware-cost")["version"] == 1
