"""`target_copy`: one feature that gives the target away, by its values or by where it is missing."""

import math
from collections.abc import Iterator

import polars as pl

from polareval._core.columns import is_text
from polareval._diagnosis.leak_checks.finding import Finding, evidence_needed, leave_out
from polareval._diagnosis.leak_checks.rows import RunRows

_ACCURACY = 0.99
_FEW_ROWS = 50  # below this, a strong and honest feature is often flawless
_FEW_VALUES = 50
_VALUE, _LABEL, _TRUTH = pl.col("value"), pl.col("label"), pl.col("truth")


def _found(rows: RunRows, feature: str, evidence: str, sure: bool = True) -> Finding:
    name = rows.name(feature)
    detail = f"column {name!r} {evidence}. Unless it is known before the target is, {leave_out(name)}"
    return Finding("target_copy", "leak" if sure else "note", name, detail)


def _beyond_chance(rows: RunRows, choices: float = 0, accuracy: float = 1) -> bool:
    """`choices` is the log of the number of ways in which a feature may be read as the labels."""
    errors = (1 - accuracy) * rows.units * math.log(rows.units)
    return rows.information - choices - errors > evidence_needed(rows.numbers.width)


def _accuracy(cells: pl.DataFrame, key: pl.Expr) -> float:
    """Balanced accuracy, when each key stands for the class that has the largest share of its rows there."""
    counts = cells.lazy().group_by(key.alias("key"), "label").len()
    shares = counts.select("key", share=pl.col("len") / pl.col("len").sum().over("label"))
    found = shares.group_by("key").agg(pl.col("share").max()).select(pl.col("share").sum()).collect().item()
    return float(found / cells["label"].n_unique())


def _same_labels(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    own = rows.features.get_column(feature).gather(cells["row"])
    if rows.truth.dtype.is_numeric() or rows.truth.dtype == pl.Boolean:
        same = cells["value"].eq_missing(cells["truth"].cast(pl.Float64))
    elif is_text(own.dtype):
        same = own.cast(pl.String).eq_missing(cells["truth"].cast(pl.String))
    else:
        return None
    if same.all() and _beyond_chance(rows):
        return _found(rows, feature, f"equals the target on all {len(cells):,} rows checked")
    return None


def _class_weights(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    classes = cells.select("label", "value", "size").unique()
    if len(classes) != rows.classes or classes["value"].has_nulls():
        return None
    rarity = pl.corr("value", 1 / pl.col("size")).fill_nan(0)
    is_weight = classes.select((rarity > 0.9) & (_VALUE > 0).all() & (_VALUE % 1 != 0).any()).item()
    if is_weight and _beyond_chance(rows):
        evidence = "has one value per class, larger for rarer classes, as class weights do (those belong in weight=)"
        return _found(rows, feature, evidence)
    return None


def _missing_by_class(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    missing = _VALUE.is_null()
    sides = cells.with_columns(label=missing.mean().over("label") > 0.5)
    least = sides.select(pl.min_horizontal(_LABEL.mean(), (~_LABEL).mean())).item()
    # Among many small classes, a question that does not apply to some of them is common and honest.
    if least == 0 or (rows.classes > 10 and least < 0.1) or (accuracy := _accuracy(sides, missing)) < _ACCURACY:
        return None
    if (
        rows.units * (sides["label"].unique_counts().entropy() or 0)
        < evidence_needed(rows.numbers.width) + rows.classes
    ):
        return None
    evidence = f"is missing for some classes and present for the others (balanced accuracy {accuracy:.3f})"
    return _found(rows, feature, evidence, rows.units >= _FEW_ROWS or rows.classes == 2)


def _recoded(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    values = cells["value"].n_unique()
    if values > max(_FEW_VALUES if is_text(rows.dtypes[feature]) else 0, rows.classes + 1) or 3 * values > len(cells):
        return None
    accuracy = _accuracy(cells, _VALUE)
    if accuracy < _ACCURACY or not _beyond_chance(rows, values * math.log(rows.classes), accuracy):
        return None
    evidence = f"has {values:,} values, which give the class away (balanced accuracy {accuracy:.3f})"
    return _found(rows, feature, evidence, rows.units >= _FEW_ROWS)


def _separating(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    """A number whose ranges are the classes. An honest cause can do that, so it is a leak only if it looks like labels."""
    known = cells.filter(_VALUE.is_finite())
    if is_text(rows.dtypes[feature]) or len(known) < 0.9 * len(cells) or known["label"].n_unique() < rows.classes:
        return None
    mean, variance = pl.col("mean"), pl.col("variance")
    classes = known.group_by("label").agg(
        mean=_VALUE.mean(),
        variance=_VALUE.var(0),
        low=_VALUE.quantile(0.005),
        high=_VALUE.quantile(0.995),
        rows=pl.len(),
    )
    cuts = classes.sort("mean").select((pl.col("high") + pl.col("low").shift(-1)) / 2).to_series().drop_nulls().sort()
    accuracy = _accuracy(known, pl.lit(cuts.search_sorted(known["value"])))
    if accuracy < _ACCURACY or not _beyond_chance(rows, (rows.classes - 1) * math.log(rows.units), accuracy):
        return None
    explained = (mean.var(0) / (mean.var(0) + variance.mean())).fill_nan(0)
    around_codes = (explained > 0.9) & ((mean - mean.round()).abs() < 0.05).all()
    one_value = ((pl.col("low") == pl.col("high")) & (pl.col("rows") >= 10)).any()
    tight, like_labels = classes.select(tight=explained > 0.98, like=(explained > 0.98) | around_codes | one_value).row(
        0
    )
    evidence = f"separates the classes by itself (balanced accuracy {accuracy:.3f})"
    if like_labels:
        evidence += ", and hardly varies within a class"
    return _found(
        rows, feature, evidence, like_labels and (rows.units >= _FEW_ROWS or (tight and known["value"].n_unique() > 10))
    )


def _same_order(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    known = cells.filter(_VALUE.is_finite())
    if len(known) < max(10, len(cells) / 2) or not _beyond_chance(rows, math.log(2)):
        return None
    linear, ranked = known.select(
        linear=pl.corr("value", "truth").fill_nan(0), ranked=pl.corr("value", "truth", method="spearman").fill_nan(0)
    ).row(0)
    # On few rows, a strong and honest feature often has the target's order, or comes close to its line.
    few = rows.units < _FEW_ROWS
    if abs(linear) >= (0.9999 if rows.units < 200 else 0.999) and abs(ranked) >= 0.8:
        return _found(rows, feature, f"is the target on another scale (correlation {linear:.4f})")
    if abs(ranked) >= 0.9999:
        return _found(rows, feature, f"has the target's order (rank correlation {ranked:.4f})", not few)
    return None


def _missing_by_size(rows: RunRows, feature: str, cells: pl.DataFrame) -> Finding | None:
    gaps = cells["value"].null_count()
    rest = len(cells) - gaps
    if min(gaps, rest) < 5:
        return None
    ranks = cells.select(_TRUTH.rank().filter(_VALUE.is_null()).sum()).item()
    auc = (ranks - gaps * (gaps + 1) / 2) / (gaps * rest)
    information = rows.units * (pl.Series([gaps, rest]).entropy() or 0)
    if max(auc, 1 - auc) < 0.999 or information < 2 * evidence_needed(rows.numbers.width):
        return None
    evidence = f"is missing just where the target is {'high' if auc > 0.5 else 'low'} (AUC {max(auc, 1 - auc):.3f})"
    return _found(rows, feature, evidence, rows.units >= _FEW_ROWS)


def target_copies(rows: RunRows, profile: pl.DataFrame) -> Iterator[Finding]:
    """The profile picks the few features that are worth a closer look."""
    if not _beyond_chance(rows):
        return
    breaks, spread = pl.col("breaks"), pl.col("gap_spread")
    telling = breaks < pl.col("chance_breaks") / 2
    if rows.task.kind == "regression":
        by_values, by_gaps = [_same_order], [_missing_by_size]
        gappy = (spread > 0.02) & (pl.col("partly_missing") <= 1)
    else:
        by_values, by_gaps = [_same_labels, _class_weights, _recoded, _separating], [_missing_by_class]
        telling = (telling & (breaks <= 0.03 * pl.col("present") + 2 * rows.classes)) | pl.col("steady")
        gappy = spread > 0.9
    suspects = profile.select("feature", telling=telling & (pl.col("values") > 1), gappy=gappy)
    for feature, tells, has_gaps in suspects.filter(pl.col("telling") | pl.col("gappy")).rows():
        cells = rows.labelled(feature)
        for test in [*(by_values if tells else []), *(by_gaps if has_gaps else [])]:
            if finding := test(rows, feature, cells):
                yield finding
                break
