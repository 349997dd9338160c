"""Regenerate the committed suites, or with --check, confirm that they come out the same."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from stdmm import InputError
from stdmm.files import check_writable
from stdmm_conformance.generators.suites import family_names, family_text, suite_files, thawed
from stdmm_conformance.suite import shipped
from stdmm_conformance.suite.versions import DATA


def main() -> int:
    """Exit with 1 if --check finds a difference, or if a frozen suite would change."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="*", help="only these; the manifest covers all")
    parser.add_argument("--check", action="store_true", help="write nothing")
    options, known = parser.parse_args(), family_names()
    if unknown := set(options.family) - set(known):
        parser.error(f"no family {', '.join(sorted(unknown))}: choose from {', '.join(known)}")
    try:
        for path in () if options.check else DATA.glob("*/*"):
            check_writable(path)
    except InputError as error:
        parser.error(str(error))
    chosen = options.family or known
    with ProcessPoolExecutor(1 if options.family else None) as pool:
        files = suite_files(dict(zip(chosen, pool.map(family_text, chosen), strict=True)))
    stored = {path: shipped.read(path) for path in DATA.glob("*/*")}
    changed = [path for path in {**files, **stored} if files.get(path) != stored.get(path)]
    listed = ", ".join(path.relative_to(DATA).as_posix() for path in changed)
    if frozen := thawed(files):
        print(f"suite {frozen[0]} is frozen: put new cases in a new family, not in {listed}")
        return 1
    if options.check:
        print(f"differs: {listed}" if changed else "The suite regenerates exactly.")
        return int(bool(changed))
    for path in changed:
        if path in files:
            shipped.write(path, files[path])
        else:
            path.unlink()
    print(f"changed: {listed or 'nothing'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
