"""A record from a long table of one score per model and item. It has no truth, and `row` numbers the items."""

import math
from collections.abc import Sequence

import polars as pl

from polareval._core.columns import Column, Columns, as_list, col, is_missing, name_of, sources, values_of
from polareval._core.frames import Frame, check_names, free_names, require, to_eager, typed
from polareval._core.options import listing, quoted
from polareval._kinds import PREDICTION_COLUMNS, Items
from polareval._record._facts import Facts, Split
from polareval._record._inputs import group_numbers, slice_names
from polareval._record._record import FITS_SCHEMA, Record
from polareval.errors import InputError


def _present(frame: pl.DataFrame, role: str, column: Column, fix: str = "Fill them in") -> pl.Series:
    given = typed(frame, role, column)
    values = values_of(frame, given.float() if role == "score" else column)
    if count := values.to_frame().select(is_missing(pl.col("values"), values.dtype).sum()).item():
        raise InputError(f"{given} is null or NaN on {count:,} of {len(frame):,} rows. {fix}, or drop those rows.")
    return values


def _scores(frame: pl.DataFrame, score: Column) -> pl.Series:
    values = _present(frame, "score", score, "Give a failed attempt the score that it deserves")
    if values.is_infinite().any():
        raise InputError(f"score column {name_of(score)!r} holds an infinite value, which has no mean. Clip it.")
    return values


def _per_item(
    values: pl.Series, items: pl.DataFrame, first: pl.Series, role: str, column: Column, name: str
) -> pl.Series:
    """A column's one value for each item. `first` is the position of each item's first row."""
    own = values.gather(first)
    if len(odd := values.ne_missing(own.gather(items["row"])).arg_true()):
        item, row = items.row(odd[0])
        raise InputError(
            f"item {quoted(item)} has both {listing([own[row], values[odd[0]]])} in {role} column {name_of(column)!r}, "
            f"but an item belongs to one {'group' if role == 'group' else 'slice'}. If these are different items, "
            f"name them by both columns: item={[name, name_of(column)]}, or --item {name} --item {name_of(column)}."
        )
    return own


def _check_sizes(sizes: Sequence[tuple[str, int]], unit: str) -> None:
    if few := [name for name, size in sizes if size < 2]:
        raise InputError(
            f"the scores of {listing(few)} come from a single {unit}, which shows nothing of their spread. "
            f"Give each model at least 2 {unit}s, or drop it."
        )


def item_record(
    frame: Frame, score: Column, model: Column, item: Columns, group: Columns, by: Columns, higher_is_better: bool
) -> Record:
    if not isinstance(higher_is_better, bool):
        raise InputError(f"higher_is_better={higher_is_better!r} cannot be used. Pass True or False.")
    frame = to_eager(frame, sources(score, model, item, group, by))
    require(frame.columns, score=score, model=model, item=item, group=group, by=by)
    if not (naming := as_list(item)):
        raise InputError("item is empty. Name the column, or the columns, that tell the items apart.")
    for column in naming[len(naming) == 1 :]:
        _present(frame, "item", column)
    item = naming[0] if len(naming) == 1 else pl.struct(map(col, naming)).alias(", ".join(map(name_of, naming)))
    check_names("by", slice_names(by), ())
    if frame.is_empty():
        raise InputError("the frame has no rows. Pass a row for each score of a model on an item.")
    values, models = _scores(frame, score), _present(frame, "model", model)
    if models.dtype.is_nested():
        raise InputError(f"model column {name_of(model)!r} is {models.dtype}. Make it text, as with pl.concat_str.")
    models = models.cast(pl.String)
    names = models.unique(maintain_order=True)
    items = _present(frame, "item", item).to_frame("item")
    numbers = items.unique().sort("item").with_columns(row=pl.int_range(pl.len()))
    items = items.join(numbers, on="item", how="left", maintain_order="left")
    first = items.with_row_index().group_by("row").agg(pl.col("index").min()).sort("row")["index"]

    groups = None
    if parts := [
        _per_item(_present(frame, "group", c), items, first, "group", c, name_of(item)) for c in as_list(group)
    ]:
        table = pl.DataFrame({str(i): part for i, part in enumerate(parts)})
        _check_sizes([(name, table.n_unique()) for name in names], "group")
        groups = group_numbers(table, table.columns)
    carried = {name_of(item): numbers["item"]}
    carried |= {name_of(c): _per_item(values_of(frame, c), items, first, "by", c, name_of(item)) for c in as_list(by)}
    renamed = free_names(list(carried), PREDICTION_COLUMNS)

    cells = (
        pl.DataFrame({"model": models.cast(pl.Enum(names)), "row": items["row"], "score": values})
        .group_by("model", "row")
        .agg(pl.col("score").mean())
        .sort("model", "row")
        .select(
            pl.col("model").cast(pl.String),
            repeat=pl.lit(0, pl.Int32),
            fold=pl.lit(0, pl.Int32),
            row="row",
            score="score",
        )
    )
    unit = pl.col("row") if groups is None else pl.lit(groups.gather(cells["row"]))
    sizes = (
        cells.with_columns(unit=unit)
        .group_by("model", maintain_order=True)
        .agg(pl.col("unit").n_unique(), test_rows=pl.len())
    )
    _check_sizes(sizes.select("model", "unit").rows(), "item" if groups is None else "group")
    fits = sizes.with_columns(repeat=0, fold=0, train_rows=None, seconds=None, params=None, error=None)
    predictions = cells.hstack(
        [own.gather(cells["row"]).alias(renamed.get(name, name)) for name, own in carried.items()]
    )

    # Only scores that are all 0 or 1 say what range a score can have.
    bounds = (0.0, 1.0) if values.is_in([0.0, 1.0]).all() else (-math.inf, math.inf)
    split = {"scheme": "scores", "item": name_of(item)}
    if groups is not None:
        split["group"] = ", ".join(slice_names(group))
    facts = Facts(
        target=name_of(score),
        rows=len(frame),
        rows_split=len(numbers),
        split=Split(split),
        by=slice_names(by),
        renamed=renamed,
    )
    return Record(
        Items.of(name_of(score), higher_is_better, bounds),
        "single",
        predictions.lazy(),
        fits.select(pl.col(name).cast(dtype) for name, dtype in FITS_SCHEMA.items()),
        facts,
        groups,
    )
