"""One positive class against the rest: a score per row, cut at a threshold."""

from dataclasses import dataclass

import polars as pl

from polareval._core.columns import Typed
from polareval._core.labels import label_text
from polareval._core.options import quoted
from polareval._core.rows import Rows
from polareval._kinds._classification import Classification
from polareval._learning import Classes, Model, own_threshold_of, predicted_labels
from polareval._measuring import binary_score, reaches
from polareval.errors import InputError
from polareval.metrics import Metric, get


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoClasses(Classification):
    name = "two classes"
    output = "score"
    sections = ("threshold", "calibration", "weak slices", "classes")
    counted = ("accuracy", "recall", "specificity")

    @property
    def class_of_row(self) -> pl.Expr:
        return pl.col("truth") == self.positive

    def described(self) -> list[tuple[str, str]]:
        return [*super().described(), ("Positive class", quoted(self.positive))]

    def default_metrics(self, *, ranking: bool, labels: bool) -> list[Metric]:
        names = ["roc_auc", "average_precision"] * ranking + ["balanced_accuracy", "accuracy", "f_score"] * labels
        return list(map(get, names))

    def check(self, metric: Metric) -> None:
        one_against_rest = self.reads(metric) == "score" or len(self.classes) > 2
        if one_against_rest and metric.options.get("positive", self.positive) != self.positive:
            raise InputError(f"metric {metric.name!r} names another positive class than {self.positive!r}. Use one.")
        super().check(metric)

    def from_model(self, model: Model, outputs: pl.DataFrame) -> pl.DataFrame:
        shares = self.shares_of(model, outputs)
        if own_threshold_of(model) is None:
            prediction = Classes(self.classes, self.positive, self.threshold).chosen(shares)
        else:
            prediction = predicted_labels(outputs, self.classes)
        return pl.DataFrame([prediction, shares[self.fields.index(label_text(self.positive))].alias("score")])

    def from_scores(self, column: Typed, truth: pl.Series) -> list[pl.Expr]:
        """Below the threshold a row gets the other label, or the commonest of several."""
        rows = Rows({"truth": Typed(pl.col("truth"), truth.dtype, "truth", self.target), "score": column}, "raise")
        score, others = binary_score(rows, self.positive).score, [own for own in self.classes if own != self.positive]
        if len(others) > 1:
            others.sort(key=dict(truth.alias("label").value_counts().rows()).__getitem__, reverse=True)
        positive, negative = (pl.lit(label, self.classes.dtype) for label in (self.positive, others[0]))
        prediction = pl.when(reaches(score, pl.lit(self.threshold))).then(positive).otherwise(negative)
        return [prediction.alias("prediction"), score.number().alias("score")]

    def from_labels(self, labels: pl.Expr) -> list[pl.Expr]:
        return [labels.alias("prediction"), (labels == self.positive).cast(pl.Float64).alias("score")]

    def baseline(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        shares, place = self.class_shares(rows), self.classes.to_list().index(self.positive)
        score, shares[place] = shares[place], 2.0 if shares[place] >= self.threshold else -1.0
        return {"score": pl.lit(score), "prediction": pl.lit(self.classes).get(shares.index(max(shares)))}

    def loss_of_rows(self, *, scores_are_probabilities: bool) -> pl.Expr:
        actual, score = self.class_of_row.cast(pl.Float64), pl.col("score").cast(pl.Float64)
        if scores_are_probabilities:
            return (actual - score) ** 2
        bounded = ((score - score.median().over("model")) / score.std().over("model")).tanh().fill_nan(0)
        return (actual.mean() - actual) * bounded
