"""Rewriting the core's loops as folds, so that they can run over a sequence of unknown length.

    for x in xs: body       state = __loop__(name, xs, body as a function, state)
    for x in xs: yield y    return __each__(lambda x: y, xs)
    while test: body        state = __any_turn__(name, state)
                            if test: body; __next_turn__(name, the state before, state)
    [y for x in xs]         __each__(lambda x: y, xs)
    xs.append(y)            xs = xs + [y]
    [y] * n                 __repeat__(y, n)
    x is None               __is_none__(x)

The state is the variables that the body assigns, and that were bound before the loop.
"""

import ast
from typing import Any


def _expression(template: str, **parts: ast.AST) -> Any:
    texts = {name: ast.unparse(part) for name, part in parts.items()}
    return ast.parse(template.format(**texts), mode="eval").body


def _each(target: ast.expr, element: ast.expr, items: ast.expr) -> Any:
    call = "[({element}) for {target} in [__item__]][0]"
    return _expression(
        f"__each__(lambda __item__: {call}, ({{items}}))",
        target=target,
        element=element,
        items=items,
    )


def _assigned(node: ast.AST) -> list[ast.Name]:
    return [x for x in ast.walk(node) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)]


class _Expressions(ast.NodeTransformer):
    def visit_ListComp(self, node: Any) -> Any:
        self.generic_visit(node)
        clause, *more = node.generators
        return node if more or clause.ifs else _each(clause.target, node.elt, clause.iter)

    def visit_GeneratorExp(self, node: Any) -> Any:
        return self.visit_ListComp(node)

    def visit_Compare(self, node: Any) -> Any:
        self.generic_visit(node)
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                negation = "not " if isinstance(test, ast.IsNot) else ""
                return _expression(negation + "__is_none__({x})", x=left)
        if any(isinstance(test, ast.Is | ast.IsNot) for test in node.ops):
            # An unknown is never the same object as a constant, so the branch would go unchecked.
            raise TypeError(f"{ast.unparse(node)} compares by identity: use ==")
        return node

    def visit_BinOp(self, node: Any) -> Any:
        self.generic_visit(node)
        match node:
            case ast.BinOp(ast.List([item]), ast.Mult(), count):
                return _expression("__repeat__({item}, {count})", item=item, count=count)
        return node

    def visit_Expr(self, node: Any) -> Any:
        self.generic_visit(node)
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(name), "append"), [item]):
                return ast.parse(f"{name} = {name} + [{ast.unparse(item)}]").body
        return node


class _Loops(ast.NodeTransformer):
    """A loop is named after its function, with `.inner` for each loop around it."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.name = function.name
        self.bound = {argument.arg: 0 for argument in function.args.args}
        for name in sorted(_assigned(function), key=lambda name: name.lineno):
            self.bound.setdefault(name.id, name.lineno)

    def _state(self, loop: ast.stmt) -> str:
        changed = {name.id for name in _assigned(loop)}
        earlier = (x for x, line in self.bound.items() if line < loop.lineno)
        return "".join(f"{x}, " for x in earlier if x in changed)

    def visit_While(self, node: Any) -> Any:
        others = ast.Break | ast.Continue | ast.Yield | ast.For | ast.While
        if node.orelse or any(isinstance(x, others) for x in ast.walk(node) if x is not node):
            raise TypeError(f"the loop in {self.name} is not a plain repetition")
        names = self._state(node)
        turn: Any = ast.parse(
            f"[{names}] = __before__ = __any_turn__({self.name!r}, ({names}))\n"
            f"if {ast.unparse(node.test)}:\n"
            f"    __next_turn__({self.name!r}, __before__, ({names}))"
        ).body
        turn[1].body[:0] = node.body
        return turn

    def visit_For(self, node: Any) -> Any:
        match node.body:
            case [ast.Expr(ast.Yield(ast.expr() as element))] if not node.orelse:
                return ast.Return(_each(node.target, element, node.iter))
        leaves = ast.Return | ast.Break | ast.Continue | ast.Yield
        if node.orelse or any(isinstance(x, leaves) for x in ast.walk(node)):
            raise TypeError(f"the loop in {self.name} is not a plain fold")
        names, name, self.name = self._state(node), self.name, self.name + ".inner"
        self.generic_visit(node)
        self.name = name
        folded: Any = ast.parse(
            f"def __body__(__item__, {names}):\n"
            f"    {ast.unparse(node.target)} = __item__\n"
            f"    return ({names})\n"
            f"[{names}] = __loop__({name!r}, ({ast.unparse(node.iter)}), __body__, ({names}))"
        ).body
        folded[0].body[1:1] = node.body
        return folded


def rewritten(tree: ast.Module) -> ast.Module:
    # Parsing again gives every new node a line, in the order of the source.
    tree = ast.parse(ast.unparse(_Expressions().visit(tree)))
    for function in [x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef)]:
        _Loops(function).generic_visit(function)
    return ast.parse(ast.unparse(tree))
