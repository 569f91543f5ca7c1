"""The default tree beside Weka's J48 and scikit-learn, and what smoothing does, on fixed folds.

Run `python -m benchmarks.tree_accuracy FOLDER`, or add `smoothing` for that table.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl

import polareval as pe

SMOOTHINGS = (0, 1, 2, 5, 10, 20, 50)


def data_sets(folder):
    for name, facts in json.loads((folder / "expected.json").read_text(encoding="utf-8"))["trees"]["datasets"].items():
        if "weather" not in name:
            nominal = dict.fromkeys(facts["nominal_columns"], pl.String)
            frame = pl.read_csv(folder / facts["file"], schema_overrides=nominal, infer_schema_length=None)
            yield name.removeprefix("weka_"), facts, frame


def measure(folder):
    rows = []
    for name, facts, frame in data_sets(folder):
        models, split = {"tree": pe.tree.DecisionTree()}, pe.split.Predefined("fold")
        results = pe.evaluate(frame, facts["target"], models, split=split, metrics="accuracy")
        row = {"data set": name}
        row["accuracy"] = results.predictions.select(pe.metrics.accuracy("truth", "prediction")).item()
        row |= {f"{peer} accuracy": facts[peer]["cv_accuracy"] for peer in ("j48", "sklearn")}
        row["leaves"] = len(results.refit(frame).rules())
        rows.append(row | {f"{peer} leaves": facts[peer]["leaves"] for peer in ("j48", "sklearn")})
    return pl.DataFrame(rows)


def measure_smoothing(folder, pruning):
    """Scores of the pooled held-out predictions. Smoothing leaves the splits alone, so each tree is grown once."""
    from sklearn.metrics import log_loss, roc_auc_score

    rows = []
    for name, facts, frame in data_sets(folder):
        target, learner = facts["target"], pe.tree.DecisionTree(pruning=pruning)
        frame = frame.cast({target: pl.String})
        labels, tests = sorted(frame[target].unique()), frame.partition_by("fold")
        trees = [learner.fit(frame.filter(pl.col("fold") != test["fold"][0]).drop("fold"), target) for test in tests]
        truth = pl.concat(tests)[target]
        for m in SMOOTHINGS:
            scored = [replace(tree, smoothing=m).predict(test) for tree, test in zip(trees, tests, strict=True)]
            shares = pl.concat([s["proba"].struct.unnest() for s in scored], how="diagonal").select(labels).fill_null(0)
            aucs = [roc_auc_score(truth == label, shares[label]) * (truth == label).mean() for label in labels]
            row = {"data set": name, "smoothing": m, "AUC": sum(aucs)}
            row["log loss"] = log_loss(truth.to_numpy(), shares.to_numpy(), labels=labels)
            rows.append(row | {"accuracy": (pl.concat(s["prediction"] for s in scored) == truth).mean()})
    return pl.DataFrame(rows)


def smoothing_table(folder, pruning="pessimistic"):
    table = measure_smoothing(folder, pruning).unpivot(index=["data set", "smoothing"], variable_name="score")
    table = table.pivot("smoothing", index=["score", "data set"], values="value")
    means = table.drop("data set").group_by("score", maintain_order=True).mean()
    return pl.concat([table, means], how="diagonal").with_columns(pl.col("data set").fill_null("mean"))


def accuracy_table(folder):
    table = measure(folder)
    overall = table.select(
        pl.lit("mean, total").alias("data set"), pl.col("^.*accuracy$").mean(), pl.col("^.*leaves$").sum()
    )
    return pl.concat([table, overall])


if __name__ == "__main__":
    make = smoothing_table if sys.argv[2:] == ["smoothing"] else accuracy_table
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        float_precision=3,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
    ):
        print(make(Path(sys.argv[1])))
