"""A record from predictions that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from polareval._core.columns import Column, Columns, Typed, name_of, named, sources, values_of
from polareval._core.frames import Frame, to_eager, typed
from polareval._core.labels import Label, classes_of, implied_positive
from polareval._core.options import listing, suggestion
from polareval._core.rows import Missing, are_probabilities, mirror_of
from polareval._kinds import HALF, Classification, Metrics, Problem, define, metric_columns
from polareval._learning import Kind, Task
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
from polareval._record._rankable import mixes_classes
from polareval._record._record import FITS_SCHEMA, Record
from polareval._splitting import Design, training_mark
from polareval.errors import InputError
from polareval.split import Predefined


@dataclass(frozen=True, eq=False)
class Outside:
    """A record, its warnings, and how it was read. That also serves for more rows like these.

    `truth` gives that column in the record's type. `outputs` give each model's `prediction` and scores, from the
    columns "0", "1", ...
    """

    record: Record
    notes: list[str]
    truth: pl.Expr
    outputs: list[list[pl.Expr]]


def _from_labels(column: pl.Expr, given: pl.Series, labels: pl.Series, problem: Problem) -> list[pl.Expr]:
    """`labels` are the `given` values in the type of truth."""
    assert isinstance(problem, Classification)
    if given.dtype != labels.dtype or not given.equals(labels):
        first = given.is_first_distinct()
        column = column.replace_strict(given.filter(first), labels.filter(first))
    return problem.from_labels(column)


def _mirrors(
    columns: Mapping[str, pl.Series], names: Mapping[str, str], reverse: Sequence[str], task: Task
) -> dict[str, float]:
    """For each model that `reverse` names, by its own name or its column's, what its scores are subtracted from."""
    mirrors: dict[str, float] = {}
    for wanted in [reverse] if isinstance(reverse, str) else reverse:
        models = [wanted] if wanted in columns else [name for name in columns if names[name] == wanted]
        if not models:
            raise InputError(f"reverse names {wanted!r}, which is no model. {suggestion(wanted, columns)}")
        if task.kind == "regression" or not columns[models[0]].dtype.is_numeric():
            raise InputError(f"reverse is for a score of a positive class, which {wanted!r} is not. Leave it out.")
        mirrors |= dict.fromkeys(models, mirror_of(columns[models[0]]))
    return mirrors


def _from_scores(column: Typed, truth: pl.Series, problem: Problem, mirror: float | None) -> list[pl.Expr]:
    if mirror is None:
        return problem.from_scores(column, truth)
    if own := [
        each.name for each in problem.metrics if each.needs == "label" and each.options.get("threshold") is not None
    ]:
        raise InputError(
            f"metric {own[0]!r} has a threshold of its own, which a reversed score would misread. Pass threshold= to the run."
        )
    mirrored = replace(column, expr=mirror - column.float(), dtype=pl.Float64())
    return replace(problem, threshold=mirror - problem.threshold).from_scores(mirrored, truth)


def _unbounded(columns: Mapping[str, pl.Series]) -> str | None:
    """The first model with a plain score outside [0, 1]."""
    numbers = ((name, values) for name, values in columns.items() if values.dtype.is_numeric())
    return next((name for name, values in numbers if not are_probabilities(values)), None)


def _folds(
    frame: pl.DataFrame, task: Task, fold: Column | None, group: Columns
) -> tuple[Design, dict[str, object], pl.Series]:
    """The design, the split as plain data, and each row's fold."""
    if fold is None or values_of(frame, typed(frame, "fold", fold).expr).n_unique() == 1:
        return "single", {"scheme": "predictions"}, pl.zeros(len(frame), pl.Int32, eager=True).alias("fold")
    values = values_of(frame, fold)
    if values.dtype == pl.Boolean:
        raise InputError(
            f"fold column {name_of(fold)!r} is Boolean, so it marks a test set and holds no folds. "
            "Keep the test rows alone, and leave the fold out."
        )
    if mark := training_mark(values):
        raise InputError(
            f"fold column {name_of(fold)!r} holds {mark!r}, which marks rows that were trained on. Their predictions "
            "would flatter a model. Remove those rows; if they are a test fold, give it another name."
        )
    scheme = Predefined(fold, group=group)
    folds = scheme.first_draw(frame, task).to_series().cast(pl.Int32).alias("fold")
    return scheme.design(folds.to_frame()), {"scheme": "predictions", "fold": name_of(fold)}, folds


def read_outside(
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
    reverse: Sequence[str] = (),
    is_sample: bool = False,
) -> Outside:
    """The arguments are those of `from_predictions`. The warnings about a sample of the rows give no counts."""
    models = named(scores, least=1)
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
    mirrors = _mirrors(columns, names, reverse, task)
    # A threshold says that numbers are scores, and so does `reverse`.
    maybe = {
        name: values
        for name, values in columns.items()
        if (threshold is HALF and name not in mirrors) or not values.dtype.is_numeric()
    }
    labelled = [name for name, values in maybe.items() if holds_labels(values, names[name], actual, task)]
    notes += [
        note for name in maybe if name not in labelled for note in score_notes(columns[name], names[name], actual, task)
    ]
    actual, predicted = as_labels(actual, {name: columns[name] for name in labelled}, names, task)
    known = known.with_columns(truth=actual)
    uncut = _unbounded({n: v for n, v in columns.items() if n not in labelled}) if threshold is HALF else None
    ranking = len(labelled) < len(columns)
    widest = max(len(values.struct.fields) if values.dtype == pl.Struct else 0 for values in columns.values())
    unseen = [strangers(labels, actual) for labels in predicted.values()]
    # With a third label among the predictions, two classes need no positive one.
    open_ended = bool(unseen) and positive is None and implied_positive(classes_of(actual, target)) is None
    seen = pl.concat([actual, *unseen]) if open_ended and actual.n_unique() > 1 else actual
    design, split, folds = _folds(frame, task, fold, group)
    mixed = design == "single" or mixes_classes(actual, folds)
    problem = define(
        seen,
        task,
        metrics,
        threshold,
        scored_classes=widest,
        ranking=ranking and mixed,
        labels=uncut is None or kind == "regression" or not mixed,
        known=known,
    )
    if open_ended:
        problem = replace(problem, classes=classes_of(actual, target))
    notes += [
        note
        for name, labels in predicted.items()
        for note in label_notes(name, labels, actual, target, problem.positive, is_sample)
    ]
    if problem.positive is None:
        uncut = None
    for metric in problem.metrics:
        if uncut is not None and problem.reads(metric) == "prediction":
            raise InputError(
                f"the scores of {uncut!r} lie outside [0, 1], so 0.5 is no threshold for metric {metric.name!r}. "
                "Pass threshold=."
            )
    if labelled and ranking and any(metric.needs != "label" for metric in problem.metrics):
        notes.append(
            f"{listing(labelled)} gives labels, not scores, which puts it at a disadvantage in ranking metrics."
        )

    order = (
        None if folds.is_sorted() else folds.to_frame().select(pl.arg_sort_by("fold", maintain_order=True)).to_series()
    )
    # In one piece, which all models share. Columns that are cut up differently would be copied by every query.
    known = known.with_columns(folds).rechunk() if order is None else known.with_columns(folds)[order]
    given = pl.DataFrame({str(i): values for i, values in enumerate(columns.values())})
    outputs = [
        _from_labels(pl.col(str(i)), values, predicted[name], problem)
        if name in labelled
        else _from_scores(Typed(pl.col(str(i)), values.dtype, "score", names[name]), actual, problem, mirrors.get(name))
        for i, (name, values) in enumerate(columns.items())
    ]
    schemas = [given.lazy().select(own).collect_schema() for own in outputs]
    if problem.output == "score" and {own["score"] for own in schemas} not in ({pl.Float32()}, {pl.Int64()}):
        outputs = [[prediction, score.cast(pl.Float64)] for prediction, score in outputs]
    elif len(set(map(str, schemas))) > 1:
        raise InputError("the models' scores have different classes. Give every model a score for the same labels.")
    parts, repeat = [], pl.zeros(len(frame), pl.Int32, eager=True).alias("repeat")
    for name, own in zip(columns, outputs, strict=True):
        lead, table = known.select(pl.lit(name).alias("model"), repeat, "fold", "row", "truth"), given.select(own)
        parts.append(
            lead.hstack([*(table.rechunk() if order is None else table[order]), *known.drop("fold", "row", "truth")])
        )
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
        reverse=mirrors,
        needs_threshold=uncut is not None,
        variance=variance,
    )
    as_truth = pl.col("truth").cast(pl.String) if isinstance(actual.dtype, pl.Enum) else pl.col("truth")
    return Outside(
        Record(problem, design, pl.concat(parts).lazy(), fits, facts, groups),
        notes,
        as_truth.cast(actual.dtype),
        outputs,
    )
