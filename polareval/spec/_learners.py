"""The learners that a spec describes."""

import importlib
from collections.abc import Mapping
from typing import Any

from polareval import balance, metrics, models, multiclass, tree, tune
from polareval._adapters import as_learner
from polareval._analysis import Rule
from polareval._core.options import check_choice, suggestion
from polareval._learning import BaseLearner
from polareval.errors import InputError
from polareval.spec._between import Between
from polareval.spec._objects import construct, metric_of
from polareval.spec._schema import ModelSpec

_LEARNERS: dict[str, type] = {"baseline": models.Baseline, "tree": tree.DecisionTree}
_BALANCE: dict[str, type] = {
    "oversample": balance.Oversample,
    "smote": balance.Smote,
    "undersample": balance.Undersample,
    "cluster_centroids": balance.ClusterCentroids,
    "reweight": balance.Reweight,
    "ensemble": balance.BalancedEnsemble,
}
_MULTICLASS: dict[str, type] = {"ovo": multiclass.OneVsOne, "ovr": multiclass.OneVsRest, "ecoc": multiclass.ECOC}


def _learner_class(path: str) -> type:
    if path in _LEARNERS:
        return _LEARNERS[path]
    module, _, name = path.rpartition(".")
    if not module or not all(part.isidentifier() for part in path.split(".")):
        raise InputError(
            f"learner {path!r} is not known. {suggestion(path, _LEARNERS)} "
            "Or give a class's import path, such as 'sklearn.linear_model.LogisticRegression'."
        )
    try:
        imported = importlib.import_module(module)
    except ImportError as error:
        fix = (
            "Install scikit-learn." if error.name == "sklearn" else "Check the path, and that the package is installed."
        )
        raise InputError(f"learner {path!r} cannot be imported: {error}. {fix}") from None
    if not hasattr(imported, name):
        classes = [key for key in dir(imported) if key[:1].isupper()]
        raise InputError(f"learner {path!r} does not exist. {suggestion(name, classes, 8)}")
    kind = getattr(imported, name)
    if not (
        isinstance(kind, type) and hasattr(kind, "fit") and (hasattr(kind, "predict") or issubclass(kind, BaseLearner))
    ):
        raise InputError(
            f"learner {path!r} is not a class with fit and predict, so it was not called. Name one that is."
        )
    return kind


def _grid(table: Mapping[str, Any], where: str, prefix: str = "") -> dict[str, Any]:
    """TOML reads a dotted key as nested tables. `start, stop, step` is a span, and `low, high` a range to draw from."""
    grid: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + key
        if not isinstance(value, dict):
            grid[name] = value
        elif set(value) == {"start", "stop", "step"}:
            grid[name] = tune.span(**value)
        elif any(end in value and not isinstance(value[end], list | dict) for end in ("low", "high")):
            grid[name] = construct(Between, value, f"{where} grid.{name}")
        else:
            grid |= _grid(value, where, f"{name}.")
    return grid


def _adapted(learner: Any, model: ModelSpec, where: str) -> Any:
    """The learner, with the keys that say how an estimator is handed its rows."""
    options = model.model_dump(include={"encode", "validation", "fit_params"}, exclude_unset=True)
    if not options:
        return learner
    if not isinstance(as_learner(learner), models.Sklearn):
        raise InputError(
            f"in {where}, {next(iter(options))} is for an estimator in scikit-learn's style, which {model.learner!r} "
            "is not. Remove it; the learner's own arguments go in params."
        )
    if model.encode == "none":
        options["encode"] = None
    return construct(models.Sklearn, {"estimator": learner, **options}, where)


def _method(entry: str | Mapping[str, Any], kinds: Mapping[str, type], where: str, learner: Any) -> Any:
    """What a name, or a table of `method` and its options, describes; built around `learner` if it wraps one."""
    options = {"method": entry} if isinstance(entry, str) else dict(entry)
    method = options.pop("method", "")
    check_choice(f"{where} method", method, kinds)
    wraps = issubclass(kinds[method], BaseLearner)
    return construct(kinds[method], {**options, "learner": learner} if wraps else options, where)


def _prepared(name: str, model: ModelSpec, learner: Any) -> Any:
    steps, where = [], f"[models.{name}]"
    if model.features is not None:
        steps.append(construct(models.Columns, {"names": model.features}, f"{where} features"))
    if model.multiclass is not None:
        learner = _method(model.multiclass, _MULTICLASS, f"{where} multiclass", learner)
    if model.impute is not None:
        options = {"numeric": model.impute} if isinstance(model.impute, str) else model.impute
        steps.append(construct(models.Impute, options, f"{where} impute"))
    if model.scale:
        steps.append(models.Scale())
    if model.balance is not None:
        balancer = _method(model.balance, _BALANCE, f"{where} balance", learner)
        learner, steps = (balancer, steps) if isinstance(balancer, BaseLearner) else (learner, [*steps, balancer])
    return models.Pipeline(steps, learner) if steps else learner


def _bounds(table: Any, where: str) -> dict[str, tuple[Any, Any]]:
    """TOML has no None, so an open end is left out of `{ low, high }`, or is infinite in `[low, high]`."""
    example = "as in subject_to = { recall = { low = 0.8 } }"
    if not isinstance(table, dict):
        raise InputError(f"in {where}, subject_to is {table!r}. Give a table of metrics and their bounds, {example}.")
    bounds = {}
    for name, entry in table.items():
        if isinstance(entry, dict) and entry and set(entry) <= {"low", "high"}:
            low, high = entry.get("low"), entry.get("high")
        elif isinstance(entry, list) and len(entry) == 2:
            low, high = entry
        else:
            raise InputError(f"in {where}, the bounds of {name!r} are {entry!r}. Give low, high or both, {example}.")
        bounds[name] = (low, high)
    return bounds


def _with_threshold(learner: Any, table: Mapping[str, Any], where: str) -> tune.Threshold:
    entry = {"metric": "f_score", **table}
    bounds = _bounds(entry.pop("subject_to"), where) if "subject_to" in entry else None
    return tune.Threshold(learner, metric=metric_of(entry, "metric"), subject_to=bounds)


def learner_of(name: str, model: ModelSpec, metric: metrics.Metric | None, rule: Rule) -> Any:
    """From the inside out: the learner, its code book, its steps, its calibration, its grid search and its threshold."""
    if model.learner is None:
        learner: Any = models.Given(str(model.score), reverse=model.reverse)
    else:
        learner = construct(_learner_class(model.learner), model.params, f"[models.{name}] params")
    learner = _prepared(name, model, _adapted(learner, model, f"[models.{name}]"))
    if model.calibrate is not None:
        options = {"method": model.calibrate} if isinstance(model.calibrate, str) else model.calibrate
        learner = construct(tune.Calibrated, {**options, "learner": learner}, f"[models.{name}] calibrate")
    if model.grid is not None:
        grid = _grid(model.grid, f"[models.{name}]")
        learner = tune.Tuned(
            learner, grid, metric=metric, rule=rule, candidates=model.candidates, race=model.race, seed=model.seed
        )
    if model.threshold is not None:
        learner = _with_threshold(learner, model.threshold, f"[models.{name}] threshold")
    return learner
