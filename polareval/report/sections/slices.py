"""Where the winner is weakest: among the slices that the run named, and those that a search found."""

from dataclasses import replace
from statistics import NormalDist
from typing import Any

import altair as alt
import polars as pl

from polareval import charts
from polareval._core.columns import col, values_of
from polareval._core.options import listing, quoted, spoken
from polareval._display import alike, written
from polareval._drawing import GREY, RowAxis, base, layered, numbers_axis, once, tip
from polareval.metrics import Metric
from polareval.report._standings import counted, direction, in_order
from polareval.report._tables import Cell, Table, estimates, p_values, per_model
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section

_DRAWN = 15  # slices; a table of more starts folded
_RIVALS = 3  # that fit beside the winner; more get tables of their own
_FEW = 10  # rows, under which a slice is not ranked among the others


def labels_of(values: pl.Series) -> pl.Series:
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


def by_slice(view: View, name: str, metric: Metric) -> pl.DataFrame:
    """The summary with the column `slice`. It stands apart from the estimates, which may have a column of its name."""
    table = view.results.summary(name, metrics=metric)
    return table[:, 1:].with_columns(slice=values_of(table, table.columns[0]))


def _every_model(view: View, table: pl.DataFrame, order: pl.DataFrame, metric: Metric) -> list[Table]:
    """Each model's score and rank in each slice."""
    rank = (pl.col("estimate") * metric.sign).round_sig_figs(12).rank("min", descending=True).over("slice")
    table, models, columns = table.with_columns(rank=rank), view.standings.models, []
    for label, value in order.select("label", "slice").sort("slice", nulls_last=True).rows():
        own = in_order(table.filter(pl.col("slice").eq_missing(pl.lit(value, table["slice"].dtype))), models)
        texts = written(own["estimate"].to_list(), view.results.decimals(metric))
        columns.append(
            (
                label,
                [
                    Cell(text, value, f"({place})" if place else "")
                    for text, value, place in zip(texts, own["estimate"], own["rank"], strict=True)
                ],
            )
        )
    tables = per_model(
        models, columns, f"Every model's {metric.title}, and its rank in brackets", view.standings.top_places, 6
    )
    return (
        [replace(own, fold=f"Every model on {own.columns[1]} to {own.columns[-1]}") for own in tables]
        if len(tables) > 1
        else tables
    )


def _ranked(view: View, name: str, table: pl.DataFrame, metric: Metric, models: list[str]) -> pl.DataFrame:
    """The winner's summary with `label, few, one_class, positives`, weakest first, and each rival's estimate under its number."""
    own = table.filter(model=models[0])
    for place, rival in enumerate(models[1:], 1):
        theirs = table.filter(model=rival).select("slice", pl.col("estimate").alias(str(place)))
        own = own.join(theirs, "slice", "left", nulls_equal=True, maintain_order="left")
    own = own.with_columns(
        *_classes_in(view, name, own["slice"]), label=labels_of(own["slice"]), few=pl.col("rows") < _FEW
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


def _found(table: pl.DataFrame, name: str, metric: Metric, whole: pl.DataFrame, unit: str, decimals: int) -> str:
    winner, judged, overall = (
        spoken(whole["model"].item()),
        table.filter(~pl.col("few")).drop_nulls("estimate"),
        whole["estimate"].item(),
    )
    if judged.is_empty():
        return f"No slice has both {_FEW} {unit}s and a value of {metric.title}, so none is named the weakest."
    if len(judged) > 1 and judged["estimate"].n_unique() == 1:
        return (
            f"No slice is the weakest: {winner} has the same {metric.title} on all {len(judged):,} that can be judged."
        )
    # A slice's interval is widened for the number of slices, since one of many lies apart by chance.
    stretch = NormalDist().inv_cdf(1 - 0.025 / len(judged)) / NormalDist().inv_cdf(0.975)
    best_case = pl.col("estimate") + stretch * (pl.col("upper" if metric.sign > 0 else "lower") - pl.col("estimate"))
    weaker = judged.clear() if overall is None else judged.filter((best_case - overall) * metric.sign < 0)
    row = (weaker if len(weaker) else judged).row(0, named=True)
    own, everywhere = written([row["estimate"], overall], decimals)
    figures = f"its {metric.title} is {own} there" + ("" if overall is None else f", against {everywhere} overall")
    if weaker.is_empty():
        return f"{winner} is not clearly weaker for any {name}. It does worst where {name} is {quoted(row['label'])}, but that could be chance: {figures}."
    others = (
        f" It is also clearly weaker for {listing(weaker['label'][1:], 3)}."
        if len(weaker) > 1
        else " The other differences could be chance." * (len(judged) > 2)
    )
    return f"{winner} is clearly weaker where {name} is {quoted(row['label'])}: {figures}.{others}"


def _by(view: View, name: str, metric: Metric) -> Section:
    everyone, unit, decimals = view.standings.models, view.record.problem.unit, view.results.decimals(metric)
    models = view.leaders if len(everyone) <= 1 + _RIVALS else view.leaders[:1]
    table = _ranked(view, name, sliced := by_slice(view, name, metric), metric, models)
    whole = view.results.summary(metrics=metric).filter(model=models[0]).select("model", "estimate", "lower", "upper")
    text = f"A slice is the {unit}s that share one value of {name}. The weakest comes first; {direction(metric)}."
    if table["few"].any():
        text += f" Slices of under {_FEW} {unit}s say little, and come after the others."
    if lacking := table["estimate"].null_count():
        text += f" Last, and not drawn, {'is' if lacking == 1 else 'are'} {counted(lacking, 'slice')} on which it is undefined."
    figures, scored = [], table.drop_nulls("estimate")
    if len(scored):
        which = f"the {_DRAWN} weakest of {len(table):,} slices" if len(scored) > _DRAWN else "each slice"
        chart = _chart(scored.head(_DRAWN), metric, whole["estimate"].item(), unit)
        figures = [Figure(f"{models[0]} on {which}; the dashed line is overall", chart, True)]
    sides = [table.select("estimate", "lower", "upper")]
    sides += [table.select(estimate=str(place), lower=None, upper=None) for place in range(1, len(models))]
    labels = table["label"].to_list()
    if table["slice"].dtype.is_numeric():  # so that they sort as numbers
        labels = list(map(Cell, labels, table["slice"].cast(pl.Float64).fill_nan(None)))
    titles, columns = [name, f"{unit.capitalize()}s"], [labels, table["rows"]]
    if table["positives"].count():
        titles, columns = (
            [*titles, f"Of them {view.words['positives'].replace('rows', '').strip()}"],
            [*columns, table["positives"]],
        )
    titles, columns = [*titles, *models], [*columns, *(estimates(side, decimals=decimals) for side in sides)]
    if ((notes := _notes(table, unit)) != "").any():
        titles, columns = [*titles, "Note"], [*columns, notes]
    fold = f"All {len(table):,} slices, as a table to sort" if len(table) > _DRAWN else None
    tables = [Table(titles, list(zip(*columns, strict=True)), fold, f"{metric.title} by {name}")]
    if len(everyone) > len(models) or (len(everyone) > 1 and not view.record.problem.has_truth):
        tables += _every_model(view, sliced, table, metric)
    return Section(f"Slices by {name}", text, figures, tables, found=_found(table, name, metric, whole, unit, decimals))


def slices(view: View) -> list[Section]:
    problem = view.record.problem
    if not (names := [name for name in view.record.facts.by if name != getattr(problem, "step", None)]):
        return [Section.left_out("Slices", "To see each region or month by itself, name its column in by= (--by).")]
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
        "Kinds of row on which the errors are large; the loss measures their size. They were found on one half of the rows, and are "
        "measured and confirmed on the other."
    )
    if table.is_empty():
        return Section.one_line(title, "A search confirmed none. With few rows, that does not rule one out.")
    table = table.with_columns(excess=pl.col("loss") - pl.col("rest"))
    losses = estimates(
        pl.concat([table.head(1).select(estimate=side, lower=None, upper=None) for side in ("loss", "rest")])
    )
    found = (
        f"{spoken(view.leaders[0])} errs most clearly where {table['slice'][0]}, with a loss of {losses[0].text} against "
        f"{losses[1].text} on the other rows."
        + f" {len(table) - 1:,} more such slices were confirmed."
        * (len(table) > 1)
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
