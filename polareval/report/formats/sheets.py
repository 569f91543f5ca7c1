"""The tables of a workbook, by the name of their sheet. No sheet is named by a user's text."""

import polars as pl

from polareval import curves
from polareval._core.columns import values_of
from polareval._core.labels import label_text
from polareval._display import without_addresses
from polareval._record import check_slices
from polareval.report._condensed import GAINS_BINS
from polareval.report._digest import Digest, DigestAcross
from polareval.report._view import View

Sheets = dict[str, pl.DataFrame]


def _verdict(digest: Digest | DigestAcross) -> pl.DataFrame:
    rows = [("Title", digest.title)] * bool(digest.title) + [
        (each.label, each.prose) for each in [*digest.leaks, *digest.gates]
    ]
    rows += [
        ("Verdict", digest.verdict[0]),
        ("Why", " ".join(digest.verdict[1:])),
        *[("Notes", digest.notes)] * bool(digest.notes),
    ]
    rows += [(remark.label, remark.prose) for remark in [*digest.remarks, *digest.warnings]]
    if isinstance(digest, Digest) and (checks := digest.results.checks) is not None and checks.is_empty():
        rows.append(("Checks", "They found no sign of a leak."))
    return pl.DataFrame(
        [*rows, ("Ranking", digest.caption), *(("Metric", text) for text in digest.meanings)],
        ["topic", "finding"],
        orient="row",
    )


def _differences(digest: Digest) -> pl.DataFrame | None:
    results = digest.results
    if len(results.models) < 2:
        return None
    return pl.concat(
        results.statistics.compare(each).select(pl.lit(each.name).alias("metric"), pl.all()) for each in results.metrics
    )


def _margin(digest: Digest) -> pl.DataFrame | None:
    results = digest.results
    if results.margin is None or digest.candidates < 2 or not results.statistics.can_measure(digest.metric):
        return None
    pairs = results.statistics.compare(
        results.metrics[0], against=results.statistics.champion or digest.winner, margin=results.margin
    )
    return pairs.select(pl.lit(digest.metric.name).alias("metric"), pl.lit(results.margin).alias("margin"), pl.all())


def _optimism(digest: Digest) -> pl.DataFrame | None:
    results = digest.results
    known = results.record.apparent is not None and all(map(results.statistics.can_measure, results.metrics))
    return results.optimism() if known else None


def _curves(digest: Digest) -> Sheets:
    """The page's gains, calibration and net benefit."""
    view = View(digest.field)
    if view.record.problem.output == "proba" and view.confidences:
        return {"Calibration": view.confidence_bins}
    if view.record.problem.positive is None or view.only_labels:
        return {}
    sheets = {"Gains": view.curve(curves.gains, bins=GAINS_BINS)}
    if models := view.with_probabilities:
        sheets |= {
            "Calibration": view.calibration_bins,
            "Net benefit": view.curve(curves.net_benefit, models, of_ranks=False),
        }
    mirror = pl.col("model").replace_strict(dict(view.record.facts.reverse), default=None, return_dtype=pl.Float64)
    return sheets | {
        "Gains": sheets["Gains"].with_columns(threshold=pl.coalesce(mirror - pl.col("threshold"), "threshold"))
    }


def _names(values: pl.Series) -> list[str]:
    """A slice's value is its name, so it is text: a store's code is no quantity."""
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        values = values.cast(pl.String)
    return ["(missing)" if value is None else str(value) for value in values.to_list()]


def _slices(digest: Digest) -> pl.DataFrame | None:
    results, record, tables = digest.results, digest.results.record, []
    metrics = [metric for metric in results.metrics if results.statistics.can_measure(metric)]
    if record.counts is None:  # counts were held to the same limit
        check_slices(record.predictions, record.facts.by, record.facts.renamed)
    for name in record.facts.by if metrics else ():
        table = results.summary(name, metrics=metrics)
        values = _names(values_of(table, table.columns[0]))
        tables.append(table[:, 1:].select(pl.lit(name).alias("column"), pl.Series("slice", values), pl.all()))
    return pl.concat(tables) if tables else None


def _run(digest: Digest) -> pl.DataFrame:
    facts, problem = digest.results.record.facts, digest.results.record.problem
    rows = [(problem.target_title, facts.target)]
    if problem.positive is not None:
        rows.append(("Positive class", label_text(problem.positive)))
    rows += [
        ("Input", f"{facts.rows:,} rows{', weighted' if problem.weighted else ''}"),
        ("Split", without_addresses(str(facts.split))),
    ]
    if facts.features is not None:
        rows.append(("Features", ", ".join(facts.features)))
    rows += [(f"Model {name}", text) for name, text in facts.learners.items()]
    rows.append(("Versions", ", ".join(f"{name} {version}" for name, version in facts.versions.items())))
    return pl.DataFrame(rows, ["item", "setting"], orient="row")


def _titled(table: pl.DataFrame, digest: Digest) -> pl.DataFrame:
    """With each metric's title after its name."""
    if "metric" not in table.columns:
        return table
    titles = pl.col("metric").replace({metric.name: metric.title for metric in digest.results.metrics})
    return table.clone().insert_column(table.get_column_index("metric") + 1, titles.alias("title"))


def _tables(digest: Digest) -> Sheets:
    results, record = digest.results, digest.results.record
    ranking = digest.estimates(digest.metric).select(
        "model", "estimate", "lower", "upper", metric=pl.lit(digest.metric.name)
    )
    ranking = ranking.select("model", "metric", pl.exclude("model", "metric"))
    tables = {
        "Ranking": ranking.join(digest.ranking, on="model", maintain_order="left"),
        "Summary": digest.best_first(results.summary()),
        "Differences": _differences(digest),
        "Margin": _margin(digest),
        "Optimism": _optimism(digest),
        "Gate": None if results.gate is None else results.gate.table,
        "Periods": results.periods,
        "Drift by period": results.period_drift,
        "Gaps": results.slice_gaps,
        "Drift": results.drift,
        **{name.replace("_", " ").capitalize(): table for name, table in results.details.items()},
        **_curves(digest),
        "Final test": None if results.final is None else results.final.summary,
        "Checks": results.checks,
        "Slices": _slices(digest),
        "Weak slices": results.weak_slices,
        "Importance": results.importance,
        "Learning curve": results.learning_curve,
        "Folds": None if record.is_one_set else results.statistics.scores,
        "Fits": record.fits if record.facts.learners else None,
        "What was run": _run(digest),
    }
    return {name: _titled(table, digest) for name, table in tables.items() if table is not None}


def sheets_of(digest: Digest | DigestAcross) -> Sheets:
    """Of several data sets, like tables share a sheet, with the data set in its first column."""
    if isinstance(digest, Digest):
        return {"Verdict": _verdict(digest), **_tables(digest)}
    stacks: dict[str, list[pl.DataFrame]] = {}
    for data_set, part in digest.parts.items():
        for name, table in {"Verdict": _verdict(part), **_tables(part)}.items():
            sheet = f"{name} by data set" if name in ("Verdict", "Ranking") else name
            stacks.setdefault(sheet, []).append(table.select(pl.lit(data_set).alias("data set"), pl.all()))
    tests = {f"{name.title()} test": table for name, table in digest.results.tests.items() if name != "ranks"}
    stacked = {name: pl.concat(tables, how="diagonal_relaxed") for name, tables in stacks.items()}
    return {"Verdict": _verdict(digest), "Ranking": digest.standings, **tests, **stacked}
