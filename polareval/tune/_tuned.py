"""A search that runs inside `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import polars as pl

from polareval._adapters import as_learner, fit_model
from polareval._analysis import Rule, Statistics, cautions, check_rule, choose
from polareval._core.options import check_whole
from polareval._core.warn import warn
from polareval._learning import BaseLearner, Task, Wrapper
from polareval._record import Record
from polareval._splitting import as_scheme
from polareval.errors import InputError
from polareval.metrics import Metric, get
from polareval.split import Scheme
from polareval.tune._grid import combinations, named_settings
from polareval.tune._inner_run import inner_run, problem_of, too_rare_to_split
from polareval.tune._parameters import with_params
from polareval.tune._sampling import sampled

_NUMBERS = ("metric", "estimate", "lower", "upper")
_RESAMPLES = 50  # for a metric that needs the bootstrap: every candidate of every search pays for them


def _estimates(record: Record, folds: pl.Series) -> pl.DataFrame:
    """Each candidate's, on the `folds` that it was fitted on before a race dropped it."""
    names, metric = pl.Series(record.models), record.problem.metrics[0]
    last = (folds == folds.max()) | names.is_in(record.failed)
    finishers = Statistics(record if last.all() else record.only(names.filter(last).to_list()), resamples=_RESAMPLES)
    for caution in cautions(finishers):
        warn(f"in tuning, {caution}")
    dropped = (record.only(names.filter(~last & (folds == count)).to_list()) for count in folds.filter(~last).unique())
    tables = [
        finishers.estimates(metric),
        *(Statistics(own, resamples=_RESAMPLES).estimates(metric) for own in dropped),
    ]
    return pl.concat(tables).sort(pl.col("model").cast(pl.Enum(names)))


def _column(name: str, values: Sequence[Any]) -> pl.Series:
    name = f"param_{name}" if name in _NUMBERS else name
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float}:
        return pl.Series(name, values, pl.Float64)
    if len(kinds) == 1 and kinds <= {int, float, bool, str}:
        return pl.Series(name, values)
    return pl.Series(name, [str(value) for value in values])


@dataclass(frozen=True, eq=False)
class FittedTuned(Wrapper):
    """`model` is the best candidate, refitted on all the training rows. `trials` has a row per candidate."""

    chosen: dict[str, Any]
    trials: pl.DataFrame

    @property
    def params(self) -> dict[str, Any]:
        return {**self.chosen, **super().params}


@dataclass(frozen=True)
class Tuned(BaseLearner[FittedTuned]):
    """Searches `grid` for a learner's best setting inside `fit`, so evaluating it is nested cross-validation.

    The fitted model is the winner, refitted on all the training rows. It has the winning setting in `params`, and a row
    per setting in `trials`: a column per parameter, then `metric, estimate, lower, upper, folds`.

    Arguments:
        learner: Any learner or estimator.
        grid: Each parameter's values. A bare name goes to the innermost learner, and a dotted path, such as
            `"steps.0.k"`, anywhere.
        split: The folds that score the candidates. None means five. Groups and time order are the task's.
        metric: What the winner is to be best at. None takes the first metric of the run around it, and outside a run
            the first default metric.
        rule: `"best"`, or `"one_se"` for the first candidate within one standard error of the best. For that, list the
            simplest values first. A distribution's values count from small to large.
        candidates: How many distinct settings to draw. A value of `grid` may then be a scipy distribution. None tries
            all the settings.
        race: Whether to drop a setting once the folds so far, two at least, show it to be worse than the leader.
        seed: Fixes the draws of `candidates`.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9] * 3, "late": [0, 0, 0, 1, 1, 1] * 3})
        >>> search = pe.tune.Tuned(pe.tree.DecisionTree(), {"max_depth": [0, 1]}, split=pe.split.KFold(3))
        >>> model = search.fit(rows, "late")
        >>> model.params
        {'max_depth': 1}
        >>> model.trials.select("max_depth", "metric", "estimate").rows()
        [(0, 'roc_auc', 0.5), (1, 'roc_auc', 1.0)]
    """

    learner: Any
    grid: Mapping[str, Any]
    _: KW_ONLY
    split: Scheme | None = None
    metric: str | Metric | None = None
    rule: Rule = "best"
    candidates: int | None = None
    race: bool = False
    seed: int = 0

    splits_inside = True

    def __post_init__(self) -> None:
        as_learner(self.learner)
        check_rule(self.rule)
        check_whole("seed", self.seed)
        if not isinstance(self.race, bool):
            raise InputError(f"race={self.race!r} cannot be used. Pass True or False.")
        if self.split is not None:
            object.__setattr__(self, "split", as_scheme(self.split))
        if self.metric is not None:
            get(self.metric).check_direction("a setting")
        if isinstance(self.grid, Mapping):
            # An iterator could be read only once.
            listed = {name: list(v) if hasattr(v, "__next__") else v for name, v in self.grid.items()}
            object.__setattr__(self, "grid", listed)
        for params in self._settings():
            with_params(self.learner, params)

    def _settings(self) -> list[dict[str, Any]]:
        return combinations(self.grid) if self.candidates is None else sampled(self.grid, self.candidates, self.seed)

    @property
    def reserved_columns(self) -> list[str]:
        """The columns that `split` reads. They are not features.

        Examples:
            >>> import polareval as pe
            >>> split = pe.split.KFold(3, group="shop")
            >>> pe.tune.Tuned(pe.tree.DecisionTree(), {"max_depth": [1, 2]}, split=split).reserved_columns
            ['shop']
        """
        return [] if self.split is None else self.split.columns()

    @property
    def follows_default_metric(self) -> bool:
        """Whether the search has no `metric` of its own, and so tunes by the run's first.

        Examples:
            >>> import polareval as pe
            >>> pe.tune.Tuned(pe.tree.DecisionTree(), {"max_depth": [1, 2]}).follows_default_metric
            True
        """
        return self.metric is None

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedTuned:
        task = task if self.metric is None else replace(task, metric=get(self.metric))
        choices = named_settings(self._settings())
        candidates = {name: with_params(self.learner, params) for name, params in choices.items()}
        values = pl.DataFrame([_column(name, [params[name] for params in choices.values()]) for name in self.grid])
        count = "folds_fitted" if "folds" in self.grid else "folds"
        if too_rare_to_split(frame, task):
            problem, winner = problem_of(frame, task, task.metric), next(iter(choices))
            warn(f"a class has too few training rows to tune by, so the first candidate is used: {winner}.")
            unknown = dict.fromkeys(_NUMBERS[1:], pl.lit(None, pl.Float64))
            trials = values.with_columns(metric=pl.lit(problem.metrics[0].name), **unknown)
            trials = trials.with_columns(pl.lit(0, pl.Int64).alias(count))
        else:
            record = inner_run(frame, task, candidates, self.split, task.metric, race=self.rule if self.race else None)
            problem = record.problem
            folds = record.fits.group_by("model", maintain_order=True).agg(folds=pl.len().cast(pl.Int64))["folds"]
            summary = _estimates(record, folds)
            winner, _ = choose(summary.filter(folds == folds.max()), problem.metrics[0], self.rule)
            numbers = summary.select("metric", pl.when("complete").then(pl.col(_NUMBERS[1:])).name.keep())
            trials = values.hstack(numbers).with_columns(folds.alias(count))
        model = fit_model(candidates[winner], frame, replace(task, positive=problem.positive))
        return FittedTuned(model, choices[winner], trials)
