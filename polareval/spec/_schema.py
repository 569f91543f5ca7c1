"""The keys of a spec, and errors that name the key at fault."""

import tomllib
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from polareval._core.options import suggestion
from polareval.errors import InputError


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _tab(value: object) -> object:
    return "\t" if value in ("\\t", "tab") else value


Names = Annotated[list[str], BeforeValidator(_listed)]
MetricEntry = str | dict[str, Any]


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
    kind: Literal["classification", "regression"] | None = None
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
    missing: Literal["raise", "drop"] = "raise"

    @property
    def named_scores(self) -> dict[str, str]:
        if isinstance(self.scores, dict):
            return self.scores
        return {name: name for name in ([self.scores] if isinstance(self.scores, str) else self.scores)}

    @property
    def named(self) -> list[str]:
        """Every column that this table names."""
        lists = (self.features or (), self.drop, self.by, self.keep, self.group, self.text, self.named_scores.values())
        return [name for name in (self.target, self.weight, self.fold, *chain(*lists)) if name is not None]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.sample is None):
            raise ValueError("give either path or sample")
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


class Spec(_Table):
    data: Annotated[list[Data], BeforeValidator(_listed)]
    final_test: float | str | None = None
    metrics: Annotated[list[MetricEntry], BeforeValidator(_listed)] | None = None
    rule: Literal["best", "one_se"] = "best"
    variance: Literal["folds", "rows"] = "rows"
    margin: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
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
        for data in self.data:
            outside = bool(data.scores or data.proba)
            if outside == bool(self.models):
                raise ValueError(
                    "give either [models.NAME] tables, or scores under [data] for predictions made elsewhere"
                )
            unused = _NEED_MODELS if outside else {"fold", "group", "reverse"}
            if stray := sorted(unused & (self.model_fields_set | data.model_fields_set)):
                fix = "Remove it." if outside else "Folds and groups go under [split]."
                raise ValueError(f"{stray[0]} has no effect {'with' if outside else 'without'} scores. {fix}")
        return self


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


def spec_of(tables: dict[str, Any], source: object) -> Spec:
    try:
        return Spec.model_validate(tables)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error)}") from None


def data_of(table: dict[str, Any], source: object) -> Data:
    try:
        return Data.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error)}") from None


def read_spec(path: Path) -> Spec:
    if not path.is_file():
        raise InputError(f"the spec {path} is not a file. Check the path.")
    try:
        return spec_of(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
