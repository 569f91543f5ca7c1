"""The default tree beside Weka's J48 and scikit-learn, on fixed folds. Run `python -m benchmarks.tree_accuracy FOLDER`."""

import json
import sys
from pathlib import Path

import polars as pl

import polareval as pe


def measure(folder):
    rows = []
    for name, facts in json.loads((folder / "expected.json").read_text(encoding="utf-8"))["trees"]["datasets"].items():
        if "weather" not in name:
            nominal = dict.fromkeys(facts["nominal_columns"], pl.String)
            frame = pl.read_csv(folder / facts["file"], schema_overrides=nominal, infer_schema_length=None)
            models, split = {"tree": pe.tree.DecisionTree()}, pe.split.Predefined("fold")
            results = pe.evaluate(frame, facts["target"], models, split=split, metrics="accuracy")
            row = {"data set": name.removeprefix("weka_")}
            row["accuracy"] = results.predictions.select(pe.metrics.accuracy("truth", "prediction")).item()
            row |= {f"{peer} accuracy": facts[peer]["cv_accuracy"] for peer in ("j48", "sklearn")}
            row["leaves"] = len(results.refit(frame).rules())
            rows.append(row | {f"{peer} leaves": facts[peer]["leaves"] for peer in ("j48", "sklearn")})
    return pl.DataFrame(rows)


if __name__ == "__main__":
    table = measure(Path(sys.argv[1]))
    overall = table.select(
        pl.lit("mean, total").alias("data set"), pl.col("^.*accuracy$").mean(), pl.col("^.*leaves$").sum()
    )
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        float_precision=3,
        tbl_width_chars=-1,
    ):
        print(pl.concat([table, overall]))
