"""`no_skill`: a winner that is not shown to beat a model that ignores the features."""

import polars as pl

from polareval._analysis import Findings, choose
from polareval._core.options import quoted
from polareval._record import Problem
from polareval.diagnose._finding import Finding, table_of
from polareval.errors import InputError


def _prior(rows: pl.DataFrame, problem: Problem) -> dict[str, pl.Expr]:
    """The outputs of a model that knows only the target's mean, or its classes' shares."""
    truth = pl.col("truth")
    weight = pl.col("weight") if problem.weighted else pl.repeat(1.0, pl.len())
    if problem.classes is None:
        return {"prediction": (truth * weight).sum() / weight.sum()}
    totals = dict(rows.select("truth", weight=weight / weight.sum()).group_by("truth").sum().rows())
    labels = problem.classes.to_list()
    shares = [totals.get(label, 0.0) for label in labels]
    if problem.positive is None:
        outputs = {"proba": pl.struct(pl.lit(p).alias(field) for field, p in zip(problem.fields, shares, strict=True))}
    else:
        place = labels.index(problem.positive)
        outputs = {"score": pl.lit(shares[place])}
        shares[place] = 2.0 if shares[place] >= problem.threshold else -1.0
    return {**outputs, "prediction": pl.lit(problem.classes).get(shares.index(max(shares)))}


def _no_skill(findings: Findings) -> list[Finding]:
    record, problem = findings.record, findings.record.problem
    if problem.of_items:
        return []
    metric = problem.metrics[0]
    estimates = findings.statistics.estimates(metric)
    winner, _ = choose(estimates, metric, findings.rule)
    estimate, lower, upper = estimates.filter(pl.col("model") == winner).select("estimate", "lower", "upper").row(0)
    own = record.tested().filter(pl.col("model") == winner)
    own = own.filter(pl.col("repeat") == 0) if record.facts.split.scheme == "kfold" else own.unique("row")
    rows = own.collect(engine="in-memory")
    prior = rows.with_columns(**_prior(rows, problem)).select(problem.measure(metric)).item()
    if None in (prior, lower, upper) or (lower > prior if metric.higher_is_better else upper < prior):
        return []
    detail = (
        f"the winner, {quoted(winner)}, is not shown to beat a model that ignores the features: its {metric.name} is "
        f"{estimate:.3g} ({lower:.3g} to {upper:.3g}), against {prior:.3g}. Add rows or better features."
    )
    return [Finding("no_skill", "note", None, detail)]


def result_checks(findings: Findings) -> pl.DataFrame:
    """What only a finished run can show."""
    try:
        return table_of(_no_skill(findings))
    except (InputError, pl.exceptions.PolarsError):  # no model may have won, or a user's metric refuses a constant
        return table_of([])
