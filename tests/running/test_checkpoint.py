"""A checkpoint never gives a stale fit, and does not repeat a good one without need."""

import functools
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import polareval as pe
from polareval._running._fingerprint import Reader, fingerprint
from polareval._running._job import Job
from tests.learners import Column, scored_rows

FRAME = scored_rows().select("y", "good", "poor")


def evaluate(model, **options):
    return pe.evaluate(FRAME, "y", {"m": model}, **{"split": pe.split.KFold(4), **options})


@pytest.fixture
def fits(monkeypatch):
    """The fits that are really done."""
    done, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda job, key: done.append(key) or run(job, key))
    return done


@dataclass
class FromFile:
    """Nothing in this object or its code shows which column it will use."""

    path: Path
    allowance: ClassVar[list] = []

    def fit(self, frame, task):
        if self.allowance and not self.allowance.pop(0):
            raise KeyboardInterrupt
        return Column(self.path.read_text())


def test_a_change_that_no_fingerprint_sees(tmp_path, fits):
    model, kept = FromFile(tmp_path / "column"), tmp_path / "kept"
    model.path.write_text("poor")
    evaluate(model, checkpoint=kept)
    evaluate(model, checkpoint=kept)
    assert len(fits) == 4 + 1
    model.path.write_text("good")
    with pytest.warns(pe.PolarevalWarning, match="model 'm' does not repeat a fit"):
        results = evaluate(model, checkpoint=kept)
    assert len(fits) == 4 + 1 + 4
    assert_frame_equal(results.predictions, evaluate(Column("good")).predictions)


def test_an_interruption_leaves_no_mix_of_old_and_new_fits(tmp_path):
    model, kept = FromFile(tmp_path / "column"), tmp_path / "kept"
    model.path.write_text("poor")
    evaluate(model, checkpoint=kept)
    model.path.write_text("good")
    FromFile.allowance[:] = [True, True, False]
    with pytest.warns(pe.PolarevalWarning, match="does not repeat"), pytest.raises(KeyboardInterrupt):
        evaluate(model, checkpoint=kept)
    assert_frame_equal(evaluate(model, checkpoint=kept).predictions, evaluate(Column("good")).predictions)


def test_a_learner_that_has_begun_to_fail_is_not_resumed(tmp_path):
    model = FromFile(tmp_path / "column")
    model.path.write_text("good")
    evaluate(model, checkpoint=tmp_path)
    model.path.unlink()
    with pytest.warns(pe.PolarevalWarning, match="does not repeat"), pytest.raises(FileNotFoundError):
        evaluate(model, checkpoint=tmp_path)


def test_an_edit_to_the_fitted_class(tmp_path):
    def learner(column):
        names = {"__name__": "script", "Column": Column}
        fitted = f"class Fitted:\n    def predict(self, frame): return Column({column!r}).predict(frame)"
        exec(f"{fitted}\nclass Mine:\n    def fit(self, frame, task): return Fitted()", names)
        return names["Mine"]()

    evaluate(learner("poor"), checkpoint=tmp_path)
    with pytest.warns(pe.PolarevalWarning, match="checkpoint"):
        results = evaluate(learner("good"), checkpoint=tmp_path)
    assert_frame_equal(results.predictions, evaluate(Column("good")).predictions)


def frozen(estimator, labels=FRAME["y"]):
    return FrozenEstimator(estimator.fit(FRAME.drop("y").to_numpy(), labels.to_numpy()))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_frozen_estimator_for_another(tmp_path, fits):
    evaluate(frozen(LogisticRegression(), 1 - FRAME["y"]), checkpoint=tmp_path)
    first, second = (evaluate(frozen(LogisticRegression()), checkpoint=tmp_path) for _ in range(2))
    assert len(fits) == 4 + 4 + 1
    for results in (first, second):
        assert_frame_equal(results.predictions, evaluate(frozen(LogisticRegression())).predictions)


class Unseeded:
    def fit(self, frame, task):
        return self

    def predict(self, frame):
        return Column("luck").predict(frame.with_columns(luck=np.random.default_rng().random(len(frame))))


def test_a_learner_that_is_not_deterministic_is_fitted_afresh(tmp_path, fits):
    evaluate(Unseeded(), checkpoint=tmp_path)
    with pytest.warns(pe.PolarevalWarning, match="without a seed"):
        evaluate(Unseeded(), checkpoint=tmp_path)
    assert len(fits) == 8


def library_models():
    from imblearn.ensemble import BalancedBaggingClassifier
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    spreads = [stats.loguniform(1e-9, 1e-3), stats.randint(1, 3), stats.rv_discrete(values=([1, 2], [0.5, 0.5]))]
    return [
        *(RandomizedSearchCV(GaussianNB(), {"var_smoothing": s}, n_iter=1, cv=KFold(2)) for s in spreads),
        make_pipeline(FunctionTransformer(np.log1p), SelectKBest(f_classif, k=1), GaussianNB()),
        make_pipeline(FunctionTransformer(functools.partial(np.round, decimals=2)), GaussianNB()),
        RandomForestClassifier(2, random_state=np.random.RandomState(0)),
        LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=2, n_jobs=1),
        BalancedBaggingClassifier(n_estimators=2),
        pe.tree.DecisionTree(max_depth=2),
        pe.tune.Tuned(pe.tree.DecisionTree(), {"max_depth": [1]}, split=pe.split.KFold(2), metric="roc_auc"),
    ]


def run_library_models(folder):
    models = {str(place): model for place, model in enumerate(library_models())}
    return pe.evaluate(FRAME, "y", models, split=pe.split.KFold(2), checkpoint=folder)


def test_library_models_resume_in_a_new_process_with_no_fit(tmp_path, fits):
    script = f"import runpy; runpy.run_path({__file__!r})['run_library_models']({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
    assert run_library_models(tmp_path).fits["error"].is_null().all()
    assert not fits


class Named(NamedTuple):
    column: str


@functools.wraps(np.sum)
def disguised(values):
    return values


@pytest.mark.parametrize(
    "part",
    [
        lambda values: values,
        disguised,
        functools.cache(disguised),
        functools.partial(disguised),
        Named("good"),
        Column("good").predict,
        pl.col("good").map_batches(disguised),
        frozen(GaussianNB()),
    ],
    ids=lambda part: type(part).__name__,
)
def test_user_code_and_fitted_state_are_found_at_any_depth(part):
    reader = Reader()
    reader.digest(make_pipeline(FunctionTransformer(kw_args={"deep": [part]}), GaussianNB()))
    assert not reader.complete


def test_what_tells_library_objects_apart():
    things = [
        stats.loguniform(1, 2),
        stats.loguniform(1, 3),
        stats.uniform(1, 2),
        stats.rv_discrete(values=([1, 2], [0.5, 0.5])),
        stats.rv_discrete(values=([1, 3], [0.5, 0.5])),
        np.log,
        np.log1p,
        np.mean,
        np.median,
        np.random.RandomState(0),
        np.random.RandomState(1),
        functools.partial(np.round, decimals=1),
        functools.partial(np.round, decimals=2),
        StandardScaler(),
        StandardScaler().set_output(transform="pandas"),
        frozen(RandomForestClassifier(2, random_state=0)),
        frozen(RandomForestClassifier(2, random_state=0), 1 - FRAME["y"]),
    ]
    assert len({fingerprint(thing) for thing in things}) == len(things)


class Noisy(Column):
    def fit(self, frame, task):
        warnings.warn("careful", FutureWarning, stacklevel=1)
        return self


def test_a_stored_warning_keeps_its_category(tmp_path):
    for _ in range(2):
        with pytest.warns(FutureWarning, match="careful"):
            evaluate(Noisy("good"), checkpoint=tmp_path)


def test_the_home_folder_and_half_written_files(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    evaluate(Column("good"), checkpoint="~/kept")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    whole = set((tmp_path / "home" / "kept").iterdir())
    min(whole).with_name(f".{min(whole).name}.00ff00ff.partial").touch()
    evaluate(Column("good"), checkpoint="~/kept")
    assert set((tmp_path / "home" / "kept").iterdir()) == whole
