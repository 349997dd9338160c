"""The site (the manual and the standard) and the standard's PDF. The source is the repository."""

import sys
from pathlib import Path

from stdmm.core import STANDARD_VERSION

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

project = "stdmm"
author = "The stdmm project"
version = release = STANDARD_VERSION

extensions = ["myst_parser", "spec._ext.extension"]

root_doc = "docs/index"
include_patterns = ["docs/**.md", "spec/*.md"]
# Sphinx would otherwise walk through these in search of pages.
exclude_patterns = [".*", "build", "dist", "reference", "conformance", "proofs", "**/tests"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 6
# Options such as --target keep their two hyphens.
smartquotes_action = "q"

html_theme = "furo"
html_title = "stdmm"
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["stdmm.css"]
html_extra_path = ["_root"]
html_show_copyright = False
html_use_index = False

latex_documents = [
    ("spec/index", "stdmm-standard.tex", "A Standard for Matrix Multiplication", author, "howto"),
    (
        "docs/evidence/brief",
        "stdmm-brief.tex",
        "A Standard for Matrix Multiplication",
        author,
        "howto",
    ),
]
latex_additional_files = ["_latex/stdmm.sty"]
latex_domain_indices = False
latex_table_style = ["booktabs", "colorrows"]
latex_elements = {
    "papersize": "a4paper",
    "releasename": "Draft proposal, version",
    "fontpkg": r"\usepackage{mathptmx}\usepackage{tgtermes}\usepackage{tgheros}"
    r"\renewcommand{\ttdefault}{txtt}",
    "figure_align": "H",
    "makeindex": "",
    "printindex": "",
    "preamble": r"\usepackage{stdmm}",
    "sphinxsetup": "iconpackage=none, TableRowColorHeader={gray}{0.88}, "
    "TableRowColorOdd={gray}{1}, TableRowColorEven={gray}{0.95}",
    "tableofcontents": "",
}
