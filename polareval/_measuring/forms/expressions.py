"""A declared metric's expression, from its form. The function of a built-in checks its options and calls one of these."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import polars as pl

from polareval._core.columns import Column, bind, ratio
from polareval._core.labels import Label
from polareval._core.options import check_choice, is_number
from polareval._core.rows import Missing, Rows
from polareval._measuring._expression import measure
from polareval._measuring._metric import DECLARED, Metric, given
from polareval._measuring._scores import binary_score, class_scores, has_classes
from polareval._measuring.forms.confusion import COLUMNS
from polareval._measuring.forms.forms import Form, OnCounts, OnMeans, OnThresholds
from polareval._measuring.forms.statistic import Options
from polareval.errors import InputError

Average = Literal["macro", "micro", "weighted"]
Threshold = float | Column | None
_Function = Callable[..., pl.Expr]
_Form = TypeVar("_Form", bound=Form)


def _form(function: _Function, kind: type[_Form]) -> _Form:
    form = DECLARED[function.__name__].form
    assert isinstance(form, kind)
    return form


def options_of(metric: Metric, positive: Label | None) -> Options:
    """What the metric's form is given, in a problem with that positive class."""
    role, options = "prediction" if metric.needs in ("label", "value") else "score", metric.options
    if not metric.builtin:
        return Options(metric.name, role, options.get("positive", positive))
    positive = options.get("positive", positive) if metric.takes("positive") else None
    threshold, average = options.get("threshold"), options.get("average")
    return Options(metric.builtin, role, positive, threshold, average, metric.settings, list(metric.columns))


def formula_of(metric: Metric, **settings: pl.Expr) -> pl.Expr:
    """A metric that is declared on the four counts, on the columns `tp, fp, fn, tn`. `settings` replace its own."""
    return _form(metric.function, OnCounts).formula(COLUMNS, **{**metric.settings, **settings})


def on_counts(
    function: _Function,
    truth: Column,
    prediction: Column,
    positive: Label | None,
    threshold: Threshold,
    weight: Column | None,
    missing: Missing,
    *,
    average: Average | None = None,
    form: OnCounts | None = None,
    **settings: Any,
) -> pl.Expr:
    """`form` is for a function that is not declared, as one that gives more than a number."""
    form = form or _form(function, OnCounts)
    cut_column = threshold if isinstance(threshold, str | pl.Expr) else None
    if threshold is not None and cut_column is None and not is_number(threshold):
        raise InputError(f"threshold={threshold!r} cannot be used. Pass a number or a column.")
    if average is not None:
        check_choice("average", average, ("macro", "micro", "weighted"))

    def value(rows: Rows) -> pl.Expr:
        cut = rows["threshold"].float() if cut_column is not None else None
        if cut is None and threshold is not None:
            cut = pl.lit(threshold, pl.Float64)
        return form.value(rows, positive, cut, average, **given(settings))

    columns = {name: settings[name] for name in form.per_row if isinstance(settings[name], str | pl.Expr)}
    columns |= {"threshold": cut_column, "weight": weight}
    return measure(function.__name__, value, missing, truth=truth, prediction=prediction, **columns)


def on_thresholds(
    function: _Function,
    truth: Column,
    score: Column,
    positive: Label | None,
    weight: Column | None,
    missing: Missing,
    *,
    average: str | None = None,
    **settings: Any,
) -> pl.Expr:
    form, settings = _form(function, OnThresholds), given(settings)
    if average is not None and positive is not None:
        raise InputError(f"average={average!r} is over all classes and positive={positive!r} picks one. Pass only one.")

    def build(rows: Rows) -> pl.Expr:
        if average is None and not (form.per_class and has_classes(rows, positive)):
            return form.value(rows, binary_score(rows, positive), rows.weight, **settings)
        classes, weight = class_scores(rows), rows.weight
        if average == "hand_till":
            # The mean over pairs of classes equals one class against the rest, once all classes weigh the same.
            weight = rows.only(rows["truth"].expr.is_not_null().cast(pl.Float64) if weight is None else weight)
            weight = weight / weight.sum().over(rows["truth"].expr)
        values = [form.value(rows, each, weight, **settings) for each in classes]
        if average != "weighted":
            return pl.mean_horizontal(values)
        shares = (value * rows.count(each.actual) for value, each in zip(values, classes, strict=True))
        # A class that occurs has a value unless it is the only one, so a sum of nulls alone is undefined.
        return ratio(pl.concat_list(shares).list.drop_nulls().pipe(_sum_or_null), rows.count())

    return measure(function.__name__, build, missing, truth=truth, score=score, weight=weight)


def _sum_or_null(values: pl.Expr) -> pl.Expr:
    return bind(pl.field("values").list.mean() * pl.field("values").list.len(), values=values)


def on_means(
    function: _Function, truth: Column, output: Column, weight: Column | None, missing: Missing, **settings: Any
) -> pl.Expr:
    form, name = _form(function, OnMeans), function.__name__
    role = "prediction" if DECLARED[name].metric.needs in ("label", "value") else "score"
    columns = {"truth": truth, role: output, "weight": weight}
    return measure(name, lambda rows: form.value(rows, **given(settings)), missing, **columns)
