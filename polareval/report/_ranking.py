"""The report on several data sets."""

import polars as pl

from polareval import charts
from polareval._analysis import DataSets
from polareval.report._page import Figure, Section, Table, Verdict


def verdict(sets: DataSets) -> Verdict:
    warnings = [f"{name}: {warning}" for name, results in sets.results.items() for warning in results.warnings]
    return Verdict("No ranking" if sets.winner is None else f"{sets.winner} ranks first", sets.reason, warnings)


def sections(sets: DataSets) -> list[Section]:
    tests, metric, models = sets.tests, sets.metric.name, sets.table.columns[1:]
    summaries = pl.concat(
        results.summary(metrics=metric).select(pl.lit(name).alias("data set"), pl.all())
        for name, results in sets.results.items()
    )
    chart = charts.summary(summaries, x="data set")
    found = [
        Section(
            "Summary",
            f"{metric} on held-out rows, with 95% intervals.",
            [Figure(metric, chart, True)],
            [Table.of(sets.table)],
        )
    ]
    if tests:
        figures = []
        if "nemenyi" in tests:
            caption = "Models whose bars overlap are not shown to differ"
            figures = [Figure(caption, charts.critical_difference(tests["nemenyi"], palette=models), True)]
        tables = [
            Table.of(table, None if name == "ranks" else f"{name.title()}'s test") for name, table in tests.items()
        ]
        found.append(Section("Ranks", "On each data set the best model has rank 1.", figures, tables))
    facts = {name: results.record.facts for name, results in sets.results.items()}
    rows = [(name, each.rows, each.target, str(each.split)) for name, each in facts.items()]
    versions = ", ".join(f"{name} {version}" for name, version in next(iter(facts.values())).versions.items())
    text = f"With {versions}. Each data set has its own report, in its folder beside this file."
    return [*found, Section("What was run", text, tables=[Table(["data set", "rows", "target", "split"], rows)])]
