"""Every Markdown file reads properly on a git host, and repeats no stale figure."""

from pathlib import Path

import pytest

from docs.tests.markdown_faults import faults

ROOT = Path(__file__).parents[2]
OTHER = """# The `other` page: 7.2

<a id="named"></a>It has 1,024 cases.

## Cost

It is 1.16x, or 48%.

### Deeper

There are 7.

## Cost

It is 2.5x.
"""


def test_no_tracked_page_has_a_fault():
    parts = "spec", "docs", "reference", "conformance", "proofs"
    pages = [*ROOT.glob("*.md"), *(page for x in parts for page in ROOT.glob(f"{x}/**/*.md"))]
    assert ROOT / "spec/07-blocked.md" in pages
    found = [f"{page.relative_to(ROOT)}: {fault}" for page in pages for fault in faults(page)]
    assert not found, "\n".join(found)


def faults_of(text, folder):
    (folder / "other.md").write_text(OTHER)
    (folder / "code.py").write_text("one\ntwo\n")
    (folder / "page.md").write_text(f"# Here\n\n{text}\n")
    return list(faults(folder / "page.md"))


def test_a_sound_page_passes(tmp_path):
    text = r"""[a](other.md#the-other-page-72) [b](other.md#named) [c](other.md#cost-1) [d](#here)
[e](code.py#L1-L2) [f](.) <https://example.org/#x> `{req}` `[g](gone.md)` ($x_i$, $\sum_{k} y$)
[1.16× and 48% of 7](other.md#cost "figure") [1,024](other.md "figure")

```math
a \, b
```

> $$x = 1$$
"""
    assert faults_of(text, tmp_path) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a](gone.md)", "no such file"),
        ("![a](gone.svg)", "no such file"),
        ("> | a |\n> |---|\n> | [a](gone.md) |", "no such file"),
        ("[a](other)", "no such file"),
        ("[a](/other.md)", "no such file"),
        ("[a](other.md#the-other-page-7-2)", "no such anchor"),
        ("[a](other.md#cost-2)", "no such anchor"),
        ("[a](#named)", "no such anchor"),
        ("[a](code.py#L2-L3)", "no such anchor"),
        ("```{toctree}\nother\n```", "directive"),
        (":::{note}\nText\n:::", "raw markup"),
        ("See {req}`BLK-CUT`.", "raw markup"),
        ("(label)=\n## Title", "raw markup"),
        ("Version {{ version }}", "raw markup"),
        ("term\n: meaning", "raw markup"),
        ("| a | b |\n|---|\n| 1 | 2 |", "raw markup"),
        ("[a][undefined]", "raw markup"),
        (r"So $a \, b$.", "escape"),
        ("A name-$G$.", "space or a bracket"),
        (r"So $\mathit{max}_F$ is $x_{k}$.", "emphasis"),
        ('[1.1x](other.md#cost "figure")', "1.1 does not stand"),
        ('[2.5x](other.md#cost "figure")', "2.5 does not stand"),
        ('[24](other.md "figure")', "24 does not stand"),
        ('[many](other.md "figure")', "no number"),
    ],
)
def test_each_kind_of_fault_is_found(text, message, tmp_path):
    [fault] = faults_of(text, tmp_path)
    assert message in fault
