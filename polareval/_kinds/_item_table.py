"""Reading a long table of one score per model and item. In the predictions, `row` numbers the items."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns, as_list, col, is_missing, name_of, sources, values_of
from polareval._core.frames import Frame, check_names, free_names, require, to_eager, typed
from polareval._core.options import check_choice, listing, quoted
from polareval._core.rows import Missing, check_missing
from polareval._inference import linked_sets
from polareval._kinds._items import TRUSTED, Items
from polareval._kinds._problem import PREDICTION_COLUMNS, Reading
from polareval.errors import InputError
from polareval.split import leave_one_out

_PASS = re.compile(r"pass([@^])([1-9]\d*)")


def present(frame: pl.DataFrame, role: str, column: Column, fix: str = "Fill them in") -> pl.Series:
    given = typed(frame, role, column)
    values = values_of(frame, given.float() if role == "score" else column)
    if count := values.to_frame().select(is_missing(pl.col("values"), values.dtype).sum()).item():
        raise InputError(f"{given} is null or NaN on {count:,} of {len(frame):,} rows. {fix}, or drop those rows.")
    return values


def _scores(frame: pl.DataFrame, score: Column) -> pl.Series:
    values = present(frame, "score", score, "Give a failed attempt the score that it deserves, pass missing='drop'")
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
            f"but an item has one {'slice' if role == 'by' else role}. If these are different items, "
            f"name them by both columns: item={[name, name_of(column)]}, or --item {name} --item {name_of(column)}."
        )
    return own


def _check_sizes(sizes: Sequence[tuple[str, int]], unit: str) -> None:
    if few := [name for name, size in sizes if size < 2]:
        raise InputError(
            f"the scores of {listing(few)} come from a single {unit}, which shows nothing of their spread. "
            f"Give each model at least 2 {unit}s, or drop it."
        )


def _refuse_repeats(frame: pl.DataFrame, cells: pl.DataFrame, items: pl.DataFrame, taken: Sequence[str]) -> None:
    """`cells` has each row's `model` and item number."""
    again = cells.select("model", "row").is_duplicated()
    if not again.any():
        return
    keys, rows = cells.filter(again).select(__model="model", __row="row"), frame.filter(again)
    usable = [
        name
        for name, dtype in rows.schema.items()
        if name not in taken and not dtype.is_nested() and dtype != pl.Object
    ]
    counts = {name: keys.with_columns(value=rows[name]).n_unique() for name in usable}
    telling = sorted(
        (name for name in usable if counts[name] > keys.n_unique()),
        key=lambda name: (-counts[name], rows[name].n_unique()),
    )
    place = again.arg_max() or 0
    cause = (
        f"{listing(telling, 5)} tells them apart"
        if len(telling) == 1
        else f"the columns {listing(telling, 5)} tell them apart"
        if telling
        else "no other column tells them apart"
    )
    raise InputError(
        f"model {quoted(cells['model'][place])} has several rows for item {quoted(items['item'][place])}, and {cause}. "
        "If they are different items, name that column in task= or item=. If they are different measures, keep one. "
        "If they are repeated samples, pass repeats='mean', or one such as pass@5."
    )


def _per_cell(cells: pl.DataFrame, repeats: str | None) -> pl.DataFrame:
    """One score per model and item. pass@k and pass^k are the unbiased estimators (Chen et al., 2021)."""
    rule = _PASS.fullmatch(str(repeats))
    if rule is None and repeats not in (None, "mean"):
        raise InputError(f"repeats={repeats!r} is not known. Pass 'mean', or one such as 'pass@5' or 'pass^5'.")
    table = cells.group_by("model", "row").agg(pl.all().mean(), samples=pl.len().cast(pl.Int64)).sort("model", "row")
    if rule is None:
        return table.drop("samples")
    k, samples = int(rule[2]), pl.col("samples")
    if not cells["score"].is_in([0.0, 1.0]).all() or TRUSTED in cells:
        raise InputError(
            f"{repeats} needs scores that are right or wrong, as 1 or 0, and no judge. Pass repeats='mean'."
        )
    if len(few := table.filter(samples < k)):
        raise InputError(
            f"{repeats} needs {k} samples of each item, but model {quoted(few['model'][0])} has only {few['samples'][0]} of one. "
            "Lower k, or drop such items."
        )
    right = (pl.col("score") * samples).round()
    wanted = samples - right if rule[1] == "@" else right
    all_alike = pl.sum_horizontal(((wanted - i).clip(0) / (samples - i)).log() for i in range(k)).exp()
    return table.select("model", "row", score=1 - all_alike if rule[1] == "@" else all_alike)


def _unlinked(cells: pl.DataFrame, names: pl.Series, tasks: pl.Series | None) -> list[str]:
    """Refuses models that share no item with the rest, and gives a warning for those that lack a whole task."""
    seen = np.zeros((len(names), cells["row"].to_numpy().max() + 1), bool)
    seen[cells["model"].to_physical(), cells["row"]] = True
    if seen.all():
        return []
    if (sets := linked_sets(seen)).any():
        raise InputError(
            f"there is no item that {listing(names.filter(sets == 0))} and, on the other side, "
            f"{listing(names.filter(sets != 0))} share, so they cannot be compared. Check that the item column "
            "names an item alike for every model, or rank them separately."
        )
    if tasks is None:
        return []
    done = cells.select("model", task=tasks.gather(cells["row"])).unique()
    every = done.select("model").unique().join(done.select("task").unique(), how="cross")
    lacking = (
        every.join(done, ["model", "task"], "anti").sort("model", "task").group_by("model", maintain_order=True).all()
    )
    return [
        f"model {quoted(model)} has no score in {listing(own, 5)}, so it has no average and cannot win. Leave those tasks out to rank it."
        for model, own in lacking.rows()
    ]


def _trusted(frame: pl.DataFrame, trusted: Column) -> pl.Series:
    values = values_of(frame, typed(frame, "trusted", trusted).float()).fill_nan(None)
    if values.is_infinite().any() or values.count() < 2:
        raise InputError(
            f"trusted column {name_of(trusted)!r} must hold people's finite scores on some items, and null on the rest."
        )
    return values


def read_items(
    frame: Frame,
    score: Column,
    *,
    model: Column,
    item: Columns,
    task: Column | None,
    average: str,
    weight: Column | None,
    repeats: str | None,
    trusted: Column | None,
    group: Columns,
    by: Columns,
    missing: Missing,
    higher_is_better: bool,
) -> Reading:
    """The arguments are those of `Results.from_scores`."""
    if not isinstance(higher_is_better, bool):
        raise InputError(f"higher_is_better={higher_is_better!r} cannot be used. Pass True or False.")
    check_choice("average", average, ("macro", "micro"))
    check_missing(missing)
    frame = to_eager(frame, sources(score, model, item, task, weight, trusted, group, by))
    require(
        frame.columns,
        score=score,
        model=model,
        item=item,
        task=task,
        weight=weight,
        trusted=trusted,
        group=group,
        by=by,
    )
    if not (naming := as_list(item)):
        raise InputError("item is empty. Name the column, or the columns, that tell the items apart.")
    rows, notes = len(frame), []
    if missing == "drop" and len(lost := frame.filter(absent := typed(frame, "score", score).missing)):
        frame = frame.filter(~absent)
        notes.append(
            f"{len(lost):,} of {rows:,} scores are missing, of {listing(values_of(lost, model).unique(maintain_order=True), 5)}. They are "
            "left out, and the means are adjusted for the items' difficulty. If a failure should count against a model, score it."
        )
    for column in naming[len(naming) == 1 :]:
        present(frame, "item", column)
    item = naming[0] if len(naming) == 1 else pl.struct(map(col, naming)).alias(", ".join(map(name_of, naming)))
    slices = {name_of(column): column for column in [*as_list(task), *as_list(by)]}
    check_names("by", list(map(name_of, as_list(by))), ())
    if frame.is_empty():
        raise InputError("the frame has no rows. Pass a row for each score of a model on an item.")
    values, models = _scores(frame, score), present(frame, "model", model)
    if models.dtype.is_nested():
        raise InputError(f"model column {name_of(model)!r} is {models.dtype}. Make it text, as with pl.concat_str.")
    names = models.cast(pl.String).unique(maintain_order=True)
    items = pl.DataFrame(
        {**({} if task is None else {"task": present(frame, "task", task)}), "item": present(frame, "item", item)}
    )
    numbers = items.unique().sort(items.columns).with_columns(row=pl.int_range(pl.len()))
    items = items.join(numbers, on=items.columns, how="left", maintain_order="left")
    first = items.with_row_index().group_by("row").agg(pl.col("index").min()).sort("row")["index"]

    def per_item(role: str, column: Column) -> pl.Series:
        values = values_of(frame, column) if role == "by" else present(frame, role, column)
        return _per_item(values, items.select("item", "row"), first, role, column, name_of(item))

    groups = None
    if parts := [per_item("group", column) for column in as_list(group)]:
        table = pl.DataFrame({str(i): part for i, part in enumerate(parts)})
        _check_sizes([(name, table.n_unique()) for name in names], "group")
        groups = table.select(leave_one_out(group=table.columns).alias("group")).to_series()
    carried = {name_of(item): numbers["item"]} | {name: per_item("by", column) for name, column in slices.items()}
    renamed = free_names(list(carried), [*PREDICTION_COLUMNS, *[TRUSTED] * (trusted is not None)])
    carried = {renamed.get(name, name): own for name, own in carried.items()}
    if weight is not None:
        carried["weight"] = per_item("weight", typed(frame, "weight", weight).float().alias(name_of(weight)))
        if not (carried["weight"].is_finite() & (carried["weight"] >= 0)).all() or not carried["weight"].sum():
            raise InputError(
                f"weight column {name_of(weight)!r} must be finite and not negative, and above 0 somewhere."
            )

    cells = pl.DataFrame({"model": models.cast(pl.String).cast(pl.Enum(names)), "row": items["row"], "score": values})
    if trusted is not None:
        cells = cells.with_columns((values := _trusted(frame, trusted)).alias(TRUSTED))
    if len(reduced := _per_cell(cells, repeats)) < len(cells) and repeats is None:
        _refuse_repeats(frame, cells, items, sources(score, model, item, task, trusted))
    cells = reduced
    if trusted is not None and len(cells) < len(names) * len(numbers):
        raise InputError(
            "with trusted scores, the judge must have scored every item of every model. Drop the items that some model lacks."
        )
    unit = pl.col("row") if groups is None else pl.lit(groups.gather(cells["row"]))
    sizes = (
        cells.with_columns(unit=unit).group_by("model", maintain_order=True).agg(pl.col("unit").n_unique(), pl.len())
    )
    _check_sizes(sizes.select("model", "unit").rows(), "item" if groups is None else "group")
    notes += _unlinked(cells, names, numbers.get_column("task", default=None))

    # Only scores that are all 0 or 1 say what range a score can have.
    bounds = (0.0, 1.0) if values.drop_nulls().is_in([0.0, 1.0]).all() else (-math.inf, math.inf)
    named = {"task": task, "weight": weight, "trusted": trusted}
    settings = {"scheme": "scores", "item": name_of(item)} | {
        role: name_of(own) for role, own in named.items() if own is not None
    }
    settings |= ({} if groups is None else {"group": ", ".join(map(name_of, as_list(group)))}) | (
        {"samples": repeats} if repeats else {}
    )
    problem = Items(
        target=name_of(score),
        weighted=weight is not None,
        task=None if task is None else renamed.get(name_of(task), name_of(task)),
        average=average,
        repeats=repeats,
        trusted=settings.get("trusted"),
    )
    columns = [own.gather(cells["row"]).alias(name) for name, own in carried.items()]
    return Reading(
        problem=problem.with_metric(higher_is_better, bounds),
        predictions=cells.cast({"model": pl.String}).hstack(columns).lazy(),
        sizes=dict(sizes.select("model", "len").rows()),
        rows=rows,
        units=len(numbers),
        settings=settings,
        by=list(slices),
        renamed=renamed,
        groups=groups,
        notes=notes,
    )
