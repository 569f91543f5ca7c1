"""`no_skill`: a winner that is not shown to beat a model that ignores the features."""

from dataclasses import replace

import polars as pl

from polareval._analysis import Findings, Statistics
from polareval._core.options import quoted
from polareval._diagnosis.leak_checks.finding import Finding, table_of
from polareval._record import Record
from polareval.errors import InputError
from polareval.metrics import get


def _beside_prior(record: Record, winner: str, outputs: dict[str, pl.Expr]) -> Statistics:
    """The statistics of the winner, and of those outputs for the same test rows."""
    rows, fits = record.predictions_of(winner).collect(engine="in-memory"), record.fits.filter(model=winner)
    prior = rows.with_columns(
        output.cast(rows.schema[name]).alias(name) for name, output in outputs.items() if name in rows
    )
    other = pl.lit(f"{winner}_")
    predictions = pl.concat([rows, prior.with_columns(model=other)]).lazy()
    problem = replace(record.problem, metrics=record.problem.metrics[:1])
    fits = pl.concat([fits, fits.with_columns(model=other)])
    return Statistics(
        replace(record, problem=problem, predictions=predictions, fits=fits, facts=replace(record.facts, champion=None))
    )


def _is_prior(record: Record, model: str) -> bool:
    return record.facts.learners.get(model) == "Baseline()"


def _against_prior(findings: Findings, winner: str, outputs: dict[str, pl.Expr]) -> tuple[float | None, float | None]:
    """The difference and its p-value. A baseline among the models is the prior, so that the verdict agrees."""
    record, statistics = findings.record, findings.statistics
    priors = [name for name in record.succeeded if _is_prior(record, name)]
    if not priors:
        statistics = _beside_prior(record, winner, outputs)
        priors = statistics.record.models[1:]
    pairs = statistics.compare(record.problem.metrics[0], against=priors[0])
    return pairs.filter(a=winner).select("difference", "p_value").row(0)


def _no_skill(findings: Findings) -> list[Finding]:
    record, problem = findings.record, findings.record.problem
    if not problem.has_truth:
        return []
    metric = problem.metrics[0]
    estimates = findings.statistics.estimates(metric)
    winner = findings.statistics.winner(metric, findings.rule)
    estimate, lower, upper = estimates.filter(pl.col("model") == winner).select("estimate", "lower", "upper").row(0)
    own = record.tested(model=winner)
    own = own.filter(pl.col("repeat") == 0) if record.facts.split.scheme == "kfold" else own.unique("row")
    rows = own.collect(engine="in-memory")
    outputs = problem.baseline(rows)
    prior = rows.with_columns(**outputs).select(problem.measure(metric)).item()
    if None in (prior, lower, upper) or (lower > prior if metric.sign > 0 else upper < prior):
        return []
    # The winner's interval also holds the doubt that both share, which a paired test leaves out.
    if record.apparent is None and not _is_prior(record, winner):
        lead, p_value = _against_prior(findings, winner, outputs)
        prior = prior if lead is None else estimate - lead
        if lead and p_value is not None and p_value < 0.05 and (lead > 0) == (metric.sign > 0):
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


def reversed_scores(findings: Findings) -> pl.DataFrame:
    """`reversed_score`: a model whose AUC is shown to be under 0.5."""
    record, auc = findings.record, get("roc_auc")
    if record.problem.positive is None or not record.mixes_classes or record.design == "leave_one_out":
        return table_of([])
    if findings.statistics.streamed is not None and not findings.statistics.streamed.has(auc):
        return table_of([])
    # A fitted model can rank noise backwards by chance, and has no column to reverse.
    given = [name for name in record.succeeded if record.facts.learners.get(name, "Given(").startswith("Given(")]
    table = findings.statistics.estimates(auc, 1 - 0.01 / len(given)) if given else None
    backwards = (
        []
        if table is None
        else table.filter(pl.col("model").is_in(given), pl.col("upper") < 0.5).select("model", "estimate").rows()
    )
    return table_of(
        Finding(
            "reversed_score",
            "fault",
            name,
            f"{quoted(name)} gives the class {quoted(record.problem.positive)} lower scores than the other rows: its AUC is "
            f"{estimate:.3g}. Check positive=, and list in reverse= (--reverse) just the scores on which lower means that class.",
        )
        for name, estimate in backwards
    )
