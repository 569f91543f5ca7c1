"""Confusion counts per threshold, from the highest down. Every curve is a formula on these."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from polareval._core.columns import within
from polareval._core.options import is_number
from polareval._measuring import as_stored
from polareval._thresholds._scored import ACTUAL, SCORE, Scored
from polareval.errors import InputError

TP, FP, POSITIVES, NEGATIVES = pl.col("tp"), pl.col("fp"), pl.col("positives"), pl.col("negatives")
_SAMPLE, _BATCH = 20_000, 1_000_000


def _with_totals(counts: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    # A group's last counts are its totals, so no difference from them can come out below 0.
    return counts.with_columns(positives=within(TP.last(), keys), negatives=within(FP.last(), keys))


def _with_negatives(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.with_columns(fn=POSITIVES - TP, tn=NEGATIVES - FP).drop("positives", "negatives")


def _repeats(table: pl.DataFrame, keys: list[str]) -> bool:
    sample = table.select(*keys, "score").gather_every(len(table) // _SAMPLE + 1)
    return sample.n_unique() < 0.8 * len(sample)


def _merged(rows: Scored, table: pl.DataFrame) -> pl.LazyFrame:
    """`tp` and `fp` of each score's own rows."""
    query, keys = table.lazy(), rows.by.keys
    if rows.weighted:
        merged = query.group_by(*keys, "score").agg(tp=rows.mass(ACTUAL).sum(), fp=rows.mass(~ACTUAL).sum())
        return merged.collect(engine="streaming").lazy()
    # Bits hash faster than floats. They keep 0 and -0 apart, which the sort brings together again.
    is_double = table.schema["score"] == pl.Float64
    merged = query.group_by(*keys, SCORE.reinterpret(dtype=pl.UInt64) if is_double else SCORE).agg(
        ACTUAL.sum(), pl.len()
    )
    score, hits = SCORE.reinterpret(dtype=pl.Float64) if is_double else SCORE, ACTUAL.cast(pl.Int64)
    return merged.collect(engine="streaming").lazy().select(*keys, score, tp=hits, fp=pl.col("len") - hits)


def _in_order(rows: Scored, table: pl.DataFrame, repeats: bool) -> pl.LazyFrame:
    """Each row's `tp` and `fp` if it alone were predicted positive, by falling score. Tied rows may be merged."""
    keys, query = rows.by.keys, table.lazy()
    masses = {"tp": rows.mass(ACTUAL), "fp": rows.mass(~ACTUAL)}
    if repeats:
        query = _merged(rows, table)  # which leaves little to sort
    elif keys or rows.weighted:
        query = query.with_columns(**masses)
    else:
        # Sorting bare values and merging the two classes is much cheaper than sorting rows. A merge only ascends,
        # so the scores are mirrored around it: integers bitwise, which cannot overflow.
        mirrored = ~SCORE if table.schema["score"].is_integer() else -SCORE
        sides = [
            query.select(mirrored.filter(ACTUAL if side else ~ACTUAL).sort(), actual=pl.lit(side))
            for side in (True, False)
        ]
        positives, negatives = pl.collect_all(sides, engine="in-memory")
        return positives.lazy().merge_sorted(negatives.lazy(), "score").with_columns(mirrored, **masses)
    return query.sort(*keys, "score", descending=[False] * len(keys) + [True], nulls_last=bool(keys))


def at_every_score(rows: Scored, finish: Callable[[pl.LazyFrame], pl.LazyFrame] = _with_negatives) -> pl.LazyFrame:
    """The private `by` columns and `threshold, tp, fp, fn, tn`.

    Or what `finish` makes of them, which gets the totals `positives` and `negatives` in place of `fn` and `tn`.
    """
    keys = rows.by.keys

    def count(table: pl.DataFrame) -> pl.DataFrame:
        last_of_tie = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift(-1)) for name in (*keys, "score"))
        running = within(pl.col("tp", "fp").cum_sum(), keys)
        repeats = _repeats(table, keys)
        counts = _in_order(rows, table, repeats).select(
            *keys, SCORE.cast(pl.Float64).alias("threshold"), running, last=last_of_tie
        )
        counts = counts.filter("last").drop("last")
        if keys or rows.weighted or repeats:
            return finish(_with_totals(counts.collect(engine="in-memory").lazy(), keys)).collect(engine="in-memory")
        # With the totals known ahead, the sorted scores stream into the result and no column is held in between.
        totals = table.select(positives=ACTUAL.sum(), negatives=(~ACTUAL).sum()).row(0, named=True)
        counts = counts.with_columns(**{name: pl.lit(total, pl.Int64) for name, total in totals.items()})
        return finish(counts).collect(engine="streaming")

    # The cheapest way to sort depends on the scores, so it is chosen when the query runs.
    mass = pl.Float64() if rows.weighted else pl.Int64()
    empty = rows.query.clear().select(
        *keys, threshold=SCORE.cast(pl.Float64), tp=ACTUAL.cast(mass), fp=ACTUAL.cast(mass)
    )
    schema = finish(_with_totals(empty, keys)).collect_schema()
    return rows.query.map_batches(count, schema=schema)


def as_cuts(thresholds: float | Iterable[float]) -> pl.Series:
    """The argument `thresholds`: checked, distinct and rising."""
    given = list(thresholds) if isinstance(thresholds, Iterable) else [thresholds]
    if not given or not all(is_number(value) for value in given):
        raise InputError(f"thresholds={thresholds!r} cannot be used. Pass one or more numbers, none of them NaN.")
    return pl.Series("threshold", [float(value) for value in given]).unique().sort()


def at_thresholds(rows: Scored, cuts: pl.Series) -> pl.LazyFrame:
    """Counts each row once, into the step between two of `as_cuts`, so memory does not grow with the rows."""
    edges, keys = pl.select(as_stored(pl.lit(cuts), rows.dtype)).to_series(), rows.by.keys
    # Polars does not know that a search in a constant is row by row, and would hold every score for it.
    reached = SCORE.cast(pl.Float64).map_batches(
        lambda s: edges.search_sorted(s, "right"), pl.UInt32, is_elementwise=True
    )
    marked = rows.query.with_columns(step=reached, tp=rows.mass(ACTUAL), fp=rows.mass(~ACTUAL))
    cells = tallied(marked, keys, "step", [TP.sum(), FP.sum()])
    steps = pl.LazyFrame(cuts.reverse().extend_constant(None, 1)).with_columns(
        step=pl.int_range(len(cuts), -1, -1).cast(pl.UInt32)
    )
    counts = (
        filled(cells, keys, steps, ["step"])
        .sort(*keys, "step", descending=[False] * len(keys) + [True], nulls_last=True)
        .with_columns(within(pl.col("tp", "fp").fill_null(0).cum_sum(), keys))
    )
    return _with_negatives(_with_totals(counts, keys)).filter(pl.col("step") > 0)


def filled(cells: pl.LazyFrame, keys: list[str], grid: pl.LazyFrame, on: list[str]) -> pl.LazyFrame:
    """Every row of `grid` for every group, with the columns of `cells` or nulls."""
    if keys:
        grid = cells.select(keys).unique().join(grid, how="cross")
    return grid.join(cells, on=[*keys, *on], how="left", nulls_equal=True)


def batches(query: pl.LazyFrame, split: int = 1) -> Iterator[pl.DataFrame]:
    return query.collect_batches(chunk_size=_BATCH // split)


def folded(query: pl.LazyFrame, keys: list[str], totals: list[pl.Expr]) -> pl.LazyFrame:
    """`query.group_by(keys).agg(totals)` a batch at a time, for totals that can be applied to their own results."""
    schema = query.group_by(keys).agg(totals).collect_schema()

    def merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(parts).lazy().group_by(keys).agg(totals).collect(engine="in-memory")

    def fold() -> pl.DataFrame:
        parts = [pl.DataFrame(schema=schema)]
        for batch in batches(query.select(schema.names()), split=4):
            parts.append(batch)
            if sum(map(len, parts[1:])) >= min(
                8 * len(parts[0]), _BATCH
            ):  # so that large totals are not regrouped for every batch
                parts = [merged(parts)]
        return merged(parts) if len(parts) > 1 else parts[0]

    return pl.defer(fold, schema=schema).cache()


def tallied(query: pl.LazyFrame, keys: list[str], cell: str, totals: list[pl.Expr]) -> pl.LazyFrame:
    """Totals per group and cell. With many of those, Polars' streaming group-by sets rows aside and so grows with them."""
    return folded(query, [*keys, cell], totals) if keys else query.group_by(cell).agg(totals)
