"""Scores for many classes: a struct with a field per class, named by the label as text."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from polareval._core.columns import Column, Typed, col, field_at, is_text
from polareval._core.guards import VALUES
from polareval._core.labels import Label, equals, label_from_text, label_text
from polareval._core.options import listing
from polareval._core.rows import Rows
from polareval.errors import InputError

_ROUNDING = 0.005  # what each probability may be off by when a file keeps two decimals


def proba(columns: Mapping[Label, Column]) -> pl.Expr:
    """A struct of scores, from a column per label: the form in which metrics take scores for many classes.

    Arguments:
        columns: From each label to the column of its scores, as a name or an expression.

    Returns:
        The struct column `proba`, with a field per label. A field's name is its label as text, such as `"1"` or
            `"true"`.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"p_cat": [0.75], "p_dog": [0.25]})
        >>> frame.select(pe.metrics.proba({"cat": "p_cat", "dog": "p_dog"})).item()
        {'cat': 0.75, 'dog': 0.25}
    """
    if not isinstance(columns, Mapping) or not columns:
        raise InputError("proba takes a mapping from each label to its column, such as {'cat': 'p_cat', ...}.")
    return pl.struct(col(column).alias(label_text(label)) for label, column in columns.items()).alias("proba")


@dataclass(frozen=True, eq=False)
class ClassScore:
    actual: pl.Expr
    score: Typed


def has_classes(rows: Rows, positive: Label | None) -> bool:
    """Whether the score is a struct of which no one field is singled out."""
    return isinstance(rows["score"].dtype, pl.Struct) and positive is None


def _fields(rows: Rows) -> list[tuple[Label | None, Typed]]:
    """Each field with its label, which is None where the type of truth cannot hold it."""
    score = rows["score"]
    assert isinstance(score.dtype, pl.Struct)
    return [
        (
            label_from_text(name, rows["truth"].dtype),
            Typed(field_at(score.expr, score.dtype, i), dtype, "score", f"{score.name}.{name}"),
        )
        for i, (name, dtype) in enumerate(pl.Schema(score.dtype.to_schema()).items())
    ]


def binary_score(rows: Rows, positive: Label | None) -> ClassScore:
    """The positive class against the rest. Of a struct, the positive class's field is the score."""
    actual = rows.is_positive("truth", positive)
    if not isinstance(rows["score"].dtype, pl.Struct):
        return ClassScore(actual, rows["score"])
    for label, field in _fields(rows):
        if label == (1 if positive is None else positive):
            return ClassScore(actual, field)
    raise InputError(f"{rows['score']} has no field for positive={positive!r}. Pass a label that names a field.")


def class_scores(rows: Rows) -> list[ClassScore]:
    """Each class against the rest, in class order."""
    truth, score = rows["truth"], rows["score"]
    if not isinstance(score.dtype, pl.Struct):
        raise InputError(
            f"{score} is {score.dtype}, but scores for many classes are a struct with a field per class. "
            "Build it with pe.metrics.proba({label: column, ...})."
        )
    order = truth.dtype.categories.to_list().index if isinstance(truth.dtype, pl.Enum) else lambda label: label
    fields = _fields(rows)
    known = sorted((pair for pair in fields if pair[0] is not None), key=lambda pair: order(pair[0]))
    classes = [ClassScore(equals(truth, label), field) for label, field in known]
    nowhere = truth.expr.is_null() & truth.expr.is_not_null()
    classes += [ClassScore(nowhere, field) for label, field in fields if label is None]
    names = listing(score.dtype.to_schema(), 20)
    rows.refuse(
        ~pl.any_horizontal(each.actual for each in classes),
        f"{truth} holds {VALUES}, for which {score} has no field. Its fields are {names}; add one for every label.",
        truth.expr.cast(pl.String),
    )
    return classes


def own_score(classes: list[ClassScore]) -> pl.Expr:
    """Each row's score for its true class."""
    return pl.coalesce(pl.when(each.actual).then(each.score.float()) for each in classes)


def top_class(rows: Rows, classes: list[ClassScore]) -> ClassScore:
    """Each row's highest score, and whether its class is the true one. A tie goes to the earlier class."""
    scores = pl.concat_arr(each.score.expr for each in classes)
    actual = pl.concat_arr(each.actual for each in classes).arr.get(scores.arr.arg_max(), null_on_oob=True)
    return ClassScore(actual, Typed(scores.arr.max(), classes[0].score.dtype, "score", rows["score"].name))


def probability_to_check(rows: Rows, positive: Label | None) -> ClassScore:
    """What calibration is about: the positive class or, among more than two without one, the most probable."""
    dtype = rows["score"].dtype
    if positive is None and isinstance(dtype, pl.Struct) and (len(dtype.fields) > 2 or is_text(rows["truth"].dtype)):
        return top_class(rows, distributions(rows))
    return binary_score(rows, positive)


def distributions(rows: Rows) -> list[ClassScore]:
    """`class_scores` that must add up to 1."""
    classes = class_scores(rows)
    mass = pl.sum_horizontal(rows.probability(each.score) for each in classes)
    message = f"the probabilities of a row of {rows['score']} add up to {VALUES}. Divide them by their sum."
    rows.refuse((mass - 1).abs() > min(_ROUNDING * len(classes), 0.2) + 1e-9, message, mass)
    return classes
