"""Splits made inside a fit or ahead of a run. They respect the task's group and order."""

from dataclasses import replace
from typing import Any

import polars as pl

from polareval._core.columns import name_of, sources
from polareval._core.options import is_whole
from polareval._learning import Task, complete
from polareval._splitting._draws import leave_one_out
from polareval._splitting._fixed_schemes import TimeOrdered, times_of
from polareval._splitting._random_schemes import AtMost, Holdout, KFold, suited
from polareval._splitting._scheme import Fold, Scheme, Shuffled, check_groups_whole
from polareval._splitting._splitter import Splitter
from polareval.errors import InputError


def as_scheme(split: Any) -> Scheme:
    """A scheme as it is, a number of folds as `KFold`, and a splitter or a list of splits with its own folds."""
    if isinstance(split, Scheme):
        return split
    if is_whole(split):
        return KFold(split)
    if isinstance(split, list) or (hasattr(split, "get_n_splits") and not isinstance(split, type)):
        return Splitter(split)
    raise InputError(
        f"split={split!r} cannot be used. Pass a number of folds, a scheme such as pe.split.KFold(10), or a splitter "
        "of scikit-learn's such as StratifiedKFold(5)."
    )


def settled(scheme: Scheme, frame: pl.DataFrame, task: Task) -> Scheme:
    """The scheme with all that depends on the rows decided."""
    return scheme.on(frame, task) if isinstance(scheme, Splitter) else suited(scheme, frame, task)


def inner_scheme(split: Scheme | None, frame: pl.DataFrame, task: Task) -> Scheme:
    """`split`, by default five folds. For an ordered task, time-ordered folds replace any other kind."""
    scheme = KFold(AtMost(5)) if split is None else split
    if task.order_by is not None and not isinstance(scheme, TimeOrdered):
        scheme = TimeOrdered(getattr(scheme, "k", 5), order_by=task.order_by, gap=task.gap, group=scheme.group)
    if scheme.group is not None and sources(scheme.group) != sources(task.group):
        own = frame.select(leave_one_out(group=scheme.group)).to_series()
        check_groups_whole(frame, task.group, own, "the inner split's own group")
    return settled(scheme.respecting(task), frame, task)


def _latest(frame: pl.DataFrame, task: Task, share: float) -> Fold:
    assert task.order_by is not None
    scheme, place = (
        TimeOrdered(order_by=task.order_by, gap=task.gap, group=task.group),
        times_of(frame, task.order_by).rank("max"),
    )
    late = place > len(frame) - max(1, round(share * len(frame)))
    return scheme.fold(scheme.with_blocks(frame, late.cast(pl.Int32) - 1), 0)


def _drawn(frame: pl.DataFrame, task: Task, share: float, like: Scheme) -> Fold:
    scheme = Holdout(share, group=task.group)
    if isinstance(like, Shuffled):
        scheme = replace(scheme, stratify=like.stratify, key=like.key, seed=like.seed)
    return scheme.fold(scheme.first_draw(frame, task), 0)


def held_out(frame: pl.DataFrame, task: Task, size: float | str | pl.Expr, role: str, like: Scheme) -> Fold:
    """The rows that a Boolean column marks, or a share: the latest if the task is ordered, else drawn as `like` does."""
    if isinstance(size, str | pl.Expr):
        marked, column = complete(frame, role, size), f"{role} column {name_of(size)!r}"
        if marked.dtype != pl.Boolean or marked.n_unique() < 2:
            raise InputError(f"{column} must be Boolean, and true on some rows but not on all.")
        check_groups_whole(frame, task.group, marked, column)
        return Fold(~marked.to_numpy(), marked.to_numpy())
    try:
        return _drawn(frame, task, size, like) if task.order_by is None else _latest(frame, task, size)
    except InputError as error:
        raise InputError(f"{role}={size} cannot be split off {len(frame):,} rows: {error}") from error
