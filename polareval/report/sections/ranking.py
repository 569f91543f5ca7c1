"""How the models rank: by the first metric, against the winner, and by the other metrics."""

from typing import Any

import polars as pl

from polareval import charts
from polareval._analysis import Verdict, eligible
from polareval._core.options import brief_listing, spoken
from polareval._display import written
from polareval.metrics import Metric
from polareval.report._meanings import meaning
from polareval.report._standings import Standings, direction, in_order
from polareval.report._tables import Cell, Table, estimates, p_values, per_model, percents
from polareval.report.formats.page import Figure, Section

_DRAWN = 30  # rows of a chart that fit on a sheet of paper; the tables have them all
_ALL_PAIRS = 20  # models, beyond which their pairs are too many to list
_BY_MARGIN = {"a": "better", "b": "worse", "equivalent": "as good", "undecided": "undecided"}


def _estimates(standings: Standings, table: pl.DataFrame, metric: Metric) -> list[Cell]:
    """A mean over only the fits that did not fail would flatter a model, so it is not shown."""
    failed = pl.col("model").is_in(standings.results.record.failed)
    return estimates(
        table.select(pl.when(~failed).then(pl.col("estimate", "lower", "upper"))),
        decimals=standings.results.decimals(metric),
    )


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
    table, metric, verdict = standings.table, standings.metric, standings.verdict
    columns: dict[str, Any] = (
        {"Model": table["model"], "Rank (possible)": _ranks(standings)} if len(table) > 1 else {"Model": table["model"]}
    )
    columns[f"{metric.title} (95% interval)"] = _estimates(standings, table, metric)
    if table["p_best"].count():
        columns["Comes first in"] = percents(table["p_best"])
    size = in_order(standings.results.statistics.estimates(metric), standings.models)["rows"]
    columns[f"{standings.results.record.problem.unit.capitalize()}s"] = size
    if verdict is not None and (len(table) > 2 or verdict.champion):
        notes = dict.fromkeys(verdict.tied if len(table) > 2 else (), "top group") | dict.fromkeys(
            filter(None, [verdict.champion]), "in use"
        )
        columns["Standing"] = [notes.get(name, "") for name in table["model"]]
    return Table.by_column(columns, marked=standings.top_places)


def _ranking(standings: Standings) -> list[Section]:
    results, metric, ranked = standings.results, standings.metric, standings.table.drop_nulls("rank")
    if len(results.models) == 1:
        return []
    text = f"{results.record.problem.basis}; {direction(metric)}. A score is measured on limited data, so its bar and brackets show where the true one very likely lies."
    if results.record.lacks_items:
        text += " The means are adjusted for the difficulty of the items that a model lacks."
    if len(ranked) < 2:
        found = f"Only {spoken(ranked['model'][0])} has a rank." if len(ranked) else "No model has a rank."
    else:
        first, lowest = ranked.select("model", "rank_upper").row(0)
        found = f"{spoken(first)} comes first, " + (
            "clearly ahead of the rest." if lowest == 1 else f"but its true rank could be as low as {lowest}."
        )
        if len(level := ranked.filter(rank=1)["model"].to_list()) > 1:
            found = f"{brief_listing(level)} share first place."
        text += " Bars can overlap although a lead is clear: the next section compares the models directly."
        text += " The shaded top group could each be the best." * (len(ranked) > 2)
    if ranked["p_best"].count():
        text += " The percentages say how often a model would come first if the test were drawn again."
    figures = []
    if len(ranked) and standings.verdict is not None:
        chart = charts.ranking(ranked.head(_DRAWN), palette=standings.palette, top=standings.verdict.tied)
        figures = [Figure(_first_of(f"{metric.title}, best first", ranked), chart, True)]
    return [Section(f"Ranking by {metric.title}", text, figures, [ranking_table(standings)], found=found)]


def _pair_tables(standings: Standings, verdict: Verdict) -> list[Table]:
    pairs, words = verdict.rivals, {"tied": "too close to call", "worse": "clearly worse", "better": "clearly better"}
    columns: dict[str, Any] = {
        "Model": pairs["model"],
        "Difference (95% interval)": estimates(pairs, "difference"),
        "Finding": pairs["finding"].replace(words),
        "Adjusted p": p_values(pairs["p_adjusted"]),
    }
    tables = [Table.by_column(columns)]
    if (margins := standings.margins) is not None:
        columns = {
            "Model": margins["model"],
            "Better by more": percents(margins["p_a_better"]),
            "Within the margin": percents(margins["p_equivalent"]),
            "Worse by more": percents(margins["p_b_better"]),
            "Finding": margins["verdict"].replace(_BY_MARGIN),
        }
        caption = f"Does it matter? The chances with a margin of {standings.results.margin:g}, for each pair alone; a finding needs a full 95%"
        tables.append(Table.by_column(columns, caption=caption))
    if 2 < len(standings.candidates) <= _ALL_PAIRS and verdict.champion is None:
        pairs = standings.pairs
        columns = {
            "Model": pairs["a"],
            "Minus": pairs["b"],
            "Difference (95% interval)": estimates(pairs, "difference", verdict.gap_decimals),
            "Adjusted p": p_values(pairs["p_adjusted"]),
        }
        tables.append(Table.by_column(columns, fold=f"All {len(pairs)} pairs"))
    return tables


def _differences(standings: Standings) -> Section:
    verdict, metric = standings.verdict, standings.metric
    if verdict is None or len(standings.candidates) < 2:
        return Section.left_out("Differences", "They need two models with a value. Add a model, such as a baseline.")
    pairs, anchor = verdict.rivals, spoken(verdict.anchor)
    words = {"worse": "clearly better than", "tied": "too close to call against", "better": "clearly worse than"}
    groups = {word: pairs.filter(finding=key)["model"].to_list() for key, word in words.items()}
    found = f"{anchor} is {', and '.join(f'{word} {brief_listing(names)}' for word, names in groups.items() if names)}."
    text = (
        f"Each model's {metric.title} less that of {anchor}. A worse model lies {'left' if metric.sign > 0 else 'right'} of the dashed "
        "line, and clearly so if its whole bar does. Adjusted p is how often luck alone would give such a gap, allowing for "
        "the number of comparisons; under 0.05 counts as clear."
    )
    figures = []
    if len(drawn := pairs.drop_nulls("difference")):
        chart = charts.differences(
            drawn.head(_DRAWN).select("difference", "lower", "upper", "p_adjusted", a="model", b=pl.lit(verdict.anchor))
        )
        figures = [Figure(_first_of(f"Difference in {metric.title}", drawn), chart, True)]
    title = f"Differences from the {'winner' if verdict.champion is None and not verdict.is_open else 'leader' if verdict.champion is None else 'model in use'}"
    return Section(title, text, figures, _pair_tables(standings, verdict), found=found)


def _gate(standings: Standings) -> list[Section]:
    results = standings.results
    if results.gate is None or "difference" not in (table := results.gate.table):
        return []
    columns: dict[str, Any] = {own.name: own.cast(pl.String).fill_null("(all)") for own in table[:, :-5]}
    columns |= {"Metric": table["metric"].replace({each.name: each.title for each in results.metrics})}
    cells = [estimates(table[place], "difference")[0] for place in range(len(table))]
    columns |= {"Challenger less the other": cells, "Test": ["passed" if own else "failed" for own in table["passed"]]}
    return [
        Section(
            "Gate",
            "Its intervals are for this one pair, so they can be narrower than those above.",
            tables=[Table.by_column(columns)],
            found=results.gate.reason,
        )
    ]


def metric_tables(standings: Standings) -> list[Table]:
    """Every metric, unless the ranking's table says it all."""
    results = standings.results
    if len(results.metrics) == 1 < len(results.models) and not results.record.lacks_items:
        return []
    summary = in_order(results.summary(), standings.models)
    if "plain_mean" in results.statistics.estimates(standings.metric):
        means = in_order(results.statistics.estimates(standings.metric), standings.models)
        columns = [
            (
                standings.metric.title,
                estimates(
                    means.select(estimate="plain_mean", lower=None, upper=None),
                    decimals=results.decimals(standings.metric),
                ),
            )
        ]
        return per_model(standings.models, columns, None, standings.top_places)
    columns = [
        (metric.title, _estimates(standings, summary.filter(metric=metric.name), metric)) for metric in results.metrics
    ]
    return per_model(standings.models, columns, "Estimates, with 95% intervals", standings.top_places)


def _other_leaders(standings: Standings, best: dict[str, list[str]]) -> str:
    """`best` has, by a metric's title, the models with its best estimate."""
    if standings.winner is None:
        return "No model has a value of the first metric."
    winner = spoken(standings.winner)
    if len(standings.candidates) < 2 or not best:
        [cell] = _estimates(standings, standings.table.filter(model=standings.winner), standings.metric)
        return (
            f"{winner} scores {cell.text} in {standings.metric.title}"
            + ", and the other metrics show it from other sides" * (len(standings.results.metrics) > 1)
            + "."
        )
    lost = [f"{brief_listing(names)} in {title}" for title, names in best.items() if standings.winner not in names]
    if not lost:
        return f"No model is ahead of {winner} on any other metric."
    if len(lost) > 3:
        return f"Another model is ahead of {winner} on {len(lost)} of the {len(best)} other metrics."
    return f"{winner} is not first in everything: it is behind {', and behind '.join(lost)}."


def _all_metrics(standings: Standings) -> list[Section]:
    results = standings.results
    if not (tables := metric_tables(standings)):
        return []
    if results.record.lacks_items:
        found = "Some models lack items, so their plain means cannot be compared: one that skipped hard items looks better here than it is."
        return [Section("Unadjusted means", tables=tables, found=found)]
    figures, best = [], {}
    for metric in results.metrics[1:] if len(results.models) > 1 else ():
        if len(rows := in_order(eligible(results.statistics.estimates(metric)), standings.models)):
            figures.append(summary_figure(f"{metric.title}: {direction(metric)}", rows, metric, standings.palette))
            top = pl.max("estimate") if metric.sign > 0 else pl.min("estimate")
            best[metric.title] = rows.filter(pl.col("estimate") == top)["model"].to_list()
    meanings = [meaning(results, metric) for metric in results.metrics[1:]]
    return [Section("All metrics", "", figures, tables, found=_other_leaders(standings, best), terms=meanings)]


def sections(standings: Standings) -> list[Section]:
    rivals = [_differences(standings)] * (len(standings.models) > 1)
    return [*_ranking(standings), *rivals, *_gate(standings), *_all_metrics(standings), *optimism(standings)]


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
    figures = table.select("apparent", "optimism", "corrected").rows()
    rows = [
        list(map(Cell, written(row, results.decimals(results.metric(name))), row))
        for name, row in zip(table["metric"], figures, strict=True)
    ]
    columns |= {
        title: [row[place] for row in rows] for place, title in enumerate(("Apparent", "Optimism", "Corrected"))
    }
    text = "The apparent score is that of a fit on all rows, on those same rows. The ranking uses the corrected one."
    found = f"On the rows that it learnt from, {spoken(table['model'][0])} scores {rows[0][0].text} in {standings.metric.title}; on new rows expect {rows[0][2].text}."
    return [Section("Optimism", text, tables=[Table.by_column(columns)], found=found)]
