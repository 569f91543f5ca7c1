"""A scikit-learn transformer as a pipeline step."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from polareval._adapters import OneHot, Prepared, Walk
from polareval._core.columns import col, is_text
from polareval._learning import Task, Types
from polareval.models._steps import FittedStep


@dataclass(frozen=True, eq=False)
class FittedTransformer(FittedStep):
    transformer: Any
    encoding: OneHot | None
    as_pandas: bool = False

    def inputs(self, frame: pl.DataFrame) -> Any:
        if self.encoding is not None:
            return self.encoding.matrix(frame)
        if self.as_pandas:
            return frame.select(map(col, self.dtypes)).to_pandas()
        return frame.select(
            col(name).cast(pl.String) if is_text(dtype) else col(name) for name, dtype in self.dtypes.items()
        )

    def merged(self, frame: pl.DataFrame, output: Any) -> pl.DataFrame:
        """The frame with the transformer's output in place of the features."""
        rest, prefix = (
            frame.drop(cs.by_name(list(self.dtypes))),
            type(self.transformer).__name__.lower(),
        )
        if hasattr(output, "columns"):
            columns = (output if isinstance(output, pl.DataFrame) else pl.from_pandas(output)).get_columns()
        else:
            matrix = np.asarray(output.toarray() if hasattr(output, "toarray") else output).reshape(len(frame), -1)
            columns = [pl.Series(c.tolist() if c.dtype == object else c, strict=False) for c in matrix.T]
        names = [f"__{prefix}{i}" for i in range(len(columns))]
        # Scalers and imputers give each column back, and it keeps its name.
        one_to_one = (
            self.encoding and len(columns) == len(self.dtypes) and hasattr(self.transformer, "get_feature_names_out")
        )
        if one_to_one and list(self.transformer.get_feature_names_out()) == [f"x{i}" for i in range(len(columns))]:
            names = names if self.encoding is None or self.encoding.categories else list(self.dtypes)
        return pl.DataFrame([*rest, *(column.alias(name) for column, name in zip(columns, names, strict=True))])

    def _transform(self, frame: pl.DataFrame, schema: Types) -> pl.DataFrame:
        return self.merged(frame, self.transformer.transform(self.inputs(frame)))


def fit_transformer(transformer: Any, frame: pl.DataFrame, task: Task) -> tuple[FittedTransformer, pl.DataFrame]:
    """The fitted step, and the training rows after it. A target encoder treats those differently from new rows."""
    encoder = None if Walk.of(transformer).reads_text else OneHot
    ready = Prepared.of(transformer, frame, task, encoder=encoder, numbered=True)
    clone, y, schema = ready.estimator, ready.y, frame.schema
    step = FittedTransformer({name: schema[name] for name in ready.features}, clone, ready.encoding, ready.as_pandas)
    weights, inputs = task.weights(frame), step.inputs(frame)
    takes_weights = weights is not None and "sample_weight" in inspect.signature(clone.fit).parameters
    options = {"sample_weight": np.array(weights)} if takes_weights else {}
    if hasattr(clone, "fit_transform"):
        return step, step.merged(frame, clone.fit_transform(inputs, y, **options))
    clone.fit(inputs, y, **options)
    return step, step.transform(frame)
