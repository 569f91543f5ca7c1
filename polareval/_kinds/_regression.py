"""A number per row."""

from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polareval._core.columns import Typed
from polareval._kinds._problem import Problem
from polareval._learning import Model
from polareval.errors import InputError
from polareval.metrics import Metric, get


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(Problem):
    name = "regression"
    output = "prediction"
    sections: ClassVar[tuple[str, ...]] = ("no threshold", "no calibration", "weak slices", "errors")
    why_no_probabilities = "This does not apply to predicting a number."
    fit_metric = "r2", 0.0

    def default_metrics(self, *, ranking: bool, labels: bool) -> list[Metric]:
        return [get("rmse"), get("mae"), get("r2")]

    def example_truth(self) -> pl.Series:
        return pl.int_range(1, 101, eager=True)

    def check(self, metric: Metric) -> None:
        if metric.builtin in ("coverage", "interval_score"):
            raise InputError(
                f"metric {metric.name!r} needs each model's bounds. Use Results.from_forecasts, and name its level, as in {metric.builtin}_80."
            )
        if metric.needs != "value":
            raise InputError(
                f"metric {metric.name!r} does not fit this kind of target. Use rmse, mae, mse or r2, or drop the metric."
            )

    def from_model(self, model: Model, outputs: pl.DataFrame) -> pl.DataFrame:
        values = outputs["prediction"]
        if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
            raise InputError(f"the model's prediction is {values.dtype}, but regression needs a number per row.")
        if not values.cast(pl.Float64).is_finite().all():
            raise InputError("the model predicts an infinite value. Check its features and its options.")
        return values.cast(pl.Float64).to_frame()

    def from_scores(self, column: Typed, truth: pl.Series) -> list[pl.Expr]:
        return [column.float().alias("prediction")]

    def baseline(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        return {"prediction": (pl.col("truth") * self.row_weight).sum() / self.row_weight.sum()}

    def row_loss(self, *, of_probabilities: bool) -> pl.Expr:
        return get("mse")("truth", "prediction")

    def loss_of_rows(self, *, scores_are_probabilities: bool) -> pl.Expr:
        return (pl.col("truth") - pl.col("prediction")).abs()
