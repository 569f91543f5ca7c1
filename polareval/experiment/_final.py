"""The final test: the winner alone, scored once on rows that nothing else touched."""

from dataclasses import replace

import polars as pl

from polareval._core.learner import Model
from polareval.experiment._job import Key, predictions_of
from polareval.experiment._record import FITS_SCHEMA, Final, Record
from polareval.experiment._run import prediction_rows
from polareval.experiment._statistics import Statistics


def score_final(name: str, model: Model, frame: pl.DataFrame, known: pl.DataFrame, record: Record) -> Final:
    """`frame` and `known` hold the final test's rows, and `record` is the run that chose the model."""
    key = Key(name, 0, 0)
    outputs = predictions_of(model, frame, record.problem)
    fits = pl.DataFrame([(*key, record.facts["rows_split"], len(frame), None, None, None)], FITS_SCHEMA, orient="row")
    once = replace(record, design="single", predictions=prediction_rows(key, known, outputs), fits=fits, apparent=None)
    return Final(name, model, Statistics(once).summary(record.problem.metrics, None, 0.95), once.predictions)
