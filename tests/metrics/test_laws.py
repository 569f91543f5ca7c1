"""Laws that hold for every registered metric."""

import os
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polareval as pe
from polareval._measuring._registry import BUILTINS

ROW = st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 8), st.integers(0, 3), st.integers(0, 2))
FRAMES = st.lists(ROW, min_size=1, max_size=25).map(
    lambda rows: pl.DataFrame(rows, ["class", "guess", "level", "w", "g"], orient="row").with_columns(
        y=pl.col("class") == 1,
        p=pl.col("guess") == 1,
        s=pl.col("level") / 8,
        rate=pl.col("guess") + 0.5,
        proba=pe.metrics.proba({0: pl.col("level") / 16, 1: 0.75 - pl.col("level") / 16, 2: pl.lit(0.25)}),
    )
)


BOUNDS = {
    "recall_at": [{"specificity": 0.5}, {"precision": 0.5}, {"k": 3}],
    "precision_at": [{"recall": 0.5}, {"share": 0.3}],
    "specificity_at": [{"recall": 0.5}],
    "net_benefit": [{"threshold": 0.3}],
}


OF_BOUNDS = ("coverage", "interval_score")  # which read three columns, and are tested with the forecasts


def variants():
    for name, choices in {**BOUNDS, "roc_auc": [{"max_fpr": 0.3}]}.items():
        for options in choices:
            yield f"{name}-{next(iter(options))}", pe.metrics.get(name, **options), ("y", "s")
    for ordinal in ("linear", "quadratic"):
        yield f"kappa-{ordinal}", pe.metrics.get("kappa", ordinal=ordinal), ("class", "guess")
    yield "ndcg-graded", pe.metrics.get("ndcg", k=3), ("class", "s")
    yield "mape-no-zeros", pe.metrics.get("mape"), ("rate", "s")
    for name, metric in BUILTINS.items():
        if name == "poisson_deviance":
            yield name, metric, ("class", "rate")
        elif name not in ("top_k_accuracy", *BOUNDS, *OF_BOUNDS):
            yield name, metric, ("y", "p") if metric.needs == "label" else ("y", "s")
        if name in ("accuracy", "error_rate", "balanced_accuracy", "mcc", "kappa"):
            yield f"{name}-many", metric, ("class", "guess")
        if name in ("log_loss", "brier", "top_k_accuracy"):
            yield f"{name}-many", metric, ("class", "proba")
    for average in ("macro", "micro", "weighted"):
        for name in ("precision", "recall", "f_score"):
            yield f"{name}-{average}", pe.metrics.get(name, average=average), ("class", "guess")
    for name, averages in {"roc_auc": ("macro", "weighted", "hand_till"), "average_precision": ("macro",)}.items():
        for average in averages:
            yield f"{name}-{average}", pe.metrics.get(name, average=average), ("class", "proba")


every_metric = pytest.mark.parametrize(("metric", "columns"), [pytest.param(*v[1:], id=v[0]) for v in variants()])


def same(left, right):
    return left is right if None in (left, right) else left == pytest.approx(right, abs=1e-12)


def test_every_public_metric_is_registered():
    assert set(pe.metrics.__all__) - set(BUILTINS) == {"Metric", "get", "proba", "confusion"}


@every_metric
@given(frame=FRAMES, weight=st.sampled_from([None, "w"]))
def test_row_order_and_engine_change_nothing(metric, columns, frame, weight):
    expr = metric(*columns, weight=weight)
    for engine in ("in-memory", "streaming"):
        assert same(frame.reverse().lazy().select(expr).collect(engine=engine).item(), frame.select(expr).item())


@every_metric
@given(frame=FRAMES)
def test_weights_equal_repeated_rows(metric, columns, frame):
    repeated = frame[[row for row, times in enumerate(frame["w"]) for _ in range(times)] or slice(0)]
    assert same(frame.select(metric(*columns, weight="w")).item(), repeated.select(metric(*columns)).item())


@every_metric
@given(frame=FRAMES, weight=st.sampled_from([None, "w"]))
def test_a_group_equals_that_group_alone(metric, columns, frame, weight):
    expr = metric(*columns, weight=weight)
    spread = dict(frame.select("g", expr.over("g")).rows())
    for group, value in frame.lazy().group_by("g").agg(expr).collect().rows():
        alone = frame.filter(g=group).select(expr).item()
        assert same(value, alone)
        assert same(spread[group], alone)


@every_metric
@given(frame=FRAMES)
def test_dropping_missing_rows_equals_deleting_them(metric, columns, frame):
    holes = frame.with_columns(pl.when(pl.col("g") != i).then(name) for i, name in enumerate(columns))
    dropped = holes.select(metric.function(*columns, missing="drop", **metric.options)).item()
    assert same(dropped, frame.filter(g=2).select(metric(*columns)).item())


@every_metric
def test_an_empty_frame_gives_null(metric, columns):
    schema = {"class": pl.Int64, "guess": pl.Int64, "y": pl.Boolean, "p": pl.Boolean, "s": pl.Float64}
    empty = pl.DataFrame(schema={**schema, "rate": pl.Float64, "proba": pl.Struct(dict.fromkeys("012", pl.Float64))})
    assert empty.select(metric(*columns)).to_series().to_list() == [None]


@given(frame=FRAMES)
def test_counts_are_not_negative_and_add_up(frame):
    weight = pl.col("w") * 0.1
    counts = pe.curves.sweep(frame, "y", "s", weight=weight).select("tp", "fp", "fn", "tn").to_numpy()
    assert (counts >= 0).all()
    assert counts.sum(axis=1) == pytest.approx(frame["w"].sum() * 0.1)
    cells = frame.select(pe.metrics.confusion("y", "p", weight=weight)).item().values()
    assert min(cells) >= 0
    assert sum(cells) == pytest.approx(frame["w"].sum() * 0.1)


@given(frame=FRAMES)
def test_a_rising_change_of_scores_leaves_rankings_alone(frame):
    for metric in (
        pe.metrics.roc_auc,
        pe.metrics.average_precision,
        pe.metrics.break_even,
        pe.metrics.ks,
        pe.metrics.lift,
        pe.metrics.ndcg,
        pe.metrics.reciprocal_rank,
    ):
        changed = frame.select(metric("y", pl.col("s").exp() * 1e6 - 7)).item()
        assert same(changed, frame.select(metric("y", "s")).item())


def test_thread_count_changes_no_metric_and_no_fold():
    program = """
import polars as pl, polareval as pe
from polareval._measuring._registry import BUILTINS
frame = pl.select(s=(pl.int_range(300_000) * 7919 % 1009 + 1) / 1010, y=pl.int_range(300_000) % 7 < 2).lazy()
bounds = {"recall_at": {"specificity": 0.9}, "precision_at": {"k": 100}, "specificity_at": {"recall": 0.9}}
chosen = [pe.metrics.get(name, **bounds.get(name, {})) for name in BUILTINS if name not in ("top_k_accuracy", "coverage", "interval_score")]
metrics = [m("y", pl.col("s") > 0.5 if m.needs == "label" else "s") for m in chosen]
print(frame.select(*(m.round(10) for m in metrics), pe.split.kfold(stratify="y").dot(pl.int_range(pl.len()))).collect().row(0))
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "POLARS_MAX_THREADS": threads})
        for threads in ("1", "4")
    }
    assert len(outputs) == 1
