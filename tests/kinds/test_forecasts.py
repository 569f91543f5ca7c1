"""Backtests, against utilsforecast's and R's answers."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polareval as pe

NAMES = {"wape": "wape_pooled", "interval_score_80": "winkler_80", "interval_score_95": "winkler_95"}


@pytest.fixture
def m3(reference):
    return [pl.read_csv(reference / "kinds" / f"forecast_m3_{name}.csv") for name in ("backtest", "history")]


@pytest.fixture
def drivers(reference):
    return pl.read_csv(reference / "kinds" / "forecast_ukdrivers_rolling.csv")


def as_months(frame):
    return frame.with_columns(
        pl.date(2000 + pl.col(name) // 12, pl.col(name) % 12 + 1, 1).dt.month_end().alias(name)
        for name in ("ds", "cutoff")
        if name in frame
    )


@pytest.mark.parametrize(
    "spelt",
    [lambda frame: frame, lambda frame: as_months(frame).sample(fraction=1, shuffle=True, seed=0).to_pandas()],
    ids=["numbers", "shuffled dates in pandas"],
)
def test_every_metric(m3, answers, spelt):
    results = pe.Results.from_forecasts(*map(spelt, m3), season=12)
    names = ["mase", "wape", "bias", "coverage_80", "interval_score_80", "coverage_95", "interval_score_95"]
    assert [metric.name for metric in results.metrics] == names
    for model, metric, value in (
        results.summary(metrics=[*names, "rmsse", "smape"]).select("model", "metric", "estimate").rows()
    ):
        expected = answers[f"forecasts.{NAMES.get(metric, metric)}"]
        assert value == pytest.approx(expected.get("mean", expected)[model] * (2 if metric == "smape" else 1))


def test_with_few_cutoffs_the_series_are_the_units(m3):
    results = pe.Results.from_forecasts(*m3, season=12)
    series = results.summary("unique_id", metrics="mase").pivot("model", index="unique_id", values="estimate")
    statistic = results.compare().filter(a="ets", b="theta")["statistic"].item()
    assert statistic == pytest.approx(stats.ttest_rel(series["ets"], series["theta"]).statistic)
    assert "these dates" in results.select().reason
    assert results.summary("step", metrics="mae").filter(model="ets")["step"].to_list() == list(range(1, 13))


def test_the_expressions(m3, answers):
    columns = "y", "ets-lo-80", "ets-hi-80"
    values = m3[0].select(pe.metrics.coverage(*columns), pe.metrics.interval_score(*columns, level=0.8)).row(0)
    assert values == pytest.approx([answers[f"forecasts.{name}_80"]["mean"]["ets"] for name in ("coverage", "winkler")])
    assert m3[0].select(pe.metrics.interval_score(*columns, level=80)).item() == values[1]
    with pytest.raises(pe.InputError, match="above"):
        m3[0].select(pe.metrics.coverage("y", "ets-hi-80", "ets-lo-80"))


def test_diebold_mariano(drivers, answers):
    for own in (each for each in answers["forecasts.diebold_mariano"] if each["variance"] == "acf"):
        rows, metric = drivers.filter(step=own["step"]).reverse(), "mae" if own["power"] == 1 else "mse"
        table = pe.compare.diebold_mariano(
            rows, "y", [own["a"], own["b"]], order_by="ds", horizon=own["step"], metric=metric
        )
        assert table.select("statistic", "p_value").row(0) == pytest.approx((own["statistic"], own["p"]))
    with pytest.raises(pe.InputError, match="one row per time"):
        pe.compare.diebold_mariano(drivers, "y", ["ets", "naive"], order_by="ds")


def test_one_series_is_tested_along_time(drivers, tmp_path):
    results = pe.Results.from_forecasts(drivers, series=None, champion="naive")
    assert results.models == ["naive", "snaive", "ets", "theta", "arima"]
    assert results.compare()["test"][0] == "time_t" and results.gate("theta", by="step").table["step"].to_list() == [
        1,
        2,
        3,
    ]
    assert "The series" in results.report(tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.warns(pe.PolarevalWarning, match="no tests"):
        once = pe.Results.from_forecasts(drivers.filter(cutoff=72), series=None)
    assert once.compare()["p_value"].count() == once.summary()["lower"].count() == 0


def test_a_flat_history_is_left_out_and_the_future_is_not_used(m3):
    backtest, history = m3
    flat = history.with_columns(y=pl.when(unique_id="N1679").then(5.0).otherwise("y"))
    last = history.join(backtest.group_by("unique_id").agg(pl.max("cutoff")), "unique_id")
    spoilt = last.with_columns(y=pl.when(pl.col("ds") > pl.col("cutoff")).then(1e9).otherwise("y"))
    with pytest.warns(pe.PolarevalWarning, match="1 series have a history that is flat"):
        results = pe.Results.from_forecasts(backtest, flat, season=12, metrics="mase")
    others = pe.Results.from_forecasts(
        backtest.filter(pl.col("unique_id") != "N1679"), spoilt, season=12, metrics="mase"
    )
    assert results.summary()["estimate"].to_list() == pytest.approx(others.summary()["estimate"].to_list())


def test_slices_of_the_history_and_a_model_without_bounds(m3):
    backtest, history = m3[0].select(pl.exclude("^naive-.*$")), m3[1].with_columns(early=pl.col("unique_id") < "N2")
    summary = pe.Results.from_forecasts(backtest, history, season=12, by="early", metrics="mase").summary(
        "early", metrics="coverage_80"
    )
    assert summary.filter(pl.col("estimate").is_null()).select("early", "model").rows() == [
        (False, "naive"),
        (True, "naive"),
    ]


@pytest.mark.parametrize(
    ("backtest", "history", "message"),
    [
        (lambda rows: rows.with_columns(cutoff=pl.col("cutoff") + 1), None, "at or before its cutoff"),
        (lambda rows: pl.concat([rows, rows.tail(1)]), None, "backtest has several rows"),
        (lambda rows: rows.with_columns(pl.col("ets").shift()), None, "the same rows"),
        (lambda rows: rows.with_columns(pl.col("ets-lo-80") + 1e6), None, "lies above"),
        (lambda rows: rows.drop("ets-hi-80"), None, "ets-hi-80"),
        (lambda rows: rows.rename({"unique_id": "shop"}), None, "series="),
        (None, lambda rows: rows.filter(pl.col("unique_id") != "N1679"), "no row for series 'N1679'"),
        (None, lambda rows: rows.filter(pl.col("ds") != 30), "gap before series"),
        (as_months, lambda rows: as_months(rows.filter(pl.col("ds") != 30)), "gap before series"),
        (None, lambda rows: pl.concat([rows, rows.head(1)]), "history has several rows"),
        (None, as_months, "one type"),
    ],
)
def test_bad_input(m3, backtest, history, message):
    frames = [change(frame) if change else frame for frame, change in zip(m3, (backtest, history), strict=True)]
    with pytest.raises(pe.InputError, match=message):
        pe.Results.from_forecasts(*frames, season=12)


def test_a_history_needs_a_season_and_may_skip_weekends():
    days = [day for n in range(28) if (day := date(2026, 1, 5) + timedelta(n)).weekday() < 5]
    history = pl.DataFrame({"ds": days, "y": np.arange(20.0)})
    backtest = history.tail(4).with_columns(cutoff=pl.Series(days[-5:-1]), guess=pl.col("y") + 1)
    assert pe.Results.from_forecasts(backtest, history, series=None, season=5).summary()["estimate"][
        0
    ] == pytest.approx(1 / 5)
    with pytest.raises(pe.InputError, match="season="):
        pe.Results.from_forecasts(backtest, history, series=None)


def test_from_files_to_a_report(m3, answers, cli, tmp_path):
    for name, frame in zip(("backtest", "history"), m3, strict=True):
        as_months(frame).write_csv(tmp_path / f"{name}.csv")
    flags = [
        "--history",
        "history.csv",
        "--season",
        12,
        "--champion",
        "ets",
        "--require",
        "better",
        "--to",
        "book.xlsx",
    ]
    code, output, _ = cli("backtest", "backtest.csv", *flags, "--json")
    best = json.loads(output)["models"][0]
    assert code == 3 and best["metrics"]["mase"]["estimate"] == pytest.approx(answers["forecasts.mase"]["mean"]["ets"])
    page = (tmp_path / "results" / "backtest" / "report.html").read_text(encoding="utf-8")
    assert all(f"<h3>{title}</h3>" in page for title in ("Steps ahead", "Cutoffs", "Hardest series", "Bias", "Bounds"))
    (tmp_path / "spec.toml").write_text(
        'metrics = ["rmsse", "coverage_80"]\n[data]\npath = "backtest.csv"\nhistory = "history.csv"\nseason = 12'
    )
    assert cli("run", "spec.toml")[0] == cli("report", "results/spec")[0] == 0


def windows(frame, **options):
    rows = pe.split.TimeOrdered(order_by="t", **options).assign(frame)
    sides = (pl.col("row").filter(own).alias(str(n)) for n, own in enumerate((pl.col("train") > 0, pl.col("test"))))
    return [
        (train[0], train[-1], test[0], test[-1])
        for _, train, test in rows.group_by("fold").agg(sides).sort("fold").rows()
    ]


def test_rolling_windows_are_scikit_learns():
    from sklearn.model_selection import TimeSeriesSplit

    frame = pl.DataFrame({"t": [date(2026, 1, 1) + timedelta(n) for n in range(40)]})
    splits = TimeSeriesSplit(3, test_size=5, max_train_size=10, gap=2).split(frame)
    expected = [(train[0], train[-1], test[0], test[-1]) for train, test in splits]
    assert windows(frame, k=3, test_size=5, train_size=10, gap=2) == expected
    assert windows(frame, k=3, test_size=timedelta(5), train_size=timedelta(10), gap=timedelta(2)) == expected
    assert windows(frame, k=3, test_size=4, step=3) == [(0, 29, 30, 33), (0, 32, 33, 36), (0, 35, 36, 39)]
    assert windows(frame, k=2, test_size=2, step=10) == [(0, 27, 28, 29), (0, 37, 38, 39)]
    with pytest.raises(pe.InputError, match="do not fit"):
        windows(frame, k=8, test_size=5)
    with pytest.raises(pe.InputError, match="as in a panel"):
        windows(frame.with_columns(shop=pl.int_range(40) % 2), group="shop")


def test_a_regressor_on_overlapping_windows():
    from sklearn.linear_model import LinearRegression

    frame = (
        pl.DataFrame({"t": range(80), "y": np.random.default_rng(0).normal(size=80).cumsum()})
        .with_columns(lag=pl.col("y").shift())
        .drop_nulls()
    )
    split = pe.split.TimeOrdered(9, order_by="t", test_size=6, step=3, train_size=30)
    results = pe.evaluate(frame, "y", [pe.models.Baseline(), LinearRegression()], split=split, checks=False)
    assert results.fits["train_rows"].to_list() == [30] * 18 and results.summary()["rows"][0] == 30
    assert results.select().model == "LinearRegression"


@pytest.mark.parametrize("unit", [None, "1d", "1w", "1mo", "1h"])
@pytest.mark.parametrize("horizons", [(1, 2, 3), (1, 7, 28), (7,)])
def test_a_step_is_the_time_ahead_whichever_rows_are_absent(unit, horizons):
    rows = [(cutoff, cutoff + k, k) for cutoff in range(40) for k in horizons if k != 1 or cutoff % 2]
    table = pl.DataFrame(rows, ["cutoff", "ds", "guess"], orient="row").with_columns(y=0)
    if unit is not None:
        times = pl.datetime_range(pl.datetime(2020, 1, 1), pl.datetime(2026, 1, 1), unit, eager=True)
        table = table.with_columns(times.gather(table[name]).alias(name) for name in ("cutoff", "ds"))
    errors = pe.Results.from_forecasts(table, series=None, metrics="mae").summary("step")
    assert errors.select("step", "estimate").rows() == [(k, k) for k in horizons]


def test_a_history_in_another_unit_is_refused():
    history = pl.DataFrame({"ds": range(30), "y": [n % 7 + 1.0 for n in range(30)]})
    backtest = history[10:].with_columns(cutoff=pl.col("ds") - 1, guess=4)
    with pytest.raises(pe.InputError, match="has 4000 for 10, where the backtest has 4,"):
        pe.Results.from_forecasts(backtest, history.with_columns(pl.col("y") * 1000), series=None, season=1)
