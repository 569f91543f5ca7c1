"""Every code block of the README and the manual runs."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

import polareval as pe
from polareval.spec._schema import Data, Model, Spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "gallery" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_shell(block, cli):
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            program, *arguments = shlex.split(command, comments=True) or ["pip"]
            if program == "polareval":
                code, _, errors = cli(*arguments)
                assert code == 0, errors
            else:
                # `.ci/run` installs and tests around this test, and the cluster test runs the manual's Dask commands.
                assert program in ("pip", "pytest", "dask")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_blocks_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    names = {"__name__": "manual"}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "toml":
            (tmp_path / "spec.toml").write_text(block, encoding="utf-8")
            run_shell("polareval run spec.toml --out from-toml", cli)
            shutil.rmtree(tmp_path / "from-toml")
        else:
            assert language == "sh"
            run_shell(block, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def call_of(name, value):
    """A public name as the reference spells it."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()]
    text = str(inspect.Signature([p for p in parameters if p.name != "self"]))
    return name + text.replace("0.3333333333333333", "1/3").replace("'", '"').replace("<factory>", "{}")


def test_the_reference_has_every_public_name_and_signature():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"^## `(\S+)`\n(.*?)(?=^## |\Z)", reference, re.S | re.M))
    modules = {f"pe.{name}": getattr(pe, name) for name in pe.__all__ if inspect.ismodule(getattr(pe, name))}
    for title, module in {"pe": pe, "pe.Results": pe.Results, **modules}.items():
        names = getattr(module, "__all__", None) or [name for name in vars(module) if name[0] != "_"]
        listed = dict(re.findall(r"^\| `(\w+)(.*?)` \|", sections[title], re.M))
        assert set(listed) >= {name for name in names if f"pe.{name}" not in modules or module is not pe}
        for name, arguments in listed.items():
            if arguments:
                assert name + arguments == call_of(name, getattr(module, name))


def test_the_manual_has_every_spec_key():
    page = (ROOT / "docs" / "specs.md").read_text(encoding="utf-8")
    keys = [key for table in (Spec, Data, Model) for key in table.model_fields]
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", page)] == []
