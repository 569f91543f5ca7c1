"""The section on slices."""

import polars as pl

from polareval import charts
from polareval._core.columns import values_of
from polareval._record import is_computable
from polareval.report._page import Figure, Section, Table
from polareval.report._view import View


def slices(view: View) -> Section | None:
    metric, figures, tables = view.results.metrics[0], [], []
    for name in view.record.facts.by if is_computable(metric) else ():
        table = view.results.summary(name, metrics=metric)
        # The slices stand apart from the estimates, which may have a column of the same name.
        values, estimates = values_of(table, table.columns[0]), table[:, 1:]
        drawn = estimates["model"].is_in(view.leaders)
        along = pl.lit(values.filter(drawn)).alias(name)
        chart = charts.summary(estimates.filter(drawn), x=along, palette=view.results.models)
        figures.append(Figure(f"{metric.name} by {name}", chart, values.n_unique() > 6))
        rows = estimates.select(values.cast(pl.String).fill_null("null"), pl.all()).rows()
        tables.append(Table([name, *estimates.columns], rows, f"By {name}, as a table"))
    text = "Small slices have wide intervals, and among many slices some will stand out by chance."
    return Section("Slices", text, figures, tables) if figures else None
