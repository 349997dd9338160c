"""Rewrite the generated parts of the Markdown pages, or check that they are current."""

import argparse
import re
import sys
from pathlib import Path

from spec._regions import diagram, requirements
from spec._regions.links import ROOT, relative_to
from spec._regions.registry import GENERATORS
from stdmm import InputError
from stdmm_conformance.files.markdown import with_region

START = re.compile(r"^ *<!-- *generated: *(\S+)(.*?) *-->", re.MULTILINE)


def regenerated(page: Path, text: str) -> str:
    """The text of a page, with each of its regions made anew."""
    for start in list(START.finditer(text)):
        name, arguments = start[1], start[2].split()
        if name not in GENERATORS:
            raise InputError(f"{page} has the region {name}: choose from {', '.join(GENERATORS)}")
        body = relative_to(page, GENERATORS[name](*arguments))
        text = with_region(text, start[0], "<!-- end -->", body, page)
    return text


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m spec._regions", description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="these pages only")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one is stale")
    options = parser.parse_args(arguments)
    pages = [page.resolve() for page in options.pages]
    pages = pages or [ROOT / "README.md", *ROOT.glob("spec/*.md"), *ROOT.glob("docs/**/*.md")]
    try:
        if faults := list(requirements.faults(requirements.stated())):
            raise InputError("\n".join(faults))
        wanted = {page: regenerated(page, page.read_text(encoding="utf-8")) for page in pages}
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    wanted |= {} if options.pages else diagram.files()
    stale = sorted(x for x in wanted if not x.exists() or x.read_text("utf-8") != wanted[x])
    for file in stale:
        if options.check:
            print(f"{file} is out of date: run `make pages`", file=sys.stderr)
        else:
            file.write_text(wanted[file], encoding="utf-8", newline="\n")
            print(f"rewrote {file}")
    return int(options.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
