"""Columns of text as the numbers, dates, Booleans and labels that they spell. What is ambiguous is refused.

A column's type is settled on all its cells, by counts and by one example of each way in which they are written. So the
same code serves rows that are held and rows that stream.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._core.columns import col
from polareval._core.labels import label_key
from polareval._core.warn import warn
from polareval._files._request import Mark, Request
from polareval.errors import InputError

_MISSING = ["na", "n/a", "n.a.", "#n/a", "<na>", "?", "nan", "null", "none", "-", "\N{EN DASH}", "\N{EM DASH}", "."]
_FEW = 10  # values such as '36 months' and '60 months' work as categories
_SURELY_MISSING = _MISSING[:7]
_NUMBER_LIKE = r"(?i)^[-+(<>~]?[$€£¥]? ?-?([.,]?\d[\d.,' ]*(e[-+]?\d+)?|inf|infinity) ?[$€£¥%)-]?$"
_DATE_LIKE = r"^(\d{1,4}([-/.]\d{1,2}[-/.]|[- ][A-Za-z]{3,9}\.?[- ])|[A-Za-z]{3,9}\.? \d{1,2},? )\d{1,4}([ T]\d.*)?$"
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
_DAYS += ["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]
_DAYS += [day.replace("%Y", "%y") for day in _DAYS[3:]]
_TIMES = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z"]


def _as_text(name: str) -> str:
    return f"If the column is meant as categories, say so: text = [{name!r}] in a spec, or --text."


def _cleaned(cells: pl.Expr) -> pl.Expr:
    """Null for the words that mean missing, and plain signs and spaces."""
    plain = cells.str.replace_many(["\N{MINUS SIGN}", "\xa0", "\u202f", "\u2019"], ["-", " ", " ", "'"])
    return pl.when(~cells.str.to_lowercase().is_in(_MISSING)).then(plain)


def _with_mark(cells: pl.Expr, mark: Mark) -> pl.Expr:
    """Float64 with `mark` as the decimal mark, and null where that does not fit."""
    group = r"[,' ]" if mark == "." else r"[.' ]"
    bare = cells.str.replace(r"^([-+]?)[$€£¥] ?", "${1}").str.replace(r" ?[$€£¥%]$", "")
    grouped = bare.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{mark}]\d*)?$")
    plain = pl.when(grouped).then(bare.str.replace_all(group, "")).otherwise(bare)
    plain = plain.str.replace_many([",", "."], [".", "!"]) if mark == "," else plain
    return (plain + pl.when(cells.str.ends_with("%")).then(pl.lit("e-2")).otherwise(pl.lit(""))).cast(
        pl.Float64, strict=False
    )


def are_dates(cells: pl.Series) -> bool:
    return cells.count() > 0 and cells.alias("cell").str.contains(_DATE_LIKE).all()


def _dates(distinct: pl.Series, name: str) -> pl.Series | None:
    if distinct.str.contains(_DATE_LIKE).sum() * 2 <= len(distinct):
        return None
    spelling = distinct.str.replace(r"(\d)T(\d)", "${1} ${2}")
    timed, readings = spelling.str.contains(":").any(), []
    for day in _DAYS:
        if day.endswith("%y") == spelling.str.contains(r"(^|[^.:\d])\d{4}\b|^\S*\d{4}").any():
            continue  # %Y would read a two-digit year as the first century
        tries = [spelling.str.to_datetime(day + time, time_unit="us", strict=False) for time in _TIMES if timed]
        tries.append(spelling.str.to_date(day, strict=False))
        if timed:
            tries = [each.cast(pl.Datetime("us")) for each in tries]
        reading = pl.select(pl.coalesce(tries)).to_series()
        if not reading.has_nulls():
            readings.append(reading)
    if not readings or not all(reading.equals(readings[0]) for reading in readings):
        cause = "could have the day or the month first" if readings else "are not all valid and spelt one way"
        raise InputError(
            f"the dates in column {name!r}, such as {distinct[0]!r}, {cause}. Write them as 2024-01-31. {_as_text(name)}"
        )
    return readings[0]


def _one_spelling(counts: pl.DataFrame, name: str, is_target: bool, like: pl.Series) -> pl.Expr:
    """Labels that differ only in letter case or spaces, in the spelling of `like` or else their commonest."""
    spellings = pl.concat([like.alias("cell"), counts.sort("len", "cell", descending=[True, False])["cell"]])
    table = pl.DataFrame({"label": spellings, "key": label_key(spellings)})
    if marks := table.filter(pl.col("key").is_in(_SURELY_MISSING))["label"].to_list():
        if is_target:
            raise InputError(
                f"column {name!r} holds {marks[0]!r}, which looks like a missing label. Remove those rows. {_as_text(name)}"
            )
        warn(f"column {name!r} holds {marks[0]!r}, which is kept as a category. Empty those cells if they are missing.")
    chosen = pl.col("label").first().over("key").str.normalize("NFC")
    changed = (
        table.with_columns(chosen=chosen)
        .filter(pl.col("label") != pl.col("chosen"))
        .unique("label", maintain_order=True)
    )
    if len(changed):
        warn(
            f"in column {name!r}, {changed['label'][0]!r} is read as {changed['chosen'][0]!r}: "
            "labels that differ only in letter case or spaces are one. To keep them apart, list the column under text."
        )
    return col(name).replace(changed["label"], changed["chosen"]) if len(changed) else col(name)


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns of text. A `separator` of None says that the file stores numbers as such, so that a point is a decimal mark."""

    rows: pl.LazyFrame
    request: Request
    separator: str | None

    @cached_property
    def _mark(self) -> Mark | None:
        """The mark that the plainly fractional cells use, if they agree. Without any, a comma file uses the point."""
        if self.request.decimal is not None:
            return self.request.decimal
        cells = pl.concat(self.rows.head(10_000).collect().get_columns()).alias("cell")
        fraction = r"^[-+]?(0[{0}]\d+|\d+[{0}](\d\d?|\d{{4,}}))$"
        point, comma = (cells.str.contains(fraction.format(mark)).any() for mark in ".,")
        if comma:
            return None if point and self.separator else ","
        return "." if point or self.separator != ";" else None

    def _counts(self, name: str, key: pl.Expr) -> pl.DataFrame:
        """For each value of `key`, one `cell` and the number `len` of such cells."""
        rows = self.rows.select(cell=col(name)).drop_nulls().group_by(key.alias("key")).agg(pl.min("cell"), pl.len())
        return rows.drop("key").sort("cell").collect(engine="streaming")

    def _read(self, cells: pl.Expr, mark: Mark) -> pl.Expr:
        plain = cells.cast(pl.Float64, strict=False)
        return pl.coalesce(plain, _with_mark(cells, mark)) if self.separator is None else _with_mark(cells, mark)

    def _numbers(self, name: str) -> pl.Expr | None:
        """None if the column is not one of numbers."""
        cell, column = pl.col("cell"), _cleaned(col(name))
        shape = pl.struct(cell.str.replace_all(r"\d", "9"), zero=cell.str.contains(r"^\D*0"))
        examples = self._counts(name, shape).with_columns(_cleaned(cell)).drop_nulls()
        cells, forced = examples["cell"], self.request.decimal
        if cells.is_empty():
            return column.cast(pl.Float64)
        if cells.str.contains(r"^[-+]?\d+$").all():  # ids too long for Int64 stay text, since Float64 would merge them
            return None if (cells.str.len_bytes() > 18).any() else column.cast(pl.Int64)
        marks: list[Mark] = [forced] if forced else [",", "."] if self._mark == "," else [".", ","]
        readings = {mark: examples.select(self._read(cell, mark)).to_series() for mark in marks}
        fitting = [mark for mark in marks if not readings[mark].has_nulls()]
        if len(fitting) == 2 and self._mark is None and (differs := readings["."] != readings[","]).any():
            raise InputError(
                f"in column {name!r}, {cells.filter(differs)[0]!r} could have a decimal mark or a thousands mark. "
                "Name the decimal mark: decimal in a spec, or --decimal."
            )
        if fitting:
            fractional = cells.str.contains(f"(?i)[{fitting[0]}%en]").any() or (readings[fitting[0]] % 1 != 0).any()
            values = self._read(column, fitting[0]).fill_nan(None)
            stored = self.separator is None and cells.str.contains(".", literal=True).any()
            return values if fractional or stored or (cells.str.len_bytes() > 15).any() else values.cast(pl.Int64)
        units = cells.str.extract(r"^[-+]?\d[\d.,]* ?([^\d\s]{1,8})$")
        if not units.has_nulls() and units.n_unique() == 1 and len(self._counts(name, cell)) > _FEW:
            raise InputError(
                f"column {name!r} holds numbers with a unit, such as {cells[0]!r}. Move the unit to the header. {_as_text(name)}"
            )
        mostly_numbers = examples.select(
            pl.col("len").filter(cell.str.contains(_NUMBER_LIKE)).sum() > pl.sum("len") / 2
        ).item()
        if mostly_numbers and not cells.str.contains(_DATE_LIKE).any():
            best = min(marks, key=lambda mark: examples["len"].filter(readings[mark].is_null()).sum())
            odd = (
                self.rows.select(cell=column)
                .with_row_index(offset=1)
                .filter(cell.is_not_null(), self._read(cell, best).is_null())
            )
            row, text = odd.head(1).collect().row(0)
            raise InputError(
                f"column {name!r} holds numbers, but also {text!r} in data row {row:,}. "
                f"Correct that cell, or empty it if the value is missing. {_as_text(name)}"
            )
        return None

    def _merges(self, name: str, numbers: pl.Expr) -> bool:
        """Whether two labels, such as 01 and 1 or 401.1 and 401.10, would be one number. Among whole numbers 1.0 is 1."""
        distinct = self.rows.select(col(name).unique()).collect(engine="streaming")
        both = distinct.select(text=col(name), number=numbers).drop_nulls()
        whole = (both["number"] % 1 == 0).all()
        texts = both["text"].str.replace(r"[.,]0+$", "") if whole else both["text"]
        return texts.n_unique() > both["number"].n_unique()

    def _words(self, name: str, like: pl.Series) -> pl.Expr:
        """Booleans, dates, or labels."""
        counts = self._counts(name, pl.col("cell"))
        known = counts.select("cell", clean=_cleaned(pl.col("cell"))).drop_nulls()
        if known["clean"].str.contains("(?i)^(true|false)$").all():
            return _cleaned(col(name)).str.to_lowercase() == "true"
        if (dates := _dates(known["clean"], name)) is not None:
            return col(name).replace_strict(known["cell"], dates, default=None)
        return _one_spelling(counts, name, name == self.request.target, like)

    def typed(self, names: Sequence[str]) -> dict[str, pl.Expr]:
        """Each of these columns in the type that all its cells spell."""
        request, typed, labels = self.request, dict[str, pl.Expr](), pl.Series(dtype=pl.String)
        cells = self.rows.select(col(name).alias(str(i)) for i, name in enumerate(names))
        # The first rows rule out most columns as whole numbers, which spares a second cast of all their cells.
        first = cells.head(100).select(pl.all().cast(pl.Int64, strict=False).count() == pl.all().count()).collect()
        maybe_whole = pl.selectors.by_name([own.name for own in first if own.item()])
        counts = cells.select(
            pl.all().count().name.suffix(" filled"),
            (pl.all().cast(pl.Float64, strict=False).abs() < 2**53).sum().name.suffix(" floats"),
            maybe_whole.cast(pl.Int64, strict=False).count().name.suffix(" whole"),
            (maybe_whole.str.starts_with("0") & (maybe_whole.str.len_bytes() > 1)).any().name.suffix(" padded"),
        )
        found = counts.collect(engine="streaming").row(0, named=True)
        for i, name in sorted(enumerate(names), key=lambda each: each[1] != request.target):
            filled, whole = found[f"{i} filled"], found.get(f"{i} whole") == found[f"{i} filled"] > 0
            numbers: pl.Expr | None = col(name).cast(pl.Int64 if whole else pl.Float64)
            try:
                if not whole and (found[f"{i} floats"] < filled or (self._mark != "." and self.separator)):
                    numbers = self._numbers(name)
                is_label = name in request.labels or (whole and found[f"{i} padded"] and name not in request.roles)
                if numbers is not None and is_label and self._merges(name, numbers):
                    numbers = None
                elif name in request.predicted and len(labels):
                    own = self.rows.select(col(name).is_in(labels.implode()).mean()).collect(engine="streaming").item()
                    numbers = None if (own or 0) > 0.5 else numbers
                like = labels if name in request.predicted else labels.clear()
                typed[name] = self._words(name, like) if numbers is None else numbers
            except InputError:
                if request.everything or name in request.wanted:
                    raise
                typed[name] = col(name)  # it only happens to start with a prefix
            if name == request.target and (truth := self.rows.select(typed[name])).collect_schema().dtypes() == [
                pl.String
            ]:
                labels = truth.unique().drop_nulls().collect(engine="streaming").to_series().alias("label")
        return {name: values.alias(name) for name, values in typed.items()}
