"""Every code block of the README and the manual runs, and prints what the page shows.

A `text` block right after a `python` or `sh` block is that block's output. To write the output into the pages, and
the pictures that their code saves beside them, run this and then read the diff and the prose around it:

    REWRITE_DOCS=1 pytest tests/test_docs.py -k test_blocks_run
"""

import os
import re
import shlex
import shutil
import sys
import textwrap
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import yaml

from polareval.spec._schema import Data, ModelSpec, Spec

ROOT = Path(__file__).parents[1]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "gallery" / "README.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<code>.*?)^```(?:\n\n```text\n(?P<shown>.*?)^```)?", re.S | re.M)
PICTURE = re.compile(r"!\[[^]]*\]\(([^)]+)\)")
# MLflow is no dependency, so its recipe runs against the calls that it makes.
MLFLOW = SimpleNamespace(
    start_run=nullcontext,
    log_metric=lambda key, value: (re.fullmatch(r"[\w./: -]+", key)[0], float(value)),
    set_tag=lambda key, value: None,
    log_artifacts=lambda local_dir, artifact_path: Path(local_dir, "report.html").stat(),
)


def run_shell(block, cli):
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            program, *arguments = shlex.split(command, comments=True) or ["pip"]
            if program == "polareval":
                code, output, errors = cli(*arguments)
                assert code == (3 if "# exits with 3" in line else 0), errors
                printed += output
            else:
                # `.ci/run` installs and tests around this test, and the cluster test runs the manual's Dask commands.
                assert program in ("pip", "pytest", "dask")
    return printed


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_blocks_run(page, cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    names = {"__name__": "manual"}
    monkeypatch.setitem(sys.modules, "mlflow", MLFLOW)

    def run(language, code):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            return capsys.readouterr().out
        if language == "toml":
            (tmp_path / "spec.toml").write_text(code, encoding="utf-8")
            printed = run_shell("polareval run spec.toml --out from-toml", cli)
            shutil.rmtree(tmp_path / "from-toml")
            return printed
        if language == "yaml":  # a workflow's step, whose command the page also runs
            commands = [step["run"].strip() for step in yaml.safe_load(code) if "polareval" in step["run"]]
            ran = " ".join(text.replace(code, "").replace("\\\n", " ").split())
            assert commands and all(command in ran for command in commands)
            return ""
        assert language == "sh"
        return run_shell(code, cli)

    def with_true_output(block):
        printed = run(block["language"], block["code"])
        if block["shown"] is None:
            return block[0]
        assert printed, f"output is shown, but nothing is printed by:\n{block['code']}"
        # The verdict is one line, which a terminal wraps.
        wrapped = (
            line if line.endswith("|") or "  " in line or " " not in line else textwrap.fill(line, 100)
            for line in printed.rstrip().splitlines()
        )
        lines = "".join(f"{line.rstrip()}\n" for line in wrapped)
        return f"```{block['language']}\n{block['code']}```\n\n```text\n{lines}```"

    text = page.read_text(encoding="utf-8")
    with pl.Config():  # A page may set how tables print.
        true_text = BLOCK.sub(with_true_output, text)
    pictures = PICTURE.findall(text) if page in GUIDES else []
    assert [name for name in pictures if not (tmp_path / name).exists()] == []
    if os.environ.get("REWRITE_DOCS") == "1":
        page.write_text(true_text, encoding="utf-8")
        for name in pictures:
            shutil.copy(tmp_path / name, page.parent)
    else:
        assert text == true_text, "the page shows other output than its code prints; REWRITE_DOCS=1 rewrites it"


@pytest.mark.parametrize("page", GUIDES, ids=lambda path: path.stem)
def test_decimals_in_a_guides_prose_are_in_its_code_or_output(page):
    text = page.read_text(encoding="utf-8")
    blocks = "\n".join(block[0] for block in BLOCK.finditer(text))
    decimal = re.compile(r"\d+\.\d+")
    prose = re.sub(r"Python 3\.\d+", "", BLOCK.sub("", text))
    assert set(decimal.findall(prose)) <= set(decimal.findall(blocks))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_manual_has_every_spec_key():
    page = (ROOT / "docs" / "specs.md").read_text(encoding="utf-8")
    keys = [key for table in (Spec, Data, ModelSpec) for key in table.model_fields]
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", page)] == []
