"""`load`: saved results, opened again."""

from polareval._core.files import PathLike, as_path
from polareval._storage import load_findings
from polareval.experiment._results import Results


def load(folder: PathLike) -> Results:
    """The results that `Results.save` wrote. No code is imported or run, so they hold no models.

    They cannot `refit`. A metric of your own keeps its stored results; pass the `Metric` again to slice it or to change
    the level.

    Arguments:
        folder: Where they were saved. A changed or truncated table is refused, and so is a newer format.

    Returns:
        The `Results`.

    Examples:
        >>> import polareval as pe
        >>> import tempfile
        >>> import polars as pl
        >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     saved = pe.Results.from_predictions(rows, "late", "risk", metrics="roc_auc").save(folder)
        ...     pe.load(saved).summary()["estimate"].item()
        0.75
    """
    return Results(load_findings(as_path(folder)))
