"""Reading predictions a batch at a time into `Counts`. Parts can be counted anywhere, and added up."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.frames import typed
from polareval._core.guards import passes
from polareval._core.labels import is_positive
from polareval._core.progress import progress_bar
from polareval._record._counts import BLOCKS, WHOLE, Counts, key_of, terms_of
from polareval._record._problem import Problem
from polareval._record._sorted_runs import Run, Spill
from polareval.metrics import OnCounts, get

BATCH_ROWS = 1_000_000
_BINS = 4096
_SLICE_CELLS = 2_000_000  # per model and `by` column
_KEYS = ["by", "slice", "block"]


def batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield from rows.collect_batches(chunk_size=BATCH_ROWS)


def edges_of(sample: pl.Series, threshold: float) -> Floats:
    """Where each bin but the first begins: at the sample's quantiles. A score that is often tied gets a bin of its own."""
    scores = np.sort(sample.cast(pl.Float64).to_numpy())
    picks, times = np.unique(scores[np.linspace(0, len(scores) - 1, _BINS).astype(int)], return_counts=True)
    cut = float(np.float32(threshold)) if sample.dtype == pl.Float32 else threshold
    return np.unique(np.concatenate([picks, np.nextafter(picks[times > 1], np.inf), [cut]]))


@dataclass(eq=False)
class Tally:
    """What a batch, or many, adds to the counts."""

    rows: int
    sums: pl.DataFrame
    cells: list[list[Floats]]  # per model, for the whole and each `by` column: slices x blocks x bins x classes
    runs: list[tuple[int, Run]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.sums = pl.concat([self.sums, other.sums]).group_by(_KEYS).agg(pl.all().sum())
        for own, more in zip(self.cells, other.cells, strict=True):
            for total, part in zip(own, more, strict=True):
                total += part


@dataclass(frozen=True, eq=False)
class Plan:
    """How to count rows that have `truth`, `block`, `weight` if any, scores "0", "1", ... and slices "by0", "by1", ..."""

    problem: Problem
    edges: Sequence[Floats]  # per model; empty arrays for regression
    slices: Sequence[pl.Series]
    centre: float

    def merged_bins(self, model: int, by: int) -> int:
        """How many of the model's bins make one bin of that `by` column."""
        size = 1 if by == WHOLE else len(self.slices[by])
        return -(-size * BLOCKS * 2 * (len(self.edges[model]) + 1) // _SLICE_CELLS)

    def shape(self, model: int, by: int) -> tuple[int, int, int, int]:
        bins = len(self.edges[model]) // self.merged_bins(model, by) + 1
        return 1 if by == WHOLE else len(self.slices[by]), BLOCKS, bins, 2

    @property
    def slicings(self) -> range:
        return range(WHOLE, len(self.slices))

    def _sums(self, batch: pl.DataFrame, codes: list[NDArray[np.intp]]) -> pl.DataFrame:
        problem = self.problem
        terms: dict[str, pl.Expr] = {}
        # The confusion counts are kept whatever the metrics, so that any label metric can be asked for later.
        metrics = problem.metrics if problem.classes is None else (get("accuracy"), *problem.metrics)
        for i in range(len(self.edges)):
            for key, metric in {key_of(problem, metric): metric for metric in metrics}.items():
                rows, own = terms_of(problem, metric, batch, str(i), self.centre)
                if own and not isinstance(metric.form, OnCounts):
                    batch.select(passes([check.reduced() for check in rows.checks]))
                terms |= {f"{i} {key} {n}": term for n, term in enumerate(own)}
        weight = pl.col("weight") if problem.weighted else None
        table = batch.select("block", *problem.known_columns[1:], **terms).lazy()
        totals = [(pl.col(name) if weight is None else pl.col(name) * weight).sum().cast(pl.Float64) for name in terms]
        mass = (pl.len() if weight is None else weight.sum()).cast(pl.Float64)
        return pl.concat(
            table.with_columns(by=pl.lit(by, pl.Int32), slice=pl.Series(code, dtype=pl.Int32))
            .group_by(_KEYS)
            .agg(*totals, rows=pl.len().cast(pl.Int64), mass=mass)
            for by, code in zip(self.slicings, codes, strict=True)
        ).collect(engine="in-memory")

    def count(self, batch: pl.DataFrame) -> Tally:
        if self.problem.weighted:
            batch = batch.filter(pl.col("weight") > 0)
        codes = [np.zeros(len(batch), np.intp)]
        for by, values in enumerate(self.slices):
            places = batch[f"by{by}"].replace_strict(values, range(len(values)), return_dtype=pl.Int64)
            codes.append(places.to_numpy())
        sums = self._sums(batch, codes)
        if self.problem.classes is None:
            return Tally(len(batch), sums, [])
        actual = (
            batch.select(is_positive(typed(batch, "truth", "truth"), self.problem.positive)[0]).to_series().to_numpy()
        )
        weights = batch["weight"].to_numpy() if self.problem.weighted else None
        units = [code * BLOCKS + batch["block"].to_numpy() for code in codes]

        scores = batch.select(pl.col(str(i)).cast(pl.Float64) for i in range(len(self.edges)))
        bins = scores.select(
            pl.lit(pl.Series(edges)).search_sorted(pl.col(str(i)), "right").alias(str(i))
            for i, edges in enumerate(self.edges)
        )
        tally = Tally(len(batch), sums, [])
        for i, edges in enumerate(self.edges):
            own, place, cells = scores[str(i)].to_numpy(), bins[str(i)].to_numpy(), []
            for by, unit in zip(self.slicings, units, strict=True):
                shape = self.shape(i, by)
                cell = (unit * shape[2] + place // self.merged_bins(i, by)) * 2 + actual
                cells.append(np.bincount(cell, weights, int(np.prod(shape))).astype(float).reshape(shape))
            tally.cells.append(cells)
            for side, rows in ((True, actual), (False, ~actual)):
                tally.runs.append((i, Run.of(side, own[rows], None if weights is None else weights[rows], edges)))
        return tally

    def count_part(self, rows: pl.LazyFrame) -> Tally | None:
        """A whole file as one tally, for a worker to send back. None if it has no rows."""
        total = None
        for tally in map(self.count, batches(rows)):
            if total is None:
                total = tally
            else:
                total.add(tally)
                total.runs += tally.runs
        return total


def _cell_table(i: int, by: int, cells: Floats) -> pl.DataFrame:
    places = np.nonzero(cells.any(axis=3))
    keys = {name: place.astype(np.int16) for name, place in zip(("slice", "block", "bin"), places, strict=True)}
    masses = {"positives": cells[*places, 1], "negatives": cells[*places, 0]}
    return pl.DataFrame({**keys, **masses}).select(
        pl.lit(i, pl.Int16).alias("i"), pl.lit(by, pl.Int16).alias("by"), pl.all()
    )


def _bin_table(i: int, by: int, spill: Spill, merged: int) -> pl.DataFrame:
    starts = np.arange(0, spill.bins, merged)
    ends = {"low": np.minimum.reduceat(spill.low, starts), "high": np.maximum.reduceat(spill.high, starts)}
    return pl.DataFrame({"i": np.int16(i), "by": np.int16(by), "bin": np.arange(len(starts), dtype=np.int16), **ends})


def added_up(plan: Plan, tallies: Iterable[Tally | None], rows: int) -> Counts:
    """The sorted scores wait in the system's temporary folder: 8 bytes per row and model, or 16 with weights."""
    total: Tally | None = None
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(prefix="polareval-")) for _ in plan.edges]
        spills = [Spill(file, len(edges) + 1) for file, edges in zip(files, plan.edges, strict=True)]
        bar = stack.enter_context(progress_bar(rows, "row"))
        for tally in filter(None, tallies):
            while tally.runs:
                i, run = tally.runs.pop()
                spills[i].add(run)
            if total is None:
                total = tally
            else:
                total.add(tally)
            bar.update(tally.rows)
        assert total is not None
        masses = [cells[0].sum(axis=(0, 1)) for cells in total.cells]
        areas = [spill.areas(mass[:, 1], mass[:, 0]) for spill, mass in zip(spills, masses, strict=False)]
    places = [(i, by) for i in range(len(total.cells)) for by in plan.slicings]
    cells = [_cell_table(i, by, total.cells[i][by - WHOLE]) for i, by in places]
    bins = [_bin_table(i, by, spills[i], plan.merged_bins(i, by)) for i, by in places]
    longest = max(map(len, plan.slices), default=0)
    return Counts(
        total.sums.sort(_KEYS),
        pl.concat(cells or [pl.DataFrame()]),
        pl.concat(bins or [pl.DataFrame()]),
        pl.DataFrame(areas, dict.fromkeys(("roc_auc", "average_precision"), pl.Float64), orient="row").with_row_index(
            "i"
        ),
        pl.DataFrame([values.extend_constant(None, longest - len(values)) for values in plan.slices]),
    )
