"""Where each model ranks, how often it comes out best, and what to expect of the one that is chosen."""

import numpy as np
import polars as pl

from polareval._analysis._selection import Rule, choose, eligible
from polareval._inference import Estimates, best_shares, expected_merit
from polareval.metrics import Metric

RANKING = ("model", "estimate", "lower", "upper", "rank", "rank_lower", "rank_upper", "p_best")


def _rank_bounds(pairs: pl.DataFrame, sign: int, level: float) -> pl.DataFrame:
    """Per model, how many are shown to be `above` and `below` it, by tests that hold for all pairs at once."""
    shown, a_leads = pairs.filter(pl.col("p_adjusted") < 1 - level), pl.col("difference") * sign > 0
    sides = [shown.select(model="a", leads=a_leads), shown.select(model="b", leads=~a_leads)]
    return pl.concat(sides).group_by("model").agg(above=(~pl.col("leads")).sum(), below=pl.col("leads").sum())


def _candidates(summary: pl.DataFrame, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """The places of the models that can win, and their estimates, turned so that higher is better."""
    able = eligible(summary.with_row_index("place"))
    return able["place"].to_numpy(), able["estimate"].to_numpy() * metric.sign


def ranking(
    summary: pl.DataFrame, pairs: pl.DataFrame, metric: Metric, level: float, draws: tuple[Estimates, int, int] | None
) -> pl.DataFrame:
    """Best first. A model that cannot win comes last, without a rank. `draws` are their source, number and seed."""
    sign, able, shares = metric.sign, eligible(summary), None
    if draws is not None and len(able):
        shares = pl.Series(best_shares(draws[0], *_candidates(summary, metric), *draws[1:]), nan_to_null=True)
    ranks = (
        able.with_columns(p_best=pl.lit(shares, pl.Float64))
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


def winners_curse(
    summary: pl.DataFrame, estimates: Estimates, metric: Metric, rule: Rule, winner: str, draws: int, seed: int
) -> pl.DataFrame:
    """The winner's row with the figure to expect of it. Its interval moves along."""
    chosen, best = choose(summary, metric, rule)
    slack = (summary.filter(model=best)["standard_error"].item() or 0) if rule == "one_se" else 0
    merit = expected_merit(estimates, *_candidates(summary, metric), slack, draws, seed)
    if winner != chosen:  # a champion that was kept, or a challenger that owes little to luck
        merit = summary.filter(model=winner)["estimate"].item() * metric.sign
    corrected = pl.lit(merit if metric.sign > 0 else -merit).fill_nan(None).clip(*metric.bounds)
    bounds = (pl.col("lower", "upper") + (corrected - pl.col("estimate"))).clip(*metric.bounds)
    return summary.filter(model=winner).select("model", "metric", "estimate", corrected.alias("corrected"), bounds)
