"""Metrics, curves and folds."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload

ROWS = 5_000_000
SHAPES = {"": {}, ", 50% positives": {"positives": 0.5}, ", 3-digit scores": {"digits": 3}}


def scores(rows=ROWS, positives=0.1, digits=None, groups=1, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < positives
    s = 1 / (1 + np.exp(-rng.normal(size=rows) - y))
    return pl.DataFrame({"y": y, "s": s if digits is None else s.round(digits), "g": rng.integers(0, groups, rows)})


def ranking(metric, lazy=False, target=2.5, **shape):
    import polarbearings
    import polars_ds
    import rapidstats
    from sklearn import metrics

    frame = scores(**shape)
    ours, y, s = getattr(pe.metrics, metric)("y", "s"), frame["y"].to_numpy(), frame["s"].to_numpy()
    contenders = {
        OURS: lambda: (frame.lazy().select(ours).collect() if lazy else frame.select(ours)).item(),
        "rapidstats": lambda: getattr(rapidstats.metrics, metric)(frame["y"], frame["s"]),
        "polarbearings": lambda: frame.select(getattr(polarbearings, metric)("y", "s")).item(),
        "scikit-learn": lambda: getattr(metrics, f"{metric}_score")(y, s),
    }
    if metric == "roc_auc":
        contenders["polars-ds"] = lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item()
    return Race(contenders, target)


def grouped_auc(target, **shape):
    import polarbearings

    frame = scores(**shape)
    return Race(
        {
            OURS: lambda: frame.group_by("g").agg(auc=pe.metrics.roc_auc("y", "s")),
            "polarbearings": lambda: frame.group_by("g").agg(auc=polarbearings.roc_auc("y", "s")),
        },
        target,
        lambda table: table.sort("g")["auc"],
    )


def whole_curve(target=2, **shape):
    import polarbearings

    frame = scores(**shape)
    return Race(
        {
            OURS: lambda: pe.curves.roc(frame, "y", "s"),
            "polarbearings": lambda: polarbearings.roc_curve(frame, "y", "s").collect(),
        },
        target,
        lambda curve: curve.select("fpr", "tpr"),
    )


for suffix, shape in SHAPES.items():
    level = {"target": 1} if "digits" in shape else {}  # the peers group tied scores, and have next to nothing to sort
    workload(f"ROC AUC, 5M{suffix}", metric="roc_auc", **level, **shape)(ranking)
    workload(f"ROC AUC, lazy, 5M{suffix}", metric="roc_auc", lazy=True, **level, **shape)(ranking)
    workload(f"Average precision, 5M{suffix}", metric="average_precision", **shape)(ranking)
    workload(f"AUC in 1,000 groups, 5M{suffix}", target=1.5, groups=1_000, **shape)(grouped_auc)
    workload(f"AUC in 100,000 groups, 5M{suffix}", target=1.2, groups=100_000, **shape)(grouped_auc)
    workload(f"Whole ROC curve, 5M{suffix}", **level, **shape)(whole_curve)


CUTS = {
    "KS": pe.metrics.get("ks"),
    "Partial AUC": pe.metrics.get("roc_auc", max_fpr=0.1),
    "Recall at 90% specificity": pe.metrics.get("recall_at", specificity=0.9),
}


def at_a_cut(metric, rows=ROWS):
    from scipy import stats
    from sklearn import metrics

    frame = scores(rows)
    y, s = frame["y"].to_numpy(), frame["s"].to_numpy()

    def recall_at():
        fpr, tpr, _ = metrics.roc_curve(y, s, drop_intermediate=False)
        return tpr[fpr <= 0.1].max()

    peers = {
        "ks": {"scipy": lambda: stats.ks_2samp(s[y], s[~y]).statistic},
        "roc_auc": {"scikit-learn": lambda: metrics.roc_auc_score(y, s, max_fpr=0.1)},
        "recall_at": {"scikit-learn": recall_at},
    }
    return Race({OURS: lambda: frame.select(metric("y", "s")).item(), **peers[metric.name]}, 3)


def bootstrap_at_a_cut(metric):
    frame = scores(100_000)
    return Race(
        {
            OURS: lambda: pe.intervals.bootstrap(frame, "y", "s", metric=metric),
            "our AUC bootstrap": lambda: pe.intervals.bootstrap(frame, "y", "s"),
        },
        0.5,
        lambda table: table.select(pl.col("estimate").is_between("lower", "upper")).item(),  # the metrics differ
        rounds=2,
    )


for title, metric in CUTS.items():
    workload(f"{title}, 5M", metric=metric)(at_a_cut)
    workload(f"{title}, bootstrap, 100k x 1,000", metric=metric)(bootstrap_at_a_cut)


@workload("NDCG, 100,000 queries x 50")
def ndcg(queries=100_000):
    from sklearn import metrics

    rng = np.random.default_rng(0)
    grades = rng.integers(0, 4, (queries, 50))
    s = rng.normal(size=grades.shape) + grades / 2
    frame = pl.DataFrame({"query": np.repeat(np.arange(queries), 50), "grade": grades.ravel(), "s": s.ravel()})
    return Race(
        {
            OURS: lambda: frame.group_by("query").agg(pe.metrics.ndcg("grade", "s"))["ndcg"].mean(),
            "scikit-learn": lambda: metrics.ndcg_score(grades, s),
        },
        5,
        rounds=2,
    )


@workload("Five label metrics, 5M, four classes", kind="classes")
@workload("Five label metrics, 5M, text", kind="text")
@workload("Five label metrics, 5M, 0/1", kind="integer")
@workload("Five label metrics, 5M, Boolean", kind="boolean")
def label_metrics(kind):
    from sklearn import metrics

    frame = scores(groups=4).with_columns(p=pl.col("s") > 0.7)
    ours, theirs = {}, {}
    if kind == "integer":
        frame = frame.cast({"y": pl.Int64, "p": pl.Int64})
    elif kind == "text":
        frame = frame.with_columns(pl.col("y", "p").replace_strict({True: "bad", False: "good"}))
        ours, theirs = {"positive": "bad"}, {"pos_label": "bad"}
    elif kind == "classes":
        frame = frame.with_columns(y="g", p=(pl.col("g") + pl.col("p")) % 4)
        ours = theirs = {"average": "macro"}
    y, p = (np.array(frame[name].to_list()) for name in "yp")
    m = pe.metrics
    five = [m.accuracy("y", "p"), m.mcc("y", "p"), *(f("y", "p", **ours) for f in (m.precision, m.recall, m.f_score))]

    def sklearn():
        rates = (f(y, p, **theirs) for f in (metrics.precision_score, metrics.recall_score, metrics.f1_score))
        return [metrics.accuracy_score(y, p), metrics.matthews_corrcoef(y, p), *rates]

    return Race(
        {OURS: lambda: frame.select(five).row(0), "scikit-learn": sklearn}, 100 if kind == "boolean" else 10, rounds=2
    )


@workload("Stratified 10-fold assignment, 5M")
def folds(rows=ROWS):
    from sklearn.model_selection import StratifiedKFold

    frame = scores(rows)
    y = frame["y"].to_numpy()

    def sklearn():
        fold = np.empty(rows, dtype=int)
        for number, (_, test) in enumerate(StratifiedKFold(10, shuffle=True, random_state=0).split(y, y)):
            fold[test] = number
        return fold

    return Race(
        {OURS: lambda: frame.select(pe.split.kfold(10, stratify="y")).to_series().to_numpy(), "scikit-learn": sklearn},
        1.5,
        lambda fold: [np.sort(np.bincount(fold)), np.sort(np.bincount(fold, y))],
    )
