"""The edits that can be made to one node of a syntax tree."""

import ast
from collections.abc import Iterator
from copy import copy
from typing import Any

_OTHER_OPERATOR: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add,),
    ast.FloorDiv: (ast.Mod,),
    ast.Mod: (ast.FloorDiv,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
}
_PAIRS = "min max", "any all", "add multiply", "ZERO ONE", "BINARY32 BINARY64", "a b", "p v"
_OTHER_NAME = {x: y for pair in map(str.split, _PAIRS) for x, y in (pair, pair[::-1])}
_OTHER_MODE = {"rne": "rna", "rna": "rne", "rup": "rdn", "rdn": "rup", "rto": "rtz"}


def _with(node: Any, **fields: Any) -> Any:
    changed = copy(node)
    vars(changed).update(fields)
    return changed


def _constants(value: object) -> Iterator[Any]:
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (value + 1, value - 1)
    elif isinstance(value, str) and value in _OTHER_MODE:
        yield _OTHER_MODE[value]


def edits(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Each kind of edit that fits this node, with the node that takes its place."""
    match node:
        case ast.Constant(value):
            yield from (("constant", ast.Constant(other)) for other in _constants(value))
        case ast.Name(name, ast.Load()) if name in _OTHER_NAME:
            yield "name", ast.Name(_OTHER_NAME[name])
        case ast.Compare(ops=[op]):
            for other in _OTHER_OPERATOR.get(type(op), ()):
                yield "comparison", _with(node, ops=[other()])
        case ast.BinOp(left, op, right):
            for other in _OTHER_OPERATOR.get(type(op), ()):
                yield "operator", _with(node, op=other())
            yield "dropped term", left
            if isinstance(op, ast.Add | ast.Mult):
                yield "dropped term", right
        case ast.BoolOp(op, values):
            yield "operator", _with(node, op=_OTHER_OPERATOR[type(op)][0]())
            for at in range(len(values)):
                yield "dropped term", _with(node, values=values[:at] + values[at + 1 :])
        case ast.UnaryOp(operand=operand):
            yield "dropped term", operand
        case ast.IfExp(_, body, orelse):
            yield from (("dropped branch", body), ("dropped branch", orelse))
        case ast.If():
            for truth in True, False:
                yield "dropped branch", _with(node, test=ast.Constant(truth))
        case ast.Call(ast.Name(name), [first, second, *rest]) if name not in ("Format", "_ieee"):
            if name not in ("Value", "isinstance", "map", "_fixed", "ScaledFormat", "min", "max"):
                yield "swapped arguments", _with(node, args=[second, first, *rest])
            if name in ("add", "multiply", "min", "max"):
                yield from (("dropped term", first), ("dropped term", second))
