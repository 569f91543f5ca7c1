"""What the periods, the gaps and the drift show, in sentences."""

import polars as pl

from polareval._analysis import Findings, unjudged_periods
from polareval._core.options import listing, quoted, spoken
from polareval._display import period_names, with_intervals, written

_CLEAR_DRIFT = (pl.col("psi") > 0.25) & (pl.col("p_value") < 0.001)  # the customary limit, and more than chance
_SOME_DRIFT = (pl.col("psi") > 0.1) & (pl.col("p_value") < 0.001)


def named_periods(results: Findings) -> pl.DataFrame:
    assert results.periods is not None
    return results.periods.with_columns(name=pl.Series(period_names(results.periods["period"].to_list())))


def _latest_drift(results: Findings, periods: pl.DataFrame) -> str:
    assert results.period_drift is not None
    latest = results.period_drift.filter(period=periods["period"][-1]).sort("psi", descending=True)
    for shown, finding in ((_CLEAR_DRIFT, "are unlike"), (_SOME_DRIFT, "have moved somewhat from")):
        if len(moved := latest.filter(shown)["column"]):
            return f"In {periods['name'][-1]}, the values of {listing(moved, 3)} {finding} those of the reference."
    return f"In {periods['name'][-1]}, the inputs that are watched look much as they did."


def period_sentences(results: Findings) -> list[str]:
    """The verdict of results that are watched: the latest alert comes first."""
    periods, metric, model = named_periods(results), results.metrics[0], spoken(str(results.watched))
    tested, alerts, reference = (
        periods.drop_nulls("p_adjusted"),
        periods.filter("alert"),
        periods.filter(note="reference")["name"],
    )
    span = reference[0] if len(reference) == 1 else f"{reference[0]} to {reference[-1]}"
    if tested.is_empty():
        return [
            f"No period after {reference[-1]} can be judged yet.",
            _latest_drift(results, periods),
            "Check again when more truth is in.",
        ]
    row, decimals = (alerts if len(alerts) else tested).row(-1, named=True), results.decimals(metric)
    now, before = written([row["estimate"], row["estimate"] - row["change"]], decimals)
    if alerts.is_empty():
        figures = f"Its {metric.title} was {now} in {row['name']}, against {before} in {span}."
        if stale := unjudged_periods(periods):
            return [
                f"Nothing is known since {row['name']}: {stale}.",
                figures,
                _latest_drift(results, periods),
                "Look into their truths.",
            ]
        lead = f"No alert: {model} is not shown to have got worse."
        return [lead, figures, _latest_drift(results, periods), "Keep watching."]
    lead = f"Alert: the {metric.title} of {model} {'fell' if row['change'] < 0 else 'rose'} to {now} in {row['name']}, from {before} in {span}."
    count = (
        "It is the only period with an alert."
        if len(alerts) == 1
        else f"{len(alerts):,} periods have an alert, the first in {alerts['name'][0]}."
    )
    advice = (
        "Find out what changed, and consider training it again."
        if tested["alert"][-1]
        else f"There has been none since, up to {tested['name'][-1]}."
    )
    return [lead, count, _latest_drift(results, periods), advice]


def gap_sentence(results: Findings, column: str) -> str:
    assert results.slice_gaps is not None
    table, titles = results.slice_gaps.filter(column=column), {metric.name: metric.title for metric in results.metrics}
    shown = table.filter(pl.col("p_adjusted") < 0.05)
    if shown.is_empty():
        return f"No slice of {column} is shown to differ from {quoted(table['b'][0])}."
    row = shown.filter(metric=shown["metric"][0]).sort("p_adjusted").row(0, named=True)
    own, other = written([row["estimate_a"], row["estimate_b"]], results.decimals(results.metric(row["metric"])))
    more = f" {len(shown) - 1:,} more of the {len(table):,} gaps are beyond chance too." * (len(shown) > 1)
    return f"Where {column} is {quoted(row['a'])}, {titles[row['metric']]} is {own}, against {other} where it is {quoted(row['b'])}.{more}"


def drift_sentence(results: Findings, column: str) -> str:
    assert results.drift is not None
    table = results.drift.filter(between=column)
    moved, reference = table.filter(_CLEAR_DRIFT).sort("psi", descending=True), quoted(table["reference"][0])
    if moved.is_empty():
        return f"No column has clearly shifted from the rows where {column} is {reference}."
    return f"Against the rows where {column} is {reference}, {listing(moved['column'].unique(maintain_order=True), 3)} shifted clearly, most of all in {quoted(moved['slice'][0])}."


def judge_sentence(table: pl.DataFrame) -> str:
    worst = table.sort(pl.col("bias").abs(), descending=True, nulls_last=True).row(0, named=True)
    size = with_intervals([(abs(worst["bias"] or 0), worst["lower"], worst["upper"])])[0].partition(" ")[0]
    counts = {"low": (table["upper"] < 0).sum(), "high": (table["lower"] > 0).sum()}
    leans = " and ".join(f"too {side} for {count:,}" for side, count in counts.items() if count)
    pattern = f"The judge's scores are clearly {leans} of the {len(table):,} models. It" if leans else "The judge"
    return (
        f"{pattern} is furthest off for {spoken(worst['model'])}, which it scores {size} too {'low' if (worst['bias'] or 0) < 0 else 'high'}. "
        f"People gave {table['labels'].sum():,} scores, and the judge was as much help as {table['saved'].sum():,} more of theirs."
    )


def position_sentence(table: pl.DataFrame) -> str:
    advantage, lower, upper, share = table.row(0)
    if lower is None:
        return "The votes cannot show whether being shown first helps, since the models hardly change sides."
    [figure] = with_intervals([(advantage, lower, upper)])
    chance = ", which could be chance" * (lower <= 0 <= upper)
    return f"Being shown first is worth {figure} rating points{chance}: between equal models, the first wins {share:.1%} of the votes."
