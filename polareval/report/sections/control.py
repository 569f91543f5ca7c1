"""The threshold control: a slider over one model's steps, with the table, the matrix and the chart that follow it."""

from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from polareval import charts
from polareval._core.labels import label_text
from polareval._core.options import listing, spoken
from polareval._display import decimals_for, percent, written
from polareval._drawing import GREY
from polareval.report._cuts import unmirrored, where_cut
from polareval.report._steps import RATES, threshold_text
from polareval.report._tables import Cell, Table
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section, Widget

_COUNTS = {"tp": "Caught", "fp": "False alarms", "fn": "Missed", "tn": "Cleared"}
_TITLES = {"threshold": "Threshold", "precision": "Precision", "recall": "Recall", "f_score": "F-score", **_COUNTS}


@dataclass(frozen=True)
class Control:
    """`script` holds each model's steps as the text that is shown, so the page's script formats nothing."""

    models: list[str]
    positive: str
    negative: str
    weighted: bool
    table: Table
    figure: Figure | None
    script: dict[str, Any]


def _texts(steps: pl.DataFrame) -> pl.DataFrame:
    """Sums of weights keep four digits of the smaller class."""
    counts, totals = steps.select(*_COUNTS).cast(pl.Float64), steps.select(pl.max("tp", "fp")).row(0)
    whole = counts.select(pl.all_horizontal(pl.all() == pl.all().round()).all()).item()
    decimals = 0 if whole else decimals_for(min(filter(None, totals)), 4)
    return pl.DataFrame(
        {
            "threshold": [threshold_text(cut) for cut in steps["threshold"]],
            **{name: written(steps[name].to_list(), 3) for name in RATES},
            **{name: written(counts[name].to_list(), decimals) for name in _COUNTS},
        }
    )


def _figure(steps: pl.DataFrame) -> Figure | None:
    """The script gives it the chosen model's steps, and moves the signal `cut`."""
    if (finite := steps.filter(pl.col("threshold").is_finite())).is_empty():
        return None
    chart = charts.thresholds(pl.concat([finite.head(1), finite.tail(1)]), by=())
    # The marker borrows the scales. As a field it would empty their domains at an infinite threshold.
    x, y = (alt.ExprRef(f"scale('{axis}', datum.{field})") for axis, field in (("x", "threshold"), ("y", "value")))
    marked = alt.Chart().transform_filter("datum.threshold === cut").encode(x=alt.value(x))
    line = marked.mark_rule(color=GREY, strokeWidth=1.5, aria=False).properties(name="marker")
    dots = marked.mark_circle(color="#0072B2", size=50, opacity=1, aria=False).encode(y=alt.value(y))
    chart.layer = [*chart.layer, line, dots]
    chart.params, chart.height = [alt.VariableParameter(name="cut", value=0)], 220
    return Figure("At every threshold; the upright line is the chosen one", chart)


def _steps_of(view: View, model: str) -> pl.DataFrame:
    """By rising threshold, on the scale that the user gave."""
    steps, mirror = view.scores[model].steps, view.record.facts.reverse.get(model)
    if mirror is None:
        return steps
    return steps.with_columns(threshold=pl.Series([unmirrored(cut, mirror) for cut in steps["threshold"]])).reverse()


def _found(view: View) -> str:
    winner = view.leaders[0]
    start = _steps_of(view, winner).row(by_predicate=pl.col("is_start"), named=True)
    why = "" if view.scores[winner].starts_at_cut else ", the step with its best F-score"
    if not why and view.final_threshold(winner) is not None:
        why = ", the final model's threshold"
    elif not why and len(set(view.cuts[winner].thresholds)) > 1:
        why = ", the middle one of its thresholds"
    at, positives = f"Cut at {threshold_text(start['threshold'])}{why}, {spoken(winner)}", view.words["positives"]
    if start["tp"] + start["fn"] == 0:
        return f"The test has no {positives}."
    if start["precision"] is None or start["tp"] + start["fp"] == 0:
        return f"{at} flags no row at all."
    return f"{at} catches {percent(start['recall'])} of the {positives}, and is right about {percent(start['precision'])} of the rows that it flags{view.by_weight}."


def threshold(view: View) -> Section:
    problem, models = view.record.problem, view.leaders
    assert problem.classes is not None
    assert problem.positive is not None
    steps = [_steps_of(view, name) for name in models]
    texts, starts = [_texts(each) for each in steps], [each["is_start"].arg_max() or 0 for each in steps]
    # The script fills the table. A key marks each of its cells as a number.
    rows = [
        (name, *(Cell(own[column][start], 0) for column in _TITLES))
        for name, own, start in zip(models, texts, starts, strict=True)
    ]
    script = {
        "columns": texts[0].columns,
        "listed": list(_TITLES),
        "rates": RATES,
        "models": [{"start": start, "steps": own.rows()} for own, start in zip(texts, starts, strict=True)],
    }
    positive = label_text(problem.positive)
    others = [name for name in problem.fields if name != positive]
    control = Control(
        models,
        positive,
        others[0] if len(others) == 1 else "any other",
        problem.weighted,
        Table(["Model", *_TITLES.values()], rows, caption="Each model at its threshold"),
        _figure(steps[0]),
        script,
    )
    text = (
        f"A model gives each row a score, and flags the row when that reaches the threshold. A lower one catches more of the {view.words['positives']} (recall), but fewer of "
        f"the flagged rows are right (precision). {where_cut(view.results, view.cuts)}{view.scope}"
    )
    if backwards := [name for name in models if name in view.record.facts.reverse]:
        text += f" For {listing(backwards, 3)} it is when the score is at most the threshold."
    if any(len(set(view.cuts[name].thresholds)) > 1 for name in models):
        text += (
            " Here one threshold serves all the rows, so the figures differ a little from those in the other sections."
        )
    return Section("Threshold", text, widget=Widget("control", control), found=_found(view))
