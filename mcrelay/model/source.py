"""The text of users' functions: to compile it, and to store it."""

import annotationlib
import ast
import contextlib
import dis
import functools
import inspect
import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

Definition = ast.FunctionDef | ast.Lambda

_PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]
_TEXTS: dict[str, dict[str, None]] = {}
"""Each text that a file has had, since a function outlives an edit to its file."""
_WITH_VALUES = ("BINARY_OP", "CONTAINS_OP", "IS_OP", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
_TELLING = {*dis.hasconst, *dis.hasname, *dis.haslocal, *dis.hascompare}
_TELLING |= {dis.opmap[name] for name in _WITH_VALUES}


def is_our_file(name: str) -> bool:
    return name.startswith(_PACKAGE)


def is_ours(value: Any) -> bool:
    """Whether a function, class or module is mcrelay's own."""
    if isinstance(value, FunctionType):
        return is_our_file(value.__code__.co_filename)
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0] == "mcrelay"


def signature_of(function: Any) -> inspect.Signature:
    """Its annotations may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)


def _texts(file: str) -> list[str]:
    linecache.checkcache(file)
    if text := "".join(linecache.getlines(file)):
        _TEXTS.setdefault(file, {})[text] = None
    elif file == "<string>" and "-c" in sys.orig_argv[:-1]:
        _TEXTS.setdefault(file, {})[sys.orig_argv[sys.orig_argv.index("-c") + 1]] = None
    return list(reversed(_TEXTS.get(file, {})))


def methods_of(kind: type) -> Iterator[FunctionType]:
    """Those that a class itself defines, and the functions behind its properties."""
    for member in vars(kind).values():
        for name in ("function", "fget", "__func__"):
            member = getattr(member, name, member)
        if isinstance(member, FunctionType) and not member.__name__.startswith("__"):
            yield member


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes_in(inner)


def _steps(code: CodeType) -> list[str]:
    """What a function does, without the details that depend on how its file was compiled."""
    steps = [step for each in codes_in(code) for step in dis.get_instructions(each)]
    values = [step.argval for step in steps if step.opcode in _TELLING]
    return [
        repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
        for value in values
        if not isinstance(value, CodeType)
    ]


@functools.lru_cache(256)
def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        return ast.Module([], [])


def first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


@functools.lru_cache(256)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(_parsed(text)):
        if isinstance(node, Definition):
            found.setdefault((getattr(node, "name", "<lambda>"), first_line(node)), []).append(node)
    return found


def _is_compiled_from(code: CodeType, node: Definition, text: str) -> bool:
    if isinstance(node, ast.Lambda):  # there may be several in a line
        body, places = node.body, [place[::2] for place in code.co_positions()]
        if (body.lineno, body.col_offset) not in places and not isinstance(body, ast.IfExp):
            return False
    if is_our_file(code.co_filename) or "@py" in str(code.co_names):  # pytest rewrites asserts
        return True
    with contextlib.suppress(SyntaxError):
        for other in codes_in(compile(_parsed(text), code.co_filename, "exec", dont_inherit=True)):
            is_there = (other.co_name, other.co_firstlineno) == (code.co_name, code.co_firstlineno)
            if is_there and _steps(other) == _steps(code):
                return True
    return False


@functools.lru_cache(4096)
def _find(code: CodeType, file: str) -> tuple[Definition, str] | None:
    for text in _texts(file):
        nodes = _definitions(text).get((code.co_name, code.co_firstlineno), [])
        if len(found := [node for node in nodes if _is_compiled_from(code, node, text)]) == 1:
            return found[0], text
    return None


def definition(function: FunctionType) -> tuple[Definition, str] | None:
    """Its syntax tree and the text of its file, unless Python has kept none that matches it."""
    return _find(function.__code__, function.__code__.co_filename)


def line_of(function: FunctionType, line: int) -> str:
    """A line of a function's file, for a message."""
    file, found = function.__code__.co_filename, definition(function)
    text = found[1].split("\n")[line - 1] if found else linecache.getline(file, line)
    return f"{file}, line {line} (`{text.strip()[:200]}`)" if text else f"{file}, line {line}"


def class_text(kind: type) -> str | None:
    """The lines that define a new class. They are found from a method, as a notebook has no file.

    This also keeps the text of that file, in case it is edited before the class is compiled.
    """
    for method in methods_of(kind):
        code = method.__code__
        if found := _find.__wrapped__(code, code.co_filename):  # the rest of the class may be new
            for each in ast.walk(_parsed(found[1])):
                if isinstance(each, ast.ClassDef) and found[0] in each.body:
                    lines = found[1].split("\n")[first_line(each) - 1 : each.end_lineno]
                    return inspect.cleandoc("\n" + "\n".join(lines))
    return None


def known_texts() -> dict[str, list[str]]:
    """Of users' files."""
    return {file: list(_TEXTS[file]) for file in _TEXTS if not is_our_file(file)}


def add_texts(texts: dict[str, list[str]]) -> None:
    for file, versions in texts.items():
        _TEXTS.setdefault(file, {}).update(dict.fromkeys(versions))
