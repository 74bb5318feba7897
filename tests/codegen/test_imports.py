"""How the generator's modules import each other."""

import ast
import graphlib
import importlib.util

import pytest


def import_graph(package):
    """The modules that each module imports, also inside functions and under TYPE_CHECKING."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in package.rglob("*.py")
    }
    graph = {}
    for module, file in files.items():
        own_package = module if file.stem == "__init__" else module.rpartition(".")[0]
        imported = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), own_package)
                imported |= {name if (name := f"{source}.{each.name}") in files else source for each in node.names}
        graph[module] = imported & files.keys()
    return graph


def test_no_modules_import_each_other_in_a_circle(root):
    graph = import_graph(root / "codegen/datadump_gen")
    order = list(graphlib.TopologicalSorter(graph).static_order())  # CycleError names the circle
    assert order.index("datadump_gen.model.primitives") < order.index("datadump_gen.cli")


def test_a_circle_under_type_checking_is_found(tmp_path):
    (tmp_path / "a.py").write_text("from . import b")
    (tmp_path / "b.py").write_text("if TYPE_CHECKING:\n    from .a import A")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(tmp_path)).prepare()
