"""Which ranking metrics a split's folds can give."""

from collections.abc import Callable

import polars as pl

from polareval._kinds import Problem
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.split import Scheme


def mixes_classes(truth: pl.Series, folds: pl.Series) -> bool:
    """Whether some fold tests two classes. A null fold is never tested."""
    tested = pl.DataFrame({"truth": truth, "fold": folds}).drop_nulls("fold")
    return bool(tested.select((pl.col("truth") != pl.col("truth").first().over("fold")).any()).item())


def for_folds(
    redefine: Callable[..., Problem], problem: Problem, scheme: Scheme, drawn: pl.DataFrame, truth: pl.Series
) -> Problem:
    """The problem without the ranking metrics that these folds cannot give. It refuses one that the user named."""
    if problem.class_of_row is None or "fold" not in drawn:
        return problem
    mixed = mixes_classes(
        truth, drawn["fold"].replace(-1, None) if scheme.design(drawn) == "time_ordered" else drawn["fold"]
    )
    if mixed and scheme.design(drawn) != "leave_one_out":
        return problem
    problem = redefine(ranking=False)
    if not mixed and (metric := next(filter(may_rank, problem.metrics), None)):
        raise unrankable(metric)
    return problem


def may_rank(metric: Metric) -> bool:
    return metric.form.ranks or (metric.needs == "score" and not metric.builtin)


def unrankable(metric: Metric) -> InputError:
    return InputError(
        f"metric {metric.name!r} ranks rows against each other, but no fold tests two classes, as under leave-one-out. "
        "Rows that different fits scored cannot be ranked: leaving a row out moves the model away from its class. "
        "Use a split with larger folds, such as KFold(5), or a metric of labels or probabilities."
    )
