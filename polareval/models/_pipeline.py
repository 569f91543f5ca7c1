"""Steps and a learner as one learner, so that nothing is learnt from test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polareval._core.learner import BaseLearner, Wrapper, outputs_of
from polareval._core.task import Task, by_name
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.models._sklearn import as_learner, fits_frames, parameters_of
from polareval.models._transformer import fit_transformer


def _splits_inside(learner: Any) -> bool:
    if getattr(learner, "splits_inside", False):
        return True
    if hasattr(learner, "get_params"):
        options = {name.split("__")[-1]: value for name, value in parameters_of(learner).items()}
        return "cv" in options or options.get("early_stopping") is True
    return any(_splits_inside(getattr(learner, name)) for name in ("learner", "estimator") if hasattr(learner, name))


@dataclass(frozen=True, eq=False)
class FittedPipeline(Wrapper):
    """`steps` are the fitted steps that apply to new rows, and `model` is the fitted learner."""

    steps: Sequence[Any]

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        for step in self.steps:
            frame = step.transform(frame)
        return outputs_of(self.model, frame)


@dataclass(frozen=True)
class Pipeline(BaseLearner[FittedPipeline]):
    """Fits each step in turn on the training rows, and then the learner. Balancing steps run at `fit` only."""

    steps: Sequence[Any]
    learner: Any

    def __post_init__(self) -> None:
        as_learner(self.learner)
        if not isinstance(self.steps, list | tuple):
            raise InputError("Pipeline takes a list of steps and then a learner: Pipeline([Impute()], learner).")
        object.__setattr__(self, "steps", tuple(self.steps))
        for step in self.steps:
            transforms = hasattr(step, "fit") and (hasattr(step, "transform") or fits_frames(step))
            if isinstance(step, type | BaseLearner) or not (transforms or hasattr(step, "balance")):
                raise InputError(
                    f"{step!r} is not a step. Pass an instance of Impute, Scale, a step from pe.balance, "
                    "or a transformer with fit and transform."
                )

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedPipeline:
        task, computed = by_name(task)
        frame = frame.with_columns(computed)
        fitted: list[Any] = []
        for step in self.steps:
            if hasattr(step, "balance"):
                if getattr(step, "adds_rows", False) and _splits_inside(self.learner):
                    name = type(step).__name__
                    warn(
                        f"{name} runs ahead of a learner that splits its rows, so rows made from one row land on both "
                        f"sides and leak. Put the pipeline inside instead: Tuned(Pipeline([{name}()], learner), ...); "
                        "for a tree, use pruning='pessimistic'."
                    )
                frame, task = step.balance(frame, task)
                continue
            if fits_frames(step):
                learnt = step.fit(frame, task)
                prepared = learnt.transform(frame)
            else:
                learnt, prepared = fit_transformer(step, frame, task)
            kept = [name for name in task.feature_names if name in prepared]
            task = replace(task, features=[*kept, *(name for name in prepared.columns if name not in frame)])
            frame, fitted = prepared, [*fitted, learnt]
        return FittedPipeline(as_learner(self.learner).fit(frame, task), fitted)
