"""A record of predictions made elsewhere that are too many to hold: lazy rows, and their counts.

The rows are read twice. The first reading keeps a sample, which settles the problem as if it were all the rows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, Columns, Typed, as_list, col, name_of, named
from polareval._core.frames import checked_select, require, typed
from polareval._core.guards import Check, guarded
from polareval._core.memory import check_fits, hold_in_memory
from polareval._core.random import Stream, u64
from polareval._core.rows import Missing, Rows
from polareval._core.times import in_order
from polareval._inference import BLOCKS, summed_name
from polareval._kinds import metric_columns
from polareval._record._counting import Plan, added_up, batches
from polareval._record._counts import FOLDS, StreamedSums
from polareval._record._inputs import dropped_notes, group_numbers
from polareval._record._order import errors_persist
from polareval._record._outside import Outside, read_outside
from polareval._record._record import Record
from polareval._splitting import check_groups_whole, times_of
from polareval.errors import InputError
from polareval.metrics import get

Mapper = Callable[[Callable[[pl.LazyFrame], Any], Sequence[pl.LazyFrame]], Iterable[Any]]
_SAMPLED = 100_000  # rows
_BYTES_PER_PREDICTION = 200  # that a job in memory takes at its peak
_GOLDEN = 0x9E3779B97F4A7C15  # its multiples spread evenly, and follow no period that the rows could have


def _checksum(batch: pl.DataFrame) -> int:
    """It adds up over batches, however they are cut."""
    rows = batch.drop("block").with_columns(pl.selectors.categorical().cast(pl.String))
    return int((rows.hash_rows() // 2**32).sum())


def _check_unchanged(parts: Sequence[pl.LazyFrame], checksum: int) -> None:
    if sum(_checksum(batch) for part in parts for batch in batches(part)) != checksum:
        raise InputError(
            "the rows have changed since they were scored, so the predictions would not match the results. "
            "Score them again; if the query gives other rows each time, write it to a file first."
        )


@dataclass(frozen=True, eq=False)
class Roles:
    truth: Column
    models: list[tuple[str, Column]]
    group: Columns = None
    weight: Column | None = None
    by: Sequence[Column] = ()
    keep: Sequence[Column] = ()
    missing: Missing = "raise"
    fold: Column | None = None
    time: str | None = None  # the name of a carried column
    time_in_doubt: bool = False  # whether that counts only if the errors persist along it

    @property
    def time_column(self) -> str:
        names = {name_of(c): f"{role}{i}" for role in ("by", "keep") for i, c in enumerate(getattr(self, role))}
        return names[str(self.time)]

    def rows(self, part: pl.LazyFrame, start: int) -> pl.LazyFrame:
        """The rows that take part, checked and under fixed names."""
        require(part.collect_schema(), by=self.by, keep=self.keep)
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
        for group in (typed(part, "group", column) for column in as_list(self.group)):
            rows.checks.append(Check(group.missing, f"{group} holds null or NaN. Give every row a value."))
        if self.fold is not None:
            fold = typed(part, "fold", self.fold)
            columns["fold"] = fold.expr
            rows.refuse(fold.missing, f"{fold} holds null or NaN. Give every row a value.")
        row = pl.col("__row").cast(pl.Int64) + start
        groups = [col(column).cast(pl.String).alias(str(i)) for i, column in enumerate(as_list(self.group))]
        block = (Stream.of(0, "blocks").at(pl.struct(groups).hash() if groups else row) % BLOCKS).cast(pl.Int32)
        carried = {"by": self.by, "keep": self.keep, "group": as_list(self.group)}
        columns |= {f"{role}{i}": col(c) for role, cs in carried.items() for i, c in enumerate(cs)}
        return checked_select(part.with_row_index("__row"), rows, **columns, row=row, block=block)

    def sample(self, share: float, classes: bool, rows: pl.LazyFrame) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        """The rows per fold, with a checksum; and a `share` of them, with the extreme scores and each label, slice and fold."""
        place, sizes, kept = pl.int_range(pl.len()), [], []
        for batch in batches(rows):
            wanted = [pl.col("row").cast(pl.UInt64) * u64(_GOLDEN) <= u64(min(int(share * 2**64), 2**64 - 1))]
            bounded = {f"by{i}": limits.SLICES for i in range(len(self.by))}
            bounded |= ({"truth": limits.CLASSES} if classes else {}) | (
                {} if self.fold is None else {"fold": limits.FOLDS}
            )
            for output in (batch[str(i)] for i in range(len(self.models))):
                fractions = output != output.floor() if output.dtype.is_float() else None
                if output.dtype.is_numeric():
                    wanted.append(
                        place.is_in(
                            [output.arg_min(), output.arg_max(), (output if fractions is None else fractions).arg_max()]
                        )
                    )
                if classes and not output.dtype.is_nested() and (fractions is None or not fractions.any()):
                    bounded[output.name] = limits.CLASSES
            for name, limit in bounded.items():
                # A row of weight 0 would not bring its slice into the estimates.
                first = (
                    pl.col(name) if self.weight is None else pl.struct(name, pl.col("weight") > 0)
                ).is_first_distinct()
                wanted.append(first & (first.cum_sum() <= 2 * limit.value + 2))
            size = pl.DataFrame({"fold": 0, "len": len(batch)}) if self.fold is None else batch.group_by("fold").len()
            sizes.append(size.with_columns(checksum=pl.when(place == 0).then(pl.lit(_checksum(batch), pl.Int128))))
            kept.append(batch.filter(pl.any_horizontal(wanted)))
        return sizes, kept

    def read(self, sample: pl.DataFrame, options: dict[str, Any]) -> Outside:
        """The sample as predictions that are held, under the user's names."""
        inner: dict[str, Any] = {"group": None, "weight": None if self.weight is None else "weight"}
        inner["fold"] = None if self.fold is None else pl.col("fold").alias(name_of(self.fold))
        for role in ("by", "keep"):
            inner[role] = [pl.col(f"{role}{i}").alias(name_of(c)) for i, c in enumerate(getattr(self, role))]
        inner["keep"] = [column for column in inner["keep"] if name_of(column) not in map(name_of, self.by)]
        own = {name: pl.col(str(i)).alias(name_of(column)) for i, (name, column) in enumerate(self.models)}
        return read_outside(sample, pl.col("truth").alias(name_of(self.truth)), own, **options | inner, is_sample=True)


def _obstacle(record: Record) -> str | None:
    """Why the rows cannot be counted a batch at a time, if they cannot."""
    problem, has_folds = record.problem, record.design != "single"
    for metric in problem.metrics:
        if metric.columns or summed_name(metric, problem.positive) is None or (metric.form.ranks and has_folds):
            return f"metric {metric.name!r} does not stream" + (
                " with folds" if metric.form.ranks and has_folds else ""
            )
    if has_folds and record.facts.variance == "folds":
        return "variance='folds' does not stream"
    if has_folds and problem.class_of_row is not None:
        constant = record.predictions.group_by("model", "fold").agg(
            pl.col(problem.output).n_unique() == 1, pl.first("prediction")
        )
        by_model = constant.group_by("model").agg(pl.col(problem.output).all() & (pl.col("prediction").n_unique() > 1))
        if by_model.collect()[problem.output].any():
            return "scores that are constant within each fold do not stream"
    return None


def _predictions(rows: pl.LazyFrame, roles: Roles, small: Outside, fold: pl.Expr) -> pl.LazyFrame:
    """Every model's predictions, lazily, in the columns and types of the sample's record.

    They go row by row. Model by model, Polars would keep all the rows for the next model.
    """
    record, schema = small.record, small.record.predictions.collect_schema()
    each = {own[0].meta.output_name(): list(own) for own in zip(*small.outputs, strict=True)}
    each["place"] = [pl.lit(i, pl.UInt32) for i in range(len(small.outputs))]
    columns = {
        "repeat": pl.lit(0),
        "fold": fold,
        "model": pl.col("place").replace_strict(range(len(record.models)), record.models),
    }
    for role, carried in (("keep", roles.keep), ("by", roles.by)):
        for i, name in enumerate(map(name_of, carried)):
            columns[record.facts.renamed.get(name, name)] = pl.col(f"{role}{i}")
    long = rows.with_columns(**{name: pl.concat_arr(values) for name, values in each.items()}).explode(*each)
    return long.select(columns.get(name, col(name)).cast(dtype).alias(name) for name, dtype in schema.items())


def _stretches(sample: pl.DataFrame, column: str, name: str) -> tuple[Callable[[str], pl.Expr], int]:
    """What numbers the stretches of time that serve as blocks, from a column; and about how many times there are."""
    times = times_of(sample.select(col(column).alias(name)), name).unique().sort()
    edges = times.gather(pl.int_range(1, min(len(times), BLOCKS), eager=True) * len(times) // min(len(times), BLOCKS))

    def stretch(own: str) -> pl.Expr:
        time = in_order(Typed(col(own), sample[column].dtype, "order_by", name))[0]
        missing = Check(col(own).is_null(), f"order_by column {name!r} holds null. Give every row a time.")
        return guarded(pl.lit(edges.to_physical()).search_sorted(time.to_physical(), "right").cast(pl.Int32), [missing])

    return stretch, len(times)


def _counted(
    checked: list[pl.LazyFrame], roles: Roles, sample: pl.DataFrame, small: Outside, rows: int, mapper: Mapper | None
) -> StreamedSums:
    weighing = sample if roles.weight is None else sample.filter(pl.col("weight") > 0)
    slicings = {i: (f"by{i}", weighing[f"by{i}"].unique().sort(nulls_last=True)) for i in range(len(roles.by))}
    for column, (_, values) in zip(roles.by, slicings.values(), strict=True):
        limits.SLICES.check(
            len(values), f"by column {name_of(column)!r} makes {len(values):,} slices or more", "Bin it, or use keep."
        )
    if small.record.design != "single":
        slicings[FOLDS] = "fold", sample["fold"].unique().sort()
    exact = not as_list(roles.group) and small.record.facts.order_by is None and FOLDS not in slicings
    plan = Plan(small.record.problem, small.outputs, slicings, sample.with_columns(small.truth), exact)
    check_fits(
        3 * plan.bytes, "every model, slice and class has sums of its own", "Score fewer models or slices at once."
    )
    if max(plan.shifts.values()) > 63:
        raise InputError(
            f"{len(roles.by)} by columns are too many to stream. Name six at most, and the others in keep."
        )
    lean = [part.drop("row", pl.selectors.starts_with("keep", "group")) for part in checked]
    tallies = (
        mapper(plan.count_part, lean) if mapper else (plan.count(batch) for part in lean for batch in batches(part))
    )
    return added_up(plan, tallies, rows)


def _streamed(
    parts: Sequence[pl.LazyFrame], sizes: list[int], roles: Roles, mapper: Mapper | None, options: dict[str, Any]
) -> Outside | str:
    """The record and its warnings, or the reason why the rows do not stream."""
    checked = [roles.rows(part, start) for part, start in zip(parts, accumulate([0, *sizes]), strict=False)]
    look = partial(roles.sample, _SAMPLED / max(sum(sizes), 1), options["kind"] == "classification")
    found = list((mapper or map)(look, checked))
    counted = pl.concat([pl.DataFrame(), *(own for each, _ in found for own in each)], how="diagonal_relaxed")
    if counted.is_empty() or not (rows := int(counted["len"].cast(pl.Int64).sum())):
        raise InputError("no row is left to measure. Check the filters, and the target, weight and score columns.")
    sample = pl.concat([own for _, kept in found for own in kept]).sort("row")
    small = roles.read(sample, options)
    if reason := _obstacle(small.record):
        return reason
    if roles.time is not None and as_list(roles.group):
        return "groups in time order do not stream"
    unchanged = partial(_check_unchanged, checked, int(counted["checksum"].sum()))
    checked = [part.with_columns(small.truth) for part in checked]
    everything, fold, fits = pl.concat(checked, parallel=False), pl.lit(0), small.record.fits
    groups = everything.select("row", pl.selectors.starts_with("group")) if as_list(roles.group) else None
    if small.record.design != "single":
        assert roles.fold is not None
        fold = pl.col("fold").replace_strict(sample["fold"].unique().sort(), fits["fold"].unique().sort())
        if names := {name_of(column): f"group{i}" for i, column in enumerate(as_list(roles.group))}:
            pairs = everything.select(__fold="fold", **names).unique().collect(engine="streaming")
            check_groups_whole(pairs, list(names), pairs["__fold"], f"fold column {name_of(roles.fold)!r}")
    tested = counted.group_by(fold=fold.cast(pl.Int32)).agg(pl.col("len").cast(pl.Int64).sum())
    test_rows = pl.col("fold").replace_strict(tested["fold"], tested["len"])
    record = replace(
        small.record,
        predictions=_predictions(everything, roles, small, fold),
        fits=fits.with_columns(test_rows=test_rows, train_rows=pl.col("train_rows") * 0 + rows - test_rows),
        facts=replace(small.record.facts, rows=sum(sizes), rows_split=rows),
        counts=StreamedSums({}, pl.DataFrame(), pl.DataFrame()),
    )
    times = 0
    if roles.time is not None:
        stretch, times = _stretches(sample, roles.time_column, roles.time)
        if roles.time_in_doubt and not errors_persist(record, stretch(roles.time)):
            times = 0
        else:
            checked = [part.with_columns(block=stretch(roles.time_column)) for part in checked]
            record = replace(record, facts=replace(record.facts, order_by=roles.time))
    counts = _counted(checked, roles, sample, replace(small, record=record), rows, mapper)
    record = replace(record, counts=replace(counts, groups=groups, times=times, check_source=unchanged))
    return replace(small, record=record, notes=dropped_notes(sum(sizes), rows) + small.notes)


def streamed_record(
    parts: Sequence[pl.LazyFrame],
    truth: Column,
    scores: Any,
    mapper: Mapper | None,
    time: str | None,
    time_in_doubt: bool,
    **options: Any,
) -> Outside | None:
    """The record of the parts end to end. None if they are few enough to hold, or must be held.

    `options` are those of `read_outside`. With a `mapper`, each part is read by a worker, whatever its size.
    """
    carried: dict[str, Any] = {role: as_list(options[role]) for role in ("by", "keep")}
    carried |= {"time": time, "time_in_doubt": time_in_doubt}
    roles = Roles(
        truth,
        named(scores, least=1),
        **{role: options[role] for role in ("group", "weight", "missing", "fold")},
        **carried,
    )
    sizes = [part.select(pl.len()).collect().item() for part in parts]
    size = sum(sizes) * len(roles.models)
    if mapper is None and size <= limits.HELD.value:
        return None
    found = (
        "a cost column does not stream"
        if metric_columns(options["metrics"])
        else _streamed(parts, sizes, roles, mapper, options)
    )
    if not isinstance(found, str):
        return found
    if mapper is not None:
        raise InputError(f"{found}, so a cluster cannot share the work. Leave the scheduler out.")
    fix = "Metrics of labels, probabilities and values do, and without folds so do the AUC and average precision of two classes."
    hold_in_memory(size * _BYTES_PER_PREDICTION, found, fix)
    return None


def counted_again(record: Record) -> Record:
    """A streamed record, counted anew from its predictions as one test set: for its models, slices, metrics and order."""
    assert record.counts is not None
    problem, carried = record.problem, [record.facts.renamed.get(name, name) for name in record.facts.by]
    own, time = [record.predictions.filter(model=name) for name in record.models], record.facts.order_by
    kept = [time] if time is not None and time not in carried else []
    sides = [own[0].select(*problem.known_columns, *map(col, [*carried, *kept]))]
    sides += [rows.select(pl.col(problem.output).alias(f"__{i}")) for i, rows in enumerate(own)]
    groups = (
        [] if record.counts.groups is None else [record.counts.groups.drop("row").select(pl.all().name.prefix("__"))]
    )
    roles = Roles(
        "truth",
        [(name, f"__{i}") for i, name in enumerate(record.models)],
        [name for each in groups for name in each.collect_schema()],
        "weight" if problem.weighted else None,
        carried,
        kept,
        time=time,
    )
    metrics = [metric for metric in problem.metrics if summed_name(metric, problem.positive)] or [get("roc_auc")]
    options: dict[str, Any] = {"metrics": metrics, "positive": problem.positive, "missing": "raise", "variance": "rows"}
    options |= {"kind": "regression" if problem.classes is None else "classification", "threshold": problem.threshold}
    if (mirror := record.facts.reverse.get(record.models[0])) is not None and len(record.models) == 1:
        options["threshold"] = mirror - problem.threshold
    rows = pl.concat([*sides, *groups], how="horizontal")
    found = _streamed([rows], [record.facts.rows_split], roles, None, options)
    assert not isinstance(found, str) and found.record.counts is not None
    return replace(record, counts=replace(found.record.counts, groups=record.counts.groups))


def held_record(record: Record, reason: str, fix: str) -> Record:
    """The record with its predictions in memory, for a question that counts cannot answer."""
    if record.counts is None:
        return record
    if not record.has_predictions:
        raise InputError(f"{reason}, and the predictions were not saved. Score the files again. {fix}")
    hold_in_memory(int(record.fits["test_rows"].sum()) * _BYTES_PER_PREDICTION, reason, fix)
    groups = None
    if record.counts.groups is not None:
        keys = record.counts.groups.collect()
        numbers = group_numbers(keys, keys.columns[1:])
        assert numbers is not None
        groups = pl.zeros(record.facts.rows, numbers.dtype, eager=True).scatter(keys["row"], numbers).alias("group")
    predictions = record.predictions.collect()
    record.counts.check_source()
    return replace(record, predictions=predictions.lazy(), groups=groups, counts=None)
