"""Logits, periods, votes, logs and backtests."""

import json
import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload


@workload("from_arrays to the report, 50,000 x 1,000 Float32 logits of two models")
def logits():
    rng, truth, arrays = np.random.default_rng(0), np.arange(50_000) % 1_000, {}
    for name, scale in (("small", 4), ("large", 9)):
        arrays[name] = rng.standard_normal((50_000, 1_000), np.float32)
        arrays[name][np.arange(50_000), truth] += 4
        arrays[name] *= scale

    def ours():
        results = pe.Results.from_arrays(truth, arrays, logits=True)
        with tempfile.TemporaryDirectory() as folder:
            results.report(Path(folder) / "report.html")
        return results.summary()["estimate"]

    return Race({OURS: ours}, rounds=1)


@workload("over_time, 5M rows in 36 months")
def periods():
    rng = np.random.default_rng(0)
    y, days = rng.random(5_000_000) < 0.1, pl.date_range(date(2024, 1, 1), date(2026, 12, 31), eager=True)
    rows = pl.DataFrame({"y": y, "score": 1 / (1 + np.exp(-rng.normal(size=len(y)) - y))})
    rows = rows.with_columns(day=days.gather(np.sort(rng.integers(0, len(days), len(y)))))

    def results():
        return pe.Results.from_predictions(rows, "y", "score", order_by="day")

    known = results()
    contenders = {
        OURS: lambda: known.over_time("1mo")["rows"].sum(),
        "from_predictions and summary": lambda: results().summary()["rows"][0],
    }
    return Race(contenders, 1 / 2, rounds=3)


@workload("from_battles and ranking, 1M votes, 100 models")
def battles():
    import evalica

    rng, names = np.random.default_rng(0), np.array([f"model {n:02}" for n in range(100)])
    a = rng.integers(0, 100, 1_000_000)
    b = (a + rng.integers(1, 100, len(a))) % 100
    won = rng.random(len(a)) < 1 / (1 + np.exp((b - a) / 50))
    votes = pl.DataFrame({"model_a": names[a], "model_b": names[b], "winner": np.where(won, "model_a", "model_b")})
    theirs, winners = votes.to_pandas(), [evalica.Winner.X if own else evalica.Winner.Y for own in won]

    def peer():
        strength = np.log(
            evalica.bradley_terry(theirs["model_a"], theirs["model_b"], winners).scores.sort_index().to_numpy()
        )
        return 1000 + 400 / np.log(10) * (strength - strength.mean())

    return Race(
        {OURS: lambda: pe.Results.from_battles(votes).ranking().sort("model")["estimate"], "evalica": peer},
        1,
        tolerance=0.01,
    )


@workload("read_logs, 1 GB of lm-eval logs")
def logs():
    folder, text = Path(tempfile.gettempdir()) / "polareval-benchmark" / "logs", "A question and its answer. " * 60
    for model in (folder / f"model {n}" for n in range(10) if not (folder / f"model {n}").exists()):
        model.mkdir(parents=True)
        lines = (
            {
                "doc_id": n,
                "doc": {"text": text},
                "resps": [[text]],
                "filter": "none",
                "metrics": ["acc", "acc_norm"],
                "doc_hash": f"{n:064}",
                "acc": n % 2,
                "acc_norm": 1,
            }
            for n in range(30_000)
        )
        (model / "samples_quiz_2026-01-31T12-00-00.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return Race({OURS: lambda: len(pe.read_logs(folder))}, rounds=1)


@workload("from_forecasts and summary, 30,000 series x 28 steps x 3 models, 365 past steps")
def forecasts():
    from functools import partial

    from utilsforecast import evaluation, losses

    rng, (series, time) = np.random.default_rng(0), np.divmod(np.arange(30_000 * 393), 393)
    names, days = (
        pl.Series([f"item {n}" for n in range(30_000)]).sort(),
        pl.date_range(date(2025, 1, 1), date(2026, 1, 28), eager=True),
    )
    rows = pl.DataFrame(
        {"unique_id": names.gather(series), "ds": days.gather(time), "y": rng.poisson(5, len(time)) * 1.0}
    )
    history, backtest = rows.filter(pl.col("ds") <= days[364]), rows.filter(pl.col("ds") > days[364])
    backtest = backtest.with_columns(cutoff=days[364], **{name: rng.normal(5, 1, len(backtest)) for name in "abc"})

    def ours():
        return pe.Results.from_forecasts(backtest, history, season=7).summary().filter(metric="mase")["estimate"]

    def peer():
        metrics = [partial(losses.mase, seasonality=7), losses.nd, losses.bias]
        return (
            evaluation.evaluate(backtest, metrics, train_df=history, agg_fn="mean")
            .filter(metric="mase")
            .select(*"abc")
            .row(0)
        )

    return Race({OURS: ours, "utilsforecast": peer}, 1, rounds=3)
