"""Many classes from a binary learner: one mechanism, three code books."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polareval._adapters import Walk, as_learner, fit_model, labels_named
from polareval._core.arrays import Floats
from polareval._core.columns import name_of
from polareval._core.frames import Frame
from polareval._core.labels import label_text
from polareval._core.options import check_choice, check_whole, listing
from polareval._learning import (
    BaseLearner,
    Classes,
    Committee,
    Model,
    Task,
    by_name,
    outputs_of,
    own_threshold_of,
    predicted_labels,
)
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.multiclass._books import DESIGNS, Book, Design, codebook
from polareval.multiclass._decoding import Distance, decode
from polareval.multiclass._search import oppositions

_SIDES = Classes(pl.Series([0, 1]), 1)  # what each classifier is trained on


def _for_two_sides(metric: Metric | None) -> Metric | None:
    """The run's metric as a search among the classifiers of two classes can use it, or None if it cannot."""
    if metric is None or not metric.builtin or metric.columns or not metric.takes("positive"):
        return None
    return metric.without("average").without("positive")


def _log_odds(model: Model, frame: pl.DataFrame) -> Floats:
    """0 at the model's threshold. Unlike probabilities, these keep apart two classifiers that are both nearly sure."""
    outputs = outputs_of(model, frame)
    share, cut = _SIDES.share_matrix(outputs)[:, 1], own_threshold_of(model)
    odds = np.log(np.maximum(share, 1e-300)) - np.log(np.maximum(1 - share, 1e-300))
    if cut is None:
        return odds
    sign = 2 * predicted_labels(outputs, _SIDES.labels).to_numpy() - 1
    return np.maximum(abs(odds - np.log(max(cut, 1e-300) / max(1 - cut, 1e-300))), 1e-9) * sign


@dataclass(frozen=True, eq=False)
class FittedCode(Committee):
    """`models` has a fitted classifier for each column of `book`."""

    book: pl.DataFrame
    distance: Distance

    @property
    def _why_uncut(self) -> str | None:
        if len(self.classes) <= 2:
            return None
        return "among more than two classes, a code book decides by decoding. Wrap the learner in pe.tune.Threshold."

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.models:
            return self.classes.outputs(np.ones((len(frame), 1)))
        book, rows = Book.of(self.book), np.arange(len(frame))
        odds = np.column_stack([_log_odds(model, frame) for model in self.models])
        outputs = np.tanh(odds / 2)  # 2p - 1
        confidences = odds if self.distance == "hamming" else outputs
        ranking = decode(pl.LazyFrame(confidences, book.names, orient="row"), self.book, distance=self.distance)
        winner = self.classes.codes(ranking.filter(rank=1).select("class").collect().to_series())
        # Each class's likelihood under the classifiers, tempered by how many of them repeat the same evidence.
        yes, no = (np.log(np.maximum(1 + sign * outputs, 1e-9)) for sign in (1, -1))
        repeats = max(1, oppositions(book.code)[~np.eye(len(book.code), dtype=bool)].mean() / 2)
        evidence = (yes @ (book.code > 0).T + no @ (book.code < 0).T) / repeats
        shares = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        # Decoding has the last word: where it disagrees, its winner trades places with the likeliest class.
        top = shares.argmax(axis=1)
        shares[rows, top], shares[rows, winner] = shares[rows, winner], shares[rows, top]
        if len(self.classes) == 2 and self.classes.positive is not None:
            return self.classes.outputs(shares)
        return self.classes.outputs(shares).with_columns(prediction=self.classes.labels.gather(winner))


def _rows_for(book: Book, classes: Classes) -> Book:
    """The book's rows for the classes of a training set, and the columns that still have both signs."""
    places = {label_text(label): i for i, label in enumerate(book.classes)}
    if absent := [field for field in classes.fields if field not in places]:
        raise InputError(f"the code book has no row for the class {listing(absent)}. It has {listing(places)}.")
    code = book.code[[places[field] for field in classes.fields]]
    useful = np.flatnonzero((code > 0).any(axis=0) & (code < 0).any(axis=0))
    return Book(classes.labels, [book.names[i] for i in useful], code[:, useful])


def _refuse_named_classes(learner: Any, book: Book) -> None:
    """Each classifier sees 1 and 0, so an option that spells out one of the user's labels would hit another class."""
    labels = book.classes.to_list()
    if labels == [0, 1] and (book.code[1] > 0).all():
        return
    for option, named in labels_named(Walk.of(learner)).items():
        if own := [label for label in named if label in labels]:
            raise InputError(
                f"{option} names the class {own[0]!r}, but each classifier of a code book sees only 1 and 0 for its two "
                "sides. Weigh the classes outside it: pe.models.Pipeline([pe.balance.Reweight({...})], learner)."
            )


def _two_sided(rows: pl.DataFrame, task: Task, signs: np.ndarray) -> pl.DataFrame:
    """The rows that have a sign, with 1 or 0 as their target."""
    return rows.with_columns(pl.Series(name_of(task.target), (signs > 0).astype(np.int64))).filter(signs != 0)


def _fit_code(
    learner: Any, frame: pl.DataFrame, task: Task, code: Design | Frame, distance: Distance, seed: int
) -> FittedCode:
    if task.kind == "regression":
        raise InputError("a code book needs classes, but the task is regression. Use the learner on its own.")
    task, computed = by_name(task)
    frame = frame.with_columns(computed)
    truth = task.truth(frame)
    classes = Classes.of(truth, task)
    if len(classes) == 1:
        return FittedCode([], classes, classes.labels.to_frame("class"), distance)
    given = codebook(classes.labels, design=code, seed=seed) if isinstance(code, str) else code  # type: ignore[arg-type]
    book, labels, models = _rows_for(Book.of(given), classes), classes.codes(truth), []
    if len(classes) == 2:  # options such as class weights are meant for the positive class, so it gets the +1
        book = replace(book, code=book.code * book.code[int(classes.positive != classes.labels[0])])
    _refuse_named_classes(learner, book)
    sides = replace(task, positive=1, threshold=0.5, classes=_SIDES.labels, metric=_for_two_sides(task.metric))
    held = None if task.stopping_rows is None else classes.known(task.stopping_rows, task.target)
    for column in book.code.T:
        if held is not None:
            sides = replace(sides, stopping_rows=_two_sided(held, task, column[classes.codes(task.truth(held))]))
        models.append(fit_model(learner, _two_sided(frame, task, column[labels]), sides))
    return FittedCode(models, classes, book.frame(), distance)


@dataclass(frozen=True)
class _Reduction(BaseLearner[FittedCode]):
    learner: Any

    def __post_init__(self) -> None:
        as_learner(self.learner)


@dataclass(frozen=True)
class OneVsOne(_Reduction):
    """Many classes from a binary learner, by a classifier for each pair of classes. The class with most votes wins.

    A tie goes to the larger summed confidence. The fitted model has the classifiers as `models`, and their code book as
    `book`.

    Arguments:
        learner: Any learner or estimator for two classes. It sees them as 1 and 0.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"cm": [1, 2, 3, 11, 12, 13, 21, 22, 23], "size": list("SSSMMMLLL")})
        >>> model = pe.multiclass.OneVsOne(pe.tree.DecisionTree()).fit(rows, "size")
        >>> len(model.models), model.predict(pl.DataFrame({"cm": [2, 12, 22]}))["prediction"].to_list()
        (3, ['S', 'M', 'L'])
    """

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedCode:
        return _fit_code(self.learner, frame, task, "ovo", "hamming", 0)


@dataclass(frozen=True)
class OneVsRest(_Reduction):
    """Many classes from a binary learner, by a classifier for each class against the others. The most confident wins.

    The fitted model has the classifiers as `models`, and their code book as `book`.

    Arguments:
        learner: Any learner or estimator for two classes. It sees them as 1 and 0.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"cm": [1, 2, 3, 11, 12, 13, 21, 22, 23], "size": list("SSSMMMLLL")})
        >>> model = pe.multiclass.OneVsRest(pe.tree.DecisionTree(criterion="gini")).fit(rows, "size")
        >>> len(model.models), model.predict(pl.DataFrame({"cm": [2, 12, 22]}))["prediction"].to_list()
        (3, ['S', 'M', 'L'])
    """

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedCode:
        return _fit_code(self.learner, frame, task, "ovr", "hamming", 0)


@dataclass(frozen=True)
class ECOC(_Reduction):
    """Many classes from a binary learner, by error-correcting output codes.

    Each column of a code book trains a classifier, and a row gets the class whose code word lies nearest to their
    outputs. The fitted model has the classifiers as `models`, and the code book as `book`.

    Arguments:
        learner: Any learner or estimator for two classes. It sees them as 1 and 0.
        code: A design of `codebook`, which is `"auto"`, `"exhaustive"`, `"dense"`, `"sparse"`, `"ovo"` or `"ovr"`, or a
            code book of your own.
        distance: `"hamming"` or `"euclidean"`, as in `decode`.
        seed: Fixes the search for a dense or sparse book.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"sound": ["mew", "woof", "yip", "moo"] * 3, "pet": ["cat", "dog", "fox", "cow"] * 3})
        >>> model = pe.multiclass.ECOC(pe.tree.DecisionTree(), code="exhaustive").fit(rows, "pet")
        >>> len(model.models), model.predict(pl.DataFrame({"sound": ["moo", "mew"]}))["prediction"].to_list()
        (7, ['cow', 'cat'])
    """

    _: KW_ONLY
    code: Design | Frame = "auto"
    distance: Distance = "hamming"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("distance", self.distance, ("hamming", "euclidean"))
        check_whole("seed", self.seed)
        if isinstance(self.code, str):
            check_choice("code", self.code, DESIGNS)
        else:
            Book.of(self.code)

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedCode:
        return _fit_code(self.learner, frame, task, self.code, self.distance, self.seed)
