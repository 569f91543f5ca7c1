"""From the classifiers' outputs to a ranking of the classes."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.frames import Frame, checked_select, to_polars, typed
from polareval._core.options import check_choice
from polareval._core.rows import Rows
from polareval.multiclass._books import Book

Distance = Literal["hamming", "euclidean"]
_CELLS = 300_000  # rows x (classes + classifiers), ranked at once
_OUTPUTS, _OWN, _PLACE = pl.col("outputs"), pl.col("own"), pl.col("place")
_DISTANCE, _CONFIDENCE = pl.col("distance"), pl.col("confidence")


def _products(values: pl.Expr, code: NDArray[Any]) -> pl.Expr:
    """Each row's dot product with each code word, row after row. No row is copied, as a join with the book would."""
    words = pl.Series(code)
    return pl.concat_arr([values.arr.dot(words[i : i + 1]) for i in range(len(code))]).explode()


def _whole(values: pl.Expr, dtype: type[pl.DataType]) -> pl.Expr:
    """A cast that keeps the low bits, and so has no range to check."""
    return values.cast(dtype, wrap_numerical=True)


def _hamming_order(length: int) -> pl.Expr:
    """The pairs in the order of row, falling agreement of signs (`own`) and falling confidence.

    These and the pair's number fit one whole number, which sorts three times as fast as several columns.
    """
    major = _whole(_PLACE, pl.Int32) * (2 * length + 1) - _OWN
    # Floats above 0 are in the order of their bits.
    minor = _CONFIDENCE.abs().round(12).reinterpret(dtype=pl.Int64) * _whole(_CONFIDENCE.sign(), pl.Int64)
    key = _whole(major, pl.Int128) * 2**96 - _whole(minor, pl.Int128) * 2**32 + pl.int_range(pl.len(), dtype=pl.Int128)
    return _whole(key.sort(), pl.UInt32)


def _ranker(book: Book, distance: Distance, most: int) -> Callable[[pl.Series, Floats], pl.DataFrame]:
    """A function from rows' numbers and outputs, at `most` so many, to `row, class, distance, rank`."""
    count, length = len(book.classes), len(book.names)
    words = pl.DataFrame({"class": book.classes, "size": (book.code**2).sum(axis=1)})
    words = words.with_columns(number=pl.int_range(1, count + 1, dtype=pl.Int32))
    places = pl.select(place=pl.int_range(most, dtype=pl.UInt32))
    pairs = places.join(words, how="cross", maintain_order="left_right").rechunk()
    if distance == "hamming":
        own = _OUTPUTS.arr.eval(_whole(pl.element().sign(), pl.Int32))
        per_pair = _products(_OWN, book.code.astype(np.int32))
        apart, order = (length - _OWN) * 0.5, _hamming_order(length)
    else:
        own, per_pair = _OUTPUTS.arr.dot(_OUTPUTS), _OWN.repeat_by(count).explode()
        apart = (_OWN - 2 * _CONFIDENCE + pl.col("size")).clip(0).sqrt()
        order = pl.arg_sort_by(_PLACE, _DISTANCE.round(12), -_CONFIDENCE.round(12), maintain_order=True)
    confidence = _products(_OUTPUTS, book.code)

    def ranked(row: pl.Series, outputs: Floats) -> pl.DataFrame:
        cells = pairs.head(len(outputs) * count)
        found = (
            pl.LazyFrame({"outputs": outputs})
            .with_columns(own=own)
            .select(cells["place"], cells["size"], own=per_pair, confidence=confidence)
            .with_columns(distance=apart)
            .select("distance", order=order)
            .collect(engine="in-memory")
        )
        # Rows stay together and in order, so a place in the sorted frame is a place within the row's group.
        rank = cells["number"].clone().scatter(found["order"], cells["number"]).alias("rank")
        return pl.DataFrame([row.gather(cells["place"]), cells["class"], found["distance"], rank])

    return ranked


def decode(outputs: Frame, book: Frame, *, distance: Distance = "hamming") -> Any:
    """Which class's code word lies nearest to each row of the classifiers' outputs.

    A tie goes to the larger summed confidence, and then to the class that comes first in the book.

    Arguments:
        outputs: Signed confidences, in the book's classifier columns. A positive one speaks for the classes with +1.
        book: The column `class`, and a column of +1, -1 and 0 per classifier, as from `codebook`.
        distance: `"hamming"` counts the signs that disagree, where a 0 costs 0.5. `"euclidean"` measures from the
            confidences themselves to the code word.

    Returns:
        `row, class, distance, rank` for each row and each class, where rank 1 is the winner. A LazyFrame stays lazy.

    Examples:
        >>> import polareval as pe
        >>> book = pe.multiclass.codebook(["cat", "dog", "fox"], design="ovr")
        >>> outputs = pl.DataFrame({"f1": [-0.6], "f2": [0.8], "f3": [-0.1]})
        >>> pe.multiclass.decode(outputs, book).rows()
        [(0, 'cat', 2.0, 3), (0, 'dog', 0.0, 1), (0, 'fox', 2.0, 2)]
    """
    check_choice("distance", distance, ("hamming", "euclidean"))
    query, words = to_polars(outputs).lazy(), Book.of(book)
    rows = Rows({str(i): typed(query, "classifier", name) for i, name in enumerate(words.names)}, "raise")
    for column in rows.columns.values():
        rows.refuse(column.float().is_infinite(), f"{column} holds an infinite value. Clip the confidences.")
    numbered = query.with_row_index("__row")
    values = [column.float().alias(name) for name, column in rows.columns.items()]
    step = max(1, _CELLS // sum(words.code.shape))

    def in_slices(batch: pl.DataFrame) -> pl.DataFrame:
        ranked = _ranker(words, distance, min(step, len(batch)))
        slices = batch.iter_slices(step) if len(batch) else [batch]
        return pl.concat(ranked(part["row"], part.drop("row").to_numpy(order="c")) for part in slices)

    checked = checked_select(numbered, rows, *values, row=pl.col("__row").cast(pl.Int64))
    schema = pl.Schema({"row": pl.Int64(), "class": words.classes.dtype, "distance": pl.Float64(), "rank": pl.Int32()})
    decoded = checked.map_batches(in_slices, schema=schema, streamable=True)
    return decoded if isinstance(outputs, pl.LazyFrame) else decoded.collect(engine="streaming")
