"""Choosing the winner."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from polareval._core.options import check_choice
from polareval.errors import InputError
from polareval.metrics import Metric

Rule = Literal["best", "one_se"]


@dataclass(frozen=True)
class Selection:
    """Which model wins, which others tie with it, and why. `Results.select` returns it, and it prints as its reason.

    Arguments:
        model: The winner's name. A champion stays the winner unless another is shown to be better.
        tied: The winner, and then each model that it is not shown to beat. A tie does not show that two are equal.
        reason: The verdict in at most four plain sentences: who leads, by how much, what to expect and what to do.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.4, 0.6, 0.9]})
        >>> selection = pe.Results.from_predictions(rows, "late", ["old", "new"], metrics="roc_auc").select()
        >>> selection.model, selection.tied  # four rows cannot tell them apart
        ('new', ['new', 'old'])
    """

    model: str
    tied: list[str]
    reason: str

    def __str__(self) -> str:
        return self.reason


def check_rule(rule: str) -> None:
    check_choice("rule", rule, ("best", "one_se"))


def eligible(summary: pl.DataFrame) -> pl.DataFrame:
    return summary.filter(pl.col("complete") & pl.col("estimate").is_not_null())


def choose(summary: pl.DataFrame, metric: Metric, rule: Rule) -> tuple[str, str]:
    """The winner and the model with the best estimate, from a summary in the order that the models were listed."""
    check_rule(rule)
    metric.check_direction("a winner")
    candidates = eligible(summary).with_columns(merit=pl.col("estimate") * metric.sign)
    if candidates.is_empty():
        raise InputError(
            f"no model has a value of {metric.name!r}, so none can win. "
            "Use fewer folds, or a metric that is defined on these test rows."
        )
    merit = pl.col("merit")
    top = merit.max() * (1 - 1e-12 * merit.max().sign())
    best = candidates.filter(merit >= top).row(0, named=True)
    slack = (best["standard_error"] or 0) if rule == "one_se" else 0
    return candidates.filter(merit >= top - slack)["model"][0], best["model"]
