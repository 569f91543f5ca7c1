"""A column of finished predictions as a model."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import polars as pl

from polareval._core.columns import sources
from polareval._core.labels import implied_positive
from polareval._core.rows import are_probabilities, mirror_of
from polareval._learning import BaseLearner, BaseModel, Classes, Cutting, Task, complete
from polareval.errors import InputError


@dataclass(frozen=True, eq=False)
class FittedGiven(Cutting, BaseModel):
    column: str
    classes: Classes | None
    mirror: float | None = None  # from which a reversed score is subtracted
    has_probabilities: bool = True

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        values = complete(frame, "Given", self.column)
        if (
            self.classes is None
            or not (values.dtype.is_numeric() or values.dtype == pl.Struct)
            or self._gives_labels(values)
        ):
            return values.to_frame("prediction")
        if values.dtype == pl.Struct:
            return self.classes.outputs(self.classes.share_matrix(values.to_frame("proba")))
        score = values.cast(pl.Float64).to_numpy()
        score = score if self.mirror is None else self.mirror - score
        return self.classes.outputs(
            np.where(
                [own == self.classes.positive for own in self.classes.labels],
                score[:, None],
                (1 - score[:, None]) / (len(self.classes) - 1),
            )
        )

    def _gives_labels(self, values: pl.Series) -> bool:
        return self.classes is not None and self.classes.positive is None and values.dtype != pl.Struct


@dataclass(frozen=True)
class Given(BaseLearner[FittedGiven]):
    """A column of finished predictions as a model: a frozen champion beside fitted challengers.

    The column is no feature of the other models. Scores outside 0 to 1 have no threshold of their own, so each fit cuts
    them where they flag as many training rows as are positive.

    Arguments:
        column: The name of a column of scores, of a struct of scores per class, or of predicted labels or values.
        reverse: True if a lower score means positive, as on a scorecard where high is good.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0, 0, 1, 1] * 5, "points": [700, 650, 600, 550] * 5})
        >>> models = {"scorecard": pe.models.Given("points", reverse=True)}
        >>> pe.evaluate(rows, "late", models, split=2, metrics="gini").summary()["estimate"].item()
        1.0
    """

    column: str
    _: KW_ONLY
    reverse: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise InputError(f"Given({self.column!r}) cannot be used. Pass the name of a column.")

    @property
    def reserved_columns(self) -> list[str]:
        """Its column, which is no feature."""
        return [self.column]

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedGiven:
        values, truth = complete(frame, "Given", self.column), task.truth(frame)
        if self.column in sources(task.target):
            raise InputError(f"Given names the target {self.column!r}. Name the column of its predictions.")
        classes = None
        if task.kind == "classification":
            labels = Classes.of(truth, task).labels if task.classes is None else task.classes
            positive = implied_positive(labels) if task.positive is None else task.positive
            classes = Classes(labels, positive, task.threshold)
        if classes is None or classes.positive is None or not values.dtype.is_numeric():
            if self.reverse:
                raise InputError(
                    f"reverse=True is for a score of a positive class, which {self.column!r} is not. Leave it out."
                )
            return FittedGiven(self.column, classes)
        mirror = mirror_of(values) if self.reverse else None
        if are_probabilities(values):
            return FittedGiven(self.column, classes, mirror)
        scores = values.cast(pl.Float64) * (-1 if self.reverse else 1)
        cut = scores.top_k(max(int((truth == classes.positive).sum()), 1)).min()
        return FittedGiven(self.column, classes.cut_at(cut, bounded=False), mirror, False)  # type: ignore[arg-type]
