import polars as pl
import pytest

from polareval import charts
from tests.charts.test_charts import NAMES, data_of, drawn

BOUNDS = {"lower": pl.col("estimate") - 0.05, "upper": pl.col("estimate") + 0.05}


def slices(names):
    return pl.DataFrame({"slice": names}).with_columns(
        rows=1200, loss=0.9, rest=0.4, lower=0.3, upper=0.7, p_adjusted=0.01
    )


def importances(features, models=("a", "b")):
    rows = [(m, f, i / len(features) / (j + 1)) for j, m in enumerate(models) for i, f in enumerate(features)]
    return pl.DataFrame(rows, ["model", "feature", "estimate"], orient="row").with_columns(**BOUNDS)


def curve(models, metrics):
    rows = [
        (model, share, 900 * share, metric, 0.6 + share**0.3 / 5 - i / 9, 1 - share / 10 - i / 9)
        for i, model in enumerate(models)
        for share in (0.1, 0.5, 1.0)
        for metric in metrics
    ]
    columns = ["model", "share", "train_rows", "metric", "estimate", "train_estimate"]
    return pl.DataFrame(rows, columns, orient="row").with_columns(**BOUNDS)


def test_any_name_is_drawn_as_that_text():
    for chart in (
        charts.weak_slices(slices(NAMES)),
        charts.importance(importances(NAMES)),
        charts.learning_curve(curve(NAMES, ["auc", "brier"])),
    ):
        assert set(NAMES) <= drawn(chart)[1]


def test_slices_show_their_excess_or_that_there_is_none():
    assert data_of(charts.weak_slices(slices(["a"])))["excess"].item() == pytest.approx(0.5)
    assert "No weak slice was confirmed." in drawn(charts.weak_slices(slices(["a"]).clear()))[1]


def test_of_many_features_the_most_important_are_drawn():
    chart = charts.importance(importances([f"x{i}" for i in range(3000)]), limit=3)
    assert data_of(chart)["feature"].unique(maintain_order=True).to_list() == ["x2999", "x2998", "x2997"]
    assert "Feature (top 3 of 3,000)" in drawn(chart)[1]


def test_each_model_has_a_dashed_line_for_its_training_rows():
    marks, _ = drawn(charts.learning_curve(curve("ab", ["auc"])))
    assert sum(mark.get("stroke-dasharray") == "4,3" for mark in marks) == 2
