"""Steps and a learner as one learner, so that nothing is learnt from test rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polareval._adapters import (
    Walk,
    as_learner,
    copies_leak,
    fit_model,
    fits_frames,
    passed_through,
    refuse_shifted_columns,
    set_aside,
)
from polareval._core.columns import as_list, col, name_of, sources
from polareval._core.warn import warn
from polareval._learning import (
    BaseLearner,
    Task,
    Wrapper,
    by_name,
    fitted,
    fresh,
    new_rows_after,
    outputs_of,
    training_rows_after,
    untouched,
)
from polareval.errors import InputError
from polareval.models._columns import Columns
from polareval.models._transformer import fit_transformer


def _check_order(step: Any, later: Walk) -> None:
    """For a balancing step ahead of something that holds out rows."""
    name, adds_rows = type(step).__name__, getattr(step, "adds_rows", False)
    for part in later.parts:
        if part.cross_validates and adds_rows:
            raise copies_leak(step, part.name)
        if part.cross_validates and re.search("Calibrated|Threshold", part.name):
            raise InputError(
                f"{name} runs ahead of {part.name}, which would then fit the wrong class balance. "
                f"Put the step inside it: {part.name}(Pipeline([{name}()], learner))."
            )
    harm = "rows made from one row land on both sides" if adds_rows else "they are scored at the wrong class balance"
    warn(
        f"{name} runs ahead of something that holds out rows, so {harm}. Balance last and inside: "
        f"Tuned(Pipeline([{name}()], learner), ...); for a tree, use pruning='pessimistic'."
    )


@dataclass(frozen=True, eq=False)
class FittedPipeline(Wrapper):
    """`steps` are the fitted steps that apply to new rows, and `model` is the fitted learner."""

    steps: Sequence[Any]

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        for step in self.steps:
            frame = new_rows_after(step, frame)
        return outputs_of(self.model, frame)


@dataclass(frozen=True)
class Pipeline(BaseLearner[FittedPipeline]):
    """Steps and a learner as one learner, so that no step learns from test rows.

    It fits each step in turn on the training rows, and then the learner. Balancing steps run at `fit` only. The fitted
    model has the fitted `steps` that apply to new rows, and the fitted learner as `model`.

    Arguments:
        steps: A list of `Columns`, `Impute`, `Scale`, steps of `pe.balance`, scikit-learn's transformers, or your own.
            Your own has `fit(frame, task)`, which returns an object with `transform(frame)`.
        learner: Any learner or estimator, which gets the rows as the steps leave them.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 7, 8, 9], "late": [0, 0, 1, 1, 1]})
        >>> model = pe.models.Pipeline([pe.models.Impute()], pe.tree.DecisionTree()).fit(rows, "late")
        >>> model.predict(pl.DataFrame({"days": [1, None]}))["prediction"].to_list()  # the gap gets the median, 7
        [0, 1]
    """

    steps: Sequence[Any]
    learner: Any

    def __post_init__(self) -> None:
        as_learner(self.learner)
        if not isinstance(self.steps, list | tuple):
            raise InputError("Pipeline takes a list of steps and then a learner: Pipeline([Impute()], learner).")
        object.__setattr__(self, "steps", tuple(self.steps))
        for step in self.steps:
            transforms = hasattr(step, "fit") and (hasattr(step, "transform") or fits_frames(step))
            if isinstance(step, type | BaseLearner) or not (
                transforms or hasattr(step, "balance") or isinstance(step, Columns)
            ):
                raise InputError(
                    f"{step!r} is not a step. Pass an instance of Columns, Impute, Scale, a step from pe.balance, "
                    "or a transformer with fit and transform."
                )

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedPipeline:
        task, computed = by_name(task)
        frame = frame.with_columns(computed)
        applied: list[Any] = []
        for role in ("weight", "group", "order_by"):
            # A step would change a feature that also has this role, so the role gets a copy.
            if set(sources(getattr(task, role))) & set(task.feature_names):
                copies = [col(c).alias(f"__{role}{i}") for i, c in enumerate(as_list(getattr(task, role)))]
                names: Any = [name_of(copy) for copy in copies]
                frame, task = (
                    frame.with_columns(copies),
                    replace(task, **{role: names if role == "group" else names[0]}),
                )
        costs = [*Walk.of(self.learner).cost_columns, *sources([*task.metric.columns.values()] if task.metric else [])]
        costs = [name for name in dict.fromkeys(costs) if name in task.feature_names]
        frame = frame.with_columns(col(name).alias(untouched(name)) for name in costs if untouched(name) not in frame)
        # A learner that splits makes its own validation rows in each part, unless a step would have balanced them.
        if any(hasattr(step, "balance") for step in self.steps) or not Walk.of(self.learner).splitter(len(frame)):
            frame, task = set_aside(self.learner, frame, task)
        for place, step in enumerate(self.steps):
            if isinstance(step, Columns):
                task = step.narrowed(frame, task)
                continue
            if hasattr(step, "balance"):
                frame, balanced = fresh(step).balance(frame, replace(task, stopping_rows=None))
                task = replace(balanced, stopping_rows=task.stopping_rows)
                later = Walk.of([*self.steps[place + 1 :], self.learner])
                if later.splitter(len(frame)) or (later.stops_early and task.stopping_rows is None):
                    _check_order(step, later)
                continue
            if fits_frames(step):
                learnt = fitted(step, frame, replace(task, stopping_rows=None), "transform")
                prepared = training_rows_after(learnt, frame, task)
            else:
                learnt, prepared = fit_transformer(step, frame, task)
                if learnt.encoding is not None and set(learnt.encoding.widths.values()) - {1}:
                    width = len(set(prepared.columns) - set(frame.columns))
                    refuse_shifted_columns(Walk.of(replace(self, steps=self.steps[place + 1 :])), step, width)
            before, after = set(frame.columns), set(prepared.columns)
            kept = [name for name in task.feature_names if name in after]
            task = replace(
                passed_through(learnt, task),
                features=[*kept, *(name for name in prepared.columns if name not in before)],
            )
            frame, applied = prepared, [*applied, learnt]
        return FittedPipeline(fit_model(self.learner, frame, task), applied)
