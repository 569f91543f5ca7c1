"""Pruning on validation rows. A row with a missing value counts in each branch by its share."""

import sys

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._learning import Task
from polareval.tree._candidates import TIE
from polareval.tree._features import Training, value_matrix
from polareval.tree._nodes import LEAF, Nodes
from polareval.tree._pessimistic import Decisions
from polareval.tree._routing import NodeRows, descend

_CHARGE = 0.5  # standard errors. Less leaves chance splits in pure noise; more cuts into a strong signal.


def _merits(tree: Nodes, data: Training, frame: pl.DataFrame, task: Task) -> tuple[Floats, Floats]:
    """What each node, as a leaf, would add to the validation accuracy, or to minus the mean squared error.

    Second, in regression, the noise in the gain of each node's own split: the root of the rows' squared gains, which
    is its standard error if the split is useless.
    """
    truth, weights, classes = task.truth(frame), task.weights(frame), data.classes
    if classes is None:
        predicted, actual = tree.mean, truth.cast(pl.Float64).to_numpy()
    else:
        predicted = classes.codes(classes.outputs(tree.distributions())["prediction"]).astype(float)
        actual = np.where(truth.is_in(classes.labels.implode()).to_numpy(), classes.codes(truth), -1)
    root = NodeRows.root(len(frame), None if weights is None else weights.to_numpy())
    merit, noise, parents = np.zeros(tree.size), np.zeros(tree.size), np.maximum(tree.parents(), 0)
    for here in descend(tree, root, value_matrix(frame, data.features)):
        errors = actual[here.rows] - predicted[here.nodes][here.place]
        merits = -(errors**2) if classes is None else errors == 0
        merit[here.nodes] += np.bincount(here.place, here.mass * merits, len(here.nodes))
        if classes is None:
            above = parents[here.nodes][here.place]
            gains = (actual[here.rows] - predicted[above]) ** 2 + merits
            np.hypot.at(noise, above, here.mass * gains)  # the squares themselves could overflow
    return merit / root.mass.sum(), noise / root.mass.sum()


def _prune_downward(tree: Nodes, merit: Floats, tie: Floats) -> list[Decisions]:
    nodes, whole, log = np.zeros(1, np.intp), merit[0], []
    while len(nodes := nodes[tree.feature[nodes] != LEAF]):
        rise = tree.over_children(nodes, merit) - merit[nodes]
        taken = np.where(rise > tie[nodes], rise, 0)
        before = whole + np.cumsum(taken) - taken
        log.append((nodes, before, before + rise, taken == 0))
        tree.make_leaves(nodes[taken == 0])
        nodes, whole = tree.children(nodes)[0], whole + taken.sum()
    return log


def _prune_upward(tree: Nodes, merit: Floats, tie: Floats, charge: Floats) -> list[Decisions]:
    """A subtree becomes a leaf if that raises the merit by more than `tie`, once each of its splits has paid its charge."""
    subtree, whole, log = merit.copy(), merit[tree.feature == LEAF].sum(), []
    owed = np.zeros(tree.size)
    for level in reversed(tree.levels()[:-1]):
        nodes = level[tree.feature[level] != LEAF]
        kept, due = tree.over_children(nodes, subtree), tree.over_children(nodes, owed) + charge[nodes]
        rise = merit[nodes] - kept
        pruned = rise + due > tie[nodes]
        owed[nodes] = np.where(pruned, 0, due)
        taken = np.where(pruned, rise, 0)
        before = whole + np.cumsum(taken) - taken
        log.append((nodes, before, before + rise, pruned))
        tree.make_leaves(nodes[pruned])
        subtree[nodes], whole = kept + taken, whole + taken.sum()
    return log


def prune_on(tree: Nodes, data: Training, frame: pl.DataFrame, task: Task, pruning: str) -> list[Decisions]:
    """Prune a compact tree. The log has its accuracy, or mean squared error, before and after each step weighed."""
    merit, noise = _merits(tree, data, frame, task)
    tie = TIE * np.abs(merit) if data.classes is None else np.full(tree.size, TIE)
    if pruning == "pre":
        log = _prune_downward(tree, merit, tie)
    elif data.classes is None:
        # A tie goes to the leaf, also where no validation row arrives.
        log = _prune_upward(tree, merit, -tie - sys.float_info.min, _CHARGE * noise)
    else:
        log = _prune_upward(tree, merit, tie, noise)
    if data.classes is None:
        return [(nodes, np.abs(before), np.abs(after), pruned) for nodes, before, after, pruned in log]
    return log
