"""The shape of the package."""

import ast

from conftest import ROOT

# From the top down. A module imports only from its own level and from those below.
LEVELS = [
    "__main__", "cli estimator", "api", "pipeline", "cluster", "results", "writing", "methods",
    "model", "solvers", "preparing", "reading", "data", "system", "options", "errors",
]  # fmt: skip
LEVEL_OF = {name: level for level, names in enumerate(LEVELS) for name in names.split()}
MODULES = [
    path for path in (ROOT / "pcatool").rglob("*.py") if path != ROOT / "pcatool" / "__init__.py"
]


def nodes(kind):
    for path in MODULES:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, kind):
                yield path.relative_to(ROOT / "pcatool"), node


def test_imports_point_down():
    upwards = [
        f"{path} imports {node.module}"
        for path, node in nodes(ast.ImportFrom)
        if (node.module or "").startswith("pcatool.")
        and LEVEL_OF[node.module.split(".")[1]] < LEVEL_OF[path.parts[0].removesuffix(".py")]
    ]
    assert upwards == []


def test_no_assert_stands_in_for_a_type():
    assert [f"{path}:{node.lineno}" for path, node in nodes(ast.Assert)] == []
