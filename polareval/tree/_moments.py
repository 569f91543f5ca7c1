"""The mean of a regression target at each node, and the squared error about it."""

import numpy as np

from polareval._core.arrays import Floats
from polareval.tree._nodes import Nodes
from polareval.tree._routing import Descent, NodeRows


def moments(node_rows: NodeRows, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Each node's weight, mean and sum of squared errors. A second pass, about a rough mean, keeps all the digits."""

    def total(values: Floats) -> Floats:
        return np.bincount(node_rows.place, node_rows.weighted(values), len(node_rows.nodes)).astype(float)

    weight, values = (
        np.bincount(node_rows.place, node_rows.weights, len(node_rows.nodes)).astype(float),
        node_rows.pick(targets),
    )
    divisor = np.where(weight > 0, weight, 1)
    rough = total(values) / divisor
    errors = values - rough[node_rows.place]
    shift, about_rough = total(errors) / divisor, total(errors * errors)
    squares = about_rough - weight * shift**2
    # Where the targets are all equal, only rounding is left.
    return weight, rough + shift, np.where(squares > 1e-9 * about_rough, squares, 0)


def measure_children(tree: Nodes, parents: NodeRows, step: Descent, targets: Floats) -> None:
    """A child pools its own rows with its share of those that lack a value. One without rows has its parent's mean."""
    children = step.known.nodes
    weight, mean, squares = moments(step.known, targets)
    lacking, their_mean, their_squares = (values[step.parent] for values in moments(step.unknown, targets))
    share, reached = tree.share[children], weight > 0
    part, gap = share * lacking / np.where(reached, weight + share * lacking, 1), their_mean - mean
    tree.mean[children] = np.where(reached, mean + part * gap, tree.mean[parents.nodes][step.parent])
    tree.squares[children] = squares + share * their_squares + weight * part * gap**2
