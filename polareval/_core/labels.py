"""Class labels: their order, their text, and which one is positive."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from polareval._core import limits
from polareval._core.columns import Typed, is_text
from polareval._core.guards import VALUES, Check
from polareval._core.options import is_number, listing
from polareval.errors import InputError

Label = Any


def plain(label: Label) -> Label:
    if hasattr(label, "closed_left"):  # a pandas Interval, whose column has become text
        return str(label)
    return label.item() if isinstance(label, np.generic) else label


def label_text(label: Label) -> str:
    """The name of a label's field in a `proba` struct: what Polars gives when it casts the label to text."""
    if type(label) in (int, bool):
        return str(label).lower()
    return label if isinstance(label, str) else str(pl.Series([plain(label)]).cast(pl.String).item())


def label_from_text(text: str, dtype: pl.DataType) -> Label | None:
    """The label of type `dtype` that `text` spells, or None."""
    if is_text(dtype):
        return text if not isinstance(dtype, pl.Enum) or text in dtype.categories else None
    if dtype == pl.Boolean:
        return {"true": True, "false": False, "1": True, "0": False}.get(text.lower())
    spelling = pl.Series([text.removesuffix(".0") if dtype.is_integer() else text])
    if dtype.is_temporal():
        return spelling.str.strptime(dtype, strict=False).item()  # type: ignore[arg-type]
    return spelling.cast(dtype, strict=False).item()


def sortable(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Values whose sorted order is the class order: an Enum's own, else that of the labels."""
    return values.cast(pl.String) if isinstance(dtype, pl.Categorical) else values


def classes_of(labels: pl.Series, name: str, expected: int = 0) -> pl.Series:
    """The labels that occur, in class order. More than are `expected` may be a quantity. `name` is the column's, for errors."""
    column = f"target column {name!r}"
    if labels.dtype.is_nested() or labels.dtype in (pl.Object, pl.Duration, pl.Binary):
        raise InputError(f"{column} is {labels.dtype}, which cannot hold classes. Cast it.")
    fix = "If it is a continuous target, pass kind='regression'."
    if labels.dtype.is_float() and len(fractions := labels.filter(labels != labels.floor())):
        raise InputError(
            f"{column} holds {fractions[0]!r}, which is not a class label. "
            f"{fix} If these are classes, cast them to text."
        )
    if labels.dtype.is_integer() and labels.min() == 0 and labels.max() == 1:  # far cheaper than hashing every row
        return pl.Series(labels.name, [0, 1], labels.dtype)
    classes = labels.drop_nulls().unique()
    if len(classes) > expected:
        limits.CLASSES.check(len(classes), f"{column} has {len(classes):,} classes", fix)
    return classes.sort()


def equals(column: Typed, label: Label) -> pl.Expr:
    """Where `column` holds `label`. A label that the column's type cannot hold is an error, not 'nowhere'."""
    label, dtype = plain(label), column.dtype
    if dtype == pl.Null:
        return column.expr.cast(pl.Boolean)
    if isinstance(dtype, pl.Enum) and not (isinstance(label, str) and label in dtype.categories):
        raise InputError(f"positive={label!r} is not a label of {column}. Choose from {listing(dtype.categories)}.")
    if dtype == pl.Boolean:
        if label in (0, 1):
            return column.expr if label else ~column.expr
    elif dtype.is_numeric():
        if isinstance(label, bool | Decimal) or (is_number(label) and math.isfinite(label)):
            return column.expr == (int(label) if label == int(label) else label)
    elif is_text(dtype) == isinstance(label, str):
        return column.expr == label
    raise InputError(f"positive={label!r} cannot be a label of {column}, which is {dtype}. Pass one of its labels.")


def is_positive(column: Typed, positive: Label | None) -> tuple[pl.Expr, list[Check]]:
    """Where `column` holds the positive class, and the row checks without which that would be a guess."""
    if positive is not None:
        return equals(column, positive), []
    if column.dtype in (pl.Boolean, pl.Null):
        return column.expr.cast(pl.Boolean), []
    message = (
        f"{column} holds {VALUES}, so the positive class is unknown. Pass positive= with the label that is "
        "positive; precision, recall and f_score take average= instead when there are more than two classes."
    )
    if column.dtype.is_numeric():
        return column.expr == 1, [Check((column.expr != 0) & (column.expr != 1), message, (column.expr,))]
    text = column.expr.cast(pl.String)
    return column.expr.is_null(), [Check(column.expr.is_not_null(), message, (text, text))]


def implied_positive(classes: pl.Series) -> Label | None:
    """True for Boolean classes, 1 in their own type for 0/1 classes, else None."""
    if classes.dtype == pl.Boolean:
        return True
    if classes.dtype.is_numeric() and set(classes) <= {0, 1}:
        return pl.Series([1]).cast(classes.dtype, strict=False).item()
    return None


def find_positive(classes: pl.Series, positive: Label, name: str) -> Label:
    """The class that `positive` names, in the classes' own type."""
    labels = classes.to_list()
    if plain(positive) not in labels:
        raise InputError(f"no row of column {name!r} has positive={positive!r}. Its labels are {listing(labels, 20)}.")
    return labels[labels.index(plain(positive))]


def unknown_positive(classes: pl.Series, name: str) -> InputError:
    options = " or ".join(f"positive={label!r}" for label in classes[:4])
    return InputError(
        f"truth column {name!r} holds {listing(classes)}, so the positive class is unknown. Pass {options}."
    )


def label_key(labels: pl.Series) -> pl.Series:
    """What text labels share when they differ only in letter case or spaces."""
    return labels.str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars().str.to_lowercase()
