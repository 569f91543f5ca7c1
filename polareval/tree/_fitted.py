"""A fitted tree: predicting with it, and reading it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import col, is_missing
from polareval._core.files import PathLike, as_path
from polareval._core.frames import Frame, like, require, to_polars
from polareval._learning import Classes, no_threshold
from polareval.tree import _storage
from polareval.tree._features import Feature
from polareval.tree._nodes import LEAF, Nodes
from polareval.tree._routing import NodeRows, descend

LOG_SCHEMA = {"node": pl.Int64, "before": pl.Float64, "after": pl.Float64, "pruned": pl.Boolean}
_ROWS = 100_000  # predicted at once


def _threshold_text(feature: Feature, threshold: float) -> str:
    if feature.kind == "date" and -719_000 < threshold < 2_900_000:
        return str(datetime(1970, 1, 1) + timedelta(days=threshold)).removesuffix(" 00:00:00")
    number = f"{threshold:.{15 if abs(threshold) < 1e13 else 17}g}"
    return f"{number} s" if feature.kind == "duration" else number


def _at_leaves(tree: Nodes, estimates: Floats, values: Floats) -> Floats:
    """For each row, the estimates of the leaves that it reaches, mixed by its share in each."""
    mixed = np.zeros((values.shape[1], estimates.shape[1]))
    for start in range(0, len(mixed), _ROWS):
        block = np.ascontiguousarray(values[:, start : start + _ROWS])
        for here in descend(tree, NodeRows.root(block.shape[1], None), block):
            ended = here.at(tree.feature[here.nodes] == LEAF)
            leaves = estimates[ended.nodes][ended.place]
            if ended.weights is None:
                mixed[start + ended.rows] = leaves
            else:
                np.add.at(mixed, start + ended.rows, leaves * ended.weights[:, None])
    return mixed


@dataclass(frozen=True, eq=False, repr=False)
class FittedTree:
    """A grown tree, to predict with, to read and to save.

    Get it from `DecisionTree.fit` or `tree.load`, and not by calling the class. `criterion`, `pruning_log` and
    `smoothing` can be read as attributes.

    Arguments:
        _tree: The nodes as arrays. Read them through `nodes`.
        _features: How each feature is read.
        _classes: The labels and the threshold. It is None in regression.
        criterion: What scored the splits: `"gain_ratio"`, `"gain"`, `"gini"` or, in regression, `"squared_error"`.
        pruning_log: A row per decision: `node, before, after, pruned`. `before` and `after` are the whole tree's
            validation accuracy, or mean squared error in regression. For pessimistic pruning they are the node's
            estimated errors. Nodes that were removed are numbered after those in `nodes`.
        smoothing: The weight with which a node's probabilities are drawn toward its parent's.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
        >>> tree = pe.tree.DecisionTree().fit(rows, "late")
        >>> tree
        FittedTree(nodes=3, leaves=2)
        >>> tree.pruning_log.select("node", "pruned").rows()
        [(0, False)]
    """

    _tree: Nodes
    _features: Sequence[Feature]
    _classes: Classes | None  # None in regression
    criterion: str
    pruning_log: pl.DataFrame
    smoothing: float = 0

    def __repr__(self) -> str:
        return f"FittedTree(nodes={self._tree.size}, leaves={(self._tree.feature == LEAF).sum()})"

    @property
    def threshold(self) -> float | None:
        """The probability of the positive class from which that class is predicted; None without such a class.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> pe.tree.DecisionTree().fit(rows, pe.Task("late", positive=1, threshold=0.3)).threshold
            0.3
        """
        return None if self._classes is None else self._classes.cut

    @property
    def own_threshold(self) -> float | None:
        """The cut that `with_threshold` fixed, which a run then leaves as it is. None if the cut is the task's.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> tree = pe.tree.DecisionTree().fit(rows, "late")
            >>> tree.own_threshold, tree.with_threshold(0.3).own_threshold
            (None, 0.3)
        """
        return self.threshold if self._classes is not None and self._classes.fixed else None

    def with_threshold(self, threshold: float) -> Self:
        """A copy that predicts the positive class where its probability reaches `threshold`. The splits stay.

        Arguments:
            threshold: The cut, from 0 to 1. A regression tree refuses it, and so does one without a positive class.

        Returns:
            A tree with the same probabilities. This one stays as it is.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"shop": list("aaaabb"), "late": [0, 0, 0, 1, 1, 1]})
            >>> tree = pe.tree.DecisionTree(pruning="none").fit(rows, "late")
            >>> tree.rules()["prediction"].to_list(), tree.with_threshold(0.25).rules()["prediction"].to_list()
            ([0, 1], [1, 1])
        """
        if self._classes is None:
            raise no_threshold(
                "with_threshold needs classes, but this is a regression tree. Compare its prediction instead."
            )
        return replace(self, _classes=self._classes.cut_at(threshold))

    def _estimates(self) -> Floats:
        """A row per node: its class shares or, in regression, its mean."""
        return self._tree.mean[:, None] if self._classes is None else self._tree.distributions(self.smoothing)

    def _outputs(self, estimates: Floats) -> pl.DataFrame:
        if self._classes is None:
            return pl.DataFrame({"prediction": estimates[:, 0]})
        return self._classes.outputs(np.minimum(estimates, 1))

    def predict(self, frame: Frame) -> Any:
        """What the tree predicts for each row. One with a missing or unseen value gets a mix of the branches.

        Arguments:
            frame: Rows with the features that the tree tests. Only those columns are read.

        Returns:
            The frame plus `prediction` and, for classes, `proba`, a struct with a field per class. A LazyFrame stays
                lazy.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> tree = pe.tree.DecisionTree().fit(rows, "late")
            >>> tree.predict(pl.DataFrame({"days": [8, None]})).rows()
            [(8, 1, {'0': 0.2, '1': 0.8}), (None, 0, {'0': 0.5, '1': 0.5})]
        """
        given = to_polars(frame)
        query = given.lazy()
        schema, used = query.collect_schema(), np.unique(self._tree.feature[self._tree.feature != LEAF])
        features = [self._features[i] for i in used]
        require(schema, feature=[feature.name for feature in features])
        tree = replace(
            self._tree, feature=np.where(self._tree.feature == LEAF, LEAF, np.searchsorted(used, self._tree.feature))
        )

        if isinstance(given, pl.DataFrame):  # a column without values can have come as any type
            blank = given.select(is_missing(col(f.name), schema[f.name]).all() for f in features)
            schema = pl.Schema({**schema, **{column.name: pl.Null() for column in blank if column.item()}})

        estimates = self._estimates()

        def route(batch: Sequence[pl.Series]) -> pl.Series:
            values = np.array([column.to_numpy() for column in batch])
            return self._outputs(_at_leaves(tree, estimates, values)).to_struct()

        inputs = [feature.values(schema[feature.name]) for feature in features] or [pl.zeros(pl.len(), pl.Float64)]
        dtype = pl.Struct(self._outputs(estimates[:0]).schema)
        outputs = pl.map_batches([e.alias(str(i)) for i, e in enumerate(inputs)], route, dtype, is_elementwise=True)
        fields = pl.col("__outputs").struct.field([field.name for field in dtype.fields])
        return like(frame, query.with_columns(__outputs=outputs).with_columns(fields).drop("__outputs"))

    @cached_property
    def nodes(self) -> pl.DataFrame:
        """The tree as a table, level by level: `node, parent, branch, feature, threshold, weight, prediction, proba`.

        `branch` is the value, or `<=` or `>`, that leads to the node. `feature` is null at a leaf. A date's threshold
        is in days since 1970. `weight` is that of the training rows in the node. In regression `prediction` is the
        mean, and there is no `proba`. `charts.tree` draws it.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> tree = pe.tree.DecisionTree().fit(rows, "late")
            >>> tree.nodes.select("node", "parent", "branch", "feature", "threshold", "weight").rows()
            [(0, None, None, 'days', 5.0, 6.0), (1, 0, '<=', None, None, 3.0), (2, 0, '>', None, None, 3.0)]
        """
        tree, parents = self._tree, self._tree.parents()
        words = [list(f.categories) if f.categories is not None else ["<=", ">"] for f in self._features]
        starts = np.cumsum([0, *map(len, words)])
        word = starts[tree.feature[parents[1:]]] + np.arange(1, tree.size) - tree.first[parents[1:]]
        names = pl.Series([*(feature.name for feature in self._features), None], dtype=pl.String)
        return pl.DataFrame(
            {
                "node": np.arange(tree.size),
                "parent": pl.Series(parents).replace(-1, None),
                "branch": pl.Series([None, *(w for each in words for w in each)], dtype=pl.String).gather(
                    np.append(0, word + 1)
                ),
                "feature": names.gather(tree.feature),
                "threshold": pl.Series(tree.threshold, nan_to_null=True),
                "weight": tree.counts.sum(axis=1),
            }
        ).hstack(self._outputs(self._estimates()))

    def rules(self) -> pl.DataFrame:
        """The tree as rules to read, one per leaf. Of several bounds on a number, the tightest shows.

        Returns:
            `node, rule, prediction, weight, proba`, without `proba` in regression. `rule` is the conditions on the way
                to the leaf, or "always" if the tree has no split, and `weight` is that of the leaf's training rows.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> pe.tree.DecisionTree().fit(rows, "late").rules().select("rule", "prediction", "weight").rows()
            [('days <= 5', 0, 3.0), ('days > 5', 1, 3.0)]
        """
        features, rows = {feature.name: feature for feature in self._features}, self.nodes.rows(named=True)
        paths: list[dict[tuple[str, str], str]] = [{}]
        for row in rows[1:]:
            parent, branch = rows[row["parent"]], row["branch"]
            name, threshold = parent["feature"], parent["threshold"]
            test = ("=", branch) if threshold is None else (branch, _threshold_text(features[name], threshold))
            paths.append({**paths[row["parent"]], (name, test[0]): test[1]})
        texts = [
            " and ".join(f"{name} {sign} {value}" for (name, sign), value in path.items()) or "always" for path in paths
        ]
        leaves = self.nodes.with_columns(rule=pl.Series(texts)).filter(pl.col("feature").is_null())
        return leaves.select("node", "rule", "prediction", "weight", pl.col("^proba$"))

    def _impurities(self) -> Floats:
        """Each node's impurity times its weight."""
        if self._classes is None:
            return self._tree.squares
        shares = self._tree.distributions()
        terms = shares * (1 - shares if self.criterion == "gini" else -np.log2(np.maximum(shares, 1e-300)))
        return self._tree.counts.sum(axis=1) * terms.sum(axis=1)

    def importance(self) -> pl.DataFrame:
        """Which features the tree relies on: each one's share of the fall in impurity over all splits.

        It is measured on the training rows. `Results.importance` measures on test rows.

        Returns:
            `feature, importance`, highest first. The shares add up to 1, or are all 0 if the tree has no split.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"shop": ["a", "b", "a", "b"], "days": [1, 2, 8, 9], "late": [0, 0, 1, 1]})
            >>> pe.tree.DecisionTree().fit(rows, "late").importance().rows()
            [('days', 1.0), ('shop', 0.0)]
        """
        tree, impurity = self._tree, self._impurities()
        inner = np.flatnonzero(tree.feature != LEAF)
        falls = np.maximum(impurity[inner] - tree.over_children(inner, impurity), 0)
        totals = np.bincount(tree.feature[inner], falls, len(self._features))
        names = pl.Series([feature.name for feature in self._features], dtype=pl.String)
        table = pl.DataFrame({"feature": names, "importance": totals / (totals.sum() or 1.0)})
        return table.sort("importance", descending=True, maintain_order=True)

    def save(self, path: PathLike) -> Path:
        """Write the tree as one JSON file, for `tree.load`.

        Arguments:
            path: The file to write. One that exists is replaced.

        Returns:
            The file's path.

        Examples:
            >>> import polareval as pe
            >>> import json, tempfile
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = pe.tree.DecisionTree().fit(rows, "late").save(f"{folder}/tree.json")
            ...     json.loads(path.read_text())["classes"]
            ['0', '1']
        """
        _storage.save(
            as_path(path), self._tree, self._features, self._classes, self.criterion, self.pruning_log, self.smoothing
        )
        return as_path(path)


def load(path: PathLike) -> FittedTree:
    """The tree that `FittedTree.save` wrote. No code is imported or run.

    Arguments:
        path: The JSON file. A damaged one is refused, and so is a newer format.

    Returns:
        A tree that predicts as the saved one did.

    Examples:
        >>> import polareval as pe
        >>> import tempfile
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pe.tree.DecisionTree().fit(rows, "late").save(f"{folder}/tree.json")
        ...     pe.tree.load(path).rules()["rule"].to_list()
        ['days <= 5', 'days > 5']
    """
    return FittedTree(*_storage.load(as_path(path), LOG_SCHEMA))
