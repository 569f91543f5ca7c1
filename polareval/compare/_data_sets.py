"""Tests on a score per data set (Demšar, 2006)."""

from typing import Any

import numpy as np
import polars as pl

from polareval._core.columns import Columns, Models
from polareval._core.frames import Frame
from polareval._core.options import check_share
from polareval._core.rows import Missing
from polareval._core.warn import warn
from polareval._inference import PAIRWISE, difference_of, pairwise, with_keys
from polareval.compare._stored import Stored, pairs_of, stored
from polareval.errors import InputError

_DIGITS = 12  # scores that agree this far are tied
_WALSH_ROWS = 3_000  # beyond this the n² averages are too many, and the median stands in
RANK, VALUE = pl.col("rank"), pl.col("value")


def _signed_rank(gaps: Any, level: float) -> dict[str, float | None]:
    from scipy import special, stats

    n = len(gaps)
    statistic, p_value = stats.wilcoxon(gaps, zero_method="zsplit") if gaps.any() else (n * (n + 1) / 4, 1)
    numbers = {"statistic": float(statistic), "p_value": float(p_value), "lower": None, "upper": None}
    if n > _WALSH_ROWS:
        return {**numbers, "difference": float(np.median(gaps))}
    averages = np.sort(np.add.outer(gaps, gaps)[np.triu_indices(n)]) / 2
    spread = np.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    outside = int(np.floor(len(averages) / 2 - special.ndtri((1 + level) / 2) * spread - 0.5))
    if outside >= 0:
        lower, upper = averages[outside], averages[-1 - outside]
        # The bounds come from the normal approximation. Close to 0, the test has the last word.
        if p_value >= 1 - level:
            lower, upper = min(lower, 0), max(upper, 0)
        if upper - lower > 1e-10 * abs(upper) and (p_value < 1 - level) == (lower * upper > 0):
            numbers |= {"lower": float(lower), "upper": float(upper)}
    return {**numbers, "difference": float(np.median(averages))}


def wilcoxon(
    frame: Frame, models: Models, *, by: Columns = None, level: float = 0.95, missing: Missing = "raise"
) -> pl.DataFrame:
    """Whether one model beats another across data sets, by Wilcoxon's signed-rank test.

    The ranks of zero differences are split between the sides. It needs two data sets or more, and refuses scores that
    are all 0 or 1, for which there is `mcnemar`.

    Arguments:
        frame: A row per data set, with each model's score on it: a Polars or pandas frame, or an Arrow table.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is the Hodges-Lehmann estimate of a minus b. Its interval is null when there are too few data
            sets for one, or so many ties that it would have no width. Above 3,000 rows it is the median difference,
            without an interval. `p_value` is two-sided, and `p_adjusted` is Holm's over all rows.

    Examples:
        >>> import polareval as pe
        >>> scores = pl.DataFrame({"new": [81, 72, 93, 64, 85, 76], "old": [80, 70, 90, 60, 80, 70]})
        >>> pe.compare.wilcoxon(scores, ["new", "old"]).select("a", "b", "difference", "p_value").row(0)
        ('new', 'old', 3.5, 0.03125)
    """
    check_share("level", level)
    scores = stored(frame, models, by, missing, PAIRWISE)
    scores.need(2, "data sets", "Wilcoxon's test")
    (keys, sets), pairs = scores.by_slice(), pairs_of(scores.names)
    gaps = difference_of(sets[:, pairs["i"]], sets[:, pairs["j"]]).reshape(-1, sets.shape[-1])
    differ, ties = np.nan_to_num(gaps).any(axis=1), (gaps == 0).sum(axis=1) / np.isfinite(gaps).sum(axis=1)
    if differ.any() and scores.long["value"].is_in([0.0, 1.0]).all():
        raise InputError(
            "every score is 0 or 1, so Wilcoxon's difference, a median, would say nothing of how far the models differ. "
            "For right and wrong answers use McNemar's test: pe.compare.mcnemar(frame, pl.lit(1), models)."
        )
    rounded = (pl.Series(own).drop_nans().round_sig_figs(_DIGITS - 3).to_numpy() for own in gaps)
    schema = dict.fromkeys(("difference", "lower", "upper", "statistic", "p_value"), pl.Float64)
    table = pl.DataFrame([_signed_rank(own, level) for own in rounded], schema).hstack(pl.concat([pairs] * len(sets)))
    if len(
        table.filter(
            pl.Series(np.asarray(differ)), pl.Series(ties > 0.5) | (pl.col("p_value") < 1 - level), difference=0
        )
    ):
        warn(
            "so many scores are tied that Wilcoxon's difference, a median, is 0 although the models differ. "
            "Compare the means with the paired t test: pe.compare.corrected_t(frame, models, test_train_ratio=0)."
        )
    return pairwise(with_keys(table.with_columns(test=pl.lit("wilcoxon")), keys), scores.by)


def _mean_ranks(scores: Stored, higher_is_better: bool) -> pl.DataFrame:
    """Per group and model: the mean `rank`, the mean of its `square`, and the number of data `sets`."""
    rank = VALUE.round_sig_figs(_DIGITS).rank(descending=higher_is_better).over("unit")
    return (
        scores.long.with_columns(rank=rank)
        .group_by(*scores.by.keys, "i")
        .agg(RANK.mean(), square=(RANK**2).mean(), sets=pl.len().cast(pl.Float64))
        .sort(*scores.by.keys, "i", nulls_last=True)
    )


def ranks(
    frame: Frame, models: Models, *, higher_is_better: bool = True, by: Columns = None, missing: Missing = "raise"
) -> pl.DataFrame:
    """Each model's mean rank over the data sets, where 1 is best.

    Arguments:
        frame: A row per data set, with each model's score on it: a Polars or pandas frame, or an Arrow table.
        higher_is_better: False if the scores are losses.

    Returns:
        A row per model, in the order given, with `model, rank`. Models that tie on a data set share their ranks there.

    Examples:
        >>> import polareval as pe
        >>> scores = pl.DataFrame({"forest": [91, 84, 77, 95], "tree": [88, 85, 70, 90], "stump": [80, 71, 62, 83]})
        >>> pe.compare.ranks(scores, ["forest", "tree", "stump"]).rows()
        [('forest', 1.25), ('tree', 1.75), ('stump', 3.0)]
    """
    scores = stored(frame, models, by, missing, ("model", "rank"))
    scores.need(1, "data set", "ranking")
    table = _mean_ranks(scores, higher_is_better).with_columns(
        model=pl.lit(pl.Series(scores.names)).gather(pl.col("i"))
    )
    return scores.by.restore(table.lazy()).collect()


def friedman(
    frame: Frame, models: Models, *, tie_correction: bool = True, by: Columns = None, missing: Missing = "raise"
) -> pl.DataFrame:
    """Whether three or more models differ at all across data sets, by Friedman's test and by Iman and Davenport's.

    It needs two data sets or more. `nemenyi` then says which pairs differ.

    Arguments:
        frame: A row per data set, with each model's score on it: a Polars or pandas frame, or an Arrow table.
        models: Three or more columns of scores, one per model: a list, or a mapping from names to columns.
        tie_correction: Whether the statistic allows for tied ranks, as scipy's does. False gives Demšar's formula.

    Returns:
        The columns `test, statistic, p_value`, with the rows `"friedman"` (chi-square) and `"iman_davenport"` (F).
            Where all data sets rank the models alike, F is infinite and takes Friedman's p-value.

    Examples:
        >>> import polareval as pe
        >>> scores = pl.DataFrame({"forest": [91, 84, 77, 95], "tree": [88, 85, 70, 90], "stump": [80, 71, 62, 83]})
        >>> table = pe.compare.friedman(scores, ["forest", "tree", "stump"])
        >>> table.with_columns(pl.col("statistic", "p_value").round(3)).rows()
        [('friedman', 6.5, 0.039), ('iman_davenport', 13.0, 0.007)]
    """
    from scipy import special

    scores = stored(frame, models, by, missing, ("test", "statistic", "p_value"), least=3)
    scores.need(2, "data sets", "Friedman's test")
    k, sets = len(scores.names), pl.col("sets").first()
    middle = (k + 1) / 2
    spread = pl.col("square").sum() - k * middle**2 if tie_correction else pl.lit(k * (k * k - 1) / 12)
    between = ((RANK - middle) ** 2).sum()
    chi2 = pl.when(between == 0).then(0.0).otherwise(sets * (k - 1) * between / spread)
    table = scores.by.aggregate(_mean_ranks(scores, True).lazy(), chi2=chi2, sets=sets).collect()
    statistic, n = table["chi2"].to_numpy(), table["sets"].to_numpy()
    with np.errstate(divide="ignore"):
        f = (n - 1) * statistic / np.maximum(n * (k - 1) - statistic, 0)
    by_chi2 = special.chdtrc(k - 1, statistic)
    # Data sets that all rank the models alike leave F no spread to divide by, which is no ground for a p-value of 0.
    by_f = np.where(statistic < n * (k - 1) * (1 - 1e-12), special.fdtrc(k - 1, (k - 1) * (n - 1), f), by_chi2)
    both = pl.concat(
        [
            table.with_columns(test=pl.lit("friedman"), statistic=statistic, p_value=by_chi2),
            table.with_columns(test=pl.lit("iman_davenport"), statistic=f, p_value=by_f),
        ]
    )
    return scores.by.restore(both.lazy().sort(*scores.by.keys, "test", nulls_last=True)).collect()


def nemenyi(
    frame: Frame,
    models: Models,
    *,
    higher_is_better: bool = True,
    alpha: float = 0.05,
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Which pairs of models differ across data sets, by Nemenyi's test of their mean ranks.

    It needs two data sets or more.

    Arguments:
        frame: A row per data set, with each model's score on it: a Polars or pandas frame, or an Arrow table.
        higher_is_better: False if the scores are losses.
        alpha: The chance of any false finding among all pairs, which sets `critical_difference`.
        level: How often the intervals of all pairs hold their true differences at once, between 0 and 1.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`, and then
            `rank_a, rank_b, critical_difference`. `difference` is `rank_a` minus `rank_b`, so it is below 0 when a is
            better. The test is family-wise already, so `p_adjusted` equals `p_value`.

    Examples:
        >>> import polareval as pe
        >>> scores = pl.DataFrame({"forest": [91, 84, 77, 95], "tree": [88, 85, 70, 90], "stump": [80, 71, 62, 83]})
        >>> table = pe.compare.nemenyi(scores, ["forest", "tree", "stump"])
        >>> table.select("a", "b", "difference", pl.col("critical_difference", "p_value").round(3))
        shape: (3, 5)
        ┌────────┬───────┬────────────┬─────────────────────┬─────────┐
        │ a      ┆ b     ┆ difference ┆ critical_difference ┆ p_value │
        │ ---    ┆ ---   ┆ ---        ┆ ---                 ┆ ---     │
        │ str    ┆ str   ┆ f64        ┆ f64                 ┆ f64     │
        ╞════════╪═══════╪════════════╪═════════════════════╪═════════╡
        │ forest ┆ tree  ┆ -0.5       ┆ 1.657               ┆ 0.759   │
        │ forest ┆ stump ┆ -1.75      ┆ 1.657               ┆ 0.036   │
        │ tree   ┆ stump ┆ -1.25      ┆ 1.657               ┆ 0.181   │
        └────────┴───────┴────────────┴─────────────────────┴─────────┘
    """
    from scipy import stats

    check_share("alpha", alpha)
    check_share("level", level)
    scores = stored(frame, models, by, missing, (*PAIRWISE, "rank_a", "rank_b", "critical_difference"))
    scores.need(2, "data sets", "Nemenyi's test")
    k, keys, means = len(scores.names), scores.by.keys, _mean_ranks(scores, higher_is_better)
    ranges = stats.studentized_range(k, np.inf)
    critical, half_width = (float(ranges.ppf(share)) / np.sqrt(2) for share in (1 - alpha, level))
    difference, error = pl.col("rank_a") - pl.col("rank_b"), (k * (k + 1) / 6 / pl.col("sets")).sqrt()
    table = (
        pairs_of(scores.names)
        .join(means.rename({"rank": "rank_a"}), on="i")
        .join(means.select(*keys, j="i", rank_b="rank"), on=[*keys, "j"], nulls_equal=True)
        .with_columns(
            difference=difference,
            lower=difference - error * half_width,
            upper=difference + error * half_width,
            statistic=difference / error,
            critical_difference=error * critical,
        )
    )
    p_value = np.clip(ranges.sf(np.sqrt(2) * abs(table["statistic"].to_numpy())), 0, 1)
    table = table.with_columns(test=pl.lit("nemenyi"), p_value=p_value, p_adjusted=p_value)
    return scores.by.restore(table.lazy().sort(*keys, "i", "j", nulls_last=True)).collect()
