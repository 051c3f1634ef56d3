"""The shape of the package."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from conftest import ROOT

from pcatool.preparing.steps import STEPS

# From the top down. A module imports only from its own level and from those below.
LEVELS = [
    "__main__", "cli estimator", "api", "pipeline", "cluster", "results", "writing", "methods",
    "model", "solvers", "preparing", "reading", "data", "system", "presets", "options", "errors",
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


def test_no_files_import_each_other_in_a_cycle():
    def name(path):
        return ".".join(("pcatool", *path.with_suffix("").parts)).removesuffix(".__init__")

    known, imports = {name(path.relative_to(ROOT / "pcatool")) for path in MODULES}, {}
    # What is imported only to name its type runs nothing.
    for_types = {
        (path, inner.lineno)
        for path, node in nodes(ast.If)
        if getattr(node.test, "id", "") == "TYPE_CHECKING"
        for inner in node.body
    }
    for path, node in nodes(ast.ImportFrom):
        for alias in () if (path, node.lineno) in for_types else node.names:
            module = f"{node.module}.{alias.name}"
            imports.setdefault(name(path), set()).add(module if module in known else node.module)
    assert list(TopologicalSorter(imports).static_order())


def test_no_folder_is_a_heap():
    """A folder of like modules, each of which is a line in its list, may be long."""
    sizes = Counter(path.parent.name for path in MODULES if path.name != "__init__.py")
    assert {name for name, size in sizes.items() if size > 16} <= {"steps", "commands", "kinds"}


def test_no_code_asks_for_a_steps_class():
    names = {kind.__name__ for step in STEPS for kind in step.__mro__[:-2]}
    asking = [
        f"{path}:{node.lineno}"
        for path, node in nodes(ast.Call)
        if getattr(node.func, "id", "") in ("isinstance", "issubclass")
        and names & {getattr(part, "id", "") for part in ast.walk(node.args[1])}
    ]
    assert asking == []


def test_no_test_imports_another():
    sources = (path.read_text("utf-8") for path in (ROOT / "tests").rglob("*.py"))
    assert not any(re.search(r"^(from|import) test_", source, re.MULTILINE) for source in sources)
