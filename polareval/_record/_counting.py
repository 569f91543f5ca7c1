"""Reading predictions a batch at a time into `StreamedSums`. Parts can be counted anywhere, and added up."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats
from polareval._core.columns import sources
from polareval._core.frames import typed
from polareval._core.labels import is_positive
from polareval._display import progress_bar
from polareval._inference import BLOCKS, ROWS, BlockWalk, discordant_counts, discordant_name, squares_name, summed_name
from polareval._kinds import Problem
from polareval._measuring import PART, Outputs, Terms, in_threads, options_of, right_rows
from polareval._record._counts import FOLDS, WEIGHTS, WHOLE, StreamedSums
from polareval._thresholds import ScoreRun, SortedRuns
from polareval.metrics import Metric, get

BATCH_ROWS = 1_000_000
_BINS = 4096


def batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield from rows.collect_batches(chunk_size=BATCH_ROWS)


def _edges(sample: pl.Series, threshold: float) -> Floats:
    """Where each bin but the first begins: at the sample's quantiles. A score that is often tied gets a bin of its own."""
    scores = np.sort(sample.cast(pl.Float64).to_numpy())
    picks, times = np.unique(scores[np.linspace(0, len(scores) - 1, _BINS).astype(int)], return_counts=True)
    cut = float(np.float32(threshold)) if sample.dtype == pl.Float32 else threshold
    return np.unique(np.concatenate([picks, np.nextafter(picks[times > 1], np.inf), [cut]]))


@dataclass(eq=False)
class Tally:
    """What a batch, or many, adds to the counts. `runs` are each model's scores, sorted."""

    rows: int
    sums: dict[tuple[int, str], Floats]
    bins: pl.DataFrame
    runs: list[tuple[int, ScoreRun]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        for key, more in other.sums.items():
            self.sums[key] += more
        if self.bins.width:
            totals = pl.col("positives", "negatives").sum(), pl.min("low"), pl.max("high")
            self.bins = pl.concat([self.bins, other.bins]).group_by("i", "bin").agg(totals)


@dataclass(eq=False)
class Plan:
    """How to count rows that have `truth`, `block`, `weight` if any, and the columns that the `slicings` name.

    Attributes:
        outputs: For each model, what gives its `prediction` and its scores.
        slicings: Besides the whole: the column of each, and its values.
        sample: Rows like those to come, with every class and slice among them.
        exact: Whether to count what the exact test needs.
    """

    problem: Problem
    outputs: Sequence[Sequence[pl.Expr]]
    slicings: Mapping[int, tuple[str, pl.Series]]
    sample: pl.DataFrame
    exact: bool

    def __post_init__(self) -> None:
        sample = self._read(self.sample.filter(pl.col("weight") > 0) if self.problem.weighted else self.sample)
        self.sample = self.sample.clear()  # which need not go to the workers
        self.terms = {
            (by, name): metrics[0].form.terms(
                self._outputs(sample, metrics[0], by, self._codes(sample, by)),
                options_of(metrics[0], self.problem.positive),
            )
            for name, metrics in self._summed.items()
            for by in self.sizes
        }
        scored = range(len(self.outputs) if self.problem.output == "score" else 0)
        self.edges = [_edges(sample[f"score {model}"], self.problem.threshold) for model in scored]

    @cached_property
    def sizes(self) -> dict[int, int]:
        """The number of slices of each slicing."""
        return {WHOLE: 1, **{by: len(values) for by, (_, values) in self.slicings.items()}}

    @cached_property
    def _summed(self) -> dict[str, list[Metric]]:
        """The confusion counts are kept whatever the metrics, so that any label metric can be asked for later."""
        problem, found = self.problem, dict[str, list[Metric]]()
        for metric in [*map(get, problem.counted), *problem.metrics]:
            if not metric.form.ranks:
                found.setdefault(str(summed_name(metric, problem.positive)), []).append(metric)
        return found

    @property
    def bytes(self) -> int:
        """Of the sums."""
        places = sum(terms.size * self.sizes[by] for (by, _), terms in self.terms.items() if by != FOLDS)
        return 8 * BLOCKS * len(self.outputs) * (places + 6 * sum(self.sizes.values()) * self.ranks)

    @property
    def ranks(self) -> bool:
        return self.problem.output == "score" and FOLDS not in self.slicings

    def _read(self, batch: pl.DataFrame) -> pl.DataFrame:
        each = (own.name.suffix(f" {model}") for model, exprs in enumerate(self.outputs) for own in exprs)
        return batch.with_columns(each)

    def _codes(self, batch: pl.DataFrame, by: int) -> Codes:
        if by == WHOLE:
            return np.zeros(len(batch), np.intp)
        column, values = self.slicings[by]
        return batch[column].replace_strict(values, range(len(values)), return_dtype=pl.Int64).to_numpy()

    def _outputs(self, batch: pl.DataFrame, metric: Metric, by: int, codes: Codes) -> Outputs:
        columns = {str(model): f"{self.problem.reads(metric)} {model}" for model in range(len(self.outputs))}
        table = batch.select(*self.problem.known_columns, **columns).with_columns(pl.Series(PART, codes))
        return Outputs(table, len(self.outputs), self.sizes[by])

    def _sums(self, batch: pl.DataFrame, codes: dict[int, Codes]) -> dict[tuple[int, str], Floats]:
        weight = batch["weight"].to_numpy() if self.problem.weighted else None
        sums = {
            (WHOLE, WEIGHTS): np.full(2, float(len(batch)))
            if weight is None
            else np.array([weight.sum(), weight @ weight])
        }
        evaluated, block = {}, batch["block"].to_numpy()
        for by, size in self.sizes.items():
            blocks = 1 if by == FOLDS else BLOCKS
            unit = codes[by] if by == FOLDS else codes[by] * blocks + block
            sums[by, ROWS] = np.bincount(unit, minlength=size * blocks).reshape(size, blocks).astype(float)
            order = (
                np.argsort(codes[by].astype(np.min_scalar_type(size)), kind="stable")
                if self.exact and size > 1
                else slice(None)
            )
            for name, metrics in self._summed.items():
                terms = self.terms[by, name]
                if name not in evaluated or _reads_part(terms):
                    evaluated[name] = terms.entries(self._outputs(batch, metrics[0], by, codes[by]))
                entries, first = evaluated[name], unit * terms.size
                totals = [
                    sum(np.bincount(first + at, amount, size * blocks * terms.size) for at, amount in own)
                    for own in entries
                ]
                sums[by, name] = np.array(totals, float).reshape(len(entries), size, blocks, -1)
                if weight is not None:
                    squares = [
                        np.bincount(codes[by] * terms.size + own[0][0], weight**2, size * terms.size) for own in entries
                    ]
                    sums[by, squares_name(name)] = np.array(squares).reshape(len(entries), size, 1, -1)
                for metric in metrics if self.exact else ():
                    formula = metric.form.on_totals(options_of(metric, self.problem.positive), terms.size)
                    if formula.right is not None and (key := (by, discordant_name(name, formula))) not in sums:
                        rows = sums[by, ROWS].sum(axis=1).astype(np.intp)
                        sums[key] = discordant_counts(right_rows(formula, entries)[:, order], rows.cumsum() - rows)
        return sums

    @cached_property
    def shifts(self) -> dict[int, int]:
        """A run's `groups` hold a row's class in the lowest bit, then its block, and from these bits on its slices."""
        widths = [(2 * BLOCKS - 1).bit_length(), *((size - 1).bit_length() for size in self.sizes.values())]
        return dict(zip([*self.sizes, len(self.sizes)], np.cumsum(widths).tolist(), strict=True))

    def count(self, batch: pl.DataFrame) -> Tally:
        batch = self._read(batch.filter(pl.col("weight") > 0) if self.problem.weighted else batch)
        codes = {by: self._codes(batch, by) for by in self.sizes}
        tally = Tally(len(batch), self._sums(batch, codes), pl.DataFrame())
        if not self.edges:
            return tally
        actual = (
            batch.select(is_positive(typed(batch, "truth", "truth"), self.problem.positive)[0]).to_series().to_numpy()
        )
        packed = (
            actual
            + 2 * batch["block"].to_numpy().astype(np.intp)
            + sum(codes[by] << self.shifts[by] for by in self.slicings)
        )
        packed = packed.astype(np.uint32 if max(self.shifts.values()) <= 32 else np.uint64)
        weight, bins = batch["weight"].to_numpy() if self.problem.weighted else None, []
        for model, edges in enumerate(self.edges):
            run = ScoreRun(batch[f"score {model}"].cast(pl.Float64).to_numpy(), weight, packed).ascending()
            bins.append(_binned(run, edges).select(pl.lit(model, pl.Int64).alias("i"), pl.all()))
            tally.runs += [(model, run)] * (self.ranks and len(batch) > 0)
        tally.bins = pl.concat(bins)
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


def _reads_part(terms: Terms) -> bool:
    return PART in sources([term.amount for term in terms.of_models[0] if term.amount is not None])


def _binned(run: ScoreRun, edges: Floats) -> pl.DataFrame:
    assert run.groups is not None
    starts = np.concatenate([[0], run.values.searchsorted(edges), [len(run.values)]])
    filled = np.flatnonzero(np.diff(starts))
    weight, actual = 1.0 if run.weights is None else run.weights, run.groups & 1
    sides = {"positives": actual * weight, "negatives": (1 - actual) * weight}
    masses = {name: np.add.reduceat(side, starts[filled]) for name, side in sides.items()}
    return pl.DataFrame(
        {"bin": filled, **masses, "low": run.values[starts[filled]], "high": run.values[starts[filled + 1] - 1]}
    )


def _influence(plan: Plan, runs: SortedRuns) -> dict[tuple[int, str], Floats]:
    """One model's exact AUC and average precision, with their influence per block, from its scores on disk."""
    walks = {by: BlockWalk(size) for by, size in plan.sizes.items()}

    def units(by: int, packed: Any) -> Codes:
        """Each row's place among the slices, blocks and classes."""
        own = (packed >> plan.shifts[by]) & (2 ** (plan.sizes[by] - 1).bit_length() - 1)
        return (own * (2 * BLOCKS) + (packed & (2 * BLOCKS - 1))).astype(np.intp)

    for pieces in runs.ranges():
        above, tied = [], dict.fromkeys(walks, np.zeros(1))
        for _, piece, tie in pieces:
            above.append(piece)
            for by in walks if len(tie.values) else ():
                tied[by] = tied[by] + np.bincount(units(by, tie.groups), tie.weights, plan.sizes[by] * 2 * BLOCKS)
        rows = ScoreRun.joined(above).ascending()[::-1]
        for by, walk in walks.items():
            walk.take(rows.values, units(by, rows.groups), rows.weights)
            walk.take(np.zeros(len(cells := np.flatnonzero(tied[by]))), cells, tied[by][cells])
    return {(by, name): array for by, walk in walks.items() for name, array in walk.sums().items()}


def added_up(plan: Plan, tallies: Iterable[Tally | None], rows: int) -> StreamedSums:
    """The sorted scores wait in the system's temporary folder: 12 bytes per row and model, or 20 with weights."""
    total: Tally | None = None
    with ExitStack() as stack:
        spills = [
            SortedRuns(stack.enter_context(tempfile.TemporaryFile(prefix="polareval-")))
            for _ in plan.edges * plan.ranks
        ]
        bar = stack.enter_context(progress_bar(rows, "row"))
        for tally in filter(None, tallies):
            while tally.runs:
                model, run = tally.runs.pop()
                spills[model].add(True, run)
            if total is None:
                total = tally
            else:
                total.add(tally)
            bar.update(tally.rows)
        assert total is not None
        ranked = in_threads(lambda runs: _influence(plan, runs), spills)
    arrays = total.sums | {key: np.array([own[key] for own in ranked]) for key in (ranked[0] if ranked else ())}
    slices = [values.alias(column) for by, (column, values) in plan.slicings.items() if by != FOLDS]
    longest = max(map(len, slices), default=0)
    return StreamedSums(
        {by: {name: array for (own, name), array in arrays.items() if own == by} for by in plan.sizes},
        total.bins.sort("i", "bin").drop("bin") if total.bins.width else total.bins,
        pl.DataFrame([values.extend_constant(None, longest - len(values)) for values in slices]),
    )
