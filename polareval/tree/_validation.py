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


def _right_as_leaf(tree: Nodes, data: Training, frame: pl.DataFrame, task: Task) -> Floats:
    """The share of the validation weight that each node would get right as a leaf."""
    truth, weights = task.truth(frame), task.weights(frame)
    predicted = data.classes.codes(data.classes.outputs(tree.distributions())["prediction"])
    actual = np.where(truth.is_in(data.classes.labels.implode()).to_numpy(), data.classes.codes(truth), -1)
    root, right = Reach.root(len(frame), None if weights is None else weights.to_numpy()), np.zeros(tree.size)
    for here in descend(tree, root, value_matrix(frame, data.features)):
        hits = here.mass * (actual[here.rows] == predicted[here.nodes][here.place])
        right[here.nodes] += np.bincount(here.place, hits, len(here.nodes))
    return right / root.mass.sum()


def prune_on(tree: Nodes, data: Training, frame: pl.DataFrame, task: Task, pruning: str) -> list[Decisions]:
    """Prune a compact tree. The log has the whole tree's accuracy before and after each step that was weighed."""
    right, log = _right_as_leaf(tree, data, frame, task), []
    if pruning == "pre":
        nodes, accuracy = np.zeros(1, np.intp), right[0]
        while len(nodes := nodes[tree.feature[nodes] != LEAF]):
            rise = tree.over_children(nodes, right) - right[nodes]
            taken = np.where(rise > TIE, rise, 0)
            before = accuracy + np.cumsum(taken) - taken
            log.append((nodes, before, before + rise, taken == 0))
            tree.make_leaves(nodes[taken == 0])
            nodes, accuracy = tree.children(nodes)[0], accuracy + taken.sum()
        return log
    subtree, accuracy = right.copy(), right[tree.feature == LEAF].sum()
    for level in reversed(tree.levels()[:-1]):
        nodes = level[tree.feature[level] != LEAF]
        kept = tree.over_children(nodes, subtree)
        rise = right[nodes] - kept
        taken = np.where(rise > TIE, rise, 0)
        before = accuracy + np.cumsum(taken) - taken
        log.append((nodes, before, before + rise, taken > 0))
        tree.make_leaves(nodes[taken > 0])
        subtree[nodes], accuracy = kept + taken, accuracy + taken.sum()
    return log
