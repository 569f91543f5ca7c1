"""Whether one model's curve encloses another's."""

from typing import Any, Literal

import polars as pl

from polareval import curves
from polareval._core.columns import Column, Columns, Models, named, within
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.options import check_choice
from polareval._core.rows import Missing
from polareval._inference import Sample, sample_of
from polareval.compare._stored import pairs_of
from polareval.metrics import get

_TOLERANCE = 1e-10


def _heights(sample: Sample, curve: str) -> pl.DataFrame:
    """Every model's curve as a function of one `x`, at each `x` where any of them bends."""
    keys, parts = list(sample.keys), []
    options: dict[str, Any] = {
        "positive": sample.positive,
        "by": keys,
        "weight": "weight" if "weight" in sample.table else None,
    }
    for column in sample.columns:
        if curve == "roc":
            # Turned by 45 degrees, the ROC curve has no vertical stretch.
            points = curves.roc(sample.table, "truth", column, **options)
            x, y = pl.col("tpr") + pl.col("fpr"), pl.col("tpr") - pl.col("fpr")
        else:
            points = curves.pr(sample.table, "truth", column, **options).filter(pl.col("recall") > 0)
            x, y = pl.col("recall"), pl.col("precision")
        parts.append(points.select(*keys, x.round(12).alias("x"), y.alias(column)).drop_nulls("x"))
    models = pl.col(sample.columns)
    grid = pl.concat(parts, how="diagonal").group_by(*keys, "x").agg(models.first(ignore_nulls=True)).sort(*keys, "x")
    return grid.with_columns(within(models.interpolate_by("x") if curve == "roc" else models.backward_fill(), keys))


def dominates(
    frame: Frame,
    truth: Column,
    models: Models,
    *,
    curve: Literal["roc", "pr"] = "roc",
    positive: Label | None = None,
    weight: Column | None = None,
    by: Columns = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether one model's curve is nowhere below another's, so that no choice of threshold favours the other.

    This describes these rows and is not a significance test.

    Arguments:
        curve: `"roc"` for the ROC curve, or `"pr"` for the precision-recall curve.
        weight: A column of how many rows each row counts as. None counts each once.
        missing: `"raise"` refuses a null or NaN in the truth, the weight or a model's column. `"drop"` leaves such a
            row out for every model.

    Returns:
        A row per pair of models, with `a, b, verdict`. The verdict is `"a"` or `"b"` if that model's curve is nowhere
            below the other's, `"equal"`, or `"cross"`. It is null where the curves are undefined.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [0, 0, 1, 1], "new": [1, 3, 2, 4], "old": [1, 4, 2, 3]})
        >>> pe.compare.dominates(frame, "ill", ["new", "old"]).row(0)
        ('new', 'old', 'a')
    """
    check_choice("curve", curve, ("roc", "pr"))
    names, columns = zip(*named(models), strict=True)
    results = ("a", "b", "verdict")
    sample, slices = sample_of(
        frame, truth, columns, get("roc_auc"), positive=positive, by=by, missing=missing, results=results, weight=weight
    )
    heights, parts = _heights(sample, curve).lazy(), []
    for i, j, a, b in pairs_of(names).rows():
        lead = pl.col(str(i)) - pl.col(str(j))
        above, below = lead.max() > _TOLERANCE, lead.min() < -_TOLERANCE
        verdict = pl.when(above & below).then(pl.lit("cross")).when(above).then(pl.lit("a"))
        verdict = verdict.when(below).then(pl.lit("b")).when(~above).then(pl.lit("equal"))
        table = slices.aggregate(heights, verdict=verdict)
        if slices.keys:
            table = (
                sample.table.lazy()
                .select(slices.keys)
                .unique()
                .join(table, on=slices.keys, how="left", nulls_equal=True)
            )
        parts.append(table.with_columns(i=i, j=j, a=pl.lit(a), b=pl.lit(b)))
    return slices.restore(pl.concat(parts).sort(*slices.keys, "i", "j", nulls_last=True)).collect()
