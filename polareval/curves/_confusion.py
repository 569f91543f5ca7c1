"""Tables of predicted labels against true ones, for any number of classes."""

from collections.abc import Collection

import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, Columns, is_text
from polareval._core.frames import By, Frame, checked_select, like, rows_of, to_polars
from polareval._core.guards import VALUES, Check, passes
from polareval._core.rows import Missing
from polareval._measuring import comparable, formula_of
from polareval._thresholds import filled
from polareval.curves._typing import curve
from polareval.metrics import get


def _matrix(
    frame: Frame,
    truth: Column,
    prediction: Column,
    by: Columns,
    weight: Column | None,
    missing: Missing,
    results: Collection[str],
) -> tuple[pl.LazyFrame, By]:
    frame = to_polars(frame)
    rows = rows_of(frame, missing, {"truth": truth, "prediction": prediction, "weight": weight})
    groups = By(frame, by, results)
    actual, predicted, _ = comparable(rows)
    mass = pl.lit(1, pl.Int64) if rows.weight is None else rows.weight
    cells = (
        checked_select(frame.lazy(), rows, *groups.exprs, truth=actual, prediction=predicted, count=mass)
        .group_by(*groups.keys, "truth", "prediction")
        .agg(pl.col("count").sum())
    )
    limit = limits.CLASSES
    too_many = Check(
        pl.len() > limit.value,
        f"{rows['truth']} and {rows['prediction']} hold {VALUES} classes, over the limit of {limit.value:,}. "
        "For a continuous target use the regression metrics. "
        f"To raise the limit, set the environment variable {limit.variable}.",
        (pl.len(),),
    )
    classes = cells.select(pl.col("truth").append(pl.col("prediction")).unique()).filter(passes([too_many]))
    pairs = classes.join(classes.rename({"truth": "prediction"}), how="cross")
    matrix = filled(cells, groups.keys, pairs, ["truth", "prediction"]).with_columns(pl.col("count").fill_null(0))
    return _in_class_order(matrix, groups, rows["truth"].dtype), groups


def _in_class_order(matrix: pl.LazyFrame, groups: By, dtype: pl.DataType) -> pl.LazyFrame:
    order = [pl.col("truth"), pl.col("prediction")]
    if isinstance(dtype, pl.Enum) and is_text(matrix.collect_schema()["truth"]):
        order = [step for label in order for step in (label.cast(dtype, strict=False), label)]
    return matrix.sort(*groups.keys, *order, nulls_last=True)


@curve
def confusion_matrix(
    frame: Frame,
    truth: Column,
    prediction: Column,
    *,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """How often each true class is predicted as each class.

    Arguments:
        prediction: The column of predicted labels.
        missing: `"raise"` refuses a null or NaN in truth, prediction or weight. `"drop"` leaves those rows out.

    Returns:
        The columns `truth, prediction, count`, for every pair of the classes that occur anywhere in the frame, zeros
            included, in class order. `count` is Int64, or a Float64 sum of weights.

    Examples:
        >>> import polareval as pe
        >>> pets = pl.DataFrame({"pet": ["cat", "cat", "cat", "dog"], "guess": ["cat", "cat", "dog", "dog"]})
        >>> pe.curves.confusion_matrix(pets, "pet", "guess")
        shape: (4, 3)
        ┌───────┬────────────┬───────┐
        │ truth ┆ prediction ┆ count │
        │ ---   ┆ ---        ┆ ---   │
        │ str   ┆ str        ┆ i64   │
        ╞═══════╪════════════╪═══════╡
        │ cat   ┆ cat        ┆ 2     │
        │ cat   ┆ dog        ┆ 1     │
        │ dog   ┆ cat        ┆ 0     │
        │ dog   ┆ dog        ┆ 1     │
        └───────┴────────────┴───────┘
    """
    matrix, groups = _matrix(frame, truth, prediction, by, weight, missing, ("truth", "prediction", "count"))
    return like(frame, groups.restore(matrix))


@curve
def per_class(
    frame: Frame,
    truth: Column,
    prediction: Column,
    *,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """How well each class is predicted, taken against the rest.

    Arguments:
        prediction: The column of predicted labels.
        missing: `"raise"` refuses a null or NaN in truth, prediction or weight. `"drop"` leaves those rows out.

    Returns:
        The columns `class, precision, recall, f_score, support`, for each class that occurs in a group's truth or
            prediction. `support` is the class's true rows, or their weight. `precision` is null for a class that is
            never predicted, and `recall` for one that is never true.

    Examples:
        >>> import polareval as pe
        >>> pets = pl.DataFrame({"pet": ["cat", "cat", "dog", "fox"], "guess": ["cat", "dog", "dog", "cat"]})
        >>> pe.curves.per_class(pets, "pet", "guess")
        shape: (3, 5)
        ┌───────┬───────────┬────────┬──────────┬─────────┐
        │ class ┆ precision ┆ recall ┆ f_score  ┆ support │
        │ ---   ┆ ---       ┆ ---    ┆ ---      ┆ ---     │
        │ str   ┆ f64       ┆ f64    ┆ f64      ┆ i64     │
        ╞═══════╪═══════════╪════════╪══════════╪═════════╡
        │ cat   ┆ 0.5       ┆ 0.5    ┆ 0.5      ┆ 2       │
        │ dog   ┆ 0.5       ┆ 1.0    ┆ 0.666667 ┆ 1       │
        │ fox   ┆ null      ┆ 0.0    ┆ 0.0      ┆ 1       │
        └───────┴───────────┴────────┴──────────┴─────────┘
    """
    results = ("class", "precision", "recall", "f_score", "support")
    matrix, groups = _matrix(frame, truth, prediction, by, weight, missing, results)
    hit, count = pl.col("truth") == pl.col("prediction"), pl.col("count")
    misses = pl.when(hit).then(0).otherwise(count).sum()
    table = (
        matrix.with_columns(fn=misses.over(*groups.keys, "truth"), fp=misses.over(*groups.keys, "prediction"))
        .filter(hit, count + pl.col("fn") + pl.col("fp") > 0)
        .rename({"truth": "class", "count": "tp"})
        .with_columns(
            precision=formula_of(get("precision")),
            recall=formula_of(get("recall")),
            f_score=formula_of(get("f_score")),
            support=pl.col("tp") + pl.col("fn"),
        )
    )
    return like(frame, groups.restore(table))
