import numpy as np
import polars as pl
import pytest

import polareval as pe
from polareval.report._condensed import swept
from polareval.report._steps import steps, threshold_text

KINDS = {
    "rare": lambda raw: 1 / (1 + np.exp(7 - raw)),
    "single precision": lambda raw: (1 / (1 + np.exp(-raw))).round(3).astype(np.float32),
    "close to 1": lambda raw: 1 - 1e-11 / (1 + np.exp(raw)),
    "tiny": lambda raw: np.exp(raw * 30 - 300),
    "vast": lambda raw: np.exp(raw * 20),
    "points": lambda raw: (600 + 40 * raw).astype(int),
    "negative": lambda raw: raw - 4,
    "few": lambda raw: raw.round() / 7,
    "half tied": lambda raw: np.where(raw < 2, 0, raw),
    "infinite": lambda raw: np.where(np.abs(raw) > 3, raw * np.inf, raw),
    "constant": lambda raw: raw * 0 + 1 / 3,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("weight", "start"), [(None, 0.5), ("weight", None)])
def test_steps_are_exact_and_small(kind, weight, start):
    rng = np.random.default_rng(0)
    truth = rng.random(40_000) < 0.004
    score = KINDS[kind](rng.normal(size=len(truth)) + 2 * truth)
    rows = pl.DataFrame({"truth": truth, "score": score, "weight": rng.lognormal(size=len(truth))})
    table = steps(swept(rows, "score", True, weight), score.dtype == np.float32, start)
    cuts = [float(threshold_text(cut)) for cut in table["threshold"]]
    assert cuts == sorted(set(cuts))
    assert len(cuts) < 400

    expected = pe.curves.sweep(rows, "truth", "score", thresholds=cuts, weight=weight).reverse()
    columns = table.columns[:-1]
    np.testing.assert_allclose(table[columns].to_numpy(), expected[columns].to_numpy(), rtol=1e-9, atol=1e-7)

    # A step that moves recall by more than 1.5% passes one score, which no threshold can part.
    every = pe.curves.sweep(rows, "truth", "score", weight=weight)
    passed = np.searchsorted((every["tp"] + every["fp"]).to_numpy(), (table["tp"] + table["fp"]).to_numpy() + 1e-7)
    assert ((-np.diff(table["recall"]) <= 0.015) | (-np.diff(passed) == 1)).all()
    assert (passed[0], table["recall"][0]) == (len(every), 1)

    first = table.filter("is_start").row(by_predicate=pl.lit(True), named=True)
    assert first["threshold"] == start or first["f_score"] == table["f_score"].max()
    assert start in (None, first["threshold"])


def test_few_scores_are_their_own_steps():
    rows = pl.DataFrame({"truth": [False, True, False, True], "score": [0.0, 0.125, 2 / 3, 12.75]})
    table = steps(swept(rows, "score", True, None), False, 20)
    assert list(map(threshold_text, table["threshold"])) == ["0", "0.125", "0.666", "12.75", "20"]
    assert table["tp"].to_list() == [2, 2, 1, 1, 0]
