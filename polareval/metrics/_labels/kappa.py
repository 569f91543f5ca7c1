"""Cohen's kappa, for classes with and without an order."""

from typing import Literal

import polars as pl

from polareval._core.columns import Column, is_text
from polareval._core.guards import VALUES
from polareval._core.labels import Label
from polareval._core.options import check_choice
from polareval._core.rows import Missing, Rows
from polareval._measuring import Counts, OnCounts, Threshold, builtin, on_counts
from polareval._measuring.forms import confusion, per_class
from polareval.errors import InputError

Ordinal = Literal["linear", "quadratic"]


def _places(rows: Rows) -> list[pl.Expr]:
    """Where truth and prediction lie on the scale of classes. Text takes the order of the Enum beside it."""
    columns = [rows["truth"], rows["prediction"]]
    scale = next((column for column in columns if isinstance(column.dtype, pl.Enum)), None)
    if scale is None:
        for column in columns:
            if is_text(column.dtype) or column.dtype.is_temporal():
                raise InputError(
                    f"ordinal kappa needs the order of the classes, but {column} is {column.dtype}. "
                    "Cast it to pl.Enum([...]) with the classes in order, or to whole numbers."
                )
        return [column.float() for column in columns]
    places = []
    for column in columns:
        text = column.expr.cast(pl.String)
        place = text.cast(scale.dtype, strict=False).to_physical().cast(pl.Float64)
        message = f"{column} holds {VALUES}, which the Enum of {scale} lacks. Cast both to one Enum of all classes."
        rows.refuse(place.is_null() & text.is_not_null(), message, text)
        places.append(place)
    return places


def _two_classes(counts: Counts, ordinal: Ordinal | None = None) -> pl.Expr:
    """Two classes have one distance, which cancels."""
    return confusion.kappa(counts)


def _any_classes(
    rows: Rows, truth: pl.Expr, prediction: pl.Expr, dtype: pl.DataType, ordinal: Ordinal | None = None
) -> pl.Expr:
    if ordinal is None:
        return per_class.kappa(per_class.class_table(rows, truth, prediction, dtype))
    actual, predicted = _places(rows)
    table = per_class.class_table(rows, actual, predicted, pl.Float64())
    if ordinal == "linear":
        observed, by_chance = (actual - predicted).abs(), per_class.distance_by_chance(table)
    else:
        observed, by_chance = (actual - predicted) ** 2, per_class.squared_distance_by_chance(table)
    return 1 - rows.total(observed) / by_chance.replace(0.0, None)


@builtin(
    "label", (-1, 1), OnCounts(_two_classes, _any_classes, per_class.KAPPA, trials="classes"), title="Cohen's kappa"
)
def kappa(
    truth: Column,
    prediction: Column,
    *,
    ordinal: Ordinal | None = None,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """Cohen's kappa: agreement beyond chance, as a share of the most there could be.

    Arguments:
        ordinal: With `"linear"` an error counts by its distance, and with `"quadratic"` by the square of that. The
            distance is between positions in an Enum, or between whole numbers. None counts all errors alike.
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.

    Returns:
        One number per group; null when truth and prediction hold one and the same class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"grade": [1, 2, 3, 3], "guess": [1, 3, 3, 1]})
        >>> frame.select(pe.metrics.kappa("grade", "guess", ordinal="linear")).item()
        0.25
    """
    if ordinal is not None:
        check_choice("ordinal", ordinal, ("linear", "quadratic"))
    return on_counts(kappa, truth, prediction, positive, threshold, weight, missing, ordinal=ordinal)
