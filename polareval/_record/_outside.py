"""A record from predictions that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from polareval._core.classes import Classes
from polareval._core.columns import Column, Columns, Typed, field_at, name_of, sources, values_of
from polareval._core.frames import Frame, checked_select, to_eager, typed
from polareval._core.labels import Label, classes_of, implied_positive, label_from_text
from polareval._core.options import listing
from polareval._core.rows import Missing, Rows, are_probabilities
from polareval._core.task import Kind, Task
from polareval._record._facts import Facts, Split, Variance
from polareval._record._inputs import (
    dropped_notes,
    group_numbers,
    known_columns,
    present_rows,
    renamed_columns,
    slice_names,
)
from polareval._record._predicted_labels import as_labels, holds_labels, label_notes, score_notes, strangers
from polareval._record._problem import HALF, Metrics, Problem, define, metric_columns
from polareval._record._record import FITS_SCHEMA, Record
from polareval.compare import named
from polareval.errors import InputError
from polareval.metrics import binary_score, class_scores, reaches
from polareval.split import Design, Predefined, rows_marked


def _from_labels(labels: pl.Series, problem: Problem) -> pl.DataFrame:
    assert problem.classes is not None
    prediction, table = pl.col("prediction"), labels.to_frame("prediction")
    if problem.positive is not None:
        return table.with_columns(score=(prediction == problem.positive).cast(pl.Float64))
    shares = [(prediction == label).cast(pl.Float64) for label in problem.classes]
    return table.with_columns(Classes(problem.classes, None).proba(shares))


def cut_at_threshold(problem: Problem, reached: pl.Expr, truth: pl.Series) -> pl.Expr:
    """The positive label where `reached`; elsewhere the other label, or the commonest of several."""
    assert problem.classes is not None
    others = [label for label in problem.classes if label != problem.positive]
    negative = (
        others[0] if len(others) == 1 else max(others, key=dict(truth.alias("label").value_counts().rows()).__getitem__)
    )
    dtype = problem.classes.dtype
    return pl.when(reached).then(pl.lit(problem.positive, dtype)).otherwise(pl.lit(negative, dtype)).alias("prediction")


def _from_scores(values: pl.Series, name: str, truth: pl.Series, target: str, problem: Problem) -> pl.DataFrame:
    table = pl.DataFrame({"truth": truth, "score": values})
    columns = {
        role: Typed(pl.col(role), table[role].dtype, role, own) for role, own in (("truth", target), ("score", name))
    }
    rows = Rows(columns, "raise")
    if problem.classes is None:
        return table.select(prediction=rows["score"].float())
    if problem.positive is not None:
        score = binary_score(rows, problem.positive).score
        return table.select(
            cut_at_threshold(problem, reaches(score, pl.lit(problem.threshold)), truth), score=score.number()
        )
    if not values.dtype.is_nested():
        raise InputError(
            f"{rows['score']} is one number per row, but {rows['truth']} holds {listing(problem.classes)}. "
            "Pass positive= with the label that it scores, or a score per class: pe.metrics.proba, or --proba."
        )
    class_scores(rows)
    checked_select(table.lazy(), rows, pl.col("truth")).collect()
    return table.select(_argmax(values, name, problem))


def _argmax(values: pl.Series, column: str, problem: Problem) -> list[pl.Expr]:
    assert problem.classes is not None
    assert isinstance(values.dtype, pl.Struct)
    dtype = problem.classes.dtype
    labels = {label_from_text(name, dtype): i for i, name in enumerate(values.struct.fields)}
    if None in labels:
        name = values.struct.fields[labels[None]]
        raise InputError(f"score column {column!r} has the field {name!r}, which is no {dtype} label. Rename it.")
    classes = Classes(pl.Series(list(labels), dtype=dtype).sort(), None)
    shares = [field_at(pl.col("score"), values.dtype, labels[label]).cast(pl.Float64) for label in classes.labels]
    return [classes.choose(shares), classes.proba(shares)]


def _unbounded(columns: Mapping[str, pl.Series]) -> str | None:
    """The first model with a plain score outside [0, 1]."""
    numbers = ((name, values) for name, values in columns.items() if values.dtype.is_numeric())
    return next((name for name, values in numbers if not are_probabilities(values)), None)


def outside_record(
    frame: Frame,
    truth: Column,
    scores: Column | Sequence[Column] | Mapping[str, Column],
    metrics: Metrics,
    positive: Label | None,
    threshold: float,
    fold: Column | None,
    group: Columns,
    weight: Column | None,
    by: Columns,
    keep: Columns,
    kind: Kind,
    missing: Missing,
    variance: Variance,
) -> tuple[Record, list[str]]:
    models = named(scores, least=1)  # type: ignore[arg-type]
    costs = metric_columns(metrics)
    frame = to_eager(frame, sources(truth, fold, group, weight, by, keep, costs, [column for _, column in models]))
    if len(dict(models)) < len(models):
        raise InputError("two score columns have the same name. Pass a mapping from model names to columns.")
    task = Task(truth, features=(), positive=positive, weight=weight, group=group, kind=kind).resolved(frame)
    groups, given_rows = group_numbers(frame, group), len(frame)
    frame, positions = present_rows(frame, task, [column for _, column in models], missing, costs)
    notes = dropped_notes(given_rows, len(frame))
    known = known_columns(frame, task, by, keep, costs).with_columns(positions)
    actual, target = task.truth(frame), name_of(truth)

    columns = {name: values_of(frame, column) for name, column in models}
    names = {name: name_of(column) for name, column in models}
    # A threshold says that numbers are scores.
    maybe = {name: values for name, values in columns.items() if threshold is HALF or not values.dtype.is_numeric()}
    labelled = [name for name, values in maybe.items() if holds_labels(values, names[name], actual, task)]
    notes += [
        note for name in maybe if name not in labelled for note in score_notes(columns[name], names[name], actual, task)
    ]
    actual, predicted = as_labels(actual, {name: columns[name] for name in labelled}, names, task)
    known = known.with_columns(truth=actual)
    uncut = _unbounded({n: v for n, v in columns.items() if n not in labelled}) if threshold is HALF else None
    ranking = len(labelled) < len(columns)
    many = any(values.dtype == pl.Struct and len(values.struct.fields) > 2 for values in columns.values())
    unseen = [strangers(labels, actual) for labels in predicted.values()]
    # With a third label among the predictions, two classes need no positive one.
    open_ended = bool(unseen) and positive is None and implied_positive(classes_of(actual, target)) is None
    seen = pl.concat([actual, *unseen]) if open_ended and actual.n_unique() > 1 else actual
    problem = define(
        seen, task, metrics, threshold, many=many, ranking=ranking, labels=uncut is None or kind == "regression"
    )
    if open_ended:
        problem = replace(problem, classes=classes_of(actual, target))
    notes += [
        note
        for name, labels in predicted.items()
        for note in label_notes(name, labels, actual, target, problem.positive)
    ]
    if problem.positive is None:
        uncut = None
    for metric in problem.metrics:
        if uncut is not None and problem.reads(metric) == "prediction":
            raise InputError(
                f"the scores of {uncut!r} lie outside [0, 1], so 0.5 is no threshold for metric {metric.name!r}. "
                "Pass threshold=."
            )
    if labelled and ranking:
        notes.append(
            f"{listing(labelled)} gives labels, not scores, which puts it at a disadvantage in ranking metrics."
        )

    design: Design = "single"
    split: dict[str, object] = {"scheme": "predictions"}
    folds = pl.zeros(len(frame), pl.Int32, eager=True).alias("fold")
    if fold is not None and values_of(frame, typed(frame, "fold", fold).expr).n_unique() > 1:
        values = values_of(frame, fold)
        scheme = Predefined(fold, group=group)
        drawn = scheme.first_draw(frame, task)
        folds = drawn.to_series().cast(pl.Int32).alias("fold")
        design, split = scheme.design(folds.to_frame()), {**split, "fold": name_of(fold)}
        if count := rows_marked(values, -1).sum():
            notes.append(
                f"fold column {name_of(fold)!r} is -1 on {count:,} rows, which are scored as a fold. "
                "If -1 marks rows that were only trained on, as in scikit-learn, filter them out first."
            )
    order = (
        None if folds.is_sorted() else folds.to_frame().select(pl.arg_sort_by("fold", maintain_order=True)).to_series()
    )
    # In one piece, which all models share. Columns that are cut up differently would be copied by every query.
    known = known.with_columns(folds).rechunk() if order is None else known.with_columns(folds)[order]
    parts, repeat = [], pl.zeros(len(frame), pl.Int32, eager=True).alias("repeat")
    for name, values in columns.items():
        if name in labelled:
            outputs = _from_labels(predicted[name], problem)
        else:
            outputs = _from_scores(values, names[name], actual, target, problem)
        lead = known.select(pl.lit(name).alias("model"), repeat, "fold", "row", "truth")
        parts.append(
            lead.hstack(
                [*(outputs.rechunk() if order is None else outputs[order]), *known.drop("fold", "row", "truth")]
            )
        )
    if problem.output == "score" and {part["score"].dtype for part in parts} not in ({pl.Float32()}, {pl.Int64()}):
        parts = [part.cast({"score": pl.Float64}) for part in parts]
    if len({str(part.schema) for part in parts}) > 1:
        raise InputError("the models' scores have different classes. Give every model a score for the same labels.")
    sizes = known.group_by("fold", maintain_order=True).len("test_rows")
    trained = None if design == "single" else len(frame) - pl.col("test_rows")
    fits = (
        pl.DataFrame({"model": list(columns)})
        .join(sizes, how="cross", maintain_order="left_right")
        .with_columns(repeat=0, train_rows=trained, seconds=None, params=None, error=None)
        .select(pl.col(name).cast(dtype) for name, dtype in FITS_SCHEMA.items())
    )
    facts = Facts(
        target=target,
        rows=given_rows,
        rows_split=len(frame),
        split=Split(split),
        by=slice_names(by),
        renamed=renamed_columns(task, by, keep),
        needs_threshold=uncut is not None,
        variance=variance,
    )
    return Record(problem, design, pl.concat(parts).lazy(), fits, facts, groups), notes
