"""Growing a tree level by level, and pruning each level on the way back up."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from polareval._core import limits
from polareval._core.arrays import Floats
from polareval.tree._candidates import TIE, Candidates, Rules, candidates
from polareval.tree._features import MISSING, Training
from polareval.tree._moments import measure_children, moments
from polareval.tree._nodes import LEAF, Indices, Nodes
from polareval.tree._pessimistic import Pessimist
from polareval.tree._routing import PORTION, Descent, NodeRows, values_at


def _gain_ratios(found: Candidates, weight: Floats, data: Training, total: float) -> Floats:
    """C4.5's merit: the gain ratio, among the features whose gain is at least the average."""
    # A threshold pays for having been picked among many (Quinlan, 1996).
    gain = found.gain(weight) - np.log2(found.tried) / weight
    gain[~data.multiway[:, None] & (gain <= TIE)] = np.nan
    many_values = data.multiway & (data.widths >= 0.3 * total)
    averaged = ~np.isnan(gain) & (~many_values[:, None] | many_values.all())
    average = np.where(averaged, gain, 0).sum(axis=0) / np.maximum(averaged.sum(axis=0), 1)
    eligible = averaged.any(axis=0) & (gain >= average - 1e-3) & (gain > TIE)
    return np.where(eligible, gain / np.maximum(found.split_information(weight), 1e-300), np.nan)


@dataclass(frozen=True, eq=False)
class _Level:
    """Rows at inner nodes, with the portions of their children that are still to be visited."""

    node_rows: NodeRows | None
    depth: int
    counted_anew: bool
    below: Iterator[NodeRows]


@dataclass(eq=False)
class Grower:
    data: Training
    rules: Rules
    max_depth: float
    least_split: float
    pessimist: Pessimist | None
    tree: Nodes
    threads: Executor
    visits: int = 0

    def _can_split(self, nodes: Indices, depth: int) -> np.ndarray:
        counts = self.tree.counts[nodes]
        heavy = counts.sum(axis=1) >= max(self.least_split, 2 * self.rules.least_leaf) * (1 - TIE)
        mixed = np.count_nonzero(counts, axis=1) > 1 if self.data.targets is None else self.tree.squares[nodes] > 0
        return heavy & mixed & (depth < self.max_depth)

    def _standard_targets(self, node_rows: NodeRows, weight: Floats) -> Floats | None:
        """Each entry's target in standard deviations from its node's mean, so that `TIE` suits every node's scale."""
        if self.data.targets is None:
            return None
        mean, deviation = self.tree.mean[node_rows.nodes], np.sqrt(self.tree.squares[node_rows.nodes] / weight)
        return (node_rows.pick(self.data.targets) - mean[node_rows.place]) / deviation[node_rows.place]

    def _split(self, node_rows: NodeRows) -> None:
        tree, data = self.tree, self.data
        weight = tree.counts[node_rows.nodes].sum(axis=1)
        found = candidates(data, node_rows, self.rules, self.threads, self._standard_targets(node_rows, weight))
        merit = _gain_ratios(found, weight, data, tree.counts[0].sum()) if self.rules.c45 else found.gain(weight)
        merit[np.isnan(merit)] = -np.inf
        place = np.flatnonzero(np.isfinite(merit).any(axis=0))
        feature = (merit >= merit.max(axis=0) - TIE).argmax(axis=0)[place]
        nodes, multiway = node_rows.nodes[place], data.multiway[feature]
        tree.branch(nodes, np.where(multiway, data.widths[feature], 2))
        tree.feature[nodes], tree.multiway[nodes] = feature, multiway
        below, above = (codes[feature, place].astype(np.intp) for codes in (found.below, found.above))
        # The cut is halfway in rank, so that rows which arrive later, by raising, go the same way on any scale.
        tree.cut[nodes] = (below + above) // 2
        tree.threshold[nodes] = np.where(multiway, np.nan, data.midpoints(feature, below, above))

    def _move_thresholds(self, node_rows: NodeRows) -> None:
        """Put each threshold between the values that now meet at it."""
        tree, nodes = self.tree, node_rows.nodes
        codes = values_at(tree, node_rows, self.data.codes).astype(np.intp)
        right = codes > tree.cut[nodes][node_rows.place]
        below, above = np.full(len(nodes), MISSING), np.full(len(nodes), np.iinfo(np.intp).max)
        np.maximum.at(below, node_rows.place[~right], codes[~right])
        np.minimum.at(above, node_rows.place[right], codes[right])
        moved = ~tree.multiway[nodes]
        tree.threshold[nodes[moved]] = self.data.midpoints(tree.feature[nodes[moved]], below[moved], above[moved])

    def _visit(self, node_rows: NodeRows, depth: int, counted_anew: bool) -> _Level:
        """Split the nodes or, with `counted_anew`, keep their splits; then weigh their children."""
        tree, data = self.tree, self.data
        self.visits += len(node_rows.rows)
        if len(node_rows.rows) and node_rows.weights is not None:
            limits.COPIES.check(
                self.visits // len(data.labels) - 10 * depth,
                "rows with missing values have been copied down thousands of branches each",
                "Raise min_samples_leaf (it counts weight), set max_depth, or impute.",
            )
        if counted_anew:
            self._move_thresholds(node_rows)
        else:
            self._split(node_rows)
            node_rows = node_rows.at(tree.feature[node_rows.nodes] != LEAF)
        step = Descent.of(tree, node_rows, data.codes)
        children, classes = step.known.nodes, data.label_count
        counts = step.known.class_weights(data.labels, classes)
        weight = counts.sum(axis=1)
        tree.share[children] = share = weight / np.bincount(step.parent, weight)[step.parent]
        tree.counts[children] = counts + share[:, None] * step.unknown.class_weights(data.labels, classes)[step.parent]
        if data.targets is not None:
            measure_children(tree, node_rows, step, data.targets)
        wanted = tree.feature[children] != LEAF if counted_anew else self._can_split(children, depth + 1)
        portions = step.arrivals(tree, wanted, max(PORTION, len(data.labels))) if wanted.any() else iter(())
        if not len(step.unknown.rows):
            # There is one portion. Handing it over, not keeping it, lets a deep tree hold one level at a time.
            ready = list(portions)
            portions = (ready.pop() for _ in range(len(ready)))
        return _Level(node_rows if self.pessimist else None, depth, counted_anew, portions)

    def grow(self) -> None:
        data, root = self.data, NodeRows.root(len(self.data.labels), self.data.weights)
        self.tree.counts[0] = root.class_weights(data.labels, data.label_count)
        if data.targets is not None:
            _, self.tree.mean[:1], self.tree.squares[:1] = moments(root, data.targets)
        if not (data.features and self._can_split(root.nodes, 0).any()):
            return
        stack = [self._visit(root, 0, False)]
        while stack:
            level = stack[-1]
            if (node_rows := next(level.below, None)) is not None:
                stack.append(self._visit(node_rows, level.depth + 1, level.counted_anew))
                continue
            stack.pop()
            if self.pessimist and level.node_rows is not None and len(level.node_rows.nodes):
                raised = self.pessimist.prune(level.node_rows, collapse=not level.counted_anew)
                if raised.any():
                    stack.append(self._visit(level.node_rows.at(raised), level.depth, True))
