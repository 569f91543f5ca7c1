"""What a learner is asked to learn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import timedelta
from typing import Any, Literal

import polars as pl

from polareval._core.columns import Column, Columns, as_list, is_pattern, name_of, sources, values_of
from polareval._core.foreign import is_unnamed_index, warn_of_index
from polareval._core.frames import Frame, require, to_training, typed
from polareval._core.labels import Label
from polareval._core.options import check_choice
from polareval.errors import InputError

Kind = Literal["classification", "regression"]
_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Task:
    """The roles of a frame's columns: what a learner is to predict, and from what.

    `evaluate` makes one from its arguments. Make your own to call a learner's `fit` with more than a target's name.

    Arguments:
        target: The column to predict, by name or as an expression.
        features: The names of the columns to predict from. None takes every column that has no other role.
        positive: The label of the class of interest, which a model predicts where its probability reaches `threshold`.
            With None it predicts the likeliest class.
        weight: Each row's weight, finite and not negative. With None all rows count the same.
        group: One or more columns. Rows that share their values stay on one side of every split that a learner makes
            inside `fit`. With None the rows are independent.
        order_by: The column of times. Splits inside `fit` then validate on later rows. With None they are shuffled.
        kind: `"classification"` or `"regression"`. It is never guessed.
        threshold: The probability from which `positive` is predicted. A 0/1 or Boolean target needs no `positive` for
            it; with other labels it has no effect unless `positive` is given.
        gap: What such a time-ordered split leaves out ahead of the validation rows, as in `split.TimeOrdered`.
        classes: A run sets this to all its labels, since the rows of one fold may lack some. None means those of the
            frame.
        metric: A run sets this to its first `Metric`, which a search without one of its own tunes by. None means the
            first default metric.
        stopping_rows: A pipeline sets this to the rows that it kept out of the frame for a booster to stop early on.
            With None a booster that needs such rows takes them from the frame.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"status": ["bad", "ok", "ok", "ok"]})
        >>> task = pe.Task("status", positive="bad", threshold=0.2)
        >>> pe.models.Baseline().fit(rows, task).predict(rows)["prediction"][0]  # a share of 0.25 reaches 0.2
        'bad'
    """

    target: Column
    _: KW_ONLY
    features: Sequence[str] | None = None
    positive: Label | None = None
    weight: Column | None = None
    group: Columns = None
    order_by: Column | None = None
    kind: Kind = "classification"
    threshold: float = 0.5
    gap: int | timedelta = 0
    classes: pl.Series | None = field(default=None, compare=False, repr=False)
    metric: Any = field(default=None, compare=False, repr=False)
    stopping_rows: pl.DataFrame | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("classification", "regression"))
        if self.kind == "regression" and self.positive is not None:
            raise InputError(f"positive={self.positive!r} has no meaning with kind='regression'. Remove one of them.")
        if self.features is not None:
            names = [self.features] if isinstance(self.features, str) else list(self.features)
            if not all(issubclass(kind, str) for kind in set(map(type, names))):
                raise InputError(
                    "features must be column names, as text: '0' for a pandas column 0. "
                    "Add computed features with with_columns first."
                )
            object.__setattr__(self, "features", tuple(dict.fromkeys(names)))

    def resolved(self, frame: pl.DataFrame, reserved: Sequence[str] = ()) -> "Task":
        """This task with its features spelled out, after checking its columns against `frame`.

        Arguments:
            frame: The training rows, as a Polars DataFrame. It must have rows, and every column that the task names.
            reserved: Columns that have a use of their own, and so are not features.

        Returns:
            A copy whose `features` is not None.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"age": [30, 40], "amount": [5, 9], "late": [0, 1]})
            >>> pe.Task("late", weight="amount").resolved(rows).features
            ('age',)
        """
        roles: dict[str, Columns] = {
            "target": self.target,
            "weight": self.weight,
            "group": self.group,
            "order_by": self.order_by,
        }
        require(frame.columns, **roles, feature=self.features)
        for role, argument in roles.items():
            if vague := [c for c in as_list(argument) if isinstance(c, pl.Expr) and c.meta.has_multiple_outputs()]:
                raise InputError(
                    f"{role} is the selector {vague[0]}, whose column would stay a feature. Name the column."
                )
        if frame.is_empty():
            raise InputError("the frame has no rows. Check the filters and the file that it came from.")
        if self.features is None:
            taken = {*self.role_columns, *reserved}
            free = [name for name in frame.columns if name not in taken]
            warn_of_index([name for name in free if is_unnamed_index(name)])
            return replace(self, features=[name for name in free if not is_unnamed_index(name)])
        for name in sources(self.target):
            if name in self.features:
                raise InputError(f"target column {name!r} is among the features, which leaks it. Remove it from them.")
        if not reserved:
            return self
        taken = set(reserved)
        return replace(self, features=[name for name in self.features if name not in taken])

    def read(
        self, frame: Frame, reserved: Sequence[str] = (), named: Sequence[str] = ()
    ) -> tuple[pl.DataFrame, "Task"]:
        """Any frame as one to learn from, and this task resolved on it.

        Arguments:
            frame: A Polars DataFrame or LazyFrame, a pandas frame or an Arrow table.
            reserved: Columns that have a use of their own, and so are not features.
            named: Further columns that are in use, and may be features.

        Returns:
            A Polars DataFrame, and the task as `resolved` gives it.

        Examples:
            >>> import polareval as pe
            >>> table, task = pe.Task("late").read(pl.LazyFrame({"age": [30, 40, 50], "late": [0, 1, 1]}))
            >>> table.shape, task.features
            ((3, 2), ('age',))
        """
        table = to_training(frame, [*self.role_columns, *reserved], [*self.feature_names, *named])
        return table, self.resolved(table, reserved)

    @property
    def role_columns(self) -> list[str]:
        """The names of the columns that the target, the weight, the group and the time order read.

        Examples:
            >>> import polareval as pe
            >>> pe.Task(pl.col("days") > 30, group="customer").role_columns
            ['days', 'customer']
        """
        return sources(self.target, self.weight, self.group, self.order_by)

    @property
    def feature_names(self) -> list[str]:
        """`features` as a list, which is empty while that is None. A task that a run hands to `fit` is resolved.

        Examples:
            >>> import polareval as pe
            >>> pe.Task("late", features=["age", "debt"]).feature_names
            ['age', 'debt']
        """
        return list(self.features or ())

    def truth(self, frame: pl.DataFrame) -> pl.Series:
        """The target's values, checked. Null, NaN and infinity are refused, and so is text in regression.

        Arguments:
            frame: A Polars DataFrame with the target's columns.

        Returns:
            A Series with a value per row.

        Examples:
            >>> import polareval as pe
            >>> pe.Task(pl.col("days") > 30).truth(pl.DataFrame({"days": [10, 45]})).to_list()
            [False, True]
        """
        values, name = complete(frame, "target", self.target), name_of(self.target)
        if self.kind == "regression" and not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
            raise InputError(f"target column {name!r} is {values.dtype}, but regression needs numbers. Cast it.")
        if values.dtype.is_float() and values.is_infinite().any():
            raise InputError(f"target column {name!r} holds an infinite value. Remove those rows.")
        return _for_a_learner(values, self.target)

    def weights(self, frame: pl.DataFrame) -> pl.Series | None:
        """The rows' weights, checked. They must be known, finite, not negative, and not all 0.

        Arguments:
            frame: A Polars DataFrame with the weight's columns.

        Returns:
            A Float64 Series with a value per row, or None if the task has no weight.

        Examples:
            >>> import polareval as pe
            >>> pe.Task("late", weight="amount").weights(pl.DataFrame({"amount": [5, 9]})).to_list()
            [5.0, 9.0]
        """
        if self.weight is None:
            return None
        column = typed(frame, "weight", self.weight)
        column.number()
        values = complete(frame, "weight", self.weight).cast(pl.Float64)
        if len(bad := values.filter((values < 0) | values.is_infinite())):
            raise InputError(f"{column} holds {bad[0]!r}. Weights must be finite and not negative.")
        if not values.sum() > 0:
            raise InputError(f"{column} is 0 on every row, which leaves nothing. Give some rows a weight.")
        return _for_a_learner(values, self.weight)


def _for_a_learner(values: pl.Series, column: Column) -> pl.Series:
    """`values` under the column's own name, unless the methods of such a Series would fail."""
    name = name_of(column)
    return values if is_pattern(name) else values.alias(name)


def complete(frame: pl.DataFrame, role: str, column: Column) -> pl.Series:
    """A column that must have a value on every row."""
    require(frame.columns, **{role: column})
    values = values_of(frame, column)
    count = values.null_count() + (int(values.is_nan().sum()) if values.dtype.is_float() else 0)
    if count:
        raise InputError(
            f"{role} column {name_of(column)!r} is null or NaN on {count:,} of {len(values):,} rows. "
            "Fill those rows or drop them first."
        )
    return values


def untouched(name: str) -> str:
    """The name under which a pipeline keeps a cost column that its steps may change as a feature."""
    return f"__untouched {name}"


def check_are_classes(truth: pl.Series, name: str, positive: Label | None) -> None:
    """For a run that names no kind: refuse a target that may as well be a quantity."""
    whole = truth.dtype.is_numeric() and (truth.cast(pl.Float64) % 1 == 0).all()
    if whole and positive is None and (count := truth.n_unique()) > _MOST_NUMBERED_CLASSES:
        raise InputError(
            f"target column {name!r} holds {count:,} different whole numbers, which could be classes or a quantity. "
            "Pass kind='regression' or kind='classification'."
        )


def as_task(task: Task | Column) -> Task:
    return task if isinstance(task, Task) else Task(task)


def by_name(task: Task) -> tuple[Task, list[pl.Expr]]:
    """The task with names in place of expressions, which would give other values on a fold than on all rows."""
    computed = []
    if isinstance(task.target, pl.Expr):
        computed.append(task.target)
        task = replace(task, target=name_of(task.target))
    if isinstance(task.weight, pl.Expr):
        computed.append(task.weight.alias("__weight"))
        task = replace(task, weight="__weight")
    return task, computed
