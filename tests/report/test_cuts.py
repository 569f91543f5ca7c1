"""What the report says of the thresholds behind the metrics."""

import json
from dataclasses import dataclass

import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

import polareval as pe
from polareval.experiment import findings_of
from polareval.report._cuts import cuts_of, where_cut
from tests.learners import Column, scored_rows

FRAME = scored_rows().select("y", "good", "poor")
SPLIT = pe.split.KFold(3)


def said(results):
    findings = findings_of(results)
    return where_cut(findings, cuts_of(findings.record))


@dataclass(frozen=True)
class WithAnotherThreshold(Column):
    @property
    def params(self):
        return {"threshold": 0.9}


@dataclass(frozen=True)
class Contrary(Column):
    threshold = 0.5

    def predict(self, frame):
        return super().predict(frame).with_columns(prediction=1 - pl.col("prediction"))


def test_each_model_has_its_own_sentence():
    models = {
        "plain": Column("good"),
        "selector": WithAnotherThreshold("good"),
        "fixed": FixedThresholdClassifier(LinearDiscriminantAnalysis(), threshold=0.125),
        "contrary": Contrary("good"),
    }
    assert said(pe.evaluate(FRAME, "y", models, split=SPLIT, threshold=0.3)) == (
        "fixed predicted 1 at its own threshold of 0.125. contrary predicted 1 by a rule of its own. "
        "plain and selector predicted 1 at a score of 0.3 or more."
    )


def test_scikit_learns_tuner_and_the_final_model_survive_saving(tmp_path):
    tuner = TunedThresholdClassifierCV(LinearDiscriminantAnalysis(), cv=2, thresholds=20)
    results = pe.evaluate(FRAME, "y", {"tuner": tuner}, split=SPLIT, final_test=0.2)
    best, cuts = (
        results.final.model.estimator.best_threshold_,
        results.fits["params"].str.json_path_match("$.threshold"),
    )
    text = said(loaded := pe.load(results.save(tmp_path)))
    assert loaded.final.threshold == best
    assert f"between {cuts.cast(float).min():.3f}".rstrip("0") in text
    assert text.endswith("over 3 rounds of testing.")

    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["final_threshold"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert said(pe.load(tmp_path)).endswith("These results do not hold the final model's threshold.")


@pytest.mark.parametrize(
    ("options", "words"), [({}, "The run had no threshold"), ({"threshold": 612.5}, "at a score of 612.5 or more")]
)
def test_points_made_elsewhere(options, words):
    assert words in said(pe.Results.from_predictions(FRAME, "y", {"points": pl.col("good") * 900}, **options))
