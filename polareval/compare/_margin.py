"""Whether a difference is big enough to matter (Benavoli, Corani, Demšar and Zaffalon, 2017)."""

import numpy as np
import polars as pl

MARGIN = ("p_a_better", "p_equivalent", "p_b_better", "verdict")


def implied_error(table: pl.DataFrame, level: float) -> pl.Series:
    """The standard error that each row's interval stands for, given its `freedom`. It holds for every kind of test."""
    from scipy import special

    reach = special.stdtrit(table["freedom"].cast(pl.Float64).to_numpy(), (1 + level) / 2)
    return (table["upper"] - table["lower"]) / pl.Series(2 * reach, nan_to_null=True)


def with_margin(table: pl.DataFrame, margin: float, higher_is_better: bool, level: float) -> pl.DataFrame:
    """Pairs with how likely each model is better by more than `margin`, and the outcome that reaches `level`."""
    from scipy import special

    lead = table["difference"].to_numpy() * (1 if higher_is_better else -1)
    error, freedom = implied_error(table, level).to_numpy(), table["freedom"].cast(pl.Float64).to_numpy()
    a, b = (special.stdtr(freedom, (side * lead - margin) / error) for side in (1, -1))
    shares = {"p_a_better": a, "p_equivalent": np.maximum(1 - a - b, 0) if margin else a * 0, "p_b_better": b}
    verdict = pl.coalesce(
        *(
            pl.when(pl.col(name) >= level).then(pl.lit(word))
            for name, word in zip(shares, ("a", "equivalent", "b"), strict=True)
        ),
        pl.lit("undecided"),
    )
    columns = (pl.Series(name, values, nan_to_null=True) for name, values in shares.items())
    return table.with_columns(columns).with_columns(verdict=verdict)
