import ast
import graphlib
import inspect
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polareval as pe

PACKAGE = Path(__file__).parents[1] / "polareval"
LAYERS = [
    {"errors", "_core", "_display", "datasets"},
    {"_learning"},
    {"_splitting", "split", "_measuring", "metrics", "impute"},
    {"_inference"},
    {"_thresholds", "curves", "intervals", "compare", "_drawing", "charts"},
    {"_adapters", "models", "tree", "multiclass", "balance"},
    {"_kinds"},
    {"_record", "_running", "_analysis", "_storage"},
    {"tune", "_diagnosis", "diagnose", "report"},
    {"experiment"},
    {"_files", "spec", "cli", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """(importing file, imported dotted name), both from the package's root, also for imports inside functions."""
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom) and path != PACKAGE / "__init__.py":
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *rest in ((prefix + alias.name).split(".") for alias in node.names):
                    if package == "polareval":
                        yield path.relative_to(PACKAGE).with_suffix("").parts, rest


def test_imports_point_down_without_cycles():
    edges = {(source[0], target[0]) for source, target in imports() if source[0] != target[0]}
    assert {edge for edge in edges if LEVEL[edge[1]] > LEVEL[edge[0]]} == set()
    graph = graphlib.TopologicalSorter()
    for source, target in edges:
        graph.add(source, target)
    graph.prepare()


def test_a_package_is_imported_through_its_init():
    def reaches_in(source, target):
        """Whether the import names a private part of a package that the importing file is not in."""
        return any(
            name.startswith("_") and list(source[:depth]) != target[:depth] for depth, name in enumerate(target[1:], 1)
        )

    assert [edge for edge in imports() if edge[1][0] != "_core" and reaches_in(*edge)] == []


def test_import_is_light_and_needs_no_sklearn():
    program = """
import sys
sys.modules["sklearn"] = None
import polareval as pe
assert not {"altair", "scipy", "pandas", "vl_convert"} & set(sys.modules)
pe.evaluate(pe.datasets.penguins(), "species", {"baseline": pe.models.Baseline()}).select()
assert pe.charts.roc and "altair" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_public_package_offers_only_what_it_lists():
    for package in (own for name in pe.__all__ if inspect.ismodule(own := getattr(pe, name))):
        offered = {
            name for name, value in vars(package).items() if getattr(value, "__module__", "").startswith("polareval")
        }
        assert {name for name in offered if name[0] != "_"} - {"with_shared_arguments"} <= set(package.__all__)


def test_one_name_means_one_class():
    classes = (node for path in PACKAGE.rglob("*.py") for node in ast.parse(path.read_text(encoding="utf-8")).body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef) and not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == []
