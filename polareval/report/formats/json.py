"""The table and the verdict as one JSON document."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from polareval._analysis import DataSets, Findings
from polareval.metrics import Metric
from polareval.report._digest import Digest, DigestAcross


def _records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """JSON has no NaN and no infinity, so those are null."""
    floats = pl.selectors.float()
    return table.with_columns(pl.when(floats.is_finite()).then(floats)).to_dicts()


def _keyed(table: pl.DataFrame, key: str) -> dict[str, Any]:
    return dict(zip(table[key], _records(table.drop(key)), strict=True))


def _described(metric: Metric) -> dict[str, Any]:
    return {"name": metric.name, "title": metric.title, "higher_is_better": metric.higher_is_better}


def _models(standings: pl.DataFrame, key: str, estimates: Mapping[str, pl.DataFrame]) -> list[dict[str, Any]]:
    cells = {name: _keyed(table, "model") for name, table in estimates.items()}
    return [row | {key: {name: cells[name][row["model"]] for name in cells}} for row in _records(standings)]


def _verdict(digest: Digest | DigestAcross) -> dict[str, Any]:
    return {
        "winner": digest.winner,
        "tied": digest.tied,
        "headline": digest.verdict[0].removesuffix("."),
        "verdict": " ".join(digest.verdict),
        "leaks": [leak.prose for leak in digest.leaks],
        "warnings": [warning.prose for warning in digest.warnings],
        "metric": digest.metric.name,
        "level": 0.95,
    }


def _of_one(digest: Digest) -> dict[str, Any]:
    results, final = digest.results, digest.results.final
    found = {
        "checks": results.checks,
        "weak_slices": results.weak_slices,
        "importance": results.importance,
        "learning_curve": results.learning_curve,
        "periods": results.periods,
        "period_drift": results.period_drift,
        "gaps": results.slice_gaps,
        "drift": results.drift,
        **results.details,
    }
    differences = pl.concat(
        results.statistics.pairs(each).select(pl.lit(each.name).alias("metric"), pl.all()) for each in results.metrics
    )
    gate = results.gate
    return {
        **_verdict(digest),
        "metrics": [_described(metric) for metric in results.metrics],
        "models": _models(digest.ranking, "metrics", {each.name: digest.estimates(each) for each in results.metrics}),
        "champion": results.record.facts.champion,
        "differences": _records(differences),
        "gate": None if gate is None else {"passed": gate.passed, "reason": gate.reason, "table": _records(gate.table)},
        "final_test": final and {"model": final.name, "metrics": _keyed(final.summary.drop("model"), "metric")},
        **{name: None if table is None else _records(table) for name, table in found.items()},
    }


def _across(digest: DigestAcross) -> dict[str, Any]:
    gates = [part.results.gate for part in digest.parts.values() if part.results.gate is not None]
    return {
        **_verdict(digest),
        "metrics": [_described(digest.metric)],
        "models": _models(digest.standings, "data_sets", {name: digest.estimates(name) for name in digest.parts}),
        "gate": {"passed": all(gates), "reason": " ".join(each.text for each in digest.gates)} if gates else None,
        "data_sets": {name: _of_one(part) for name, part in digest.parts.items()},
    }


def as_json(results: Findings | DataSets, **more: object) -> str:
    """In ASCII, which every encoding of the output keeps. `more` are further keys."""
    document = _across(DigestAcross(results)) if isinstance(results, DataSets) else _of_one(Digest(results))
    return json.dumps(document | more, indent=2, allow_nan=False, default=str)
