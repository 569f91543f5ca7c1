"""Where each model ranks, how often it comes out best, and what to expect of the one that is chosen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._analysis._selection import Rule, choose, eligible
from polareval._core.arrays import Floats
from polareval.metrics import Metric

RANKING = ("model", "estimate", "lower", "upper", "rank", "rank_lower", "rank_upper", "p_best")
_TIE = 1e-12  # estimates that differ by less than this share are equal


@dataclass(frozen=True, eq=False)
class Draws:
    """How far each model's estimate moves on each resample: a row per model of `names`.

    `left_out`, if it was asked for, is the same for the rows that each resample lacks.
    """

    names: list[str]
    moves: Floats
    left_out: Floats | None = None

    def of(self, names: list[str]) -> "Draws":
        """These models, on the resamples that give all of them a value."""
        rows = [self.names.index(name) for name in names]
        sides = [side[rows] for side in (self.moves, self.left_out) if side is not None]
        defined = np.isfinite(np.vstack(sides)).all(axis=0)
        return Draws(names, *(side[:, defined] for side in sides))


def _wins(merits: Floats) -> Floats:
    """Each model's share of each resample's win."""
    top = merits.max(axis=0)
    best = merits >= top - _TIE * abs(top)
    return best / best.sum(axis=0)


def _rank_bounds(pairs: pl.DataFrame, sign: int, level: float) -> pl.DataFrame:
    """Per model, how many are shown to be `above` and `below` it, by tests that hold for all pairs at once."""
    shown, a_leads = pairs.filter(pl.col("p_adjusted") < 1 - level), pl.col("difference") * sign > 0
    sides = [shown.select(model="a", leads=a_leads), shown.select(model="b", leads=~a_leads)]
    return pl.concat(sides).group_by("model").agg(above=(~pl.col("leads")).sum(), below=pl.col("leads").sum())


def ranking(
    summary: pl.DataFrame, pairs: pl.DataFrame, draws: Draws | None, metric: Metric, level: float
) -> pl.DataFrame:
    """Best first. A model that cannot win comes last, without a rank."""
    sign, able = 1 if metric.higher_is_better else -1, eligible(summary)
    moves = draws.of(able["model"].to_list()).moves if draws and len(able) else np.empty((len(able), 0))
    merits = sign * (able["estimate"].to_numpy()[:, None] + moves)
    p_best = pl.Series(_wins(merits).mean(axis=1) if merits.size else [None] * len(able), dtype=pl.Float64)
    ranks = (
        able.with_columns(p_best=p_best)
        .join(_rank_bounds(pairs, sign, level), on="model", how="left", maintain_order="left")
        .select(
            "model",
            "p_best",
            rank=(sign * pl.col("estimate")).round_sig_figs(12).rank("min", descending=True).cast(pl.Int64),
            rank_lower=1 + pl.col("above").fill_null(0).cast(pl.Int64),
            rank_upper=len(able) - pl.col("below").fill_null(0).cast(pl.Int64),
        )
    )
    table = summary.join(ranks, on="model", how="left", maintain_order="left")
    return table.sort("rank", nulls_last=True, maintain_order=True).select(RANKING)


def _pair_variance(moves: Floats) -> float:
    """The mean variance of a difference between two models, up to a factor."""
    return float((moves - moves.mean(axis=0)).var(axis=1).sum())


def winners_curse(
    summary: pl.DataFrame, resampled: Draws, spread: Draws, metric: Metric, rule: Rule, level: float
) -> pl.DataFrame:
    """The choice is made on each resample and scored on the rows left out (Tsamardinos, Greasidou and Borboudakis, 2018).

    `spread` has the variance of the run's own test. Resampling rows sees only a part of that under folds, so both sides
    of each resample are stretched to match it, at most to twice the variance: the corrected t can be far too wide.
    """
    winner, best = choose(summary, metric, rule)
    able, sign = eligible(summary), 1 if metric.higher_is_better else -1
    names, estimates = able["model"].to_list(), able["estimate"].to_numpy()[:, None]
    own, draws = able.filter(pl.col("model") == winner), resampled.of(names)
    assert draws.left_out is not None
    corrected, lower, upper = None, None, None
    if draws.moves.shape[1] >= 2:
        inside, outside = (side - side.mean(axis=1, keepdims=True) for side in (draws.moves, draws.left_out))
        seen, wanted = _pair_variance(inside), spread.of(names).moves
        stretch = np.sqrt(np.clip(_pair_variance(wanted) / seen, 1, 2)) if seen > 1e-24 and wanted.size else 1
        merits, scores = sign * (estimates + stretch * inside), estimates + stretch * outside
        if rule == "one_se":
            slack = able.filter(pl.col("model") == best)["standard_error"].item() or 0
            chosen = (merits >= merits.max(axis=0) - slack).argmax(axis=0)
        else:
            chosen = _wins(merits).argmax(axis=0)
        values = scores[chosen, np.arange(len(chosen))]
        corrected = float(np.clip(values.mean(), *metric.bounds))
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
        # Resamples of a few groups, or that all agree, show less doubt than there is.
        estimate, *ends = own.select("estimate", "lower", "upper").row(0)
        if None not in ends:
            low, high = min(low, ends[0] - estimate + corrected), max(high, ends[1] - estimate + corrected)
        if high - low > _TIE * abs(corrected):
            lower, upper = np.clip([low, high], *metric.bounds)
    numbers = {"corrected": corrected, "lower": lower, "upper": upper}
    return own.select("model", "metric", "estimate", *(pl.lit(v, pl.Float64).alias(k) for k, v in numbers.items()))
