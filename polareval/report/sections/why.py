"""Why the models score as they do: what they rely on, what more rows would bring, and what tuning chose."""

import json
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from polareval import charts
from polareval._core.options import is_number, listing, spoken
from polareval._display import without_addresses, written
from polareval.report._standings import Standings, direction, in_order
from polareval.report._tables import Cell, Table, estimates
from polareval.report.formats.page import Figure, Section

_DRAWN = 4  # models, beyond which their intervals hide one another
_FEATURES = 20  # listed per model
_CHOICES = 10


def _leaders(standings: Standings) -> tuple[list[str], str]:
    """The models to draw, the winner first, and the words for them if they are not all."""
    winner = list(filter(None, [standings.winner]))
    models = list(dict.fromkeys([*winner, *standings.candidates]))
    return models[:_DRAWN], f", for the {_DRAWN} leading models" if len(models) > _DRAWN else ""


def _importance(standings: Standings) -> Section:
    results, title = standings.results, "Feature importance"
    if results.importance is None:
        return Section.left_out(title, "To measure it, run with importance=True (importance = true in a spec).")
    table, (leaders, scope) = in_order(results.importance, standings.models).drop_nulls("estimate"), _leaders(standings)
    if (drawn := in_order(table, leaders)).is_empty():
        return Section.left_out(title, "No model has a value on every fold. The warnings say why.")
    relied = table.filter(pl.col("lower") > 0, model=leaders[0])["feature"]
    found = f"No single feature is shown to matter to {spoken(leaders[0])}."
    if len(relied):
        found = f"{spoken(leaders[0])} is shown to rely on {listing(relied, 5)}."
    text = (
        f"How much {standings.metric.title} worsens when a feature is shuffled among the test rows, with 95% intervals. "
        "Features that carry the same information hide one another."
    )
    figure = Figure(
        f"Worsening of {standings.metric.title}{scope}", charts.importance(drawn, palette=standings.palette), True
    )
    top = table.filter(pl.int_range(pl.len()).over("model") < _FEATURES)
    columns = {"Model": top["model"], "Feature": top["feature"], "Worsening (95% interval)": estimates(top)}
    fold = "Importance as a table" if len(top) == len(table) else f"Each model's {_FEATURES} most important features"
    return Section(title, text, [figure], [Table.by_column(columns, fold=fold)], found=found)


def _learning_curve(standings: Standings) -> Section:
    results, title = standings.results, "Learning curve"
    if results.learning_curve is None:
        how = "To see what more rows would bring, pass learning_curve= to report (learning_curve = true in a spec)."
        return Section.left_out(title, how)
    (leaders, scope), figures, tables, found = _leaders(standings), [], [], ""
    for metric in results.metrics:
        if (table := in_order(results.learning_curve.filter(metric=metric.name), standings.models)).is_empty():
            continue
        if len(drawn := in_order(table, leaders).drop_nulls("estimate")):
            chart = charts.learning_curve(drawn.with_columns(metric=pl.lit(metric.title)), palette=standings.palette)
            figures.append(Figure(f"{metric.title}{scope}: {direction(metric)}", chart))
            last = drawn.filter(model=leaders[0]).sort("train_rows").tail(2)
            if metric == standings.metric and len(last) == 2:
                (few, many), (before, after) = (
                    last["train_rows"],
                    written(last["estimate"].to_list(), results.decimals(metric)),
                )
                found = f"From {few:,.0f} to {many:,.0f} training rows, the {metric.title} of {spoken(leaders[0])} goes from {before} to {after}."
        both = pl.concat(
            [table, table.with_columns(estimate="train_estimate", lower=None, upper=None)], how="vertical_relaxed"
        )
        cells = estimates(both, decimals=results.decimals(metric))
        columns = {
            "Model": table["model"],
            "Training rows": table["train_rows"].round().cast(pl.Int64),
            "On test rows (95% interval)": cells[: len(table)],
            "On training rows": cells[len(table) :],
        }
        tables.append(Table.by_column(columns, fold=f"The learning curve of {metric.title} as a table"))
    text = (
        "If a solid line still improves at its right end, more rows would help. "
        "A wide gap to the dashed line, the score on the training rows, means that the model learns its rows by heart."
    )
    return Section(title, text, figures, tables, found=found)


def _setting(value: Any) -> str:
    if isinstance(value, float):  # never a power of ten, which would stand beside decimals
        return np.format_float_positional(value, precision=3, fractional=False, trim="-")
    return without_addresses(str(value))


def _spread(values: list[Any]) -> str:
    """Each choice with how often it was made or, of numbers that mostly differ, their range."""
    counts = Counter(map(_setting, values))
    if all(map(is_number, values)) and len(counts) > max(3, len(values) / 2):
        return f"from {_setting(min(values))} to {_setting(max(values))}"
    spread = ", ".join(f"{value} ({count}\N{MULTIPLICATION SIGN})" for value, count in counts.most_common(_CHOICES))
    return f"{spread}, …" if len(counts) > _CHOICES else spread


def _tuning(standings: Standings) -> Section:
    fits = in_order(standings.results.record.fits.drop_nulls("params"), standings.models)
    rows, unsteady = [], set()
    for model, texts in fits.group_by("model", maintain_order=True).agg("params").rows():
        chosen = [json.loads(text) for text in texts]
        for name in dict.fromkeys(name for params in chosen for name in params):
            values = [params[name] for params in chosen if name in params]
            unsteady |= {name for value in values if value != values[0]}
            rows.append((model, Cell(name, code=True), len(values), _spread(values)))
    if not rows:
        how = "No model chose a setting. Wrap one in tune.Tuned or tune.Threshold (grid or threshold in a spec)."
        return Section.left_out("Tuning", how)
    text = (
        "A model is trained anew for each round of testing, which is called a fit, and chooses its settings each time."
    )
    found = (
        "The same settings were chosen every time."
        if not unsteady
        else f"The best value of {listing(sorted(unsteady), 3)} changed from round to round, so take it as approximate."
    )
    return Section("Tuning", text, tables=[Table(["Model", "Setting", "Fits", "Chosen"], rows)], found=found)


def sections(standings: Standings) -> list[Section]:
    if standings.results.record.facts.features is None:
        return [
            Section.left_out(
                "Importance, learning curve and tuning",
                "They need the models to be fitted here, by evaluate or a spec's [models].",
            )
        ]
    return [_importance(standings), _learning_curve(standings), _tuning(standings)]
