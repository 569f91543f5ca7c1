"""The points of a learning curve, from a record with a model for each learner and share."""

import polars as pl

from polareval._analysis._cautions import cautions
from polareval._analysis._statistics import Statistics
from polareval._record import FIT, Record


def _training_scores(record: Record) -> pl.DataFrame:
    """`model, metric, train_estimate`: the mean over the fits."""
    if record.extras is None:
        return pl.DataFrame(schema={"model": pl.String, "metric": pl.String, "train_estimate": pl.Float64})
    means = record.extras.unique(FIT, maintain_order=True).group_by("model").mean()
    return pl.concat(
        means.select("model", metric=pl.lit(metric.name), train_estimate=str(place))
        for place, metric in enumerate(record.problem.metrics)
    )


def learning_points(record: Record) -> tuple[pl.DataFrame, list[str]]:
    """`model, metric, estimate, lower, upper, train_estimate`, and warnings."""
    statistics = Statistics(record)
    table = statistics.summary(record.problem.metrics, None, 0.95).join(
        _training_scores(record), on=["model", "metric"], how="left", maintain_order="left"
    )
    scores = pl.when(~pl.col("model").is_in(record.failed)).then(pl.col("estimate", "lower", "upper", "train_estimate"))
    return table.select("model", "metric", scores), cautions(statistics, "it has no estimate")
