"""Device models as C: the file that takes the place of libstdmm's src/models.c."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from stdmm import InputError
from stdmm.core.formats import FORMATS
from stdmm.devices import Instruction, Model, catalogue

_NOT_ARITHMETIC = ("name", "evidence")
_TEXT = """\
/* Device models, written by `stdmm kit` from their files. To change one, write the kit again. */
#include "model.h"

{tables}
const model *stdmm_models(void)
{{
    static const model models[] = {{
{entries}        {{NULL, NULL, 0}}}};
    return models;
}}
"""


def _number(x: int | None) -> str:
    return "ABSENT" if x is None else str(int(x))


def _choice(prefix: str, x: str) -> str:
    return (prefix + x).upper().replace("-", "_")


def _operand_nan(rule: Instruction) -> str:
    named = {"keep": 0, "replace": rule.nan_code}
    return hex(named[rule.operand_nan] if rule.operand_nan in named else int(rule.operand_nan, 16))


def _members(rule: Instruction, label: str) -> dict[str, str]:
    """Each key as a C expression, in the order of the struct `instruction` in model.h."""

    def plain(write: Callable[[Any], str], keys: str) -> dict[str, str]:
        return {key: write(getattr(rule, key)) for key in keys.split()}

    numbers, modes = partial(plain, _number), partial(plain, partial(_choice, ""))
    return {
        "operands": f"{label}_operands",
        **numbers("mixed"),
        "accumulator": f'"{rule.accumulator}"',
        **numbers("block"),
        "length": str(rule.span),
        "order": f"{label}_order" if rule.order else "NULL",
        **numbers("chains"),
        "addend": _choice("addend_", rule.addend),
        "chain_start": {"+0": "0", "-0": "1"}[rule.chain_start],
        **modes("add_rounding"),
        **plain(partial(_choice, "subnormals_"), "operand_subnormals addend_subnormals"),
        **numbers("product_overflow"),
        "exponent": _choice("exponent_", rule.exponent),
        "widen": _number(FORMATS[rule.widen].emin if rule.widen else None),
        **numbers("group group_bits") | modes("group_cut"),
        **numbers("merge_bits") | modes("merge_cut"),
        **numbers("alignment_bits") | modes("cut"),
        **numbers("addend_bits") | modes("addend_cut"),
        **numbers("addend_offset addend_reach exponent_floor"),
        **numbers("sum_bits") | modes("sum_cut rounding"),
        "precision": str(rule.result_precision),
        **{x: _choice(f"{x}_", getattr(rule, x)) for x in ("overflow", "underflow", "zero")},
        "nan": hex(rule.nan_code),
        "operand_nan": _operand_nan(rule),
        "addend_nan": _choice("nan_", rule.addend_nan),
        **numbers("sticky exponent_bits clamp_bits group_clamp_bits"),
    }


def _initializer(rule: Instruction, label: str) -> str:
    members = _members(rule, label)
    if unknown := {key.name for key in fields(rule)} - {*members, *_NOT_ARITHMETIC}:
        raise NotImplementedError(
            f"libstdmm does not know the key {', '.join(sorted(unknown))}: add it to "
            "reference/c/src/model.h, to the steps there, and to kit/models.py"
        )
    return (
        "    {\n" + "".join(f"        {x}, /* {key} */\n" for key, x in members.items()) + "    },"
    )


def _tables(model: Model, label: str) -> Iterator[str]:
    """Of a file's own words only names reach the C, and the schema keeps those plain."""
    rules = {f"{label}_{number}": rule for number, rule in enumerate(model.instructions)}
    yield f"/* {model.name} */"
    for own, rule in rules.items():
        names = "".join(f'"{name}", ' for name in rule.operands)
        yield f"static const char *const {own}_operands[] = {{{names}NULL}};"
        if rule.order:
            order = ", ".join(map(str, rule.order))
            yield f"static const unsigned char {own}_order[] = {{{order}}};"
    yield f"static const instruction {label}[] = {{"
    yield from (_initializer(rule, own) for own, rule in rules.items())
    yield "};\n"


def models_source(models: Sequence[Model]) -> str:
    """The C that gives libstdmm these models, each under its name, and any catalogue aliases."""
    labels = {f"model_{number}": model for number, model in enumerate(models)}
    named: dict[str, str] = {}
    for label, model in labels.items():
        # An edited copy of a catalogue entry may keep aliases that still mean the original.
        aliases = model.aliases if model == catalogue().get(model.name) else ()
        for name in (model.name, *aliases):
            if named.setdefault(name, label) != label:
                raise InputError(f"two different models are named {name}: rename one in its file")
    return _TEXT.format(
        tables="\n".join(line for label, x in labels.items() for line in _tables(x, label)),
        entries="".join(f'        {{"{name}", {x}, COUNT({x})}},\n' for name, x in named.items()),
    )
