"""The report on several data sets."""

from pathlib import PurePath
from urllib.parse import quote

import polars as pl

from polareval import charts
from polareval._analysis import DataSets, Verdict, eligible
from polareval._core.options import brief_listing, listing, quoted, spoken
from polareval._display import p_value
from polareval._storage import folder_names
from polareval.report._digest import DigestAcross
from polareval.report._standings import direction, in_order
from polareval.report._tables import Cell, Table, estimates, p_values, per_model
from polareval.report.formats.page import Card, Figure, FirstScreen, Question, Section
from polareval.report.sections import trust
from polareval.report.sections.ranking import summary_figure
from polareval.report.sections.run import tested_by, versions
from polareval.report.sections.verdict import paragraphs, shown_to


def _ranks(sets: DataSets) -> pl.DataFrame:
    return sets.tests["ranks"].sort("rank", maintain_order=True)


def _links(sets: DataSets, home: PurePath) -> list[Cell]:
    folders = folder_names(list(sets.results))
    return [
        Cell(name, link=quote((home / place / "report.html").as_posix()))
        for name, place in zip(sets.results, folders, strict=True)
    ]


def header(sets: DataSets) -> FirstScreen:
    warnings = [
        f"on {quoted(name)}, {text}" for name, results in sets.results.items() for text in trust.warnings(results)
    ]
    leaks = [f"On {quoted(name)}: {text}" for name, results in sets.results.items() for text in trust.leaks(results)]
    digest, cards = DigestAcross(sets), [trust.card(sets.results.values())]
    if sets.winner is not None:
        ranks = _ranks(sets)
        rank = f"By {sets.metric.title}, over {len(sets.results)} data sets. On each, the best model has rank 1."
        sure = shown_to("differ from", len(ranks) - len(sets.tied), len(ranks) - 1)
        cards = [
            Card("Best mean rank", f"{ranks['rank'][0]:.2f}", rank, f"of {len(ranks)} models"),
            Card("How sure", "Too close to call" if sets.tied[1:] else "A clear lead", sure),
            *cards,
        ]
    (headline, *rest), gates = digest.verdict, [gate.text for gate in digest.gates]
    return FirstScreen(
        headline.removesuffix("."),
        " ".join(rest),
        warnings,
        leaks,
        cards,
        (),
        gates,
        paragraphs(digest.notes),
        digest.meanings[0],
    )


def _checks(sets: DataSets) -> Section:
    checked = {name: results for name, results in sets.results.items() if results.checks is not None}
    if not checked:
        return trust.checks(next(iter(sets.results.values())))
    table = pl.concat(
        trust.findings_table(results).select(pl.lit(name).alias("Data set"), pl.all())
        for name, results in checked.items()
    )
    flagged = table["Data set"].unique(maintain_order=True)
    found = f"The checks found something in {listing(flagged)}." if len(table) else "The checks found nothing."
    return Section("Checks for leaks", trust.CHECKS_TEXT, tables=[Table.of(table)] if len(table) else [], found=found)


def _mean_ranks(sets: DataSets) -> Section:
    if sets.winner is None:
        return Section.left_out("Mean ranks", "They need two models with an estimate on every data set.")
    ranks, tests, figures = _ranks(sets), sets.tests, []
    standing = {**dict.fromkeys(sets.tied, "tied"), sets.winner: "first"}
    columns = {
        "Model": ranks["model"],
        "Mean rank": [Cell(f"{rank:.2f}", rank) for rank in ranks["rank"]],
        "Against the first": [standing.get(model, "shown to differ") for model in ranks["model"]],
    }
    tables = [Table.by_column(columns, marked=[0])]
    text = "On each data set the best model has rank 1, and equal models share their ranks."
    test = "nemenyi" if "nemenyi" in tests else "wilcoxon"
    if test == "nemenyi":
        chart = charts.critical_difference(tests[test], palette=sets.table.columns[1:])
        figures = [Figure("Models whose bars overlap are not shown to differ", chart, True)]
        text += (
            " Each bar is as long as the critical difference: the least gap in mean rank that chance would seldom make."
            f" Friedman's test of any difference at all has a p-value of {p_value(tests['friedman']['p_value'][0])}."
        )
    columns = {
        "Model": tests[test]["a"],
        "Against": tests[test]["b"],
        "Adjusted p": p_values(tests[test]["p_adjusted"]),
    }
    tables.append(Table.by_column(columns, fold=f"{test.title()}'s test of each pair"))
    found = f"{spoken(sets.winner)} ranks best on average, clearly apart from the rest."
    if sets.tied[1:]:
        found = f"{spoken(sets.winner)} ranks best on average, but is too close to call against {brief_listing(sets.tied[1:])}."
    return Section("Mean ranks", text, figures, tables, found=found)


def _winners(sets: DataSets, home: PurePath) -> Section:
    rows, clear = [], 0
    for link, results in zip(_links(sets, home), sets.results.values(), strict=True):
        if eligible(results.statistics.estimates(results.metric(sets.metric.name))).is_empty():
            rows.append((link, "none can win", "n/a"))
            continue
        winner, *tied = Verdict(results, results.metric(sets.metric.name), results.rule).tied
        rows.append((link, winner, ", ".join(tied) or "none"))
        clear += not tied
    text = "A data set's name opens its own report, which lies in the folder of results: send that along."
    found = f"There is a clear winner on {clear} of the {len(rows)} data sets."
    return Section(
        "Winners", text, tables=[Table(["Data set", "Winner", "Too close to call against"], rows)], found=found
    )


def _estimates(sets: DataSets) -> Section:
    metric, everyone = sets.metric, sets.table.columns[1:]
    models = list(dict.fromkeys([*(_ranks(sets)["model"] if sets.winner is not None else []), *everyone]))
    figures, columns = [], []
    for name, results in sets.results.items():
        table = in_order(results.statistics.estimates(results.metric(metric.name)), models)
        figures_of = pl.when("complete").then(pl.col("estimate", "lower", "upper"))
        table = table.select("model", figures_of)
        columns.append((name, estimates(table)))
        if len(drawn := table.drop_nulls("estimate")):
            figures.append(summary_figure(name, drawn, metric, everyone))
    text = f"Estimates on the test rows, with 95% intervals; {direction(metric)}. The best mean rank comes first."
    best = (
        sets.table.drop("dataset").max_horizontal() if metric.sign > 0 else sets.table.drop("dataset").min_horizontal()
    )
    found = f"{spoken(models[0])} has the best {metric.title} on {(sets.table[models[0]] == best).sum()} of the {len(best)} data sets."
    tables = per_model(models, columns, f"{metric.title}, with 95% intervals", () if sets.winner is None else [0])
    return Section(f"{metric.title} on each", text, figures, tables, found=found)


def questions(sets: DataSets, warnings: list[str], home: PurePath) -> list[Question]:
    """`home` leads from the page to the folder that holds one for each data set."""
    records = [results.record for results in sets.results.values()]
    columns = {
        "Data set": _links(sets, home),
        "Target": [record.facts.target for record in records],
        "Rows": [record.facts.rows for record in records],
        "Tested on": [tested_by(record) for record in records],
    }
    run = Section(
        "Data and methods",
        f"With {versions(records[0])}.",
        tables=[Table.by_column(columns)],
        found=f"Every model was tested on the same {len(records)} data sets.",
    )
    return [
        Question("Trust", "Can I trust this run?", [_checks(sets), trust.warnings_section(warnings)]),
        Question("Ranking", "How do the models rank?", [_mean_ranks(sets)]),
        Question("Data sets", "What happened on each data set?", [_winners(sets, home), _estimates(sets)]),
        Question("What was run", "What was run?", [run]),
    ]
