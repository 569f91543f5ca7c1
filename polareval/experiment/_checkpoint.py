"""Finished fits, kept as a Parquet file each, so that a rerun does only the rest.

A file's name holds a fingerprint of the data, the folds and its model. Other data, folds or models never match it.
"""

import json
import re
from pathlib import Path

import polars as pl

from polareval._core.files import write_whole
from polareval._core.version import __version__
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.experiment._fingerprint import fingerprint
from polareval.experiment._job import Job, Key, Outcome

_VERSION = 1
_FILE = re.compile(r"fit-([0-9a-f]{24})_-?\d+_-?\d+\.parquet")


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _FILE.fullmatch(path.name)] if folder.is_dir() else []


def discard(folder: Path) -> None:
    """Remove a checkpoint's files, and its folder if nothing else is in it."""
    for path in _files(folder):
        path.unlink()
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


class Checkpoint:
    def __init__(self, folder: Path, job: Job) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"checkpoint {folder} is a file. Pass a folder.")
        wants_probabilities = any(metric.needs == "probability" for metric in job.problem.metrics)
        shared = fingerprint(
            [_VERSION, __version__, job.frame, job.task, job.scheme, job.problem.fields, wants_probabilities]
        )
        self.folder = folder
        self.prints = {name: fingerprint([shared, name, learner]) for name, learner in job.learners.items()}
        if others := [path for path in _files(folder) if path.name[4:28] not in self.prints.values()]:
            warn(
                f"the checkpoint {folder} holds {len(others):,} fits from other data, models or folds. They are not used."
            )

    def _path(self, key: Key) -> Path:
        return self.folder / f"fit-{self.prints[key.model]}_{key.repeat}_{key.fold}.parquet"

    def get(self, key: Key) -> Outcome | None:
        if not self._path(key).is_file():
            return None
        try:
            content = self._path(key).read_bytes()
            facts = json.loads(pl.read_parquet_metadata(content)["polareval"])
            notes = tuple((UserWarning, text) for text in facts["warnings"])
            return Outcome(pl.read_parquet(content), facts["seconds"], facts["params"], warnings=notes)
        except (pl.exceptions.PolarsError, OSError, ValueError, KeyError):
            warn(f"the checkpoint file {self._path(key)} is damaged, so that fit is done again.")
            return None

    def put(self, key: Key, outcome: Outcome) -> None:
        """A fit that failed is not kept, so a rerun tries it again."""
        if (outputs := outcome.outputs) is not None:
            facts = {
                "seconds": outcome.seconds,
                "params": outcome.params,
                "warnings": [text for _, text in outcome.warnings],
            }
            write_whole(
                self._path(key), lambda path: outputs.write_parquet(path, metadata={"polareval": json.dumps(facts)})
            )
