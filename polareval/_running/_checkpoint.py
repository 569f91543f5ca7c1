"""Finished fits, kept as a Parquet file each, so that a rerun does only the rest.

A file's name holds a fingerprint of the data, the folds and its model. Other data, folds or models never match it.
Where a fingerprint cannot see everything, one stored fit is done again, and the rest count only if it agrees.
"""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from polareval._adapters import Walk
from polareval._core.files import write_whole
from polareval._core.options import quoted
from polareval._core.version import __version__
from polareval._core.warn import warn
from polareval._running._fingerprint import Reader, fingerprint, without_addresses
from polareval._running._job import Job, Key, Outcome
from polareval.errors import InputError

_VERSION = 2
_FILE = re.compile(r"fit-([0-9a-f]{24})_-?\d+_-?\d+\.parquet")
_PARTIAL = re.compile(rf"\.{_FILE.pattern}\.\w+\.partial")
_ROUNDING = 1e-9  # sums differ in their last digits with the number of threads


def _files(folder: Path, pattern: re.Pattern[str] = _FILE) -> list[Path]:
    return [path for path in folder.iterdir() if pattern.fullmatch(path.name)] if folder.is_dir() else []


def discard_checkpoint(folder: Path) -> None:
    """Remove a checkpoint's files, and its folder if nothing else is in it."""
    for path in _files(folder) + _files(folder, _PARTIAL):
        path.unlink()
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def _same(old: pl.Series, new: pl.Series) -> bool:
    if isinstance(old.dtype, pl.Struct):
        return all(map(_same, old.struct.unnest(), new.struct.unnest()))
    if old.dtype.is_float():
        return np.allclose(old.to_numpy(), new.to_numpy(), rtol=_ROUNDING, atol=0)
    return old.equals(new)


def _agree(old: Outcome, new: Outcome) -> bool:
    if old.outputs is None or new.outputs is None:
        return False
    return (
        (old.outputs.shape, old.outputs.schema) == (new.outputs.shape, new.outputs.schema)
        and without_addresses(old.params or "") == without_addresses(new.params or "")
        and all(map(_same, old.outputs, new.outputs))
    )


def _category(module: str, name: str) -> type[Warning]:
    """A stored warning's class, if it is loaded. A file never causes an import."""
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return found if isinstance(found, type) and issubclass(found, Warning) else UserWarning


class Checkpoint:
    def __init__(self, folder: Path, job: Job) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"checkpoint {folder} is a file. Pass a folder.")
        wants_probabilities = any(metric.needs == "probability" for metric in job.problem.metrics)
        common = Reader()
        task = replace(job.task, metric=None)  # it counts only for the learners that tune by it
        shared = common.digest(
            [_VERSION, __version__, job.frame, task, job.scheme, job.problem.fields, wants_probabilities]
        )
        if job.extra is not None:
            shared = common.digest([shared, job.extra])
        if not common.complete:  # the user's own code draws the folds
            shared = fingerprint([shared, *(fingerprint(job.drawn(repeat)) for repeat in range(job.scheme.repeats))])
        readers = {name: Reader(common.complete) for name in job.learners}
        self.folder = folder
        self.prints = {
            name: readers[name].digest(
                [shared, job.settings, name, learner, Walk.of(learner).tunes_by_run and job.task.metric]
            )
            for name, learner in job.learners.items()
        }
        self._doubted = {name for name, reader in readers.items() if not reader.complete}
        self._partial = _files(folder, _PARTIAL)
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
            notes = tuple((_category(module, name), text) for module, name, text in facts["warnings"])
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
                "warnings": [(kind.__module__, kind.__name__, text) for kind, text in outcome.warnings],
            }
            write_whole(
                self._path(key), lambda path: outputs.write_parquet(path, metadata={"polareval": json.dumps(facts)})
            )

    def probes(self, kept: Mapping[Key, Outcome]) -> list[Key]:
        """The stored fits to do again: of each model in doubt, the one with the most predictions to compare."""
        sizes = {key: len(outcome.outputs) for key, outcome in kept.items() if outcome.outputs is not None}
        largest = {key.model: key for key in sorted(sizes, key=sizes.__getitem__)}
        return [key for model, key in largest.items() if model in self._doubted]

    def confirmed(self, kept: Mapping[Key, Outcome], key: Key, redone: Outcome) -> dict[Key, Outcome]:
        """What is left of `kept` once the probe `key` has been done again."""
        if _agree(kept[key], redone):
            return dict(kept)
        # The old fits go before a new one is stored, so that no interruption leaves a mix of both.
        for path in _files(self.folder):
            if path.name[4:28] == self.prints[key.model]:
                path.unlink(missing_ok=True)
        self.put(key, redone)
        warn(
            f"model {quoted(key.model)} does not repeat a fit that the checkpoint {self.folder} holds, so all its fits "
            "are done again. Its code or state has changed, or it draws random numbers without a seed."
        )
        return {other: outcome for other, outcome in kept.items() if other.model != key.model} | {key: redone}

    def tidy(self) -> None:
        """Remove the half-written files that were there from the start, which a killed run left."""
        for path in self._partial:
            path.unlink(missing_ok=True)
