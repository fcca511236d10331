"""Writes reference.md from the docstrings of the public names: python docs/make_reference.py"""

import ast
import inspect
import itertools
import re
from pathlib import Path

import mcrelay
from mcrelay.model.source import signature_of

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# Python reference

Every name of `mcrelay`, from its docstring. [Running](running.md) lists the options that these
functions share, and [the model](model.md#scenario) the fields of a `Scenario`.
`python docs/make_reference.py` writes this page.
"""
WITHOUT_MEMBERS = ("Scenario", "Rule")
"""Their pages say what users need of them."""
INTERNAL = (
    *("awaits_trace", "check_fits", "estimate", "explain", "facts", "given", "learned"),
    *("remarks", "runnable", "sees_packets", "with_relays"),
)
"""Members that only the package itself uses, and that may change."""


def signature(function):
    """With no annotations, which say little to a reader that the text does not."""
    parameters = [
        each.replace(
            annotation=each.empty, default=... if inspect.isfunction(each.default) else each.default
        )
        for each in signature_of(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "…")


def as_markdown(docstring):
    text, _, example = inspect.cleandoc(docstring).partition(">>> ")
    return text.strip() + (f"\n\n```text\n>>> {example}\n```" if example else "")


def members(kind):
    """The public fields, properties and methods that have a docstring."""
    found = {}
    for base in [each for each in kind.__mro__[::-1] if each.__module__.startswith("mcrelay")]:
        if base.__module__ == "mcrelay.settings":
            continue
        body = ast.parse(inspect.getsource(base)).body[0].body
        for node, after in itertools.zip_longest(body, body[1:]):
            if isinstance(node, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[node.target.id] = node.target.id, after.value.value
            elif isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
                member = getattr(base, node.name)
                call = signature(member) if callable(member) else ""
                found[node.name] = node.name + call, ast.get_docstring(node)
    return [pair for name, pair in found.items() if name[0] != "_" and name not in INTERNAL]


def one_line(docstring):
    return re.sub(r"\s+", " ", docstring.partition(">>> ")[0]).strip().replace("|", r"\|")


def section(name):
    thing = getattr(mcrelay, name)
    if not inspect.isclass(thing):
        return f"### {name}\n\n`{name}{signature(thing)}`\n\n{as_markdown(thing.__doc__)}\n"
    text = f"### {name}\n\n{as_markdown(thing.__doc__)}\n"
    if name not in WITHOUT_MEMBERS and (listed := members(thing)):
        rows = [f"| `{head}` | {one_line(docstring)} |" for head, docstring in listed]
        text += "\n".join(["", "| member | |", "|---|---|", *rows, ""])
    return text


def page():
    names = sorted(mcrelay.__all__)
    classes = [name for name in names if inspect.isclass(getattr(mcrelay, name))]
    errors = [name for name in classes if issubclass(getattr(mcrelay, name), BaseException)]
    parts = [HEAD, "## Functions\n", *[section(name) for name in names if name not in classes]]
    parts += ["## Classes\n", *[section(name) for name in classes if name not in errors]]
    rows = [f"| `{name}` | {one_line(getattr(mcrelay, name).__doc__)} |" for name in errors]
    return "\n".join([*parts, "## Errors\n", "| name | |", "|---|---|", *rows, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
