"""A model over time, and its gaps and drift between slices."""

from dataclasses import replace

import polars as pl

from polareval import charts
from polareval._analysis import Findings
from polareval._display import written
from polareval.report._alerts import drift_sentence, gap_sentence, named_periods, period_sentences
from polareval.report._standings import direction
from polareval.report._tables import Cell, Table, estimates, p_values
from polareval.report.formats.page import Figure, Section

_PSI = "The population stability index (PSI) says how far a column's values have shifted: under 0.1 is little, and over 0.25 is much."


def _numbers(values: pl.Series, decimals: int) -> list[Cell]:
    return list(map(Cell, written(values.to_list(), decimals), values))


def periods(results: Findings) -> list[Section]:
    if results.periods is None or results.period_drift is None:
        return []
    table, metric = named_periods(results), results.metrics[0]
    text = (
        f"Each period is set against the reference periods, whose score is the dashed line; {direction(metric)}. An alert means that it is "
        f"worse by more than chance explains. The strips show drift, which needs no truth. {_PSI}"
    )
    largest = results.period_drift.sort("psi", nulls_last=False).group_by("period").last()
    drift = table.select("period").join(largest, "period", "left", maintain_order="left")
    columns = {
        "Period": table["name"],
        "Rows": table["rows"],
        f"{metric.title} (95% interval)": estimates(table, decimals=results.decimals(metric)),
        "Change": _numbers(table["change"], results.decimals(metric)),
        "Finding": table.select(
            pl.when("alert").then(pl.lit("alert")).otherwise(pl.col("note").fill_null("no alert"))
        ).to_series(),
        "Most drift (PSI)": [
            replace(cell, aside=name or "")
            for cell, name in zip(_numbers(drift["psi"], 2), drift["column"], strict=True)
        ],
    }
    figure = Figure(
        f"{metric.title} of {results.watched} in each period",
        charts.over_time(results.periods, results.period_drift, title=metric.title),
        True,
    )
    listed = Table.by_column(
        columns,
        marked=table["alert"].arg_true().to_list(),
        fold=f"All {len(table):,} periods" if len(table) > 15 else None,
    )
    return [Section("Periods", text, [figure], [listed], found=" ".join(period_sentences(results)[:2]))]


def gaps(results: Findings) -> list[Section]:
    sections = []
    for (name,), table in (
        [] if results.slice_gaps is None else results.slice_gaps.group_by("column", maintain_order=True)
    ):
        each = [(results.metric(own["metric"][0]), own) for own in table.partition_by("metric")]
        columns = {
            "Metric": [metric.title for metric, own in each for _ in range(len(own))],
            "Slice": table["a"],
            "Its score": [
                cell for metric, own in each for cell in _numbers(own["estimate_a"], results.decimals(metric))
            ],
            f"Less that of {table['b'][0]}": [cell for _, own in each for cell in estimates(own, "difference")],
            "As a multiple of it": estimates(
                table.select("ratio", lower="ratio_lower", upper="ratio_upper"), "ratio", 2
            ),
            "Adjusted p": p_values(table["p_adjusted"]),
        }
        text = "A gap is beyond chance where p is under 0.05. It shows a difference, and not its cause."
        sections.append(
            Section(f"Gaps by {name}", text, tables=[Table.by_column(columns)], found=gap_sentence(results, name))
        )
    return sections


def drift(results: Findings) -> list[Section]:
    sections = []
    for (name,), table in [] if results.drift is None else results.drift.group_by("between", maintain_order=True):
        table = table.drop("between", "reference").sort("psi", descending=True, nulls_last=True)
        columns = {
            "Slice": table["slice"],
            "Column": table["column"],
            "PSI": _numbers(table["psi"], 3),
            "p": p_values(table["p_value"]),
        }
        figure, listed = (
            Figure("The largest shifts", charts.drift(table.head(15)), True),
            Table.by_column(columns, fold="All shifts as a table"),
        )
        sections.append(Section(f"Drift by {name}", _PSI, [figure], [listed], found=drift_sentence(results, name)))
    return sections
