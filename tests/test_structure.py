"""Imports run one way."""

import ast

import pytest
from support import ROOT

PACKAGE = ROOT / "python" / "afterglow"
# Each layer, and those that it may import. Everything else is a plain module.
LAYERS = {"opencl": set(), "ui": set(), "engine": {"opencl"}, "analyzer": {"engine", "opencl"}}
LAYERS["blocks"] = {"engine", "opencl", "ui"}
LAYERS["fosphor"] = LAYERS["cli"] = {"blocks", *LAYERS["blocks"]}
LAYERS["__main__"] = {"cli"}


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_one_way(path):
    parts = path.relative_to(PACKAGE).with_suffix("").parts
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == len(parts):
            names = [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]
            assert set(names) & set(LAYERS) <= LAYERS.get(parts[0], set())
