"""`duplicates`: test rows that are copies of training rows, beyond chance."""

from collections.abc import Iterator

import polars as pl

from polareval._core.columns import of_type
from polareval._core.random import Stream
from polareval._diagnosis.leak_checks.finding import Finding
from polareval._diagnosis.leak_checks.rows import RunRows, features_of

_SHARE = 0.05
_MANY_VALUES = 20


def _copied(roles: pl.DataFrame, features: pl.DataFrame) -> pl.DataFrame:
    """A row per set of equal rows that the split can part. A very large set is a default, such as all zeros."""
    keys = features.hash_rows()
    in_order = keys.sort()  # to find the few that repeat, sorting is cheaper than hashing
    repeated = in_order[1:].filter(in_order[1:] == in_order[:-1])
    keyed = roles.with_columns(key=keys).lazy().filter(pl.col("key").is_in(repeated.implode()))
    sets = keyed.group_by("key").agg(pl.col("group", "fold", "truth").n_unique(), pl.col("tested").sum(), rows=pl.len())
    parted = (pl.col("group") > 1) & (pl.col("fold") > 1)
    return sets.filter(parted, pl.col("rows") <= max(10, len(roles) // 50)).collect(engine="in-memory")


def _judged(roles: pl.DataFrame, features: pl.DataFrame, what: str, fix: str) -> Finding | None:
    sets, tested = _copied(roles, features), int(roles["tested"].sum())
    share = int(sets["tested"].sum()) / tested
    if share <= _SHARE or len(sets) < 3:
        return None
    # Rows that are equal by chance stay so about as often when the column with the most values is shuffled.
    richest = max(features.iter_columns(), key=lambda column: column.head(10_000).n_unique())
    shuffled = richest.gather(Stream.of(0, "duplicates").permutation(len(features)))
    chance = int(_copied(roles, features.with_columns(shuffled))["tested"].sum()) / tested
    if share - chance <= _SHARE:
        return None
    agreeing = int((sets["truth"] == 1).sum()) / len(sets)
    counts = roles["truth"].unique_counts() / len(roles)
    by_luck = float((counts * counts).sum())
    same_target = agreeing - by_luck >= 0.9 * (1 - by_luck)
    sure = richest.n_unique() > _MANY_VALUES and share > 2 * chance and same_target and len(sets) >= 5
    detail = (
        f"{share:.0%} of {what}, against {chance:.0%} by chance, and {agreeing:.0%} of the sets of copies have one "
        f"target. If they are the same cases twice, drop the copies with frame.unique(), or {fix}."
    )
    return Finding("duplicates", "leak" if sure else "note", None, detail)


def duplicates(rows: RunRows, final: pl.DataFrame | None, ignored: list[str]) -> Iterator[Finding]:
    """`ignored` are the features that number the rows, in which even copies differ."""
    if of_type(rows.dtypes, lambda dtype: dtype == pl.Object) or len(ignored) == rows.features.width:
        return
    features = rows.features.drop(ignored)
    what = "the rows have a copy of their features that the split lets into their training rows"
    found = _judged(rows.roles.with_columns(tested=True), features, what, "keep them together with the split's group=")
    if final is not None and (found is None or found.severity == "note"):
        both = pl.concat([features, features_of(final, rows.task).drop(ignored)])
        truth = pl.concat([rows.truth, rows.task.truth(final)])
        tested = pl.int_range(pl.len()) >= len(features)
        roles = truth.to_frame().with_columns(tested=tested, group=tested, fold=tested)
        what = "the final test's rows have a copy of their features among the training rows"
        in_final = _judged(roles, both, what, "keep them on one side of final_test")
        found = in_final if in_final and (found is None or in_final.severity == "leak") else found
    if found:
        yield found
