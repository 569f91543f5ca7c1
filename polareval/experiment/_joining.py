"""One record from several, and the checks that they rest on the same rows and folds."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from polareval._core.columns import col
from polareval._kinds import PREDICTION_COLUMNS
from polareval._record import FIT, Record
from polareval._splitting import DRAWS
from polareval.errors import InputError

_TESTED = ["repeat", "fold", "row"]


def _same(a: pl.Series, b: pl.Series) -> bool:
    """Whether the values are equal, also as another type of number or of text."""
    if a.dtype == b.dtype:
        return a.equals(b)
    if a.dtype.is_nested() or b.dtype.is_nested():
        return False
    common = pl.Float64 if a.dtype.is_numeric() and b.dtype.is_numeric() else pl.String
    return a.cast(common).equals(b.cast(common))


def _same_groups(a: pl.Series | None, b: pl.Series | None) -> bool:
    if a is None or b is None:
        return a is b
    return a.n_unique() == b.n_unique() == pl.DataFrame({"a": a, "b": b}).n_unique()


def _known(record: Record) -> pl.DataFrame:
    """`row, truth`, the weight and the carried columns, once per row and in order."""
    columns = ["row", *record.problem.known_columns, *(n for n in record.columns if n not in PREDICTION_COLUMNS)]
    parts = [record.predictions] if record.apparent is None else [record.predictions, record.apparent.lazy()]
    return pl.concat(part.select(map(col, columns)) for part in parts).unique("row").sort("row").collect()


def _other_folds(first: Record, other: Record) -> str | None:
    ours, theirs = (record.of_model(record.succeeded[0]) for record in (first, other))
    if first.design != other.design or not all(_same(ours[name], theirs[name]) for name in _TESTED):
        return "other folds"
    trained = [record.fits.filter(model=record.succeeded[0]).sort(FIT)["train_rows"] for record in (first, other)]
    if (trained[0] != trained[1]).any():
        return "folds with other training rows"
    return "another estimator" if first.facts.split.estimator != other.facts.split.estimator else None


def _difference(first: Record, other: Record, ours: pl.DataFrame, theirs: pl.DataFrame) -> str | None:
    """What `other` has that keeps it from joining `first`, and the fix. The frames are what is known of their rows."""
    a, b = first.problem, other.problem
    if first.facts.rows != other.facts.rows:
        return f"other rows: {other.facts.rows:,}, not {first.facts.rows:,}. Run both on the same frame."
    if first.facts.rows_split != other.facts.rows_split:
        return (
            f"other rows in its folds: {other.facts.rows_split:,}, not {first.facts.rows_split:,}. "
            "Use the same final_test, and drop the same rows."
        )
    if not _same_groups(first.groups, other.groups):
        return "other groups. Use the same group."
    shared = ours.select("row", "truth").join(theirs.select("row", other="truth"), on="row")
    if not _same(shared["truth"], shared["other"]) or (a.class_of_row is None) != (b.class_of_row is None):
        return "another truth. Use the same target and kind, on the same rows in the same order."
    if cause := _other_folds(first, other):
        return f"{cause} ({other.facts.split}, against {first.facts.split}). Use the same split, seed and final_test."
    if not _same(ours["row"], theirs["row"]):
        return "other rows in its folds. Use the same final_test, and drop the same rows."
    if a.weighted != b.weighted or (a.weighted and not _same(ours["weight"], theirs["weight"])):
        return "other weights. Use the same weight."
    if sorted(a.fields) != sorted(b.fields):
        return f"other classes: {b.fields}, not {a.fields}. Give the target the same labels and type."
    if a.positive != b.positive:
        return f"another positive class: {b.positive!r}, not {a.positive!r}. Pass the same positive."
    if a.positive is not None and a.threshold != b.threshold:
        return f"another threshold: {b.threshold}, not {a.threshold}. Pass the same threshold."
    return None


def _known_to_any(records: Sequence[Record]) -> pl.DataFrame:
    """What any of the records knows of the rows. Those that disagree are refused."""
    known = _known(records[0])
    for number, record in enumerate(records[1:], 2):
        own = _known(record)
        if cause := _difference(records[0], record, known, own):
            raise InputError(f"run {number} cannot be combined with run 1, because it has {cause}")
        for column in own:
            if column.name not in known:
                known = known.with_columns(column)
            elif not _same(known[column.name], column):
                raise InputError(
                    f"run {number} has other rows than an earlier run: its column {column.name!r} holds other values. "
                    "Run both on the same frame, or rename that column."
                )
    return known


def _stacked(parts: Sequence[pl.LazyFrame], first: Record, known: pl.DataFrame, *more: str) -> pl.DataFrame:
    """The models' outputs in the types of `first`, with the known columns."""
    problem = first.problem
    outputs = [pl.col("prediction").cast(first.predictions.collect_schema()["prediction"])]
    if problem.output == "score":
        outputs.append(pl.col("score"))
    elif problem.output == "proba":
        outputs.append(pl.struct(pl.col("proba").struct[name] for name in problem.fields).alias("proba"))
    rows = pl.concat((part.select(*FIT, "row", *outputs, *more) for part in parts), how="vertical_relaxed")
    lead = [*FIT, "row", "truth", *(output.meta.output_name() for output in outputs)]
    rows = rows.join(known.lazy(), on="row", how="left", maintain_order="left")
    try:
        return rows.select(*lead, *map(col, known.columns[2:]), *more).collect()
    except pl.exceptions.InvalidOperationError:
        raise InputError(
            "a run predicts a label that the first run's target cannot hold. Give the target the same type in all."
        ) from None


def joined(records: Sequence[Record]) -> Record:
    """All the models in one record, which has the first's problem."""
    first, known, facts = records[0], _known_to_any(records), [record.facts for record in records]
    apparent = [record.apparent.lazy() for record in records if record.apparent is not None]
    draws = [DRAWS] if first.facts.split.estimator == "optimism" else []
    features = [name for each in facts for name in each.features or ()]
    all_facts = replace(
        first.facts,
        split=next((each.split for each in facts if each.features is not None), first.facts.split),
        by=list(dict.fromkeys(name for each in facts for name in each.by)),
        renamed={name: column for each in facts for name, column in each.renamed.items()},
        features=list(dict.fromkeys(features)) or first.facts.features,
        learners={name: text for each in facts for name, text in each.learners.items()},
        reverse={name: mirror for each in facts for name, mirror in each.reverse.items()},
        champion=next((each.champion for each in facts if each.champion is not None), None),
        order_by=next((each.order_by for each in facts if each.order_by is not None), None),
        needs_threshold=any(each.needs_threshold for each in facts),
    )
    return replace(
        first,
        predictions=_stacked([record.predictions for record in records], first, known).lazy(),
        fits=pl.concat(record.fits for record in records),
        facts=all_facts,
        beside={},
        apparent=_stacked(apparent, first, known, *draws) if apparent else None,
    )
