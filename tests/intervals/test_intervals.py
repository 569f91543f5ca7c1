import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import polareval as pe
from polareval._core.random import Stream
from tests.learners import scored_rows
from tests.metrics.test_laws import every_metric
from tests.resampling import drawn_counts, on_counts_of

FRAME = scored_rows(300)


def slow_placements(y, score):
    wins = (np.sign(np.subtract.outer(score[y == 1], score[y == 0])) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def test_delong_equals_the_quadratic_formula():
    frame = FRAME.with_columns(pl.col("good").round(1))
    table = pe.intervals.delong(frame, "y", "good", by="region", level=0.9)
    assert table.columns == ["region", "metric", "estimate", "lower", "upper"]
    for region, _, *numbers in table.rows():
        positives, negatives = slow_placements(*frame.filter(region=region).select("y", "good").to_numpy().T)
        error = np.hypot(stats.sem(positives), stats.sem(negatives))
        assert numbers == pytest.approx([positives.mean(), *stats.norm.interval(0.9, positives.mean(), error)])


@pytest.mark.parametrize("interval", [pe.intervals.delong, pe.intervals.bootstrap])
def test_one_positive_has_no_interval(interval):
    frame = pl.DataFrame({"y": [1, 0, 0, 0], "s": [0.5, 0.7, 0.2, 0.1]})
    assert interval(frame, "y", "s").row(0) == ("roc_auc", pytest.approx(2 / 3), None, None)
    assert interval(frame.with_columns(y=0), "y", "s").row(0) == ("roc_auc", None, None, None)


def test_bootstrap_agrees_with_scipy():
    y, score = FRAME["y"].to_numpy(), FRAME["poor"].to_numpy()
    theirs = stats.bootstrap(
        (y, score), roc_auc_score, paired=True, vectorized=False, method="percentile", n_resamples=999, rng=0
    )
    ours = pe.intervals.bootstrap(FRAME, "y", "poor", resamples=4000)
    assert ours.select("lower", "upper").row(0) == pytest.approx(tuple(theirs.confidence_interval), abs=0.008)
    assert ours.equals(pe.intervals.bootstrap(FRAME, "y", "poor", resamples=4000))
    assert not ours.equals(pe.intervals.bootstrap(FRAME, "y", "poor", resamples=4000, seed=1))


def test_a_resample_does_not_depend_on_its_batch():
    counts = drawn_counts(Stream(1), 7, range(6))
    assert (counts.sum(axis=0) == 7).all()
    assert (counts[:, 4:] == drawn_counts(Stream(1), 7, range(4, 6))).all()


@every_metric
@pytest.mark.parametrize("own", [False, True])
def test_a_recount_equals_the_metric_on_the_resampled_rows(metric, columns, own):
    rng = np.random.default_rng(0)
    level = pl.Series(rng.integers(0, 9, 40))
    frame = pl.DataFrame(
        {"class": rng.integers(0, 3, 40), "guess": rng.integers(0, 3, 40), "weight": rng.random(40), "s": level / 8}
    )
    proba = pe.metrics.proba({0: pl.col("s") / 2, 1: 0.75 - pl.col("s") / 2, 2: pl.lit(0.25)})
    table = frame.with_columns(proba, y=pl.col("class") == 1, p=pl.col("guess") == 1, rate=pl.col("guess") + 0.5)
    table = table.select("weight", truth=columns[0], **{"0": columns[1]})
    used = pe.Metric("own", lambda t, p, weight: metric(t, p, weight=weight), needs=metric.needs) if own else metric
    unit, counts = np.arange(40) // 2, drawn_counts(Stream(2), 20, range(4))
    got = on_counts_of(table, used, unit, counts)
    resampled = (table[np.repeat(np.arange(40), times[unit].astype(int))] for times in counts.T)
    want = pl.concat(rows.select(metric("truth", "0", weight="weight")) for rows in resampled).to_series()
    if "precision" in metric.options and not own:
        want = want.fill_null(0)  # a resample that never reaches the precision has no recall at it
    assert got == pytest.approx(want.to_numpy(), nan_ok=True)


def test_groups_are_resampled_whole_and_weight_is_not_rows():
    copies = pl.concat([FRAME] * 5)
    want = pe.intervals.bootstrap(FRAME, "y", "good", metric="f_score", threshold=0.5).row(0)[1:]
    grouped = pe.intervals.bootstrap(copies, "y", "good", metric="f_score", threshold=0.5, group="id")
    heavy = pe.intervals.bootstrap(FRAME, "y", "good", metric="f_score", threshold=0.5, weight=pl.lit(100))
    assert grouped.row(0)[1:] == pytest.approx(want)
    assert heavy.row(0)[1:] == pytest.approx(want)


@pytest.mark.parametrize("interval", [pe.intervals.delong, pe.intervals.bootstrap])
def test_errors(interval):
    with pytest.raises(pe.InputError, match="truth column 'region' holds 'n' and 's'"):
        interval(FRAME, "region", "good")
    with pytest.raises(pe.InputError, match="positive class is unknown"):
        interval(pl.concat([FRAME] * 5 + [FRAME.with_columns(pl.col("y") * 2)]), "y", "good")
    with pytest.raises(pe.InputError, match="score column 'good' holds null"):
        interval(FRAME.with_columns(pl.col("good").shift()), "y", "good")
    with pytest.raises(pe.InputError, match="level=95"):
        interval(FRAME, "y", "good", level=95)
