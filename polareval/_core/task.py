"""What a learner is asked to learn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import timedelta
from typing import Literal

import polars as pl

from polareval._core.columns import Column, Columns, as_list, is_pattern, name_of, sources, values_of
from polareval._core.foreign import is_unnamed_index, warn_of_index
from polareval._core.frames import Frame, require, to_training, typed
from polareval._core.labels import Label
from polareval._core.options import check_choice
from polareval.errors import InputError

Kind = Literal["classification", "regression"]


@dataclass(frozen=True)
class Task:
    """The roles of a frame's columns.

    Without `features`, every column that has no other role is a feature. Rows that share a `group` stay on one side
    of every split that a learner makes inside `fit`; with `order_by`, such splits validate on later rows, after a `gap`.
    With a `positive` class, a model predicts it where its probability reaches `threshold`.
    A run sets `classes` to all its labels, since the rows of one fold may lack some.
    A pipeline sets `stopping_rows` to the rows that it kept out of the frame for a booster to stop early on.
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
        """This task with its features spelled out, after checking its columns against `frame`."""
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
        """Any frame as one to learn from, and this task resolved on it. `named` columns are in use, and may be features."""
        table = to_training(frame, [*self.role_columns, *reserved], [*self.feature_names, *named])
        return table, self.resolved(table, reserved)

    @property
    def role_columns(self) -> list[str]:
        return sources(self.target, self.weight, self.group, self.order_by)

    @property
    def feature_names(self) -> list[str]:
        return list(self.features or ())

    def truth(self, frame: pl.DataFrame) -> pl.Series:
        """The target's values, checked."""
        values, name = complete(frame, "target", self.target), name_of(self.target)
        if self.kind == "regression" and not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
            raise InputError(f"target column {name!r} is {values.dtype}, but regression needs numbers. Cast it.")
        if values.dtype.is_float() and values.is_infinite().any():
            raise InputError(f"target column {name!r} holds an infinite value. Remove those rows.")
        return _for_a_learner(values, self.target)

    def weights(self, frame: pl.DataFrame) -> pl.Series | None:
        """The weights as Float64, checked; None without a weight column."""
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
