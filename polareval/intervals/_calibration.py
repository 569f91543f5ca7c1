"""How well predicted probabilities match what happened, as a table of figures with intervals."""

import polars as pl

from polareval._core.columns import Column, Columns, name_of
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.options import check_share, listing
from polareval._core.rows import Missing
from polareval._core.warn import warn
from polareval._inference import CALIBRATION, Sample, as_text, calibration_figures, sample_of, with_keys
from polareval.intervals._binary import two_classes
from polareval.metrics import get


def _warn_of_certain_scores(sample: Sample, score: Column) -> None:
    certain = sample.table.filter(~pl.col("0").is_between(0, 1, closed="none"))
    if len(certain):
        wrong = certain.select(((pl.col("0") > 0) != pl.col("truth")).sum()).item()
        warn(
            f"score column {name_of(score)!r} is exactly 0 or 1 in {len(certain):,} of {len(sample.table):,} rows, "
            f"{wrong:,} of them wrongly. These have no logit, so intercept and slope leave them out. "
            "To count them, clip the scores, as with .clip(0.001, 0.999)."
        )


def calibration(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    bins: int = 10,
    positive: Label | None = None,
    weight: Column | None = None,
    by: Columns = None,
    group: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """How right the probabilities are: calibration intercept and slope, observed over expected, ECE and Brier parts.

    Arguments:
        score: The probability of the positive class, from 0 to 1.
        bins: The number of equal-width bins for `ece`.
        group: A column or a list that marks rows which belong together. The intervals are then cluster-robust. None
            takes the rows to be independent.

    Returns:
        The columns `metric, estimate, lower, upper`, with the rows `intercept` (in the large; ideally 0), `slope` (1),
            `observed_over_expected` (1), `ece` (0), and `miscalibration`, `discrimination` and `uncertainty`, of which
            the Brier score is the first, less the second, plus the third. `ece` and `miscalibration` have no bounds.
            Where the scores separate the classes or are all the same, the slope is null, and with one class the
            intercept too, with a warning. Scores of exactly 0 or 1 are left out of intercept and slope, with a warning.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 0, 0, 0, 1, 1, 1, 0], "risk": [0.1] * 4 + [0.9] * 4})
        >>> table = pe.intervals.calibration(frame, "ill", "risk")
        >>> table.filter(metric="slope")["estimate"].round(2).item()
        0.5
    """
    check_share("level", level)
    ece = get("ece", bins=bins)
    sample, slices = sample_of(
        frame,
        truth,
        [score],
        ece,
        positive=positive,
        by=by,
        missing=missing,
        results=CALIBRATION,
        weight=weight,
        group=group,
    )
    sample = two_classes(sample, truth, score, probability=True)
    _warn_of_certain_scores(sample, score)
    tables, cautions = zip(*(calibration_figures(rows, ece, level) for rows in sample.slices()), strict=True)
    keys = sample.slice_keys
    for caution in sorted(set(filter(None, cautions))):
        if slices.keys:
            places = keys.filter([each == caution for each in cautions]).select(as_text(keys.columns)).to_series()
            caution = f"where {listing(slices.names)} is {listing(sorted(places))}, {caution}"
        warn(caution)
    return slices.restore(with_keys(pl.concat(tables), keys).lazy()).collect()
