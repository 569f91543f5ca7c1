"""Error rates where errors persist in time: tests, forecasts, alerts and the gate."""

import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy import signal

import polareval as pe

PERSISTENCE = {
    "independent": ([1], [1]),
    "overlapping by 4": ([1] * 4, [1]),
    "overlapping by 12": ([1] * 12, [1]),
    "AR(1) of 0.8": ([1], [1, -0.8]),
}


def errors(rng, kind, *shape):
    return signal.lfilter(*PERSISTENCE[kind], rng.normal(size=(*shape[:-1], shape[-1] + 50)))[..., 50:]


def days(count):
    return pl.Series([date(2024, 1, 1) + timedelta(n) for n in range(count)])


def called_different(results):
    return (results.compare()["p_value"].item() or 1) < 0.05


def ordered(rng, kind, times, series, options):
    """Two equal models. A panel's errors are half a shock that all series share."""
    a, b = errors(rng, kind, 2, series, times) + errors(rng, kind, 2, 1, times) * (series > 1)
    if "group" in options:
        a, b = (own * rng.lognormal(0, 0.3, (series, 1)) for own in (a, b))
    rows = pl.DataFrame({"day": pl.concat([days(times)] * series), "a": a.ravel(), "b": b.ravel()})
    rows = rows.with_columns(y=0.0, shop=pl.int_range(pl.len()) // times)
    options = {"metrics": "mse", "order_by": "day", **options}
    return called_different(pe.Results.from_predictions(rows, "y", ["a", "b"], kind="regression", **options))


def backtest(rng, series, cutoffs, steps, stride, shared):
    """Errors add up over the steps, as those of a random walk do, so forecasts that overlap share them."""
    size = (cutoffs - 1) * stride + steps + 1
    walks = (rng.normal(size=(2, series, size)) + shared * rng.normal(size=(2, 1, size))).cumsum(axis=-1)
    name, origin, step = (
        own.ravel() for own in np.meshgrid(range(series), np.arange(cutoffs) * stride, range(1, steps + 1))
    )
    a, b = walks[:, name, origin + step] - walks[:, name, origin]
    rows = pl.DataFrame({"unique_id": name, "cutoff": origin, "ds": origin + step, "y": 0.0, "a": a, "b": b})
    return called_different(pe.Results.from_forecasts(rows, metrics="mae"))


def alerts(rng, kind, months, per_day, metric):
    count = (date(2024 + months // 12, 1, 1) - date(2024, 1, 1)).days
    level, day = errors(rng, kind, count).repeat(per_day), days(count).gather(np.arange(count).repeat(per_day))
    if metric == "mse":
        rows, options = pl.DataFrame({"day": day, "y": 0.0, "score": level}), {"kind": "regression"}
    else:
        y = rng.random(len(day)) < 0.2
        rows, options = (
            pl.DataFrame({"day": day, "y": y, "score": rng.normal(size=len(y)) + y * (1.2 + 0.3 * level)}),
            {},
        )
    return (
        pe.Results.from_predictions(rows, "y", "score", order_by="day", metrics=metric, **options)
        .over_time("1mo")["alert"]
        .any()
    )


def gate(rng, rows, metric):
    """The challenger is worse by just the margin."""
    from scipy.stats import norm

    y, shared = rng.random(rows) < 0.3, rng.normal(size=rows)
    old, new = (0.8 * shared + 0.6 * rng.normal(size=rows) + shift * (y - 0.5) for shift in (1.5, 1.3))
    scale = 2**0.5 if metric == "roc_auc" else 2
    results = pe.Results.from_predictions(
        pl.DataFrame({"y": y, "old": old, "new": new}), "y", ["old", "new"], metrics=metric, threshold=0
    )
    return results.gate(
        "new", against="old", require="not_worse", margin=norm.cdf(1.5 / scale) - norm.cdf(1.3 / scale)
    ).passed


CELLS = {
    **{f"order, 120 times, {kind}": (ordered, kind, 120, 1, {}) for kind in PERSISTENCE},
    **{f"order, panel of 20, {kind}": (ordered, kind, 120, 20, {}) for kind in list(PERSISTENCE)[1:]},
    **{f"order, found by itself, {kind}": (ordered, kind, 120, 1, {"order_by": None}) for kind in PERSISTENCE},
    "order, with groups, AR(1) of 0.8": (ordered, "AR(1) of 0.8", 120, 20, {"group": "shop"}),
    "order, a median, AR(1) of 0.8": (ordered, "AR(1) of 0.8", 120, 1, {"metrics": "median_absolute_error"}),
    "backtest, one series, 120 cutoffs, 4 steps": (backtest, 1, 120, 4, 1, 0),
    "backtest, one series, 120 cutoffs, 12 steps": (backtest, 1, 120, 12, 1, 0),
    "backtest, one series, 12 cutoffs, 12 steps": (backtest, 1, 12, 12, 1, 0),
    "backtest, one series, 3 cutoffs apart, 12 steps": (backtest, 1, 3, 12, 12, 0),
    "backtest, 30 series, 3 cutoffs apart": (backtest, 30, 3, 12, 12, 0),
    "backtest, 30 series, 30 cutoffs": (backtest, 30, 30, 4, 1, 0),
    "backtest, 30 series, 30 cutoffs, shared shocks": (backtest, 30, 30, 4, 1, 1),
    "backtest, 30 series, 10 cutoffs apart, shared shocks": (backtest, 30, 10, 12, 12, 1),
    "backtest, 30 series, 3 cutoffs apart, shared shocks (these dates only)": (backtest, 30, 3, 12, 12, 1),
    **{
        f"alerts, {months} months, {metric}, {kind}": (alerts, kind, months, 1 if metric == "mse" else 10, metric)
        for months in (12, 36)
        for metric in ("mse", "roc_auc")
        for kind in ("independent", "AR(1) of 0.8")
    },
    **{
        f"gate, {rows} rows, {metric}": (gate, rows, metric)
        for rows in (60, 1_000)
        for metric in ("roc_auc", "accuracy")
    },
}


def trial(name, seed):
    simulate, *arguments = CELLS[name]
    with warnings.catch_warnings(action="ignore"):
        return simulate(np.random.default_rng(seed), *arguments)


def run(study):
    if names := study.chosen("persistence", CELLS):
        study.header("Nothing differs in", "False alarms")
    for name in names:
        study.row(name, f"{np.mean(study.map(trial, [(name, study.first_seed + n) for n in range(study.sets)])):.3f}")
