import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from polareval.tree import DecisionTree

PENGUINS = pe.datasets.penguins()


@pytest.mark.parametrize("pruning", ["pessimistic", "post"])
def test_each_node_is_drawn_toward_its_smoothed_parent(pruning):
    plain, smooth = (DecisionTree(pruning=pruning, smoothing=m).fit(PENGUINS, "species") for m in (0, 7.5))
    assert_frame_equal(plain.nodes.drop("prediction", "proba"), smooth.nodes.drop("prediction", "proba"))
    assert_frame_equal(plain.importance(), smooth.importance())
    wanted = plain.nodes["proba"].struct.unnest().to_numpy().copy()
    for node, parent, weight in plain.nodes["node", "parent", "weight"].rows()[1:]:
        wanted[node] = (weight * wanted[node] + 7.5 * wanted[parent]) / (weight + 7.5)
    np.testing.assert_allclose(smooth.nodes["proba"].struct.unnest().to_numpy(), wanted)


@pytest.mark.parametrize(("smoothing", "version", "shares"), [(0, 2, [0, 1]), (2, 2, [0.5 / 8, 2.5 / 4])])
def test_predictions_are_smoothed_also_after_loading(tmp_path, smoothing, version, shares):
    frame = pl.DataFrame({"x": range(8), "y": [0] * 6 + [1] * 2})
    tree = DecisionTree(smoothing=smoothing, pruning="none").fit(frame, "y")
    path = tree.save(tmp_path / "tree.json")
    assert json.loads(path.read_bytes())["format_version"] == version
    for model in (tree, pe.tree.load(path)):
        assert model.predict(frame[[0, 7]])["proba"].struct.field("1").to_list() == pytest.approx(shares)
