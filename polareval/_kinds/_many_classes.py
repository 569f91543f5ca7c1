"""Classes of which none is singled out: a score per class, of which the highest wins."""

from dataclasses import dataclass

import polars as pl

from polareval._core.columns import Typed, field_at
from polareval._core.frames import checked_select
from polareval._core.labels import implied_positive, label_from_text, unknown_positive
from polareval._core.options import listing
from polareval._core.rows import Rows
from polareval._kinds._classification import Classification, needs_positive
from polareval._learning import Classes, Model, predicted_labels
from polareval._measuring import class_scores
from polareval.errors import InputError
from polareval.metrics import Metric, get


@dataclass(frozen=True, eq=False, kw_only=True)
class ManyClasses(Classification):
    name = "many classes"
    output = "proba"
    sections = ("class curves", "confidence", "weak slices", "classes", "suspect labels")
    why_no_probabilities = "It takes probabilities that add up to 1 on each row, and rows that are held in memory."
    counted = ("accuracy",)

    @property
    def class_of_row(self) -> pl.Expr:
        return pl.col("truth")

    @property
    def _lacks_positive(self) -> bool:
        return len(self.classes) == 2 and implied_positive(self.classes) is None

    def default_metrics(self, *, ranking: bool, labels: bool) -> list[Metric]:
        if self._lacks_positive:
            raise unknown_positive(self.classes, self.target)
        return list(map(get, ["balanced_accuracy", "accuracy"] * labels + ["f_score_macro"] + ["roc_auc"] * ranking))

    def check(self, metric: Metric) -> None:
        if self._lacks_positive and metric.needs != "value" and needs_positive(metric):
            raise unknown_positive(self.classes, self.target)
        super().check(metric)

    def from_model(self, model: Model, outputs: pl.DataFrame) -> pl.DataFrame:
        proba = Classes(self.classes, None).packed(self.shares_of(model, outputs))
        return pl.DataFrame([predicted_labels(outputs, self.classes), proba])

    def from_scores(self, column: Typed, truth: pl.Series) -> list[pl.Expr]:
        rows = Rows({"truth": Typed(pl.col("truth"), truth.dtype, "truth", self.target), "score": column}, "raise")
        if not isinstance(column.dtype, pl.Struct):
            raise InputError(
                f"{column} is one number per row, but {rows['truth']} holds {listing(self.classes)}. "
                "Pass positive= with the label that it scores, or a score per class: pe.metrics.proba, or --proba."
            )
        rows.checks.clear()  # which leaves the check that every label has a field
        class_scores(rows)
        checked_select(truth.unique().to_frame("truth").lazy(), rows, pl.col("truth")).collect()
        names, dtype = list(column.dtype.to_schema()), self.classes.dtype
        labels = {label_from_text(name, dtype): i for i, name in enumerate(names)}
        if None in labels:
            raise InputError(f"{column} has the field {names[labels[None]]!r}, which is no {dtype} label. Rename it.")
        classes = Classes(pl.Series(list(labels), dtype=dtype).sort(), None)
        shares = [field_at(column.expr, column.dtype, labels[label]).cast(pl.Float64) for label in classes.labels]
        return [classes.choose(shares), classes.proba(shares)]

    def from_labels(self, labels: pl.Expr) -> list[pl.Expr]:
        shares = [(labels == label).cast(pl.Float64) for label in self.classes]
        return [labels.alias("prediction"), Classes(self.classes, None).proba(shares)]

    def baseline(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        shares = self.class_shares(rows)
        proba = pl.struct(pl.lit(share).alias(name) for name, share in zip(self.fields, shares, strict=True))
        return {"proba": proba, "prediction": pl.lit(self.classes).get(shares.index(max(shares)))}
