"""Running every model on every fold, and putting the outcomes together."""

from collections.abc import Mapping

import polars as pl

from polareval._core.options import quoted
from polareval._core.warn import warn
from polareval._record import FITS_SCHEMA, Facts, Record
from polareval._running._execution import Execution
from polareval._running._job import ALL_ROWS, EXTRA, Job, Key, Outcome
from polareval._splitting import DRAWS, Shuffled
from polareval.errors import InputError

EVERY_MODEL_FAILED = "Every model failed. This is the first error, from model"


def prediction_rows(key: Key, known: pl.DataFrame, outputs: pl.DataFrame) -> pl.DataFrame:
    """A fit's rows of `Results.predictions`, from what is known of them and what the model said."""
    lead = known.select_seq(
        pl.lit(key.model, pl.String).alias("model"),
        pl.lit(key.repeat, pl.Int32).alias("repeat"),
        pl.lit(key.fold, pl.Int32).alias("fold"),
        "row",
        "truth",
    )
    return lead.hstack([*(column for column in outputs if column.name != EXTRA), *known.get_columns()[2:]])


def folds_of(job: Job) -> list[tuple[int, int]]:
    numbers = job.scheme.numbers(job.drawn(0))
    alike = isinstance(job.scheme, Shuffled)  # whose repeats need not be drawn to be counted
    folds = [
        (repeat, number)
        for repeat in range(job.scheme.repeats)
        for number in (numbers if alike else job.scheme.numbers(job.drawn(repeat)))
    ]
    if job.scheme.design(job.drawn(0)) != "bootstrap":
        return folds
    # With very few rows a draw can take them all, which leaves nothing to test.
    folds = [fold for fold in folds if job.fold(*fold).test.any()]
    if len(folds) < 2:
        raise InputError("the bootstrap draws leave no rows out of bag. Add rows or groups, or raise repeats.")
    return folds if job.estimator == "out_of_bag" else [*folds, (ALL_ROWS, 0)]


def _turn(key: Key) -> tuple[bool, int, int]:
    return key.repeat == ALL_ROWS, key.repeat, key.fold


def _raise_if_all_failed(job: Job, outcomes: Mapping[Key, Outcome]) -> None:
    errors = [(key, outcome.error) for key, outcome in outcomes.items() if outcome.error is not None]
    if {key.model for key, _ in errors} == set(job.learners):
        key, error = errors[0]
        error.add_note(f"{EVERY_MODEL_FAILED} {quoted(key.model)}.")
        raise error


def run(
    job: Job, known: pl.DataFrame, execution: Execution, facts: Facts, groups: pl.Series | None
) -> tuple[Record, list[str]]:
    """The record of a job, and the warnings that its fits gave."""
    keys = [Key(model, *fold) for fold in folds_of(job) for model in job.learners]
    return record_of(job, known, dict(execution.outcomes(job, keys)), facts, groups)


def record_of(
    job: Job, known: pl.DataFrame, finished: Mapping[Key, Outcome], facts: Facts, groups: pl.Series | None
) -> tuple[Record, list[str]]:
    """The record of the fits that were done, which after a race are not all, and their warnings."""
    places = {name: place for place, name in enumerate(job.learners)}
    outcomes = dict(sorted(finished.items(), key=lambda item: (places[item[0].model], *_turn(item[0]))))
    folds = dict.fromkeys((key.repeat, key.fold) for key in outcomes)
    _raise_if_all_failed(job, outcomes)

    optimism = job.estimator == "optimism"
    tested, trained, draws = {}, {}, {}
    for fold in reversed(folds):  # the job still holds the draw of its last repeat
        sides = job.fold(*fold)
        tested[fold], trained[fold] = known[sides.test_rows()], int(sides.train.sum())
        if optimism:
            draws[fold] = pl.Series(DRAWS, sides.train).cast(pl.UInt32)
    parts: list[pl.DataFrame] = []
    apparent: list[pl.DataFrame] = []
    extras: list[pl.DataFrame] = []
    fits = []
    for key, outcome in outcomes.items():
        fold = (key.repeat, key.fold)
        if outcome.outputs is not None and optimism:  # such a fit predicts every row
            rows = prediction_rows(key, known, outcome.outputs)
            apparent.append(rows.with_columns(draws[fold]))
            if key.repeat != ALL_ROWS:
                parts.append(rows.filter(draws[fold] == 0))
        elif outcome.outputs is not None:
            (apparent if key.repeat == ALL_ROWS else parts).append(prediction_rows(key, tested[fold], outcome.outputs))
        elif key.repeat == ALL_ROWS:
            warn(
                f"model {quoted(key.model)} failed on all rows, so it has no {job.estimator} estimate: {outcome.error!r}"
            )
        if outcome.outputs is not None and EXTRA in outcome.outputs:
            extra = outcome.outputs[EXTRA].struct.unnest()
            extra = extra.filter(draws[fold] == 0) if optimism else extra
            extras.append(extra.with_columns(model=pl.lit(key.model), repeat=key.repeat, fold=key.fold))
        if key.repeat != ALL_ROWS:
            fits.append((*key, trained[fold], len(tested[fold]), outcome.seconds, outcome.params, outcome.error_text))

    notes = dict.fromkeys(
        (kind, f"model {quoted(key.model)}: {text}") for key, o in outcomes.items() for kind, text in o.warnings
    )
    for category, message in notes:
        warn(message, category)
    record = Record(
        job.problem,
        job.scheme.design(job.drawn(0)),
        pl.concat(parts, rechunk=len(parts[0]) < 1_000).lazy(),
        pl.DataFrame(fits, FITS_SCHEMA, orient="row"),
        facts,
        groups,
        pl.concat(apparent) if apparent else None,
        pl.concat(extras, how="diagonal") if extras else None,
    )
    return record, [message for _, message in notes]
