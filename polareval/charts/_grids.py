"""Charts of tables: confusion counts, missing values, drift, folds and code books."""

from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import Frame
from polareval.charts._data import PALETTE, ROW, WIDTH, Series, base, checked, layered, rows_axis, text, tip

_ROWS, _FOLDS = 150, 30  # drawn by `folds`
_SHIFTS = {"under 0.1": "#B7C4D1", "0.1 to 0.25": PALETTE[1], "over 0.25": "#882255"}  # the customary bands of PSI
_NUMBERED = 12  # classes, beyond which a count does not fit in its cell


def _fill(field: str, title: str | None, colours: dict[str, str]) -> Any:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", title=title, scale=scale, legend=alt.Legend(orient="bottom"))


def confusion_matrix(frame: Frame, *, by: Columns = None) -> Any:
    """Counts of truth against prediction, shaded by their share of the true class; a panel per group."""
    series = Series.of(frame, by, ("truth", "prediction", "count"), "curves.confusion_matrix")
    count = pl.col("count")
    table = series.table.with_columns(text(pl.col("truth", "prediction")))
    table = table.with_columns(share=(count / count.sum().over("series", "truth")).fill_nan(0))
    classes = table["truth"].n_unique()
    marks = alt.Chart().encode(
        x=rows_axis("prediction", table, "Prediction", alt.X, labelAngle=0 if classes <= 4 else -45),
        y=rows_axis("truth", table, "Truth"),
        tooltip=[
            *series.tips(),
            tip("truth", kind="N"),
            tip("prediction", kind="N"),
            tip("count", format=",.8~r"),
            tip("share"),
        ],
    )
    shade = alt.Color(
        "share:Q", scale=alt.Scale(domain=[0, 1], range=["#F4F7FA", "#14456B"], interpolate="rgb"), legend=None
    )
    layers = [marks.mark_rect(stroke="white").encode(color=shade)]
    if classes <= _NUMBERED:
        ink = alt.ColorValue("black", condition={"test": "datum.share > 0.5", "value": "white"})
        layers.append(marks.mark_text().encode(text=alt.Text("count:Q", format=",.8~r"), color=ink))
    side = min(max(70 * classes, 180), 300 if classes <= _NUMBERED else 600)
    return series.panels(layered(base(table), *layers, width=side + 40, height=side))


def missing(frame: Frame) -> alt.LayerChart:
    """The share of missing values per column, highest first."""
    table = checked(frame, ("column", "missing", "share"), "impute.summary").select("column", "missing", "share")
    table = table.sort("share", descending=True, maintain_order=True)
    bars = (
        alt.Chart()
        .mark_bar(color=PALETTE[0])
        .encode(
            x=alt.X("share:Q", title="Share missing", axis=alt.Axis(format="~%", tickCount=5)),
            y=rows_axis("column", table, "Column"),
            tooltip=[tip("column", kind="N"), tip("missing", format=","), tip("share", format=".1%")],
        )
    )
    return layered(base(table), bars, height=ROW)


def drift(frame: Frame) -> alt.LayerChart:
    """Each column's population stability index, highest first, shaded by the customary limits of 0.1 and 0.25.

    Arguments:
        frame: What `compare.drift` returned. Columns before its own are groups, and become part of a bar's name.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> shifts = pl.DataFrame({"column": ["age"], "psi": [0.3], "ks": [0.2], "p_value": [0.001]})
        >>> chart = pe.charts.drift(shifts)
    """
    series = Series.of(frame, None, ("column", "psi", "ks", "p_value"), "compare.drift")
    psi, (small, moderate, large) = pl.col("psi"), map(pl.lit, _SHIFTS)
    table = series.table.sort(psi, descending=True, nulls_last=True, maintain_order=True).with_columns(
        name=pl.concat_str("series", "column", separator=": ") if series.fields else "column",
        shift=pl.when(psi < 0.1).then(small).when(psi <= 0.25).then(moderate).when(psi > 0.25).then(large),
    )
    bars = (
        alt.Chart()
        .mark_bar()
        .encode(
            x=alt.X("psi:Q", title="Population stability index (PSI)", axis=alt.Axis(tickCount=5)),
            y=rows_axis("name", table, "Column"),
            color=_fill("shift", "PSI", _SHIFTS),
            tooltip=[tip("name", "column", "N"), *map(tip, ("psi", "ks", "p_value"))],
        )
    )
    return layered(base(table), bars, height=ROW)


def folds(frame: Frame) -> alt.LayerChart:
    """What each fold does with each row. Of many rows an even sample is drawn, and of many folds the first."""
    table = checked(frame, ("repeat", "fold", "row", "train", "test"), "a scheme's assign")
    repeat, fold, row = pl.col("repeat"), pl.col("fold"), pl.col("row")
    stride = max(1, -(-table["row"].n_unique() // _ROWS))
    roles = {"train": "#B7C4D1", "train, repeated": "#5B7289", "test": PALETTE[4], "unused": "#F4F4F4"}
    role = pl.when("test").then(2).when(pl.col("train") > 1).then(1).when(pl.col("train") == 1).then(0).otherwise(3)
    repeats, many = table["repeat"].n_unique() > 1, table["fold"].n_unique() > 1
    name = pl.format("{} / {}", repeat, fold) if repeats and many else text(repeat if repeats else fold)
    table = table.filter(row % stride == 0).filter(pl.struct(repeat, fold).rank("dense") <= _FOLDS)
    table = table.select("row", end=row + stride, split=name, role=role.replace_strict(dict(enumerate(roles))))
    cells = (
        alt.Chart()
        .mark_rect()
        .encode(
            x=alt.X("row:Q", title="Row", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False, tickCount=6)),
            x2=alt.X2("end:Q"),
            y=rows_axis("split", table, "Repeat / fold" if repeats and many else "Repeat" if repeats else "Fold").scale(
                domain=table["split"].unique(maintain_order=True).to_list(), paddingInner=0.15
            ),
            color=_fill("role", None, {name: shade for name, shade in roles.items() if name in table["role"]}),
            tooltip=[tip("split", kind="N"), tip("row", format="d"), tip("role", kind="N")],
        )
    )
    return layered(base(table), cells, height=alt.Step(18))


def codebook(frame: Frame) -> alt.LayerChart:
    """Each class's code word."""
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
    cells = (
        alt.Chart()
        .mark_rect(stroke="white")
        .encode(
            x=rows_axis("classifier", table, "Classifier", alt.X, labelAngle=0, labelOverlap=True, labelSeparation=6),
            y=rows_axis("label", table, "Class"),
            color=_fill("sign", None, dict(zip(signs.values(), (PALETTE[0], PALETTE[1], "#EEEEEE"), strict=True))),
            tooltip=[tip("label", "class", "N"), tip("classifier", kind="N"), tip("sign", kind="N")],
        )
    )
    return layered(base(table), cells, width=min(28 * (book.width - 1), 2 * WIDTH), height=ROW)
