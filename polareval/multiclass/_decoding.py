"""From the classifiers' outputs to a ranking of the classes."""

from typing import Any, Literal

import polars as pl

from polareval._core.frames import Frame, checked_select, to_polars, typed
from polareval._core.options import check_choice
from polareval._core.rows import Rows
from polareval.multiclass._books import Book

Distance = Literal["hamming", "euclidean"]
_CELLS = 2_000_000  # rows x classes x classifiers, joined at once


def ranked(outputs: pl.DataFrame, book: Book, distance: Distance) -> pl.DataFrame:
    """`row, class, distance, rank` from `row` and the array `outputs`: each row joined with each code word, then ranked."""
    words = pl.LazyFrame({"class": book.classes, "word": book.code, "size": (book.code**2).sum(axis=1)})
    given, word = pl.col("outputs"), pl.col("word")
    confidence = given.arr.dot(word)
    if distance == "hamming":
        own = given.arr.eval(pl.element().sign())
        apart = (len(book.names) - pl.col("own").arr.dot(word)) / 2
    else:
        own = given.arr.dot(given)
        apart = (pl.col("own") - 2 * confidence + pl.col("size")).clip(0).sqrt()
    # Rows stay together and in order, so a place in the sorted frame is a place within the row's group.
    order = pl.arg_sort_by("row", pl.col("distance").round(12), -pl.col("confidence").round(12), maintain_order=True)
    return (
        outputs.lazy()
        .with_columns(own=own)
        .join(words, how="cross", maintain_order="left_right")
        .select("row", "class", distance=apart, confidence=confidence)
        .select("row", "class", "distance", rank=(order.arg_sort() % len(book.classes) + 1).cast(pl.Int32))
        .collect(engine="in-memory")
    )


def decode(outputs: Frame, book: Frame, *, distance: Distance = "hamming") -> Any:
    """`row, class, distance, rank` for each row of signed confidences and each class; rank 1 is the winner.

    `outputs` has the book's classifier columns. In Hamming distance a 0 costs 0.5. A tie goes to the larger summed
    confidence, and then to the class that comes first in the book.
    """
    check_choice("distance", distance, ("hamming", "euclidean"))
    query, words = to_polars(outputs).lazy(), Book.of(book)
    rows = Rows({str(i): typed(query, "classifier", name) for i, name in enumerate(words.names)}, "raise")
    for column in rows.columns.values():
        rows.refuse(column.float().is_infinite(), f"{column} holds an infinite value. Clip the confidences.")
    numbered = query.with_row_index("__row")
    values = [column.float().alias(name) for name, column in rows.columns.items()]
    step = max(1, _CELLS // words.code.size)

    def in_slices(batch: pl.DataFrame) -> pl.DataFrame:
        slices = batch.iter_slices(step) if len(batch) else [batch]
        packed = (part.select("row", outputs=pl.concat_arr(list(rows.columns))) for part in slices)
        return pl.concat(ranked(part, words, distance) for part in packed)

    checked = checked_select(numbered, rows, *values, row=pl.col("__row").cast(pl.Int64))
    schema = pl.Schema({"row": pl.Int64(), "class": words.classes.dtype, "distance": pl.Float64(), "rank": pl.Int32()})
    decoded = checked.map_batches(in_slices, schema=schema, streamable=True)
    return decoded if isinstance(outputs, pl.LazyFrame) else decoded.collect(engine="streaming")
