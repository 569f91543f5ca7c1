"""C4.5's pruning: errors are estimated by an upper confidence limit on the training errors (Quinlan, 1993)."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.tree._features import Training
from polareval.tree._nodes import LEAF, Indices, Nodes
from polareval.tree._routing import Descent, NodeRows, descend

_CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - _CONFIDENCE)
_SLACK = 0.1  # the smaller tree wins unless it is worse by this many errors
Decisions = tuple[Indices, Floats, Floats, NDArray[np.bool_]]


def _mistakes(counts: Floats) -> Floats:
    return counts.sum(axis=1) - counts.max(axis=1)


def estimated_errors(counts: Floats) -> Floats:
    """Of leaves with these class weights: exact for no error, normal from one error on, and linear in between."""
    weight, errors = np.maximum(counts.sum(axis=1), 1e-12), _mistakes(counts)
    some = np.maximum(errors, 1)
    rate = np.minimum((some + 0.5) / weight, 1)
    root = np.sqrt(rate * (1 - rate) / weight + _Z**2 / (4 * weight**2))
    normal = np.maximum(weight * (rate + _Z**2 / (2 * weight) + _Z * root) / (1 + _Z**2 / weight), some)
    none = weight * (1 - _CONFIDENCE ** (1 / weight))
    return np.where(errors < 1, none + errors * (normal - none), normal)


@dataclass(eq=False)
class Pessimist:
    tree: Nodes
    data: Training
    log: list[Decisions] = field(default_factory=list)
    # Per inner node: its subtree's estimated errors, and the training errors of that subtree as it was grown.
    _estimate: Floats = field(default_factory=lambda: np.zeros(0))
    _grown: Floats = field(default_factory=lambda: np.zeros(0))

    def _if_raised(self, node_rows: NodeRows, largest: Indices) -> Floats:
        """The change in each largest child's estimated errors if it took all its parent's rows."""
        tree, data = self.tree, self.data
        step = Descent.of(tree, node_rows, data.codes)
        others = step.known.entries(np.flatnonzero((step.known.nodes != largest[step.parent])[step.known.place]))
        rows, place, weights = others.rows, step.parent[others.place], others.weights
        if len(step.unknown.rows):
            rest = step.unknown.mass * (1 - tree.share[largest])[step.unknown.place]
            rows, place = np.append(rows, step.unknown.rows), np.append(place, step.unknown.place)
            weights = np.append(others.mass, rest)
        leaves, extra = [], []
        for here in descend(tree, NodeRows(largest, rows, place, weights), data.codes):
            if (is_leaf := tree.feature[here.nodes] == LEAF).any():
                leaves.append(here.nodes[is_leaf])
                extra.append(here.class_weights(data.labels, data.label_count)[is_leaf])
        reached = np.concatenate(leaves)
        change = np.zeros(tree.size)
        change[reached] = estimated_errors(tree.counts[reached] + np.vstack(extra)) - estimated_errors(
            tree.counts[reached]
        )
        for level in reversed(tree.levels(largest)[:-1]):
            change[level] += tree.over_children(level, change)
        return change[largest]

    def prune(self, node_rows: NodeRows, *, collapse: bool) -> NDArray[np.bool_]:
        """Decide on nodes whose children are settled. True where a child was raised, and so needs a counted_anew."""
        tree, nodes = self.tree, node_rows.nodes
        if len(self._estimate) < tree.size:
            self._estimate, self._grown = (
                np.append(a, np.zeros(2 * tree.size - len(a))) for a in (self._estimate, self._grown)
            )
        children, parent = tree.children(nodes)
        leaves = children[tree.feature[children] == LEAF]
        self._estimate[leaves] = estimated_errors(tree.counts[leaves])
        as_tree, as_leaf = tree.over_children(nodes, self._estimate), estimated_errors(tree.counts[nodes])
        useless = np.zeros(len(nodes), bool)
        if collapse:
            never_split = leaves[tree.first[leaves] == 0]
            self._grown[never_split] = _mistakes(tree.counts[never_split])
            self._grown[nodes] = tree.over_children(nodes, self._grown)
            useless = self._grown[nodes] >= _mistakes(tree.counts[nodes]) - 1e-3

        by_weight = np.lexsort((-tree.share[children].round(12), parent))
        largest = children[by_weight[np.cumsum(tree.width[nodes]) - tree.width[nodes]]]
        as_raised, worth_trying = as_leaf.copy(), (tree.feature[largest] != LEAF) & ~useless
        if worth_trying.any():
            tried = largest[worth_trying]
            as_raised[worth_trying] = self._estimate[tried] + self._if_raised(node_rows.at(worth_trying), tried)

        to_leaf = useless | (as_leaf <= np.minimum(as_tree, as_raised) + _SLACK)
        raised = ~to_leaf & (as_raised <= as_tree + _SLACK)
        self.log.append((nodes, as_tree, np.where(to_leaf, as_leaf, np.minimum(as_leaf, as_raised)), to_leaf | raised))
        self._estimate[nodes] = as_tree
        tree.make_leaves(nodes[to_leaf])
        tree.take_over(nodes[raised], largest[raised])
        return raised
