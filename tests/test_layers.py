import ast
import graphlib
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "polareval"
LAYERS = [
    {"errors", "_core", "datasets"},
    {"split", "metrics", "impute"},
    {"curves", "intervals", "compare"},
    {"models", "tree", "multiclass", "balance"},
    {"experiment", "tune"},
    {"charts", "report"},
    {"spec", "cli", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """(importing part, imported part, whether the import is inside a function)."""
    for path in PACKAGE.rglob("*.py"):
        part, tree = path.relative_to(PACKAGE).parts[0].removesuffix(".py"), ast.parse(path.read_text(encoding="utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom) and part != "__init__":
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *rest in ((prefix + alias.name).split(".") for alias in node.names):
                    if package == "polareval" and rest[0] != part:
                        yield part, rest[0], node not in tree.body


def test_imports_point_down_without_cycles():
    edges = set(imports())
    assert {edge for edge in edges if LEVEL[edge[1]] > LEVEL[edge[0]]} == {("experiment", "report", True)}
    graph = graphlib.TopologicalSorter()
    for source, target, _ in edges - {("experiment", "report", True)}:
        graph.add(source, target)
    graph.prepare()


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
