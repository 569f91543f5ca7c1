"""Whether the probabilities are right."""

import polars as pl

from polareval import charts
from polareval._core.options import listing, quoted
from polareval._inference import Sample, calibration_line
from polareval.report._tables import Table, estimates
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section

_FITTED_ROWS = 100_000  # per model. Beyond them the logistic fits would take longer than the rest of the report.
_RATIO = "observed_over_expected"
_TITLES = {
    _RATIO: "Observed over expected (ideally 1)",
    "intercept": "Intercept (ideally 0)",
    "slope": "Slope (ideally 1)",
}


def _fitted(view: View, model: str) -> tuple[pl.DataFrame, list[str]]:
    """`metric, estimate, lower, upper` as in `intervals.calibration`, and remarks on them."""
    record, rows = view.record, view.rows(model, "row", "truth", "score")
    if record.problem.weighted:
        rows = rows.filter(pl.col("weight") > 0)
    if not view.independent and (units := record.units(rows["row"])) is not None:
        rows = rows.with_columns(group=units)
    rows = rows.with_columns(pl.col("truth") == record.problem.positive).rename({"score": "0"})
    table, caution = calibration_line(Sample(rows, 1, None), 0.95)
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


def _found(model: str, figures: pl.DataFrame) -> str:
    ratio = figures.filter(metric=_RATIO)
    if ratio["estimate"].item() is None:
        return f"{quoted(model)} gives every row a probability of 0."
    [cell] = estimates(ratio)
    sentences = [
        f"There were {f'{cell.text} {cell.aside}'.strip()} times as many positives as {quoted(model)} expected."
    ]
    bounded = figures.filter(pl.col("metric") != "intercept").drop_nulls("lower")
    faults = {_RATIO: ("too high on the whole", "too low on the whole"), "slope": ("too extreme", "too timid")}
    shown = [
        faults[metric][lower > 1]
        for metric, lower, upper in bounded.select("metric", "lower", "upper").rows()
        if not lower <= 1 <= upper
    ]
    if len(bounded.filter(pl.col("upper") < 0, metric="slope")):
        sentences.append("Its scores run the wrong way: the higher, the fewer positives. Check which class they score.")
    elif shown:
        sentences.append(f"Its probabilities are {' and '.join(shown)}; tune.Calibrated can mend that.")
    elif len(bounded) == len(faults):
        sentences.append("Neither that nor the slope shows its probabilities to be off.")
    return " ".join(sentences)


def no_calibration(view: View) -> Section:
    return Section.left_out("Calibration", view.why_no_probabilities)


def calibration(view: View) -> Section:
    record = view.record
    if view.only_labels or not (models := view.with_probabilities):
        return no_calibration(view)
    bins = {name: own for name, scores in view.scores.items() if (own := scores.calibration) is not None}
    drawn = pl.concat(own.select(pl.lit(name).alias("model"), pl.all()) for name, own in bins.items())
    text = "If scores are probabilities, the points follow the diagonal. Larger points hold more rows. "
    if view.independent:
        text += "The bars are 95% intervals."
    elif record.counts is not None:
        text += "The points have no bars, because they come from binned scores."
    else:
        text += "The points have no bars, because rows are grouped or tested more than once."
    if record.counts is None and len(view.rows(models[0], "row")) <= _FITTED_ROWS:
        tables, remarks = zip(*(_fitted(view, name) for name in models), strict=True)
        text += (
            " An intercept above 0 means that the probabilities are too low, and a slope under 1 that they are too "
            "extreme. Brackets hold the true figure with 95% confidence."
        )
    else:
        tables, remarks = tuple(map(_from_bins, bins.values())), ()
        text += " On so many rows, the intercept and the slope are left to intervals.calibration."
    if others := [name for name in view.leaders if name not in models]:
        text += f" Left out, for scores outside 0 to 1: {listing(others, 3)}."
    figures = pl.concat(tables)
    columns = {title: estimates(own) for name, title in _TITLES.items() if len(own := figures.filter(metric=name))}
    notes = {"Note": [" ".join(each) for each in remarks]} if any(remarks) else {}
    figure = Figure("Observed against predicted", charts.calibration(drawn, palette=view.results.models))
    table = Table.by_column({"Model": models, **columns, **notes})
    return Section("Calibration", text, [figure], [table], found=_found(models[0], tables[0]))
