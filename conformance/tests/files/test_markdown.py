import pytest

from stdmm import InputError
from stdmm_conformance.files.markdown import table, with_region

START, END = "<!-- a -->", "<!-- end -->"


def test_a_bar_stays_inside_its_cell():
    assert table(["x", "|x|"], [[-1, 1]]) == "| x | \\|x\\| |\n| --- | --- |\n| -1 | 1 |\n"


def test_only_the_named_region_is_rewritten():
    other = f"<!-- b -->\nkept\n{END}\n"
    page = with_region(f"{other}{START}\nold\n{END}\n{other}", START, END, "new \\1\n")
    assert page == f"{other}{START}\n\nnew \\1\n\n{END}\n{other}"


@pytest.mark.parametrize(
    "page", ["", START, END + START, (START + END) * 2, f"{START} my words <!-- b --> {END}"]
)
def test_broken_markers_are_refused(page):
    with pytest.raises(InputError, match="once each"):
        with_region(page, START, END, "new")
