"""Tests on a score per fold."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import Frame
from polareval._core.options import check_choice, check_number, check_share
from polareval._core.rows import Missing
from polareval.compare._margin import MARGIN, with_margin
from polareval.compare._no_spread import name_of_test, without_certainty
from polareval.compare._pairs import PAIRWISE, Models, pairwise, with_t_interval, with_t_test
from polareval.compare._stored import differences, stored
from polareval.errors import InputError

VALUE = pl.col("value")


def corrected_mean(long: pl.DataFrame, keys: Sequence[str], ratio: float, name: str) -> pl.DataFrame:
    """The mean of `value` per group, with the standard error of Nadeau and Bengio (2003)."""
    return long.group_by(keys).agg(
        VALUE.mean().alias(name),
        standard_error=((1 / VALUE.count() + ratio) * VALUE.var()).sqrt(),
        freedom=VALUE.count().cast(pl.Int64) - 1,
    )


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
        models: Two or more columns of scores, one per model: a list, or a mapping from names to columns.
        test_train_ratio: Test rows over training rows: 1/9 for ten folds. With 0 this is the plain paired t test.
        margin: The least difference that matters. It adds `p_a_better, p_equivalent, p_b_better, verdict` (Benavoli's
            correlated t). The verdict is `"a"`, `"equivalent"` or `"b"` if that probability reaches `level`, and else
            `"undecided"`. None adds nothing.
        higher_is_better: False if the scores are losses. Only the columns of `margin` depend on it.
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        level: How often an interval holds the true difference, between 0 and 1.
        missing: `"raise"` refuses a null or NaN among the scores. `"drop"` leaves such a row out for every model.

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
    keys = scores.by.keys
    gaps = differences(scores.long, scores.names, keys)
    means = corrected_mean(gaps, [*keys, "i", "j", "a", "b"], test_train_ratio, "difference")
    table = without_certainty(with_t_test(means, level))
    if margin is not None:
        table = with_margin(table, margin, higher_is_better, level)
    return pairwise(table, name_of_test("corrected_t"), scores.by)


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
        models: Two or more columns of scores, one per model: a list, or a mapping from names to columns.
        test: `"f"` for Alpaydin's F test, or `"t"` for Dietterich's t test, which sets the first row's difference alone
            against the spread.
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        level: How often an interval holds the true difference, between 0 and 1.
        missing: `"raise"` refuses a null or NaN among the scores. `"drop"` leaves such a row out for every model, and
            ten must remain.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is the mean of a minus b over the ten, and its interval uses Dietterich's variance. Where that
            is 0, the bounds are null. `p_adjusted` is Holm's over all rows.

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
    variance = ((VALUE.gather_every(2) - VALUE.gather_every(2, offset=1)) ** 2 / 2).mean()
    signal = (VALUE**2).mean() if test == "f" else VALUE.first()
    statistic = pl.when(signal == 0).then(0.0).otherwise(signal / (variance if test == "f" else variance.sqrt()))
    table = (
        differences(scores.long, scores.names, scores.by.keys)
        .group_by(*scores.by.keys, "i", "j", "a", "b")
        .agg(difference=VALUE.mean(), standard_error=variance.sqrt(), statistic=statistic, freedom=pl.lit(5))
    )
    values = table["statistic"].to_numpy()
    p_value = special.fdtrc(10, 5, values) if test == "f" else 2 * special.stdtr(5, -abs(values))
    table = with_t_interval(table, "difference", level).with_columns(p_value=p_value)
    return pairwise(without_certainty(table), name_of_test(f"five_by_two_{test}"), scores.by)
