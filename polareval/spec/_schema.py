"""The keys of a spec, and errors that name the key at fault."""

import tomllib
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from polareval._core.options import suggestion
from polareval.errors import InputError


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _tab(value: object) -> object:
    return "\t" if value in ("\\t", "tab") else value


Names = Annotated[list[str], BeforeValidator(_listed)]
MetricEntry = str | dict[str, Any]

Layout = Literal["items", "logs", "battles", "forecasts"]
_OWN_KEYS: dict[Layout, set[str]] = {  # of `[data]`, for the tables that a kind reads by itself
    "forecasts": {"history", "season", "series", "time", "cutoff"},
    "items": {"model", "item", "task", "average", "repeats", "trusted", "lower_is_better"},
    "logs": {"average", "repeats", "lower_is_better"},
    "battles": {"a", "b"},
}
_SHARED_KEYS = {
    "forecasts": {"scores", "weight"},
    "items": {"weight", "group", "missing"},
    "logs": {"scores", "group", "missing"},
    "battles": {"group"},
}
_ROWS_ONLY = {
    "scores",
    "proba",
    "reverse",
    "positive",
    "weight",
    "keep",
    "fold",
    "group",
    "order_by",
    "missing",
    "threshold",
    "weak_slices",
    "variance",
}
_TARGETS = {"forecasts": "y", "battles": "winner", "logs": "score"}

_NEED_MODELS = {
    "split",
    "final_test",
    "features",
    "jobs",
    "checkpoint",
    "progress",
    "checks",
    "importance",
    "learning_curve",
}


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                homes: dict[str, type[_Table]] = {
                    "under [data]": Data,
                    "at the top, above the first [table]": Spec,
                    "under [models.NAME]": ModelSpec,
                }
                home = next((f"It belongs {where}. " for where, t in homes.items() if key in t.model_fields), "")
                raise ValueError(f"the key {key!r} is not known. {home}{suggestion(key, cls.model_fields)}")
        return table


class Data(_Table):
    name: str | None = None
    path: str | None = None
    sample: Literal["penguins", "breast_cancer"] | None = None
    sheet: str | None = None
    separator: Annotated[str, BeforeValidator(_tab), Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    columns: Names | None = None
    text: Names = []
    encoding: str = "utf-8"
    target: str
    positive: Any = None
    kind: Literal["classification", "regression"] | Layout | None = None
    features: Names | None = None
    drop: Names = []
    weight: str | None = None
    by: Names = []
    keep: Names = []
    final_test: float | str | None = None
    scores: list[str] | dict[str, str] | str = []
    proba: dict[str, str] = {}
    reverse: Names = []
    fold: str | None = None
    group: Names = []
    order_by: str | Literal[False] | None = None
    missing: Literal["raise", "drop"] = "raise"
    model: str | None = None
    item: Names = []
    task: str | None = None
    average: Literal["macro", "micro"] = "macro"
    repeats: str | None = None
    trusted: str | None = None
    lower_is_better: bool = False
    a: str = "model_a"
    b: str = "model_b"
    history: str | None = None
    season: int | None = None
    series: str | None = None
    time: str = "ds"
    cutoff: str = "cutoff"

    @model_validator(mode="before")
    @classmethod
    def _with_its_kind(cls, table: Any) -> Any:
        """Keys that only one kind has say which it is."""
        if not isinstance(table, dict):
            return table
        kind = table.get("kind") or next(
            (name for name in ("forecasts", "items") if _OWN_KEYS[name] & set(table)), None
        )
        return {**({"target": _TARGETS[kind]} if str(kind) in _TARGETS else {}), **table, "kind": kind}  # type: ignore[index]

    @property
    def layout(self) -> Layout | None:
        return next((name for name in _OWN_KEYS if name == self.kind), None)

    @property
    def named_scores(self) -> dict[str, str]:
        if isinstance(self.scores, dict):
            return self.scores
        return {name: name for name in ([self.scores] if isinstance(self.scores, str) else self.scores)}

    @property
    def named(self) -> list[str]:
        """Every column that this table names."""
        lists = (self.features or (), self.drop, self.by, self.keep, self.group, self.text, self.named_scores.values())
        return [
            name
            for name in (self.target, self.weight, self.fold, self.order_by or None, *chain(*lists))
            if name is not None
        ]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.sample is None):
            raise ValueError("give either path or sample")
        if stray := sorted(
            self.model_fields_set
            & set().union(*_OWN_KEYS.values()) - (_OWN_KEYS[self.layout] if self.layout else set())
        ):
            raise ValueError(f"{stray[0]} has no effect on {self.kind or 'this kind of table'}. Remove it")
        if self.kind == "items" and not (self.model and self.item):
            raise ValueError("a table of scores needs model and item (--model and --item), to name those columns")
        if self.sample is not None and self.columns is not None:
            raise ValueError("columns names those of a file without a header. To choose among them, use features")
        if self.sample is not None and self.sheet is not None:
            raise ValueError("sheet names a sheet of a workbook, so it has no effect with sample. Remove it")
        return self


class ModelSpec(_Table):
    learner: str | None = None
    score: str | None = None
    reverse: bool = False
    params: dict[str, Any] = {}
    encode: Literal["onehot", "category", "none"] | None = None
    validation: float | None = None
    fit_params: dict[str, Any] | None = None
    features: Names | None = None
    impute: str | dict[str, Any] | None = None
    scale: bool = False
    balance: str | dict[str, Any] | None = None
    multiclass: str | dict[str, Any] | None = None
    calibrate: str | dict[str, Any] | None = None
    grid: dict[str, Any] | None = None
    candidates: int | None = None
    race: bool = False
    seed: int = 0
    threshold: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _has_a_search(self) -> Self:
        if (self.learner is None) == (self.score is None):
            raise ValueError(
                "the key 'learner' is missing. Give either that, or score for a column of finished predictions"
            )
        if self.reverse and self.score is None:
            raise ValueError("reverse has no effect without score. Remove it")
        if self.grid is None and (stray := sorted({"candidates", "race", "seed"} & self.model_fields_set)):
            raise ValueError(
                f"{stray[0]} steers a search, so it has no effect without grid. Add a grid, or remove it. "
                "The learner's own arguments go in params"
            )
        return self


class Questions(_Table):
    """What is asked of results once they are there."""

    champion: str | None = None
    margin: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    require: (
        Annotated[Literal["better", "not-worse", "stable"], BeforeValidator(lambda rule: str(rule).replace("_", "-"))]
        | None
    ) = None
    guard: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = {}
    guard_by: Names = []
    every: str | None = None
    reference: str | date | None = None
    gaps: dict[str, Any] = {}
    drift: dict[str, Any] = {}
    title: str | None = None
    notes: str | None = None

    @property
    def sliced(self) -> list[str]:
        """The columns that they need."""
        return [*self.guard_by, *self.gaps, *self.drift]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.require == "not-worse" and self.margin is None:
            raise ValueError(
                "not-worse needs a margin, since no number of rows shows that a model is not worse at all. Give margin (--margin) the largest loss that you accept"
            )
        if self.every is None and (self.require == "stable" or self.reference is not None):
            raise ValueError(
                "stable and reference are about periods. Give their length in every (--every), such as 1mo"
            )
        if (self.guard or self.guard_by) and self.require in (None, "stable"):
            raise ValueError("a guard is part of a gate. Set require (--require) to better or not-worse")
        return self


class Spec(Questions):
    data: Annotated[list[Data], BeforeValidator(_listed)]
    final_test: float | str | None = None
    metrics: Annotated[list[MetricEntry], BeforeValidator(_listed)] | None = None
    rule: Literal["best", "one_se"] = "best"
    variance: Literal["folds", "rows"] = "rows"
    order_by: str | Literal[False] | None = None
    threshold: float | None = None
    kind: Literal["classification", "regression"] | None = None
    checks: bool = True
    importance: bool | dict[str, Names] = False
    weak_slices: bool = False
    learning_curve: bool | list[float] = False
    jobs: int = 1
    checkpoint: str | None = None
    progress: bool | None = None
    split: dict[str, Any] | None = None
    models: dict[str, ModelSpec] = {}

    @model_validator(mode="after")
    def _named_data(self) -> Self:
        names = {data.name for data in self.data}
        if not self.data or (len(self.data) > 1 and (None in names or len(names) < len(self.data))):
            raise ValueError("give each [[data]] a name of its own")
        if self.require in ("better", "not-worse") and self.champion is None:
            raise ValueError("a gate needs the model in use. Name it in champion (--champion)")
        for data in self.data:
            if data.layout is not None:
                unused = (
                    _NEED_MODELS | _ROWS_ONLY | {"models"} | ({"metrics"} if data.layout != "forecasts" else set())
                ) - _SHARED_KEYS[data.layout]
                if stray := sorted(unused & (self.model_fields_set | data.model_fields_set)):
                    raise ValueError(f"{stray[0]} has no effect on {data.layout}. Remove it")
                continue
            outside = bool(data.scores or data.proba)
            if outside == bool(self.models):
                raise ValueError(
                    "give either [models.NAME] tables, or scores under [data] for predictions made elsewhere"
                )
            unused = _NEED_MODELS if outside else {"fold", "group", "reverse", "order_by"}
            if stray := sorted(unused & (self.model_fields_set | data.model_fields_set)):
                fix = "Remove it." if outside else "Folds, groups and the order go under [split]."
                raise ValueError(f"{stray[0]} has no effect {'with' if outside else 'without'} scores. {fix}")
        return self


_Checked = TypeVar("_Checked", bound=_Table)


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    place = [
        str(part) for part in first["loc"] if isinstance(part, str) and "[" not in part and part not in ("str", "float")
    ]
    if first["type"] == "missing":
        return f"the key {'.'.join(place)!r} is missing. Add it."
    if first["type"] == "value_error":
        return (f"in [{'.'.join(place)}], " if place else "") + str(first["ctx"]["error"])
    return f"{'.'.join(place)} = {first['input']!r} cannot be used. {first['msg']}."


def checked(table: type[_Checked], keys: dict[str, Any], source: object) -> _Checked:
    try:
        return table.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error)}") from None


def read_spec(path: Path, flags: dict[str, Any] | None = None) -> Spec:
    """`flags` override its keys."""
    if not path.is_file():
        raise InputError(f"the spec {path} is not a file. Check the path.")
    try:
        return checked(Spec, tomllib.loads(path.read_text(encoding="utf-8-sig")) | (flags or {}), path)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
