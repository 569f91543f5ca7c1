"""Intervals and tests for a mean score over items, of which a model may lack some: the t, or the cluster-robust t."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from polareval._analysis._item_grid import Grid
from polareval._analysis._method import method_of
from polareval._analysis._ranking import Draws
from polareval._analysis._row_analysis import check_shared
from polareval._core.arrays import Floats
from polareval._core.options import listing, quoted
from polareval._record import Record
from polareval.compare import pair_table, widened_pairs, with_t_interval, with_t_test
from polareval.errors import InputError
from polareval.intervals import Recount, Sample, has_no_width, on_resamples, span_of, t_draws
from polareval.metrics import Metric, get

ERROR = pl.col("standard_error")
_T_UNITS = 1_000  # beyond this the bootstrap is as wide as the t, and needs less memory


class ItemAnalysis:
    """The score's statistics, in the tables that `FoldAnalysis` gives."""

    def __init__(self, record: Record, metric: Metric, slices: Sequence[pl.Expr]) -> None:
        check_shared(slices)
        self.record, self.metric, self.method = record, metric, method_of(record, metric)
        self.keys = [expr.meta.output_name() for expr in slices]
        place = pl.col("model").cast(pl.Enum(record.models)).to_physical().cast(pl.Int64)
        cells = record.predictions.select(*slices, "row", "score", i=place).collect(engine="in-memory")
        units = record.units(cells["row"])
        self.cells = cells.with_columns(group="row" if units is None else units)
        # Where scores of 0 or 1 have no spread, they are bounded as an accuracy is.
        self.bounded_as = get("accuracy") if span_of(metric) else metric

    @cached_property
    def _grids(self) -> list[tuple[pl.DataFrame, Grid]]:
        """Each slice's keys, as one row, and its scores."""
        parts = self.cells.partition_by(self.keys) if self.keys else [self.cells]
        return [(part.head(1).select(*self.keys, slice=0), Grid.of(part, len(self.record.models))) for part in parts]

    @property
    def _grid(self) -> Grid:
        return self._grids[0][1]

    @property
    def has_holes(self) -> bool:
        return not self._grid.seen.all()

    def _sample(self, cells: pl.DataFrame, *keys: str) -> Sample:
        return Sample(cells.select(*self.keys, *keys, "group", truth="score"), [*self.keys, *keys], 1, None)

    def model_rows(self, place: int) -> Sample:
        return self._sample(self.cells.filter(i=place))

    def _finished(self, means: pl.DataFrame, level: float) -> pl.DataFrame:
        return (
            with_t_interval(means, "estimate", level)
            .drop("rows")
            .with_columns(
                method=pl.lit(self.method.interval_name),
                folds=pl.lit(1, pl.Int64),
                complete=pl.col("estimate").is_not_null(),
            )
        )

    @cached_property
    def _means(self) -> pl.DataFrame:
        tables = (
            keys.join(grid.means().with_columns(i=pl.int_range(pl.len())), how="cross") for keys, grid in self._grids
        )
        return pl.concat(tables)

    def summary(self, level: float) -> pl.DataFrame:
        return self._finished(self._means, level)

    @cached_property
    def _pulls(self) -> Floats:
        """How far each unit moves each adjusted mean.

        A model whose own scores have no spread must not borrow a narrow interval from the others', so none moves it.
        """
        varies = self._means.sort("i").select(ERROR > 1e-11 * pl.col("estimate").abs())
        return self._grid.fit[1] * varies.to_numpy()

    def adjusted(self, level: float) -> pl.DataFrame:
        """The summary, had every model taken every item. That of a model which did stays as it is."""
        means, estimates = self._means.sort("i"), self._grid.fit[0]
        spread = pl.lit(pl.Series(np.square(self._pulls).sum(axis=1))) * (1 + 1 / pl.col("freedom"))
        whole = pl.col("rows") == self.record.facts.rows_split
        means = means.with_columns(
            estimate=pl.when(whole).then("estimate").otherwise(pl.Series(estimates.clip(*self.metric.bounds))),
            standard_error=pl.when(whole).then(ERROR).otherwise(spread.sqrt()),
        )
        return self._finished(means, level)

    @cached_property
    def _differences(self) -> pl.DataFrame:
        names = pair_table(self.record.models)
        tables = (keys.join(names.hstack(grid.differences()), how="cross") for keys, grid in self._grids)
        return pl.concat(tables).with_row_index("pair").with_columns(test=pl.lit(self.method.test_name))

    def pairs(self, level: float) -> pl.DataFrame:
        """With `rows`, the items that both models have. Those also bound a difference that has no spread."""
        table = with_t_test(self._differences, level)
        flat = table.filter(has_no_width("difference", span_of(self.metric)))

        def shared(place: int) -> Sample:
            others = flat.filter((pl.col("i") == place) | (pl.col("j") == place))
            others = others.select(*self.keys, "pair", i=pl.col("i") + pl.col("j") - place)
            theirs = self.cells.join(others, on=[*self.keys, "i"], nulls_equal=True)
            return self._sample(theirs.join(self.cells.filter(i=place), on="row", how="semi"), "pair")

        return widened_pairs(table, [*self.keys, "pair"], shared, self.bounded_as, level)

    def _moves(self, counts: Floats) -> Floats:
        """How far the adjusted means move when each unit is taken that often. With no holes it is exact."""
        sizes = np.diff(self._grid.starts, append=self._grid.seen.shape[1])
        return self._pulls @ counts * (sizes.sum() / (sizes @ counts))

    def draws(self, resamples: int, seed: int) -> Draws:
        units = len(self._grid.starts)
        if units <= _T_UNITS:
            return Draws(self.record.models, t_draws(self._pulls, units, resamples, seed))
        return Draws(self.record.models, on_resamples([Recount(self._moves, units)], units, resamples, seed))

    def in_and_out(self, resamples: int, seed: int) -> Draws:
        units = len(self._grid.starts)
        sides = [Recount(self._moves, units), Recount(lambda counts: self._moves((counts == 0) * 1.0), units)]
        return Draws(self.record.models, *np.split(on_resamples(sides, units, resamples, seed), 2))

    def cautions(self) -> list[str]:
        """A warning for pairs that cannot be compared. It raises if the models cannot be put on one scale at all."""
        if not self.has_holes:
            return []
        from scipy.sparse.csgraph import connected_components

        names, linked = pl.Series(self.record.models), self._grid.overlap > 0
        count, sets = connected_components(linked, directed=False)
        if count > 1:
            raise InputError(
                f"there is no item that {listing(names.filter(sets == 0))} and, on the other side, "
                f"{listing(names.filter(sets != 0))} share, so they cannot be compared. Check that the item column "
                "names an item alike for every model, or rank them separately."
            )
        if not len(apart := np.argwhere(np.triu(~linked))):
            return []
        a, b = names.gather(apart[0])
        return [
            f"{len(apart):,} of the pairs of models, such as {quoted(a)} and {quoted(b)}, share no item. "
            "They have no test, and only other models link them in the ranking."
        ]
