"""What the adapter asks of a boosting library: its options' names, and how it takes categories and validation rows."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from polareval._adapters._encoding import Codes
from polareval.errors import InputError

PATIENCE = 10  # rounds without a better score, where the estimator sets no number of its own


def _defaults(estimator: Any) -> dict[str, Any]:
    """Of the arguments that its class, or a base class, is constructed with."""
    signatures = (inspect.signature(vars(kind).get("__init__", lambda: None)) for kind in type(estimator).__mro__[::-1])
    return {name: each.default for signature in signatures for name, each in signature.parameters.items()}


@dataclass(eq=False)
class Booster(ABC):
    """One fit's own copies of an estimator and of the arguments to its `fit`. The methods change both."""

    estimator: Any
    arguments: dict[str, Any]

    @classmethod
    def main_names(cls, estimator: Any) -> Mapping[str, str]:
        """From each name of an option that the library knows to the one name that its aliases share."""
        return {}

    @classmethod
    def aliases_set(cls, estimator: Any, name: str) -> list[str]:
        """The other names under which the user has set this option."""
        main, defaults = cls.main_names(estimator), _defaults(estimator)
        return [
            other
            for other, value in estimator.get_params(deep=False).items()
            if other != name and main.get(other, other) == main.get(name, name)
            if value is not None and repr(value) != repr(defaults.get(other))
        ]

    @classmethod
    def refuse_alias(cls, estimator: Any, name: str) -> None:
        if aliases := cls.aliases_set(estimator, name):
            raise InputError(
                f"{type(estimator).__name__} has {aliases[0]} set, which is an alias of {name}, so one of the two would "
                "be ignored. Use one name."
            )

    @classmethod
    def align_aliases(cls, estimator: Any) -> None:
        """Give each option that is left at its default the value of its alias, which it might otherwise overrule."""
        options, defaults = estimator.get_params(deep=False), _defaults(estimator)
        for name in [name for name in options if name not in defaults]:
            own = {other: options[other] for other in cls.aliases_set(estimator, name)}
            if any(repr(value) != repr(options[name]) for value in own.values()):
                cls.refuse_alias(estimator, name)
            main = cls.main_names(estimator)
            twins = [other for other in options if other in defaults and main.get(other, other) == main.get(name)]
            estimator.set_params(**dict.fromkeys(twins, options[name]))

    @classmethod
    def needs_categories(cls, estimator: Any, arguments: Mapping[str, Any]) -> bool:
        """Whether it cannot take text one-hot encoded."""
        return False

    @abstractmethod
    def take_categories(self, codes: Codes, marked: list[Any]) -> Codes:
        """Mark the text features as categorical, beside those that the user `marked`, and give the encoding to use."""

    @abstractmethod
    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        """Turn early stopping on, with these validation rows."""

    def fit(self, inputs: Any, y: NDArray[Any]) -> None:
        self.estimator.fit(inputs, y, **self.arguments)

    @abstractmethod
    def rounds(self) -> int:
        """How many rounds the fitted estimator predicts with."""
