import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import polareval as pe

from_predictions = pe.Results.from_predictions


def estimate(results, metric):
    return results.summary(metrics=metric)["estimate"].item()


def warned(match, *arguments, **options):
    with pytest.warns(pe.PolarevalWarning, match=match) as caught:
        results = from_predictions(*arguments, **options)
    assert results.warnings == [str(warning.message) for warning in caught]
    return results


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["dog", "cat"])])
@pytest.mark.parametrize("options", [{}, {"metrics": "accuracy"}, {"positive": "cat"}])
def test_a_predicted_label_that_truth_lacks_is_an_error_of_the_model(dtype, options, tmp_path):
    frame = pl.DataFrame({"y": ["cat", "cat", "dog", "dog"], "p": ["cat", "fox", "dog", "dog"]}).cast({"y": dtype})
    results = warned("predicts 'fox'.* 1 of 4 rows", frame, "y", "p", **options)
    loaded = pe.load(results.save(tmp_path / "saved"))
    assert estimate(results, "accuracy") == estimate(loaded, "accuracy") == 0.75
    assert loaded.predictions["prediction"].to_list() == frame["p"].to_list()


@pytest.mark.parametrize("positive", [None, "a"])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_the_report_of_loaded_results_shows_a_label_that_truth_lacks(classes, positive, tmp_path):
    truth = list(classes) * 4
    frame = pl.DataFrame({"y": truth, "p": ["fox", *truth[1:]], "q": truth[::-1]})
    results = warned("predicts 'fox'", frame, "y", ["p", "q"], positive=positive)
    assert "fox" in pe.load(results.save(tmp_path / "saved")).report(tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_whole_numbers_for_many_classes_are_labels(dtype):
    truth, predicted = [1, 1, 2, 2, 3, 3], [1, 2, 2, 2, 3, 4]
    frame = pl.DataFrame({"y": truth, "p": predicted}).cast({"p": dtype})
    results = warned("predicts 4", frame, "y", "p")
    assert estimate(results, "accuracy") == pytest.approx(sk.accuracy_score(truth, predicted))
    assert estimate(results, "f_score_macro") == pytest.approx(sk.f1_score(truth, predicted, average="macro"))
    assert estimate(results, "mcc") == pytest.approx(sk.matthews_corrcoef(truth, predicted))


def test_truth_widens_for_a_label_beyond_its_type():
    frame = pl.DataFrame({"y": pl.Series([1, 2, 3, 3], dtype=pl.UInt8), "p": [1, 2, 3, -1]})
    assert estimate(warned("predicts -1", frame, "y", "p"), "accuracy") == 0.75


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64])
def test_one_value_does_not_turn_labels_into_scores(dtype):
    frame = pl.DataFrame({"y": [1, 1, 2, 2, 3, 3], "p": [1, 1, 2, 2, 3, 4]}).cast({"p": dtype})
    with pytest.raises(pe.InputError, match=r"could be labels or scores.*cast the column to text.*threshold="):
        from_predictions(frame, "y", "p", positive=1)
    labels = warned("predicts 4", frame, "y", pl.col("p").cast(pl.String), positive=1)
    assert estimate(labels, "roc_auc") == 1
    assert estimate(from_predictions(frame, "y", "p", positive=1, threshold=2), "roc_auc") == 0


def test_ratings_stay_scores():
    truth, ratings, counts = [0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 5], [0, 0, 1, 1, 0, 2]
    frame = pl.DataFrame({"y": truth, "ratings": ratings, "counts": counts})
    rated, counted = from_predictions(frame, "y", "ratings"), warned("is read as scores", frame, "y", "counts")
    assert estimate(rated, "roc_auc") == pytest.approx(sk.roc_auc_score(truth, ratings))
    assert estimate(counted, "roc_auc") == pytest.approx(sk.roc_auc_score(truth, counts))


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        (["cat", "dog"], ["Cat", "dog"]),
        (["cat", "dog"], ["x", "y"]),
        ([0, 1], ["0.3", "1"]),
        ([0.0, 1.0], ["0.3", "1"]),
    ],
)
def test_misspelt_labels_and_scores_as_text_are_refused(truth, predicted):
    with pytest.raises(pe.InputError, match="neither numbers nor labels"):
        from_predictions(pl.DataFrame({"y": truth, "p": predicted}), "y", "p", metrics="accuracy")


def test_dropped_rows_are_counted():
    random = np.random.default_rng(0)
    scores = np.where(random.random((30, 600)) < 0.08, np.nan, random.random((30, 600)))
    frame = pl.DataFrame({"y": [0, 1] * 300, **{f"m{i}": row for i, row in enumerate(scores)}})
    lost = np.isnan(scores).any(axis=0).sum()
    results = warned(f"leaves out {lost} of 600 rows", frame, "y", frame.columns[1:], missing="drop")
    assert len(results.predictions) == 30 * (600 - lost)
