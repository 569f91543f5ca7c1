"""How the models rank: by the first metric, against the winner, and by the other metrics."""

import polars as pl

from polareval import charts
from polareval._analysis import eligible
from polareval._core.options import brief_listing, quoted
from polareval._display import alike
from polareval.metrics import Metric
from polareval.report._standings import Standings, direction, in_order
from polareval.report._tables import Cell, Table, estimates, p_values, per_model, percents
from polareval.report.formats.page import Figure, Section

_DRAWN = 30  # rows of a chart that fit on a sheet of paper; the tables have them all
_ALL_PAIRS = 20  # models, beyond which their pairs are too many to list
_BY_MARGIN = {"a": "better", "b": "worse", "equivalent": "as good", "undecided": "undecided"}


def _estimates(standings: Standings, table: pl.DataFrame) -> list[Cell]:
    """A mean over only the fits that did not fail would flatter a model, so it is not shown."""
    failed = pl.col("model").is_in(standings.results.record.failed)
    return estimates(table.select(pl.when(~failed).then(pl.col("estimate", "lower", "upper"))))


def _first_of(caption: str, rows: pl.DataFrame) -> str:
    return caption if len(rows) <= _DRAWN else f"{caption} (the first {_DRAWN} of {len(rows):,})"


def summary_figure(caption: str, rows: pl.DataFrame, metric: Metric, palette: list[str]) -> Figure:
    titled = rows.select("model", pl.lit(metric.title).alias("metric"), "estimate", "lower", "upper")
    return Figure(_first_of(caption, rows), charts.summary(titled.head(_DRAWN), palette=palette))


def _ranks(standings: Standings) -> list[Cell]:
    cells = []
    for model, rank, low, high in standings.table.select("model", "rank", "rank_lower", "rank_upper").rows():
        if rank is None:
            cells.append(Cell("failed" if model in standings.results.record.failed else "cannot win"))
        else:
            cells.append(Cell(str(rank), rank, "" if low == high else f"({low}\N{EN DASH}{high})"))
    return cells


def ranking_table(standings: Standings) -> Table:
    table, metric = standings.table, standings.metric
    columns = {
        "Model": table["model"],
        "Rank (possible)": _ranks(standings),
        f"{metric.title} (95% interval)": _estimates(standings, table),
    }
    if table["p_best"].count():
        columns["Best in resamples"] = percents(table["p_best"])
    size = in_order(standings.results.statistics.estimates(metric), standings.models)["rows"]
    columns[f"{standings.results.record.problem.unit.capitalize()}s"] = size
    return Table.by_column(columns, marked=standings.winners_place)


def _ranking(standings: Standings) -> Section:
    results, metric, ranked = standings.results, standings.metric, standings.table.drop_nulls("rank")
    basis = (
        "Estimates on the test rows"
        if results.record.problem.has_truth
        else f"Means over the {results.record.problem.unit}s"
    )
    text = f"{basis}, with 95% intervals; {direction(metric)}."
    if results.record.lacks_items:
        text += " The means are adjusted for the difficulty of the items that a model lacks."
    if len(ranked) < 2:
        found = f"Only {quoted(ranked['model'][0])} has a rank." if len(ranked) else "No model has a rank."
    else:
        text += " The possible ranks come from the same tests as the verdict."
        first, lowest = ranked.select("model", "rank_upper").row(0)
        found = f"{quoted(first)} comes first, "
        found += (
            "and is shown to be ahead of all the others."
            if lowest == 1
            else f"but its true rank could be as low as {lowest}."
        )
        if len(level := ranked.filter(rank=1)["model"].to_list()) > 1:
            found = f"{brief_listing(level)} share first place. Of equals, the one that was listed first wins."
    if ranked["p_best"].count():
        text += " A model is best in a resample if it comes first when the test data are drawn anew."
    figures = []
    if len(ranked):
        chart = charts.ranking(ranked.head(_DRAWN), palette=results.models)
        figures = [Figure(_first_of(f"{metric.title}, best first", ranked), chart, True)]
    return Section(f"Ranking by {metric.title}", text, figures, [ranking_table(standings)], found=found)


def _pair_tables(standings: Standings) -> list[Table]:
    pairs = standings.against_winner
    columns = {
        "Model": pairs["a"],
        "Difference (95% interval)": estimates(pairs, "difference"),
        "Adjusted p": p_values(pairs["p_adjusted"]),
        "Against the winner": pairs["finding"],
    }
    tables = [Table.by_column(columns)]
    if (margins := standings.margins) is not None:
        columns = {
            "Model": margins["model"],
            "Better by more": percents(margins["p_a_better"]),
            "Within the margin": percents(margins["p_equivalent"]),
            "Worse by more": percents(margins["p_b_better"]),
            "Against the winner": margins["verdict"].replace(_BY_MARGIN),
        }
        caption = f"Does it matter? The chances with a margin of {standings.results.margin:g}, for each pair alone; a verdict needs a full 95%"
        tables.append(Table.by_column(columns, caption=caption))
    if 2 < len(standings.candidates) <= _ALL_PAIRS:
        pairs = standings.pairs
        columns = {
            "Model": pairs["a"],
            "Minus": pairs["b"],
            "Difference (95% interval)": estimates(pairs, "difference"),
            "Adjusted p": p_values(pairs["p_adjusted"]),
        }
        tables.append(Table.by_column(columns, fold=f"All {len(pairs)} pairs"))
    return tables


def _differences(standings: Standings) -> Section:
    title, metric = "Differences from the winner", standings.metric
    if standings.selection is None or len(standings.candidates) < 2:
        return Section.left_out(title, "They need two models with a value. Add a model, such as a baseline.")
    pairs, winner = standings.against_winner, standings.selection.model
    words = {"worse": "is better than", "tied": "cannot be told apart from", "better": "is worse than"}
    groups = {word: pairs.filter(finding=key)["a"].to_list() for key, word in words.items()}
    found = f"The winner {', and '.join(f'{word} {brief_listing(names)}' for word, names in groups.items() if names)}."
    text = (
        f"Each model's {metric.title} less that of {quoted(winner)}, so a worse model lies "
        f"{'left' if metric.sign > 0 else 'right'} of zero. It is shown to be worse if its whole interval does."
    )
    if len(pairs) > 1:
        text += f" Intervals and p-values allow for all {len(standings.pairs):,} pairs (Holm), as the verdict does."
    figures = []
    if len(drawn := pairs.drop_nulls("difference")):
        chart = charts.differences(drawn.head(_DRAWN))
        figures = [Figure(_first_of(f"Difference in {metric.title}", drawn), chart, True)]
    return Section(title, text, figures, _pair_tables(standings), found=found)


def metric_tables(standings: Standings) -> list[Table]:
    """Every metric, unless the ranking's table says it all."""
    results = standings.results
    if len(results.metrics) == 1 and not results.record.lacks_items:
        return []
    summary = in_order(results.summary(), standings.models)
    if "plain_mean" in results.statistics.estimates(standings.metric):
        means = in_order(results.statistics.estimates(standings.metric), standings.models)
        columns = [(standings.metric.title, estimates(means.select(estimate="plain_mean", lower=None, upper=None)))]
        return per_model(standings.models, columns, None, standings.winners_place)
    columns = [(metric.title, _estimates(standings, summary.filter(metric=metric.name))) for metric in results.metrics]
    return per_model(standings.models, columns, "Estimates, with 95% intervals", standings.winners_place)


def _other_leaders(standings: Standings, best: dict[str, list[str]]) -> str:
    """`best` has, by a metric's title, the models with its best estimate."""
    if standings.selection is None or len(standings.candidates) < 2 or not best:
        return ""
    lost = [
        f"{title} ({brief_listing(names)})" for title, names in best.items() if standings.selection.model not in names
    ]
    if not lost:
        return "No model has a better estimate than the winner by any other metric."
    if len(lost) > 3:
        return f"Another model has the best estimate by {len(lost)} of the {len(best)} other metrics."
    return f"Another model has the best estimate by {', '.join(lost)}."


def _all_metrics(standings: Standings) -> list[Section]:
    results = standings.results
    if not (tables := metric_tables(standings)):
        return []
    if results.record.lacks_items:
        text = "Each model's mean over its own items. A model that lacks hard items looks better here than it is."
        return [Section("Unadjusted means", text, tables=tables)]
    figures, best = [], {}
    for metric in results.metrics[1:]:
        if len(rows := in_order(eligible(results.statistics.estimates(metric)), standings.models)):
            figures.append(summary_figure(f"{metric.title}: {direction(metric)}", rows, metric, results.models))
            top = pl.max("estimate") if metric.sign > 0 else pl.min("estimate")
            best[metric.title] = rows.filter(pl.col("estimate") == top)["model"].to_list()
    text = f"The models are in the order of the ranking, for which only {standings.metric.title} counts."
    return [Section("All metrics", text, figures, tables, found=_other_leaders(standings, best))]


def sections(standings: Standings) -> list[Section]:
    return [_ranking(standings), _differences(standings), *_all_metrics(standings)]


def optimism(standings: Standings) -> list[Section]:
    """The clinical table, under a bootstrap with a correction."""
    results = standings.results
    if results.record.apparent is None or not all(map(results.statistics.can_measure, results.metrics)):
        return []
    table, titles = in_order(results.optimism(), standings.models), {each.name: each.title for each in results.metrics}
    columns: dict[str, pl.Series | list[Cell]] = {
        "Model": table["model"],
        "Metric": table["metric"].replace_strict(titles),
    }
    rows = [list(map(Cell, alike(list(row)), row)) for row in table.select("apparent", "optimism", "corrected").rows()]
    columns |= {
        title: [row[place] for row in rows] for place, title in enumerate(("Apparent", "Optimism", "Corrected"))
    }
    text = "The apparent score is that of a fit on all rows, on those same rows. The ranking uses the corrected one."
    return [Section("Optimism", text, tables=[Table.by_column(columns)])]
