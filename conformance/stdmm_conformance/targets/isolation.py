"""Running Python code in a process of its own, so that the runner survives whatever it does."""

import json
import os
import sys
from dataclasses import asdict

from stdmm import InputError
from stdmm_conformance.files.text import printable
from stdmm_conformance.targets.base import Target, TargetOptions
from stdmm_conformance.targets.kinds import open_in_process, parse_target
from stdmm_conformance.targets.pipe import PipeTarget
from stdmm_conformance.targets.protocol import GREETING
from stdmm_conformance.targets.protocol.serving import serve

# The kinds that can hang or crash a process, and the time that their imports may take.
_ISOLATED = ("python", "torch", "stdmm_torch", "jax", "onnxruntime", "cblas")
_IMPORT_SECONDS = 30.0
_START = (
    f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import main; main(*sys.argv[1:3])"
)


def open_target(text: str, options: TargetOptions | None = None) -> Target:
    """The target that `--target` names. Use it in a `with` block."""
    if parse_target(text)[0] not in _ISOLATED or os.name != "posix":
        return open_in_process(text, options)
    options = options or TargetOptions()
    settings = json.dumps(asdict(options))
    command = [sys.executable, "-P", "-c", _START, text, settings, *map(str, sys.path)]
    return PipeTarget(command, options, _IMPORT_SECONDS, text)


def main(text: str, settings: str) -> None:
    """Serve the named target on this process's standard streams, which it cannot then reach."""
    del sys.argv[1:]
    with open(os.dup(0), encoding="utf-8") as lines, open(os.dup(1), "w", encoding="utf-8") as out:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        try:
            target = open_in_process(text, TargetOptions(**json.loads(settings)))
        except InputError as error:
            out.write(f"{GREETING}refuse {printable(str(error))}\n")
            return
        with target:
            serve(target, lines, out)
