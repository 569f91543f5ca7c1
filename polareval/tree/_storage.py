"""A tree as one JSON file. Version 1 is version 2 without regression and smoothing."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from polareval._core.files import write_text
from polareval._core.labels import label_from_text, label_text
from polareval._learning import Classes
from polareval.errors import InputError
from polareval.tree._features import Feature
from polareval.tree._nodes import LEAF, Nodes

_FORMAT, _VERSION = "polareval tree", 2
_PLAIN_TYPES = [pl.String, pl.Categorical, pl.Boolean, pl.Date, pl.Time, pl.Float32, pl.Float64]
_PLAIN_TYPES += [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]
_TYPES: dict[str, Any] = {kind.__name__: kind for kind in (*_PLAIN_TYPES, pl.Enum, pl.Datetime, pl.Decimal)}


def _type_entry(dtype: pl.DataType) -> list[Any]:
    """The type's name, and then its arguments."""
    name = type(dtype).__name__
    if name not in _TYPES:
        raise InputError(f"a tree whose labels are {dtype} cannot be saved. Cast the target to text and fit again.")
    if isinstance(dtype, pl.Enum):
        return [name, dtype.categories.to_list()]
    if isinstance(dtype, pl.Datetime):
        return [name, dtype.time_unit, dtype.time_zone]
    return [name, dtype.precision, dtype.scale] if isinstance(dtype, pl.Decimal) else [name]


def _class_entries(classes: Classes) -> dict[str, Any]:
    return {
        "label_type": _type_entry(classes.labels.dtype),
        "classes": classes.fields,
        "positive": None if classes.positive is None else label_text(classes.positive),
        "threshold": classes.threshold,
    }


def save(
    path: Path,
    tree: Nodes,
    features: Sequence[Feature],
    classes: Classes | None,
    criterion: str,
    log: pl.DataFrame,
    smoothing: float,
) -> None:
    document: dict[str, Any] = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "criterion": criterion,
        **({} if classes is None else _class_entries(classes)),
        "features": [asdict(feature) for feature in features],
        # Level by level. A threshold is text, because JSON has no infinity.
        "nodes": {
            "feature": tree.feature.tolist(),
            "threshold": pl.Series(tree.threshold, nan_to_null=True).cast(pl.String).to_list(),
            "share": tree.share.tolist(),
            "counts": tree.counts.tolist(),
        },
        "pruning_log": log.to_dict(as_series=False),
    }
    if smoothing:
        document["smoothing"] = smoothing
    if classes is None:
        document["nodes"] |= {"mean": tree.mean.tolist(), "squares": tree.squares.tolist()}
    elif classes.fixed:
        document["fixed_threshold"] = True
    write_text(path, json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n")


def _classes(document: Mapping[str, Any]) -> Classes:
    name, *arguments = document["label_type"]
    dtype, positive = _TYPES[name](*arguments), document["positive"]
    labels = pl.Series([label_from_text(text, dtype) for text in document["classes"]], dtype=dtype)
    positive = None if positive is None else label_from_text(positive, dtype)
    return Classes(labels, positive, document["threshold"], document.get("fixed_threshold", False))


def _nodes(entry: Mapping[str, Any], features: Sequence[Feature], classes: Classes | None) -> Nodes:
    tree = Nodes.blank(len(entry["feature"]), 1 if classes is None else len(classes))
    if classes is None:
        tree.mean[:], tree.squares[:] = entry["mean"], entry["squares"]
    tree.feature[:], tree.share[:], tree.counts[:] = entry["feature"], entry["share"], entry["counts"]
    tree.threshold[:] = pl.Series(entry["threshold"], dtype=pl.String).cast(pl.Float64).to_numpy()
    tree.multiway[:] = np.array([*(f.categories is not None for f in features), False])[tree.feature]
    tree.width[:] = np.array([*(2 if f.categories is None else len(f.categories) for f in features), 0])[tree.feature]
    tree.first[:] = 1 + np.cumsum(tree.width) - tree.width
    inner = np.flatnonzero(tree.feature != LEAF)
    if tree.width.sum() != tree.size - 1 or (tree.first[inner] <= inner).any():
        raise ValueError("the nodes do not form a tree")
    return tree


def load(
    path: Path, log_schema: Mapping[str, Any]
) -> tuple[Nodes, list[Feature], Classes | None, str, pl.DataFrame, float]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Pass the path that the tree was saved to.")
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != _FORMAT:
            raise ValueError("another format")
        version = document["format_version"]
        if version <= _VERSION:
            criterion, smoothing = document["criterion"], float(document.get("smoothing", 0))
            classes = None if criterion == "squared_error" else _classes(document)
            features = [Feature(**entry) for entry in document["features"]]
            log = pl.DataFrame(document["pruning_log"], log_schema)
            return _nodes(document["nodes"], features, classes), features, classes, criterion, log, smoothing
    except (ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} is damaged or is not a saved tree ({error}). Save the tree again.") from None
    raise InputError(
        f"{path} has format version {version}, which is newer than this polareval reads. Upgrade polareval."
    )
