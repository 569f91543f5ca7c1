"""Every public name explains itself, and is in the reference."""

import inspect
import re
from pathlib import Path

import pytest

import polareval as pe

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"
MODULES = {name: module for name in pe.__all__ if inspect.ismodule(module := getattr(pe, name))}
PUBLIC = {
    f"{module.__name__}.{name}": value
    for module in (pe, *MODULES.values())
    for name in module.__all__
    if callable(value := getattr(module, name))
}
METHODS = {
    f"Results.{name}": value
    for name in dir(pe.Results)
    if name[0] != "_" and callable(value := getattr(pe.Results, name))
}
# The library makes these, so their constructors are not for users.
RETURNED = (pe.Results, pe.Final, pe.Selection, pe.tree.FittedTree, pe.models.Model, pe.models.Learner)


@pytest.mark.parametrize("name", [*PUBLIC, *METHODS])
def test_a_docstring_has_the_arguments_the_result_and_an_example(name):
    value = {**PUBLIC, **METHODS}[name]
    text = inspect.getdoc(value)
    assert ">>> " in text
    assert inspect.isclass(value) or "Returns:" in text
    if not (inspect.isclass(value) and (value in RETURNED or issubclass(value, Exception))):
        arguments = re.search(r"^Arguments:\n((?: .*\n?)*)", text, re.M)
        explained = re.findall(r"^    \*{0,2}(\w+): \S", arguments[1], re.M) if arguments else []
        assert sorted(explained) == sorted(set(inspect.signature(value).parameters) - {"self"})


def test_the_reference_has_every_public_name():
    assert {path.stem for path in REFERENCE.iterdir()} == {"polareval", *MODULES}
    listed = re.search(r"members: \[(.*)\]", (REFERENCE / "polareval.md").read_text())[1].split(", ")
    assert {*listed, "Metric", "__version__", *MODULES} == set(pe.__all__)
