"""Whether several AUCs on the same rows differ at all (DeLong, DeLong and Clarke-Pearson, 1988)."""

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval.compare._pairs import Models, gap, named, pair_table
from polareval.intervals import mean_and_error, placements, sample_of, sides_of
from polareval.metrics import get

_JOINT = ("test", "statistic", "p_value")
_ROUNDING = 1e-10


def _chi_square(table: pl.DataFrame, names: list[str]) -> dict[str, pl.Series]:
    """Per slice of placements, the test that every model's AUC equals the first's."""
    from scipy import special

    sides = [sides_of(str(i)) for i in range(len(names))]
    aucs = [mean_and_error(*side)[0] for side in sides]
    gaps = table.select(gap(auc, aucs[0]).alias(str(i)) for i, auc in enumerate(aucs[1:])).to_numpy()
    pairs = pair_table(names).select("i", "j")
    errors = table.select(
        mean_and_error(sides[i][0] - sides[j][0], sides[i][1] - sides[j][1])[1].alias(f"{i} {j}")
        for i, j in pairs.rows()
    ).to_numpy()
    variances = np.zeros((len(table), len(names), len(names)))
    variances[:, pairs["i"], pairs["j"]] = variances[:, pairs["j"], pairs["i"]] = np.nan_to_num(errors) ** 2
    covariance = (variances[:, 1:, :1] + variances[:, :1, 1:] - variances[:, 1:, 1:]) / 2

    # Models that repeat each other leave directions without variance, which add no degree of freedom.
    spreads, directions = np.linalg.eigh(covariance)
    varies = spreads > np.maximum(_ROUNDING * spreads[:, -1:], _ROUNDING**2)
    along = np.einsum("smd,sm->sd", directions, np.nan_to_num(gaps))
    statistic = (along**2 / np.where(varies, spreads, np.inf)).sum(axis=1)
    unmeasured = np.isnan(errors).any(axis=1) | (~varies & (abs(along) > _ROUNDING)).any(axis=1)
    statistic[unmeasured] = np.nan
    p = special.chdtrc(np.maximum(varies.sum(axis=1), 1), statistic)
    return {"statistic": pl.Series(statistic, nan_to_null=True), "p_value": pl.Series(p, nan_to_null=True)}


def delong_joint(
    frame: Frame,
    truth: Column,
    models: Models,
    *,
    positive: Label | None = None,
    by: Columns = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """DeLong's test of whether several AUCs on the same rows differ at all.

    Arguments:
        frame: The test rows: a Polars or pandas frame, or an Arrow table.
        truth: The column of true labels: a name or an expression.
        models: Two or more columns of scores, one per model: a list, or a mapping from names to columns.
        positive: The positive label, which high scores stand for. With None, truth must be Boolean or 0/1.
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        missing: `"raise"` refuses a null or NaN in the truth or in a model's column. `"drop"` leaves such a row out for
            every model.

    Returns:
        A row per slice, with `test, statistic, p_value`. The statistic is chi-square, with one degree of freedom fewer
            than there are models; a model that ranks the rows as another does is not counted. Both numbers are null
            without two rows of each class, and where AUCs differ with no variance, as those of a perfect and a constant
            score do.

    Examples:
        >>> import polareval as pe
        >>> markers = ["mean_texture", "mean_radius", "worst_radius"]
        >>> test = pe.compare.delong_joint(pe.datasets.breast_cancer(), "diagnosis", markers, positive="malignant")
        >>> test["p_value"].item() < 0.001
        True
    """
    names, columns = zip(*named(models), strict=True)
    sample, slices = sample_of(
        frame, truth, columns, get("roc_auc"), positive=positive, by=by, missing=missing, results=_JOINT
    )
    table = placements(sample)
    if sample.keys:
        table = table.sort(sample.keys, nulls_last=True)
    table = table.with_columns(test=pl.lit("delong_joint"), **_chi_square(table, list(names)))
    return slices.restore(table.lazy()).collect()
