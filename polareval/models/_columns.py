"""The step that chooses among the features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polareval._core.columns import sources
from polareval._core.options import suggestion
from polareval._learning import Task
from polareval.errors import InputError


@dataclass(frozen=True)
class Columns:
    """A pipeline step that gives one model some of the features.

    The other columns stay in the frame, so weights, groups, times and costs work as they do without it.

    Arguments:
        names: The features that the later steps and the learner get, in this order.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"age": [20, 30, 40, 50], "debt": [1, 4, 2, 3], "late": [0, 0, 1, 1]})
        >>> narrow = pe.models.Pipeline([pe.models.Columns(["age"])], pe.tree.DecisionTree(pruning="none"))
        >>> narrow.fit(rows, "late").predict(rows.select("age")).columns
        ['age', 'prediction', 'proba']
    """

    names: Sequence[str]

    def __post_init__(self) -> None:
        several = isinstance(self.names, Iterable) and not isinstance(self.names, str)
        names: list[Any] = list(self.names) if several else [self.names]
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError(
                f"Columns({self.names!r}) cannot be used. Pass the names of one or more features, as text."
            )
        ordered = sorted(names) if isinstance(self.names, set | frozenset) else names
        object.__setattr__(self, "names", tuple(dict.fromkeys(ordered)))

    def narrowed(self, frame: pl.DataFrame, task: Task) -> Task:
        """The task with these features alone. A `Pipeline` calls this.

        Arguments:
            frame: The training rows, which show whether a name that is no feature is a column at all.
            task: A task with its features spelled out. Each of `names` must be among them.

        Returns:
            A copy of the task.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"age": [20, 50], "debt": [1, 4], "late": [0, 1]})
            >>> pe.models.Columns(["debt"]).narrowed(rows, pe.Task("late", features=["age", "debt"])).features
            ('debt',)
        """
        features = dict.fromkeys(task.feature_names)
        for name in self.names:
            if name in features:
                continue
            if name in sources(task.target):
                raise InputError(f"Columns names the target {name!r}, which would leak it. Remove it from the names.")
            if name in frame:
                raise InputError(
                    f"Columns names {name!r}, which is no feature: it has another role, or was left out. "
                    f"List it in features=. {suggestion(name, features, likeness=1)}"
                )
            raise InputError(f"Columns names {name!r}, which is no column. {suggestion(name, features)}")
        return replace(task, features=self.names)
