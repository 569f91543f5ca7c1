"""Whether a column of outside predictions holds labels or scores, and its labels in the type of truth."""

from collections.abc import Mapping

import polars as pl

from polareval._core import limits
from polareval._core.columns import is_text, name_of
from polareval._core.labels import Label, classes_of, implied_positive, label_from_text, label_key
from polareval._core.options import listing, quoted
from polareval._learning import Task
from polareval.errors import InputError


def _is_numeric(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype == pl.Boolean


def _is_whole(values: pl.Series) -> bool:
    numbers = values.cast(pl.Float64)
    return bool((numbers.is_finite() & (numbers == numbers.floor())).all())


def _among(values: pl.Series, labels: pl.Series) -> pl.Series:
    """Where numbers are among `labels`, whatever the two types."""
    both_exact = not (values.dtype.is_float() or labels.dtype.is_float())
    dtype = pl.Int128 if both_exact and _is_whole(labels) else pl.Float64
    return values.cast(dtype).is_in(labels.cast(dtype).implode())


def _mostly_labels(values: pl.Series, classes: pl.Series) -> bool:
    """Whether half of the rows, or half of the distinct values, are labels."""
    return any(2 * _among(some, classes).sum() >= len(some) for some in (values, values.unique()))


def holds_labels(values: pl.Series, name: str, truth: pl.Series, task: Task) -> bool:
    """Whether a column is predicted labels. Whole numbers can be scores too; where that changes the result, it asks."""
    if task.kind == "regression" or values.dtype.is_nested():
        return False
    if is_text(values.dtype):
        return True
    if not (_is_numeric(truth) and _is_numeric(values)):
        return values.dtype == truth.dtype
    if not _is_whole(values):
        return False
    classes = classes_of(truth, name_of(task.target))
    if _among(values, classes).all():
        if not (values.dtype.is_float() and set(classes) == {0, 1}):
            return True
        if task.positive == 0:
            raise InputError(
                f"score column {name!r} holds only 0.0 and 1.0, which could be labels or scores for the class 0. "
                "Cast it to integers if they are labels, or pass threshold=."
            )
        return False
    if values.dtype == pl.Boolean:
        return False
    positive = implied_positive(classes) if task.positive is None else task.positive
    if positive is None:  # one number cannot score several classes
        return bool(_among(values, classes).any())
    # Where the higher of two labels is positive, labels read as scores keep their ranking.
    if classes.to_list()[1:] != [positive] and positive in classes.to_list() and _mostly_labels(values, classes):
        raise InputError(f"score column {name!r} could be labels or scores. {_doubt(values, classes)}")
    return False


def _doubt(values: pl.Series, classes: pl.Series) -> str:
    others = values.filter(~_among(values, classes)).unique().sort()
    return (
        f"Besides labels of the truth column it holds {listing(others)}. "
        "If these are labels, cast the column to text (text = [...] in a spec); if they are scores, pass threshold=."
    )


def score_notes(values: pl.Series, name: str, truth: pl.Series, task: Task) -> list[str]:
    """A warning for scores that would be read as labels but for a few values."""
    if task.kind == "regression" or not (values.dtype.is_numeric() and _is_numeric(truth) and _is_whole(values)):
        return []
    classes = classes_of(truth, name_of(task.target))
    if _among(values, classes).all() or not _mostly_labels(values, classes):
        return []
    return [f"score column {name!r} is read as scores. {_doubt(values, classes)}"]


def strangers(labels: pl.Series, truth: pl.Series) -> pl.Series:
    """The predicted labels that no row of truth has."""
    distinct = labels.unique().sort()
    return distinct.filter(~distinct.is_in(truth.unique().implode()))


def as_labels(
    truth: pl.Series, columns: Mapping[str, pl.Series], names: Mapping[str, str], task: Task
) -> tuple[pl.Series, dict[str, pl.Series]]:
    """Truth and each column in one type: that of truth, widened where a predicted label would not fit.

    `columns` holds each model's values, and `names` the name of its column.
    """
    for values in columns.values():
        if isinstance(truth.dtype, pl.Enum):
            labels = pl.concat([truth.dtype.categories, values.unique().cast(pl.String).sort()])
            truth = truth.cast(pl.String).cast(pl.Enum(labels.unique(maintain_order=True)))
        elif truth.dtype.is_integer() and values.dtype.is_numeric():
            truth = truth.cast(pl.Int64) if values.cast(truth.dtype, strict=False).has_nulls() else truth
    return truth, {model: _in_type_of(truth, values, names[model], task) for model, values in columns.items()}


def _in_type_of(truth: pl.Series, values: pl.Series, name: str, task: Task) -> pl.Series:
    classes, distinct = classes_of(truth, name_of(task.target)), values.unique().sort()
    if is_text(values.dtype) and not is_text(truth.dtype):
        spellings = distinct.cast(pl.String)
        limits.CLASSES.check(len(spellings), f"score column {name!r} is text", "Cast it to numbers.")
        parsed = pl.Series([label_from_text(text, truth.dtype) for text in spellings], dtype=truth.dtype)
        labels = values.cast(pl.String).replace_strict(spellings, parsed, return_dtype=truth.dtype)
    else:
        labels = (values.cast(pl.String) if is_text(values.dtype) else values).cast(truth.dtype, strict=False)
    unseen = strangers(labels.drop_nulls(), classes)
    if is_text(truth.dtype):
        misread = label_key(unseen.cast(pl.String)).is_in(label_key(classes.cast(pl.String)).implode()).any()
    else:
        misread = labels.has_nulls() or (unseen.dtype.is_numeric() and not _is_whole(unseen))
    if misread or len(unseen) == labels.n_unique():
        odd = values.filter(~labels.is_in(classes.implode()).fill_null(False)).unique().sort()
        raise InputError(
            f"score column {name!r} holds {listing(odd)}: neither numbers nor labels of the truth column, "
            f"which are {listing(classes)}. Cast it to numbers, or spell the labels alike."
        )
    return labels


def label_notes(
    model: str, labels: pl.Series, truth: pl.Series, target: str, positive: Label | None, is_sample: bool
) -> list[str]:
    """A warning for predicted labels that no row of truth has."""
    unseen = strangers(labels, truth)
    if unseen.is_empty():
        return []
    count = "some" if is_sample else f"{labels.is_in(unseen.implode()).sum():,} of {len(labels):,}"
    effect = "wrong" if positive is None else f"negative, like every label but {quoted(positive)}"
    return [
        f"model {quoted(model)} predicts {listing(unseen)}, which truth column {target!r} never holds, "
        f"on {count} rows. Those predictions count as {effect}."
    ]
