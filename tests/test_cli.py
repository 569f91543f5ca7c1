import re
import subprocess
import sys

import numpy as np
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

import polareval as pe
from tests.learners import scored_rows

NAME = '[bold]得 "分".\x1b[31m'
FRAME = (
    scored_rows()
    .with_columns(pl.col("y").replace_strict({1: "bad", 0: "ok"}), fold=pl.col("id") % 4)
    .rename({"good": NAME})
)
SCORE = ["score", "in.csv", "--truth", "y", "--score", "poor", "--out", "out"]


@pytest.fixture(autouse=True)
def _file(tmp_path):
    FRAME.write_csv(tmp_path / "in.csv", separator=";", decimal_comma=True)


def test_score_equals_the_library_and_report_repeats_it(cli, tmp_path):
    code, out, err = cli(
        *SCORE, "--score", NAME, "--positive", "BAD", "--fold", "fold", "--weight", "g", "--by", "Region"
    )
    assert (code, err) == (0, "")
    assert '[bold]得 "分".\\x1b[31m' in out
    want = pe.Results.from_predictions(FRAME, "y", ["poor", NAME], positive="bad", fold="fold", weight="g")
    assert_frame_equal(pe.load(tmp_path / "out").summary(), want.summary())
    (tmp_path / "out" / "report.html").unlink()
    assert cli("report", "out") == (0, out, "")
    assert (tmp_path / "out" / "report.html").is_file()


def test_a_column_per_class(cli, reference, expected, tmp_path):
    pl.read_csv(reference / "hpc_cv.csv").rename({c: f"p_{c}" for c in ("VF", "F", "M", "L")}).write_parquet(
        tmp_path / "h.parquet"
    )
    assert (
        cli("score", "h.parquet", "--truth", "obs", "--proba", "lda=p_", "--metric", "roc_auc", "--out", "out")[0] == 0
    )
    want = expected["yardstick"]["hpc_cv"]["sklearn"]["roc_auc_ovr_macro"]
    assert pe.load(tmp_path / "out").summary()["estimate"].item() == pytest.approx(want)


def test_version_and_help(cli):
    assert cli("--version")[:2] == (0, f"polareval {pe.__version__}\n")
    assert "--proba NAME=PREFIX" in cli("score", "--help")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SCORE, "positive class is unknown"),
        ([*SCORE, "--positive", "worse"], "Its labels are 'bad' and 'ok'"),
        ([*SCORE, "--positive", "bad", "--score", "pour"], "'pour' is not in the frame"),
        ([*SCORE, "--positive", "bad", "--score", "region"], "neither numbers nor labels"),
        ([*SCORE, "--positive", "bad", "--score", "id", "--metric", "mcc"], "threshold"),
        ([*SCORE, "--proba", "p_"], "NAME=PREFIX"),
        ([*SCORE, "--encoding", "klingon"], "klingon"),
        ([*SCORE, "--separator", ";;"], "separator"),
        ([*SCORE, "--threshold", "half"], "--threshold"),
        (["score", "in.csv", "--truth", "close", "--score", "poor"], "continuous target"),
        (["score", "in.csv", "--truth", "y"], "no model to score"),
        (["report", "nowhere"], "no manifest.json"),
    ],
)
def test_bad_input_exits_2(cli, arguments, message):
    code, _, err = cli(*arguments)
    assert code == 2
    assert message in err


def test_a_report_that_is_not_ours_is_left_alone(cli, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("mine")
    assert cli(*SCORE, "--positive", "bad")[0] == 2
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


WIDE = pl.DataFrame({"id": np.arange(6_000), "y": np.arange(6_000) % 2})
BASELINE = {"m": pe.models.Baseline()}


@pytest.mark.parametrize(
    ("variable", "call"),
    [
        ("CLASSES", lambda: pe.evaluate(WIDE, "id", BASELINE, kind="classification")),
        ("CLASSES", lambda: pe.curves.confusion_matrix(WIDE, "id", "y")),
        ("CATEGORIES", lambda: pe.evaluate(WIDE.cast({"id": pl.String}), "y", {"m": LogisticRegression()})),
        ("GRID", lambda: pe.tune.grid(LogisticRegression(), max_iter=range(10_000), tol=range(10_000))),
        ("FOLDS", lambda: pe.evaluate(WIDE, "y", BASELINE, split=pe.split.LeaveOneOut())),
        ("SLICES", lambda: pe.evaluate(WIDE, "y", BASELINE, by="id").report("never.html")),
    ],
)
def test_limits_say_how_to_raise_them(variable, call):
    with pytest.raises(pe.InputError, match=f"POLAREVAL_MAX_{variable}"):
        call()


def test_a_limit_can_be_raised(monkeypatch):
    monkeypatch.setenv("POLAREVAL_MAX_GRID", "2001")
    assert len(pe.tune.span(0, 2000, 1)) == 2001


GRADED = pl.DataFrame(
    {"m": list("ab") * 8, "q": [0, 0, 1, 1] * 4, "task": sorted(list("wxyz") * 4), "s": [1, 0] * 7 + [0, 1]}
)
RANK = ["rank", "graded.csv", "--score", "s", "--model", "m", "--item", "q", "--out", "out"]


def test_files_are_written_although_no_one_reads_the_output(tmp_path):
    GRADED.write_csv(tmp_path / "graded.csv")
    command = [sys.executable, "-m", "polareval", *RANK, "--item", "task", "--to", "x.md"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert (tmp_path / "x.md").exists() and (tmp_path / "out/report.html").exists()


def test_a_command_s_advice_can_be_followed(cli, tmp_path):
    GRADED.write_csv(tmp_path / "graded.csv", include_header=False)
    assert "--columns" in cli(*RANK)[2]
    named = [*RANK, "--columns", "m,q,task,s", "--by", "task"]
    assert "--item q --item task" in cli(*named)[2]
    assert cli(*named, "--item", "task")[0] == 0
    assert pe.load(tmp_path / "out").summary()["rows"].to_list() == [8, 8]
    GRADED.write_csv(tmp_path / "graded.csv")
    assert "--positive a" in cli("score", "graded.csv", "--truth", "m", "--score", "s", "--threshold", "0.5")[2]


def test_a_save_leaves_no_report_of_other_results_and_keeps_the_files_modes(tmp_path):
    first, second = (pe.Results.from_predictions(GRADED, "s", column) for column in ("q", "s"))
    page = first.report(first.save(tmp_path / "out") / "report.html")
    for path in (page, tmp_path / "out/predictions.parquet"):
        path.chmod(0o600)
    assert first.report(page).stat().st_mode & 0o777 == 0o600
    second.save(tmp_path / "out")
    assert not page.exists() and (tmp_path / "out/predictions.parquet").stat().st_mode & 0o777 == 0o600


def test_a_report_on_another_drive_is_written(cli, tmp_path, monkeypatch):
    def no_path(*_):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    pe.Results.from_predictions(GRADED, "s", "q").save(tmp_path / "out")
    monkeypatch.setattr("os.path.relpath", no_path)
    assert cli("report", "out", "--to", "x.html")[0] == 0 and (tmp_path / "x.html").exists()


def test_the_workbook_names_every_feature(tmp_path):
    names = [f"a_feature_with_the_number_{i}" for i in range(3_000)]
    frame = pl.DataFrame(np.zeros((8, 3_000)), names).with_columns(y=pl.Series([0, 1] * 4))
    results = pe.evaluate(frame, "y", {"m": pe.models.Baseline()}, split=pe.split.KFold(2), checks=False)
    book = openpyxl.load_workbook(results.report(tmp_path / "x.xlsx"))
    text = " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)
    assert set(re.findall(r"a_feature\w+", text)) == set(names)
