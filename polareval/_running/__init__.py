"""Fits in, a record out."""

from polareval._running._checkpoint import discard_checkpoint
from polareval._running._execution import Execution, dask_client, dask_mapper
from polareval._running._final import run_final
from polareval._running._job import Job, Key, describe, task_for
from polareval._running._race import can_race, raced
from polareval._running._run import EVERY_MODEL_FAILED, record_of, run
from polareval._running._shares import SharesJob, TrainingScores
from polareval._running._shuffles import Importance, Shuffles

__all__ = [
    "EVERY_MODEL_FAILED",
    "Execution",
    "Importance",
    "Job",
    "Key",
    "SharesJob",
    "Shuffles",
    "TrainingScores",
    "can_race",
    "dask_client",
    "dask_mapper",
    "describe",
    "discard_checkpoint",
    "raced",
    "record_of",
    "run",
    "run_final",
    "task_for",
]
