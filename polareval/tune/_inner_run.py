"""A cross-validation inside a fit, on the training rows alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from polareval._core.learner import Learner
from polareval._core.task import Task
from polareval.experiment._execution import Execution
from polareval.experiment._inputs import group_numbers, known_columns
from polareval.experiment._job import Job
from polareval.experiment._problem import Metrics, define
from polareval.experiment._record import Record
from polareval.experiment._run import run
from polareval.models._sklearn import as_learner
from polareval.split import Scheme
from polareval.split._inner import inner_scheme


def inner_run(
    frame: pl.DataFrame, task: Task, learners: Mapping[str, Any], split: Scheme | None, metric: Metrics
) -> Record:
    truth = task.truth(frame)
    define(truth, task, metric, task.threshold)
    scheme = inner_scheme(split, frame, task)
    pooled = scheme.design(scheme.first_draw(frame, task)) == "leave_one_out"
    problem = define(truth, task, metric, task.threshold, ranking=not pooled)
    task = replace(task, positive=problem.positive, group=scheme.group)
    fitting: dict[str, Learner] = {name: as_learner(learner) for name, learner in learners.items()}
    job = Job(frame, task, fitting, scheme, replace(problem, metrics=problem.metrics[:1]))
    return run(job, known_columns(frame, task), Execution(), groups=group_numbers(frame, scheme.group))[0]
