"""What a spec or the flags ask of results: a champion and its gate, periods, gaps and drift."""

from dataclasses import replace

import polars as pl

from polareval._analysis import Findings, Gate, Statistics, Verdict, drift_between, unjudged_periods
from polareval._display import period_names
from polareval._inference import slice_named
from polareval._record import with_champion
from polareval.errors import InputError
from polareval.spec._schema import Questions


def _gate(findings: Findings, asked: Questions) -> Gate:
    """For the best challenger. It was picked from several, so it is tested at the level that the verdict gives it."""
    statistics, metric, champion = findings.statistics, findings.metrics[0], findings.record.facts.champion
    if champion is None:
        raise InputError("a gate needs the model in use. Name it with --champion.")
    findings.check_rivals()
    verdict, others = Verdict(findings, metric, "best"), [name for name in findings.models if name != champion]
    ranked = [name for name in verdict.candidates["model"] if name != champion] or others
    challenger, tests = verdict.winner if verdict.winner != champion else ranked[0], len(others)
    if asked.require == "better" and not asked.margin and verdict.champion not in (None, verdict.winner):
        p_values = statistics.pairs(metric)
        tests -= int((p_values["p_value"] < p_values.filter(a=challenger)["p_value"].item()).sum())
    margins = {metric.name: (asked.margin or 0) * (1 if asked.require == "better" else -1)}
    margins |= {name: -margin for name, margin in asked.guard.items()}
    return findings.gate_for(challenger, champion, "better", margins, list(margins), asked.guard_by, 1 - 0.05 / tests)


def _stable(findings: Findings) -> Gate:
    assert findings.periods is not None
    latest = findings.periods.drop_nulls("p_adjusted").tail(1)
    if latest.is_empty():
        return Gate(False, latest, "The check fails for want of rows: no period after the reference can be judged yet.")
    periods, alert = findings.periods["period"].to_list(), latest["alert"].item()
    name = period_names(periods)[periods.index(latest["period"].item())]
    if not alert and (stale := unjudged_periods(findings.periods)):
        return Gate(False, latest, f"The check fails for want of rows: {name} has no alert, but {stale}.")
    outcome, finding = ("fails", "an alert") if alert else ("passes", "no alert")
    return Gate(not alert, latest, f"The check {outcome}: the latest period that can be judged, {name}, has {finding}.")


def _gaps(findings: Findings, asked: Questions) -> pl.DataFrame:
    tables = (
        findings.gaps(column, metric, None, None, 0.95, reference).select(
            pl.lit(column).alias("column"), pl.lit(metric.name).alias("metric"), pl.all()
        )
        for column, reference in asked.gaps.items()
        for metric in findings.metrics
    )
    return pl.concat(tables)


def _drift(findings: Findings, column: str, reference: object) -> pl.DataFrame:
    record = findings.record
    [carried] = findings.statistics.slices_of(column, ()).exprs
    parts = [record.predictions, *([record.beside["pending"]] if "pending" in record.beside else [])]
    rows = pl.concat(parts, how="diagonal_relaxed", parallel=False).filter(model=findings.tested_model(None))
    rows = rows.filter(pl.col("repeat").fill_null(0) == 0) if record.facts.split.scheme == "kfold" else rows
    key = carried.meta.undo_aliases().cast(pl.String).fill_null("null")
    name = slice_named(
        reference, rows.select(key.unique()).collect(engine="streaming").to_series(), f"drift column {column!r}"
    )
    table = drift_between(rows, record, key, key == name).filter(pl.col("slice") != name)
    if table.is_empty():
        raise InputError(
            f"drift column {column!r} holds only {name!r}, so nothing can be compared with that. Add the other rows."
        )
    return table.select(pl.lit(column).alias("between"), pl.lit(name).alias("reference"), pl.all())


def answered(findings: Findings, asked: Questions) -> Findings:
    """The findings with the answers. What is not asked stays as it is."""
    if asked.champion not in (None, findings.record.facts.champion):
        findings = replace(findings, statistics=Statistics(with_champion(findings.record, asked.champion)), gate=None)
    findings = findings.adding(asked.margin, None, None).titled(asked.title, asked.notes)
    if asked.every is not None:
        findings = findings.watching(asked.every, asked.reference)
    if asked.gaps:
        findings = replace(findings, slice_gaps=_gaps(findings, asked))
    if asked.drift:
        findings = replace(findings, drift=pl.concat(_drift(findings, *each) for each in asked.drift.items()))
    if asked.require is None:
        return findings
    return replace(findings, gate=_stable(findings) if asked.require == "stable" else _gate(findings, asked))
