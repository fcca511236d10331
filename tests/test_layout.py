"""The order of the packages, and the table of what each method supports."""

import ast
import graphlib
from pathlib import Path

from mcrelay import Scenario
from mcrelay.kernels.views import Link, NetworkView
from mcrelay.relay import support

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("errors", "progress", "process_settings", "settings", "storage", "kernels", "model"),
    *("compiler", "learn", "methods", "relay", "underwater", "results", "study", "figures"),
    *("paper", "gym", "testing", "cli", "__main__"),
]
PUBLIC_KERNELS = {f"mcrelay.kernels.{name}" for name in ("jitted", "public", "network")}
"""The forms for users' own Numba loops, which docs/design.md sets apart."""


def imports():
    """Every import among our modules, those inside functions and for type checkers too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in (ROOT / "mcrelay").rglob("*.py")
        if path.name != "__init__.py"
    }
    found = {}
    for module, path in paths.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names |= {node.module, *[f"{node.module}.{each.name}" for each in node.names]}
            elif isinstance(node, ast.Import):
                names |= {each.name for each in node.names}
        found[module] = names & paths.keys()
    return found


def test_there_is_no_import_cycle():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_imports_point_one_way():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    upward = [(a, b) for a, each in imports().items() for b in each if layer(b) > layer(a)]
    assert not [(a, b) for a, b in upward if a not in PUBLIC_KERNELS]


def support_table():
    """Features that the same methods take share a row."""
    settings = [name for name in Scenario.names() if name != "relaying"]
    aspects = {
        "models": ("", support.SIMULATION.models),
        "settings": ("", [*[f"relaying {m}" for m in ("af", "af-memoryless", "df")], *settings]),
        "policies": ("", support.SIMULATION.policies),
        "reads": ("a rule that reads ", dict.fromkeys(Link._fields + NetworkView._fields)),
    }
    rows = [
        ["", *[method.name for method in support.METHODS]],
        ["---"] * (len(support.METHODS) + 1),
    ]
    for aspect, (prefix, features) in aspects.items():
        alike = {}
        for feature in features:
            cells = [
                "" if aspect in ("policies", "reads") and not method.policies
                else "no" if method.lacks(aspect, [feature])
                else "yes"
                for method in support.METHODS
            ]  # fmt: skip
            alike.setdefault(tuple(cells), []).append(feature)
        for cells, names in alike.items():
            names = [f"`{name}`" for name in names] if aspect in ("settings", "reads") else names
            rows.append([prefix + ", ".join(names), *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def test_the_docs_have_the_table_that_the_methods_declare():
    table = support_table()
    assert table in (ROOT / "docs" / "methods.md").read_text(encoding="utf-8"), table
