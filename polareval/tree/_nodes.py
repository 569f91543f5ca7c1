"""A tree as arrays with an entry per node. The children of a node lie next to each other."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polareval._core import limits
from polareval._core.arrays import Floats

LEAF = -1
Indices = NDArray[np.intp]


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> tuple[Indices, Indices]:
    """The ranges, end to end, and for each of their members which range it is from."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owner)) + (starts - (np.cumsum(lengths) - lengths))[owner], owner


@dataclass(eq=False)
class Nodes:
    feature: Indices
    multiway: NDArray[np.bool_]
    threshold: Floats
    cut: Indices  # the greatest training code that goes left
    first: Indices  # the first child
    width: Indices  # the number of children
    share: Floats  # of the parent's weight, which is also the node's share of a row whose value is missing
    counts: Floats  # the training weight of each class; regression has one column
    mean: Floats  # of a regression target
    squares: Floats  # the weighted sum of squared errors about that mean
    size: int

    @classmethod
    def blank(cls, size: int, classes: int) -> "Nodes":
        def whole() -> Indices:
            return np.zeros(size, np.intp)

        flags, counts = np.zeros(size, bool), np.zeros((size, classes))
        threshold, share, mean, squares = np.full(size, np.nan), np.ones(size), np.zeros(size), np.zeros(size)
        return cls(whole() + LEAF, flags, threshold, whole(), whole(), whole(), share, counts, mean, squares, size)

    def _arrays(self) -> list[str]:
        return [field.name for field in fields(self)][:-1]

    def branch(self, nodes: Indices, widths: Indices) -> None:
        """Give each of `nodes` new leaves as children."""
        size = self.size + int(widths.sum())
        fix = "A text feature with very many values makes a branch for each: leave it out, or set max_depth."
        limits.NODES.check(size, f"the tree has grown to {size:,} nodes", fix)
        if size > len(self.feature):
            more = Nodes.blank(size, self.counts.shape[1])
            for name in self._arrays():
                setattr(self, name, np.concatenate([getattr(self, name), getattr(more, name)]))
        self.first[nodes], self.width[nodes], self.size = self.size + np.cumsum(widths) - widths, widths, size

    def children(self, nodes: Indices) -> tuple[Indices, Indices]:
        """The children, and for each its parent's place in `nodes`."""
        return ranges(self.first[nodes], self.width[nodes])

    def over_children(self, nodes: Indices, values: Floats) -> Floats:
        children, parent = self.children(nodes)
        return np.bincount(parent, values[children], len(nodes)).astype(float)

    def make_leaves(self, nodes: Indices) -> None:
        self.feature[nodes], self.width[nodes], self.threshold[nodes] = LEAF, 0, np.nan

    def take_over(self, nodes: Indices, donors: Indices) -> None:
        """Give each node its donor's split and children."""
        for array in (self.feature, self.multiway, self.threshold, self.cut, self.first, self.width):
            array[nodes] = array[donors]

    def levels(self, tops: Indices | None = None) -> list[Indices]:
        """The nodes at each depth, from the root or from `tops`."""
        levels = [np.zeros(1, np.intp) if tops is None else tops]
        while len(children := self.children(levels[-1])[0]):
            levels.append(children)
        return levels

    def parents(self) -> Indices:
        """Of a compact tree; the root's is -1."""
        return np.append(-1, np.repeat(np.arange(self.size), self.width))

    def compact(self) -> tuple["Nodes", Indices]:
        """The nodes that can be reached, level by level, and the number that each had before."""
        old = np.concatenate(self.levels())
        nodes = Nodes(*(getattr(self, name)[old] for name in self._arrays()), len(old))  # type: ignore[call-arg]
        nodes.first = 1 + np.cumsum(nodes.width) - nodes.width
        return nodes, old

    def distributions(self, smoothing: float = 0) -> Floats:
        """The class shares in a compact tree. A node that no training row reached has its parent's.

        With `smoothing`, each node below the root also holds that much weight, shared out as its parent's result is.
        """
        parents = self.parents()
        counts = np.where(self.counts.any(axis=1, keepdims=True), self.counts, self.counts[parents])
        shares = counts / counts.sum(axis=1, keepdims=True)
        if smoothing:
            for level in self.levels()[1:]:
                drawn = self.counts[level] + smoothing * shares[parents[level]]
                shares[level] = drawn / drawn.sum(axis=1, keepdims=True)
        return shares
