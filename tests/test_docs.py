"""Every code block of the README and the manual runs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_shell(block, cli):
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            program, *arguments = shlex.split(command, comments=True) or ["pip"]
            if program == "polareval":
                code, _, errors = cli(*arguments)
                assert code == 0, errors
            else:
                # Installing and testing are what `.ci/run` does around this test.
                assert program in ("pip", "pytest")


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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
