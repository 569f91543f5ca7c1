"""Where to cut: the threshold control, and the curves over the threshold."""

import polars as pl

from polareval import charts, curves
from polareval._core.options import listing, quoted, spoken
from polareval._display import percent
from polareval._drawing import OfClasses
from polareval.report._condensed import GAINS_BINS, condensed, curve_per
from polareval.report._cuts import rounded, unmirrored
from polareval.report._light import packed, visible
from polareval.report._tables import Cell, Table, percents
from polareval.report._view import View
from polareval.report.formats.page import Figure, Section
from polareval.report.sections.control import threshold

_CLASSES = 12  # whose curves are drawn
_ALARMS = 0.1  # the false positive rate at which the ROC curve is put into words
_CURVES = "ROC and precision-recall curves"
_READING = "Each curve runs through all thresholds. A better model lies nearer the top left in the first chart, and the top right in the second."


def _curve_figures(roc: pl.DataFrame, pr: pl.DataFrame, key: str, palette: list[str]) -> list[Figure]:
    roc, pr = visible(roc, key, "fpr", "tpr"), visible(pr, key, "recall", "precision")
    return [
        Figure(
            "Caught against falsely flagged (ROC); the dashed line is guessing",
            packed(charts.roc(roc, palette=palette)),
        ),
        Figure(
            "Right when flagging, against caught; on the dashed line the two are equal",
            packed(charts.pr(pr, palette=palette)),
        ),
    ]


def _best_recall(roc: pl.DataFrame, key: str) -> pl.DataFrame:
    """The highest `tpr` of each curve that some threshold gives with few false alarms."""
    few = roc.drop_nulls("tpr").filter(pl.col("fpr") <= _ALARMS + 1e-12)
    return few.group_by(key, maintain_order=True).agg(pl.max("tpr"))


def _curves(view: View) -> Section:
    roc, winner, found = view.curve(curves.roc), view.leaders[0], ""
    if len(recalls := _best_recall(roc.filter(model=winner), "model")):
        share, few, positives = (
            recalls["tpr"].item(),
            f"{percent(_ALARMS)} of the {view.words['negatives']}",
            view.words["positives"],
        )
        found = f"{spoken(winner)} can catch {percent(share)} of the {positives} while flagging at most {few}."
        if share == 0:
            found = f"{spoken(winner)} cannot catch any of the {positives} without flagging over {few}."
    figures = _curve_figures(roc, view.curve(curves.pr), "model", view.standings.palette)
    return Section(_CURVES, f"{_READING}{view.scope}{view.scales}", figures, found=found)


def _class_curves(view: View) -> Section:
    problem, winner, found = view.record.problem, view.leaders[0], ""
    assert problem.classes is not None
    if view.record.counts is not None:
        return Section.left_out(
            _CURVES, "The predictions were streamed. Draw them from a sample of scan_predictions()."
        )
    rows = view.ranking_rows(winner)
    shown = list(zip(problem.classes, problem.fields, strict=True))
    if len(shown) > _CLASSES:
        recalls = (
            view.rows(winner, "truth", "prediction")
            .group_by("truth")
            .agg(right=(pl.col("truth") == pl.col("prediction")).mean())
        )
        weakest = set(recalls.sort("right", "truth")["truth"].head(_CLASSES))
        shown = [pair for pair in shown if pair[0] in weakest]
    shares, known = rows["proba"].struct.unnest(), rows.drop("proba")
    few = pl.concat(
        condensed(known.with_columns(score=shares.get_column(name)), "score", label, view.weight).with_columns(
            pl.lit(name).alias("class")
        )
        for label, name in shown
    )
    roc, pr = (curve_per(few, "class", [name for _, name in shown], curve) for curve in (curves.roc, curves.pr))
    if len(recalls := _best_recall(roc, "class")):
        name, share = recalls.sort("tpr", maintain_order=True).row(0)
        found = (
            f"The hardest class for {spoken(winner)} is {quoted(name)}: it can catch {percent(share)} of those rows "
            f"while flagging at most {percent(_ALARMS)} of the others."
        )
    which = "each class" if len(shown) == len(problem.classes) else f"each of the {len(shown)} weakest classes"
    text = f"{_READING} Test predictions of {spoken(winner)}, for {which} against the rest."
    return Section(_CURVES, text, _curve_figures(roc, pr, "class", OfClasses(name for _, name in shown)), found=found)


def _amounts(values: pl.Series) -> pl.Series:
    """Whole numbers, unless weights or a cut through a tie made fractions."""
    return (
        values.round().cast(pl.Int64)
        if ((values - values.round()).abs() < 1e-9).all() and values.sum() < 1e15
        else values
    )


def _gains(view: View) -> Section:
    table, winner, found = view.curve(curves.gains, bins=GAINS_BINS), view.leaders[0], ""
    own, mirror = table.filter(model=winner), None if winner in view.ranked else view.record.facts.reverse.get(winner)
    share, gain, lift = own.select("share", "gain", "lift").row(0)
    if gain is not None:
        found = (
            f"The {percent(share)} of rows that {spoken(winner)} scores highest hold {percent(gain)} of the {view.words['positives']}, "
            f"{lift:.1f} times as many as a random pick{view.by_weight}."
        )
    text = f"How many of the {view.words['positives']} are found by taking the highest scores first; steeper is better.{view.scope}{view.scales}"
    figure = Figure(
        "Gains; the dashed line is a random pick", charts.gains(table, palette=view.standings.palette), True
    )
    columns = {
        "Rows taken": percents(own["share"]),
        "Down to the rank share"
        if winner in view.ranked
        else "Down to the score"
        if mirror is None
        else "Up to the score": [
            Cell(rounded(score, 3), score) for score in (unmirrored(each, mirror) for each in own["threshold"])
        ],
        "Weight in the tenth" if view.record.problem.weighted else "Rows in the tenth": _amounts(own["rows"]),
        "Caught in it": _amounts(own["positives"]),
        "Their rate": own["rate"],
        "Caught so far": percents(own["gain"]),
        "Lift": [Cell("n/a" if each is None else f"{each:.2f}", each) for each in own["lift"]],
    }
    deciles = Table.by_column(columns, fold=f"Each tenth of the rows by {winner}, as a table")
    return Section("Gains", text, [figure], [deciles], found=found)


def _useful(curve: pl.DataFrame, model: str) -> str:
    """The longest run of thresholds at which acting on the score is the best policy."""
    better = pl.col("net_benefit") > pl.max_horizontal("treat_all", 0) + 1e-12
    runs = curve.filter(model=model).with_columns(run=better.rle_id()).filter(better)
    if runs.is_empty():
        return f"Acting on {spoken(model)} is never better than both acting on every row and acting on none."
    longest = runs.filter(pl.col("run") == pl.col("run").mode().max())
    high, low = (percent(longest["threshold"][end]) for end in (0, -1))
    span = f"is {low}" if low == high else f"lies between {low} and {high}"
    others = "; the chart shows where else" if len(longest) < len(runs) else ""
    return f"Acting on {spoken(model)} beats acting on every row or on none, if the risk at which you would act {span}{others}."


def _decision_curve(view: View) -> Section:
    if not (models := view.with_probabilities):
        return Section.left_out("Decision curve", view.why_no_probabilities)
    curve = view.curve(curves.net_benefit, models, of_ranks=False)
    text = (
        f"Decide how high the risk must be before you would act on a row. Net benefit counts the {view.words['positives']} that are caught, less a price for each false alarm. The price is low if you would act on a "
        "small risk (left), and high if only on a large one (right). A model is worth using where its line is the highest."
    )
    if others := [name for name in view.leaders if name not in models]:
        text += f" Left out, for scores outside 0 to 1: {listing(others, 3)}."
    figure = Figure(
        "Net benefit; higher is better", packed(charts.net_benefit(curve, palette=view.standings.palette)), True
    )
    return Section("Decision curve", text, [figure], found=_useful(curve, models[0]))


def no_threshold(view: View) -> list[Section]:
    return [Section.left_out("Threshold and curves", view.why_no_probabilities)]


def class_curves(view: View) -> list[Section]:
    why = "No class is the positive one, so the likeliest is predicted. Name one with positive= to cut its score."
    return [Section.left_out("Threshold, gains and decision curve", why), _class_curves(view)]


def threshold_and_curves(view: View) -> list[Section]:
    return (
        no_threshold(view)
        if view.only_labels
        else [threshold(view), _curves(view), _gains(view), _decision_curve(view)]
    )
