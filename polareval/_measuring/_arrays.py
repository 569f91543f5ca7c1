"""A function on NumPy arrays, such as one of scikit-learn's metrics, as an expression."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polareval._core.labels import Label, label_from_text
from polareval._core.rows import Rows
from polareval._measuring._expression import measure
from polareval._measuring._predictions import predicted_positive
from polareval._measuring._scores import binary_score, class_scores, has_classes
from polareval.errors import InputError


def _array(values: pl.Series) -> np.ndarray:
    return values.struct.unnest().to_numpy() if values.dtype == pl.Struct else values.to_numpy(writable=True)


def _by_sorted_label(rows: Rows) -> pl.Expr:
    """A score per class, in the order in which scikit-learn expects the columns."""
    truth, score = rows["truth"], rows["score"]
    assert isinstance(score.dtype, pl.Struct)
    class_scores(rows)  # refuses a label that has no field
    names = list(score.dtype.to_schema())
    labels = {i: label for i, name in enumerate(names) if (label := label_from_text(name, truth.dtype)) is not None}
    numbered = score.expr.struct.rename_fields([str(i) for i in range(len(names))])
    return pl.struct(numbered.struct.field(str(i)) for i in sorted(labels, key=labels.__getitem__))


@dataclass(frozen=True)
class OnArrays:
    """Calls `function` once per group, so it is far slower than a native metric where groups are many."""

    name: str
    function: Callable[..., Any]
    needs: str

    def _value(self, group: pl.DataFrame) -> float | None:
        if group.is_empty():
            return None
        weights = {"sample_weight": _array(group["weight"])} if "weight" in group else {}
        try:
            value = self.function(_array(group["truth"]), _array(group["output"]), **weights)
        except (TypeError, ValueError) as error:
            if self.needs != "value" and isinstance(error, ValueError) and group["truth"].n_unique() == 1:
                return None  # a fold or a resample with one class
            raise InputError(f"metric {self.name!r} cannot be computed: {error}") from error
        if np.ndim(value):
            raise InputError(f"metric {self.name!r} returns {np.size(value)} values. Make it return one number.")
        return None if value is None else float(value)

    def _values(self, groups: pl.Series) -> pl.Series:
        return pl.Series([self._value(group.struct.unnest()) for group in groups], dtype=pl.Float64)

    def _columns(self, rows: Rows, positive: Label | None, threshold: float | None) -> tuple[pl.Expr, pl.Expr]:
        if self.needs == "label" and (positive is not None or threshold is not None):
            cut = None if threshold is None else pl.lit(threshold, pl.Float64)
            return rows.is_positive("truth", positive), predicted_positive(rows, positive, cut)
        if self.needs in ("label", "value"):
            return rows["truth"].expr, rows["prediction"].expr
        if has_classes(rows, positive):
            return rows["truth"].expr, _by_sorted_label(rows)
        binary = binary_score(rows, positive)
        return binary.actual, rows.probability(binary.score) if self.needs == "probability" else binary.score.number()

    def __call__(
        self,
        truth: pl.Expr,
        prediction: pl.Expr,
        *,
        positive: Label | None = None,
        threshold: float | None = None,
        weight: pl.Expr | None = None,
    ) -> pl.Expr:
        if weight is not None:
            parameters = inspect.signature(self.function).parameters.values()
            if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
                raise InputError(
                    f"metric {self.name!r} would ignore the weights. Give its function a sample_weight= argument."
                )

        def formula(rows: Rows) -> pl.Expr:
            actual, output = self._columns(rows, positive, threshold)
            weights = [] if rows.weight is None else [rows.weight.alias("weight")]
            group = pl.struct(*weights, truth=actual, output=output)
            group = group if rows.keep is None else group.filter(rows.keep)
            return group.implode().map_batches(self._values, pl.Float64, is_elementwise=True)

        role = "prediction" if self.needs in ("label", "value") else "score"
        return measure(self.name, formula, "raise", truth=truth, **{role: prediction}, weight=weight)
