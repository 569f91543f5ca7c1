"""Calibrating a learner's probabilities inside `fit`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from polareval._adapters import as_learner, fit_model, gives_margins, margins_of
from polareval._core.arrays import Floats
from polareval._core.columns import name_of
from polareval._core.labels import classes_of, find_positive, implied_positive
from polareval._core.options import check_choice, listing
from polareval._core.warn import warn
from polareval._learning import BaseLearner, Classes, Cutting, Task, Wrapper, by_name, own_threshold_of
from polareval._record import group_numbers
from polareval._splitting import as_scheme
from polareval.errors import InputError
from polareval.split import Scheme
from polareval.tune._inner_run import inner_run
from polareval.tune._maps import Knots, Sigmoid, Temperature


@dataclass(frozen=True, eq=False)
class FittedCalibrated(Cutting, Wrapper):
    """`model` is fitted on all the training rows. `maps` has a map by the place of each class, or of one of two."""

    classes: Classes
    maps: Mapping[int, Sigmoid | Knots]
    prior: Floats
    scaling: Temperature | None = None  # in place of the maps

    @property
    def params(self) -> dict[str, Any]:
        return super().params | ({} if self.scaling is None else {"temperature": self.scaling.temperature})

    @property
    def has_probabilities(self) -> bool:
        return True

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        scores = self.classes.share_matrix(super()._outputs(frame))
        if self.scaling is not None:
            return self.classes.outputs(self.scaling(scores))
        scores = margins_of(scores) if gives_margins(self.model) else scores
        shares = np.zeros(scores.shape)
        for place, calibrate in self.maps.items():
            shares[:, place] = calibrate(scores[:, place])
        if len(self.classes) == 2:
            (place,) = self.maps
            shares[:, 1 - place] = 1 - shares[:, place]
            return self.classes.outputs(shares)
        shares[~shares.any(axis=1)] = self.prior  # every class's curve can be at 0
        return self.classes.outputs(shares / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """The out-of-fold rows that have weight. `scores` and `hits` have a column per class."""

    scores: Floats
    hits: Floats
    weights: Floats


def _classes_for(frame: pl.DataFrame, task: Task) -> Classes:
    """The run's classes, also those that these rows lack."""
    target = name_of(task.target)
    labels = classes_of(task.truth(frame), target) if task.classes is None else task.classes
    if task.positive is not None:
        return Classes(labels, find_positive(labels, task.positive, target), task.threshold)
    return Classes(labels, implied_positive(labels) if len(labels) == 2 else None, task.threshold)


@dataclass(frozen=True)
class Calibrated(BaseLearner[FittedCalibrated]):
    """Turns any learner's scores into calibrated probabilities, by a map learnt on out-of-fold scores inside `fit`.

    The fitted model applies the map to `learner` fitted on all the training rows. With more than two classes, a sigmoid
    or isotonic map is fitted for each against the rest, and the results are scaled to add up to 1.

    Arguments:
        learner: Any learner of classes, also one that gives margins only.
        method: `"sigmoid"` is Platt's logistic fit on the logit of the score, or on a margin. `"isotonic"` is the best
            rising curve, which needs more rows. `"temperature"` divides all log probabilities by one number. None means
            that for probabilities of more than two classes without a positive one, and otherwise the sigmoid.
        split: The folds that give the scores. None means five. Groups and time order are the task's.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [*range(20), *range(30, 50)], "late": [0] * 20 + [1] * 20})
        >>> model = pe.tune.Calibrated(pe.tree.DecisionTree(smoothing=0)).fit(rows, "late")
        >>> round(model.predict(rows)["proba"][-1]["1"], 3)  # the tree alone says 1, and Platt's fit 21 / 22
        0.955
    """

    learner: Any
    _: KW_ONLY
    method: Literal["sigmoid", "isotonic", "temperature"] | None = None
    split: Scheme | None = None

    splits_inside = True

    def __post_init__(self) -> None:
        as_learner(self.learner)
        if self.method is not None:
            check_choice("method", self.method, ("sigmoid", "isotonic", "temperature"))
        if self.split is not None:
            object.__setattr__(self, "split", as_scheme(self.split))

    @property
    def reserved_columns(self) -> list[str]:
        """The columns that `split` reads. They are not features.

        Examples:
            >>> import polareval as pe
            >>> pe.tune.Calibrated(pe.models.Baseline(), split=pe.split.KFold(3, group="shop")).reserved_columns
            ['shop']
        """
        return [] if self.split is None else self.split.columns()

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedCalibrated:
        if task.kind == "regression":
            raise InputError("Calibrated needs classes, but the task is regression. Use the learner without it.")
        task, computed = by_name(task)
        frame = frame.with_columns(computed)
        classes = _classes_for(frame, task)
        # Calibration remakes the probabilities and the labels, so a search inside it tunes for the ranking.
        ranking = task.metric if task.metric is not None and task.metric.needs == "score" else None
        task = replace(task, positive=classes.positive, metric=ranking)
        model = fit_model(self.learner, frame, task)
        if own_threshold_of(model) is not None:
            warn(
                "the learner's own threshold does not fit the calibrated probabilities, so it is not used. "
                "Cut them afterwards: Threshold(Calibrated(learner))."
            )
        prior, splittable = self._census(frame, task, classes)
        places = list(range(len(classes)))
        if len(classes) == 2:
            places = [1 if classes.positive is None else classes.labels.to_list().index(classes.positive)]
        has_probabilities, margins = getattr(model, "has_probabilities", True), gives_margins(model)
        is_usual = self.method is None and len(classes) > 2 and classes.positive is None and has_probabilities
        if self.method == "temperature" and not has_probabilities:
            raise InputError("a temperature scales probabilities, and the learner gives none. Use method='sigmoid'.")
        if (self.method == "temperature" or is_usual) and len(splittable) > 1:
            held = self._held_out(frame, task, classes)
            if len(classes) == 2:
                held.scores[:, 1 - places[0]] = 1 - held.scores[:, places[0]]
            known = held.hits[:, splittable].any(axis=1)  # a class with one row is never among its own training rows
            scaling = Temperature.fit(held.scores[known], held.hits[known], held.weights[known])
            return FittedCalibrated(model, classes, {}, prior, scaling)
        maps: dict[int, Sigmoid | Knots] = {}
        if len(splittable) > 1:
            held = self._held_out(frame, task, classes)
            for place in places:
                scores, hits = held.scores[:, place], held.hits[:, place]
                if place not in splittable or not 0 < hits.sum() < len(hits):
                    continue
                on_logit = not margins and bool(((scores >= 0) & (scores <= 1)).all())
                scores = margins_of(scores) if margins else scores
                if self.method == "isotonic":
                    maps[place] = Knots.isotonic(scores, hits, held.weights)
                else:
                    maps[place] = Sigmoid.fit(scores, hits, held.weights, on_logit=on_logit)
        left = {
            place: Knots.unchanged() if has_probabilities else Knots.flat(prior[place])
            for place in places
            if place not in maps
        }
        if named := [classes.labels[place] for place in left if prior[place] > 0]:
            instead = "left as they are" if has_probabilities else "replaced by the share of the training rows"
            warn(f"a class has too few training rows to calibrate by, so the scores of {listing(named)} are {instead}.")
        return FittedCalibrated(model, classes, maps | left, prior)

    def _census(self, frame: pl.DataFrame, task: Task, classes: Classes) -> tuple[Floats, list[int]]:
        """Each class's share of the weight, and the places of those that can be on both sides of a split."""
        group = task.group if self.split is None else self.split.respecting(task).group
        groups, weights = group_numbers(frame, group), task.weights(frame)
        rows = pl.DataFrame({"place": classes.codes(task.truth(frame))}).with_columns(
            unit=pl.int_range(pl.len()) if groups is None else groups, weight=1.0 if weights is None else weights
        )
        units = rows.filter(pl.col("weight") > 0).group_by("place").agg(pl.col("unit").n_unique())
        totals = np.bincount(rows["place"], rows["weight"], len(classes))
        return totals / totals.sum(), units.filter(pl.col("unit") > 1)["place"].to_list()

    def _held_out(self, frame: pl.DataFrame, task: Task, classes: Classes) -> _HeldOut:
        record = inner_run(frame, task, {"inner": self.learner}, self.split, "accuracy", every_class=len(classes) > 2)
        weight = pl.col("weight") if record.problem.weighted else pl.ones(pl.len())
        # Platt's targets count rows. So small weights are scaled to a mean of 1, and repeats share a row's weight.
        counted = weight / weight.mean().clip(upper_bound=1) / pl.len().over("row")
        rows = record.predictions.filter(weight > 0).with_columns(weight=counted).collect()
        # A lone `score` is the positive class's, and of two classes only that one's column is read.
        scores = (
            classes.share_matrix(rows)
            if "proba" in rows
            else rows.select("score", other="score").to_numpy(writable=True)
        )
        hits = classes.codes(rows["truth"])[:, None] == np.arange(len(classes))
        return _HeldOut(scores, hits.astype(float), rows["weight"].to_numpy())
