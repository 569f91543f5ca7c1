"""All the checks that need only the rows and the split."""

from collections.abc import Iterator, Sequence

import polars as pl

from polareval._core.columns import Column, name_of
from polareval._core.frames import Frame
from polareval._core.labels import classes_of
from polareval._diagnosis.leak_checks.copies import target_copies
from polareval._diagnosis.leak_checks.duplicates import duplicates
from polareval._diagnosis.leak_checks.finding import Finding, table_of
from polareval._diagnosis.leak_checks.keys import identifiers, row_names, shared_entities
from polareval._diagnosis.leak_checks.profile import profile_of
from polareval._diagnosis.leak_checks.rows import RunRows
from polareval._diagnosis.leak_checks.time import ignored_times
from polareval._learning import Kind, Task, by_name
from polareval._splitting import as_scheme
from polareval.split import KFold, Scheme

_LEAST_ROWS = 5  # of a class, under a scheme without a number of folds


def _few_positives(rows: RunRows) -> Iterator[Finding]:
    if rows.task.kind == "regression":
        return
    counts, positive = dict(rows.truth.value_counts().sort("truth").rows()), rows.task.positive
    sizes = {f"class {label!r}": count for label, count in counts.items()}
    if positive is not None and len(counts) > 2:
        own = counts.get(positive, 0)
        sizes = {f"class {positive!r}": own, "the other classes together": len(rows.truth) - own}
    folds = getattr(rows.scheme, "k", len(rows.truth))
    needed = folds if folds < len(rows.truth) else _LEAST_ROWS
    smallest = min(sizes, key=sizes.__getitem__)
    if sizes[smallest] < needed:
        name = name_of(rows.task.target)
        detail = (
            f"target column {name!r} has {smallest} on only {sizes[smallest]:,} of {len(rows.truth):,} rows, where the "
            f"split needs {needed}, so test sets can lack it. Use fewer folds, merge rare classes, or add rows."
        )
        yield Finding("few_positives", "note", name, detail)


def _leaks(rows: RunRows, final: pl.DataFrame | None) -> list[Finding]:
    if rows.classes < 2:
        return []
    if not rows.numbers.width:
        return list(duplicates(rows, final, []))
    profile = profile_of(rows)
    names = row_names(rows, profile)
    copies = list(duplicates(rows, final, names))
    numbering = list(identifiers(rows, profile, names))
    # Copied rows make every column look like an entity, and a row number on sorted rows looks like the target.
    entities = [] if any(found.severity == "leak" for found in copies) else list(shared_entities(rows, profile))
    keys = [*numbering, *entities]
    explained = {found.column for found in keys}
    giveaways = [found for found in target_copies(rows, profile) if found.column not in explained]
    copied = {found.column for found in giveaways if found.severity == "leak"}
    times = [found for found in ignored_times(rows, profile, final) if found.column not in copied]
    return [*giveaways, *keys, *copies, *times]


def run_checks(frame: pl.DataFrame, task: Task, scheme: Scheme, final: pl.DataFrame | None) -> pl.DataFrame:
    """The checks of a run: `frame` holds the rows that are split, and `task` is resolved, with its target by name."""
    rows = RunRows(frame, task, scheme)
    return table_of([*_leaks(rows, final), *_few_positives(rows)])


def leaks(
    frame: Frame,
    target: Column,
    *,
    split: Scheme | None = None,
    features: Sequence[str] | None = None,
    kind: Kind = "classification",
) -> pl.DataFrame:
    """Look for what would make a score too good to be true: copies of the target, ids, copied rows, entities and drift.

    No model is fitted. `evaluate` runs the same checks by default.

    Arguments:
        frame: The rows that would be evaluated.
        target: The column to predict.
        split: The scheme that would be used. None means `KFold(10)`. A finding that it answers is not reported.
        features: The columns to check. None takes all that have no other role.
        kind: `"classification"` or `"regression"`.

    Returns:
        `check, severity, column, detail`, with a row per finding, and so with none if nothing was found. `check` is
            `target_copy`, `identifier`, `duplicates`, `shared_entity`, `time_ignored` or `few_positives`. `severity` is
            `"leak"` or `"note"`, and `detail` gives the evidence and the fix.

    Examples:
        >>> import polareval as pe
        >>> penguins = pe.datasets.penguins().with_row_index("number")  # they are sorted by species
        >>> pe.diagnose.leaks(penguins, "species").select("check", "severity", "column").rows()
        [('identifier', 'leak', 'number')]
    """
    scheme = as_scheme(KFold() if split is None else split)
    task = Task(target, features=features, kind=kind, group=scheme.group, order_by=getattr(scheme, "order_by", None))
    table, task = task.read(frame, scheme.columns())
    task, computed = by_name(task)
    table = table.with_columns(computed)
    if kind == "classification":
        classes_of(task.truth(table), name_of(target))  # refuses a continuous target
    return run_checks(table, task, scheme, None)
