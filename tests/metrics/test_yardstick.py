import polars as pl
import pytest

from polareval import metrics as m


def test_two_classes(reference, expected):
    frame = pl.read_csv(reference / "two_class_example.csv")
    answers = expected["yardstick"]["two_class_example"]
    betas = {f"f{beta}": m.get("f_score", beta=beta) for beta in (0.5, 1, 2)}
    for name, want in answers["yardstick"].items():
        if name != "pr_auc_trapezoid":
            metric = betas.get(name) or m.get(name)
            column = "predicted" if metric.needs == "label" else "Class1"
            assert frame.select(metric("truth", column, positive="Class1")).item() == pytest.approx(want, abs=1e-9)
    assert frame.select(m.confusion("truth", "predicted", positive="Class1")).item() == answers["confusion"]


MANY = {
    **{name: m.get(name) for name in ("accuracy", "kappa", "mcc", "log_loss", "brier", "balanced_accuracy")},
    "roc_auc_hand_till": m.get("roc_auc", average="hand_till"),
    "roc_auc_ovr_macro": m.get("roc_auc"),
    "roc_auc_ovr_weighted": m.get("roc_auc", average="weighted"),
    "average_precision_macro": m.get("average_precision", average="macro"),
    **{
        f"{key}_{average}": m.get(name, average=average)
        for key, name in {"precision": "precision", "recall": "recall", "f1": "f_score"}.items()
        for average in ("macro", "micro", "weighted")
    },
}


def on_four_classes(name):
    metric = MANY[name]
    return metric("obs", "pred" if metric.needs == "label" else m.proba({c: c for c in ("VF", "F", "M", "L")})).alias(
        name
    )


@pytest.mark.parametrize("name", MANY)
def test_four_classes(reference, expected, name):
    answers = expected["yardstick"]["hpc_cv"]
    want = answers["sklearn" if name in answers["disagree_beyond_1e-12"] else "yardstick"][name]
    assert pl.read_csv(reference / "hpc_cv.csv").select(on_four_classes(name)).item() == pytest.approx(want, abs=1e-9)


def test_per_resample(reference, expected):
    answers = expected["yardstick"]["hpc_cv"]["by_resample"]
    table = pl.scan_csv(reference / "hpc_cv.csv").group_by("Resample").agg(map(on_four_classes, answers["Fold01"]))
    rows = table.collect().rows_by_key("Resample", named=True, unique=True)
    assert rows == {fold: pytest.approx(values, abs=1e-9) for fold, values in answers.items()}
