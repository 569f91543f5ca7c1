"""Choosing the winner, and saying why in plain words."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from polareval._analysis._method import in_prose
from polareval._core.options import brief_listing, check_choice, listing, quoted
from polareval._display import alike
from polareval.errors import InputError
from polareval.metrics import Metric

Rule = Literal["best", "one_se"]


@dataclass(frozen=True)
class Selection:
    """Which model wins, which others tie with it, and why. `Results.select` returns it, and it prints as its reason.

    Arguments:
        model: The winner's name.
        tied: The winner, and then each model that it is not shown to beat. A tie does not show that two are equal.
        reason: The verdict in plain sentences.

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


def select(
    summary: pl.DataFrame,
    pairs: pl.DataFrame,
    metric: Metric,
    rule: Rule,
    alpha: float,
    final: str | None,
    readable: bool = False,
) -> Selection:
    """A `readable` reason is for a page: it has the metric's title, and leaves long lists to the tables."""
    winner, best = choose(summary, metric, rule)
    estimates = dict(summary.select("model", "estimate").rows())
    rivals = [name for name in eligible(summary)["model"] if name != winner]
    against = pairs.filter((pl.col("a") == winner) | (pl.col("b") == winner))
    shown = {a if b == winner else b for a, b in against.filter(pl.col("p_adjusted") < alpha).select("a", "b").rows()}
    sign = metric.sign
    better = [name for name in rivals if name in shown and sign * (estimates[name] - estimates[winner]) > 0]
    worse = [name for name in rivals if name in shown and name not in better]
    tied = [name for name in rivals if name not in shown]

    called, listed = (metric.title, brief_listing) if readable else (metric.name, listing)
    figures = [estimates[best], estimates[winner]]
    top, own = alike(figures) if readable else (f"{figure:.4g}" for figure in figures)
    sentences = [f"{quoted(best)} has the best {called}, {top}."]
    if readable and not rivals:
        sentences = [f"Its {called} is {top}."]
    if winner != best:
        sentences.append(f"{quoted(winner)} ({own}) wins as the first listed model within one standard error of that.")
    if rivals:
        test = in_prose(against["test"][0])
        if against["test"].str.contains("no spread").any():
            test += ", or its stand-in where a difference has no spread,"
        findings = (("cannot be told apart from", tied), ("is better than", worse), ("is worse than", better))
        found = ", and ".join(f"{words} {listed(names)}" for words, names in findings if names)
        allowance = f", allowing for all {tests:,} pairs" if (tests := pairs["p_value"].count()) > 1 else ""
        sentences.append(f"By {test} at alpha {alpha:g}{allowance}, it {found}.")
    if excluded := [name for name in summary["model"] if name != winner and name not in rivals]:
        sentences.append(f"{listed(excluded)} cannot win, because a fit failed or {called} was undefined.")
    if final == winner:
        whose = f"the score of {quoted(winner)}" if excluded else "its score"
        sentences.append(f"Quote {whose} on the final test, whose rows played no part in the choice.")
    elif rivals:
        sentences.append("The winner's estimate is optimistic, because the rows that chose it also measured it.")
    elif not readable:  # without a choice, a page says that there is nothing to correct
        sentences.append("No final test checks whether its estimate is optimistic.")
    return Selection(winner, [winner, *(name for name in rivals if name not in worse)], " ".join(sentences))
