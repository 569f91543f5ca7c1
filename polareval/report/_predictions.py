"""The sections that look at the predictions themselves. Each is None where it does not fit the results."""

import altair as alt
import polars as pl

from polareval import charts, curves
from polareval._core.options import listing, quoted
from polareval.charts import base, layered, tip
from polareval.report._condensed import GAINS_BINS, condensed, curve_per
from polareval.report._page import Figure, Section, Table, Widget
from polareval.report._view import View

_MATRIX_CLASSES = 40


def ranking_curves(view: View) -> Section | None:
    problem, palette = view.record.problem, view.results.models
    if problem.classes is None:
        return None
    if problem.positive is not None:
        roc, pr = view.curve(curves.roc), view.curve(curves.pr)
        text = f"{view.scope} The positive class is {quoted(problem.positive)}."
    else:
        rows = view.rows(view.leaders[0], "truth", "proba")
        shown = list(zip(problem.classes, problem.fields, strict=True))[:12]
        few = pl.concat(
            condensed(rows, "proba", label, view.weight).with_columns(pl.lit(name).alias("class"))
            for label, name in shown
        )
        roc, pr = (curve_per(few, "class", [name for _, name in shown], curve) for curve in (curves.roc, curves.pr))
        which = "each class" if len(shown) == len(problem.classes) else f"each of the first {len(shown)} classes"
        text, palette = f"Test predictions of {listing(view.leaders[:1])}, for {which} against the rest.", []
    figures = [
        Figure("ROC; the dashed line is chance", charts.roc(roc, palette=palette)),
        Figure("Precision and recall; the dot is break-even", charts.pr(pr, palette=palette)),
    ]
    return Section("Curves", text, figures)


def threshold(view: View) -> Section | None:
    problem = view.record.problem
    if problem.positive is None:
        return None
    cuts, step = view.thresholds
    sweep, counts = view.curve(curves.sweep, thresholds=cuts), ["tp", "fp", "fn", "tn", "precision", "recall"]
    slider = {
        "thresholds": cuts,
        "step": step,
        "start": min(cuts, key=lambda cut: abs(cut - problem.threshold)),
        "columns": counts,
        "models": [
            (name, rows.reverse().select(counts).rows())
            for (name,), rows in sweep.group_by("model", maintain_order=True)
        ],
    }
    figure = Figure(
        f"{view.leaders[0]}, at each threshold", charts.thresholds(sweep.filter(model=view.leaders[0]), by=())
    )
    text = f"A row is predicted {quoted(problem.positive)} when its score is at least the threshold. {view.scope}"
    return Section("Threshold", text, [figure, *_confusion(view)], widget=Widget("slider", slider))


def _confusion(view: View) -> list[Figure]:
    problem = view.record.problem
    if problem.classes is None or len(problem.classes) > _MATRIX_CLASSES or view.record.facts.needs_threshold:
        return []
    rows = view.rows(view.leaders[0], "truth", "prediction")
    if problem.positive is not None and len(problem.classes) > 2:
        label = pl.col("truth", "prediction")
        rows = rows.with_columns(
            pl.when(label == problem.positive).then(label.cast(pl.String)).otherwise(pl.lit("(others)"))
        )
    matrix = curves.confusion_matrix(rows, "truth", "prediction", weight=view.weight)
    return [Figure(f"{view.leaders[0]}, as it was evaluated", charts.confusion_matrix(matrix))]


def classes(view: View) -> Section | None:
    if view.record.problem.output != "proba":
        return None
    rows = view.rows(view.leaders[0], "truth", "prediction")
    table = curves.per_class(rows, "truth", "prediction", weight=view.weight).with_columns(
        pl.col("class").cast(pl.String)
    )
    return Section(
        "Classes", f"Where {quoted(view.leaders[0])} is right and wrong.", _confusion(view), [Table.of(table)]
    )


def gains(view: View) -> Section | None:
    if view.record.problem.positive is None:
        return None
    table, winner = view.curve(curves.gains, bins=GAINS_BINS), view.leaders[0]
    text = f"How many of the positives are found by taking the highest scores first. {view.scope}"
    figure = Figure("Gains; the dashed line is a random pick", charts.gains(table, palette=view.results.models))
    deciles = Table.of(table.filter(model=winner).drop("model"), f"The deciles of {winner}, as a table")
    return Section("Gains", text, [figure], [deciles])


def calibration(view: View) -> Section | None:
    if not view.has_probabilities:
        return None
    chart = charts.calibration(view.calibration, palette=view.results.models)
    text = "If scores are probabilities, the points follow the diagonal. Larger points hold more rows. "
    if not view.independent:
        text += "There are no intervals, because rows are grouped or tested more than once."
    else:
        text += "The bars are 95% intervals."
    return Section("Calibration", text, [Figure("Observed against predicted", chart)])


def decision_curve(view: View) -> Section | None:
    if not view.has_probabilities:
        return None
    chart = charts.net_benefit(view.curve(curves.net_benefit), palette=view.results.models)
    text = (
        "Net benefit is the true positives per row, less the false positives at the price that the threshold implies. "
        "A model is worth using at the thresholds where it lies above treating all and treating none."
    )
    return Section("Decision curve", text, [Figure("Net benefit; higher is better", chart)])


def residuals(view: View) -> Section | None:
    if view.record.problem.classes is not None or view.record.problem.of_items or view.record.counts:
        return None
    rows = view.rows(view.leaders[0], "truth", "prediction").select(pl.col("truth", "prediction").cast(pl.Float64))
    sample = rows.gather_every(len(rows) // 2_000 + 1)
    scale = alt.Scale(domain=[sample.to_numpy().min(), sample.to_numpy().max()], nice=True)
    x = alt.X("prediction:Q", title="Prediction", scale=scale)
    points = alt.Chart().mark_circle(size=22, opacity=0.45, color="#1D2530")
    points = points.encode(x, alt.Y("truth:Q", title="Truth", scale=scale), tooltip=[tip("truth"), tip("prediction")])
    perfect = alt.Chart().mark_line(color="#8A8F98", strokeDash=[4, 4]).encode(x, alt.Y("prediction:Q", title="Truth"))
    text = f"{len(sample):,} of {len(rows):,} test predictions. On the dashed line a prediction is exact."
    return Section("Predictions", text, [Figure(view.leaders[0], layered(base(sample), perfect, points))])
