"""Pruning on validation rows. A row with a missing value counts in each branch by its share."""

import numpy as np
import polars as pl

from polareval._core.learner import Floats
from polareval._core.task import Task
from polareval.tree._candidates import TIE
from polareval.tree._features import Training, value_matrix
from polareval.tree._nodes import LEAF, Nodes
from polareval.tree._pessimistic import Decisions
from polareval.tree._routing import Reach, descend


def _merit_as_leaf(tree: Nodes, data: Training, frame: pl.DataFrame, task: Task) -> Floats:
    """What each node, as a leaf, would add to the validation accuracy, or to minus the mean squared error."""
    truth, weights, classes = task.truth(frame), task.weights(frame), data.classes
    if classes is None:
        predicted, actual = tree.mean, truth.cast(pl.Float64).to_numpy()
    else:
        predicted = classes.codes(classes.outputs(tree.distributions())["prediction"]).astype(float)
        actual = np.where(truth.is_in(classes.labels.implode()).to_numpy(), classes.codes(truth), -1)
    root, merit = Reach.root(len(frame), None if weights is None else weights.to_numpy()), np.zeros(tree.size)
    for here in descend(tree, root, value_matrix(frame, data.features)):
        errors = actual[here.rows] - predicted[here.nodes][here.place]
        merits = -(errors**2) if classes is None else errors == 0
        merit[here.nodes] += np.bincount(here.place, here.mass * merits, len(here.nodes))
    return merit / root.mass.sum()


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


def _prune_upward(tree: Nodes, merit: Floats, tie: Floats) -> list[Decisions]:
    subtree, whole, log = merit.copy(), merit[tree.feature == LEAF].sum(), []
    for level in reversed(tree.levels()[:-1]):
        nodes = level[tree.feature[level] != LEAF]
        kept = tree.over_children(nodes, subtree)
        rise = merit[nodes] - kept
        pruned = rise > tie[nodes]
        taken = np.where(pruned, rise, 0)
        before = whole + np.cumsum(taken) - taken
        log.append((nodes, before, before + rise, pruned))
        tree.make_leaves(nodes[pruned])
        subtree[nodes], whole = kept + taken, whole + taken.sum()
    return log


def prune_on(tree: Nodes, data: Training, frame: pl.DataFrame, task: Task, pruning: str) -> list[Decisions]:
    """Prune a compact tree. The log has its accuracy, or mean squared error, before and after each step weighed."""
    merit, prune = _merit_as_leaf(tree, data, frame, task), _prune_downward if pruning == "pre" else _prune_upward
    if data.classes is not None:
        return prune(tree, merit, np.full(tree.size, TIE))
    log = prune(tree, merit, TIE * np.abs(merit))
    return [(nodes, np.abs(before), np.abs(after), pruned) for nodes, before, after, pruned in log]
