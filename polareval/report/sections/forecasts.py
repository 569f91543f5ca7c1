"""A backtest: the error by step and over the cutoffs, the hardest series, the bias, and whether the bounds hold."""

from dataclasses import replace
from datetime import date

import polars as pl

from polareval import charts
from polareval._analysis import Statistics
from polareval._core.columns import col
from polareval._core.options import quoted, spoken
from polareval._display import percent, period_names, written
from polareval._kinds import Forecasts
from polareval.report._standings import Standings, direction, in_order
from polareval.report._tables import Cell, Table, estimates, per_model
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section
from polareval.report.sections.slices import by_slice, labels_of

_LINES = 5  # models in a chart
_PICTURED, _LISTED = 4, 10  # series
_POINTS = 60  # steps or cutoffs, beyond which neighbours are taken together


def _kind(view: View) -> Forecasts:
    assert isinstance(view.record.problem, Forecasts)
    return view.record.problem


def _along(view: View, name: str, title: str) -> tuple[list[str], list[str], list[Figure], list[Table]]:
    """The winner's labels and figures along a carried column, with a chart and a table of the leading models."""
    metric, models = view.standings.metric, view.leaders[:_LINES]
    values = view.record.predictions_of(models[0]).select(col(name).unique().sort()).collect().to_series()
    firsts = values.gather_every(-(-len(values) // _POINTS))
    key = pl.lit(firsts).gather(pl.lit(firsts).search_sorted(col(name), "right") - 1).alias("slice")
    table = view.results.summary(key, metrics=metric).filter(pl.col("model").is_in(models))
    names = period_names(firsts.to_list()) if isinstance(firsts[0], date) else labels_of(firsts).to_list()
    table = table.with_columns(label=pl.col("slice").replace_strict(firsts, names, return_dtype=pl.String))
    along = pl.col("slice").cast(pl.Float64) if firsts.dtype.is_numeric() and len(firsts) > 3 else pl.col("label")
    drawn = table.select(
        along.alias(title),
        "model",
        pl.lit(metric.title).alias("metric"),
        "estimate",
        lower=pl.lit(None, pl.Float64),
        upper=pl.lit(None, pl.Float64),
    )
    figure = Figure(
        f"{metric.title} by {title.lower()}; {direction(metric)}",
        charts.summary(drawn, x=title, palette=view.standings.palette, lines=True),
        True,
    )
    each = {model: estimates(table.filter(model=model), decimals=view.results.decimals(metric)) for model in models[:4]}
    labels = table.filter(model=models[0])["label"].to_list()
    listed = Table(
        [title, *each], list(zip(labels, *each.values(), strict=True)), f"{metric.title} by {title.lower()}, as a table"
    )
    return labels, [cell.text for cell in each[models[0]]], [figure], [listed]


def steps(view: View) -> Section:
    labels, figures, chart, table = _along(view, _kind(view).step, "Step")
    if len(labels) == 1:
        return Section.one_line("Steps ahead", "All forecasts look equally far ahead.")
    found = f"The {view.standings.metric.title} of {spoken(view.leaders[0])} goes from {figures[0]} at step {labels[0]} to {figures[-1]} at step {labels[-1]}."
    return Section(
        "Steps ahead",
        "A step is how many periods ahead a forecast looks. Errors usually grow with it.",
        chart,
        table,
        found=found,
    )


def cutoffs(view: View) -> Section:
    labels, figures, chart, table = _along(view, _kind(view).cutoff, "Cutoff")
    if len(labels) == 1:
        return Section.one_line(
            "Cutoffs", "All forecasts were made at one time, so nothing shows how the errors vary between dates."
        )
    keys = [(row[1].key, place) for place, row in enumerate(table[0].rows) if row[1].key is not None]
    (_, best), (_, worst) = (min(keys), max(keys))[:: -view.standings.metric.sign]
    found = f"{spoken(view.leaders[0])} did best from the cutoff {labels[best]} ({figures[best]}), and worst from {labels[worst]} ({figures[worst]})."
    text = "A cutoff is the time at which a forecast was made. Where all lines rise together, that time was hard for every model."
    if view.record.predictions.group_by(cutoff=col(_kind(view).cutoff)).len().collect()["len"].n_unique() > 1:
        text += " The cutoffs do not all cover the same series, which also moves the lines."
    return Section("Cutoffs", text, chart, table, found=found)


def _picture(view: View, name: object, caption: str) -> Figure:
    """Of the winner's forecasts for one series."""
    kind, winner = _kind(view), view.leaders[0]
    own = pl.lit(True) if kind.series is None else col(kind.series) == name
    bounds = {
        f"{winner}-{end}-{level}": f"{side}_{level}"
        for level in kind.levels
        for end, side in (("lo", "lower"), ("hi", "upper"))
    }
    time, truth = (
        ("Time", kind.target)
        if winner not in ("Time", kind.target) and kind.target != "Time"
        else ("Time ", f"{kind.target}  ")
    )
    columns = {time: col(kind.time), truth: col("truth"), "__cutoff": col(kind.cutoff), winner: col("prediction")}
    rows = view.record.predictions_of(winner).filter(own).select(**columns, **bounds).collect()
    rows, past = rows.select(col(own.name) for own in rows if not own.has_nulls()), view.record.beside.get("history")
    history = (
        None
        if past is None
        else past.filter(pl.col("series").eq_missing(name)).select(**{time: "time", truth: "truth"}).collect()
    )
    chart = charts.forecast(
        rows,
        history,
        models=[winner],
        truth=truth,
        series=None,
        time=time,
        cutoff="__cutoff",
        palette=view.standings.palette,
    )
    return Figure(caption, chart, kind.series is None)


def worst_series(view: View) -> Section:
    kind, winner, metric = _kind(view), view.leaders[0], view.standings.metric
    text = (
        "A series is one thing that is followed over time. The dark line is what happened, and the coloured ones are the forecasts."
        + " The bands are their bounds." * bool(kind.levels)
    )
    if kind.series is None or view.record.facts.split.settings["series"] == 1:
        name = (
            None if kind.series is None else view.record.predictions.select(col(kind.series).first()).collect().item()
        )
        found = f"The picture sets the forecasts of {spoken(winner)} beside what happened."
        return Section("The series", text, [_picture(view, name, kind.target)], found=found)
    alone = View(Standings(replace(view.results, statistics=Statistics(view.record.only([winner])))))
    table = by_slice(alone, kind.series, metric).drop_nulls("estimate")
    table = (
        table.sort("estimate", descending=metric.sign < 0, maintain_order=True)
        .head(_LISTED)
        .with_columns(label=pl.col("slice").cast(pl.String))
    )
    overall = view.standings.table.filter(model=winner)["estimate"].item()
    *texts, everywhere = written([*table["estimate"], overall], view.results.decimals(metric))
    figures = [
        _picture(view, name, f"{label}: {metric.title} {own}")
        for name, label, own in zip(table["slice"][:_PICTURED], table["label"], texts, strict=False)
    ]
    found = f"{spoken(winner)} does worst on the series {quoted(table['label'][0])}: its {metric.title} is {texts[0]} there, against {everywhere} overall."
    listed = Table(
        ["Series", metric.title],
        list(zip(table["label"], map(Cell, texts, table["estimate"]), strict=True)),
        f"The {len(table)} hardest series, as a table",
    )
    return Section("Hardest series", text, figures, [listed], found=found)


def bias(view: View) -> Section:
    results, winner = view.results, view.leaders[0]
    metric = results.metric("bias")
    table = in_order(results.statistics.estimates(metric), view.standings.models)
    value, lower, upper = table.filter(model=winner).select("estimate", "lower", "upper").row(0)
    lean = f"{written([abs(value)], results.decimals(metric))[0]} too {'low' if value < 0 else 'high'}"
    sure = "" if lower is None else ", which could be chance" if lower <= 0 <= upper else ", which is more than chance"
    columns = {
        "Model": table["model"],
        "Forecast less truth, on average (95% interval)": estimates(table, decimals=results.decimals(metric)),
    }
    text = "Errors that lean one way add up, as in stock that runs out or piles up. A minus means too low."
    return Section(
        "Bias", text, tables=[Table.by_column(columns)], found=f"On average {spoken(winner)} forecasts {lean}{sure}."
    )


def bounds(view: View) -> Section:
    results, winner, columns, findings = view.results, view.leaders[0], [], []
    for level in _kind(view).levels:
        metric = results.metric(f"coverage_{level}")
        table = in_order(results.statistics.estimates(metric), view.standings.models)
        columns.append((f"Within the {level}% bounds", estimates(table, decimals=results.decimals(metric))))
        value, lower, upper = table.filter(model=winner).select("estimate", "lower", "upper").row(0)
        if value is not None:
            claim = float(level) / 100
            finding = (
                ""
                if lower is None
                else ", so they are too narrow"
                if upper < claim
                else ", so they are wider than need be"
                if lower > claim
                else ", about as they claim"
            )
            findings.append(f"{level}% bounds held {percent(value)} of the true values{finding}")
    if not columns:
        return Section.left_out(
            "Bounds", "The backtest has none. They are columns named like model-lo-80 and model-hi-80."
        )
    found = (
        f"For {spoken(winner)}, the {'; the '.join(findings)}." if findings else f"{spoken(winner)} gives no bounds."
    )
    text = "Bounds are the range in which a model says the true value will fall, with a stated chance. The table has the share that did."
    return Section("Bounds", text, tables=per_model(view.standings.models, columns, None, ()), found=found)
