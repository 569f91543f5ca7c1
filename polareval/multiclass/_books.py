"""Code books: a row per class and a column per classifier, holding +1, -1, or 0 for a class that is left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import polars as pl

from polareval._core import limits
from polareval._core.arrays import Floats
from polareval._core.frames import Frame, to_eager
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_whole
from polareval._core.random import Stream
from polareval.errors import InputError
from polareval.multiclass._search import every_column, oppositions, searched

Design = Literal["auto", "exhaustive", "dense", "sparse", "ovo", "ovr"]
DESIGNS = ("auto", "exhaustive", "dense", "sparse", "ovo", "ovr")


@dataclass(frozen=True, eq=False)
class Book:
    classes: pl.Series
    names: list[str]
    code: Floats

    @classmethod
    def of(cls, book: Frame) -> "Book":
        table = to_eager(book)
        if "class" not in table or table.width < 2:
            raise InputError(
                "a code book needs a column 'class' and a column per classifier. See pe.multiclass.codebook."
            )
        classes, code = table["class"], table.drop("class")
        if classes.has_nulls() or classes.n_unique() < len(classes):
            raise InputError("the code book repeats a class or lacks a name for one. Give each class one row.")
        for column in code:
            values = set(column.to_list())
            if not values <= {-1, 0, 1}:
                raise InputError(f"code book column {column.name!r} holds other values than +1, -1 and 0. Use those.")
            if not values >= {-1, 1}:
                raise InputError(
                    f"code book column {column.name!r} needs both a +1 and a -1. A 0 means that the class is left out, "
                    "so a book of 1 and 0 needs -1 for its 0."
                )
        if len(twins := classes.filter(code.is_duplicated())):
            raise InputError(
                f"class {twins[0]!r} shares its code word with another, so it could never win. Add a column."
            )
        return cls(classes, code.columns, code.to_numpy().astype(float))

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.code.astype(np.int64), self.names, orient="row").insert_column(
            0, self.classes.alias("class")
        )


def _length(design: str, count: int, length: int | None) -> int:
    most = 2 ** (count - 1) - 1 if design == "dense" else (3**count - 2 ** (count + 1) + 1) // 2
    least = math.ceil(math.log2(count))
    if length is None:
        return min(most, math.ceil((10 if design == "dense" else 15) * math.log2(count)))
    check_whole("length", length)
    if not least <= length <= most:
        raise InputError(
            f"length={length} cannot be used: a {design} book for {count} classes needs {least} columns to tell them apart, "
            f"and has {most:,} that neither repeat nor mirror another. Pass a length in that range."
        )
    return length


def codebook(
    classes: Iterable[Label] | int, *, design: Design = "auto", length: int | None = None, seed: int = 0
) -> pl.DataFrame:
    """Which classes each binary classifier is to set against which: a code book, with no repeated or mirrored column.

    Arguments:
        classes: Two or more labels, each once, or a count, which stands for the labels 0, 1 and so on.
        design: `"exhaustive"` has every column of +1 and -1. `"dense"` and `"sparse"` (about half zeros) are searched
            for distance between classes. `"auto"` is exhaustive up to 7 classes and dense beyond, or when a length is
            given. `"ovo"` and `"ovr"` are one-vs-one and one-vs-rest.
        length: The number of classifiers of a dense or sparse book. None means 10 and 15 times log2(classes), or as
            many as there are. The other designs have a length of their own.
        seed: Fixes the search for a dense or sparse book.

    Returns:
        A row per class, with `class` and then a column per classifier, `f1`, `f2` and so on. These hold +1, -1, or 0
            for a class that the classifier leaves out.

    Examples:
        >>> import polareval as pe
        >>> pe.multiclass.codebook(["cat", "dog", "fox"], design="ovo").rows()
        [('cat', 1, 1, 0), ('dog', -1, 0, 1), ('fox', 0, -1, -1)]
    """
    check_choice("design", design, DESIGNS)
    labels = (
        classes
        if isinstance(classes, pl.Series)
        else pl.Series(range(classes) if isinstance(classes, int | np.integer) else list(classes))
    )
    count = len(labels)
    if count < 2 or labels.n_unique() < count:
        raise InputError("a code book needs two or more classes. List each label once.")
    limits.CLASSES.check(count, f"the code book has {count:,} classes", "Merge rare classes.")
    if design == "auto":
        design = "exhaustive" if count <= 7 and length is None else "dense"
    if design in ("dense", "sparse"):
        size = _length(design, count, length)
    else:
        size = {"exhaustive": 2 ** (count - 1) - 1, "ovo": math.comb(count, 2), "ovr": count if count > 2 else 1}[
            design
        ]
        if length not in (None, size):
            raise InputError(
                f"the {design} book for {count} classes has {size:,} columns. Leave length out, or use 'dense'."
            )
    limits.FOLDS.check(size, f"the {design} book for {count} classes needs {size:,} classifiers", "Use design='dense'.")
    if design == "ovo":
        code = np.column_stack([np.eye(count)[a] - np.eye(count)[b] for a, b in combinations(range(count), 2)])
    elif design == "ovr":
        code = (2 * np.eye(count) - 1)[:, :size]
    elif design == "exhaustive":
        code = every_column(count, (1, -1)).T
    else:
        code = searched(count, size, design == "sparse", Stream.of(seed, "codebook"))
    return Book(labels, [f"f{i + 1}" for i in range(size)], code).frame()


def min_distance(book: Frame, *, strict: bool = False) -> float:
    """How well a code book keeps classes apart: the least Hamming distance d between two, where a 0 costs 0.5.

    A book without zeros corrects any (d - 1) // 2 wrong classifiers. So does any book by its `strict` distance.

    Arguments:
        book: The column `class`, and a column of +1, -1 and 0 per classifier, as from `codebook`.
        strict: Whether to assume the worst of the classifiers that left the true class out.

    Returns:
        The distance, counted in classifiers.

    Examples:
        >>> import polareval as pe
        >>> pe.multiclass.min_distance(pe.multiclass.codebook(4, design="ovr"))
        2.0
        >>> pe.multiclass.min_distance(pe.multiclass.codebook(4, design="exhaustive"))  # corrects one of its seven
        4.0
    """
    code = Book.of(book).code
    zeros = (code == 0).sum(axis=1)
    distances = (
        oppositions(code) + (zeros[None] - zeros[:, None]) / 2 if strict else (code.shape[1] - code @ code.T) / 2
    )
    return float(distances[~np.eye(len(code), dtype=bool)].min())
