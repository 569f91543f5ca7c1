"""From a spec to results."""

from pathlib import Path
from typing import Any

import polars as pl

from polareval import datasets
from polareval._core.frames import require
from polareval.experiment import Results, evaluate
from polareval.spec._files import read_table
from polareval.spec._objects import learner_of, metric_of, scheme_of
from polareval.spec._schema import Data, Spec


def frame_of(data: Data, home: Path) -> pl.DataFrame:
    if data.path is None:
        frame: pl.DataFrame = getattr(datasets, str(data.sample))()
    else:
        frame = read_table(home / data.path, separator=data.separator, encoding=data.encoding)
    require(frame.columns, drop=data.drop)
    return frame.drop(data.drop)


def run_spec(spec: Spec, home: Path) -> Results:
    data = spec.data
    options: dict[str, Any] = {} if spec.threshold is None else {"threshold": spec.threshold}
    return evaluate(
        frame_of(data, home),
        data.target,
        {name: learner_of(name, model) for name, model in spec.models.items()},
        split=scheme_of(spec.split),
        metrics=None if spec.metrics is None else [metric_of(entry) for entry in spec.metrics],
        rule=spec.rule,
        positive=data.positive,
        features=data.features,
        weight=data.weight,
        by=data.by,
        keep=data.keep,
        kind=data.kind or spec.kind,
        **options,
    )
