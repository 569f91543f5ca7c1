"""`~` is the home folder in every path, and a glob is expanded once."""

import sys

import polars as pl
import pytest

import polareval as pe

FRAME = pl.DataFrame({"y": [0, 1] * 10, "x": [0.2, 0.7, 0.6, 0.9] * 5})
SPEC = 'checkpoint = "~/fits"\n[data]\npath = "~/in.csv"\ntarget = "y"\n[split]\nk = 2\n[models.m]\nlearner = "tree"\n'


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.chdir(tmp_path)
    yield home
    assert not list(tmp_path.rglob("~"))


def test_results_reports_and_trees(home):
    results = pe.evaluate(FRAME, "y", {"m": pe.tree.DecisionTree()}, split=pe.split.KFold(2))
    assert results.save("~/out") == home / "out"
    assert pe.load("~/out").scores.equals(results.scores)
    assert results.report("~/page.html") == home / "page.html"
    tree = results.refit(FRAME)
    assert tree.save("~/tree.json") == home / "tree.json"
    assert pe.tree.load("~/tree.json").predict(FRAME).equals(tree.predict(FRAME))
    assert sorted(path.name for path in home.iterdir()) == ["out", "page.html", "tree.json"]
    assert results.save("~no such user").resolve() == home.parent / "~no such user"


def test_commands_and_specs(home, cli):
    FRAME.write_csv(home / "in.csv")
    (home / "spec.toml").write_text(SPEC)
    assert cli("run", "~/spec.toml", "--out=~/run")[0] == 0
    assert cli("score", "~/i*.csv", "--truth", "y", "--score", "x", "--out", "~/score")[0] == 0
    assert cli("report", "~/score")[0] == 0
    assert sorted(path.name for path in home.iterdir()) == ["fits", "in.csv", "run", "score", "spec.toml"]


def test_windows_leaves_a_glob_to_the_reader(monkeypatch):
    from polareval import cli

    options = {}
    monkeypatch.setattr("typer.core.TyperGroup.main", lambda _, **given: options.update(given))
    monkeypatch.setattr("sys.excepthook", sys.excepthook)
    cli.main()
    assert options["windows_expand_args"] is False
