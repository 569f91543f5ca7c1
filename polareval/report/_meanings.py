"""Each metric in a line for a reader without statistics, with what chance would score."""

from dataclasses import replace

import polars as pl

from polareval._analysis import Findings
from polareval._core.options import quoted
from polareval._display import written
from polareval._kinds import Problem
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.report._standings import direction

# {positives} and {negatives} are the rows of the positive class and the others, by name.
_OF_ONE_CLASS = {
    "roc_auc": "how often one of the {positives} is ranked above one of the {negatives}",
    "gini": "how well the {positives} are ranked above the rest, from 0 for not at all to 1",
    "ks": "how far apart the scores of the {positives} and of the {negatives} lie, at most 1",
    "average_precision": "the share of {positives} among the rows that a model ranks highest, averaged over longer and longer lists",
    "break_even": "the share of the {positives} that is caught by flagging as many rows as there are of them",
    "precision": "the share of the flagged rows that are {positives}",
    "precision_at": "the share of the flagged rows that are {positives}, at one cut-off",
    **dict.fromkeys(("recall", "sensitivity"), "the share of the {positives} that is caught"),
    "recall_at": "the share of the {positives} that is caught, at one cut-off",
    "specificity": "the share of the {negatives} that is left alone",
    "specificity_at": "the share of the {negatives} that is left alone, at one cut-off",
    "false_positive_rate": "the share of the {negatives} that is flagged by mistake",
    "npv": "the share of the rows left alone that are {negatives}",
    "youden": "the share of the {positives} that is caught, less the share of the {negatives} that is flagged",
    "g_mean": "a blend of the shares of the {positives} and of the {negatives} that are got right",
    "f_score": "a blend of how many of the {positives} are caught and how many of the flagged rows are right",
    "lift": "how many times as many {positives} the highest scores hold as a random pick",
    "net_benefit": "the {positives} caught per row, less a price for each false alarm",
}
_OF_ANY = {
    "roc_auc": "how often a row of a class is ranked above a row of another class",
    "average_precision": "how pure the rows are that score highest for a class",
    "precision": "the share of the predictions of a class that are right",
    "recall": "the share of a class that is found",
    "f_score": "a blend of how much of a class is found and how often a prediction of it is right",
    "accuracy": "the share of the rows that are got right",
    "error_rate": "the share of the rows that are got wrong",
    "balanced_accuracy": "the share of each class that is got right, averaged so that a rare class counts as much as a common one",
    "top_k_accuracy": "how often the true class is among the few that score highest",
    **dict.fromkeys(("mcc", "kappa"), "how well predictions and truth agree beyond chance, at most 1"),
    "positive_rate": "the share of the rows that are flagged",
    "cost": "the cost of the mistakes, per row",
    "ndcg": "how near the top the relevant rows are ranked, at most 1",
    "reciprocal_rank": "1 over the place of the first relevant row",
    "log_loss": "a penalty for probabilities that miss, which is severe when they are sure and wrong",
    "brier": "the squared distance between the probabilities and what happened",
    "ece": "how far the probabilities lie from how often things came true",
    "calibration_slope": "1 if the probabilities are as sure as they should be, and less if they are too sure",
    "mse": "the average squared error",
    "rmse": "a measure of the errors that punishes large ones, so it is above their plain average",
    "mae": "the average size of an error",
    "median_absolute_error": "the size that half of the errors stay under",
    "r2": "the share of the variation that is explained, at most 1",
    "mape": "the average error as a share of the truth",
    "smape": "the average error as a share of truth and prediction together",
    "wape": "all errors added up, as a share of all true values",
    "bias": "how much too high the predictions are on average, or too low if it is negative",
    "pinball": "the average error, with too high and too low priced differently",
    "poisson_deviance": "a penalty for errors in counts",
    **dict.fromkeys(
        ("mase", "rmsse"),
        "the error next to that of a simple rule, copying the value of a season earlier: 1 is as large as that rule's past errors, and 0.5 half",
    ),
    "coverage": "the share of the true values that fell within the range that the model gave, and should be near its stated percentage",
    "interval_score": "the width of the range that the model gave, plus a penalty for true values outside it",
    "rating": "a model's strength in the votes: the average is 1,000, and a lead of 100 wins about two votes in three",
}


def class_words(problem: Problem) -> dict[str, str]:
    """`positives` and `negatives`, in the data's own words."""
    others = [] if problem.classes is None else [label for label in problem.classes if label != problem.positive]
    if not isinstance(problem.positive, str):
        return {"positives": f"rows with {problem.target} = {problem.positive}", "negatives": "other rows"}
    return {
        "positives": f"{quoted(problem.positive)} rows",
        "negatives": f"{quoted(others[0])} rows" if len(others) == 1 else "other rows",
    }


def _chance(results: Findings, metric: Metric) -> float | None:
    """The score of a model that knows only the truth of the test rows as a whole."""
    record, problem = results.record, results.record.problem
    if (
        problem.source != "rows"
        or not metric.builtin
        or metric.columns
        or not metric.has_direction
        or not record.succeeded
    ):
        return None
    if record.counts is not None or len(problem.fields) > 100:  # a second pass would take too long
        return {"roc_auc": 0.5, "gini": 0.0, "r2": 0.0}.get(metric.builtin)
    weighted, table = replace(problem, weighted=True), record.truths
    try:
        outputs = weighted.baseline(table)
        if problem.positive is not None and metric.builtin in ("f_score", "precision"):  # these do best by flagging all
            outputs["prediction"] = pl.lit(problem.positive, table["truth"].dtype)
        return table.with_columns(**outputs).select(weighted.measure(metric)).item()
    except InputError:  # as for a deviance, where the mean is 0
        return None


def meaning(results: Findings, metric: Metric) -> str:
    """One sentence, and one on chance."""
    problem, name = results.record.problem, metric.builtin or metric.name.rstrip("0123456789.").rstrip("_")
    text = _OF_ANY.get(name) if metric.builtin or problem.source not in ("rows", "items") else None
    if problem.positive is not None and name in _OF_ONE_CLASS and "average" not in metric.options and metric.builtin:
        text = _OF_ONE_CLASS[name].format(**class_words(problem))
    text = text or ("a metric of this run's own" if problem.has_truth else f"the average score of an {problem.unit}")
    way = "" if not metric.has_direction else f"; {direction(metric)}"
    chance = _chance(results, metric)
    return f"{metric.title} is {text}{way}." + (
        "" if chance is None else f" A blind guess scores {written([chance], results.decimals(metric))[0]}."
    )
