"""`Results`: the tables of a comparison, and the questions that can be asked of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from polareval._analysis import Findings, Rule, Selection, Statistics, check_rule, statistics_of
from polareval._core.columns import Column, Columns
from polareval._core.files import PathLike, as_path
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.learner import Model
from polareval._core.memory import check_fits
from polareval._core.options import check_choice
from polareval._core.task import Kind
from polareval._core.warn import warn
from polareval._record import HALF, Mapper, Metrics, Variance, item_record, outside_record, streamed_record
from polareval._storage import load_findings, save_findings
from polareval.diagnose import table_of, weak_slices_of
from polareval.errors import InputError
from polareval.metrics import Metric


class Results:
    """What `evaluate`, `Results.from_predictions`, `Results.from_scores` and `load` return."""

    def __init__(self, findings: Findings, refit: Callable[[Frame, str], Model] | None = None) -> None:
        self._findings, self._record, self._refit = findings, findings.record, refit
        self.rule = findings.rule
        self.warnings = list(findings.warnings)
        self.final = findings.final

    @classmethod
    def from_predictions(
        cls,
        frame: Frame,
        truth: Column,
        scores: Column | Sequence[Column] | Mapping[str, Column],
        *,
        metrics: Metrics = None,
        positive: Label | None = None,
        threshold: float = HALF,
        fold: Column | None = None,
        group: Columns = None,
        weight: Column | None = None,
        by: Columns = (),
        keep: Columns = (),
        kind: Kind = "classification",
        missing: Literal["raise", "drop"] = "raise",
        rule: Rule = "best",
        variance: Variance = "folds",
    ) -> "Results":
        """Compare models made elsewhere. `scores` lists a column per model, or maps names to columns.

        A score is a number for two classes, a struct for more, and the predicted value for regression; a column of
        labels is taken as predicted labels. `fold` says that the rows are out-of-fold predictions, and `variance`
        how their intervals are then made, as in `evaluate`. A LazyFrame of over 5 million predictions is streamed.
        """
        parts = [frame] if isinstance(frame, pl.LazyFrame) else None
        options: dict[str, Any] = {"metrics": metrics, "positive": positive, "threshold": threshold, "fold": fold}
        options |= {"group": group, "weight": weight, "by": by, "keep": keep, "kind": kind, "missing": missing}
        return outside_results(frame, parts, truth, scores, rule=rule, variance=variance, **options)

    @classmethod
    def from_scores(
        cls,
        frame: Frame,
        score: Column,
        *,
        model: Column,
        item: Column,
        group: Columns = None,
        by: Columns = (),
        higher_is_better: bool = True,
    ) -> "Results":
        """Compare models from a long table of one score per model and item, such as a benchmark's graded answers.

        A model may lack items. `summary` uses all of a model's items, and `compare` those that both models have.
        `ranking`, `select` and `winners_curse` adjust for the items' difficulty, so skipping hard ones gains nothing.

        Arguments:
            frame: A row per score. Repeats of an item by one model are averaged first.
            score: Numbers or Booleans. The metric is their mean over items, and has this column's name.
            model: Whose score it is.
            item: The question, task or query that was scored.
            group: Items that share it are not independent. It brings the cluster-robust t.
            by: Columns that describe the items, to slice by.
            higher_is_better: False for an error or a cost.

        Returns:
            Results whose `rows` count items.

        Examples:
            >>> frame = pl.DataFrame({"system": list("AAAABB"), "task": [1, 2, 3, 4, 1, 2], "points": [9, 8, 2, 1, 8, 7]})
            >>> results = Results.from_scores(frame, "points", model="system", item="task")
            >>> results.summary()["estimate"].to_list()
            [5.0, 7.5]
            >>> results.ranking().select("model", pl.col("estimate").round(2)).rows()
            [('A', 5.0), ('B', 4.0)]
        """
        return cls._of(Statistics(item_record(frame, score, model, item, group, by, higher_is_better)), "best", [])

    @classmethod
    def _of(cls, statistics: Statistics, rule: Rule, notes: list[str]) -> "Results":
        notes += statistics.cautions()
        for note in notes:
            warn(note)
        return cls(Findings(statistics, rule, notes))

    @property
    def predictions(self) -> pl.DataFrame:
        """`model, repeat, fold, row, truth, prediction`, `score` or `proba`, `weight`, and the carried columns."""
        if self._record.counts is None:
            return self._record.predictions.collect(engine="in-memory")
        size = int(self._record.fits["test_rows"].sum()) * 16 * len(self._record.columns)
        check_fits(size, "predictions is a DataFrame", "Query scan_predictions() instead.")
        rows = self._record.predictions.collect()
        return pl.concat([rows.clear(), *rows.partition_by("model")])

    def scan_predictions(self) -> pl.LazyFrame:
        """`predictions` as a LazyFrame, for results on more rows than memory.

        Returns:
            A query on the source that `from_predictions` streamed, or on the folder that `load` opened. The rows
            may be in another order.

        Examples:
            >>> import polareval as pe
            >>> results = pe.Results.from_predictions(pl.LazyFrame({"y": [0, 1, 1], "s": [0.2, 0.9, 0.4]}), "y", "s")
            >>> results.scan_predictions().filter(pl.col("truth") != pl.col("prediction")).collect()["row"].to_list()
            [2]
        """
        return self._record.predictions

    @property
    def scores(self) -> pl.DataFrame:
        """`model, repeat, fold, metric, value`."""
        return self._findings.statistics.scores.clone()

    @property
    def fits(self) -> pl.DataFrame:
        """`model, repeat, fold, train_rows, test_rows, seconds, params, error`."""
        return self._record.fits.clone()

    @property
    def models(self) -> list[str]:
        return list(self._record.models)

    @property
    def metrics(self) -> list[Metric]:
        return list(self._record.problem.metrics)

    def summary(self, by: Columns = None, *, metrics: Metrics = None, level: float = 0.95) -> pl.DataFrame:
        """`model, metric, estimate, lower, upper, method, folds, rows`, per slice if `by` names carried columns."""
        return self._findings.summary(by, metrics=metrics, level=level)

    def compare(
        self,
        metric: str | Metric | None = None,
        *,
        by: Columns = None,
        level: float = 0.95,
        against: str | None = None,
        margin: float | None = None,
    ) -> pl.DataFrame:
        """A row per pair of models, by the test that fits how the rows were split.

        Arguments:
            metric: By default the run's first.
            by: Carried columns, for a comparison within each slice.
            level: Of the intervals, and the probability that a `verdict` needs.
            against: A model, such as the champion. Only its pairs are given and adjusted for, with it as `b`.
            margin: The least difference that matters. It adds `p_a_better, p_equivalent, p_b_better` and `verdict`,
                which is `"a"`, `"b"`, `"equivalent"` or `"undecided"`.

        Returns:
            `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`. The difference is a minus b.

        Examples:
            >>> import polareval as pe
            >>> markers = ["mean_texture", "worst_radius"]
            >>> results = pe.Results.from_predictions(pe.datasets.breast_cancer(), "diagnosis", markers, positive="malignant")
            >>> results.compare(against="mean_texture", margin=0.05).select("a", "verdict").row(0)
            ('worst_radius', 'a')
        """
        return self._findings.compare(metric, by=by, level=level, against=against, margin=margin)

    def ranking(
        self, metric: str | Metric | None = None, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> pl.DataFrame:
        """The models, best first, with the ranks that they could truly have and how often each comes out best.

        Arguments:
            metric: By default the run's first.
            level: Of the intervals. The rank bounds hold for all models at once with this probability.
            resamples: How many resamples `p_best` is counted on.
            seed: Of those resamples.

        Returns:
            `model, estimate, lower, upper, rank, rank_lower, rank_upper, p_best`. `p_best` is the share of resamples
            that a model wins, ties shared. A model that cannot win comes last, without a rank.

        Examples:
            >>> import polareval as pe
            >>> markers = ["mean_texture", "worst_radius"]
            >>> results = pe.Results.from_predictions(pe.datasets.breast_cancer(), "diagnosis", markers, positive="malignant")
            >>> results.ranking().select("model", "rank_lower", "rank_upper", "p_best").rows()
            [('worst_radius', 1, 1, 1.0), ('mean_texture', 2, 2, 0.0)]
        """
        return self._findings.ranking(metric, level=level, resamples=resamples, seed=seed)

    def rows_needed(
        self, difference: float, metric: str | Metric | None = None, *, power: float = 0.8, alpha: float = 0.05
    ) -> pl.DataFrame:
        """How many test rows, or items, would show a true difference of that size between each pair of models.

        Arguments:
            difference: In the metric's units.
            metric: By default the run's first.
            power: The wanted chance that the test shows it.
            alpha: Of that test.

        Returns:
            `a, b, rows`. It assumes rows like these, split in the same way.

        Examples:
            >>> import polareval as pe
            >>> markers = ["mean_radius", "worst_radius"]
            >>> results = pe.Results.from_predictions(pe.datasets.breast_cancer(), "diagnosis", markers, positive="malignant")
            >>> 1000 < results.rows_needed(0.01)["rows"].item() < 2000
            True
        """
        return self._findings.rows_needed(difference, metric, power, alpha)

    def winners_curse(
        self, metric: str | Metric | None = None, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> pl.DataFrame:
        """The score to expect from the winner, allowing for its having been chosen on these rows. Nothing is refitted.

        The choice is made on each resample of the predictions, and scored on the rows that the resample leaves out.

        Arguments:
            metric: By default the run's first.
            level: Of the interval.
            resamples: How often the choice is made.
            seed: Of the resamples.

        Returns:
            One row: `model, metric, estimate, corrected, lower, upper`. The bounds are those of `corrected`.

        Examples:
            >>> import polareval as pe
            >>> markers = ["worst_area", "worst_radius", "worst_perimeter", "worst_concave_points"]
            >>> results = pe.Results.from_predictions(pe.datasets.breast_cancer(), "diagnosis", markers, positive="malignant")
            >>> results.winners_curse().select("model", pl.col("corrected") < pl.col("estimate")).row(0)
            ('worst_perimeter', True)
        """
        return findings_of(self).winners_curse(metric, level=level, resamples=resamples, seed=seed)

    def gaps(
        self,
        between: Columns,
        metric: str | Metric | None = None,
        *,
        model: str | None = None,
        by: Columns = None,
        level: float = 0.95,
    ) -> pl.DataFrame:
        """Whether a model does better in one slice of the test rows than in another, as in `compare.gaps`.

        The folds are pooled, with the run's weights and groups. A row that was tested several times counts once.

        Arguments:
            between: The carried column, or columns, whose slices are compared.
            metric: Any metric that fits the target. The default is the run's first.
            model: The default is the winner.
            by: Carried columns within whose slices the gaps are taken.
            level: How often an interval holds the true difference.

        Returns:
            A row per pair of slices: the pairwise columns, then `estimate_a, estimate_b, ratio`.

        Examples:
            >>> frame = pl.DataFrame({"y": [0, 0, 1, 1] * 2, "s": [1, 2, 3, 4, 1, 3, 2, 4], "site": list("AAAABBBB")})
            >>> results = Results.from_predictions(frame, "y", "s", metrics="roc_auc", by="site")
            >>> results.gaps("site").select("a", "b", "difference").row(0)
            ('A', 'B', 0.25)
        """
        return findings_of(self).gaps(between, metric, model, by, level)

    @property
    def checks(self) -> pl.DataFrame:
        """`check, severity, column, detail`: signs that a score is too good to be true. No rows means none was found.

        Only `evaluate` runs the checks, because they need the features.
        """
        return table_of([]) if self._findings.checks is None else self._findings.checks.clone()

    def weak_slices(
        self, frame: Frame, *, model: str | None = None, features: Sequence[str] | None = None, limit: int = 10
    ) -> pl.DataFrame:
        r"""Where a model's loss per row is highest: conditions on one or two columns, confirmed on rows that did not find them.

        Arguments:
            frame: The frame that the run was given.
            model: By default the winner.
            features: The columns to look in. By default the run's features.
            limit: The most slices to return.

        Returns:
            `slice, rows, loss, rest, lower, upper, p_adjusted`. `pl.sql_expr` reads `slice`, and the bounds are of
            `loss - rest`. No rows means that no slice was confirmed.

        Examples:
            >>> import polareval as pe
            >>> frame = pl.DataFrame({"shop": list("abcd") * 100, "y": [i % 7 for i in range(400)]})
            >>> frame = frame.with_columns(guess=pl.col("y") + pl.when(shop="c").then("y").otherwise(0.5))
            >>> results = pe.Results.from_predictions(frame, "y", "guess", kind="regression")
            >>> results.weak_slices(frame, features=["shop"])["slice"].to_list()
            ['"shop" = \'c\'']
        """
        return weak_slices_of(findings_of(self), frame, model, features, limit)

    def importance(self) -> pl.DataFrame:
        """How much the first metric worsens when a column is shuffled among each fold's test rows.

        The run must have asked for it, with `importance=` of `evaluate`.

        Returns:
            `model, feature, estimate, lower, upper`, each model's most important feature first. Positive is important,
            whatever the metric's direction. The bounds are a 95% interval. A model that failed in a fit has nulls.

        Examples:
            >>> import polareval as pe
            >>> frame = pl.DataFrame({"x": [i // 3 + 0.5 for i in range(60)], "noise": [0, 1, 2] * 20, "y": [False] * 30 + [True] * 30})
            >>> results = pe.evaluate(frame, "y", {"tree": pe.tree.DecisionTree()}, importance=True)
            >>> results.importance().select("feature", pl.col("lower") > 0).rows()
            [('x', True), ('noise', False)]
        """
        if self._findings.importance is None:
            raise InputError(
                "these results hold no importance, which is measured while the models are fitted. "
                "Run evaluate with importance=True (importance = true in a spec)."
            )
        return self._findings.importance.clone()

    def select(self, metric: str | Metric | None = None, *, rule: Rule | None = None, alpha: float = 0.05) -> Selection:
        """The winner, the models that tie with it, and the reason."""
        return findings_of(self).select(metric, rule=rule, alpha=alpha)

    def refit(self, frame: Frame, model: str | None = None) -> Model:
        """The winner, or the named model, fitted on `frame`."""
        if self._record.problem.of_items:
            raise InputError(
                "results from scores hold no learners, so there is nothing to refit. select() names the winner."
            )
        if self._refit is None:
            raise InputError(
                "these results hold no learners, because they were loaded or made from predictions. "
                "Fit the learner yourself, or run evaluate again."
            )
        name = self.select().model if model is None else model
        check_choice("model", name, self.models)
        return self._refit(frame, name)

    def save(self, folder: PathLike, *, format: Literal["parquet", "arrow"] = "parquet") -> Path:
        """Write the tables and `manifest.json` into `folder`, all or nothing. Other files there are left alone."""
        check_choice("format", format, ("parquet", "arrow"))
        save_findings(as_path(folder), format, findings_of(self))
        return as_path(folder)

    def report(self, path: PathLike) -> Path:
        """Write a report that can be sent as it is, whole or not at all.

        Arguments:
            path: Its suffix, in any letter case, picks the format. `.xlsx` is a workbook of the tables. `.md` is the
                verdict and one table, for a pull request or a paper. `.html`, or a name with no known suffix, is one
                page that opens offline. Other documents' suffixes, such as `.pdf`, `.docx` and `.csv`, are refused:
                for a PDF, print the page from a browser.

        Returns:
            The path of the file.

        Examples:
            >>> import tempfile
            >>> import polareval as pe
            >>> markers = ["mean_texture", "worst_radius"]
            >>> tumours = pe.datasets.breast_cancer()
            >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant", metrics="roc_auc")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     print(results.report(f"{folder}/markers.md").read_text(encoding="utf-8"))
            **'worst_radius' wins.** 'worst_radius' has the best ...
            | Model | ROC AUC | Verdict |
            | :-- | --: | :-- |
            | worst_radius | 0.970 (...) | winner |
            | mean_texture | 0.776 (...) |  |
            ...
        """
        from polareval.report import write_report

        return write_report(findings_of(self), as_path(path))

    def _repr_html_(self) -> str:
        from polareval.report import notebook_html

        return notebook_html(findings_of(self))

    def __repr__(self) -> str:
        return f"Results(models={self.models}, metrics={[metric.name for metric in self.metrics]})"


def outside_results(
    frame: Frame,
    parts: Sequence[pl.LazyFrame] | None,
    truth: Column,
    scores: Any,
    *,
    rule: Rule,
    mapper: Mapper | None = None,
    **options: Any,
) -> Results:
    """`from_predictions`. `parts`, if given, are `frame` in lazy pieces, which are streamed if they are large."""
    check_rule(rule)
    check_choice("variance", options["variance"], ("folds", "rows"))
    streamed = None if parts is None else streamed_record(parts, truth, scores, mapper, **options)
    record, notes = streamed or outside_record(frame, truth, scores, **options)
    statistics = statistics_of(record)
    notes += statistics.cautions()
    for note in notes:
        warn(note)
    return Results(Findings(statistics, rule, notes))


def findings_of(results: Results) -> Findings:
    """The findings, with any change that the user has made to the rule or the warnings."""
    return replace(results._findings, rule=results.rule, warnings=results.warnings, final=results.final)


def with_findings(results: Results, **more: Any) -> Results:
    """The same results, with what a spec adds to their findings."""
    return Results(replace(findings_of(results), **more), results._refit)


def load(folder: PathLike) -> Results:
    """Results that `Results.save` wrote. No code is imported or run, so they hold no models."""
    return Results(load_findings(as_path(folder)))
