"""`DecisionTree`, and the scores of the splits at its root."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from polareval._core.columns import Column, sources
from polareval._core.frames import Frame
from polareval._core.options import check_choice, check_number, check_share, check_whole
from polareval._learning import BaseLearner, Task
from polareval._splitting import held_out
from polareval.errors import InputError
from polareval.split import Holdout
from polareval.tree._candidates import ENTROPY, GINI, TIE, Rules, candidates
from polareval.tree._features import Training
from polareval.tree._fitted import LOG_SCHEMA, FittedTree
from polareval.tree._growth import Grower
from polareval.tree._nodes import Nodes
from polareval.tree._pessimistic import Decisions, Pessimist
from polareval.tree._routing import NodeRows
from polareval.tree._validation import prune_on

_IMPURITIES = {"gain_ratio": ENTROPY, "gain": ENTROPY, "gini": GINI, "squared_error": None}


def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(8, pl.thread_pool_size()))


_SMOOTHING = 2


def _finished(tree: Nodes, data: Training, log: list[Decisions], criterion: str, smoothing: float) -> FittedTree:
    """Nodes are numbered level by level. In the log, those that pruning removed are numbered after them."""
    compact, old = tree.compact()
    number = np.empty(tree.size, np.intp)
    number[np.append(old, np.setdiff1d(np.arange(tree.size), old))] = np.arange(tree.size)
    columns = [np.concatenate(column) for column in zip(*log, strict=True)]
    table = pl.DataFrame([number[columns[0]], *columns[1:]] if log else None, LOG_SCHEMA, orient="col")
    return FittedTree(compact, data.features, data.classes, criterion, table, smoothing)


@dataclass(frozen=True, kw_only=True)
class DecisionTree(BaseLearner[FittedTree]):
    """A classification tree after C4.5, or a regression tree, for frames as they are.

    It takes text, Enum, Boolean, numbers, dates, nulls and weights. Categories split into a branch each, and numbers
    and dates in two. A row whose value is missing, or was never seen, goes down every branch with a share of its
    weight. `fit` returns a `FittedTree`.

    Arguments:
        criterion: How splits are scored: by C4.5's `"gain_ratio"`, by information `"gain"`, or by `"gini"`. In
            regression the default means squared error, and the others are refused.
        pruning: C4.5's `"pessimistic"`, `"pre"` or `"post"` on validation rows, or `"none"`. The default means `"post"`
            in regression, where a split must gain more than chance would.
        validation: The rows that `"pre"` and `"post"` prune on, and do not learn from: a share of the training rows, or
            a Boolean column.
        max_depth: The most splits on the way to a leaf. None sets no limit.
        min_samples_split: The least weight of a node that is split. Without weights, each row weighs 1.
        min_samples_leaf: The weight that two branches of a split must node_rows.
        max_bins: Cuts each numeric feature once into at most this many bins, which is faster. None tries every
            midpoint.
        smoothing: Draws a node's probabilities toward its parent's with the weight of this many rows. The splits stay.
            None means 2 for classes, or twice the mean weight if that is less.
            It is refused in regression.
        seed: Fixes which rows a share of `validation` takes.

    Examples:
        >>> import polareval as pe
        >>> tree = pe.tree.DecisionTree(max_depth=1).fit(pe.datasets.penguins().drop("island"), "species")
        >>> tree.rules()["rule"].to_list()
        ['flipper_length_mm <= 206.5', 'flipper_length_mm > 206.5']
        >>> flats = pl.DataFrame({"rooms": [1, 2, 3, 4], "rent": [500, 600, 1000, 1200]})
        >>> tree = pe.tree.DecisionTree(pruning="none").fit(flats, pe.Task("rent", kind="regression"))
        >>> tree.rules().select("rule", "prediction").rows()
        [('rooms <= 2.5', 550.0), ('rooms > 2.5', 1100.0)]
    """

    criterion: Literal["gain_ratio", "gain", "gini"] = "gain_ratio"
    pruning: Literal["pessimistic", "pre", "post", "none"] = "pessimistic"
    validation: float | Column = 0.25
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 2
    max_bins: int | None = None
    smoothing: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("criterion", self.criterion, ("gain_ratio", "gain", "gini"))
        check_choice("pruning", self.pruning, ("pessimistic", "pre", "post", "none"))
        if not isinstance(self.validation, str | pl.Expr):
            check_share("validation", self.validation)
        if self.max_depth is not None:
            check_whole("max_depth", self.max_depth, 0)
        if self.max_bins is not None:
            check_whole("max_bins", self.max_bins, 2)
        check_number("min_samples_split", self.min_samples_split)
        check_number("min_samples_leaf", self.min_samples_leaf)
        if self.smoothing is not None:
            check_number("smoothing", self.smoothing)
        check_whole("seed", self.seed)

    @property
    def reserved_columns(self) -> list[str]:
        """The columns that `validation` reads. They are not features.

        Examples:
            >>> import polareval as pe
            >>> pe.tree.DecisionTree(pruning="post", validation="held_out").reserved_columns
            ['held_out']
        """
        return sources(self.validation) if isinstance(self.validation, str | pl.Expr) else []

    @property
    def splits_inside(self) -> bool:
        """Whether `pruning` is `"pre"` or `"post"`, which hold rows out. A `Pipeline` warns of balancing ahead of that.

        Examples:
            >>> import polareval as pe
            >>> pe.tree.DecisionTree().splits_inside, pe.tree.DecisionTree(pruning="post").splits_inside
            (False, True)
        """
        return self.pruning in ("pre", "post")

    def _unit(self, data: Training) -> float:
        """The weight that counts as one row in C4.5's statistics: 1, or the mean weight if that is less."""
        if data.weights is None:
            return 1
        if data.weights.sum() < 2 * self.min_samples_leaf * (1 - TIE) <= len(data.weights):
            raise InputError(
                f"the weights add up to {data.weights.sum():.3g}, and min_samples_leaf={self.min_samples_leaf} counts weight, "
                "so no split is possible. Scale the weights to a mean of 1, or lower min_samples_leaf."
            )
        return min(1, float(data.weights.mean()))

    def _check_for_regression(self) -> None:
        if self.criterion != "gain_ratio":
            raise InputError(
                f"criterion={self.criterion!r} scores classes, but the task is regression. "
                "Leave criterion out, which means squared error."
            )
        if self.smoothing:
            raise InputError(
                f"smoothing={self.smoothing!r} acts on class probabilities, but the task is regression. "
                "Leave it out; for steadier leaves, raise min_samples_leaf."
            )

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedTree:
        criterion: str = self.criterion
        pruning = self.pruning
        if task.kind == "regression":
            self._check_for_regression()
            criterion, pruning = "squared_error", "post" if pruning == "pessimistic" else pruning
        validation = None
        if pruning in ("pre", "post"):
            sides = held_out(frame, task, self.validation, "validation", Holdout(seed=self.seed))
            frame, validation = frame[sides.train_rows()], frame[sides.test_rows()]
        depth = math.inf if self.max_depth is None else self.max_depth
        with _threads() as threads:
            data = Training.of(frame, task, self.max_bins, threads)
            unit = self._unit(data)
            data = data if data.weights is None else replace(data, weights=data.weights / unit)
            rules = Rules(_IMPURITIES[criterion], self.min_samples_leaf / unit, criterion == "gain_ratio")
            tree = Nodes.blank(1, data.label_count)
            pessimist = Pessimist(tree, data) if pruning == "pessimistic" else None
            Grower(data, rules, depth, self.min_samples_split, pessimist, tree, threads).grow()
        tree.counts *= unit
        tree.squares *= unit
        log = pessimist.log if pessimist else []
        if validation is not None:
            tree, _ = tree.compact()
            log = prune_on(tree, data, validation, task, pruning)
        usual = 0 if task.kind == "regression" else _SMOOTHING * unit
        return _finished(tree, data, log, criterion, float(usual if self.smoothing is None else self.smoothing))


def split_scores(frame: Frame, target: Column, *, weight: Column | None = None) -> pl.DataFrame:
    """How well each column, on its own, splits the whole frame by class.

    Arguments:
        frame: The rows. Every column but the target and the weight is scored.
        target: The labels.
        weight: Each row's weight. With None all rows count the same.

    Returns:
        `feature, threshold, gain, gain_ratio, gini`, a row per column. A number is split at its `threshold` of highest
            `gain`, which is in bits; a category has no threshold. `gini` is the Gini index after the feature's best
            split by that index, among the rows that have a value; lower is better. A feature that cannot split has gain
            0 and nulls.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 8, 9], "shop": ["a", "b", "a", "b"], "late": [0, 0, 1, 1]})
        >>> pe.tree.split_scores(rows, "late").rows()
        [('days', 5.0, 1.0, 1.0, 0.0), ('shop', None, 0.0, 0.0, 0.5)]
    """
    frame, task = Task(target, weight=weight).read(frame)
    with _threads() as threads:
        data = Training.of(frame, task, None, threads)
        root = NodeRows.root(len(data.labels), data.weights)
        entropy, gini = (candidates(data, root, Rules(impurity, 0, False), threads) for impurity in (ENTROPY, GINI))
    total, threshold = root.mass.sum(keepdims=True), np.full(len(data.features), np.nan)
    cut = np.flatnonzero(~data.multiway & ~np.isnan(entropy.known[:, 0]))
    threshold[cut] = data.midpoints(cut, entropy.below[cut, 0].astype(np.intp), entropy.above[cut, 0].astype(np.intp))
    columns = {
        "feature": pl.Series([feature.name for feature in data.features], dtype=pl.String),
        "threshold": threshold,
        "gain": np.nan_to_num(entropy.gain(total))[:, 0],
        "gain_ratio": (entropy.gain(total) / entropy.split_information(total))[:, 0],
        "gini": np.maximum(gini.after / gini.known, 0)[:, 0],
    }
    return pl.DataFrame(columns).fill_nan(None)
