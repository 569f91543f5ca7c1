"""What was run."""

import polars as pl

from polareval._analysis import in_prose
from polareval._core.options import listing, quoted
from polareval._display import without_addresses
from polareval._record import Record
from polareval.report._standings import Standings, counted, in_order
from polareval.report._tables import Cell, Table
from polareval.report.formats.page import Section

_RULES = {"best": "the best estimate", "one_se": "the first listed model within one standard error of the best"}


def tested_by(record: Record) -> str:
    """How the models were tested, in a few words."""
    if record.facts.split.scheme == "backtest":
        settings = record.facts.split.settings
        return f"{settings['series']:,} series, {counted(settings['cutoffs'], 'cutoff')}, up to {counted(settings['steps'], 'step')} ahead"
    if not record.problem.has_truth:
        return f"one {record.problem.target_title.lower()} per {record.problem.unit}"
    if record.design == "leave_one_out":
        return "leave-one-out"
    folds, repeats = record.fits["fold"].n_unique(), record.fits["repeat"].n_unique()
    if record.design == "bootstrap":
        return counted(repeats, "bootstrap resample")
    if folds == 1:
        return "one test set" if repeats == 1 else f"{repeats} hold-outs"
    order = " in time order" if record.design == "time_ordered" else ""
    return f"{folds} folds{order}" if repeats == 1 else f"{repeats} repeats of {folds} folds{order}"


def scope(record: Record) -> str:
    facts = record.facts
    size = counted(facts.rows if record.problem.has_truth else facts.rows_split, record.problem.unit)
    return f"{counted(len(record.models), 'model')} \N{MIDDLE DOT} {size} \N{MIDDLE DOT} {tested_by(record)}"


def versions(record: Record) -> str:
    return ", ".join(f"{name} {version}" for name, version in record.facts.versions.items())


def _design(standings: Standings) -> Section:
    results, record = standings.results, standings.results.record
    facts, problem = record.facts, record.problem
    rows: list[tuple[str, str | Cell]] = [(problem.target_title, facts.target)]
    rows.append(("Rows", f"{facts.rows:,}"))
    if not problem.has_truth:
        rows.append((f"{problem.unit.capitalize()}s", f"{facts.rows_split:,}"))
    elif facts.rows_split != facts.rows:
        rows.append(("Rows in the comparison", f"{facts.rows_split:,}"))
    rows += problem.described()
    if facts.features is not None:
        rows.append((f"Features ({len(facts.features):,})", listing(facts.features, 40)))
    if facts.by:
        rows.append(("Sliced by", listing(facts.by, 20)))
    rows += [("Split", Cell(without_addresses(str(facts.split)), code=True))]
    rows += [("Weighted", "yes" if problem.weighted else "no")]
    if facts.order_by is not None:
        rows.append(("Time order", "that of the rows" if facts.order_by == "row" else facts.order_by))
    if len(results.models) > 1:
        kept = "" if facts.champion is None else f", among those shown to beat the champion {quoted(facts.champion)}"
        pairs = results.statistics.pairs(standings.metric)
        allowance = f", with Holm's allowance for {tests:,} pairs" if (tests := pairs["p_value"].count()) > 1 else ""
        rows.append(("Choice", f"{_RULES[results.rule]}, by {standings.metric.title}{kept}"))
        rows.append(("Test", f"{in_prose(pairs['test'][0])} at alpha 0.05{allowance}"))
    summary = results.summary().drop_nulls("estimate")
    for (method,), own in summary.group_by("method", maintain_order=True):
        titles = ", ".join(metric.title for metric in results.metrics if metric.name in own["metric"])
        some = (
            ""
            if own["model"].n_unique() == summary["model"].n_unique()
            else f" of {listing(own['model'].unique(maintain_order=True), 3)}"
        )
        rows.append(("Intervals", f"{method}, for {titles}{some}"))
    rows.append(("Versions", versions(record)))
    size = counted(facts.rows_split, problem.unit)
    found = f"{counted(len(results.models), 'model')} {'was' if len(results.models) == 1 else 'were'} scored on {size}"
    found += (
        ", in rounds: each part of them, or fold, was predicted after training on others."
        if facts.features is not None and record.fits_per_model > 1
        else "."
    )
    return Section(
        "Data and methods",
        "These details are for whoever checks or repeats the run.",
        tables=[Table(["Item", "Value"], rows)],
        found=found,
    )


def _models(standings: Standings) -> list[Section]:
    record = standings.results.record
    if not record.facts.learners:
        return []
    fits = record.fits.group_by("model").agg(pl.len(), pl.col("error").count())
    fits = in_order(fits, standings.models)
    found = (
        f"{fits['error'].sum():,} of the {fits['len'].sum():,} fits failed."
        if fits["error"].sum()
        else f"All {fits['len'].sum():,} fits succeeded."
    )
    columns = {
        "Model": fits["model"],
        "Learner": [Cell(record.facts.learners.get(name, "made elsewhere"), code=True) for name in fits["model"]],
        "Fits": fits["len"],
        "Failed": fits["error"],
    }
    return [Section("Models", tables=[Table.by_column(columns)], found=found)]


def sections(standings: Standings) -> list[Section]:
    return [_design(standings), *_models(standings)]
