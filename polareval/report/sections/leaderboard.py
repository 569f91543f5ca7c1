"""What a leaderboard adds: any two models side by side, the judge, and the first position."""

import polars as pl

from polareval._display import with_intervals
from polareval.report._alerts import judge_sentence, position_sentence
from polareval.report._standings import in_order
from polareval.report._tables import Table, estimates
from polareval.report._view import View
from polareval.report.formats.page import Section, Widget

_MOST = 300  # models, whose 45,000 pairs take two megabytes


def any_two(view: View) -> list[Section]:
    standings, verdict = view.standings, view.standings.verdict
    if verdict is None or len(models := standings.candidates[:_MOST]) < 3:
        return []
    pairs, sign = standings.pairs.filter(pl.col("b").is_in(models)).drop_nulls("difference"), standings.metric.sign
    low, high = (pl.col(side) * sign for side in ("lower", "upper")[::sign])
    leads = with_intervals(pairs.select(pl.col("difference") * sign, low, high).rows(), verdict.gap_decimals)
    places = pairs.select(
        pl.format("{} {}", *(pl.col(side).cast(pl.Enum(models)).to_physical() for side in "ab"))
    ).to_series()
    clear = (pairs["p_adjusted"] < 0.05).fill_null(False).cast(pl.Int8)
    data = {
        "models": models,
        "metric": standings.metric.title,
        "pairs": dict(zip(places, zip(leads, clear, strict=True), strict=True)),
    }
    found = f"Of the {len(pairs):,} pairs of models that were tested, {clear.sum():,} differ clearly."
    return [Section("Any two models", widget=Widget("pair", data), found=found)]


def judge(view: View) -> list[Section]:
    if (table := view.results.details.get("judge")) is None:
        return []
    table, decimals = in_order(table, view.standings.models), view.results.decimals(view.standings.metric)
    columns = {
        "Model": table["model"],
        "The judge's mean, uncorrected": estimates(
            table.select(estimate="judged", lower=None, upper=None), decimals=decimals
        ),
        "The judge less people (95% interval)": estimates(table, "bias", decimals),
        "Scored by people": table["labels"],
        "People's scores saved": table["saved"],
    }
    text = (
        "An automatic judge scored every item, and people scored some. The ranking starts from the people's scores, and uses the judge's only "
        "as far as they agree with those. So its figures are not the judge's mean less the gap here, and those of slices need not add up to them."
    )
    return [Section("The judge", text, tables=[Table.by_column(columns)], found=judge_sentence(table))]


def first_position(view: View) -> Section:
    text = "Voters may favour the answer that they see first. That is harmless if each model was shown first about half the time."
    return Section("First position", text, found=position_sentence(view.results.details["first_position"]))
