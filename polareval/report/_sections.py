"""The sections of a report on one data set. Each is None where it does not fit the results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from polareval import charts, curves
from polareval._core.options import listing
from polareval.experiment import Results
from polareval.experiment._record import Record
from polareval.experiment._selection import eligible
from polareval.report._page import Figure, Section, Table, Verdict

_DRAWN = 8  # models per chart of curves


@dataclass(frozen=True, eq=False)
class View:
    results: Results

    @property
    def record(self) -> Record:
        return self.results._record

    @cached_property
    def ranking(self) -> list[str]:
        """The models that can win, best first."""
        metric = self.results.metrics[0]
        table = eligible(self.results._statistics.estimates(metric))
        return table.sort("estimate", descending=metric.higher_is_better, maintain_order=True)["model"].to_list()

    @cached_property
    def leaders(self) -> list[str]:
        """The models whose curves are drawn, starting with the winner."""
        winner = [self.results.select().model] if self.ranking else []
        return list(dict.fromkeys([*winner, *self.ranking]))[:_DRAWN] or self.results.models[:_DRAWN]

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """The leaders' predictions. Repeats of k-fold test the same rows again, so the first stands for all."""
        repeats = pl.col("repeat") == 0 if self.record.facts["split"]["scheme"] == "kfold" else pl.lit(True)
        return self.record.predictions.filter(repeats, pl.col("model").is_in(self.leaders))

    @property
    def weight(self) -> str | None:
        return "weight" if self.record.problem.weighted else None

    def curve(self, function: Any, **options: Any) -> pl.DataFrame:
        """A curve per leader. One model at a time is faster and smaller than all at once."""
        rows = (self.predictions.filter(pl.col("model") == name) for name in self.leaders)
        options = {"positive": self.record.problem.positive, "weight": self.weight, **options}
        tables = (function(table, "truth", "score", **options) for table in rows)
        return pl.concat(
            t.select(pl.lit(name).alias("model"), pl.all()) for name, t in zip(self.leaders, tables, strict=True)
        )


def verdict(view: View) -> Verdict:
    results = view.results
    if not view.ranking:
        return Verdict(
            "No model can win", f"None has a value of {results.metrics[0].name} on every fold.", results.warnings
        )
    selection = results.select()
    rivals = selection.tied[1:]
    headline = f"{selection.model} wins" if len(view.ranking) > 1 else f"{selection.model} is the only candidate"
    if rivals:
        others = rivals[0] if len(rivals) == 1 else f"{len(rivals)} other models"
        headline = f"{selection.model} wins, in a statistical tie with {others}"
    return Verdict(headline, selection.reason, results.warnings)


def summary(view: View) -> Section:
    table, models = view.results.summary(), view.results.models
    figures = [
        Figure(
            f"{metric.name}: {'higher' if metric.higher_is_better else 'lower'} is better",
            charts.summary(rows, palette=models),
        )
        for metric in view.results.metrics
        if (rows := table.filter(pl.col("metric") == metric.name))["estimate"].count()
    ]
    first = pl.col("metric") == view.results.metrics[0].name
    tables = [Table.of(table.filter(first))]
    if len(view.results.metrics) > 1:
        tables.append(Table.of(table.filter(~first), "The other metrics as a table"))
    return Section("Summary", "Estimates on held-out rows, with 95% intervals.", figures, tables)


def _whose(view: View) -> str:
    return f" The {_DRAWN} leading models are drawn." if len(view.ranking) > _DRAWN else ""


def ranking_curves(view: View) -> Section | None:
    problem, palette = view.record.problem, view.results.models
    if problem.classes is None:
        return None
    if problem.positive is not None:
        roc, pr = view.curve(curves.roc), view.curve(curves.pr)
        text = f"Test predictions of all folds together, with {problem.positive!r} as the positive class.{_whose(view)}"
    else:
        rows = view.predictions.filter(pl.col("model") == view.leaders[0])
        shown = list(zip(problem.classes, problem.fields, strict=True))[:12]
        roc, pr = (
            pl.concat(
                curve(rows, "truth", "proba", positive=label, weight=view.weight).select(
                    pl.lit(name).alias("class"), pl.all()
                )
                for label, name in shown
            )
            for curve in (curves.roc, curves.pr)
        )
        which = "each class" if len(shown) == len(problem.classes) else f"each of the first {len(shown)} classes"
        text, palette = f"Test predictions of {listing(view.leaders[:1])}, for {which} against the rest.", []
    figures = [
        Figure("ROC; the dashed line is chance", charts.roc(roc, palette=palette)),
        Figure("Precision and recall; the dot is break-even", charts.pr(pr, palette=palette)),
    ]
    return Section("Curves", text, figures)


def what_was_run(view: View) -> Section:
    facts, problem = view.record.facts, view.record.problem
    split = ", ".join(f"{name} = {value}" for name, value in facts["split"].items())
    rows = [("Rows", f"{facts['rows']:,}"), ("Target", facts["target"])]
    if problem.classes is not None:
        rows.append(("Classes", listing(problem.classes, 20)))
    if problem.positive is not None:
        rows.append(("Positive class", f"{problem.positive!r}, at a score of {problem.threshold:g} or more"))
    if "features" in facts:
        rows.append(("Features", f"{len(facts['features']):,}: {listing(facts['features'], 40)}"))
    rows += [("Split", split), ("Weighted", "yes" if problem.weighted else "no")]
    rows += [(f"Model {name}", text) for name, text in facts.get("learners", {}).items()]
    rows.append(("Versions", ", ".join(f"{name} {version}" for name, version in facts["versions"].items())))
    return Section("What was run", tables=[Table(["Item", "Value"], rows)])


def sections(view: View) -> list[Section]:
    return [section for build in (summary, ranking_curves, what_was_run) if (section := build(view))]
