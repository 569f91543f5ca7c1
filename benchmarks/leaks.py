"""How often the leak checks find a planted leak, and how often they cry wolf: `python -m benchmarks.leaks FOLDER`.

FOLDER holds the outside reference data. Each data set is used with its classes and, if it has one, a numeric target.
"""

import sys
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

import polareval as pe

# File, the column of classes, a numeric target, and the columns that are no features.
FILES = [
    ("adult.csv", "income", "age", ["fold"]),
    ("cleveland.data", "column_14", "column_8", []),
    ("hpc_cv.csv", "obs", "VF", ["Resample"]),
    ("two_class_example.csv", "truth", None, []),
    ("watermelon_2.csv", "好瓜", None, ["编号"]),
    ("watermelon_2_alpha.csv", "好瓜", None, ["编号"]),
    ("watermelon_3.csv", "好瓜", "密度", ["编号"]),
    ("weka_breast_cancer.csv", "Class", None, ["fold"]),
    ("weka_diabetes.csv", "class", "mass", ["fold"]),
    ("weka_hypothyroid.csv", "Class", "TT4", ["fold"]),
    ("weka_iris.csv", "class", "petallength", ["fold"]),
    ("weka_labor.csv", "class", "wage-increase-first-year", ["fold"]),
    ("weka_soybean.csv", "class", None, ["fold"]),
    ("weka_vote.csv", "Class", None, ["fold"]),
    ("weka_weather_nominal.csv", "play", None, ["fold"]),
    ("weka_weather_numeric.csv", "play", "temperature", ["fold"]),
]
KINDS = ("classification", "regression")
SMALL = 50


def problems(folder):
    """(name, kind, frame) with the target as `y`."""
    sets = [
        ("penguins", pe.datasets.penguins(), "species", "body_mass_g"),
        ("breast cancer", pe.datasets.breast_cancer(), "diagnosis", "mean_radius"),
    ]
    for file, classes, number, unused in FILES:
        options = {"has_header": file.endswith(".csv"), "null_values": "?", "infer_schema_length": None}
        frame = pl.read_csv(Path(folder) / file, **options).drop(unused)
        if not options["has_header"]:
            frame.columns = [f"column_{i + 1}" for i in range(frame.width)]
        sets.append((file, frame, classes, number))
    for name, frame, *targets in sets:
        for kind, target in zip(KINDS, targets, strict=True):
            if target is not None:
                yield name, kind, frame.drop_nulls(target).rename({target: "y"})


def plants(frame, kind, rng):
    """(what is planted, the check that should find it, the frame with it)."""
    rows, y, row = len(frame), pl.col("y"), pl.int_range(pl.len())
    code, noise = y.rank("dense").cast(pl.Int64), pl.Series(rng.normal(size=rows))
    in_order = frame.sort("y", maintain_order=True)
    yield "a copy of the target", "target_copy", frame.with_columns(leak=y)
    if kind == "classification":
        recoded, noisy, gap = pl.format("code {}", code), code + noise * 0.05, y == y.mode().sort().first()
        if frame["y"].unique_counts().n_unique() > 1:  # equal classes have one weight
            yield "class weights", "target_copy", frame.with_columns(leak=pe.balance.class_weights("y"))
    else:
        recoded, noisy, gap = (y + 1).log(), y + noise * 0.01 * y.std(), y > y.median()
    yield "a recoded copy", "target_copy", frame.with_columns(leak=recoded)
    yield "a copy with noise", "target_copy", frame.with_columns(leak=noisy)
    yield "missing by the target", "target_copy", frame.with_columns(leak=pl.when(~gap).then(noise))
    yield "a row number on sorted rows", "identifier", in_order.with_columns(leak=row)
    yield "a row name on sorted rows", "identifier", in_order.with_columns(leak=pl.format("row{}", row))
    copies = frame[rng.choice(rows, rows * 3 // 10, replace=False)]
    yield "30% of the rows twice", "duplicates", pl.concat([frame, copies])
    if rows > 200:  # an entity needs over 50 values
        names = pl.Series(rng.permutation(rows))
        yield "an entity of 3 rows", "shared_entity", in_order.with_columns(leak=pl.lit(names).gather(row // 3))
    days = ((y.rank() / rows + noise * 0.2) * 1000).cast(pl.Int64)
    yield "drift along a date", "time_ignored", frame.with_columns(leak=date(2020, 1, 1) + pl.duration(days=days))


def alarms(frame, kind):
    return pe.diagnose.leaks(frame, "y", kind=kind).filter(severity="leak")


def noise_frame(rows, kind, rng):
    y = rng.normal(size=rows) if kind == "regression" else rng.integers(2, size=rows)
    columns = {f"flag{i}": rng.integers(2, size=rows) for i in range(10)}
    columns |= {f"x{i}": rng.normal(size=rows) for i in range(10)}
    day = pl.Series(rng.integers(1000, size=rows)).cast(pl.Date)
    return pl.DataFrame({"y": y, "id": np.arange(rows), "shop": rng.integers(60, size=rows), "day": day, **columns})


def main(folder):
    rng, found, false = np.random.default_rng(0), [], []
    for name, kind, frame in problems(folder):
        false.append(("as published", name, kind, alarms(frame, kind)["detail"].to_list()))
        for rows in (10, 20, 40, 60):
            some = frame[rng.permutation(len(frame))[:rows]]
            false.append(("10 to 60 of its rows", name, kind, alarms(some, kind)["detail"].to_list()))
        for plant, check, planted in plants(frame, kind, rng):
            hits = pe.diagnose.leaks(planted, "y", kind=kind).filter(check=check)
            severities = hits.filter(pl.col("column").fill_null("leak") == "leak")["severity"]
            found.append((plant, kind, name, len(frame) < SMALL, "leak" in severities, len(severities) > 0))
    for rows in (10, 15, 30, 60, 300) * 15:
        false += [("noise", "", kind, alarms(noise_frame(rows, kind, rng), kind)["detail"].to_list()) for kind in KINDS]

    table = pl.DataFrame(found, ["plant", "kind", "data", "small", "leak", "reported"], orient="row")
    wolves = pl.DataFrame(false, {"frames": str, "data": str, "kind": str, "details": list[str]}, orient="row")
    counts = [pl.len(), pl.col("leak", "reported").sum()]
    cried = pl.col("details").list.len() > 0
    with pl.Config(tbl_rows=-1, fmt_str_lengths=200, tbl_width_chars=250, tbl_formatting="NOTHING"):
        print(table.filter(~pl.col("small")).group_by("kind", "plant", maintain_order=True).agg(counts))
        print(table.group_by("small").agg(counts))
        print("Not found as a leak:", table.filter(~pl.col("small"), ~pl.col("leak")))
        print(wolves.group_by("frames", maintain_order=True).agg(pl.len(), false_alarms=cried.sum()))
        print(wolves.filter(cried))


if __name__ == "__main__":
    main(sys.argv[1])
