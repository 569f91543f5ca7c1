import json
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polareval as pe

OLDER = (pl.col("age") >= 30).alias("older")
SICK = {"positive": "tested_positive"}


@pytest.fixture(scope="module")
def methods(reference):
    return json.loads((reference / "methods.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def diabetes(reference):
    return pl.read_csv(reference / "weka_diabetes.csv").with_columns(OLDER, id=pl.int_range(pl.len()))


def test_auc_gap_agrees_with_proc(diabetes, methods):
    values = methods["delong_unpaired"]["diabetes_plas_by_age"]["values"]
    table = pe.compare.gaps(diabetes, "class", "plas", between=OLDER, **SICK)
    (a, b), test = values["auc"], values["two.sided"]
    reach = stats.t.ppf(0.975, test["df"]) * np.sqrt(sum(values["var"]))
    assert table.columns[-6:] == ["p_adjusted", "estimate_a", "estimate_b", "ratio", "ratio_lower", "ratio_upper"]
    assert table.row(0)[:3] == ("false", "true", "delong")
    numbers = [a - b, a - b - reach, a - b + reach, test["statistic"], test["p"], test["p"], a, b, a / b]
    assert table.row(0)[3:-2] == pytest.approx(numbers)


def test_recall_gaps_agree_with_fairlearn_and_newcombe(diabetes, methods):
    rates = [each["tpr"] for each in methods["fairness"]["diabetes_three"]["values"]["by_group"].values()]
    frame = diabetes.with_columns(band=OLDER.cast(int) + (pl.col("age") >= 45))
    table = pe.compare.gaps(frame, "class", "plas", between="band", metric="recall", threshold=140, **SICK)
    assert table["difference"].to_list() == pytest.approx([rates[i] - rates[j] for i, j in ((0, 1), (0, 2), (1, 2))])
    a, b = (stats.binomtest(*counts).proportion_ci(method="wilson") for counts in ((40, 84), (54, 118)))
    assert table["lower"][0] == pytest.approx(
        rates[0] - rates[1] - np.hypot(rates[0] - a.low, b.high - rates[1]), abs=0.01
    )


def test_a_group_that_spans_slices_pairs_them():
    rng = np.random.default_rng(0)
    before = rng.uniform(1, 9, 60)
    after = before + rng.normal(0.05, 0.2, 60)
    frame = pl.DataFrame({"y": 0.0, "p": [*before, *after], "visit": [1] * 60 + [2] * 60, "id": [*range(60)] * 2})
    for group, test in (("id", stats.ttest_rel), (None, stats.ttest_ind)):
        table = pe.compare.gaps(frame, "y", "p", between="visit", metric="mae", group=group)
        assert table["statistic"].item() == pytest.approx(test(before, after).statistic, rel=0.08)


def test_slices_without_spread_keep_an_interval():
    frame = pl.DataFrame({"y": [0, 1] * 8, "s": [0.1, 0.9] * 8, "site": ["a"] * 8 + [None] * 8})
    for options in ({}, {"metric": "recall", "threshold": 0.5}):
        row = pe.compare.gaps(frame, "y", "s", between="site", **options).row(0, named=True)
        assert (row["b"], row["difference"], row["p_value"]) == ("null", 0, 1)
        assert row["lower"] < -0.4 < 0.4 < row["upper"]
    row = pe.compare.gaps(frame, "y", pl.col("y") + pl.col("site").is_null(), between="site", metric="mae").row(0)
    assert row[3:9] == (-1, None, None, None, None, None)


def test_too_few_slices_or_rows(diabetes):
    with pytest.raises(pe.InputError, match="'older' has only one slice, 'true'"):
        pe.compare.gaps(diabetes.filter(OLDER), "class", "plas", between="older", **SICK)
    with pytest.raises(pe.InputError, match="768 slices"):
        pe.compare.gaps(diabetes, "class", "plas", between="id", **SICK)
    own = pe.metrics.Metric("own", lambda truth, score: score.mean(), needs="score")
    for metric in ("roc_auc", "average_precision", own):
        with pytest.warns(pe.PolarevalWarning, match="no test for 'true'"):
            table = pe.compare.gaps(
                diabetes, "class", "plas", between=pl.col("id") == 1, metric=metric, resamples=50, **SICK
            )
        assert table.select("lower", "upper", "p_value").row(0) == (None, None, None)


def test_gaps_within_slices(diabetes):
    half = (pl.col("id") % 2).alias("half")
    table = pe.compare.gaps(diabetes.to_pandas(), "class", "plas", between="older", by=half, **SICK)
    alone = pe.compare.gaps(diabetes.filter(half == 1), "class", "plas", between="older", **SICK)
    assert_frame_equal(table[1:].drop("half", "p_adjusted"), alone.drop("p_adjusted"))


def test_results_give_the_winners_gaps(diabetes):
    results = pe.Results.from_predictions(diabetes, "class", ["mass", "plas"], metrics="roc_auc", by="older", **SICK)
    assert_frame_equal(results.gaps("older"), pe.compare.gaps(diabetes, "class", "plas", between="older", **SICK))
    with pytest.raises(pe.InputError, match="between column 'preg' was not carried"):
        results.gaps("preg")
    with pytest.raises(pe.InputError, match="no threshold"):
        results.gaps("older", "recall")


def test_repeats_count_a_row_once_also_after_loading(diabetes, tmp_path):
    from sklearn.naive_bayes import GaussianNB

    def run(repeats):
        options = {"split": pe.split.KFold(3, repeats=repeats), "features": ["plas"], "metrics": "roc_auc"}
        return pe.evaluate(diabetes, "class", {"bayes": GaussianNB()}, by="older", **options, **SICK)

    once, results = run(1).gaps("older"), run(4)
    often = results.gaps("older")
    assert often["test"].item() == "welch_t (pooled folds)"
    # The repeats show that this learner is stable, which takes away the factor of 2 and nothing more.
    narrower = (often["upper"] - often["lower"]).item() / (once["upper"] - once["lower"]).item()
    assert narrower == pytest.approx(0.5**0.5, rel=0.05)
    assert_frame_equal(pe.load(results.save(tmp_path / "run")).gaps("older"), often)


@pytest.mark.parametrize("name", ["plain", "empty_bin"])
def test_drift_agrees_with_feature_engine_and_scipy(diabetes, methods, name):
    old, new, entry = diabetes.filter(~OLDER), diabetes.filter(OLDER), methods["psi"][name]
    table = pe.compare.drift(old, new.lazy(), columns=["plas", "class"], bins=entry["columns"]["inner_edges"])
    test = stats.ks_2samp(old["plas"], new["plas"])
    assert table.columns == ["column", "psi", "ks", "p_value"]
    assert table.row(0)[1:] == pytest.approx((entry["values"]["psi"], test.statistic, test.pvalue), rel=1e-6, abs=0)
    counts = [rows["class"].value_counts().sort("class")["count"].to_list() for rows in (old, new)]
    assert table.row(1)[2:] == (
        None,
        pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue, rel=1e-6, abs=0),
    )


def psi(old, new):
    return stats.entropy(old, new) + stats.entropy(new, old)


def test_drift_sees_flags_and_nulls():
    old = pl.DataFrame({"flag": [0] + [1] * 19, "x": [None] * 2 + [1.0] * 18, "t": [None] * 2 + ["a"] * 18})
    new = pl.DataFrame(
        {"flag": [0, 1] * 10, "x": [np.nan, 1.0] * 10, "t": pl.Series([None, "a"] * 10, dtype=pl.Categorical)}
    )
    assert pe.compare.drift(old, new)["psi"].to_list() == pytest.approx(
        [psi([1, 19], [1, 1]), *[psi([1, 9], [1, 1])] * 2]
    )


def test_types_alone_are_no_drift():
    old = pl.DataFrame({"*": [0.1, 0.7] * 5, "day": date(2020, 1, 1), "none": None})
    new = pl.DataFrame({"*": pl.Series([0.1, 0.7] * 5, dtype=pl.Float32), "day": datetime(2020, 1, 1), "none": None})
    assert pe.compare.drift(old, new).select("psi", "p_value").rows() == [(0, 1)] * 3


def test_drift_with_weights_and_slices(diabetes):
    old, new = (diabetes.filter(side).select("plas", "class", w=pl.col("id") % 3) for side in (~OLDER, OLDER))
    repeated = [rows.filter(pl.col("w") > 0).select(pl.exclude("w").repeat_by("w").explode()) for rows in (old, new)]
    weighted, plain = (
        pe.compare.drift(old, new, weight="w", bins=[100, 140]),
        pe.compare.drift(*repeated, bins=[100, 140]),
    )
    assert_frame_equal(weighted.drop("p_value"), plain.drop("p_value"))
    assert (weighted["p_value"] > plain["p_value"]).all()
    for base, same in ((old, old.filter(w=2).drop("w")), (old.drop("w"), old.drop("w"))):
        sliced = pe.compare.drift(base, new, by="w").filter(w=2).drop("w")
        assert_frame_equal(sliced, pe.compare.drift(same, new.filter(w=2).drop("w")))


def test_drift_names_bad_input():
    old = pl.DataFrame({"x": [1, 2], "y": [1, 2]})
    with pytest.warns(pe.PolarevalWarning, match="only one of the frames has 'y'"):
        pe.compare.drift(old, old.drop("y"))
    for new, options, message in (
        (old.cast(pl.String), {}, "Int64 in reference, but String in current"),
        (old.drop("y"), {"columns": "y"}, "'y' is not in current"),
        (old.clear(), {}, "current has no rows"),
        (old, {"bins": [2, 1]}, "edges that rise"),
    ):
        with pytest.raises(pe.InputError, match=message):
            pe.compare.drift(old, new, **options)


def test_gaps_in_a_cost_that_is_a_column(diabetes):
    cost = pe.metrics.get("cost", false_positive=1, false_negative="mass", threshold=140)
    results = pe.Results.from_predictions(diabetes, "class", "plas", metrics=cost, by="older", **SICK)
    table = pe.compare.gaps(diabetes, "class", "plas", between="older", metric=cost, **SICK)
    assert_frame_equal(results.gaps("older"), table)
    sick, flagged = pl.col("class") == "tested_positive", pl.col("plas") >= 140
    loss = (sick & ~flagged) * pl.col("mass") + (~sick & flagged)
    assert table["estimate_b"].item() == pytest.approx(diabetes.filter(OLDER).select(loss.mean()).item())


def test_a_flag_of_numbers_is_tested_as_booleans_are():
    old, new = (pl.DataFrame({"flag": np.arange(300) < count}) for count in (30, 60))
    expected = stats.chi2_contingency([[30, 270], [60, 240]], correction=False).pvalue
    for dtype in (pl.Boolean, pl.Int8, pl.Float64):
        assert pe.compare.drift(old.cast(dtype), new.cast(dtype))["p_value"].item() == pytest.approx(expected)


def test_a_move_below_the_lowest_value_shows_as_its_mirror_image_does():
    old = pl.DataFrame({"x": [0.0] * 200 + list(range(1, 101))})
    new = old.with_columns(pl.col("x").replace(0, -999))
    psi = [pe.compare.drift(old * sign, new * sign)["psi"].item() for sign in (1, -1)]
    assert psi[0] == pytest.approx(psi[1], rel=0.01) and psi[0] > 10


@pytest.mark.parametrize(
    ("values", "empty"), [([1.5, 2.5], pl.String), (["a", "b"], pl.Float64), ([True, False], pl.String)]
)
def test_a_column_that_is_now_empty_has_drifted(values, empty):
    old = pl.DataFrame({"x": values * 50})
    psi, p_value = (
        pe.compare.drift(old, old.select(x=pl.repeat(None, 100, dtype=empty))).select("psi", "p_value").row(0)
    )
    assert psi > 10 and p_value < 1e-9


def test_probabilities_drift_per_class():
    old = pl.DataFrame({"cat": np.linspace(0, 1, 200)}).with_columns(dog=1 - pl.col("cat"))
    new = old.with_columns(pl.col("cat") ** 3)
    table = pe.compare.drift(*(frame.select(proba=pl.struct("cat", "dog")) for frame in (old, new)))
    assert table["column"].to_list() == ["proba.cat", "proba.dog"]
    assert table.drop("column").equals(pe.compare.drift(old, new).drop("column"))
