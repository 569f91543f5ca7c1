"""Tests on a score per fold."""

from typing import Literal

import numpy as np
import polars as pl

from polareval._core.columns import Columns, Models
from polareval._core.frames import Frame
from polareval._core.options import check_choice, check_number, check_share
from polareval._core.rows import Missing
from polareval._inference import (
    MARGIN,
    PAIRWISE,
    Differences,
    difference_of,
    from_fold_scores,
    pair_table,
    pairwise,
    with_keys,
    with_margin,
)
from polareval.compare._stored import pairs_of, stored
from polareval.errors import InputError


def corrected_t(
    frame: Frame,
    models: Models,
    *,
    test_train_ratio: float,
    margin: float | None = None,
    higher_is_better: bool = True,
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether two models differ over the same folds, by the paired t test with Nadeau and Bengio's correction.

    The correction allows for the overlap of the training sets. It needs two folds or more.

    Arguments:
        frame: A row per fold, with each model's score on it: a Polars or pandas frame, or an Arrow table.
        test_train_ratio: Test rows over training rows: 1/9 for ten folds. With 0 this is the plain paired t test.
        margin: The least difference that matters. It adds `p_a_better, p_equivalent, p_b_better, verdict` (Benavoli's
            correlated t). The verdict is `"a"`, `"equivalent"` or `"b"` if that probability reaches `level`, and else
            `"undecided"`. None adds nothing.
        higher_is_better: False if the scores are losses. Only the columns of `margin` depend on it.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is the mean of a minus b, `p_value` is two-sided, and `p_adjusted` is Holm's over all rows.
            Where every fold has the same difference, the bounds are null and the sign test stands in.

    Examples:
        >>> import polareval as pe
        >>> folds = pl.DataFrame({"new": [0.83, 0.81, 0.84, 0.80, 0.82], "old": [0.8] * 5})
        >>> round(pe.compare.corrected_t(folds, ["new", "old"], test_train_ratio=1 / 4)["p_value"].item(), 4)
        0.1324
    """
    check_number("test_train_ratio", test_train_ratio)
    check_share("level", level)
    if margin is not None:
        check_number("margin", margin)
    scores = stored(frame, models, by, missing, PAIRWISE if margin is None else (*PAIRWISE, *MARGIN))
    scores.need(2, "folds", "the corrected t test")
    keys, folds = scores.by_slice()
    table = pair_table(from_fold_scores(folds, test_train_ratio), scores.names, keys, "corrected_t", level)
    return pairwise(table if margin is None else with_margin(table, margin, higher_is_better, level), scores.by)


def five_by_two(
    frame: Frame,
    models: Models,
    *,
    test: Literal["f", "t"] = "f",
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether two models differ over five repeats of two folds, by Alpaydin's F test or Dietterich's t test.

    Arguments:
        frame: Ten rows, repeat by repeat, with each model's score on the folds of `KFold(2, repeats=5)`: a Polars or
            pandas frame, or an Arrow table.
        test: `"f"` for Alpaydin's F test, or `"t"` for Dietterich's t test, which sets the first row's difference alone
            against the spread.
        missing: `"raise"` refuses a null or NaN among the scores. `"drop"` leaves such a row out for every model, and
            ten must remain.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is the mean of a minus b over the ten, and its interval uses Dietterich's variance. The bounds
            are null where that is 0, and where they would contradict the test, which is not one of the mean. `p_adjusted` is Holm's over all rows.

    Examples:
        >>> import polareval as pe
        >>> folds = pl.DataFrame({"new": [0.83, 0.81] * 5, "old": [0.8] * 10})
        >>> table = pe.compare.five_by_two(folds, ["new", "old"])
        >>> table.select(pl.col("difference", "statistic", "p_value").round(3)).row(0)
        (0.02, 2.5, 0.162)
    """
    from scipy import special

    check_choice("test", test, ("f", "t"))
    check_share("level", level)
    scores = stored(frame, models, by, missing, PAIRWISE)
    sizes = scores.long.group_by(*scores.by.keys, "i").len()["len"].to_list() or [0]
    if wrong := [size for size in sizes if size != 10]:
        raise InputError(f"5x2cv needs exactly 10 rows, but got {wrong[0]}. Give the folds of KFold(2, repeats=5).")
    (keys, folds), pairs = scores.by_slice(), pairs_of(scores.names)
    gaps = difference_of(folds[:, pairs["i"]], folds[:, pairs["j"]]).reshape(-1, 10)
    variance, signal = (
        ((gaps[:, ::2] - gaps[:, 1::2]) ** 2 / 2).mean(axis=1),
        (gaps**2).mean(axis=1) if test == "f" else gaps[:, 0],
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(signal == 0, 0, signal / (variance if test == "f" else np.sqrt(variance)))
    p_value = special.fdtrc(10, 5, statistic) if test == "f" else 2 * special.stdtr(5, -abs(statistic))
    mean = Differences.plain(gaps.mean(axis=1), np.sqrt(variance), np.full(len(gaps), 5.0))
    table = mean.columns(f"five_by_two_{test}", level).hstack(pl.concat([pairs] * len(folds)))
    own = {"statistic": statistic, "p_value": p_value}
    table = table.with_columns(
        pl.when(pl.Series(mean.flat)).then(name).otherwise(pl.Series(own[name])).alias(name) for name in own
    )
    agrees = (pl.col("p_value") < 1 - level) == (pl.col("lower") * pl.col("upper") > 0)
    return pairwise(with_keys(table.with_columns(pl.when(agrees).then(pl.col("lower", "upper"))), keys), scores.by)
