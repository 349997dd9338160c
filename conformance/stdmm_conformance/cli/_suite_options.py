"""The options that the commands on the suite share."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance.suite.classes import CLASSES

Level = Annotated[str, typer.Option("--level", metavar="L", help="smoke, default or soak.")]
Profile = Annotated[
    str | None, typer.Option("--profile", metavar="P", help="Only exact, or only blocked.")
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="C", help=f"Claim a class; repeatable: {', '.join(CLASSES)}."),
]
CaseIds = Annotated[
    list[str] | None,
    typer.Option(
        "--case", metavar="ID", help="Only this case; repeatable, and * matches any text."
    ),
]
Capabilities = Annotated[
    Path | None,
    typer.Option(
        "--capabilities", metavar="F", help="A capability file: its claim selects the cases."
    ),
]
Disclosed = Annotated[
    str | None,
    typer.Option(
        "--disclosed", metavar="MODEL", help="Check against this model too: a name or a TOML file."
    ),
]
SuiteFolder = Annotated[
    Path | None,
    typer.Option(
        "--suite", metavar="SUITE", help="An earlier suite's version, or a folder of vector files."
    ),
]
JsonFile = Annotated[
    Path | None, typer.Option("--json", metavar="F", help="Write the results, for stdmm verify.")
]
HtmlFile = Annotated[Path | None, typer.Option("--html", metavar="F", help="Write a web page.")]
JunitFile = Annotated[Path | None, typer.Option("--junit", metavar="F", help="Write JUnit XML.")]
Baseline = Annotated[
    Path | None,
    typer.Option(
        "--baseline", metavar="F", help="Earlier --json results: exit with 1 only for new failures."
    ),
]
