"""Where the winner's predictions are wrong: class by class, or by the size of its errors."""

from itertools import pairwise
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polareval import charts, curves
from polareval._core.columns import ratio
from polareval._core.options import quoted, spoken
from polareval._diagnosis import suspects_of
from polareval._display import alike, decimals_for, percent, written
from polareval._drawing import GREY, base, layered, numbers_axis, tip
from polareval.report._standings import counted
from polareval.report._tables import Cell, Table, percents
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section

_MATRIX_CLASSES = 40
_LISTED = 20  # classes, confusions and suspect labels
_POINTS, _EXTREMES = 1_400, 25


def _per_class(matrix: pl.DataFrame) -> pl.DataFrame:
    """`class, support, recall, precision, f_score`, from the cells that have rows."""
    hits = pl.col("count").filter(pl.col("truth") == pl.col("prediction")).sum()
    table = matrix.group_by(pl.col("truth").alias("class")).agg(support=pl.sum("count"), hits=hits).sort("class")
    called = matrix.group_by(pl.col("prediction").alias("class")).agg(called=pl.sum("count"))
    return table.join(called, on="class", how="left", maintain_order="left").with_columns(
        recall=pl.col("hits") / pl.col("support"),
        precision=ratio(pl.col("hits"), pl.col("called")),
        f_score=2 * pl.col("hits") / (pl.col("support") + pl.col("called").fill_null(0)),
    )


def _confusions(matrix: pl.DataFrame, weighted: bool) -> Table:
    shares = matrix.with_columns(share=pl.col("count") / pl.sum("count").over("truth"))
    worst = (
        shares.filter(pl.col("truth") != pl.col("prediction"))
        .sort("count", descending=True, maintain_order=True)
        .head(_LISTED)
    )
    columns: dict[str, pl.Series | list[Cell]] = {
        "Class": worst["truth"].cast(pl.String),
        "Taken for": worst["prediction"].cast(pl.String),
        "Weight" if weighted else "Rows": worst["count"] if weighted else worst["count"].round().cast(pl.Int64),
        "Share of the class": percents(worst["share"]),
    }
    return Table.by_column(columns)


def suspect_labels(view: View) -> Section:
    title, winner = "Suspect labels", view.leaders[0]
    if winner not in view.confidences or winner in view.record.failed:
        return Section.left_out(title, view.why_no_probabilities)
    if (table := suspects_of(view.results, winner)).is_empty():
        return Section.one_line(title, "No label looks wrong.")
    found = f"{spoken(winner)} is confident of another class than the label on {counted(len(table), 'row')}."
    text = "Either the label or the model is wrong there, so look at those rows. They are numbered from 0, as in the input."
    if len(table) > _LISTED:
        text += f" These are the {_LISTED} most suspect; Results.suspect_labels has all."
    table = table.head(_LISTED)
    columns: dict[str, pl.Series | list[Cell]] = {"Row": table["row"], "Label": table["truth"].cast(pl.String)}
    columns |= {"Likelier class": table["suggested"].cast(pl.String), "Its probability": percents(table["confidence"])}
    return Section(title, text, tables=[Table.by_column(columns)], found=found)


def classes(view: View) -> Section:
    problem, winner = view.record.problem, view.leaders[0]
    if view.record.facts.needs_threshold:
        return Section.left_out("Classes", "The run had no threshold, so no class was predicted. Pass threshold=.")
    if view.record.counts is None:
        rows, weight = view.rows(winner, "truth", "prediction").lazy(), view.weight
    elif problem.positive is not None:
        return Section.left_out("Classes", "The predictions were streamed. The threshold's matrix has their counts.")
    elif not view.record.has_predictions:
        return Section.left_out("Classes", "The predictions were not saved.")
    else:
        rows, weight = view.record.predictions_of(winner), "weight" if problem.weighted else None
    mass = pl.len().cast(pl.Int64) if weight is None else pl.col(weight).sum()
    matrix = rows.group_by("truth", "prediction").agg(count=mass).sort("truth", "prediction").collect()
    if problem.positive is not None and len(problem.fields) > 2:
        label = pl.col("truth", "prediction")
        sides = pl.when(label == problem.positive).then(label.cast(pl.String)).otherwise(pl.lit("(others)"))
        matrix = matrix.with_columns(sides).group_by("truth", "prediction").sum()
    table = _per_class(matrix)
    table = table.sort("recall", nulls_last=True, maintain_order=True).filter(pl.col("support") > 0)
    table = table if problem.weighted else table.with_columns(pl.col("support").round().cast(pl.Int64))
    weakest, recall = table.select("class", "recall").row(0)
    misses = matrix.filter(pl.col("truth") == weakest, pl.col("prediction") != weakest, pl.col("count") > 0)
    found = f"{spoken(winner)} gets every test row right."
    if len(misses):
        other = misses.sort("count", descending=True, maintain_order=True)["prediction"][0]
        found = f"{spoken(winner)} does worst where {problem.target} is {quoted(weakest)}: it gets {percent(recall)} of those rows right{view.by_weight}"
        found += f", and most often takes the rest for {quoted(other)}." if len(table) > 2 else "."
    text = (
        "Weakest class first. Recall is the share of a class that is found, and "
        "precision the share of the predictions of it that are right."
    )
    if problem.positive is not None and not view.only_labels and len(set(view.cuts[winner].thresholds)) > 1:
        text += " Here each round of testing uses its own threshold, so the figures differ a little from those under Threshold."
    figures, tables = [], []
    has_matrix = problem.positive is not None and not view.only_labels  # beside the threshold
    if len(table) <= _MATRIX_CLASSES and not has_matrix:
        caption = "Confusion matrix; right is on the diagonal, and a stronger colour is more of the true class"
        whole = curves.confusion_matrix(matrix, "truth", "prediction", weight="count")
        whole = whole if problem.weighted else whole.with_columns(pl.col("count").round().cast(pl.Int64))
        figures = [Figure(caption, charts.confusion_matrix(whole), len(table) > 4)]
    elif not has_matrix:
        text += f" Of the {len(table):,} classes the {_LISTED} weakest are shown, and the commonest confusions."
        table, tables = table.head(_LISTED), [_confusions(matrix, problem.weighted)]
    columns: dict[str, pl.Series | list[Cell]] = {
        "Class": table["class"].cast(pl.String),
        "Weight" if problem.weighted else "Rows": table["support"],
    }
    for name, title in (("recall", "Recall"), ("precision", "Precision"), ("f_score", "F-score")):
        columns[title] = list(map(Cell, written(table[name].to_list(), 3), table[name]))
    return Section("Classes", text + view.uncorrected, figures, [Table.by_column(columns), *tables], found=found)


def _scatter(sample: pl.DataFrame, y: str, title: str, exact: str) -> alt.LayerChart:
    """`y` over the prediction, with a dashed line along the column `exact`."""
    x = alt.X("prediction:Q", title="Prediction", scale=alt.Scale(zero=False), axis=numbers_axis(sample["prediction"]))
    scale, axis = alt.Scale(zero=False), numbers_axis(sample[y])
    points = alt.Chart().mark_circle(size=22, opacity=0.45, color="#0072B2")
    points = points.encode(x, alt.Y(f"{y}:Q", title=title, scale=scale, axis=axis), tooltip=[tip("prediction"), tip(y)])
    line = alt.Chart().transform_calculate(exact=exact).mark_line(color=GREY, strokeDash=[4, 4])
    return layered(base(sample.select("prediction", y)), line.encode(x, alt.Y("exact:Q", title=title)), points)


def _by_range(rows: pl.DataFrame, weight: pl.Expr) -> pl.DataFrame:
    """`range, rows, lean, size` between round values of the truth. The ends get ranges of their own, since errors gather there."""
    truth, error = rows["truth"], pl.col("error")
    cuts = pl.Series(
        [truth.quantile(share, "lower") for share in (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)[: 5 + (len(rows) >= 500)]]
    )
    step = 10.0 ** np.floor(np.log10(cuts.diff().filter(cuts.diff() > 0).min() or truth.std() or 1))  # type: ignore[arg-type]
    edges = ((cuts / step).round() * step).unique().sort()
    texts = written(edges.to_list(), max(0, -round(np.log10(step))))
    names = [f"up to {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]
    means = {"lean": error.dot(weight) / weight.sum(), "size": error.abs().dot(weight) / weight.sum()}
    table = (
        rows.group_by(range=pl.lit(edges).search_sorted(pl.col("truth"), "left"))
        .agg(rows=pl.len(), **means)
        .sort("range")
    )
    return table.with_columns(pl.lit(pl.Series(names)).gather("range").alias("range"))


def residuals(view: View) -> Section:
    problem, winner = view.record.problem, view.leaders[0]
    if view.record.counts is not None:
        return Section.left_out("Errors", "The predictions were streamed. Draw a sample from scan_predictions().")
    error, weight = pl.col("error"), problem.row_weight
    rows = view.rows(winner, "truth", "prediction").cast(pl.Float64)
    rows = rows.with_columns(error=pl.col("prediction") - pl.col("truth"))
    rows = rows.filter(weight > 0) if problem.weighted else rows
    size = error.abs()
    tenth = size.quantile(0.9, "higher")
    if problem.weighted:
        tenth = size.sort().filter(weight.sort_by(size).cum_sum() >= 0.9 * weight.sum()).first()
    sizes, ranges = rows.select(most=tenth, top=size.max()), _by_range(rows, weight)
    most, top = (alike([size], 3)[0] for size in sizes.row(0))
    decimals = decimals_for(ranges.select(pl.max("size")).item(), 3)
    worst = ranges.sort(pl.col("rows") >= 5, pl.col("lean").abs()).row(-1, named=True)
    found = (
        f"{spoken(winner)} is furthest off where {problem.target} is {worst['range']}: on average it predicts {written([abs(worst['lean'])], decimals)[0]} too "
        f"{'low' if worst['lean'] < 0 else 'high'} there. Over all, nine rows in ten are within {most} of the truth{view.by_weight}, and the worst is off by {top}."
    )
    if sizes["top"].item() == 0:
        found = f"{spoken(winner)} predicts every test row exactly."
    numbered = rows.with_row_index("place")
    extremes = (numbered.top_k(_EXTREMES, by=name, reverse=low) for name in ("error", "truth") for low in (False, True))
    sample = pl.concat([numbered.gather_every(len(rows) // _POINTS + 1), *extremes]).unique("place").sort("place")
    drawn = (
        "Each dot is a test row."
        if len(sample) == len(rows)
        else f"The dots are {len(sample):,} of the {len(rows):,} test rows, with the worst errors among them."
    )
    text = f"{drawn} On the dashed line a prediction is exact. Every model falls somewhat short of the highest and lowest true values."
    columns: dict[str, Any] = {problem.target: ranges["range"], "Rows ": ranges["rows"]}
    columns |= {
        title: list(map(Cell, written(ranges[name].to_list(), decimals), ranges[name]))
        for name, title in (("lean", "Prediction less truth, on average"), ("size", "Average size of an error"))
    }
    figures = [
        Figure("Truth against prediction", _scatter(sample, "truth", "Truth", "datum.prediction")),
        Figure("Errors; above the line is too high", _scatter(sample, "error", "Prediction less truth", "0")),
    ]
    return Section(
        "Errors",
        text,
        figures,
        [Table.by_column(columns, caption="Errors by the true value; a minus means too low")],
        found=found,
    )
