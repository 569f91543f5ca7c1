"""`Metric`: a metric with what selection and charts must know of it."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import polars as pl

from polareval._core.columns import Column, bind, col, name_of
from polareval._core.guards import Check, guarded
from polareval._core.labels import Label
from polareval._core.options import check_choice
from polareval._measuring._arrays import OnArrays
from polareval._measuring.forms.forms import Form
from polareval.errors import InputError

Needs = Literal["label", "score", "probability", "value"]
_COMMON = ("positive", "threshold", "average", "weight", "missing")
_SECOND = {"label": "predicted label", "score": "score", "probability": "probability", "value": "predicted value"}


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


@dataclass(frozen=True)
class Metric:
    """A named function from columns to an expression that reduces to one number.

    It can stand wherever a metric is named. `pe.metrics.get` makes one from a built-in, and `Metric.from_function` from
    a function on NumPy arrays.

    Arguments:
        name: What the metric is called in results.
        function: `function(truth, prediction)` receives two expressions, and `positive=` and `weight=` if it has those
            parameters. It returns an expression that ends in an aggregate. Labels keep their own type.
        needs: What the second expression is: `"label"` for predicted labels, `"score"` for scores that rank,
            `"probability"`, or `"value"` for predicted numbers.
        higher_is_better: False for a loss. With None it is found by trying the metric on perfect and on random
            predictions. A direction that this trial contradicts is refused. A built-in with None has no direction.
        bounds: The least and the greatest value that it can take. Intervals are cut off there.
        options: Further keyword arguments for the function.

    Examples:
        >>> import polareval as pe
        >>> def largest_error(truth, value):
        ...     return (truth - value).abs().max()
        >>> worst = pe.Metric("worst", largest_error, needs="value", higher_is_better=False)
        >>> pl.DataFrame({"y": [1.0, 2.0], "guess": [1.5, 4.0]}).select(worst("y", "guess")).item()
        2.0
    """

    name: str
    function: Callable[..., pl.Expr]
    _: KW_ONLY
    needs: Needs
    higher_is_better: bool | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        check_choice("needs", self.needs, ("label", "score", "probability", "value"))
        if not isinstance(self.name, str) or not callable(self.function):
            raise InputError("Metric takes a name and then a function of (truth, prediction) that gives an expression.")

    @classmethod
    def from_function(
        cls, name: str, function: Callable[..., Any], *, needs: Needs, higher_is_better: bool | None = None
    ) -> "Metric":
        """A metric from a `function(y_true, y_pred)` on NumPy arrays, such as any of scikit-learn's.

        With a positive class, `y_true` is Boolean, and so are predicted labels. Scores for many classes come as a
        matrix with a column per sorted label. Weights go as `sample_weight`.

        Arguments:
            name: What the metric is called in results.
            function: Returns one number. It is called for every fold, slice and resample.
            needs: What `y_pred` is: `"label"`, `"score"`, `"probability"` or `"value"`.
            higher_is_better: False for a loss. With None it is found by trial.

        Returns:
            A metric to pass wherever one is named.

        Examples:
            >>> import polareval as pe
            >>> def largest_error(y, guess):
            ...     return abs(y - guess).max()
            >>> worst = pe.Metric.from_function("worst", largest_error, needs="value", higher_is_better=False)
            >>> pl.DataFrame({"y": [1.0, 2.0], "guess": [1.5, 4.0]}).select(worst("y", "guess")).item()
            2.0
        """
        if not callable(function):
            raise InputError("from_function takes a name and then a function of (y_true, y_pred).")
        return cls(name, OnArrays(name, function, needs), needs=needs, higher_is_better=higher_is_better)

    @property
    def columns(self) -> dict[str, Column]:
        """The options that are columns, such as the amount that an error costs."""
        options = {name: self.options.get(name) for name in self.form.per_row}
        return {name: value for name, value in options.items() if isinstance(value, str | pl.Expr)}

    def without(self, option: str) -> "Metric":
        """This metric with one of its options left out.

        Arguments:
            option: The option's name. One that is not set changes nothing.

        Returns:
            A copy under the same name.

        Examples:
            >>> import polareval as pe
            >>> pe.metrics.get("f_score", beta=2, threshold=0.3).without("threshold").options
            {'beta': 2}
        """
        return replace(self, options={name: value for name, value in self.options.items() if name != option})

    def with_columns_as(self, value: Callable[[str], Any]) -> "Metric":
        """This metric with something else in place of each option that is a column.

        Arguments:
            value: Gets the name of such an option, and returns its new value.

        Returns:
            A copy under the same name.

        Examples:
            >>> import polareval as pe
            >>> loss = pe.metrics.get("cost", false_negative="amount", false_positive=50)
            >>> loss.with_columns_as(lambda option: 1000).options
            {'false_negative': 1000, 'false_positive': 50}
        """
        return replace(self, options={**self.options, **{name: value(name) for name in self.columns}})

    def __eq__(self, other: object) -> bool:
        def state(metric: Metric) -> object:
            options = {name: str(v) if isinstance(v, pl.Expr) else v for name, v in metric.options.items()}
            # `==` on an expression gives no answer
            return {**vars(metric), "options": options, "higher_is_better": None}

        if not isinstance(other, Metric) or {self.higher_is_better, other.higher_is_better} == {True, False}:
            return False
        return state(self) == state(other)

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 for a loss."""
        return -1 if self.higher_is_better is False else 1

    @property
    def has_direction(self) -> bool:
        """False for a metric that is neither a score nor a loss, such as a bias."""
        return not self.builtin or self.higher_is_better is not None

    @property
    def builtin(self) -> str | None:
        """The name of the built-in function that this metric calls, if it calls one."""
        declaration = self._declaration
        return declaration.metric.name if declaration else None

    @property
    def _declaration(self) -> "Declaration | None":
        return next((each for each in DECLARED.values() if each.metric.function is self.function), None)

    @property
    def title(self) -> str:
        """The name for a reader, such as "ROC AUC" or "F-score (beta 2)". A name of your own stays as it is."""
        if (declaration := self._declaration) is None:
            return self.name
        if self.name == f"{declaration.metric.name}_macro" and given(self.options) == {"average": "macro"}:
            return f"Macro {declaration.title}"  # a default for many classes
        if self.name != declaration.metric.name:
            return self.name
        values = {name: name_of(v) if isinstance(v, pl.Expr) else v for name, v in given(self.options).items()}
        options = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in values.items())
        if declaration.title.endswith(" at") or not options:
            return f"{declaration.title} {options}".strip()
        return f"{declaration.title} ({options})"

    @property
    def form(self) -> Form:
        """What is known of the formula. A user's own metric has the general form."""
        declaration = self._declaration
        return declaration.form if declaration else Form()

    @property
    def settings(self) -> dict[str, Any]:
        """What a built-in's formula is given: the options of its own, with their defaults."""
        parameters = list(inspect.signature(self.function).parameters.values())[2:]
        common = _COMMON if self.needs == "label" else set(_COMMON) - {"threshold"}
        return given({p.name: self.options.get(p.name, p.default) for p in parameters if p.name not in common})

    @property
    def _one_value(self) -> Check:
        message = f"metric {self.name!r} gives a value per row. End its expression with an aggregate such as mean()."
        return Check(pl.field("values").list.len() > 1, message)

    def check_direction(self, choice: str) -> None:
        """Refuse to let a metric that is neither a score nor a loss make a choice.

        Arguments:
            choice: What would be chosen, such as `"a winner"`.

        Examples:
            >>> import polareval as pe
            >>> pe.metrics.get("recall").check_direction("a winner")
        """
        if not self.has_direction:
            raise InputError(
                f"metric {self.name!r} is neither better high nor better low, so it cannot choose {choice}. "
                "Put a metric with a direction first, and report or bound this one beside it."
            )

    def takes(self, option: str) -> bool:
        """Whether the metric's function accepts a keyword argument.

        Arguments:
            option: The argument's name.

        Returns:
            True if the function has that parameter, or takes any keyword.

        Examples:
            >>> import polareval as pe
            >>> pe.metrics.get("recall").takes("positive"), pe.metrics.get("mae").takes("positive")
            (True, False)
        """
        parameters = inspect.signature(self.function).parameters
        return option in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn an error in computing a user's own metric into one that names the metric and the fix.

        Returns:
            A context manager, which raises `pe.InputError` in place of an error from Polars. A built-in's errors pass
                as they are.

        Examples:
            >>> import polareval as pe
            >>> broken = pe.Metric("broken", lambda truth, value: pl.col("absent").mean(), needs="value")
            >>> with broken.explained():
            ...     pl.DataFrame({"y": [1.0]}).select(broken("y", "y"))
            Traceback (most recent call last):
            polareval.errors.InputError: metric 'broken' cannot be computed: ...
        """
        try:
            yield
        except (pl.exceptions.PolarsError, InputError) as error:
            if self.builtin or f"metric {self.name!r}" in str(error):
                raise
            fix = f"Correct its function, which gets expressions for the truth and the {_SECOND[self.needs]}."
            if self.needs != "value" and not self.takes("positive"):
                fix += " Labels keep their own type: give it a positive= parameter, and use truth == positive."
            raise InputError(f"metric {self.name!r} cannot be computed: {_cause(error)}. {fix}") from error

    def __call__(
        self, truth: Column, prediction: Column, *, positive: Label | None = None, weight: Column | None = None
    ) -> pl.Expr:
        """The metric's expression on two columns.

        Arguments:
            truth: The column of true labels or values.
            prediction: The column of what the metric `needs`.
            positive: The positive label, for a function that takes one and has none among its `options`. None passes
                none.
            weight: A column of row weights, which a function without `weight=` refuses. None counts each row once.

        Returns:
            One Float64 per group, under the metric's name; null where it is undefined.

        Examples:
            >>> import polareval as pe
            >>> recall = pe.metrics.get("recall", threshold=0.5)
            >>> pl.DataFrame({"ill": [1, 1, 0], "risk": [0.9, 0.4, 0.2]}).select(recall("ill", "risk")).item()
            0.5
        """
        options = dict(self.options)
        if self.builtin and self.takes("upper") and "upper" not in options:
            raise InputError(
                f"metric {self.name!r} needs two bounds. Call pe.metrics.{self.builtin}, or use Results.from_forecasts."
            )
        if positive is not None and self.takes("positive"):
            options.setdefault("positive", positive)
        if weight is not None:
            if not self.takes("weight"):
                raise InputError(
                    f"metric {self.name!r} would ignore the weights. Give its function a weight= argument."
                )
            options["weight"] = col(weight)
        arrays = "For a function on NumPy arrays, such as scikit-learn's, use pe.Metric.from_function."
        try:
            with self.explained():
                value = self.function(col(truth), col(prediction), **options)
        except (TypeError, ValueError) as error:
            if self.builtin or isinstance(error, InputError):
                raise
            raise InputError(f"metric {self.name!r} fails on Polars expressions: {_cause(error)}. {arrays}") from error
        if not isinstance(value, pl.Expr):
            raise InputError(
                f"metric {self.name!r} returned a {type(value).__name__}. Return a Polars expression. {arrays}"
            )
        if not self.builtin:
            value = bind(guarded(pl.field("values").list.first(), [self._one_value]), values=value.implode())
        value = value.cast(pl.Float64)
        return (value if self.builtin else value.fill_nan(None)).alias(self.name)


@dataclass(frozen=True)
class Declaration:
    metric: Metric
    form: Form
    title: str


DECLARED: dict[str, Declaration] = {}  # filled by `builtin`


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
