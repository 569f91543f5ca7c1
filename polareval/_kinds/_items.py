"""Items that each came with a score, such as the questions of a benchmark. There is no truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polareval._core.columns import Column, col, name_of
from polareval._core.options import quoted
from polareval._inference import Measured, Sample, item_estimates, judged_estimates
from polareval._kinds._problem import KindMetric, Predictions, Problem
from polareval.errors import InputError
from polareval.metrics import Metric

TRUSTED = "trusted"


@dataclass(frozen=True, eq=False, kw_only=True)
class Items(Problem):
    """Its one metric is the mean of the score column `target`."""

    task: str | None = None  # the column of the predictions that names each item's task
    average: str = "macro"
    repeats: str | None = None
    trusted: str | None = None  # the user's column of people's scores, if `target` is a judge's

    name = "items"
    output = "score"
    unit = "item"
    target_title = "Score"
    source = "items"
    read_by = "from_scores"
    has_truth = False
    sections = ("any two", "judge", "no threshold", "no calibration")
    why_no_probabilities = "Each item came with its score, so there are no predictions to cut or to check."

    def with_metric(self, higher_is_better: bool | None, bounds: tuple[float, float]) -> "Items":
        title = "people's score" if self.trusted else self.target
        title = title if self.repeats in (None, "mean") else f"{title} ({self.repeats})"
        return replace(self, metrics=(KindMetric.named(self.target, title, higher_is_better, bounds),))

    def restored(self) -> "Items":
        return self.with_metric(self.metrics[0].higher_is_better, self.metrics[0].bounds)

    @property
    def basis(self) -> str:
        judged = (
            f" of what people would give, estimated from their scores in {quoted(self.trusted)} and the judge's in {quoted(self.target)}"
            if self.trusted
            else ""
        )
        if self.task is None:
            return f"Means{judged}"
        return (
            f"Means{judged}, with each task counting alike (the macro average)"
            if self.average == "macro"
            else f"Means{judged}, with each item counting alike (the micro average)"
        )

    @property
    def outlook(self) -> str:
        return "On new items" + " of these tasks" * (self.task is not None)

    def other_metric(self, wanted: str | Metric, known: pl.DataFrame | None = None) -> Metric:
        raise InputError(
            f"results from scores have no truth, so their one metric is the mean of {self.target!r}. "
            "Leave the metric out, or call from_scores on another column."
        )

    def sample(self, record: Predictions, slices: Sequence[pl.Expr] = ()) -> Sample:
        """A row per item, and a column per model. `weight` gives each task its share of its slice."""
        shared: list[Column] = [
            *slices,
            *["weight"] * self.weighted,
            *([] if self.task is None else [col(self.task).alias("task")]),
        ]
        outputs = {"": "score"} | ({"trusted ": TRUSTED} if self.trusted else {})
        place = pl.col("model").cast(pl.Enum(record.models)).to_physical()
        cells = record.predictions.select(*shared, "row", *outputs.values(), place).collect(engine="in-memory")
        model, row = cells["model"].to_numpy(), cells["row"].to_numpy()
        example, columns = np.empty(row.max() + 1, np.intp), dict[str, Any]()
        example[row] = np.arange(len(cells))
        for prefix, name in outputs.items():
            scores = np.full((len(record.models), len(example)), np.nan)
            scores[model, row] = cells[name].to_numpy()
            columns |= {f"{prefix}{number}": own for number, own in enumerate(scores)}
        table = pl.DataFrame(columns | ({} if record.groups is None else {"group": record.groups}), nan_to_null=True)
        table, keys = (
            table.hstack(cells[example].select(map(name_of, shared)).get_columns()),
            list(map(name_of, slices)),
        )
        if self.weighted:
            table = table.filter(pl.col("weight") > 0)
        if self.task is not None:
            table = table.with_columns(pl.col("task").rank("dense")).sort("task", maintain_order=True)
            if self.average == "macro":
                table = table.with_columns(weight=self.row_weight)
                table = table.with_columns(pl.col("weight") / pl.sum("weight").over("task", *keys))
        return Sample(table, len(record.models), None, grouped=record.groups is not None).by_slice(keys)

    def measured(self, record: Predictions, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        sample, means = self.sample(record, slices), None
        seen = sample.table.select(pl.col(sample.columns).is_not_null()).to_numpy()
        if not seen.all():
            each = [
                pl.col(name).is_not_null() * (pl.col("weight") if "weight" in sample.table else 1.0)
                for name in sample.columns
            ]
            weights = sample.table.select(own.alias(str(n)) for n, own in enumerate(each)).to_numpy()
            scores = sample.table.select(sample.columns).fill_null(0).to_numpy()
            with np.errstate(invalid="ignore"):
                means = np.add.reduceat(scores * weights, sample.starts) / np.add.reduceat(weights, sample.starts)
        estimates = (judged_estimates if self.trusted else item_estimates)(sample, metric.bounds, paired=paired)
        caveats = [f"{self.average} average"] * (self.task is not None) + ["PPI++"] * bool(self.trusted)
        rows = np.add.reduceat(seen, sample.starts, dtype=float)
        return Measured(estimates, sample.slice_keys, rows, np.ones((1, 1)), ", ".join(caveats), plain_means=means)

    def details(self, record: Predictions) -> dict[str, pl.DataFrame]:
        """Under `judge`, per model: the judge's mean, its bias with bounds, and how many labels it saved."""
        if not self.trusted:
            return {}
        sample, unbounded = self.sample(record), (-np.inf, np.inf)
        helped, alone = (
            judged_estimates(sample, self.metrics[0].bounds, paired=False, uses_judge=used) for used in (True, False)
        )
        people = {name: pl.col(f"trusted {name}") for name in sample.columns}
        errors = sample.table.with_columns(
            (pl.col(name) - own).alias(f"trusted {name}") for name, own in people.items()
        )
        bias = judged_estimates(replace(sample, table=errors), unbounded, paired=False, uses_judge=False)
        labels = np.array(sample.table.select(own.count() for own in people.values()).row(0))
        with np.errstate(divide="ignore", invalid="ignore"):
            widths = [np.subtract(*each.intervals(0.95))[0] for each in (alone, helped)]
            worth = np.fmin(labels * (widths[0] / widths[1]) ** 2, len(sample.table))
        table = {
            "model": record.models,
            "judged": item_estimates(sample, unbounded, paired=False).values[0],
            "bias": bias.values[0],
        }
        table |= dict(zip(("lower", "upper"), np.array(bias.intervals(0.95))[:, 0], strict=True))
        saved = np.where(alone.own.variance[0] > 0, worth - labels, 0).clip(0).round().astype(int)
        return {"judge": pl.DataFrame(table | {"labels": labels, "saved": saved}, nan_to_null=True)}
