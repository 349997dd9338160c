"""The kinds of target, and how each is written. Each is a module with a function `open_target`."""

import importlib

from stdmm import InputError
from stdmm_conformance.targets.base import Target, TargetOptions

# How each kind of target is written, and its module.
_KINDS = {
    "reference": "reference",
    "fast": "fast",
    "numpy": "numpy",
    "torch[:DEVICE]": "torch",
    "stdmm-torch[:DEVICE]": "stdmm_torch",
    "jax[:PLATFORM]": "jax",
    "onnxruntime[:PROVIDER]": "onnxruntime",
    "cblas:PATH": "cblas",
    "x86[:INSTRUCTION]": "x86",
    "model:NAME": "model",
    "py:MODULE[:FUNCTION]": "python",
    "exec:COMMAND": "pipe",
    "rtl[:CLASS]": "rtl",
}
TARGET_FORMS = ", ".join(_KINDS)


def parse_target(text: str) -> tuple[str, str | None]:
    """The module of the target's kind, and its argument."""
    kind, _, argument = text.partition(":")
    for form, module in _KINDS.items():
        name, takes_argument, _ = form.partition(":")
        if name.rstrip("[") != kind.strip().lower():
            continue
        needs_argument = takes_argument and not name.endswith("[")
        if (argument and not takes_argument) or (needs_argument and not argument.strip()):
            raise InputError(f"the target {text!r} is malformed: write it as {form}")
        return module, argument or None
    raise InputError(f"unknown target {text!r}: choose from {TARGET_FORMS}")


def open_in_process(text: str, options: TargetOptions | None = None) -> Target:
    """The target that `--target` names, with nothing to stop Python code that hangs or crashes."""
    module, argument = parse_target(text)
    opener = importlib.import_module(f"{__package__}.{module}").open_target
    target: Target = opener(argument, options or TargetOptions())
    return target
