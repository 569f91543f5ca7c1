"""The final test: the winner alone, scored once on rows that nothing else touched."""

from dataclasses import replace

import polars as pl

from polareval._core.options import quoted
from polareval._core.warn import recorded, warn
from polareval._learning import Model, fitted
from polareval._record import FITS_SCHEMA, Record
from polareval._running._job import Job, Key, predictions_of, task_for
from polareval._running._run import prediction_rows


def run_final(
    job: Job, name: str, frame: pl.DataFrame, known: pl.DataFrame, record: Record, notes: list[str]
) -> tuple[Model, Record]:
    """The model fitted on all the job's rows, and the record of its predictions for `frame` and `known`.

    `record` is the run that chose it. Warnings that its `notes` lack are added to them.
    """
    key, learner = Key(name, 0, 0), job.learners[name]
    with recorded() as caught:
        model = fitted(learner, job.frame, task_for(learner, job.task), "predict")
        outputs = predictions_of(model, job.unanswered(frame), record.problem)
    for note in caught:
        if (message := f"model {quoted(name)}: {note.message}") not in notes:
            warn(message, note.category)
            notes.append(message)
    fits = pl.DataFrame([(*key, len(job.frame), len(frame), None, None, None)], FITS_SCHEMA, orient="row")
    predictions = prediction_rows(key, known, outputs).lazy()
    return model, replace(record, design="single", predictions=predictions, fits=fits, apparent=None)
