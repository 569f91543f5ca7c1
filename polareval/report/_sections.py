"""The verdict, and the sections on estimates and on the run. Each is None where it does not fit the results."""

import json
from collections import Counter

import polars as pl

from polareval import charts
from polareval._analysis import outlook
from polareval._core.columns import values_of
from polareval._core.options import listing, quoted
from polareval._record import is_computable
from polareval.report._page import Figure, Section, Table, Verdict
from polareval.report._view import View

_PAIRS = 15  # beyond this only the winner's pairs are drawn


def verdict(view: View) -> Verdict:
    results = view.results
    if not view.ranking:
        return Verdict(
            "No model can win", f"None has a value of {results.metrics[0].name} on every fold.", results.warnings
        )
    selection = results.select()
    rivals = selection.tied[1:]
    headline = f"{selection.model} wins" if len(view.ranking) > 1 else f"{selection.model} is the only candidate"
    if rivals:
        others = rivals[0] if len(rivals) == 1 else f"{len(rivals)} other models"
        headline = f"{selection.model} wins, in a statistical tie with {others}"
    return Verdict(headline, " ".join([selection.reason, *outlook(results)]), results.warnings)


def leaderboard(view: View) -> Section | None:
    if not view.record.problem.of_items or len(view.ranking) < 2:
        return None
    table, text = view.results.ranking(), "The bounds on the ranks hold for all models at once, at 95%."
    if view.results.statistics.adjusts:
        text += (
            " Means are adjusted for the difficulty of the items that a model lacks, so they differ from the summary's."
        )
    figure = Figure(f"Ranking by {view.results.metrics[0].name}", charts.ranking(table), True)
    return Section("Ranking", text, [figure], [Table.of(table, "As a table")])


def summary(view: View) -> Section:
    table, models = view.results.summary(), view.results.models
    figures = [
        Figure(
            f"{metric.name}: {'higher' if metric.higher_is_better else 'lower'} is better",
            charts.summary(rows, palette=models),
        )
        for metric in view.results.metrics
        if (rows := table.filter(pl.col("metric") == metric.name))["estimate"].count()
    ]
    first = pl.col("metric") == view.results.metrics[0].name
    tables = [Table.of(table.filter(first))]
    if len(view.results.metrics) > 1:
        tables.append(Table.of(table.filter(~first), "The other metrics as a table"))
    basis = "Means over each model's own items" if view.record.problem.of_items else "Estimates on held-out rows"
    return Section("Summary", f"{basis}, with 95% intervals.", figures, tables)


def final_test(view: View) -> Section | None:
    if (final := view.results.final) is None:
        return None
    text = f"{quoted(final.name)}, refitted and scored once on rows that played no part in choosing it. Quote these figures."
    return Section("Final test", text, tables=[Table.of(final.summary.drop("folds"))])


def differences(view: View) -> Section | None:
    if len(view.ranking) < 2:
        return None
    pairs, name = view.results.compare().filter(pl.col("difference").is_not_null()), view.results.metrics[0].name
    caption = f"Difference in {name}"
    if len(pairs) > _PAIRS:
        pairs = pairs.filter(pl.any_horizontal(pl.col("a", "b") == view.leaders[0]))
        caption += ", for the winner's pairs"
    text = "Each interval is for one pair alone. The adjusted p-values allow for all pairs (Holm), and the verdict for the winner's."
    return Section(
        "Differences", text, [Figure(caption, charts.differences(pairs), True)], [Table.of(pairs, "As a table")]
    )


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


def tuning(view: View) -> Section | None:
    tuned = view.record.fits.drop_nulls("params").group_by("model", maintain_order=True).agg("params")
    rows = []
    for model, texts in tuned.rows():
        chosen = [json.loads(text) for text in texts]
        for name in chosen[0]:
            values = [params.get(name) for params in chosen]
            counts = Counter(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values)
            spread = ", ".join(f"{value} ({count}\N{MULTIPLICATION SIGN})" for value, count in counts.most_common(10))
            rows.append((model, name, f"{spread}, …" if len(counts) > 10 else spread))
    text = "What each fit chose, from its own training rows. A choice that changes from fit to fit matters little or is unsure."
    return Section("Tuning", text, tables=[Table(["model", "parameter", "chosen"], rows)]) if rows else None


def what_was_run(view: View) -> Section:
    facts, problem = view.record.facts, view.record.problem
    rows = [("Rows", f"{facts.rows:,}"), ("Score" if problem.of_items else "Target", facts.target)]
    if problem.of_items:
        rows.append(("Items", f"{facts.rows_split:,}"))
    if problem.classes is not None:
        rows.append(("Classes", listing(problem.classes, 20)))
    if problem.positive is not None:
        cut = "" if facts.needs_threshold else f", at a score of {problem.threshold:g} or more"
        rows.append(("Positive class", f"{quoted(problem.positive)}{cut}"))
    if facts.features is not None:
        rows.append(("Features", f"{len(facts.features):,}: {listing(facts.features, 40)}"))
    rows += [("Split", str(facts.split)), ("Weighted", "yes" if problem.weighted else "no")]
    rows += [(f"Model {name}", text) for name, text in facts.learners.items()]
    rows.append(("Versions", ", ".join(f"{name} {version}" for name, version in facts.versions.items())))
    return Section("What was run", tables=[Table(["Item", "Value"], rows)])
