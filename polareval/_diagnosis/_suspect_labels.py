"""Rows whose labels are probably wrong, by confident learning (Northcutt, Jiang and Chuang, 2021)."""

import numpy as np
import polars as pl

from polareval._analysis import Findings
from polareval._core.columns import Column, sources
from polareval._core.frames import Frame, to_eager
from polareval._core.labels import label_from_text, label_text
from polareval._learning import complete
from polareval._record import held_record
from polareval.errors import InputError

_SLACK = 1e-6  # a probability that rounding leaves below a class's threshold still reaches it


def suspects_among(truth: pl.Series, proba: pl.Series) -> pl.DataFrame:
    """The table of `suspect_labels`, from a struct of probabilities."""
    fields = proba.struct.unnest()
    labels = pl.Series([label_from_text(name, truth.dtype) for name in fields.columns], dtype=truth.dtype)
    given = truth.replace_strict(labels.drop_nulls(), labels.is_not_null().arg_true(), default=None)
    if given.has_nulls():
        raise InputError(
            f"proba has no field for the label {truth.filter(given.is_null())[0]!r}. Add one for every label."
        )
    shares, own, rows = fields.to_numpy(), given.to_numpy(), np.arange(len(truth))
    if not (abs(shares.sum(axis=1) - 1) <= min(0.005 * fields.width, 0.2)).all() or shares.min(initial=0) < 0:
        raise InputError(
            "suspect labels need probabilities that add up to 1 on each row. For logits, pass logits=True to from_arrays."
        )
    sizes = np.bincount(own, minlength=fields.width)
    thresholds = np.where(sizes > 0, np.bincount(own, shares[rows, own], fields.width) / np.maximum(sizes, 1), 2)
    reached, likeliest = shares >= np.maximum(thresholds, 2 * _SLACK) - _SLACK, shares.argmax(axis=1)
    count = reached.sum(axis=1)
    confident = np.where(count > 1, likeliest, reached.argmax(axis=1))
    table = pl.DataFrame({"row": rows, "truth": truth, "suggested": labels.gather(likeliest)})
    table = table.with_columns(confidence=shares[rows, likeliest].astype(float))
    return table.filter((count > 0) & (confident != own) & (likeliest != own)).sort(
        "confidence", descending=True, maintain_order=True
    )


def suspects_of(findings: Findings, model: str) -> pl.DataFrame:
    """Of a run's test rows. A row that was tested several times has the mean of its probabilities."""
    record = held_record(findings.record, "suspect labels do not stream", "A sample of the rows needs less.")
    problem = record.problem
    if problem.class_of_row is None or (problem.positive is not None and len(problem.fields) > 2):
        raise InputError(
            "suspect labels need a probability for every class. Use results of classes, with no positive= among many."
        )
    rows = record.tested(model=model).select("row", "truth", problem.output).collect(engine="in-memory")
    if problem.positive is None:
        shares = rows["proba"].struct.unnest()
    else:
        positive = label_text(problem.positive)
        shares = pl.DataFrame(
            {name: rows["score"] if name == positive else 1 - rows["score"] for name in problem.fields}
        )
    if record.repeated:
        means = shares.group_by(rows["row"].alias("__row"), maintain_order=True).mean()
        rows, shares = rows.unique("row", keep="first", maintain_order=True), means.drop("__row")
    table = suspects_among(rows["truth"], shares.to_struct())
    return table.with_columns(row=rows["row"].gather(table["row"]))


def suspect_labels(frame: Frame, truth: Column, proba: Column) -> pl.DataFrame:
    """The rows whose labels are probably wrong, by confident learning.

    A class's threshold is its mean probability on the rows that have its label. A row is suspect if another class
    reaches its threshold there, and the row's own class is not the most probable.

    Arguments:
        frame: The rows: a Polars or pandas frame, or an Arrow table.
        truth: The column of labels.
        proba: A struct of probabilities per class, from `metrics.proba`. They must be out of fold, since a model agrees
            with the labels that it was fitted on.

    Returns:
        `row, truth, suggested, confidence`, most suspect first: the row's position, its label, the most probable class
            and that class's probability.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"pet": ["cat", "cat", "dog", "dog", "dog"], "p": [0.9, 0.8, 0.1, 0.2, 0.95]})
        >>> proba = pe.metrics.proba({"cat": "p", "dog": 1 - pl.col("p")})
        >>> pe.diagnose.suspect_labels(rows, "pet", proba).rows()
        [(4, 'dog', 'cat', 0.95)]
    """
    table = to_eager(frame, sources(truth, proba))
    scores = complete(table, "proba", proba)
    if scores.dtype != pl.Struct:
        raise InputError(
            f"proba is {scores.dtype}, but must be a struct with a field per class. Build it with pe.metrics.proba."
        )
    return suspects_among(complete(table, "truth", truth).alias("truth"), scores.alias("proba"))
