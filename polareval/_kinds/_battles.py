"""Votes on pairs of models. The predictions have a row per vote: `model`, its `opponent`, and the `score` of the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polareval._core import limits
from polareval._core.arrays import Floats
from polareval._core.columns import Column, Columns, as_list, name_of, sources, values_of
from polareval._core.frames import Frame, check_names, free_names, require, to_eager
from polareval._core.labels import label_key
from polareval._core.options import listing, quoted
from polareval._inference import Estimates, Measured, Spread, of_pairs, rated_models, strengths
from polareval._kinds._item_table import present
from polareval._kinds._problem import PREDICTION_COLUMNS, KindMetric, Predictions, Problem, Reading
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.split import leave_one_out

_POINTS = 400 / math.log(10)  # per unit of strength, so that 400 points are odds of ten to one
_TIES = ["tie", "tie (bothbad)"]
_RATING = KindMetric.named("rating", "rating", True, (-math.inf, math.inf))


def _pairs(
    votes: pl.LazyFrame, models: Sequence[str], groups: pl.Series | None, slices: Sequence[pl.Expr] = ()
) -> pl.DataFrame:
    """What `strengths` reads, per slice."""
    a, b = (pl.col(side).cast(pl.Enum(models)).to_physical().cast(pl.Int32) for side in ("model", "opponent"))
    keys = [
        *slices,
        a.alias("a"),
        b.alias("b"),
        *([] if groups is None else [pl.lit(groups).gather("row").alias("group")]),
    ]
    sums = {"votes": pl.len().cast(pl.Float64), "score": pl.sum("score"), "squares": (pl.col("score") ** 2).sum()}
    return votes.select(*keys, "score").group_by(map(name_of, keys)).agg(**sums).sort("a", "b").collect()


def _wins(pairs: pl.DataFrame, models: int) -> Floats:
    wins, (a, b) = np.zeros((models, models)), pairs.select("a", "b").to_numpy().T
    np.add.at(wins, (a, b), pairs["score"].to_numpy())
    np.add.at(wins, (b, a), (pairs["votes"] - pairs["score"]).to_numpy())
    return wins


def _among_rated(pairs: pl.DataFrame, models: int) -> tuple[np.ndarray, pl.DataFrame]:
    """The places of the models that can be rated, and their pairs with each other, numbered anew."""
    rated = np.flatnonzero(rated_models(_wins(pairs, models)))
    places = pl.col("a", "b").replace_strict(rated.tolist(), range(len(rated)), default=None, return_dtype=pl.Int32)
    return rated, pairs.with_columns(places).drop_nulls(["a", "b"])


@dataclass(frozen=True, eq=False, kw_only=True)
class Battles(Problem):
    name = "battles"
    output = "score"
    unit = "vote"
    target_title = "Outcome"
    source = "votes"
    read_by = "from_battles"
    has_truth = False
    sections = ("any two", "first position")

    def restored(self) -> "Battles":
        return replace(self, metrics=(_RATING,))

    @property
    def basis(self) -> str:
        return "Bradley-Terry ratings"

    def other_metric(self, wanted: str | Metric, known: pl.DataFrame | None = None) -> Metric:
        raise InputError("the one metric of votes is 'rating'. Leave the metric out.")

    def measured(self, record: Predictions, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        names, size = list(map(name_of, slices)), len(record.models)
        pairs = _pairs(record.predictions, record.models, record.groups, slices)
        parts = pairs.sort(names, nulls_last=True, maintain_order=True).partition_by(names) if names else [pairs]
        (values, degrees), covariance = (
            np.full((2, len(parts), size), np.nan),
            np.full((len(parts), size, size), np.nan),
        )
        votes = np.array([(wins := _wins(part, size)).sum(axis=0) + wins.sum(axis=1) for part in parts])
        for place, (rated, own) in enumerate(_among_rated(part, size) for part in parts):
            if len(rated):
                values[place, rated], covariance[place][np.ix_(rated, rated)], degrees[place, rated] = strengths(
                    own, len(rated)
                )
        variance = np.diagonal(covariance, axis1=1, axis2=2) * _POINTS**2
        with np.errstate(divide="ignore", invalid="ignore"):  # Satterthwaite's, but the two may rest on the same groups
            shared = np.fmin(
                of_pairs(variance, np.add) ** 2 / of_pairs(variance**2 / degrees, np.add), of_pairs(degrees, np.maximum)
            )
        between = Spread((of_pairs(variance, np.add) - 2 * covariance * _POINTS**2).clip(0), shared)
        estimates = Estimates(
            values=1000 + _POINTS * values,
            own=Spread(variance.clip(0), degrees),
            pairs=between,
            test="paired_t" if record.groups is None else "cluster_t",
            units=np.array(
                [part["votes"].sum() if record.groups is None else part["group"].n_unique() for part in parts], float
            ),
            trials=votes,
        )
        keys = pl.concat(part.select(names).head(1) for part in parts) if names else pl.DataFrame()
        return Measured(estimates, keys, votes, np.ones((1, 1)))

    def details(self, record: Predictions) -> dict[str, pl.DataFrame]:
        """Under `first_position`: what being shown first is worth in rating points, and its `share` of the wins among equals."""
        from scipy import special

        rated, pairs = _among_rated(_pairs(record.predictions, record.models, record.groups), len(record.models))
        values, covariance, degrees = strengths(pairs, len(rated), position=True)
        advantage, half_width = values[-1], special.stdtrit(degrees[-1], 0.975) * np.sqrt(covariance[-1, -1])
        figures = _POINTS * (advantage + np.array([0, -1, 1]) * half_width)
        table = dict(zip(("advantage", "lower", "upper", "share"), [*figures, special.expit(advantage)], strict=True))
        return {"first_position": pl.DataFrame(table).fill_nan(None)}


def _outcomes(sides: list[pl.Series], winners: pl.Series, columns: Sequence[str], name: str) -> pl.Series:
    """The score of the first side in each vote."""
    spellings = winners.unique()
    words = {**dict.fromkeys(_TIES, 0.5), **dict(zip(label_key(pl.Series(columns)), (1.0, 0.0), strict=True))}
    by_word = pl.lit(winners).replace_strict(
        spellings, label_key(spellings).replace_strict(words, default=None), return_dtype=pl.Float64
    )
    by_name = pl.when(winners == sides[0]).then(1.0).when(winners == sides[1]).then(0.0)
    table = pl.select(word=by_word, name=by_name)
    scores, clash = table["word"].fill_null(table["name"]), (table["word"] != table["name"]).fill_null(False)
    if clash.any():
        raise InputError(
            f"winner column {name!r} holds {quoted(winners.filter(clash)[0])}, which names a column and the model in the other. Rename the columns."
        )
    if scores.has_nulls():
        raise InputError(
            f"winner column {name!r} holds {listing(winners.filter(scores.is_null()).unique(maintain_order=True), 5)}. A winner is "
            f"{listing(columns).replace(' and ', ', ')}, the name of one of that vote's two models, or 'tie'. Replace the others, or drop those votes."
        )
    return scores


def _unrated(wins: Floats, names: pl.Series) -> list[str]:
    """Warnings for the models that get no rating."""
    rated, never_lost, never_won = rated_models(wins), ~wins.any(axis=0), ~wins.any(axis=1)
    causes = {
        "never lost or tied": never_lost,
        "never won or tied": never_won,
        "had no wins and losses that link up with the rest": ~rated & ~never_lost & ~never_won,
    }
    notes = [
        f"{listing(names.gather(np.flatnonzero(own)))} {cause}, so no finite rating fits, and none is given. Collect more votes."
        for cause, own in causes.items()
        if own.any()
    ]
    if not rated.any():
        raise InputError(f"no model can be rated. {' '.join(notes)}")
    return notes


def read_battles(frame: Frame, a: Column, b: Column, winner: Column, group: Columns, by: Columns) -> Reading:
    """The arguments are those of `Results.from_battles`."""
    frame = to_eager(frame, sources(a, b, winner, group, by))
    require(frame.columns, a=a, b=b, winner=winner, group=group, by=by)
    if frame.is_empty():
        raise InputError("the frame has no rows. Pass a row for each vote.")
    check_names("by", slices := list(map(name_of, as_list(by))), ())
    *sides, winners = (
        present(frame, role, column).cast(pl.String) for role, column in (("a", a), ("b", b), ("winner", winner))
    )
    if (same := sides[0] == sides[1]).any():
        raise InputError(
            f"{same.sum():,} votes have {quoted(sides[0].filter(same)[0])} or another model on both sides, which says nothing. Drop them."
        )
    names = pl.concat([side.unique() for side in sides]).unique().sort()
    limits.RATED.check(
        len(names), f"the votes name {len(names):,} models", "Check that a and b name models, and not answers."
    )
    renamed = free_names(slices, [*PREDICTION_COLUMNS, "opponent"])
    columns = {"model": sides[0], "row": pl.int_range(len(frame), eager=True), "opponent": sides[1]}
    columns["score"] = _outcomes(sides, winners, [name_of(a), name_of(b)], name_of(winner))
    columns |= {
        renamed.get(name, name): values_of(frame, column) for name, column in zip(slices, as_list(by), strict=True)
    }
    votes, groups, settings = (
        pl.DataFrame(columns).lazy(),
        None,
        {"scheme": "battles", "a": name_of(a), "b": name_of(b)},
    )
    if as_list(group):
        groups = frame.select(leave_one_out(group=group).alias("group")).to_series()
        settings["group"] = ", ".join(map(name_of, as_list(group)))
    wins = _wins(_pairs(votes, names.to_list(), None), len(names))
    return Reading(
        problem=Battles(target=name_of(winner), metrics=(_RATING,)),
        predictions=votes,
        sizes=dict(zip(names, (wins.sum(axis=0) + wins.sum(axis=1)).round().astype(int).tolist(), strict=True)),
        rows=len(frame),
        units=len(frame),
        settings=settings,
        by=slices,
        renamed=renamed,
        groups=groups,
        notes=_unrated(wins, names),
    )
