from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

import polareval as pe
from polareval.curves import calibration, gains, net_benefit

rng = np.random.default_rng(3)
S = rng.beta(1, 4, 257)
FRAME = pl.DataFrame({"y": rng.random(257) < S, "s": S, "tied": S.round(1), "w": rng.integers(0, 4, 257)})
quantiles = partial(calibration, strategy="quantile")


def test_gains_equal_yardstick(answers):
    for frame, values in answers("gains"):
        table = gains(frame, "y", "s")
        assert table.columns == ["bin", "share", "threshold", "rows", "positives", "rate", "gain", "lift"]
        for name, want in values["deciles_interpolated"].items():
            assert table[name].to_list() == pytest.approx(want, abs=1e-12)
        reached = [(frame["s"] >= cut).sum() for cut in table["threshold"]]
        assert reached == values["deciles_whole_ties"]["n"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1, max_size=12), st.integers(1, 15))
def test_gains_equal_cutting_every_row_into_pieces(rows, bins):
    y, s = map(np.array, zip(*rows, strict=True))
    falling = np.sort(s)[::-1]
    positives = np.repeat([y[s == score].mean() / bins for score in falling], bins).reshape(bins, -1).sum(axis=1)
    lowest = np.repeat(falling, bins).reshape(bins, -1)[:, -1]
    size = len(y) / bins
    table = gains(pl.DataFrame({"y": y, "s": s}), "y", "s", bins=bins)
    want = np.c_[np.arange(bins) + 1, lowest, np.full(bins, size), positives, positives / size]
    assert table.select("bin", "threshold", "rows", "positives", "rate").to_numpy() == pytest.approx(want)
    assert table.select("gain", "lift").row(-1) == ((1, 1) if y.any() else (None, None))


def test_net_benefit_equals_dcurves(answers):
    for frame, values in answers("net_benefit"):
        table = net_benefit(frame, "y", "s", thresholds=iter(values["thresholds"]))
        assert table.columns == ["threshold", "net_benefit", "treat_all"]
        want = np.c_[values["thresholds"], values["model"], values["treat_all"]]
        assert table.reverse().to_numpy() == pytest.approx(want, abs=1e-12)


def test_net_benefit_has_a_row_per_percent_and_is_lazy():
    table = net_benefit(FRAME.lazy(), "y", "tied").collect(engine="streaming")
    assert table["threshold"].to_list() == [percent / 100 for percent in range(99, 0, -1)]
    assert_frame_equal(net_benefit(FRAME.cast({"tied": pl.Float32}).to_pandas(), "y", "tied"), table)


@pytest.mark.parametrize("bins", [1, 4, 7, 10, 300])
@pytest.mark.parametrize("score", ["s", "tied"])
def test_quantile_bins_equal_sklearn(score, bins):
    frame = FRAME if bins < 300 else FRAME.head(8)
    observed, mean = calibration_curve(frame["y"], frame[score], n_bins=bins, strategy="quantile")
    table = quantiles(frame, "y", score, bins=bins).reverse()
    assert table.select("score", "observed").to_numpy() == pytest.approx(np.c_[mean, observed])


def test_one_score_is_one_quantile_bin():
    for size in (1, 5):
        assert quantiles(pl.DataFrame({"y": [1] * size, "s": 0.5}), "y", "s").rows() == [(0, 0.5, 1, size)]


def test_bounds_are_wilsons_and_count_rows_not_weight():
    table = calibration(FRAME, "y", "s", level=0.9)
    assert table.columns == ["bin", "score", "observed", "count", "lower", "upper"]
    for observed, count, *bounds in table.select("observed", "count", "lower", "upper").rows():
        assert bounds == pytest.approx(binomtest(round(observed * count), count).proportion_ci(0.9, "wilson"))
    heavy = calibration(FRAME, "y", "s", level=0.9, weight=pl.lit(1000))
    assert_frame_equal(heavy.drop("count"), table.drop("count"))
    uneven = pl.DataFrame({"y": [1, 0, 0, 0, 0], "s": 0.5, "w": [4.0, 1, 1, 1, 1e-9]})
    lower, upper = calibration(uneven, "y", "s", level=0.9, weight="w").select("lower", "upper").row(0)
    even = binomtest(2, 4).proportion_ci(0.9, "wilson")
    assert upper - lower > even.high - even.low


@pytest.mark.parametrize("heavier", [0.1, 1, 10])
def test_bounds_cover_when_one_class_weighs_more(heavier):
    sick = np.random.default_rng(0).random(300_000) < 0.05
    frame = pl.DataFrame({"y": sick, "s": 0.05, "w": np.where(sick, heavier, 1), "study": np.arange(300_000) % 1000})
    table = calibration(frame, "y", "s", level=0.95, weight="w", by="study")
    share = 0.05 * heavier / (0.05 * heavier + 0.95)
    assert ((table["lower"] <= share) & (share <= table["upper"])).mean() >= 0.92


@pytest.mark.parametrize("score", ["s", "tied"])
@pytest.mark.parametrize("verb", [gains, net_benefit, quantiles])
def test_weights_equal_repeated_rows_and_equal_weights_equal_none(verb, score):
    repeated = FRAME[np.repeat(np.arange(len(FRAME)), FRAME["w"])]
    assert_frame_equal(verb(FRAME, "y", score, weight="w"), verb(repeated, "y", score), check_dtypes=False)
    shares, frame = pl.exclude("rows", "positives", "count"), FRAME.head(250)
    assert_frame_equal(
        verb(frame, "y", score, weight=pl.lit(0.001)).select(shares), verb(frame, "y", score).select(shares)
    )


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (gains, {"bins": 0}, "bins=0 cannot be used"),
        (gains, {"by": pl.col("w").alias("lift")}, "Give it an alias"),
        (net_benefit, {"thresholds": [0.5, 1, 20]}, r"holds 1\.0 and 20\.0, where net benefit is undefined"),
        (net_benefit, {"thresholds": -0.1}, "at least 0 and below 1"),
        (net_benefit, {"thresholds": []}, "Pass one or more numbers"),
        (net_benefit, {"score": "w"}, "which is no probability"),
        (calibration, {"strategy": "quantiles"}, "Did you mean 'quantile'"),
        (calibration, {"level": 95}, "level=95 cannot be used"),
    ],
)
def test_bad_input(verb, options, message):
    with pytest.raises(pe.InputError, match=message):
        verb(FRAME, "y", **{"score": "s", **options})


@pytest.mark.parametrize("curve", ["net_benefit", "calibration", "gains", "roc", "sweep"])
def test_a_misspelt_positive_is_refused(curve):
    frame, curve = pl.DataFrame({"ill": ["yes", "no"] * 10, "risk": [0.7, 0.2] * 10}), getattr(pe.curves, curve)
    with pytest.raises(pe.InputError, match=r"no row of truth column 'ill' has positive='Yes'.*'no' and 'yes'"):
        curve(frame, "ill", "risk", positive="Yes")
    curve(frame.filter(ill="no"), "ill", "risk", positive="yes")
