"""A tree without pruning, and one that splits only where validation accuracy rises."""

from pathlib import Path

import altair as alt

import polareval as pe

penguins = pe.datasets.penguins().select("species", "bill_length_mm", "flipper_length_mm", "island")
trees = {
    pruning: pe.tree.DecisionTree(pruning=pruning, max_depth=4).fit(penguins, "species") for pruning in ("none", "pre")
}
chart = alt.vconcat(*(pe.charts.tree(tree.nodes).properties(title=f"pruning={name!r}") for name, tree in trees.items()))

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
