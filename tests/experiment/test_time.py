"""Errors that persist in time, and a model's periods."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import signal, stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import polareval as pe


def forecasters(seed, size=120, persistence=0.8):
    a, b = signal.lfilter([1], [1, -persistence], np.random.default_rng(seed).normal(size=(2, size + 50)))[:, 50:]
    return pl.DataFrame({"day": [date(2024, 1, 1) + timedelta(n) for n in range(size)], "y": 0.0, "a": a, "b": b})


def compared(rows, **options):
    return pe.Results.from_predictions(rows, "y", ["a", "b"], kind="regression", **{"metrics": "mse", **options})


def test_the_variance_is_that_of_the_cosines_whatever_the_order_of_the_rows():
    rows = forecasters(0)
    gaps, count = (rows["a"] ** 2 - rows["b"] ** 2).to_numpy(), 10
    cosines = np.sqrt(2 / 120) * np.cos(np.pi * np.outer(np.arange(1, count + 1), np.arange(120) + 0.5) / 120)
    error = np.sqrt(np.mean((cosines @ gaps) ** 2) / 120)
    for frame in (rows.sample(fraction=1, shuffle=True, seed=0), rows.cast({"day": pl.String}), rows.to_pandas()):
        p_value = compared(frame, order_by="day").compare()["p_value"].item()
        assert p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, count), rel=1e-6)


def test_few_times_are_clusters():
    rows = forecasters(0).with_columns(month=pl.int_range(120) // 12)
    by_time, by_group = (
        compared(rows, **options).compare()["upper"].item() for options in ({"order_by": "month"}, {"group": "month"})
    )
    assert by_time == pytest.approx(by_group)


def test_groups_and_time_together_are_no_surer_than_either():
    rows = forecasters(0, 400).with_columns(shop=pl.int_range(400) % 25)
    rows = rows.with_columns(pl.col("a") + pl.col("shop") / 10)
    widths = [
        compared(rows, **options).compare().select(pl.col("difference") / pl.col("statistic")).item()
        for options in ({"group": "shop", "order_by": "day"}, {"group": "shop"}, {"order_by": "day"})
    ]
    assert widths[0] >= max(widths[1:])


def test_a_metric_without_influence_is_resampled_in_stretches():
    rows = forecasters(0, 400, 0.95)
    timed, plain = (
        compared(rows, metrics="median_absolute_error", order_by=order).summary().row(0, named=True)
        for order in ("day", False)
    )
    assert timed["upper"] - timed["lower"] > 1.5 * (plain["upper"] - plain["lower"])


def test_the_only_date_column_is_the_order_if_the_errors_persist(cli, tmp_path):
    rows = forecasters(1)
    with pytest.warns(pe.PolarevalWarning, match="order_by=False"):
        found = compared(rows)
    assert found.compare().equals(compared(rows, order_by="day").compare())
    assert compared(rows, order_by=False).compare().equals(compared(rows.drop("day")).compare())
    assert compared(forecasters(1, persistence=0)).predictions.columns == compared(rows.drop("day")).predictions.columns
    rows.write_csv(tmp_path / "rows.csv")
    flags = [
        "score",
        "rows.csv",
        "--truth",
        "y",
        "--score",
        "a",
        "--score",
        "b",
        "--kind",
        "regression",
        "--metric",
        "mse",
        "--json",
    ]
    assert json.loads(cli(*flags)[1])["differences"][0]["p_value"] == pytest.approx(found.compare()["p_value"].item())
    assert json.loads(cli(*flags, "--no-order")[1])["differences"][0]["test"] == "paired_t"


@pytest.mark.parametrize("metric", ["mse", "r2"])
def test_streamed_rows_keep_their_order(monkeypatch, tmp_path, metric):
    rows = pl.concat([forecasters(seed) for seed in range(3)]).with_columns(
        y=pl.int_range(360) % 3 / 2, shop=pl.int_range(360) % 2
    )
    held = compared(rows, order_by="day", by="shop", metrics=metric)
    monkeypatch.setenv("POLAREVAL_MAX_HELD", "10")
    with pytest.warns(pe.PolarevalWarning, match="taken as the rows' time"):
        streamed = compared(rows.lazy(), by="shop", metrics=metric)
    for results in (streamed, pe.load(streamed.save(tmp_path))):
        assert results.compare(by="shop")["p_value"].to_list() == pytest.approx(
            held.compare(by="shop")["p_value"].to_list(), rel=1e-5
        )


def test_times_that_would_sort_wrongly_or_are_missing_are_refused():
    with pytest.raises(pe.InputError, match="does not sort in time order"):
        compared(forecasters(0).with_columns(pl.col("day").dt.strftime("%d/%m/%Y")), order_by="day")
    with pytest.raises(pe.InputError, match="null"):
        compared(forecasters(0).with_columns(pl.col("day").shift()), order_by="day")


def test_a_split_in_time_order_has_periods():
    rows = forecasters(0).with_columns(y=pl.col("a") + pl.col("b")).drop("b")
    results = pe.evaluate(rows, "y", LinearRegression(), split=pe.split.TimeOrdered(3, order_by="day"), checks=False)
    assert "time order" in results.summary()["method"][0]
    assert results.over_time("1mo")["rows"].sum() == 90


def year(skill_at_end=0.4, until=date(2024, 12, 31)):
    rng = np.random.default_rng(0)
    days = pl.date_range(date(2024, 1, 1), until, eager=True).to_list() * 20
    y, late = rng.random(len(days)) < 0.3, np.array([day.month >= 10 for day in days])
    score = 1 / (1 + np.exp(-rng.normal(size=len(days)) - y * np.where(late, skill_at_end, 1.4)))
    return pl.DataFrame({"day": days, "y": y, "score": score, "age": rng.normal(size=len(days)) + late})


def watched(rows, **options):
    return pe.Results.from_predictions(rows, "y", "score", order_by="day", keep="age", metrics="roc_auc", **options)


def test_a_fall_raises_alerts_in_its_periods():
    rows = year()
    table = watched(rows).over_time("1mo")
    assert table.columns[:8] == ["period", "rows", "estimate", "lower", "upper", "change", "p_adjusted", "alert"]
    assert table["period"].to_list() == [date(2024, month, 1) for month in range(1, 13)]
    assert table["alert"].to_list() == [False] * 9 + [True] * 3
    last, first = (
        roc_auc_score(*rows.filter(own).select("y", "score"))
        for own in (pl.col("day") >= date(2024, 12, 1), pl.col("day") < date(2024, 4, 1))
    )
    assert table.select("estimate", "change").row(-1) == pytest.approx((last, last - first))
    assert watched(rows).over_time("1mo", reference="2024-06-01")["note"].to_list() == ["reference"] * 5 + [None] * 7
    assert not watched(year(2.5)).over_time("1mo")["alert"].any()


def test_a_period_that_is_incomplete_or_has_one_class_raises_no_alert():
    rows = year(0, date(2024, 12, 12)).filter(~pl.col("y") | (pl.col("day").dt.month() != 11))
    table = watched(rows).over_time("1mo", "accuracy")
    assert table.tail(2).select("note", "alert").rows() == [("one class", False), ("incomplete", False)]


def test_monthly_stamps_and_text_are_periods_too():
    rows = year().with_columns(pl.col("day").dt.strftime("%Y-%m"))
    assert watched(rows).over_time("1mo")["alert"].to_list() == [False] * 9 + [True] * 3


@pytest.mark.parametrize("held", [10**6, 10])
def test_a_monthly_check_from_a_file(cli, tmp_path, monkeypatch, held):
    monkeypatch.setenv("POLAREVAL_MAX_HELD", str(held))
    rows = year().with_columns(y=pl.when(pl.col("day") < date(2024, 12, 1)).then("y"))
    rows.write_csv(tmp_path / "rows.csv")
    flags = ["--truth", "y", "--score", "score", "--keep", "age", "--every", "1mo", "--require", "stable"]
    code, output, errors = cli("score", "rows.csv", *flags, "--json", "--to", "book.xlsx", "--to", "note.md")
    document = json.loads(output)
    assert (code, errors) == (3, "") and document["headline"].startswith("Alert") and "2024-11" in document["headline"]
    assert [row["alert"] for row in document["periods"]] == [False] * 9 + [True, True, False]
    assert document["periods"][-1]["note"] == "no truth yet"
    expected = pe.compare.drift(
        rows.filter(pl.col("day") < date(2024, 4, 1)), rows.filter(pl.col("y").is_null()), columns="age"
    )
    assert document["period_drift"][-1]["psi"] == pytest.approx(expected["psi"].item())
    assert pe.load(tmp_path / "results" / "rows").drift_over_time("1mo")["psi"][-1] == pytest.approx(
        expected["psi"].item()
    )
    assert (
        cli(
            "report",
            "results/rows",
            "--to",
            "a.md",
            "--every",
            "1mo",
            "--reference",
            "2024-11-01",
            "--require",
            "stable",
        )[0]
        == 3
    )
    year(1.4).write_csv(tmp_path / "rows.csv")
    assert cli("score", "rows.csv", *flags)[0] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "monthly"}, "no duration"),
        ({"every": "1y"}, "some after it"),
        ({"every": "1mo", "reference": "May"}, "no date"),
    ],
)
def test_bad_periods(options, message):
    with pytest.raises(pe.InputError, match=message):
        watched(year()).over_time(**options)


def test_periods_need_an_order():
    with pytest.raises(pe.InputError, match="order_by="):
        pe.Results.from_predictions(year().drop("day"), "y", "score").over_time("1mo")


def test_months_that_cannot_be_judged_do_not_pass_as_stable(cli, tmp_path):
    late = (pl.col("day") >= date(2024, 7, 1)) & (pl.int_range(pl.len()) % 5 == 0)
    year().with_columns(y=pl.when(~late).then("y")).write_csv(tmp_path / "rows.csv")
    code, output, _ = cli(
        "score", "rows.csv", "--truth", "y", "--score", "score", "--every", "1mo", "--require", "stable"
    )
    assert code == 3 and "Nothing is known since 2024-06: the 6 periods after it" in output


def test_a_moderate_drift_is_not_denied(tmp_path):
    rows = year(1.4).with_columns(age=pl.col("age") - 0.6 * (pl.col("day").dt.month() >= 10))
    text = watched(rows).report(tmp_path / "r.md", every="1mo").read_text(encoding="utf-8")
    assert "'age' have moved somewhat" in text


@pytest.mark.parametrize("every", ["1m", "0d", "1M"])
def test_a_period_shorter_than_the_times_is_refused(every):
    with pytest.raises(pe.InputError, match="no duration that fits"):
        watched(year()).over_time(every)
