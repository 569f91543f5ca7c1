"""`Results`: the tables of a comparison, and the questions that can be asked of them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

import polars as pl

from polareval._analysis import Findings, Gate, Rule, Selection, Verdict
from polareval._core.columns import Column, Columns
from polareval._core.files import PathLike, as_path
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.memory import check_fits
from polareval._core.options import check_choice
from polareval._diagnosis import suspects_of, table_of, weak_slices_of
from polareval._kinds import HALF, Metrics, read_backtest, read_battles, read_items
from polareval._learning import Kind, Model
from polareval._record import Variance
from polareval._storage import save_findings
from polareval.errors import InputError
from polareval.experiment._arrays import frame_of_arrays
from polareval.experiment._outside import outside_findings, read_findings
from polareval.metrics import Metric


class Results:
    """The tables of a comparison, and the questions that can be asked of them.

    It is what `evaluate`, the `Results.from_*` functions, `combine` and `load` return. Get it from
    one of those, and not by calling the class.

    Arguments:
        findings: All that is known of the comparison. It is polareval's to pass.
        refit: Fits a named model of the run on a frame. It is None for results that hold no learners.

    Attributes:
        rule (str): The rule that picks the winner: `"best"` or `"one_se"`.
        warnings (list[str]): What the run warned about.
        final (Final | None): The winner on the final test, or None if the run had none.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
        >>> results = pe.Results.from_predictions(rows, "late", "risk", metrics=["roc_auc", "accuracy"])
        >>> results
        Results(models=['risk'], metrics=['roc_auc', 'accuracy'])
        >>> results.rule, results.warnings, results.final
        ('best', [], None)
    """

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
        variance: Variance = "rows",
        reverse: Sequence[str] = (),
        champion: str | None = None,
        order_by: Column | Literal[False] | None = None,
    ) -> "Results":
        """Compare models made elsewhere, from a column of predictions for each.

        Arguments:
            frame: A row per test row. A LazyFrame of over 5 million predictions (rows times models) is streamed, if its
                kind of scores and its metrics allow that.
            truth: The true labels or values.
            scores: A column per model, named after it, or a mapping from names to columns. A score is a number for two
                classes, a struct for more (see `metrics.proba`), and the predicted value for regression. A column of
                labels is taken as predicted labels.
            metrics: One or more names or `Metric`s. The first fixes the winner. None takes those defaults of `evaluate`
                that the columns allow.
            positive: The label that a high score speaks for; every other label is negative. None takes True or 1 of a
                Boolean or 0/1 truth, and otherwise singles out no class.
            threshold: The score from which the positive class is predicted. For scores outside 0 to 1, label metrics
                need one of yours. Passing one also says that a column of whole numbers holds scores, and not labels.
            fold: The column of folds, if the rows are out-of-fold predictions. With None they are one hold-out.
            group: One or more columns. Rows that share their values are not independent, and are resampled together.
                With None the rows are independent.
            weight: Each row's weight in the metrics. With None all rows count the same.
            by: Columns that are carried into the predictions, and sliced in the report.
            keep: Columns that are only carried into the predictions.
            kind: `"classification"` or `"regression"`. It is never guessed.
            missing: `"raise"` refuses a row without a truth, score, weight or cost. `"drop"` leaves it out for every
                model, with a warning.
            rule: `"best"` picks the best estimate, and `"one_se"` the first listed model within one standard error of
                it.
            variance: With `fold`, whether estimates and tests come from the `"rows"` or from the scores of the
                `"folds"`, as in `evaluate`.
            reverse: The models on whose scores lower means positive, as on a scorecard where high is good. A row is
                then positive at `threshold` or below. `predictions` holds 1 less such a probability, and the negative of
                any other score.
            order_by: The rows' time. Intervals and tests then allow for errors that persist, and `over_time` works. With
                None and no `group`, the only date column is taken if the errors come in runs along it. False takes none.
            champion: The model in use. It stays the choice unless another is shown to be better. None treats all alike.

        Returns:
            Results that hold no learners, so they cannot `refit`.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.4, 0.6, 0.9]})
            >>> results = pe.Results.from_predictions(rows, "late", ["old", "new"], metrics="roc_auc")
            >>> results.summary().select("model", "estimate").rows()
            [('old', 0.75), ('new', 1.0)]
        """
        parts = [frame] if isinstance(frame, pl.LazyFrame) else None
        options: dict[str, Any] = {"metrics": metrics, "positive": positive, "threshold": threshold, "fold": fold}
        options |= {"group": group, "weight": weight, "by": by, "keep": keep, "kind": kind, "missing": missing}
        options |= {"variance": variance, "reverse": reverse, "champion": champion, "order_by": order_by}
        return Results(outside_findings(frame, parts, truth, scores, rule=rule, **options))

    @classmethod
    def from_arrays(
        cls, truth: Any, predictions: Any, *, classes: Any = None, logits: bool = False, **options: Any
    ) -> "Results":
        """Compare models from arrays of their predictions, such as the logits of two networks.

        Arguments:
            truth: The true labels or values: an array, a Series, or anything with `__array__`.
            predictions: From each model's name to its array. The shape (n,) holds scores, labels or values, and (n, K) a
                score per class. One array alone is named `"model"`.
            classes: The label of each of the K columns. None means 0 to K - 1, and asks if truth holds others.
            logits: Whether to turn the scores into probabilities, by the softmax or the logistic function.
            **options: Those of `from_predictions`, with arrays for `fold`, `group`, `weight` and `order_by`. `by` and `keep` take an
                array, or a mapping from names to arrays.

        Returns:
            Results that hold no learners, so they cannot `refit`.

        Examples:
            >>> import polareval as pe
            >>> logits = {"net": [[2.0, 0.0, 0.0], [0.0, 3.0, 1.0], [0.0, 2.0, 1.0]]}
            >>> pe.Results.from_arrays([0, 1, 2], logits, logits=True, metrics="accuracy").summary()["estimate"].item()
            0.666...
        """
        frame, name, scores, options = frame_of_arrays(truth, predictions, classes, logits, options)
        return cls.from_predictions(frame, name, scores, **options)

    @classmethod
    def from_scores(
        cls,
        frame: Frame,
        score: Column,
        *,
        model: Column,
        item: Columns,
        task: Column | None = None,
        average: Literal["macro", "micro"] = "macro",
        weight: Column | None = None,
        repeats: str | None = None,
        trusted: Column | None = None,
        group: Columns = None,
        by: Columns = (),
        missing: Literal["raise", "drop"] = "raise",
        higher_is_better: bool = True,
        champion: str | None = None,
    ) -> "Results":
        """Compare models from a long table of one score per model and item, such as a benchmark's graded answers.

        A model may lack items. Every estimate is then adjusted for the items' difficulty, so skipping hard ones gains
        nothing, and `summary` gives the mean over the model's own items as `plain_mean`.

        Arguments:
            frame: A row per score.
            score: Numbers or Booleans. The metric is their mean over items, and has this column's name.
            model: Whose score it is.
            item: The question, task or query that was scored: a column, or several that name it together.
            task: The task that an item belongs to. An item is then known by its task and its id, and tasks are slices.
                They are fixed, and only the items within them count as a sample. None is one task.
            average: With `task`, `"macro"` counts the tasks alike and `"micro"` the items.
            weight: Each item's weight; under a macro average, within its task. With None all count the same.
            repeats: What several rows of one model and item are: samples for their `"mean"`, for `"pass@5"` (any of 5 is
                right) or for `"pass^5"` (all are). None refuses them.
            trusted: People's scores on some items, drawn at random, and null on the rest. `score` is then a judge's, and
                everything estimates the people's score. None takes `score` as it is.
            missing: `"raise"` refuses a null score. `"drop"` leaves it out, with a warning.
            group: Items that share it are not independent. It brings the cluster-robust t. With None all are
                independent.
            by: Columns that describe the items, to slice by.
            higher_is_better: False for an error or a cost.
            champion: The model in use. It stays the choice unless another is shown to be better. None treats all alike.

        Returns:
            Results whose `rows` count items.

        Examples:
            >>> import polareval as pe
            >>> marks = pl.DataFrame({"team": list("AAAABB"), "task": [1, 2, 3, 4, 1, 2], "points": [9, 8, 2, 1, 8, 7]})
            >>> results = pe.Results.from_scores(marks, "points", model="team", item="task")
            >>> results.summary().select("model", pl.col("estimate").round(2), "plain_mean").rows()
            [('A', 5.0, 5.0), ('B', 4.0, 7.5)]
        """
        options: dict[str, Any] = {
            "task": task,
            "average": average,
            "weight": weight,
            "repeats": repeats,
            "trusted": trusted,
        }
        options |= {"group": group, "by": by, "missing": missing, "higher_is_better": higher_is_better}
        return cls(read_findings(read_items(frame, score, model=model, item=item, **options), champion))

    @classmethod
    def from_battles(
        cls,
        frame: Frame,
        *,
        a: Column = "model_a",
        b: Column = "model_b",
        winner: Column = "winner",
        group: Columns = None,
        by: Columns = (),
        champion: str | None = None,
    ) -> "Results":
        """Compare models from votes on pairs of them, by Bradley-Terry ratings.

        The metric `rating` is 1000 for the mean model, and 400 points are odds of ten to one. A model that never wins or
        never loses, or that no votes link to the rest, is named in a warning and gets no rating.

        Arguments:
            frame: A row per vote.
            a: The model that was shown first.
            b: The other model.
            winner: The name of column `a` or `b`, the winning model's name, or `"tie"`, which counts half.
            group: Votes that share it, such as a prompt, are not independent. With None all are.
            by: Columns that describe the votes, to slice by.
            champion: The model in use. It stays the choice unless another is shown to be better. None treats all alike.

        Returns:
            Results whose `rows` count each model's votes.

        Examples:
            >>> import polareval as pe
            >>> votes = pl.DataFrame({"model_a": "new", "model_b": "old", "winner": ["new"] * 10 + ["old"]})
            >>> pe.Results.from_battles(votes).summary().select("model", pl.col("estimate").round()).rows()
            [('new', 1200.0), ('old', 800.0)]
        """
        return cls(read_findings(read_battles(frame, a, b, winner, group, by), champion))

    @classmethod
    def from_forecasts(
        cls,
        backtest: Frame,
        history: Frame | None = None,
        *,
        truth: Column = "y",
        models: Sequence[str] | Mapping[str, str] | None = None,
        series: Column | None = "unique_id",
        time: Column = "ds",
        cutoff: Column = "cutoff",
        season: int | None = None,
        metrics: Metrics = None,
        by: Columns = (),
        weight: Column | None = None,
        champion: str | None = None,
    ) -> "Results":
        """Compare forecasters from a backtest, as the cross-validation of statsforecast and mlforecast writes it.

        The tests allow for errors that persist and for shocks that series share. If the median series has fewer than 10
        cutoffs, the series are the units, and the verdict holds for these dates only.

        Arguments:
            backtest: A row per series, cutoff and time. Bounds are named like `model-lo-80` and `model-hi-80`.
            history: The series' past values, for `mase` and `rmsse`. Only those up to each cutoff are used.
            truth: The column of true values, in both frames.
            models: The columns of forecasts, or a mapping from names to them. None takes all numbers without another role.
            series: The column that names the series. None is one series.
            time: The time that is forecast: dates or numbers.
            cutoff: The last time that a forecast had seen.
            season: With a history, the number of times in a cycle: 12 for months, or 1 for none.
            metrics: Those of regression, `mase`, `rmsse`, and names like `coverage_80` and `interval_score_80`. None takes
                `mase, wape, bias` with a history and `wape, mae, bias` without, and then those of the bounds.
            by: Columns of either frame to slice by. `step`, how far ahead a forecast is, is always one.
            weight: Each row's weight in the metrics. With None all rows count the same.
            champion: The model in use. It stays the choice unless another is shown to be better. None treats all alike.

        Returns:
            Results whose `rows` count forecasts.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"unique_id": ["a", "b"], "cutoff": 1, "ds": 2, "y": [4, 6], "naive": [5, 4]})
            >>> pe.Results.from_forecasts(rows).summary().select("metric", "estimate").rows()
            [('wape', 0.3), ('mae', 1.5), ('bias', -0.5)]
        """
        options: dict[str, Any] = {"truth": truth, "models": models, "series": series, "time": time, "cutoff": cutoff}
        reading = read_backtest(backtest, history, season=season, metrics=metrics, by=by, weight=weight, **options)
        return cls(read_findings(reading, champion))

    @property
    def predictions(self) -> pl.DataFrame:
        """What each model predicted for each test row.

        The columns are `model, repeat, fold, row, truth, prediction`; then `score` with a positive class, or `proba`
        for classes without one; `weight` if one was given; and the carried columns. `row` is the position in the input.
        Results of `from_scores` have no `truth` and no `prediction`, and their `row` numbers the items.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
            >>> results = pe.Results.from_predictions(rows, "late", "risk")
            >>> results.predictions.select("truth", "score", "prediction").rows()
            [(0, 0.1, 0), (0, 0.6, 1), (1, 0.4, 0), (1, 0.9, 1)]
        """
        if self._record.counts is None:
            return self._record.predictions.collect(engine="in-memory")
        size = int(self._record.fits["test_rows"].sum()) * 16 * len(self._record.columns)
        check_fits(size, "predictions is a DataFrame", "Query scan_predictions() instead.")
        rows = self._record.predictions.collect()
        return pl.concat([rows.clear(), *rows.partition_by("model")])

    def scan_predictions(self) -> pl.LazyFrame:
        """`predictions` as a LazyFrame, for results on more rows than memory.

        Returns:
            A query with the columns of `predictions`, whose rows may be in another order. For streamed results it reads
                the source of `from_predictions`, or the folder that `load` opened.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
            >>> query = pe.Results.from_predictions(rows.lazy(), "late", "risk").scan_predictions()
            >>> query.filter(pl.col("truth") != pl.col("prediction")).collect()["row"].to_list()
            [1, 2]
        """
        return self._record.predictions

    @property
    def scores(self) -> pl.DataFrame:
        """Each model's value of each metric on each fold: `model, repeat, fold, metric, value`.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 1, 0, 1], "risk": [0.1, 0.9, 0.6, 0.8], "part": [0, 0, 1, 1]})
            >>> results = pe.Results.from_predictions(rows, "late", "risk", fold="part", metrics="accuracy")
            >>> results.scores.select("fold", "value").rows()
            [(0, 1.0), (1, 0.5)]
        """
        return self._findings.statistics.scores.clone()

    @property
    def fits(self) -> pl.DataFrame:
        """What happened in each fit: `model, repeat, fold, train_rows, test_rows, seconds, params, error`.

        `params` is what tuning chose, as JSON. `error` is null unless the fit failed.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 1] * 6})
            >>> results = pe.evaluate(rows, "late", {"baseline": pe.models.Baseline()}, split=pe.split.KFold(3))
            >>> results.fits.select("fold", "train_rows", "test_rows", "error").rows()
            [(0, 8, 4, None), (1, 8, 4, None), (2, 8, 4, None)]
        """
        return self._record.fits.clone()

    @property
    def models(self) -> list[str]:
        """The models' names, in the order given.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
            >>> pe.Results.from_predictions(rows, "late", {"ours": "risk", "flipped": 1 - pl.col("risk")}).models
            ['ours', 'flipped']
        """
        return list(self._record.models)

    @property
    def metrics(self) -> list[Metric]:
        """The run's `Metric`s. The first picks the winner.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
            >>> [metric.name for metric in pe.Results.from_predictions(rows, "late", "risk").metrics]
            ['roc_auc', 'average_precision', 'balanced_accuracy', 'accuracy', 'f_score']
        """
        return list(self._record.problem.metrics)

    def summary(
        self, by: Columns = None, *, metrics: Metrics = None, level: float = 0.95, pooled: bool | None = None
    ) -> pl.DataFrame:
        """How good each model is by each metric, with an interval that fits how the rows were split.

        Arguments:
            by: Carried columns, for an estimate within each of their slices. Null is a slice too. None takes all the
                rows together.
            metrics: One or more names or `Metric`s, also ones that the run did not name. None takes the run's.
            level: How often an interval holds the true value.
            pooled: Under folds, True takes the test rows of a repeat together, and False gives the mean of the folds'
                scores with the corrected t. None follows the run's `variance`, which pools by default.

        Returns:
            The `by` columns, then `model, metric, estimate, lower, upper, method, folds, rows`. Under folds, `estimate`
                is the metric on the test rows of a repeat, averaged over the repeats. `method` names how the interval
                was made, and `folds` and `rows` count what the estimate rests on.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1] * 25, "risk": [0.1, 0.6, 0.7, 0.9] * 25})
            >>> results = pe.Results.from_predictions(rows, "late", "risk", metrics="accuracy")
            >>> results.summary().select("model", "metric", pl.col("estimate", "lower", "upper").round(2), "rows")
            shape: (1, 6)
            ┌───────┬──────────┬──────────┬───────┬───────┬──────┐
            │ model ┆ metric   ┆ estimate ┆ lower ┆ upper ┆ rows │
            │ ---   ┆ ---      ┆ ---      ┆ ---   ┆ ---   ┆ ---  │
            │ str   ┆ str      ┆ f64      ┆ f64   ┆ f64   ┆ i64  │
            ╞═══════╪══════════╪══════════╪═══════╪═══════╪══════╡
            │ risk  ┆ accuracy ┆ 0.75     ┆ 0.66  ┆ 0.82  ┆ 100  │
            └───────┴──────────┴──────────┴───────┴───────┴──────┘
        """
        return self._findings.summary(by, metrics=metrics, level=level, pooled=pooled)

    def compare(
        self,
        metric: str | Metric | None = None,
        *,
        by: Columns = None,
        level: float = 0.95,
        against: str | None = None,
        margin: float | None = None,
        pooled: bool | None = None,
    ) -> pl.DataFrame:
        """Whether two models differ: a row per pair, by the test that fits how the rows were split.

        Arguments:
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            by: Carried columns, for a comparison within each slice. None takes all the rows together.
            level: How often an interval holds the true difference, and the probability that a `verdict` needs.
            against: A model. Only its pairs are given and adjusted for, with it as `b`. None
                takes the champion, or else gives all pairs.
            margin: The least difference that matters. It adds `p_a_better, p_equivalent, p_b_better` and `verdict`,
                which is `"a"`, `"b"`, `"equivalent"` or `"undecided"`. None leaves these out.
            pooled: Under folds, False compares the folds' scores by the corrected t, as in `summary`.

        Returns:
            The `by` columns, then `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted,
                lower_adjusted, upper_adjusted`. The difference is a minus b. `p_value` is two-sided, and `p_adjusted`
                is Holm's over all the rows. The adjusted bounds exclude 0 exactly where that is under 1 - `level`.

        Examples:
            >>> import polareval as pe
            >>> tumours, markers = pe.datasets.breast_cancer(), ["mean_texture", "worst_radius"]
            >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant")
            >>> pairs = results.compare(against="mean_texture", margin=0.05)
            >>> pairs.select("a", "b", pl.col("difference").round(2), "verdict").row(0)  # AUCs of 0.97 and 0.78
            ('worst_radius', 'mean_texture', 0.19, 'a')
        """
        self._findings.check_rivals()
        statistics = self._findings.statistics.pooling(pooled)
        return statistics.compare(self._findings.metric(metric), by, level, against, margin).clone()

    def ranking(
        self, metric: str | Metric | None = None, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> pl.DataFrame:
        """The models, best first, with the ranks that they could truly have and how often each comes out best.

        Arguments:
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            level: How often an interval holds the true value. The rank bounds hold for all models at once with this
                probability.
            resamples: How many resamples `p_best` is counted on. They are draws from the estimates' joint distribution.
            seed: Fixes those resamples.

        Returns:
            `model, estimate, lower, upper, rank, rank_lower, rank_upper, p_best`. `p_best` is the share of resamples
                that a model wins, ties shared; it is not the probability of being truly the best. A model that cannot
                win comes last, without a rank.

        Examples:
            >>> import polareval as pe
            >>> tumours, markers = pe.datasets.breast_cancer(), ["mean_texture", "worst_radius"]
            >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant")
            >>> results.ranking().select("model", "rank_lower", "rank_upper", "p_best").rows()
            [('worst_radius', 1, 1, 1.0), ('mean_texture', 2, 2, 0.0)]
        """
        return self._findings.ranking(metric, level=level, resamples=resamples, seed=seed)

    def rows_needed(
        self, difference: float, metric: str | Metric | None = None, *, power: float = 0.8, alpha: float = 0.05
    ) -> pl.DataFrame:
        """How many test rows, or items, would show a true difference of that size between each pair of models.

        Arguments:
            difference: The difference to show, in the metric's units. Half of it takes four times the rows.
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            power: The wanted chance that the test shows it.
            alpha: The chance that the test calls equal models different.

        Returns:
            `a, b, rows`, a row per pair. It assumes rows like these, split in the same way.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.4, 0.6, 0.9]})
            >>> results = pe.Results.from_predictions(rows, "late", ["old", "new"], metrics="roc_auc")
            >>> results.rows_needed(0.1).rows()  # 4 rows x (2.80 x a standard error of 0.354 / 0.1) ** 2
            [('old', 'new', 393)]
        """
        return self._findings.rows_needed(difference, metric, power, alpha)

    def winners_curse(
        self, metric: str | Metric | None = None, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> pl.DataFrame:
        """The score to expect from the winner, allowing for its having been chosen on these rows. Nothing is refitted.

        The choice is made on each resample of the predictions, and scored on the rows that the resample leaves out.

        Arguments:
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            level: How often the interval holds the true value.
            resamples: How often the choice is made.
            seed: Fixes the resamples.

        Returns:
            One row of `model, metric, estimate, corrected, lower, upper`. The bounds are those of `corrected`.

        Examples:
            >>> import polareval as pe
            >>> tumours = pe.datasets.breast_cancer()
            >>> markers = ["worst_area", "worst_perimeter", "worst_concave_points"]
            >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant")
            >>> results.winners_curse().select("model", pl.col("corrected") < pl.col("estimate")).row(0)
            ('worst_perimeter', True)
        """
        return findings_of(self).winners_curse(metric, level=level, resamples=resamples, seed=seed)

    def gaps(
        self,
        between: Columns,
        metric: str | Metric | None = None,
        *,
        reference: object = None,
        model: str | None = None,
        by: Columns = None,
        level: float = 0.95,
    ) -> pl.DataFrame:
        """Whether a model does better in one slice of the test rows than in another, as in `compare.gaps`.

        The folds are pooled, with the run's weights and groups. A row that was tested several times counts once.

        Arguments:
            between: The carried column, or columns, whose slices are compared.
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            reference: A value of `between`. Each other slice is then compared with that one alone. None gives all pairs.
            model: A model's name. None takes the winner.
            by: Carried columns within whose slices the gaps are taken. None takes all the rows together.
            level: How often an interval holds the true difference.

        Returns:
            A row per pair of slices, with the columns of `compare` and then `estimate_a, estimate_b, ratio, ratio_lower,
                ratio_upper`. `a` and
                `b` are the slices, as text.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame(
            ...     {"late": [0, 0, 1, 1] * 2, "risk": [1, 2, 3, 4, 1, 3, 2, 4], "site": list("AAAABBBB")}
            ... )
            >>> results = pe.Results.from_predictions(rows, "late", "risk", metrics="roc_auc", by="site")
            >>> results.gaps("site").select("a", "b", "estimate_a", "estimate_b", "difference").row(0)
            ('A', 'B', 1.0, 0.75, 0.25)
        """
        return findings_of(self).gaps(between, metric, model, by, level, reference)

    def gate(
        self,
        challenger: str,
        *,
        against: str | None = None,
        require: Literal["better", "not_worse"] = "better",
        margin: float | Mapping[str, float] | None = None,
        metrics: Metrics = None,
        by: Columns = None,
        level: float = 0.95,
    ) -> Gate:
        """Whether a challenger is shown to be good enough to replace another model. Too few rows never pass.

        Arguments:
            challenger: A model's name.
            against: The model to replace. None takes the champion.
            require: For `"better"`, the interval of the difference must lie on the good side of 0, or of `margin`. For
                `"not_worse"`, its bad end must lie within `margin`.
            margin: In the metric's units, or a mapping from metrics to that. In a mapping under `"better"`, a negative one
                lets a guard metric fall by so much.
            metrics: Those that must each hold. None takes the run's first.
            by: Carried columns, whose slices must each hold too. None tests all the rows together.
            level: That of the two-sided intervals. At 0.95, a challenger that is just at the margin passes one time in 40.

        Returns:
            A `Gate`, with `passed`, `table` and `reason`.

        Examples:
            >>> import polareval as pe
            >>> tumours, markers = pe.datasets.breast_cancer(), ["mean_texture", "worst_radius"]
            >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant")
            >>> results.gate("worst_radius", against="mean_texture", margin=0.1).passed
            True
        """
        return self._findings.gate_for(challenger, against, require, margin, metrics, by, level)

    def over_time(
        self,
        every: str,
        metric: str | Metric | None = None,
        *,
        model: str | None = None,
        reference: date | str | None = None,
    ) -> pl.DataFrame:
        """One model's score in each period, and an alert where it is shown to be worse than at first.

        Arguments:
            every: The length of a period, as a Polars duration such as `"1w"` or `"1mo"`. The results need an `order_by`.
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            model: A model's name. None takes the champion, or else the winner.
            reference: A date. The periods that begin before it are the reference. None takes the first quarter of them.

        Returns:
            `period, rows, estimate, lower, upper, change, p_adjusted, alert, note`, in time order. `change` is against the
                reference, and `p_adjusted` allows for the number of periods. A period with a `note` is not tested: it is
                in the `"reference"`, is `"incomplete"`, or has `"one class"`, `"too few rows"` or `"no truth yet"`.

        Examples:
            >>> import polareval as pe
            >>> days = pl.date_range(pl.date(2026, 1, 1), pl.date(2026, 4, 30), eager=True)
            >>> rows = pl.DataFrame({"day": days, "sold": [1, 2, 4] * 40, "guess": [2] * 90 + [9] * 30})
            >>> results = pe.Results.from_predictions(rows, "sold", "guess", kind="regression", order_by="day")
            >>> results.over_time("1mo")["alert"].to_list()
            [False, False, False, True]
        """
        return findings_of(self).in_periods(every, model, reference).table(self._findings.metric(metric))

    def drift_over_time(
        self, every: str, *, model: str | None = None, reference: date | str | None = None
    ) -> pl.DataFrame:
        """How far one model's output and the carried columns have moved in each period. It needs no truth.

        Rows that `missing="drop"` left out for want of a truth count here. Of a period of over 20,000 rows, a sample is read.

        Arguments:
            every: The length of a period, as in `over_time`.
            model: A model's name. None takes the champion, or else the winner.
            reference: A date, as in `over_time`.

        Returns:
            `period, column, psi, p_value`, against the reference periods, as `compare.drift` gives them.

        Examples:
            >>> import polareval as pe
            >>> days = pl.date_range(pl.date(2026, 1, 1), pl.date(2026, 4, 30), eager=True)
            >>> rows = pl.DataFrame({"day": days, "sold": [1, 2, 4] * 40, "guess": [2] * 90 + [9] * 30})
            >>> results = pe.Results.from_predictions(rows, "sold", "guess", kind="regression", order_by="day")
            >>> (results.drift_over_time("1mo")["psi"] > 0.25).to_list()
            [False, False, False, True]
        """
        return findings_of(self).in_periods(every, model, reference).drift()

    @property
    def details(self) -> dict[str, pl.DataFrame]:
        """The tables that only some results have, by name.

        With trusted scores, `"judge"` has per model the `judged` mean, the judge's `bias` with `lower` and `upper`, the
        number of people's `labels`, and how many the judge `saved`. Of votes, `"first_position"` has the `advantage` of
        being shown first in rating points, `lower`, `upper`, and its `share` of the wins between equal models.

        Examples:
            >>> import polareval as pe
            >>> sides = {"model_a": ["x"] * 4 + ["y"] * 4, "model_b": ["y"] * 4 + ["x"] * 4}
            >>> votes = pl.DataFrame({**sides, "winner": ["model_a", "model_a", "model_a", "model_b"] * 2})
            >>> pe.Results.from_battles(votes).details["first_position"]["share"].round(2).item()
            0.75
        """
        return dict(self._findings.details)

    def optimism(self) -> pl.DataFrame:
        """The apparent score, its optimism and the corrected score: the table that clinical papers print.

        Returns:
            `model, metric, apparent, optimism, corrected`, for a `Bootstrap` with an `estimator` that corrects. `apparent`
                is the score of a fit on all rows on those rows, and `corrected` is the estimate of `summary`.

        Examples:
            >>> import polareval as pe
            >>> tumours, split = pe.datasets.breast_cancer(), pe.split.Bootstrap(5, estimator="optimism")
            >>> stump = pe.tree.DecisionTree(max_depth=1)
            >>> pe.evaluate(tumours, "diagnosis", stump, positive="malignant", split=split).optimism().columns
            ['model', 'metric', 'apparent', 'optimism', 'corrected']
        """
        return self._findings.optimism()

    def suspect_labels(self, *, model: str | None = None) -> pl.DataFrame:
        """The test rows whose labels are probably wrong, as `diagnose.suspect_labels` finds them.

        Arguments:
            model: The model whose probabilities are used. None takes the winner.

        Returns:
            `row, truth, suggested, confidence`, most suspect first. `row` is the position in the input.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [1, 1, 0, 0, 0], "risk": [0.9, 0.8, 0.1, 0.2, 0.95]})
            >>> pe.Results.from_predictions(rows, "late", "risk").suspect_labels().rows()
            [(4, 0, 1, 0.95)]
        """
        findings = findings_of(self)
        return suspects_of(findings, findings.tested_model(model))

    @property
    def checks(self) -> pl.DataFrame:
        """Signs that a score is too good to be true: `check, severity, column, detail`. No rows means none was found.

        They are the findings of `diagnose.leaks`, and those that only the run can show, such as `no_skill`. Only
        `evaluate` runs the checks, because they need the features. Other results have no rows here, and neither has a
        run with `checks=False`.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 1] * 6})
            >>> results = pe.evaluate(rows, "late", {"baseline": pe.models.Baseline()}, split=pe.split.KFold(3))
            >>> results.checks.select("check", "severity").rows()
            [('no_skill', 'note')]
        """
        return table_of([]) if self._findings.checks is None else self._findings.checks.clone()

    def weak_slices(
        self, frame: Frame, *, model: str | None = None, features: Sequence[str] | None = None, limit: int = 10
    ) -> pl.DataFrame:
        """Where a model fails: conditions on one or two columns under which its loss per row is highest.

        The loss is log loss, 0 or 1 for a model without probabilities, or squared error. One half of the rows finds the
        slices, and the other half confirms them.

        Arguments:
            frame: The frame that the run was given, in the same order.
            model: A model's name. None takes the winner.
            features: The columns to look in. None takes the run's features or, for predictions made elsewhere, the
                columns other than truth and the scores.
            limit: The most slices to test, and so to return.

        Returns:
            `slice, rows, loss, rest, lower, upper, p_adjusted`, as `diagnose.weak_slices` gives them. `pl.sql_expr`
                reads `slice`, and the bounds are of `loss - rest`. No rows means that no slice was confirmed.

        Examples:
            >>> import polareval as pe
            >>> sales = pl.DataFrame({"shop": list("abcd") * 50, "sold": range(200)})
            >>> sales = sales.with_columns(guess=pl.col("sold") + pl.when(shop="c").then(9.0).otherwise(0.5))
            >>> results = pe.Results.from_predictions(sales, "sold", "guess", kind="regression")
            >>> print(results.weak_slices(sales, features=["shop"])["slice"].item())
            "shop" = 'c'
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
            >>> rows = pl.DataFrame({"days": [1, 2, 8, 9] * 9, "noise": [0, 1] * 18, "late": [0, 0, 1, 1] * 9})
            >>> models, split = {"tree": pe.tree.DecisionTree()}, pe.split.KFold(3)
            >>> results = pe.evaluate(rows, "late", models, split=split, metrics="accuracy", importance=True)
            >>> results.importance().select("feature", pl.col("estimate") > 0).rows()
            [('days', True), ('noise', False)]
        """
        if self._findings.importance is None:
            raise InputError(
                "these results hold no importance, which is measured while the models are fitted. "
                "Run evaluate with importance=True (importance = true in a spec)."
            )
        return self._findings.importance.clone()

    def select(self, metric: str | Metric | None = None, *, rule: Rule | None = None, alpha: float = 0.05) -> Selection:
        """The winner, the models that tie with it, and the reason.

        Arguments:
            metric: A name or a `Metric`, also one that the run did not name. None takes the run's first.
            rule: `"best"` picks the best estimate, and `"one_se"` the first listed model within one standard error of
                it. None takes the run's rule.
            alpha: A model ties unless the winner beats it with a `p_adjusted` of `compare` under this.

        Returns:
            A `Selection`, which prints as its reason.

        Examples:
            >>> import polareval as pe
            >>> tumours, markers = pe.datasets.breast_cancer(), ["mean_texture", "worst_radius"]
            >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant")
            >>> selection = results.select()
            >>> selection.model, selection.tied
            ('worst_radius', ['worst_radius'])
        """
        return Verdict(findings_of(self), self._findings.metric(metric), rule or self.rule, alpha).selection

    def refit(self, frame: Frame, model: str | None = None) -> Model:
        """The winner, or the named model, fitted on `frame` and ready to predict.

        It needs the learners of a run of `evaluate`. Results that were loaded, or made from predictions or scores, hold
        none.

        Arguments:
            frame: The rows to train on, with the run's columns. Usually these are all the rows.
            model: A model's name. None takes the winner.

        Returns:
            A new fitted model, with the run's features, positive class, threshold and weight.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9] * 3, "late": [0, 0, 0, 1, 1, 1] * 3})
            >>> models = {"baseline": pe.models.Baseline(), "tree": pe.tree.DecisionTree()}
            >>> results = pe.evaluate(rows, "late", models, split=pe.split.KFold(3), metrics="accuracy")
            >>> results.refit(rows).predict(pl.DataFrame({"days": [0, 30]}))["prediction"].to_list()
            [0, 1]
        """
        if not self._record.problem.has_truth:
            raise InputError(
                "results from scores or votes hold no learners, so there is nothing to refit. select() names the winner."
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
        """Write the tables and `manifest.json` into `folder`, all or nothing, for `load` or any reader of such files.

        Arguments:
            folder: It is made if need be. Earlier results there are replaced, and other files are left alone.
            format: The tables' file format, `"parquet"` or `"arrow"`.

        Returns:
            The folder.

        Examples:
            >>> import polareval as pe
            >>> import tempfile
            >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     saved = pe.Results.from_predictions(rows, "late", "risk", metrics="roc_auc").save(folder)
            ...     pl.read_parquet(saved / "scores.parquet")["value"].to_list()
            [0.75]
        """
        check_choice("format", format, ("parquet", "arrow"))
        save_findings(as_path(folder), format, findings_of(self))
        return as_path(folder)

    def report(
        self,
        path: PathLike,
        *,
        title: str | None = None,
        notes: str | None = None,
        extras: Mapping[str, Any] | None = None,
        every: str | None = None,
        reference: date | str | None = None,
        gate: Gate | None = None,
        margin: float | None = None,
        weak_slices: pl.DataFrame | None = None,
        learning_curve: pl.DataFrame | None = None,
    ) -> Path:
        """Write a report that can be sent as it is, whole or not at all.

        Arguments:
            path: Its suffix, in any letter case, picks the format. `.xlsx` is a workbook of the tables. `.md` is the
                verdict and one table, for a pull request or a paper. `.html`, or a name with no known suffix, is one
                page that opens offline. Other documents' suffixes, such as `.pdf`, `.docx` and `.csv`, are refused:
                for a PDF, print the page from a browser.
            title: The report's name. None names it after the target.
            notes: Text of your own, which stands under the verdict.
            extras: From headings to text, frames, Altair charts or lists of them. They follow the built-in sections, and
                the frames are sheets of the workbook.
            every: A period's length, as in `over_time`. The report then leads with the latest alert.
            reference: The date that goes with `every`.
            gate: What `Results.gate` returned, to show beside the verdict.
            margin: The least difference in the first metric that matters. The report then says which models are as
                good as the winner. None keeps that of the spec, if it had one.
            weak_slices: The winner's table from `Results.weak_slices`, to show under "Where does it fail?".
            learning_curve: The table from `learning_curve` for these models and metrics, to show under "Why".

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
            **worst_radius wins: it is better than its rival.** It leads ...
            | Model | ROC AUC | Verdict |
            | :-- | --: | :-- |
            | worst_radius | 0.970 (...) | winner |
            | mean_texture | 0.776 (...) |  |
            ...
        """
        from polareval.report import write_report

        if not isinstance(gate, Gate | None):
            raise InputError(f"gate={gate!r} cannot be shown. Pass what Results.gate returned.")
        findings = findings_of(self).adding(margin, weak_slices, learning_curve).titled(title, notes)
        findings = findings if gate is None else replace(findings, gate=gate)
        return write_report(
            findings if every is None else findings.watching(every, reference), as_path(path), extras=extras
        )

    def _repr_html_(self) -> str:
        from polareval.report import notebook_html

        return notebook_html(findings_of(self))

    def __str__(self) -> str:
        from polareval.report import as_text

        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return as_text(findings_of(self), 100, encoding, wraps=sys.stdout is not None and sys.stdout.isatty())

    def __repr__(self) -> str:
        return f"Results(models={self.models}, metrics={[metric.name for metric in self.metrics]})"


def findings_of(results: Results) -> Findings:
    """The findings, with any change that the user has made to the rule or the warnings."""
    return replace(results._findings, rule=results.rule, warnings=results.warnings, final=results.final)


def with_findings(results: Results, **more: Any) -> Results:
    """The same results, with what a spec adds to their findings."""
    return Results(replace(findings_of(results), **more), results._refit)
