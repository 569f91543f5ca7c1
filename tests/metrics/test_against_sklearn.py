from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from polareval import metrics as m

rng = np.random.default_rng(0)
N = 300
CLASSES = np.array(["a", "b", "c", "d"])
P = rng.integers(1, 5, (N, 4)).astype(float)
P /= P.sum(axis=1, keepdims=True)
Q = rng.dirichlet(np.ones(4), N)
D = {
    "y": rng.integers(0, 2, N),
    "p": rng.integers(0, 2, N),
    "s": rng.random(N).round(1),
    "t": rng.choice(CLASSES, N),
    "u": rng.choice(["a", "b", "c", "e"], N),
    "i": rng.integers(0, 4, N),
    "j": rng.integers(1, 5, N),
    "x": rng.normal(size=N) + 1e9,
    "z": rng.normal(size=N) + 1e9,
    "w": rng.random(N) * 3,
}
FRAME = pl.DataFrame(D).with_columns(
    P=pl.DataFrame(P, schema=list(CLASSES)).to_struct(),
    Q=pl.DataFrame(Q, schema=list(CLASSES)).to_struct(),
    Y=pl.col("y") == 1,
    B=pl.col("p") == 1,
)
D.update(P=P, Q=Q, Y=D["y"], B=D["p"])


def g_mean(y, p, sample_weight):
    return np.sqrt(sk.recall_score(y, p, average=None, sample_weight=sample_weight).prod())


def cost(y, p, sample_weight):
    return np.average(2 * (p > y) + 5 * (p < y), weights=sample_weight)


CASES = {
    "roc_auc": (m.roc_auc, sk.roc_auc_score, "ys"),
    "average_precision": (m.average_precision, sk.average_precision_score, "ys"),
    "log_loss": (m.log_loss, sk.log_loss, "ys"),
    "brier": (m.brier, sk.brier_score_loss, "ys"),
    "precision": (m.precision, sk.precision_score, "yp"),
    "recall": (m.recall, sk.recall_score, "YB"),
    "f2": (partial(m.f_score, beta=2), partial(sk.fbeta_score, beta=2), "yp"),
    "specificity": (m.specificity, partial(sk.recall_score, pos_label=0), "yp"),
    "fpr": (m.false_positive_rate, lambda *a, **k: 1 - sk.recall_score(*a, pos_label=0, **k), "yp"),
    "g_mean": (m.g_mean, g_mean, "yp"),
    "cost": (partial(m.cost, false_positive=2, false_negative=5), cost, "yp"),
    "threshold": (partial(m.mcc, threshold=0.5), lambda y, s, **k: sk.matthews_corrcoef(y, s >= 0.5, **k), "ys"),
    "one class": (partial(m.f_score, positive="b"), lambda t, u, **k: sk.f1_score(t == "b", u == "b", **k), "tu"),
    "one field": (partial(m.roc_auc, positive="b"), lambda t, p, **k: sk.roc_auc_score(t == "b", p[:, 1], **k), "tP"),
    "many log_loss": (m.log_loss, sk.log_loss, "tP"),
    "many brier": (m.brier, sk.brier_score_loss, "tP"),
    "top_k": (partial(m.top_k_accuracy, k=2), partial(sk.top_k_accuracy_score, k=2), "tQ"),
    "mse": (m.mse, sk.mean_squared_error, "xz"),
    "rmse": (m.rmse, sk.root_mean_squared_error, "xz"),
    "mae": (m.mae, sk.mean_absolute_error, "xz"),
    "r2": (m.r2, sk.r2_score, "xz"),
}
for columns in ("yp", "YB", "tu", "ij"):
    CASES[f"accuracy {columns}"] = (m.accuracy, sk.accuracy_score, columns)
    CASES[f"error_rate {columns}"] = (m.error_rate, sk.zero_one_loss, columns)
    CASES[f"balanced_accuracy {columns}"] = (m.balanced_accuracy, sk.balanced_accuracy_score, columns)
    CASES[f"mcc {columns}"] = (m.mcc, sk.matthews_corrcoef, columns)
    CASES[f"kappa {columns}"] = (m.kappa, sk.cohen_kappa_score, columns)
for average, columns in (("macro", "tu"), ("micro", "ij"), ("weighted", "tu"), ("macro", "YB")):
    for ours, theirs in ((m.precision, sk.precision_score), (m.recall, sk.recall_score), (m.f_score, sk.f1_score)):
        CASES[f"{ours.__name__} {average} {columns}"] = (
            partial(ours, average=average),
            partial(theirs, average=average, zero_division=0),
            columns,
        )
for average in ("macro", "weighted"):
    CASES[f"auc {average}"] = (
        partial(m.roc_auc, average=average),
        partial(sk.roc_auc_score, average=average, multi_class="ovr"),
        "tP",
    )
    CASES[f"ap {average}"] = (
        partial(m.average_precision, average=average),
        partial(sk.average_precision_score, average=average),
        "tP",
    )


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("case", CASES)
def test_equals_sklearn_with_ties_and_weights(run, case):
    ours, theirs, (truth, prediction) = CASES[case]
    for weight in (None, "w"):
        want = theirs(D[truth], D[prediction], sample_weight=D.get(weight))
        assert run(FRAME, ours(truth, prediction, weight=weight)) == pytest.approx(want, abs=1e-9)


def test_hand_till(run):
    want = sk.roc_auc_score(D["t"], P, multi_class="ovo")
    assert run(FRAME, m.roc_auc("t", "P", average="hand_till")) == pytest.approx(want, abs=1e-9)


def test_confusion(run):
    tn, fp, fn, tp = sk.confusion_matrix(D["y"], D["p"]).ravel()
    assert run(FRAME, m.confusion("y", "p")) == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


def test_break_even_is_the_mean_over_orders_of_the_tie(run):
    y, s = D["y"], D["s"]
    cut = np.sort(s)[::-1][y.sum() - 1]
    want = (y[s > cut].sum() + (y.sum() - (s > cut).sum()) * y[s == cut].mean()) / y.sum()
    assert run(FRAME, m.break_even("y", "s")) == pytest.approx(want, abs=1e-12)
