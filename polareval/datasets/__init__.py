"""Two small real data sets. `CREDITS.md`, beside this file, names their makers and licences."""

from importlib import resources

import polars as pl

__all__ = ["breast_cancer", "penguins"]


def _read(name: str) -> pl.DataFrame:
    return pl.read_csv(resources.files(__name__).joinpath(f"{name}.csv").read_bytes(), infer_schema_length=None)


def penguins() -> pl.DataFrame:
    """344 penguins of three `species`, with text columns and missing values (Gorman, Horst and Hill; CC0).

    Returns:
        A row per penguin, with `species`, `island`, `bill_length_mm`, `bill_depth_mm`, `flipper_length_mm`,
            `body_mass_g`, `sex` and `year`. The four measurements are null on 2 rows, and `sex` on 11.

    Examples:
        >>> import polareval as pe
        >>> pe.datasets.penguins().group_by("species").len().sort("species").rows()
        [('Adelie', 152), ('Chinstrap', 68), ('Gentoo', 124)]
    """
    return _read("penguins")


def breast_cancer() -> pl.DataFrame:
    """569 tumours, with 30 measurements and a `diagnosis` (Wolberg, Mangasarian and Street; CC BY 4.0).

    Returns:
        A row per tumour, without nulls. Each of ten features of its cell nuclei has three columns, such as
            `mean_radius`, `radius_error` and `worst_radius`. `diagnosis` is `"benign"` or `"malignant"`.

    Examples:
        >>> import polareval as pe
        >>> pe.datasets.breast_cancer().group_by("diagnosis").len().sort("diagnosis").rows()
        [('benign', 357), ('malignant', 212)]
    """
    return _read("breast_cancer")
