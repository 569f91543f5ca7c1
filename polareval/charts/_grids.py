"""Charts of tables: confusion counts, missing values, drift, folds and code books."""

from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import Frame
from polareval._display import decimals_for
from polareval._drawing import (
    FAINT,
    INK,
    PALETTE,
    PAPER,
    WIDTH,
    RowAxis,
    Series,
    base,
    checked,
    columns_axis,
    layered,
    numbers_axis,
    shades,
    text,
    tip,
    titled,
)

_ROWS, _FOLDS = 150, 30  # drawn by `folds`
SHIFTS = {"under 0.1": "#B7C4D1", "0.1 to 0.25": PALETTE[1], "over 0.25": PALETTE[8]}  # the customary bands of PSI
_NUMBERED = 12  # classes, beyond which a count does not fit in its cell


def _count_format(counts: pl.Series) -> str:
    """Whole counts as they are, and weighted ones to four digits of the largest."""
    sizes = counts.cast(pl.Float64).fill_null(0).to_numpy()
    return ",.0f" if (sizes % 1 == 0).all() else f",.{decimals_for(sizes.max(), 4)}f"


def confusion_matrix(frame: Frame, *, by: Columns = None) -> Any:
    """Counts of truth against prediction, shaded by their share of the true class.

    Arguments:
        frame: What `curves.confusion_matrix` returned.
        by: The columns whose groups get a panel each. By default, those before the result's own.

    Returns:
        An Altair chart, faceted if there are several groups. Weighted counts are rounded to four digits of the
        largest. With more than 12 classes, the counts are in the tooltips only.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": ["cat", "cat", "dog"], "guess": ["cat", "dog", "dog"]})
        >>> chart = pe.charts.confusion_matrix(pe.curves.confusion_matrix(frame, "y", "guess"))
        >>> chart.data["share"].to_list()
        [0.5, 0.5, 0.0, 1.0]
    """
    series = Series.of(frame, by, ("truth", "prediction", "count"), "curves.confusion_matrix")
    count = pl.col("count")
    table = series.table.with_columns(text(pl.col("truth", "prediction")))
    table = table.with_columns(share=(count / count.sum().over("series", "truth")).fill_nan(0))
    classes, rows, form = table["truth"].n_unique(), RowAxis.of(table, "truth"), _count_format(table["count"])
    side = min(max(70 * classes, 180), 300 if classes <= _NUMBERED else 600)
    marks = alt.Chart().encode(
        x=columns_axis("prediction", table, "Prediction", min(rows.plot, side + 40)),
        y=rows.y("Truth"),
        tooltip=[
            *series.tips(),
            tip("truth", kind="N"),
            tip("prediction", kind="N"),
            tip("count", format=",.6~r" if form != ",.0f" else form),
            tip("share"),
        ],
    )
    # One colour, more or less opaque, stands out from a light page and from a dark one.
    shade = alt.FillOpacity("share:Q", scale=alt.Scale(domain=[0, 1], range=[0.06, 1]), legend=None)
    layers = [marks.mark_rect(fill=PALETTE[0], stroke=PAPER).encode(fillOpacity=shade)]
    if classes <= _NUMBERED:
        ink = alt.ColorValue(INK, condition={"test": "datum.share > 0.75", "value": "white"})
        # In a narrow container the counts shrink to fit their cells.
        letters = len(format(table["count"].max() or 0, form))
        size = alt.ExprRef(f"min(11, item.mark.group.width / {table['prediction'].n_unique() * letters * 0.7:.1f})")
        layers.append(marks.mark_text(fontSize=size).encode(text=alt.Text("count:Q", format=form), color=ink))
    height = max(side, classes * (rows.step - 10))
    return series.panels(layered(base(table), *layers, width=side + 40, height=height))


def missing(frame: Frame) -> alt.LayerChart:
    """The share of missing values per column, highest first.

    Arguments:
        frame: What `impute.summary` returns.

    Returns:
        An Altair chart, with a bar per column.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"age": [30, None, 50, 60], "dose": [None, None, 1, 2]})
        >>> pe.charts.missing(pe.impute.summary(frame)).data.select("column", "share").rows()
        [('dose', 0.5), ('age', 0.25)]
    """
    table = checked(frame, ("column", "missing", "share"), "impute.summary").select("column", "missing", "share")
    table = table.sort("share", descending=True, maintain_order=True)
    rows = RowAxis.of(table, "column")
    bars = (
        alt.Chart()
        .mark_bar(color=PALETTE[0])
        .encode(
            x=alt.X("share:Q", title="Share missing", axis=numbers_axis(table["share"], format="~%")),
            y=rows.y("Column"),
            tooltip=[tip("column", kind="N"), tip("missing", format=","), tip("share", format=".1%")],
        )
    )
    return layered(base(table), bars, height=alt.Step(rows.step))


def shift_of(psi: pl.Expr) -> pl.Expr:
    small, moderate, large = map(pl.lit, SHIFTS)
    return pl.when(psi < 0.1).then(small).when(psi <= 0.25).then(moderate).when(psi > 0.25).then(large)


def drift(frame: Frame) -> alt.LayerChart:
    """Each column's population stability index, highest first, shaded by the customary limits of 0.1 and 0.25.

    Arguments:
        frame: What `compare.drift` returned. Columns before its own are groups, and become part of a bar's name.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> shifts = pl.DataFrame({"column": ["age"], "psi": [0.3], "ks": [0.2], "p_value": [0.001]})
        >>> pe.charts.drift(shifts).data["shift"].to_list()
        ['over 0.25']
    """
    series = Series.of(frame, None, ("column", "psi", "ks", "p_value"), "compare.drift")
    table = series.table.sort("psi", descending=True, nulls_last=True, maintain_order=True).with_columns(
        name=pl.concat_str("series", "column", separator=": ") if series.fields else "column",
        shift=shift_of(pl.col("psi")),
    )
    rows = RowAxis.of(table, "name")
    bars = (
        alt.Chart()
        .mark_bar()
        .encode(
            x=alt.X(
                "psi:Q", title=titled("Population stability index (PSI)", rows.plot), axis=numbers_axis(table["psi"])
            ),
            y=rows.y("Column"),
            color=shades("shift", "PSI", SHIFTS, table["shift"], rows.plot),
            tooltip=[tip("name", "column", "N"), *map(tip, ("psi", "ks", "p_value"))],
        )
    )
    return layered(base(table), bars, height=alt.Step(rows.step))


def folds(frame: Frame) -> alt.LayerChart:
    """What each fold does with each row: trains on it, tests on it or leaves it unused.

    Arguments:
        frame: What a scheme's `assign` returns.

    Returns:
        An Altair chart of the first 30 folds. Of more than 150 rows it draws an even sample.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [0, 1] * 6})
        >>> chart = pe.charts.folds(pe.split.KFold(3).assign(frame, "y"))
        >>> chart.data.filter(role="test").height
        12
    """
    table = checked(frame, ("repeat", "fold", "row", "train", "test"), "a scheme's assign")
    repeat, fold, row = pl.col("repeat"), pl.col("fold"), pl.col("row")
    stride = max(1, -(-table["row"].n_unique() // _ROWS))
    roles = {"train": "#B7C4D1", "train, repeated": "#5B7289", "test": PALETTE[4], "unused": FAINT}
    role = pl.when("test").then(2).when(pl.col("train") > 1).then(1).when(pl.col("train") == 1).then(0).otherwise(3)
    repeats, many = table["repeat"].n_unique() > 1, table["fold"].n_unique() > 1
    name = pl.format("{} / {}", repeat, fold) if repeats and many else text(repeat if repeats else fold)
    table = table.filter(row % stride == 0).filter(pl.struct(repeat, fold).rank("dense") <= _FOLDS)
    table = table.select("row", end=row + stride, split=name, role=role.replace_strict(dict(enumerate(roles))))
    rows = RowAxis.of(table, "split")
    cells = (
        alt.Chart()
        .mark_rect()
        .encode(
            x=alt.X(
                "row:Q",
                title="Row",
                scale=alt.Scale(nice=False),
                axis=numbers_axis(table["end"], grid=False, tickMinStep=1),
            ),
            x2=alt.X2("end:Q"),
            y=rows.y("Repeat / fold" if repeats and many else "Repeat" if repeats else "Fold").scale(
                domain=list(rows.lines), paddingInner=0.15
            ),
            color=shades("role", None, roles, table["role"], rows.plot),
            tooltip=[tip("split", kind="N"), tip("row", format="d"), tip("role", kind="N")],
        )
    )
    return layered(base(table), cells, height=alt.Step(18))


def codebook(frame: Frame) -> alt.LayerChart:
    """Each class's code word: which side it takes in each binary classifier.

    Arguments:
        frame: What `multiclass.codebook` returns.

    Returns:
        An Altair chart, with a row per class and a column per classifier.

    Examples:
        >>> import polareval as pe
        >>> chart = pe.charts.codebook(pe.multiclass.codebook(["a", "b", "c"], design="ovr"))
        >>> chart.data.filter(sign="+1")["label"].to_list()
        ['a', 'b', 'c']
    """
    book = checked(frame, ("class",), "multiclass.codebook")
    signs = {1: "+1", -1: "\N{MINUS SIGN}1", 0: "0 (left out)"}
    table = pl.concat(
        pl.DataFrame(
            {
                "label": book["class"].cast(pl.String),
                "classifier": column.name,
                "sign": column.cast(pl.Int8).replace_strict(signs),
            }
        )
        for column in book.drop("class")
    )
    rows, width = RowAxis.of(table, "label"), min(28 * (book.width - 1), 2 * WIDTH)
    colours = dict(zip(signs.values(), (PALETTE[0], PALETTE[1], FAINT), strict=True))
    cells = (
        alt.Chart()
        .mark_rect(stroke=PAPER)
        .encode(
            x=columns_axis("classifier", table, "Classifier", min(rows.plot, width)),
            y=rows.y("Class"),
            color=shades("sign", None, colours, table["sign"], rows.plot),
            tooltip=[tip("label", "class", "N"), tip("classifier", kind="N"), tip("sign", kind="N")],
        )
    )
    return layered(base(table), cells, width=width, height=alt.Step(rows.step))
