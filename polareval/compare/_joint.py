"""Whether several AUCs on the same rows differ at all (DeLong, DeLong and Clarke-Pearson, 1988)."""

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns, Models, named
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval._inference import Estimates, difference_of, with_keys
from polareval.compare._rows import auc_estimates

_JOINT = ("test", "statistic", "p_value")
_ROUNDING = 1e-10


def _chi_square(estimates: Estimates) -> dict[str, pl.Series]:
    """Per slice, the test that every model's value equals the first's."""
    from scipy import special

    assert estimates.pairs is not None
    gaps, variances = (
        difference_of(estimates.values[:, 1:], estimates.values[:, :1]),
        np.nan_to_num(estimates.pairs.variance),
    )
    covariance = (variances[:, 1:, :1] + variances[:, :1, 1:] - variances[:, 1:, 1:]) / 2

    # Models that repeat each other leave directions without variance, which add no degree of freedom.
    spreads, directions = np.linalg.eigh(covariance)
    varies = spreads > np.maximum(_ROUNDING * spreads[:, -1:], _ROUNDING**2)
    along = np.einsum("smd,sm->sd", directions, np.nan_to_num(gaps))
    statistic = (along**2 / np.where(varies, spreads, np.inf)).sum(axis=1)
    unmeasured = np.isnan(estimates.pairs.variance).any(axis=(1, 2)) | (~varies & (abs(along) > _ROUNDING)).any(axis=1)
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
    columns = [column for _, column in named(models)]
    estimates, keys, slices = auc_estimates(frame, truth, columns, positive, by, missing, _JOINT)
    table = pl.DataFrame(_chi_square(estimates)).with_columns(test=pl.lit("delong_joint"))
    return slices.restore(with_keys(table, keys).lazy()).collect()
