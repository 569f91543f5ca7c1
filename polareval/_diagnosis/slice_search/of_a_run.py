"""The weak slices of one model in a run."""

from collections.abc import Sequence

import polars as pl

from polareval._analysis import Findings
from polareval._core.columns import is_text, values_of
from polareval._core.frames import Frame, require, to_eager
from polareval._core.rows import are_probabilities
from polareval._diagnosis.slice_search.confirmation import confirmed_slices, feature_list
from polareval._record import Record, held_record
from polareval.errors import InputError

_SAME_FRAME = "Pass the frame that the run was given, with its rows in the same order."


def _fields(values: pl.Series) -> list[pl.Series]:
    parts = values.struct.unnest().get_columns() if values.dtype == pl.Struct else [values]
    return [part.alias("values") for part in parts]


def _gives_labels(output: pl.Series) -> bool:
    return all(((part == 0) | (part == 1)).all() for part in _fields(output))


def _loss(record: Record, model: str, output: pl.Series) -> pl.Expr:
    """The mean loss of one row's predictions."""
    parts = _fields(output)
    bounded = all(are_probabilities(part) for part in parts)
    if not bounded and record.facts.needs_threshold:
        raise InputError(
            f"the scores of {model!r} lie outside [0, 1], so they are neither probabilities nor decisions, and a row "
            "has no loss. Pass threshold= to from_predictions."
        )
    return record.problem.row_loss(of_probabilities=bounded and not _gives_labels(output))


def _follows(truth: pl.Series, given: pl.Series) -> bool:
    """Whether `truth` is the column `given`, or was computed from it: value by value, or keeping their order."""
    if truth.equals(given):
        return True
    pairs = pl.DataFrame({"truth": truth, "given": given}).unique()
    if pairs["given"].n_unique() < len(pairs):
        return False
    ours, theirs = (pairs[name].to_list() for name in pairs.columns)
    if set(ours) == set(theirs):
        return ours == theirs
    if len(pairs) <= len(truth) / 2:
        return True
    # Values that hardly repeat would fit any truth, so their order must fit too.
    in_order = pairs.sort("given")["truth"]
    return in_order.is_sorted() or in_order.is_sorted(descending=True) or in_order.rle().len() <= 3


def _check_frame(table: pl.DataFrame, record: Record, tested: pl.DataFrame) -> None:
    facts = record.facts
    if len(table) != facts.rows:
        raise InputError(f"the frame has {len(table):,} rows, but the run's had {facts.rows:,}. {_SAME_FRAME}")
    if facts.target not in table.columns:
        raise InputError(f"the frame lacks the run's target column {facts.target!r}. {_SAME_FRAME}")
    tested = tested.unique("row")
    if not _follows(tested["truth"], values_of(table, facts.target).gather(tested["row"])):
        raise InputError(
            f"the frame's column {facts.target!r} is not the run's truth, row for row. {_SAME_FRAME} "
            "If the target was computed from several columns, put its values in that column."
        )


def _fingerprint(values: pl.Series) -> int | None:
    """The same for the same numbers or labels, whatever their type."""
    if not (is_text(values.dtype) or values.dtype.is_numeric() or values.dtype == pl.Boolean):
        return None
    return hash(values.cast(pl.String if is_text(values.dtype) else pl.Float64).hash().to_numpy().tobytes())


def _other_columns(table: pl.DataFrame, record: Record) -> list[str]:
    """The columns that are neither truth nor scores. A model can have another name than its column, so values decide."""
    outputs: set[int | None] = set()
    for model in record.models:
        own = record.of_model(model, *{record.problem.output, "prediction"})
        output = own[record.problem.output]
        outputs.update(map(_fingerprint, [own["prediction"]] if _gives_labels(output) else _fields(output)))
    outputs.discard(None)
    return [
        name
        for name in table.columns
        if name not in (record.facts.target, *record.models)
        and outputs.isdisjoint(map(_fingerprint, _fields(values_of(table, name).gather(own["row"]))))
    ]


def weak_slices_of(
    findings: Findings, frame: Frame, model: str | None, features: Sequence[str] | None, limit: int
) -> pl.DataFrame:
    """`weak_slices` of the losses of `model`, or of the winner, on the rows of `frame` that the run tested."""
    record = held_record(findings.record, "weak slices do not stream", "A sample of the rows needs less.")
    if not record.problem.has_truth:
        raise InputError(
            "results from scores have no truth and no rows of a frame, so no row has a loss. "
            "Call diagnose.weak_slices on one model's scores, negated if higher is better."
        )
    model = findings.tested_model(model)
    names = record.facts.features if features is None else feature_list(features)
    table = to_eager(frame, [record.facts.target, *(names or ())])
    columns = {*record.problem.known_columns, "prediction", record.problem.output}
    tested = record.of_model(model, *columns)
    _check_frame(table, record, tested)
    names = _other_columns(table, record) if names is None else names
    require(table.columns, feature=names)
    weight = pl.col("weight").first() if record.problem.weighted else pl.lit(1.0)
    losses = (
        tested.group_by("row")
        .agg(loss=_loss(record, model, tested[record.problem.output]), weight=weight)
        .filter(pl.col("weight") > 0)
        .sort("row")
    )
    losses = losses.with_columns(unit=losses["row"] if (units := record.clusters(losses["row"])) is None else units)
    return confirmed_slices(pl.DataFrame([table[name] for name in names]), losses, limit)
