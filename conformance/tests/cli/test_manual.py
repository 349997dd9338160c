import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs/guide"


@pytest.mark.parametrize("page", ["compute-from-files.md", "explain.md"])
def test_the_examples_print_what_the_page_says(cli, page):
    text = (DOCS / page).read_text(encoding="utf-8").replace("\\\n", "")
    examples = re.findall(r"```console\n\$ stdmm ([^\n]*)\n(.*?)```", text, re.DOTALL)
    assert examples
    for command, printed in examples:
        assert cli(*shlex.split(command)).out == printed
