"""A run's rows as the checks read them: features under inner names, the target as classes, the split as two keys."""

import math
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import polars.selectors as cs

from polareval._core.columns import as_list, dtypes_of, is_text, of_type
from polareval._core.random import Stream
from polareval._learning import Task
from polareval.split import Predefined, Scheme, TimeOrdered, leave_one_out

_SAMPLE = 10_000
_PER_CLASS = 100  # the least that a sample keeps of a class
_BANDS = 4  # a regression target's classes are its quarters


def features_of(frame: pl.DataFrame, task: Task) -> pl.DataFrame:
    """Each feature under the text of its place, since Polars reads some names as patterns."""
    features = frame[task.feature_names] if task.features else pl.DataFrame()
    features.columns = [str(place) for place in range(features.width)]
    return features


def _has_order(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean or is_text(dtype)


def _text_as_number(name: str) -> pl.Expr:
    """The numbers that a column spells, or else the places of its values in sorted order. Blank text is null."""
    text = pl.col(name).cast(pl.String).str.strip_chars().replace("", None)
    number = text.cast(pl.Float64, strict=False)
    return pl.when(number.null_count() == text.null_count()).then(number).otherwise(text.rank("dense"))


@dataclass(frozen=True, eq=False)
class RunRows:
    frame: pl.DataFrame
    task: Task
    scheme: Scheme

    @cached_property
    def features(self) -> pl.DataFrame:
        return features_of(self.frame, self.task)

    @cached_property
    def dtypes(self) -> dict[str, pl.DataType]:
        return dtypes_of(self.features, self.features.columns)

    def name(self, feature: str) -> str:
        return (self.task.features or ())[int(feature)]

    @cached_property
    def truth(self) -> pl.Series:
        return self.task.truth(self.frame).alias("truth")

    @property
    def grouped(self) -> bool:
        return self.scheme.group is not None

    @cached_property
    def roles(self) -> pl.DataFrame:
        """`row, truth, label, group, fold`. Two rows can meet across the split if both `group` and `fold` differ.

        A random split can part any two rows, so there each row is its own `fold`.
        """
        row = pl.int_range(len(self.frame), eager=True)
        group = self.frame.select(leave_one_out(group=as_list(self.scheme.group))).to_series() if self.grouped else row
        fold = row
        if isinstance(self.scheme, Predefined | TimeOrdered):
            fold = self.scheme.draw(self.frame, self.task, 0).to_series().cast(pl.Int64).fill_null(-(2**62))
        truth = self.truth
        if self.task.kind == "regression":
            truth = truth.cast(pl.Float64)
            label = ((truth.rank() - 0.5) * _BANDS / len(truth)).floor().rank("dense")
        else:
            classes = truth.unique()
            label = truth.replace_strict(classes, classes.cast(pl.String).rank("dense"))
        return pl.DataFrame({"row": row, "truth": truth, "label": label, "group": group, "fold": fold})

    @cached_property
    def sample(self) -> pl.DataFrame:
        """`roles` in random order, with each class's `size`. Large classes are thinned, so rare ones stay in view."""
        count = len(self.frame)
        # With this many, some hundreds of the rows that share an entity are still drawn together.
        wanted = max(_SAMPLE, 30 * math.isqrt(count))
        rows = self.roles[Stream.of(0, "checks").permutation(count)].with_columns(size=pl.len().over("label"))
        if count <= wanted:
            return rows
        quota = max(wanted // rows["label"].n_unique(), _PER_CLASS)
        kept = rows.filter(pl.int_range(pl.len()).over("label") < quota)
        # Shuffled again, since a common class fills its quota early, which would pass for agreement between neighbours.
        return kept[Stream.of(0, "checks", "thinned").permutation(len(kept))]

    @cached_property
    def classes(self) -> int:
        return self.sample["label"].n_unique()

    @cached_property
    def units(self) -> int:
        """How many independent observations the sample holds."""
        return self.sample["group"].n_unique()

    @cached_property
    def information(self) -> float:
        """Minus the log of the best chance that an unrelated column has of spelling out every label."""
        return self.units * float(self.sample["label"].unique_counts().entropy() or 0)

    @cached_property
    def numbers(self) -> pl.DataFrame:
        """The sample's features that have an order, as Float64, with null for NaN."""
        if not (usable := of_type(self.dtypes, _has_order)):
            return pl.DataFrame()
        texts = [_text_as_number(name) for name in of_type(self.dtypes, is_text)]
        drawn = self.features[usable][self.sample["row"]]
        return drawn.with_columns(*texts, cs.temporal().to_physical()).cast(pl.Float64)

    def labelled(self, feature: str) -> pl.DataFrame:
        """The sample with one feature's `value`."""
        return self.sample.with_columns(value=self.numbers.get_column(feature).fill_nan(None))
