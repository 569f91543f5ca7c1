"""`combine`: the models of several runs in one `Results`, without a refit."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from polareval._analysis import Findings, Statistics, cautions
from polareval._core.frames import Frame
from polareval._core.options import listing, quoted
from polareval._core.warn import warn
from polareval._diagnosis import result_checks
from polareval._learning import Model
from polareval._record import Record, held_record, is_computable, with_champion
from polareval.errors import InputError
from polareval.experiment._joining import joined
from polareval.experiment._results import Results, findings_of
from polareval.metrics import Metric


@dataclass(frozen=True, eq=False)
class _Refits:
    """Hands a refit to the run that holds the model's learner."""

    of_model: Mapping[str, Callable[[Frame, str], Model]]

    def __call__(self, frame: Frame, name: str) -> Model:
        if name not in self.of_model:
            raise InputError(
                f"these results hold no learner for model {quoted(name)}, because its run was loaded or made from "
                "predictions. Fit the learner yourself."
            )
        return self.of_model[name](frame, name)


def _checked(results: Iterable[Results]) -> list[Results]:
    runs = list(results) if isinstance(results, Iterable) else []
    if not runs or not all(isinstance(run, Results) for run in runs):
        raise InputError("combine takes a list of Results, such as [pe.load(folder), pe.evaluate(...)].")
    for problem in (findings_of(run).record.problem for run in runs):
        if problem.source != "rows":
            call = problem.read_by
            raise InputError(f"results of {call} cannot be combined. Put their tables together, and call {call} once.")
    counts = Counter(name for run in runs for name in run.models)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"more than one run has a model named {listing(repeated)}. Give each model its own name.")
    return runs


def _obstacle(metric: Metric, records: Sequence[Record]) -> str | None:
    """Why the metric cannot be computed for every model."""
    if not is_computable(metric):
        return "it was not saved whole. Name it in a live run too"
    for number, record in enumerate(records, 1):
        if metric.needs == "probability" and all(each.needs != "probability" for each in record.problem.metrics):
            return f"the scores of run {number} may not be probabilities. If they are, name it in that run too"
        if record.facts.needs_threshold and record.problem.reads(metric) == "prediction":
            return f"the scores of run {number} lie outside [0, 1], and have no threshold. Give the metric its own"
    return None


def _metrics(records: Sequence[Record]) -> tuple[tuple[Metric, ...], list[str]]:
    """The metrics of all the runs that can be computed for every model, and warnings about the rest."""
    chosen: dict[str, Metric] = {}
    notes = []
    for metric in (metric for record in records for metric in record.problem.metrics):
        earlier = chosen.setdefault(metric.name, metric)
        if not is_computable(earlier):
            chosen[metric.name] = metric
        elif is_computable(metric) and (earlier.builtin, str(earlier.options)) != (metric.builtin, str(metric.options)):
            notes.append(f"the runs define metric {metric.name!r} differently. All models get its first definition.")
    obstacles = {name: cause for name, metric in chosen.items() if (cause := _obstacle(metric, records))}
    notes += [f"metric {name!r} is left out, because {cause}." for name, cause in obstacles.items()]
    if len(obstacles) == len(chosen):
        raise InputError(f"the runs have no metric that fits all their models: {' '.join(notes)}")
    return tuple(metric for name, metric in chosen.items() if name not in obstacles), notes


def _setting_notes(runs: Sequence[Findings]) -> list[str]:
    settings: dict[str, list[str]] = {
        "first metric": [run.metrics[0].name for run in runs],
        "rule": [run.rule for run in runs],
        "variance": [run.record.facts.variance for run in runs],
    }
    return [
        f"the runs differ in their {name}. The first run's, {values[0]!r}, is taken."
        for name, values in settings.items()
        if len(set(values)) > 1
    ]


def _final_notes(runs: Sequence[Findings]) -> list[str]:
    scored = [run.final.name for run in runs if run.final is not None]
    if not scored or len(runs) == 1:
        return []
    return [
        f"the combined results have no final test. Its rows have been looked at for {listing(scored)}, so they are not "
        "untouched by this choice. Test the winner on new rows before you quote a final figure."
    ]


def _importance(runs: Sequence[Findings], metric: Metric) -> tuple[pl.DataFrame | None, list[str]]:
    """The importance of the runs that measured it by `metric`, and a warning for that of the others."""
    tables, notes = [], []
    for run in runs:
        own = run.metrics[0]
        if run.importance is None:
            continue
        if (own.name, own.builtin, str(own.options)) == (metric.name, metric.builtin, str(metric.options)):
            tables.append(run.importance)
        else:
            notes.append(
                f"the importance for {listing(run.models)} is left out, because it was measured by another metric "
                f"than the first of the combined results, {metric.name!r}."
            )
    return pl.concat(tables) if tables else None, notes


def combine(results: Iterable[Results], *, champion: str | None = None) -> Results:
    """One `Results` from several runs on the same rows and folds, without a refit.

    Runs with other rows, truth, weights, groups, folds, positive class or threshold are refused. So are a repeated
    name, and results of `from_scores`. The final test of one of several runs is left out, with a warning: its rows have
    been looked at.

    Arguments:
        results: Live or loaded runs. The first gives the rule, the variance and the metric that fixes the winner.
        champion: The model in use. None takes that of the first run which has one.

    Returns:
        The models, metrics, carried columns and warnings of all the runs. `refit` works for the models of live runs,
            and `importance` for those whose run measured it by the first metric.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9] * 3, "late": [0, 0, 0, 1, 1, 1] * 3})
        >>> options = {"split": pe.split.KFold(3), "metrics": "accuracy"}
        >>> earlier = pe.evaluate(rows, "late", {"baseline": pe.models.Baseline()}, **options)
        >>> later = pe.evaluate(rows, "late", {"tree": pe.tree.DecisionTree()}, **options)
        >>> pe.combine([earlier, later]).summary().select("model", "estimate").rows()
        [('baseline', 0.5), ('tree', 1.0)]
    """
    runs = _checked(results)
    findings = [findings_of(run) for run in runs]
    records = [
        held_record(each.record, "combine does not stream", "Score the models in one call.") for each in findings
    ]
    record = with_champion(joined(records), champion)
    metrics, notes = _metrics(records)
    statistics = Statistics(replace(record, problem=replace(record.problem, metrics=metrics)))
    importance, left_out = _importance(findings, metrics[0])
    notes += left_out + _setting_notes(findings) + _final_notes(findings) + cautions(statistics)
    earlier = dict.fromkeys(note for each in findings for note in each.warnings)
    notes = [note for note in dict.fromkeys(notes) if note not in earlier]
    for note in notes:
        warn(note)
    first = findings[0]
    final = first.final if len(runs) == 1 else None
    refits = {name: run._refit for run in runs if run._refit is not None for name in run.models}
    whole = Findings(statistics, first.rule, [*earlier, *notes], final, first.margin, importance)
    if checked := [each.checks.filter(pl.col("check") != "no_skill") for each in findings if each.checks is not None]:
        # The winner may be another one now.
        whole = replace(whole, checks=pl.concat([*checked, result_checks(whole)]).unique(maintain_order=True))
    return Results(whole, _Refits(refits))
