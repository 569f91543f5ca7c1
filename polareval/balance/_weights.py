"""Balancing by weight."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from polareval._core.columns import Column
from polareval._core.frames import Frame, to_eager
from polareval._core.labels import Label, label_text
from polareval._core.options import check_choice, check_number, listing
from polareval._core.rows import Rows
from polareval._learning import Task, as_task
from polareval._measuring import measure
from polareval.balance._step import Balancer, members
from polareval.errors import InputError


def class_weights(target: Column, *, weight: Column | None = None) -> pl.Expr:
    """Row weights that give every class the same total, and keep the overall total.

    Arguments:
        target: The labels.
        weight: Weights that the rows have already, whose proportions within a class stay. With None each weighs 1.

    Returns:
        An expression for the column `weight`, with a value per row.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0, 0, 0, 0, 1]})
        >>> rows.with_columns(pe.balance.class_weights("late"))["weight"].to_list()
        [0.625, 0.625, 0.625, 0.625, 2.5]
    """

    def formula(rows: Rows) -> pl.Expr:
        labels = rows["target"].expr
        mass = labels.is_not_null().cast(pl.Float64) if rows.weight is None else rows.weight
        return (mass * mass.sum() / (labels.filter(mass > 0).n_unique() * mass.sum().over(labels))).fill_nan(0)

    return measure("weight", formula, "raise", target=target, weight=weight)


@dataclass(frozen=True)
class Reweight(Balancer):
    """Balances the classes by multiplying each row's weight by its class's. The learner must take weights.

    It is a step for a `Pipeline`. Called on a frame and a target it writes the column `weight`, or the task's own
    weight column.

    Arguments:
        weights: `"balanced"` gives every class the same total, as `class_weights` does. A mapping gives labels their
            factors, and a class that it leaves out weighs 1.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"status": ["ok", "ok", "bad"]})
        >>> pe.balance.Reweight()(rows, "status")["weight"].to_list()
        [0.75, 0.75, 1.5]
        >>> pe.balance.Reweight({"bad": 5})(rows, "status")["weight"].to_list()
        [1.0, 1.0, 5.0]
    """

    weights: Literal["balanced"] | Mapping[Label, float] = "balanced"

    def __post_init__(self) -> None:
        if not isinstance(self.weights, Mapping):
            check_choice("weights", self.weights, ("balanced",))
            return
        for label, weight in self.weights.items():
            check_number(f"the weight of class {label!r}", weight)

    def _column(self, frame: pl.DataFrame, task: Task) -> pl.Series:
        classes, _ = members(frame, task)
        truth, given = task.truth(frame), task.weights(frame)
        if not isinstance(self.weights, Mapping):
            return frame.select(class_weights(task.target, weight=task.weight)).to_series()
        labels = classes.labels.to_list()
        wanted = {label_text(labels[labels.index(k)] if k in labels else k): w for k, w in self.weights.items()}
        # A fold may lack a class, but then all the classes that it has should be named.
        if (strange := wanted.keys() - set(classes.fields)) and set(classes.fields) - wanted.keys():
            raise InputError(
                f"weights names the class {listing(sorted(strange))}, but the classes are {listing(labels)}."
            )
        factors = pl.Series([float(wanted.get(field, 1)) for field in classes.fields]).gather(classes.codes(truth))
        return factors if given is None else factors * given

    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        return frame.with_columns(__balanced=self._column(frame, task)), replace(task, weight="__balanced")

    def __call__(self, frame: Frame, task: Task | Column) -> pl.DataFrame:
        frame = to_eager(frame)
        task = as_task(task).resolved(frame)
        if not isinstance(task.weight, str) and "weight" in frame:
            raise InputError(
                "the frame has a column 'weight' already. Rename it, or pass pe.Task(target, weight='weight')."
            )
        return frame.with_columns(
            self._column(frame, task).alias(task.weight if isinstance(task.weight, str) else "weight")
        )
