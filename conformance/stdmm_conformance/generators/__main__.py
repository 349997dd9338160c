"""Regenerate the committed suite, or with --check, confirm that it is byte for byte the same."""

import argparse
import importlib
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from stdmm.files import write_atomically
from stdmm_conformance.generators import families
from stdmm_conformance.suite.storage import vector_file
from stdmm_conformance.suite.versions import MANIFEST, SHIPPED, manifest_text

# These come first because their failures are the easiest to read.
_LEADING = ("field", "examples")


def family_names() -> list[str]:
    """Each module of `families` makes the vector file of its name, with its function `cases`."""
    names = sorted(module.name for module in pkgutil.iter_modules(families.__path__))
    return [*_LEADING, *(name for name in names if name not in _LEADING)]


def family_text(name: str) -> str:
    """The vector file of one family."""
    cases = importlib.import_module(f"{families.__name__}.{name}").cases()
    return vector_file(replace(case, id=f"{name}/{case.id}") for case in cases)


def _stored(file: str) -> str | None:
    path = SHIPPED / file
    return path.read_text(encoding="utf-8") if path.exists() else None


def main() -> int:
    """Exit with 1 if --check finds a difference."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="*", help="only these; the manifest covers all")
    parser.add_argument("--check", action="store_true", help="write nothing")
    options, known = parser.parse_args(), family_names()
    if unknown := set(options.family) - set(known):
        parser.error(f"no family {', '.join(sorted(unknown))}: choose from {', '.join(known)}")
    chosen = options.family or known
    with ProcessPoolExecutor(1 if options.family else None) as pool:
        made = dict(zip(chosen, pool.map(family_text, chosen), strict=True))
    every = {f"{name}.json": made.get(name) or _stored(f"{name}.json") for name in known}
    texts = {file: text for file, text in every.items() if text is not None}
    texts[MANIFEST] = manifest_text(texts)
    changed = [file for file, text in texts.items() if text != _stored(file)]
    if options.check:
        changed += [path.name for path in SHIPPED.iterdir() if path.name not in texts]
        print(f"differs: {', '.join(changed)}" if changed else "The suite regenerates exactly.")
        return int(bool(changed))
    for file in changed:
        write_atomically(SHIPPED / file, texts[file])
    print(f"wrote: {', '.join(changed) or 'nothing'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
