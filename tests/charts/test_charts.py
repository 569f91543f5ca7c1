import runpy
from pathlib import Path
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest
import vl_convert

import polareval as pe
from polareval import charts, curves
from tests.learners import Column, scored_rows

NAMES = ["auc.val", "auc[0]", "m:v2", "</script><b>x", "a\"b'c\\", "得分"]
GALLERY = sorted((Path(__file__).parents[2] / "gallery").glob("*.py"))
FRAME = scored_rows()


def drawn(chart):
    """The marks that a chart draws, and its texts."""
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict()))
    marks = [mark for group in root.iter() if "role-mark" in group.get("class", "") for mark in group]
    return marks, {element.text for element in root.iter() if element.text}


def data_of(chart):
    return pl.DataFrame(next(iter(chart.to_dict()["datasets"].values())), infer_schema_length=None)


@pytest.mark.parametrize("name", NAMES)
def test_any_name_is_drawn_as_that_text(name):
    frame = FRAME.with_columns(pl.col("region").replace("n", name).alias(name))
    labels = frame.with_columns(truth=frame[name])
    results = pe.evaluate(frame, "y", {name: Column("good"), "b": Column("poor")}, by=name, metrics="roc_auc")
    scores = FRAME.head(9).select(pl.col("good").alias(name), "poor", "close")
    trials = pl.DataFrame({name: [name, "b"], "metric": "m", "estimate": 0.5, "lower": 0.4, "upper": 0.6})
    gaps = frame.select(
        pl.when(pl.col("id") > 20).then(pl.col("y") == 1).alias(name),
        y=frame[name].zip_with(frame["y"] == 1, frame["region"]),
    )
    made = [
        *(
            getattr(charts, kind)(getattr(curves, kind)(frame, "y", "good", by=name), by=name)
            for kind in ("roc", "pr", "calibration", "gains", "net_benefit")
        ),
        charts.drift(pl.DataFrame({"column": [name, "b"], "psi": [0.3, 0.05], "ks": None, "p_value": 0.1})),
        charts.thresholds(curves.sweep(frame, "y", "good", by=name), by=name),
        charts.confusion_matrix(curves.confusion_matrix(labels, "truth", "region", by=name), by=name),
        charts.summary(results.summary()),
        charts.summary(results.summary(name), x=name),
        charts.critical_difference(pe.compare.nemenyi(scores, scores.columns)),
        charts.tuning(trials),
        charts.missing(pe.impute.summary(gaps)),
        charts.tree(pe.tree.DecisionTree(pruning="none").fit(gaps, "y").nodes),
        charts.codebook(pe.multiclass.codebook([name, "b", "c"])),
    ]
    for chart in made:
        marks, texts = drawn(chart)
        assert len(marks) > 1
        assert name in texts
    assert f"{name} \N{MINUS SIGN} b" in drawn(charts.differences(results.compare()))[1]


def test_a_line_per_group_whatever_the_column_is_called():
    marks, _ = drawn(charts.roc(curves.roc(FRAME.rename({"region": "auc.val"}), "y", "good", by="auc.val")))
    assert len({mark.get("stroke") for mark in marks if mark.get("d", "").count("L") > 10}) == 2


def encodings(chart):
    return [layer["encoding"] for layer in chart.to_dict()["layer"]]


def test_bounds_are_drawn_when_the_frame_has_them():
    band = pl.DataFrame({"fpr": [0.5, 0.1, 1], "tpr": [0.8, 0.4, 1], "lower": [0.7, 0.2, 1], "upper": [0.9, 0.6, 1]})
    chart = charts.roc(pl.concat(band.select(pl.lit(name).alias("model"), pl.all()) for name in "ab"))
    assert data_of(chart).filter(model="a").sort("step").select(band.columns).equals(band.sort("fpr"))
    assert sum(mark.get("opacity") == "0.2" for mark in drawn(chart)[0]) == 2
    plain, bounded = (curves.calibration(FRAME, "y", "good", level=level) for level in (None, 0.9))
    assert len(drawn(charts.calibration(bounded))[0]) == len(drawn(charts.calibration(plain))[0]) + len(plain)


@pytest.mark.parametrize("kind", ["roc", "calibration"])
def test_groups_called_lower_and_upper_are_no_bounds(kind):
    frame = FRAME.with_columns(lower="region", upper=1)
    chart = getattr(charts, kind)(getattr(curves, kind)(frame, "y", "good", by=["lower", "upper"]))
    assert data_of(chart)["series"].n_unique() == 2
    assert not any(each.get("y2", {}).get("field") for each in encodings(chart))


def test_gains_start_at_the_origin():
    table = curves.gains(FRAME, "y", "good", bins=4)
    points = data_of(charts.gains(table)).sort("step").select("share", "gain").to_numpy()
    assert points == pytest.approx(np.r_[[[0, 0]], table.select("share", "gain").to_numpy()])


def test_treating_all_has_a_line_per_prevalence():
    models = FRAME.unpivot(["good", "poor"], index="y")
    same, other = (
        curves.net_benefit(models, "y", "value", by="variable"),
        curves.net_benefit(FRAME, "y", "good", by="g"),
    )
    assert ["field" in encodings(charts.net_benefit(table))[1]["color"] for table in (same, other)] == [False, True]


def test_drift_puts_the_largest_shift_first():
    shifts = pl.DataFrame({"column": list("abcd"), "psi": [0.05, None, 0.3, 0.1], "ks": None, "p_value": 0.5})
    rows = data_of(charts.drift(shifts)).select("name", "shift").rows()
    assert rows == [("c", "over 0.25"), ("d", "0.1 to 0.25"), ("a", "under 0.1"), ("b", None)]


def test_markup_stays_text_in_html(tmp_path):
    chart = charts.roc(curves.roc(FRAME.with_columns(model=pl.lit("</script><b>x")), "y", "good", by="model"))
    for each in (chart, chart.properties(width=200), chart.facet("model")):
        each.save(tmp_path / "chart.html")
        for html in ((tmp_path / "chart.html").read_text(), each.to_html(), each._repr_mimebundle_()["text/html"]):
            assert "<b>x" not in html
            assert "\\u003c/script>" in html


def test_charts_are_plain_altair(tmp_path):
    chart = charts.pr(curves.pr(FRAME, "y", "good", by="region"), by="region")
    assert type(chart) is alt.LayerChart
    restyled = (chart + alt.Chart().mark_rule().encode(y=alt.datum(0.4))).facet("region").configure_axis(grid=False)
    restyled.save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_a_model_has_one_colour():
    results = pe.evaluate(FRAME, "y", {name: Column(name) for name in ("poor", "good")}, metrics="roc_auc")
    pair = (
        charts.summary(results.summary()),
        charts.roc(curves.roc(results.predictions, "truth", "score", by="model")),
    )
    first, second = (chart.to_dict()["layer"][1]["encoding"]["color"]["scale"] for chart in pair)
    assert first == second


def test_break_even_points_equal_the_metric():
    frame = FRAME.with_columns(pl.col("good").round(1))
    points = data_of(charts.pr(curves.pr(frame, "y", "good")))["break_even"].drop_nulls()
    assert points.item() == pytest.approx(frame.select(pe.metrics.break_even("y", "good")).item())


@pytest.mark.parametrize(("kind", "x", "y"), [("roc", "fpr", "tpr"), ("pr", "recall", "precision")])
def test_a_million_points_are_thinned_within_tolerance(kind, x, y):
    from scipy.spatial import KDTree

    curve = getattr(curves, kind)(scored_rows(1_000_000), "y", "poor")
    chart = getattr(charts, kind)(curve)
    kept = data_of(chart).drop_nulls("step").sort("step").select(x, y).to_numpy()
    assert len(kept) < 3_000
    # The drawn path, as many close points: straight for ROC, and steps for PR.
    corners = kept if kind == "roc" else np.column_stack([np.repeat(kept[:, 0], 2)[:-1], np.repeat(kept[:, 1], 2)[1:]])
    length = np.append(0, np.cumsum(abs(np.diff(corners, axis=0)).max(axis=1)))
    path = np.column_stack([np.interp(np.arange(0, length[-1] + 1e-4, 1e-4), length, axis) for axis in corners.T])
    assert KDTree(path).query(curve.select(x, y).to_numpy(), p=np.inf)[0].max() < 0.002
    assert drawn(chart)[0]


def test_many_curves_pass_altairs_row_limit():
    assert len(data_of(charts.roc(curves.roc(scored_rows(20_000), "y", "poor", by=pl.col("id") % 20)))) > 5_000


def test_a_large_tree_is_cut_and_the_wrong_frame_is_named():
    frame = scored_rows(4_000).select("y", "poor", "id")
    nodes = pe.tree.DecisionTree(criterion="gini", pruning="none", max_depth=25).fit(frame, "y").nodes
    table = data_of(charts.tree(nodes))
    assert len(table) <= 300 < len(nodes)
    assert table["label"].str.ends_with("…").any()
    with pytest.raises(pe.InputError, match=r"Pass the frame that curves\.roc returns"):
        charts.roc(frame)


@pytest.mark.parametrize("script", GALLERY, ids=lambda path: path.stem)
def test_gallery(script):
    assert drawn(runpy.run_path(str(script))["chart"])[0]
    assert script.with_suffix(".png").is_file()
