"""Where the winner is weakest: among the slices that the run named, and those that a search found."""

from typing import Any

import altair as alt
import polars as pl

from polareval import charts
from polareval._core.columns import col, values_of
from polareval._core.options import quoted
from polareval._display import alike
from polareval._drawing import GREY, RowAxis, base, layered, numbers_axis, once, tip
from polareval.metrics import Metric
from polareval.report._standings import counted, direction
from polareval.report._tables import Cell, Table, estimates, p_values
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section

_DRAWN = 15  # slices; a table of more starts folded
_RIVALS = 3  # beside the winner
_FEW = 10  # rows, under which a slice is not ranked among the others


def _labels(values: pl.Series) -> pl.Series:
    """Codes are names, even where a gap in a pandas column made floats of them."""
    texts = values.cast(pl.String) if values.dtype != pl.Duration else pl.Series(map(str, values), dtype=pl.String)
    if values.dtype.is_float():
        texts = texts.str.strip_suffix(".0")
    elif values.dtype == pl.Datetime:
        texts = texts.str.replace(r"\.0+($|\+)", "$1")
    return texts.replace("", "(empty)").set(values.is_null(), "(missing)")


def _classes_in(view: View, name: str, values: pl.Series) -> pl.DataFrame:
    """Whether each slice has `one_class`, and the number of its `positives`. Neither is known of streamed rows."""
    record, truth, slices = view.record, view.record.problem.class_of_row, values.to_frame("slice")
    positives = pl.lit(None, pl.UInt32)
    if truth is None or record.counts is not None:
        return slices.with_columns(one_class=False, positives=positives).drop("slice")
    if record.problem.positive is not None:
        positives = pl.col("row").filter(truth).n_unique() if record.repeated else truth.sum()
    rows = record.tested(model=view.leaders[0]).group_by(slice=col(record.facts.renamed.get(name, name)))
    kinds = rows.agg(one_class=(truth == truth.first()).all(), positives=positives).collect()
    return slices.join(kinds, "slice", "left", nulls_equal=True, maintain_order="left").drop("slice")


def _ranked(view: View, name: str, metric: Metric, models: list[str]) -> pl.DataFrame:
    """The winner's summary with `label, few, one_class, positives`, weakest first, and each rival's estimate under its number."""
    table = view.results.summary(name, metrics=metric)
    # The slices stand apart from the estimates, which may have a column of the same name.
    table = table[:, 1:].with_columns(slice=values_of(table, table.columns[0]))
    own = table.filter(model=models[0])
    for place, rival in enumerate(models[1:], 1):
        theirs = table.filter(model=rival).select("slice", pl.col("estimate").alias(str(place)))
        own = own.join(theirs, "slice", "left", nulls_equal=True, maintain_order="left")
    own = own.with_columns(
        *_classes_in(view, name, own["slice"]), label=_labels(own["slice"]), few=pl.col("rows") < _FEW
    )
    weakness = pl.col("estimate") if metric.sign > 0 else -pl.col("estimate")
    return own.sort(weakness.is_null(), "few", weakness, -pl.col("rows"), maintain_order=True)


def _chart(drawn: pl.DataFrame, metric: Metric, overall: float | None, unit: str) -> Any:
    names = [f"{label}: {counted(rows, unit)}" for label, rows in drawn.select("label", "rows").rows()]
    table = drawn.select("estimate", "lower", "upper", name=pl.Series(names))
    rows, scale = RowAxis.of(table, "name"), alt.Scale(zero=False, padding=8, nice=False)
    axis, tips = numbers_axis(table.drop("name")), [tip("name", "slice", "N"), *map(tip, table.columns[:-1])]
    marks = alt.Chart().encode(y=rows.y(None), color=alt.ColorValue("#0072B2"), tooltip=tips)
    layers = [
        marks.mark_rule(strokeWidth=2).encode(x=alt.X("lower:Q", title=metric.title), x2=alt.X2("upper:Q")),
        marks.mark_circle(size=70, opacity=1).encode(x=alt.X("estimate:Q", title=metric.title, scale=scale, axis=axis)),
    ]
    if overall is not None:
        layers.insert(0, once().mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.XDatum(overall)))
    return layered(base(table), *layers, height=rows.step * len(table))


def _notes(table: pl.DataFrame, unit: str) -> pl.Series:
    remarks = {
        "one class only": pl.col("one_class"),
        f"under {_FEW} {unit}s": pl.col("few"),
        "no value": pl.col("estimate").is_null(),
        "no interval": pl.col("estimate").is_not_null() & pl.col("lower").is_null(),
    }
    parts = (pl.when(holds).then(pl.lit(words)) for words, holds in remarks.items())
    return table.select(pl.concat_str(parts, separator=", ", ignore_nulls=True)).to_series()


def _found(table: pl.DataFrame, name: str, metric: Metric, whole: pl.DataFrame, unit: str) -> str:
    winner, judged = whole["model"].item(), table.filter(~pl.col("few")).drop_nulls("estimate")
    if judged.is_empty():
        return f"No slice has both {_FEW} {unit}s and a value of {metric.title}, so none is named the weakest."
    if len(judged) > 1 and judged["estimate"].n_unique() == 1:
        return f"No slice is the weakest: {quoted(winner)} has the same {metric.title} on all {len(judged):,} that can be judged."
    weakest, overall = estimates(pl.concat([judged.head(1).select(whole.columns), whole]))
    found = (
        f"{quoted(winner)} is weakest where {name} is {judged['label'][0]}: {metric.title} "
        f"{f'{weakest.text} {weakest.aside}'.strip()} on {counted(judged['rows'][0], unit)}"
    )
    if (positives := judged["positives"][0]) is not None and positives < _FEW:
        found += f" ({positives} of them positive)"
    if overall.key is None:
        return f"{found}."
    worse = judged["upper"] < overall.key if metric.sign > 0 else judged["lower"] > overall.key
    found += f", against {overall.text} overall."
    if not worse.count():
        return f"{found} The slices have no intervals, so that may be chance."
    having = f" of the {worse.count()} that have one" if worse.has_nulls() else f" of {len(judged)}"
    return f"{found} Slices whose whole interval is worse than that: {int(worse.sum())}{having}."


def _by(view: View, name: str, metric: Metric) -> Section:
    models, unit = view.leaders[: 1 + _RIVALS], view.record.problem.unit
    table = _ranked(view, name, metric, models)
    whole = view.results.summary(metrics=metric).filter(model=models[0])
    whole = whole.select("model", "estimate", "lower", "upper")
    text = (
        f"{metric.title} with 95% intervals, weakest slice first; {direction(metric)}. By chance alone about one "
        "interval in 40 lies on the worse side of the overall figure."
    )
    if table["few"].any():
        text += f" Slices of under {_FEW} {unit}s say little, and come after the others."
    if lacking := table["estimate"].null_count():
        text += f" Last, and not drawn, {'is' if lacking == 1 else 'are'} {counted(lacking, 'slice')} on which it is undefined."
    if len(models) < len(view.results.models):
        text += " Results.summary(by=) has every model."
    figures, scored = [], table.drop_nulls("estimate")
    if len(scored):
        which = f"the {_DRAWN} weakest of {len(table):,} slices" if len(scored) > _DRAWN else "each slice"
        chart = _chart(scored.head(_DRAWN), metric, whole["estimate"].item(), unit)
        figures = [Figure(f"{models[0]} on {which}; the dashed line is overall", chart, True)]
    sides = [table.select("estimate", "lower", "upper")]
    sides += [table.select(estimate=str(place)) for place in range(1, len(models))]
    cells, size = estimates(pl.concat(sides, how="diagonal")), len(table)  # in one notation
    titles = [name, f"{unit.capitalize()}s", *models]
    labels = table["label"].to_list()
    if table["slice"].dtype.is_numeric():  # so that they sort as numbers
        labels = list(map(Cell, labels, table["slice"].cast(pl.Float64).fill_nan(None)))
    columns = [labels, table["rows"], *(cells[start : start + size] for start in range(0, len(cells), size))]
    if ((notes := _notes(table, unit)) != "").any():
        titles, columns = [*titles, "Note"], [*columns, notes]
    fold = f"All {size:,} slices, as a table to sort" if size > _DRAWN else None
    listed = Table(titles, list(zip(*columns, strict=True)), fold, f"{metric.title} by {name}")
    return Section(f"Slices by {name}", text, figures, [listed], found=_found(table, name, metric, whole, unit))


def slices(view: View) -> list[Section]:
    if not (names := view.record.facts.by):
        return [Section.left_out("Slices", "To see each region or month by itself, name its column in by=.")]
    if (metric := next(filter(view.results.statistics.can_measure, view.results.metrics), None)) is None:
        why = "A saved folder does not hold the code of a metric of your own. Write the report from the run itself."
        return [Section.left_out("Slices", why)]
    return [_by(view, name, metric) for name in names]


def weak_slices(view: View) -> Section:
    table, title = view.results.weak_slices, "Weak slices"
    if table is None:
        how = "To search the features for them, pass weak_slices= to report (weak_slices = true in a spec)."
        return Section.left_out(title, how)
    text = (
        "Conditions under which the winner's loss per row is high. They were found on one half of the rows, and are "
        "measured and confirmed on the other."
    )
    if table.is_empty():
        return Section(title, text, found="No weak slice was confirmed. With few rows, that does not rule one out.")
    table = table.with_columns(excess=pl.col("loss") - pl.col("rest"))
    losses = estimates(
        pl.concat([table.head(1).select(estimate=side, lower=None, upper=None) for side in ("loss", "rest")])
    )
    found = (
        f"{counted(len(table), 'weak slice')} confirmed. The clearest is {table['slice'][0]}, "
        f"with a loss of {losses[0].text} against {losses[1].text} on the other rows."
    )
    both = pl.concat([table["loss"], table["rest"]]).to_list()
    cells = list(map(Cell, alike(both), both))
    columns = {
        "Condition": [Cell(condition, code=True) for condition in table["slice"]],
        "Rows": table["rows"],
        "Loss": cells[: len(table)],
        "On other rows": cells[len(table) :],
        "Difference (95% interval)": estimates(table, "excess"),
        "Adjusted p": p_values(table["p_adjusted"]),
    }
    figure = Figure("How much higher the loss is", charts.weak_slices(table), True)
    return Section(title, text, [figure], [Table.by_column(columns, fold="Weak slices as a table")], found=found)
