from pathlib import Path

import polars as pl
import pytest

import polareval as pe
from tests.learners import scored_rows

SPECS = sorted((Path(__file__).parents[2] / "specs").glob("*.toml"))
SPEC = """
[data]
path = "rows.csv"
target = "y"
drop = ["id"]

[split]
k = 3

[models.m]
learner = "sklearn.naive_bayes.GaussianNB"
"""


@pytest.fixture
def run_spec(cli, tmp_path):
    (tmp_path / "in").mkdir()
    scored_rows().write_csv(tmp_path / "in" / "rows.csv")

    def run(text):
        (tmp_path / "in" / "spec.toml").write_text(text, encoding="utf-8")
        return cli("run", "in/spec.toml", "--out", "out")

    return run


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_every_shipped_spec_runs_cleanly(cli, tmp_path, spec):
    code, out, err = cli("run", spec, "--out", "out")
    assert (code, err) == (0, "")
    assert "too close to call" in out or " wins" in out
    assert (tmp_path / "out" / "report.html").stat().st_size > 100_000


def test_rows_without_a_target_are_dropped_on_request(run_spec, tmp_path):
    rows = scored_rows().with_columns(y=pl.when(pl.int_range(pl.len()) >= 4).then("y"))
    rows.write_csv(tmp_path / "in" / "rows.csv")
    assert run_spec(SPEC)[0] == 2
    assert run_spec(SPEC.replace("[split]", "missing = 'drop'\n[split]"))[0] == 0
    assert sorted(pe.load(tmp_path / "out").predictions["row"]) == list(range(4, len(rows)))


def test_a_spec_says_how_the_fits_run(run_spec, cli, tmp_path):
    code, _, errors = run_spec("jobs = 0\ncheckpoint = 'kept'\nprogress = true" + SPEC)
    assert code == 2
    assert "jobs=0" in errors
    code, _, errors = cli("run", "in/spec.toml", "--jobs", "1")
    assert code == 0
    assert "0/3" in errors
    assert len(list((tmp_path / "in" / "kept").iterdir())) == 3


def test_a_spec_equals_the_call(run_spec, tmp_path):
    from sklearn.naive_bayes import GaussianNB

    assert run_spec(SPEC)[0] == 0
    want = pe.evaluate(scored_rows().drop("id"), "y", {"m": GaussianNB()}, split=pe.split.KFold(3))
    assert pe.load(tmp_path / "out").scores.equals(want.scores)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("target", "traget", "in [data], the key 'traget' is not known. Did you mean 'target'?"),
        ("k = 3", "k = 3\nrepeat = 2", "Did you mean 'repeats'?"),
        ("k = 3", "scheme = 'k-fold'", "Did you mean 'kfold'?"),
        ("k = 3", "k = 'three'", "Pass a whole number"),
        ("k = 3", "k = 500", "at least 500 rows"),
        ("[data]", "positive = 1\n[data]", "It belongs under [data]"),
        ("[data]", "metrics = ['auc']\n[data]", "Did you mean 'roc_auc'?"),
        ("[data]", "[data", "is not TOML"),
        ('"y"', '"z"', "column 'z' is not in the frame"),
        ('"y"', '"region"', "positive class is unknown"),
        ('"y"', "3", "data.target = 3 cannot be used"),
        ("rows.csv", "none.csv", "none.csv"),
        ("sklearn.naive_bayes.GaussianNB", "pathlib.Path", "not a class with fit and predict"),
        ("sklearn.naive_bayes.GaussianNB", "os.getcwd", "not a class with fit and predict"),
        ("GaussianNB", "GausianNB", "Did you mean 'GaussianNB'?"),
        ("sklearn.naive_bayes", "nowhere", "cannot be imported"),
        ('NB"', 'NB"\nparams = { prior = 1 }', "Did you mean 'priors'?"),
        ('NB"', 'NB"\nparams = { priors = [1] }', "Every model failed"),
    ],
)
def test_bad_input_exits_2(run_spec, tmp_path, old, new, message):
    code, _, err = run_spec(SPEC.replace(old, new))
    assert code == 2
    assert message in err
    assert not (tmp_path / "out" / "manifest.json").exists()


@pytest.mark.parametrize("bounds", ["{ low = 0.9 }", "[0.9, inf]"])
def test_a_spec_calibrates_and_then_cuts_within_bounds(run_spec, tmp_path, bounds):
    from sklearn.naive_bayes import GaussianNB

    keys = f"calibrate = 'isotonic'\nthreshold = {{ metric = 'precision', subject_to = {{ recall = {bounds} }} }}"
    assert run_spec(SPEC.replace("k = 3", "k = 2") + keys)[0] == 0
    calibrated = pe.tune.Calibrated(GaussianNB(), method="isotonic")
    learner = pe.tune.Threshold(calibrated, metric="precision", subject_to={"recall": (0.9, None)})
    want = pe.evaluate(scored_rows().drop("id"), "y", {"m": learner}, split=pe.split.KFold(2))
    assert pe.load(tmp_path / "out").scores.equals(want.scores)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("calibrate = 'platt'", "sigmoid"),
        ("threshold = { subject_to = { recall = 0.8 } }", "Give low, high or both"),
        ("threshold = { subject_to = 'recall' }", "Give a table"),
    ],
)
def test_a_bad_calibration_or_bound_is_explained(run_spec, keys, message):
    code, _, errors = run_spec(SPEC + keys)
    assert code == 2
    assert message in errors
