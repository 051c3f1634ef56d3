"""A reader of a method or a step is told where its tests are."""

import ast
import re

from conftest import ROOT


def test_each_module_names_tests_that_exist():
    folders = (ROOT / "pcatool" / name for name in ("methods", "preparing"))
    modules = [path for folder in folders for path in folder.rglob("[!_]*.py")]
    lost = []
    for path in modules:
        opening = ast.get_docstring(ast.parse(path.read_text("utf-8"))) or ""
        named = re.findall(r"tests/\S+\.py", opening)
        if not (named and all((ROOT / name).is_file() for name in named)):
            lost.append(str(path.relative_to(ROOT)))
    assert modules
    assert lost == []
