"""Sending rows down a tree, a level at a time. A row without a value goes down every branch with a share of its weight.

Such copies multiply with depth, so they are made in portions: memory stays bounded however many values are missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.tree._features import MISSING
from polareval.tree._nodes import LEAF, Indices, Nodes, ranges

PORTION = 300_000


@dataclass(frozen=True, eq=False)
class NodeRows:
    """Rows at some nodes. Each entry has a row, its node's `place` in `nodes`, and a weight; None means all 1."""

    nodes: Indices
    rows: NDArray[Any]
    place: NDArray[Any]
    weights: Floats | None
    whole: bool = False  # whether the entries are all the rows, in order

    @classmethod
    def root(cls, count: int, weights: Floats | None) -> "NodeRows":
        return cls(np.zeros(1, np.intp), np.arange(count), np.zeros(count, np.intp), weights, True)

    @property
    def mass(self) -> Floats:
        return np.ones(len(self.rows)) if self.weights is None else self.weights

    def pick(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value per entry, from a value per row."""
        return values if self.whole else values[self.rows]

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def entries(self, chosen: Any) -> "NodeRows":
        return NodeRows(
            self.nodes, self.rows[chosen], self.place[chosen], None if self.weights is None else self.weights[chosen]
        )

    def at(self, chosen: NDArray[np.bool_]) -> "NodeRows":
        """The entries at the chosen nodes."""
        if chosen.all():
            return self
        kept = self.entries(np.flatnonzero(chosen[self.place]))
        whole = self.whole and len(kept.rows) == len(self.rows)
        return NodeRows(self.nodes[chosen], kept.rows, (np.cumsum(chosen) - 1)[kept.place], kept.weights, whole)

    def class_weights(self, labels: Indices, classes: int) -> Floats:
        """A row per node and a column per class."""
        cells = self.place * classes + self.pick(labels)
        return np.bincount(cells, self.weights, len(self.nodes) * classes).reshape(-1, classes).astype(float)


def values_at(tree: Nodes, node_rows: NodeRows, matrix: NDArray[Any]) -> NDArray[Any]:
    """Each entry's value of its node's feature."""
    return matrix.ravel().take((tree.feature[node_rows.nodes] * matrix.shape[1])[node_rows.place] + node_rows.rows)


@dataclass(frozen=True, eq=False)
class Descent:
    """Entries at inner nodes, parted into those that know their child and those that lack a value."""

    known: NodeRows  # at the children
    unknown: NodeRows  # still at the parents
    parent: Indices  # each child's place among the parents

    @classmethod
    def of(cls, tree: Nodes, node_rows: NodeRows, matrix: NDArray[Any]) -> "Descent":
        """`matrix` holds either training codes or values."""
        nodes, values, coded = node_rows.nodes, values_at(tree, node_rows, matrix), matrix.dtype.kind == "i"
        absent = values == MISSING if coded else np.isnan(values)
        unknown = node_rows.entries(np.flatnonzero(absent))
        if len(unknown.rows):
            node_rows, values = node_rows.entries(~absent), values[~absent]
        branch = values > (tree.cut if coded else tree.threshold)[nodes][node_rows.place]
        if tree.multiway[nodes].any():
            branch = np.where(tree.multiway[nodes][node_rows.place], values, branch).astype(np.intp)
        children, parent = tree.children(nodes)
        place = (np.cumsum(tree.width[nodes]) - tree.width[nodes])[node_rows.place] + branch
        return cls(NodeRows(children, node_rows.rows, place, node_rows.weights, node_rows.whole), unknown, parent)

    def arrivals(self, tree: Nodes, wanted: NDArray[np.bool_], portion: int) -> Iterator[NodeRows]:
        """The entries at the wanted children, in portions of whole children."""
        if not len(self.unknown.rows):
            yield self.known.at(wanted)
            return
        share, unknown = (
            tree.share[self.known.nodes],
            self.unknown.entries(np.argsort(self.unknown.place, kind="stable")),
        )
        lacking = np.bincount(unknown.place, minlength=len(unknown.nodes))
        starts, copies = (np.cumsum(lacking) - lacking)[self.parent], lacking[self.parent] * (share > 0)
        load = np.cumsum((np.bincount(self.known.place, minlength=len(share)) + copies) * wanted) // (portion + 1)
        for number in np.unique(load[wanted]):
            chosen = wanted & (load == number)
            known, (entry, place) = self.known.at(chosen), ranges(starts[chosen], copies[chosen])
            weights = np.append(known.mass, unknown.mass[entry] * share[chosen][place])
            yield NodeRows(
                known.nodes, np.append(known.rows, unknown.rows[entry]), np.append(known.place, place), weights
            )


def descend(tree: Nodes, node_rows: NodeRows, matrix: NDArray[Any]) -> Iterator[NodeRows]:
    """Every arrival of the entries at their nodes and below."""
    pending, portion = [iter([node_rows])], max(PORTION, len(node_rows.rows))
    while pending:
        here = next(pending[-1], None)
        if here is None:
            pending.pop()
        while here is not None:
            yield here
            busy = (tree.feature[here.nodes] != LEAF) & (np.bincount(here.place, minlength=len(here.nodes)) > 0)
            if not busy.any():
                break
            step = Descent.of(tree, here.at(busy), matrix)
            if len(step.unknown.rows):
                pending.append(step.arrivals(tree, np.ones(len(step.parent), bool), portion))
                break
            here = step.known
