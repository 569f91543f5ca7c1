"""Confusion counts per threshold, from the highest down. Every curve is a formula on these."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from polareval._core.columns import within
from polareval._core.options import is_number
from polareval.curves._scored import ACTUAL, SCORE, Scored
from polareval.errors import InputError
from polareval.metrics import as_stored

TP, FP, POSITIVES, NEGATIVES = pl.col("tp"), pl.col("fp"), pl.col("positives"), pl.col("negatives")
_SAMPLE, _BATCH = 20_000, 1_000_000


def _with_totals(counts: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    # A group's last counts are its totals, so no difference from them can come out below 0.
    return counts.with_columns(positives=within(TP.last(), keys), negatives=within(FP.last(), keys))


def _with_negatives(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.with_columns(fn=POSITIVES - TP, tn=NEGATIVES - FP).drop("positives", "negatives")


def _in_order(rows: Scored, table: pl.DataFrame) -> pl.LazyFrame:
    """Each row's `tp` and `fp` if it alone were predicted positive, by falling score. Tied rows may be merged."""
    keys, query = rows.by.keys, table.lazy()
    masses = {"tp": rows.mass(ACTUAL), "fp": rows.mass(~ACTUAL)}
    sample = table.select(*keys, "score").gather_every(len(table) // _SAMPLE + 1)
    if sample.n_unique() < 0.8 * len(sample):
        # Scores repeat, so adding up the ties first leaves little to sort.
        merged = query.group_by(*keys, "score").agg(**{name: mass.sum() for name, mass in masses.items()})
        query = merged.collect(engine="streaming").lazy()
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
        counts = _in_order(rows, table).select(
            *keys, SCORE.cast(pl.Float64).alias("threshold"), running, last=last_of_tie
        )
        counts = counts.filter("last").drop("last")
        if keys or rows.weighted:
            return finish(_with_totals(counts.collect(engine="in-memory").lazy(), keys)).collect(engine="in-memory")
        # With the totals known ahead, the sorted scores stream into the result and no column is held in between.
        totals = table.select(positives=ACTUAL.sum(), negatives=(~ACTUAL).sum()).row(0, named=True)
        counts = counts.with_columns(**{name: pl.lit(total, pl.Int64) for name, total in totals.items()})
        return finish(counts).collect(engine="streaming")

    # The cheapest way to sort depends on the scores, so it is chosen when the query runs.
    schema = count(pl.DataFrame(schema=rows.query.collect_schema())).schema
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


def batches(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return query.collect_batches(chunk_size=_BATCH)


def tallied(query: pl.LazyFrame, keys: list[str], cell: str, totals: list[pl.Expr]) -> pl.LazyFrame:
    """`query.group_by(*keys, cell).agg(totals)`, for totals such as sums and extremes that can be applied to their own results.

    With many cells, Polars' streaming group-by sets rows aside and so grows with them. Folding in a batch at a time does not.
    """
    whole = query.group_by(*keys, cell).agg(totals)
    if not keys:
        return whole

    def fold() -> pl.DataFrame:
        table = pl.DataFrame(schema=whole.collect_schema())
        for batch in batches(query.select(table.columns)):
            table = pl.concat([table, batch]).lazy().group_by(*keys, cell).agg(totals).collect(engine="in-memory")
        return table

    return pl.defer(fold, schema=whole.collect_schema()).cache()
