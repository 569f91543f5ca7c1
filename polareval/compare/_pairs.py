"""The frame that every pairwise test returns, and the steps that they share."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import polars as pl

from polareval._core.columns import Column, name_of
from polareval._core.frames import By
from polareval.errors import InputError

Models = Sequence[Column] | Mapping[str, Column]
PAIRWISE = ("a", "b", "test", "difference", "lower", "upper", "statistic", "p_value", "p_adjusted")
DIFFERENCE, ERROR = pl.col("difference"), pl.col("standard_error")


def named(models: Models, least: int = 2) -> list[tuple[str, Column]]:
    if isinstance(models, Mapping):
        pairs = [(str(name), column) for name, column in models.items()]
    else:
        pairs = [(name_of(column), column) for column in ([models] if isinstance(models, str | pl.Expr) else models)]
    if len(pairs) < least:
        raise InputError(f"this needs at least {least} models, but got {len(pairs)}. List a column per model.")
    return pairs


def pair_table(names: Sequence[str]) -> pl.DataFrame:
    """`i, j, a, b` for each pair of models, in the order given."""
    rows = [(i, j, names[i], names[j]) for i, j in combinations(range(len(names)), 2)]
    return pl.DataFrame(rows, {"i": pl.Int64, "j": pl.Int64, "a": pl.String, "b": pl.String}, orient="row")


def gap(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """a - b, and exactly 0 where they differ by rounding alone."""
    return pl.when((a - b).abs() <= 1e-13 * a.abs()).then(0.0).otherwise(a - b)


def holm(p: pl.Expr) -> pl.Expr:
    order = p.arg_sort(nulls_last=True)
    stepped = ((p.count().cast(pl.Int64) - pl.int_range(pl.len())) * p.gather(order)).cum_max()
    return stepped.clip(0, 1).gather(order.arg_sort())


def with_t_test(table: pl.DataFrame, level: float) -> pl.DataFrame:
    """Add the test and interval for `difference`, from `standard_error` and `freedom`, which may be infinite."""
    from scipy import special

    no_difference = (DIFFERENCE == 0) & ERROR.is_not_null()
    table = table.with_columns(statistic=pl.when(no_difference).then(0.0).otherwise(DIFFERENCE / ERROR))
    p = 2 * special.stdtr(table["freedom"].cast(pl.Float64).to_numpy(), -abs(table["statistic"].to_numpy()))
    return with_t_interval(table, "difference", level).with_columns(p_value=pl.Series(p, nan_to_null=True))


def with_t_interval(table: pl.DataFrame, centre: str, level: float) -> pl.DataFrame:
    from scipy import special

    quantile = special.stdtrit(table["freedom"].cast(pl.Float64).to_numpy(), (1 + level) / 2)
    reach = pl.lit(pl.Series(quantile, nan_to_null=True)) * ERROR
    return table.with_columns(lower=pl.col(centre) - reach, upper=pl.col(centre) + reach)


def with_second(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """The pairs that hold the model `name`, with it as `b`."""
    signed = pl.col("signed").fill_null(True) if "signed" in table else pl.lit(True)  # McNemar's statistic is a count
    turned = table.filter(a=name).with_columns(
        (0 - DIFFERENCE).alias("difference"),
        i="j",
        j="i",
        a="b",
        b="a",
        lower=-pl.col("upper"),
        upper=-pl.col("lower"),
        statistic=pl.when(signed).then(0 - pl.col("statistic")).otherwise("statistic"),
    )
    return pl.concat([table.filter(b=name), turned])


def pairwise(table: pl.DataFrame, test: str | pl.Expr, by: By) -> pl.DataFrame:
    """The finished frame, from one with the private `by` columns, `i, j, a, b` and the test's numbers."""
    table = table.sort(*by.keys, "i", "j", nulls_last=True)
    name = pl.lit(test) if isinstance(test, str) else test
    return by.restore(table.with_columns(test=name, p_adjusted=holm(pl.col("p_value"))).lazy()).collect()
