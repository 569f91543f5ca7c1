"""Whether the probabilities are right."""

from typing import Any

import polars as pl

from polareval import charts
from polareval._analysis import corrected_for_pessimism
from polareval._core.options import listing, spoken
from polareval._display import percent
from polareval._inference import Sample, calibration_line
from polareval.metrics import get
from polareval.report._tables import Table, estimates, percents
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section

_FITTED_ROWS = 100_000  # per model. Beyond them the logistic fits would take longer than the rest of the report.
_RATIO = "observed_over_expected"
_TITLES = {
    _RATIO: "Observed over expected (ideally 1)",
    "intercept": "Intercept (ideally 0)",
    "slope": "Slope (ideally 1)",
}


def _corrected(view: View, model: str, figures: pl.DataFrame) -> pl.DataFrame:
    """With the slope and its interval moved by the bootstrap's correction. Out of bag it is far too low."""
    record, slope = view.record, pl.col("metric") == "slope"
    own = figures.filter(slope).select(model=pl.lit(model), value="estimate")
    estimator = record.facts.split.estimator.removesuffix("+")  # the plus needs a metric with a direction
    corrected = corrected_for_pessimism(own, record.only([model]), get("calibration_slope"), [], estimator)
    bounds = pl.col("estimate", "lower", "upper")
    return figures.with_columns(pl.when(slope).then(bounds + (corrected - own["value"]).item()).otherwise(bounds))


def _fitted(view: View, model: str) -> tuple[pl.DataFrame, list[str]]:
    """`metric, estimate, lower, upper` as in `intervals.calibration`, and remarks on them."""
    record, rows = view.record, view.rows(model, "row", "truth", "score")
    if record.problem.weighted:
        rows = rows.filter(pl.col("weight") > 0)
    if not view.independent and (units := record.clusters(rows["row"])) is not None:
        rows = rows.with_columns(group=units)
    rows = rows.with_columns(pl.col("truth") == record.problem.positive).rename({"score": "0"})
    table, caution = calibration_line(Sample(rows, 1, None), 0.95)
    if record.apparent is not None:
        table = _corrected(view, model, table)
    certain = rows.filter(~pl.col("0").is_between(0, 1, closed="none"))
    if len(certain) == len(rows):
        return table, ["No intercept or slope: every score is 0 or 1."]
    remarks = [f"{caution.partition('.')[0].capitalize().replace('null', 'n/a')}."] if caution else []
    if len(certain):
        wrong = certain.select(((pl.col("0") > 0) != pl.col("truth")).sum()).item()
        remarks.append(
            f"Intercept and slope leave out {len(certain):,} scores of exactly 0 or 1, {wrong:,} of them wrong."
        )
    return table, remarks


def _from_bins(bins: pl.DataFrame) -> pl.DataFrame:
    observed, expected, nothing = (
        pl.col("observed").dot("count"),
        pl.col("score").dot("count"),
        pl.lit(None, pl.Float64),
    )
    ratio = pl.when(expected > 0).then(observed / expected)
    return bins.select(metric=pl.lit(_RATIO), estimate=ratio, lower=nothing, upper=nothing)


def _found(view: View, model: str, figures: pl.DataFrame) -> str:
    ratio = figures.filter(metric=_RATIO)
    if ratio["estimate"].item() is None:
        return f"{spoken(model)} gives every row a probability of 0."
    sentences = [
        f"For every 100 {view.words['positives']} that it expected, there were {100 * ratio['estimate'].item():,.0f}."
    ]
    bounded = figures.filter(pl.col("metric") != "intercept").drop_nulls("lower")
    faults = {_RATIO: ("too high on the whole", "too low on the whole"), "slope": ("too extreme", "too cautious")}
    shown = [
        faults[metric][lower > 1]
        for metric, lower, upper in bounded.select("metric", "lower", "upper").rows()
        if not lower <= 1 <= upper
    ]
    if len(bounded.filter(pl.col("upper") < 0, metric="slope")):
        lead = "run the wrong way: the higher they are, the less often they come true. Check which class they score"
    elif shown:
        lead = f"are {' and '.join(shown)}, so do not take them at face value until they are calibrated"
    else:
        lead = (
            "can be taken at face value, as far as these rows show"
            if len(bounded) == len(faults)
            else "could only be checked on the whole"
        )
    return " ".join([f"The probabilities of {spoken(model)} {lead}.", *sentences])


def no_calibration(view: View) -> Section:
    return Section.left_out("Calibration", view.why_no_probabilities)


def calibration(view: View) -> Section:
    record = view.record
    if view.only_labels or not (models := view.with_probabilities):
        return no_calibration(view)
    bins = {name: own for name, scores in view.scores.items() if (own := scores.calibration) is not None}
    text = "Each point is a group of rows with similar probabilities. On the dashed line, they came true as often as predicted. "
    if view.independent:
        text += "The bars show what chance could do."
    elif record.counts is not None:
        text += "The points have no bars, because they come from binned scores."
    else:
        text += "The points have no bars, because the rows depend on each other."
    if record.counts is None and (record.apparent is not None or len(view.rows(models[0], "row")) <= _FITTED_ROWS):
        tables, remarks = zip(*(_fitted(view, name) for name in models), strict=True)
        text += (
            " An intercept above 0 means that the probabilities are too low, and a slope under 1 that they are too "
            "extreme."
        )
    else:
        tables, remarks = tuple(map(_from_bins, bins.values())), ()
        text += " On so many rows, the intercept and the slope are left to intervals.calibration."
    if record.apparent is not None:
        text += " The slope is corrected for optimism. The points and the other figures are out of bag, so they are pessimistic."
    if others := [name for name in view.leaders if name not in models]:
        text += f" Left out, for scores outside 0 to 1: {listing(others, 3)}."
    figures = pl.concat(tables)
    columns = {title: estimates(own) for name, title in _TITLES.items() if len(own := figures.filter(metric=name))}
    notes = {"Note": [" ".join(each) for each in remarks]} if any(remarks) else {}
    figure = Figure(
        "Observed against predicted", charts.calibration(view.calibration_bins, palette=view.standings.palette)
    )
    table = Table.by_column({"Model": models, **columns, **notes})
    return Section("Calibration", text, [figure], [table], found=_found(view, models[0], tables[0]))


def _overconfidence(view: View, rows: pl.DataFrame) -> pl.DataFrame:
    """The mean `confidence`, the `accuracy`, the `ece`, and the first less the second with its interval."""
    weight = pl.repeat(1.0, pl.len()) if view.weight is None else pl.col("weight")
    means = rows.select(
        get("ece")("truth", "score", weight=view.weight),
        confidence=pl.col("score").dot(weight) / weight.sum(),
        accuracy=pl.col("truth").cast(pl.Float64).dot(weight) / weight.sum(),
    )
    table = rows.select("truth", *filter(None, [view.weight]), pl.col("score").alias("0"))
    if not view.independent and (units := view.record.clusters(rows["row"])) is not None:
        table = table.with_columns(group=units)
    table = table if view.weight is None else table.filter(pl.col("weight") > 0)
    ratio = calibration_line(Sample(table, 1, None), 0.95)[0].filter(metric=_RATIO)
    return means.hstack(ratio.select("lower", "upper"))


def confidence(view: View) -> Section:
    """The calibration of many classes: whether the most probable class is right as often as its probability says."""
    if not (own := view.confidences):
        return no_calibration(view)
    table = pl.concat(_overconfidence(view, rows) for rows in own.values())
    over, under = (table["upper"] < 1).fill_null(False), (table["lower"] > 1).fill_null(False)
    findings = pl.select(
        pl.when(over).then(pl.lit("overconfident")).when(under).then(pl.lit("underconfident")).otherwise(pl.lit(""))
    ).to_series()
    model, first = next(iter(own)), table.row(0, named=True)
    found = f"On average {spoken(model)} is {percent(first['confidence'])} sure of its answer, and it is right on {percent(first['accuracy'])} of the rows"
    found += (
        f". It is {findings[0]}; tune.Calibrated can mend that." if findings[0] else ", a gap that could be chance."
    )
    text = (
        "A model's confidence is the probability that it gives to its likeliest class. If that can be believed, the points follow "
        f"the diagonal. The calibration error is their mean distance from it.{view.uncorrected}"
    )
    columns: dict[str, pl.Series | list[Any]] = {
        "Model": list(own),
        "Mean confidence": percents(table["confidence"]),
        "Right": percents(table["accuracy"]),
    }
    columns |= {"Calibration error": table["ece"], "Finding": findings}
    figure = Figure(
        "How often the answer is right, against its confidence",
        charts.calibration(view.confidence_bins, palette=view.standings.palette),
    )
    return Section("Calibration", text, [figure], [Table.by_column(columns)], found=found)
