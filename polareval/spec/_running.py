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


def run_data(spec: Spec, data: Data, home: Path) -> Results:
    options: dict[str, Any] = {} if spec.threshold is None else {"threshold": spec.threshold}
    metrics = None if spec.metrics is None else [metric_of(entry) for entry in spec.metrics]
    return evaluate(
        frame_of(data, home),
        data.target,
        {
            name: learner_of(name, model, metrics[0] if metrics else None, spec.rule)
            for name, model in spec.models.items()
        },
        split=scheme_of(spec.split),
        metrics=metrics,
        rule=spec.rule,
        positive=data.positive,
        features=data.features,
        weight=data.weight,
        by=data.by,
        keep=data.keep,
        kind=data.kind or spec.kind,
        final_test=spec.final_test if data.final_test is None else data.final_test,
        **options,
    )
