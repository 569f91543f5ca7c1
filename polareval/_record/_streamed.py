"""A record of predictions made elsewhere that are too many to hold: lazy rows, and their counts.

The rows are read twice. The first reading keeps a few witnesses, which settle the problem as if they were all the rows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, Columns, as_list, col, is_text, name_of
from polareval._core.frames import checked_select, require, typed
from polareval._core.memory import hold_in_memory
from polareval._core.random import Stream
from polareval._core.rows import Missing, Rows
from polareval._record._counting import Plan, added_up, batches, edges_of
from polareval._record._counts import BLOCKS, can_count
from polareval._record._inputs import dropped_notes, group_numbers
from polareval._record._outside import cut_at_threshold, outside_record
from polareval._record._record import Record
from polareval.compare import named
from polareval.errors import InputError
from polareval.metrics import reaches

Mapper = Callable[[Callable[[pl.LazyFrame], Any], Sequence[pl.LazyFrame]], Iterable[Any]]
_WITNESSES = 100_000
_BYTES_PER_PREDICTION = 200  # that a job in memory takes at its peak


@dataclass(frozen=True, eq=False)
class Roles:
    truth: Column
    models: list[tuple[str, Column]]
    group: Columns
    weight: Column | None
    by: list[Column]
    keep: list[Column]
    missing: Missing

    def rows(self, part: pl.LazyFrame, start: int) -> pl.LazyFrame:
        """The rows that take part, checked and under fixed names."""
        require(part.collect_schema(), by=self.by, keep=self.keep, group=self.group)
        roles = {"truth": ("target", self.truth), **{str(i): ("score", c) for i, (_, c) in enumerate(self.models)}}
        roles |= {} if self.weight is None else {"given weight": ("weight", self.weight)}
        given = {name: typed(part, *role) for name, role in roles.items()}
        rows, columns = Rows(given, self.missing), {name: column.expr for name, column in given.items()}
        if self.weight is not None:
            columns["weight"] = given["given weight"].float()
            del columns["given weight"]
            rows.refuse(
                (columns["weight"] < 0) | columns["weight"].is_infinite(), "weights must be finite and not negative."
            )
        row = pl.col("__row").cast(pl.Int64) + start
        unit = (
            pl.struct(col(c).cast(pl.String).alias(str(i)) for i, c in enumerate(as_list(self.group))).hash()
            if as_list(self.group)
            else row
        )
        block = (Stream.of(0, "blocks").at(unit) % BLOCKS).cast(pl.Int32)
        carried = {"by": self.by, "keep": self.keep, "group": as_list(self.group)}
        columns |= {f"{role}{i}": col(c) for role, cs in carried.items() for i, c in enumerate(cs)}
        return checked_select(part.with_row_index("__row"), rows, **columns, row=row, block=block)

    def witnesses(self, stride: int, classes: bool, rows: pl.LazyFrame) -> tuple[int, list[pl.DataFrame]]:
        """The number of rows; an even sample of them, the extreme scores, and a row of each class and slice."""
        count, place = 0, pl.int_range(pl.len())
        kept: list[pl.DataFrame] = []
        for batch in batches(rows):
            wanted = [pl.col("row") % stride == 0]
            for i in range(len(self.models)):
                wanted += [place == pl.col(str(i)).arg_min(), place == pl.col(str(i)).arg_max()]
            bounded = {f"by{i}": limits.SLICES for i in range(len(self.by))} | (
                {"truth": limits.CLASSES} if classes else {}
            )
            for name, limit in bounded.items():
                first = pl.col(name).is_first_distinct()
                wanted.append(first & (first.cum_sum() <= limit.value + 1))
            count, kept = count + len(batch), [*kept, batch.filter(pl.any_horizontal(wanted))]
        return count, kept


def _obstacle(record: Record, witnesses: pl.DataFrame, models: int) -> str | None:
    """Why the rows cannot be counted a batch at a time, if they cannot."""
    problem = record.problem
    if problem.output == "proba":
        return "without a positive class the rows do not stream"
    if uncounted := [metric.name for metric in problem.metrics if not can_count(metric)]:
        return f"metric {uncounted[0]!r} does not stream"
    outputs = record.predictions.select(problem.output).collect().to_series().cast(pl.Float64)
    if not outputs.equals(pl.concat(witnesses[str(i)].cast(pl.Float64) for i in range(models))):
        return "predicted labels do not stream"
    return None


def _predictions(rows: pl.LazyFrame, roles: Roles, small: Record, truth: pl.Series) -> pl.LazyFrame:
    """Every model's predictions, lazily, in the columns and types of the witnesses' record.

    They go row by row. Model by model, Polars would keep all the rows for the next model.
    """
    problem, schema = small.problem, small.predictions.collect_schema()
    scores = [typed(rows, "score", str(i)) for i in range(len(roles.models))]
    places = {"place": [pl.lit(i, pl.UInt32) for i in range(len(scores))]}
    each = {**places, "output": [score.expr.cast(schema[problem.output]) for score in scores]}
    columns = {"repeat": pl.lit(0), "fold": pl.lit(0), problem.output: pl.col("output")}
    columns["model"] = pl.col("place").replace_strict(range(len(scores)), small.models)
    if problem.classes is not None:
        each["reached"] = [reaches(score, pl.lit(problem.threshold)) for score in scores]
        columns["prediction"] = cut_at_threshold(problem, pl.col("reached"), truth)
    for role, carried in (("keep", roles.keep), ("by", roles.by)):
        for i, name in enumerate(map(name_of, carried)):
            columns[small.facts.renamed.get(name, name)] = pl.col(f"{role}{i}")
    long = rows.with_columns(**{name: pl.concat_arr(values) for name, values in each.items()}).explode(*each)
    return long.select(columns.get(name, col(name)).cast(dtype).alias(name) for name, dtype in schema.items())


def streamed_record(
    parts: Sequence[pl.LazyFrame], truth: Column, scores: Any, mapper: Mapper | None = None, **options: Any
) -> tuple[Record, list[str]] | None:
    """The record of the parts end to end. None if they are few enough to hold, or must be held.

    `options` are those of `outside_record`. With a `mapper`, each part is read by a worker, whatever its size.
    """
    roles = Roles(
        truth, named(scores, least=1), options["group"], options["weight"], as_list(options["by"]), as_list(options["keep"]), options["missing"]
    )  # fmt: skip
    sizes = [part.select(pl.len()).collect().item() for part in parts]
    size = sum(sizes) * len(roles.models)
    if mapper is None and size <= limits.HELD.value:
        return None

    def held(reason: str) -> None:
        if mapper is not None:
            raise InputError(f"{reason}, so a cluster cannot share the work. Leave the scheduler out.")
        hold_in_memory(size * _BYTES_PER_PREDICTION, reason, "Scores for a positive class, or predicted values, do.")

    dtypes = [typed(parts[0], "score", column).dtype for _, column in roles.models]
    if options["fold"] is not None or any(dtype.is_nested() or is_text(dtype) for dtype in dtypes):
        held(
            "predictions with folds do not stream"
            if options["fold"] is not None
            else "labels and scores per class do not stream"
        )
        return None
    checked = [roles.rows(part, start) for part, start in zip(parts, accumulate([0, *sizes]), strict=False)]
    look = partial(roles.witnesses, sum(sizes) // _WITNESSES + 1, options["kind"] == "classification")
    counts, kept = zip(*(mapper or map)(look, checked), strict=True)
    if not sum(counts):
        raise InputError("no row is left to measure. Check the filters, and the target, weight and score columns.")
    witnesses = pl.concat([rows for part in kept for rows in part]).sort("row")
    inner: dict[str, Any] = {"group": None, "weight": None if roles.weight is None else "weight"}
    inner |= {
        role: [pl.col(f"{role}{i}").alias(name_of(c)) for i, c in enumerate(getattr(roles, role))]
        for role in ("by", "keep")
    }
    inner["keep"] = [column for column in inner["keep"] if name_of(column) not in map(name_of, roles.by)]
    own = {name: pl.col(str(i)).alias(name_of(column)) for i, (name, column) in enumerate(roles.models)}
    small, notes = outside_record(witnesses, pl.col("truth").alias(name_of(truth)), own, **{**options, **inner})
    if reason := _obstacle(small, witnesses, len(roles.models)):
        held(reason)
        return None

    problem, slices = small.problem, [witnesses[f"by{i}"].unique().sort(nulls_last=True) for i in range(len(roles.by))]
    for column, values in zip(roles.by, slices, strict=True):
        limits.SLICES.check(
            len(values), f"by column {name_of(column)!r} makes {len(values):,} slices or more", "Bin it, or use keep."
        )
    edges = [edges_of(witnesses[str(i)], problem.threshold) for i in range(len(roles.models))]
    centre = witnesses["truth"].cast(pl.Float64).median() if problem.classes is None else 0.0
    plan = Plan(problem, edges, slices, centre)
    lean = [rows.drop("row", pl.selectors.starts_with("keep", "group")) for rows in checked]
    tallies = (
        mapper(plan.count_part, lean) if mapper else (plan.count(batch) for rows in lean for batch in batches(rows))
    )
    everything = pl.concat(checked, parallel=False)
    groups = everything.select("row", pl.selectors.starts_with("group")) if as_list(roles.group) else None
    record = replace(
        small,
        predictions=_predictions(everything, roles, small, witnesses["truth"]),
        fits=small.fits.with_columns(test_rows=pl.lit(sum(counts), pl.Int64)),
        facts=replace(small.facts, rows=sum(sizes), rows_split=sum(counts)),
        counts=replace(added_up(plan, tallies, sum(counts)), groups=groups),
    )
    return record, dropped_notes(sum(sizes), sum(counts)) + notes


def held_record(record: Record, reason: str, fix: str) -> Record:
    """The record with its predictions in memory, for a question that counts cannot answer."""
    if record.counts is None:
        return record
    if record.predictions.head(1).collect().is_empty():
        raise InputError(f"{reason}, and the predictions were not saved. Score the files again. {fix}")
    hold_in_memory(int(record.fits["test_rows"].sum()) * _BYTES_PER_PREDICTION, reason, fix)
    groups = None
    if record.counts.groups is not None:
        keys = record.counts.groups.collect()
        numbers = group_numbers(keys, keys.columns[1:])
        assert numbers is not None
        groups = pl.zeros(record.facts.rows, numbers.dtype, eager=True).scatter(keys["row"], numbers).alias("group")
    return replace(record, predictions=record.predictions.collect().lazy(), groups=groups, counts=None)
