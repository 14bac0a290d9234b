"""Read what a function does from its source, which unlike bytecode is the same in every Python."""

import ast
import inspect
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

_Definition = ast.FunctionDef | ast.Lambda


def instructions(code: CodeType, has_docstring: bool = False) -> list[Any]:
    """Return a function's bytecode, names and constants, which identify it within one Python."""
    constants = list(code.co_consts)
    if has_docstring:
        constants[:1] = [None]
    nested = [instructions(item) if isinstance(item, CodeType) else item for item in constants]
    return [code.co_code.hex(), code.co_names, nested]


def syntax(code: CodeType, has_docstring: bool) -> list[Any] | None:
    """Return a function's parameters and syntax tree as plain data, or None without its source."""
    linecache.checkcache(code.co_filename)
    tree, compiled = _parse("".join(linecache.getlines(code.co_filename)))
    # The file may have been edited since it was imported. It counts only if it gives this code.
    wanted = instructions(code, has_docstring)
    for twin in compiled:
        same = twin.co_qualname == code.co_qualname and instructions(twin, has_docstring) == wanted
        if same and (node := _definition(tree, twin)):
            body: Any = node.body
            if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
                body = body[1:]
            return [*inspect.getargs(code), _plain(body)]
    return None


@lru_cache(maxsize=8)
def _parse(text: str) -> tuple[ast.Module, list[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They were shown on import.
            tree = ast.parse(text)
            return tree, list(_nested(compile(tree, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return ast.parse(""), []


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _definition(tree: ast.Module, code: CodeType) -> _Definition | None:
    """Find the node that was compiled to ``code``. Lambdas may share a line."""
    spans = set(code.co_positions())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            if first == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            parts = (part for part in ast.walk(node.body) if isinstance(part, ast.expr))
            if node.lineno == code.co_firstlineno and any(_span(part) in spans for part in parts):
                return node
    return None


def _span(node: ast.expr) -> tuple[int | None, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _plain(node: Any) -> Any:
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.AST):
        # New versions of Python add fields, which are empty or 0 in code that the old ones can run.
        fields = {name: _plain(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {k: v for k, v in fields.items() if v}]
    return [_plain(item) for item in node] if isinstance(node, list) else node
