"""Reading a backtest in the layout of statsforecast and mlforecast, and the scales that its history gives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns, as_list, col, name_of, sources, values_of
from polareval._core.frames import Frame, check_names, free_names, require, to_eager, typed
from polareval._core.options import check_whole, quoted
from polareval._core.times import dated
from polareval._kinds._forecasts import SCALES, Forecasts
from polareval._kinds._item_table import present
from polareval._kinds._problem import PREDICTION_COLUMNS, Metrics, Reading, listed
from polareval.errors import InputError

_BOUND = re.compile(r"(.+)-(lo|hi)-(\d+(?:\.\d+)?)")
_NO_MODELS = ("step", "index", "level_0")
_ENOUGH_CUTOFFS = 10  # of the median series, for the times to be the units
_SHOWN = 60  # times of each history that are kept for pictures, or three seasons
_SERIES, _TIME, _CUTOFF = pl.col("series"), pl.col("time"), pl.col("cutoff")


def _times(frame: pl.DataFrame, role: str, column: Column) -> pl.Series:
    """Numbers stay as they are. Dates become one type, so that the columns can be compared."""
    values = present(frame, role, column).alias(name_of(column))
    if values.dtype.is_numeric():
        return values.cast(pl.Int64 if values.dtype.is_integer() else pl.Float64)
    return (
        values.to_frame("time").select(dated(_TIME, values.head(1), f"{role} column {name_of(column)!r}")).to_series()
    )


def _alike(times: pl.Series, like: pl.Series, role: str) -> pl.Series:
    if times.dtype.is_numeric() != like.dtype.is_numeric() or (getattr(times.dtype, "time_zone", None) is None) != (
        getattr(like.dtype, "time_zone", None) is None
    ):
        raise InputError(f"{role} is {times.dtype}, but the backtest's times are {like.dtype}. Give them one type.")
    return times.cast(like.dtype)


def _numbers(frame: pl.DataFrame, role: str, column: Column, fix: str) -> pl.Series:
    values = present(frame, role, typed(frame, role, column).float().alias(name_of(column)), fix)
    if values.is_infinite().any():
        raise InputError(f"{role} column {name_of(column)!r} holds an infinite value. Remove or replace those rows.")
    return values


def _where(row: Mapping[str, Any], names: pl.Series | None) -> str:
    return str(row["time"]) if names is None else f"series {quoted(names[row['series']])} at {row['time']}"


def _calendars(dtype: pl.DataType) -> list[pl.Expr]:
    """How far each `time` lies after the one `before`: plainly, and in months, on the local clock and in working days."""
    before = pl.col("before")
    plain = _TIME.to_physical() - before.to_physical()
    if not dtype.is_temporal():
        return [plain.round_sig_figs(6) if dtype.is_float() else plain]
    months = [own.dt.year() * 12 + own.dt.month() for own in (_TIME, before)]
    local = [own.cast(pl.Datetime) if dtype == pl.Date else own.dt.replace_time_zone(None) for own in (_TIME, before)]
    working = pl.when((_TIME.dt.weekday() < 6).all()).then(pl.business_day_count(before.dt.date(), _TIME.dt.date()))
    return [plain, months[0] - months[1], (local[0] - local[1]).to_physical(), working]


def _steps(rows: pl.DataFrame, windows: pl.DataFrame) -> pl.Series:
    """How many times ahead each forecast is, on the coarsest calendar that holds all the times and cutoffs.

    Where none fits, as for trading hours, a forecast's `place` among those from its cutoff serves.
    """
    ahead = rows.select("time", before="cutoff").unique()
    apart = windows.select(time="cutoff", before=_CUTOFF.shift()).filter(windows["series"] == windows["series"].shift())
    spans, fitting = pl.concat([ahead, apart]).unique(), []
    for size in [] if ahead["time"].dtype.is_float() else _calendars(ahead["time"].dtype):
        table = spans.with_columns(size=size.cast(pl.Int64))
        if (table["size"].fill_null(0) > 0).all() and table.n_unique(["before", "size"]) == len(table):
            table = table.with_columns(step=pl.col("size") // np.gcd.reduce(table["size"].to_numpy()))
            fitting.append(table.join(ahead, ["time", "before"], "semi").select("time", "step", cutoff="before"))
    best = min(fitting, key=lambda table: table["step"].to_numpy().max(), default=None)
    if best is None or best["step"].n_unique() > 2 * rows["place"].n_unique():
        return rows["place"]
    return rows.select("time", "cutoff").join(best, ["time", "cutoff"], "left", maintain_order="left")["step"]


def _check_even(steps: pl.DataFrame, names: pl.Series | None) -> None:
    """`steps` has each `time` of a history with the one `before`. They must be one step apart on some calendar."""
    calendars = _calendars(steps["time"].dtype)
    if any(steps.select((size.min() == size.max()) & (size.min() > 0)).item() for size in calendars):
        return
    gap = steps.filter(calendars[0] == calendars[0].max()).row(0, named=True)
    raise InputError(
        f"the history has a gap before {_where(gap, names)}, which would shift the season. Add the missing times, with 0 or null as "
        "the value, or pass season=1."
    )


def _in_order(history: pl.DataFrame, names: pl.Series | None, season: int) -> pl.DataFrame:
    """By series and time, and checked."""
    same = _SERIES == _SERIES.shift()
    runs, rising = history.select(runs=(~same).sum() + 1, rising=(~same | (_TIME > _TIME.shift())).all()).row(0)
    if not rising or runs > (1 if names is None else len(names)):
        history = history.sort("series", "time")
        if len(again := history.filter(same & (_TIME == _TIME.shift()))):
            raise InputError(
                f"the history has several rows for {_where(again.row(0, named=True), names)}. Keep one, or name the series in series=."
            )
    size = (_TIME.to_physical().diff()).filter(same)
    if season > 1 and history.select(size.min() != size.max()).item():
        _check_even(
            history.select("series", "time", before=_TIME.shift()).filter(same).unique(["time", "before"]), names
        )
    return history


def _scales(history: pl.DataFrame, windows: pl.DataFrame, names: pl.Series | None, season: int) -> pl.DataFrame:
    """The `windows` with their `SCALES`: null where the history up to the cutoff is flat, or no longer than the season."""
    seasonal = pl.when(_SERIES == _SERIES.shift(season)).then(pl.col("truth").diff(season))
    # Each row counts toward the first cutoff that has seen it, and through the running sums toward all later ones.
    rows = history.lazy().select("series", "time", change=seasonal)
    rows = rows.join_asof(
        windows.lazy(), left_on="time", right_on="cutoff", by="series", strategy="forward", check_sortedness=False
    )
    change = pl.col("change")
    sums = rows.group_by("window").agg(
        scale=change.abs().sum(), squared_scale=(change**2).sum(), changes=change.count(), seen=pl.len()
    )
    table = windows.join(sums.collect(), "window", "left", maintain_order="left").fill_null(0)
    table = table.with_columns(pl.col(*SCALES.values(), "changes", "seen").cum_sum().over("series"))
    if len(unseen := table.filter(seen=0)):
        raise InputError(
            f"the history has no row for {_where(unseen.rename({'cutoff': 'time'}).row(0, named=True), names)} or before, which is a cutoff. "
            "Pass the history of every series, with its name spelt as in the backtest."
        )
    return table.select(pl.when(pl.col("scale") > 0).then(pl.col(*SCALES.values()) / pl.col("changes")))


def _check_same_truth(history: pl.DataFrame, rows: pl.DataFrame, names: pl.Series | None) -> None:
    """A history in other units would scale the errors wrongly. The first few series show that, and revisions pass."""
    both = rows.filter(_SERIES < 10).join(history.filter(_SERIES < 10), ["series", "time"], suffix="_past")
    own, past = pl.col("truth"), pl.col("truth_past")
    if 2 * len(odd := both.filter((own - past).abs() > 0.2 * own.abs())) > len(both):
        row = odd.sort("series", "time").row(0, named=True)
        raise InputError(
            f"the history has {row['truth_past']:g} for {_where(row, names)}, where the backtest has {row['truth']:g}, and most "
            "other times that both hold differ too. Give them the same unit."
        )


def _history(
    frame: pl.DataFrame, roles: Mapping[str, Column], names: pl.Series | None, like: pl.Series
) -> pl.DataFrame:
    """`series, time, truth` for the backtest's series, which are numbered by their places among `names`."""
    require(frame.columns, **{f"the history's {role}": column for role, column in roles.items()})
    truth = values_of(frame, typed(frame, "truth", roles["truth"]).float().fill_nan(None))
    if truth.is_infinite().any():
        raise InputError("the history holds an infinite value. Replace it with null.")
    codes = pl.zeros(len(frame), pl.Int32, eager=True)
    if names is not None:
        ids = values_of(frame, roles["series"])
        starts = ids.ne_missing(ids.shift())  # a history mostly comes series by series, so few names need a look
        known = (
            ids.filter(starts)
            .cast(pl.String)
            .replace_strict(names.cast(pl.String), range(len(names)), default=None, return_dtype=pl.Int32)
        )
        codes = known.gather(starts.cum_sum() - 1)
    times = _alike(_times(frame, "time", roles["time"]), like, "the history's time")
    table = pl.DataFrame({"series": codes, "time": times, "truth": truth})
    return table.drop_nulls("series") if codes.has_nulls() else table


def _outputs(frame: pl.DataFrame, models: Mapping[str, str]) -> tuple[dict[str, dict[str, pl.Series]], list[str]]:
    """Each model's `prediction` and bounds, and the levels that any has."""
    fix = "Every model must forecast the same rows: forecast those too"
    outputs = {name: {"prediction": _numbers(frame, "model", column, fix)} for name, column in models.items()}
    bounds, levels = [found for name in frame.columns if (found := _BOUND.fullmatch(name))], set()
    for name, column in models.items():
        for level in {found[3] for found in bounds if found[1] == column}:
            ends = [f"{column}-{side}-{level}" for side in ("lo", "hi")]
            require(frame.columns, bound=ends)
            lower, upper = (_numbers(frame, "bound", end, fix) for end in ends)
            if (lower > upper).any():
                raise InputError(
                    f"{ends[0]!r} lies above {ends[1]!r} on {(lower > upper).sum():,} rows. Check which is which, or sort each row's bounds."
                )
            outputs[name] |= {f"lower_{level}": lower, f"upper_{level}": upper}
            levels.add(level)
    return outputs, sorted(levels, key=float)


def _models(frame: pl.DataFrame, models: object, taken: Sequence[str]) -> dict[str, str]:
    if models is None:
        numbers = (name for name, dtype in frame.schema.items() if dtype.is_numeric())
        models = [name for name in numbers if name not in (*taken, *_NO_MODELS) and not _BOUND.fullmatch(name)]
    found: dict[Any, Any] = dict(models) if isinstance(models, Mapping) else {name: name for name in as_list(models)}  # type: ignore[arg-type]
    if not found or not all(isinstance(name, str) for name in (*found, *found.values())):
        raise InputError("the backtest needs a column of forecasts for each model. Name them in models=.")
    require(frame.columns, models=list(found.values()))
    return found


def _cosines(rows: pl.DataFrame, windows: pl.DataFrame) -> int | None:
    """That of `Forecasts`. Errors persist for as long as the forecasts reach, so each cosine needs that many times."""
    cutoffs = windows["series"].value_counts()["count"]
    if len(cutoffs) > 1 and cutoffs.median() < _ENOUGH_CUTOFFS:  # type: ignore[operator]
        return None
    times = rows["time"].unique().sort()
    reach = (times.search_sorted(rows["time"], "right") - times.search_sorted(rows["cutoff"], "right")).to_numpy().max()
    return max(int(len(times) // reach) - 1, int(len(times) >= 1.5 * reach and len(windows) > 1))


def read_backtest(
    backtest: Frame,
    history: Frame | None,
    *,
    truth: Column,
    models: object,
    series: Column | None,
    time: Column,
    cutoff: Column,
    season: int | None,
    metrics: Metrics,
    by: Columns,
    weight: Column | None,
) -> Reading:
    """The arguments are those of `Results.from_forecasts`."""
    frame = to_eager(backtest, taken := sources(truth, series, time, cutoff, by, weight))
    past = None if history is None else to_eager(history, taken)
    if series is not None and not set(sources(series)) <= set(frame.columns):
        raise InputError(
            f"the backtest has no column {name_of(series)!r}. Name that of the series in series=, or pass None for one series."
        )
    require(frame.columns, truth=truth, time=time, cutoff=cutoff, weight=weight)
    if (past is None) != (season is None):
        raise InputError(
            "history= and season= go together. The season is the number of times in a cycle, such as 12 for months, or 1 for none."
        )
    if frame.is_empty():
        raise InputError("the backtest has no rows. Pass a row for each series, cutoff and time.")
    outputs, levels = _outputs(frame, _models(frame, models, taken))
    ids = None if series is None else present(frame, "series", series)
    names = None if ids is None else ids.unique().sort()
    codes = 0 if ids is None or names is None else ids.replace_strict(names, range(len(names)), return_dtype=pl.Int32)
    times = _times(frame, "time", time)
    rows = pl.DataFrame(
        {"time": times, "cutoff": _alike(_times(frame, "cutoff", cutoff), times, "the cutoff")}
    ).with_columns(series=codes)
    if len(early := rows.filter(_TIME <= _CUTOFF)):
        raise InputError(
            f"the forecast for {_where(early.row(0, named=True), names)} is at or before its cutoff, so it has seen its truth. Drop those {len(early):,} rows."
        )
    windows = rows.select("series", "cutoff").unique().sort("series", "cutoff").with_row_index("window")
    rows = rows.join(windows, ["series", "cutoff"], "left", maintain_order="left").with_columns(
        place=_TIME.rank("max").over("window").cast(pl.Int64)
    )
    lengths = rows.group_by("window").agg(expected=(pl.len().cast(pl.Int64) + 1) * pl.len() // 2, found=pl.sum("place"))
    if (lengths["expected"] != lengths["found"]).any():
        again = rows.filter(pl.struct("window", "time").is_duplicated()).row(0, named=True)
        raise InputError(
            f"the backtest has several rows for {_where(again, names)} from the cutoff {again['cutoff']}. Keep one, and give each model a column of its own."
        )

    steps = frame["step"] if "step" in frame else _steps(rows, windows)
    known = {"truth": _numbers(frame, "truth", truth, "Wait for them")}
    if weight is not None:
        known["weight"] = _numbers(frame, "weight", weight, "Fill them in")
        if (known["weight"] < 0).any() or not known["weight"].sum():
            raise InputError(f"weight column {name_of(weight)!r} must not be negative, and must be above 0 somewhere.")
    carried = {} if ids is None or series is None else {name_of(series): ids}
    carried |= {
        name_of(cutoff): rows["cutoff"],
        name_of(time): times,
        "step": steps,
    }
    check_names("by", list(map(name_of, as_list(by))), ())
    for column in (column for column in as_list(by) if name_of(column) not in carried or not isinstance(column, str)):
        if (
            past is not None
            and ids is not None
            and series is not None
            and not set(sources(column)) <= set(frame.columns)
        ):
            require(past.columns, by=column)
            static = past.group_by(id=col(series).cast(pl.String)).agg(value=col(column).first())
            carried[name_of(column)] = ids.cast(pl.String).replace_strict(static["id"], static["value"], default=None)
        else:
            require(frame.columns, by=column)
            carried[name_of(column)] = values_of(frame, column)
    own, notes, beside = {"window": rows["window"]}, [], {}
    if past is not None and season is not None:
        check_whole("season", season, 1)
        roles = {"truth": truth, "time": time} | ({} if series is None else {"series": series})
        past = _in_order(_history(past, roles, names, times), names, season)
        _check_same_truth(past, rows.with_columns(known["truth"].alias("truth")), names)
        scales = _scales(past, windows, names, season)
        own |= {column.name: column.gather(rows["window"]) for column in scales}
        if flat := windows.filter(scales["scale"].is_null())["series"].n_unique():
            notes.append(
                f"{flat:,} series have a history that is flat, or no longer than the season, at some cutoff. It gives no scale, so mase and rmsse leave those forecasts out."
            )
        first = pl.lit(windows.unique("series", keep="first", maintain_order=True)["cutoff"]).gather(_SERIES)
        recent = past.lazy().filter(_TIME <= first).filter(_SERIES.ne_missing(_SERIES.shift(-max(_SHOWN, 3 * season))))
        beside["history"] = recent.select(
            "time", "truth", series=pl.lit(None) if names is None else pl.lit(names).gather(_SERIES)
        )

    bounds = [f"{side}_{level}" for level in levels for side in ("lower", "upper")]
    renamed = free_names(list(carried), [*PREDICTION_COLUMNS, "window", *SCALES.values(), *bounds])
    roles_of: dict[str, Any] = {
        role: None if column is None else renamed.get(name_of(column), name_of(column))
        for role, column in (("series", series), ("time", time), ("cutoff", cutoff))
    }
    cosines = _cosines(rows, windows)
    problem = Forecasts(
        target=name_of(truth),
        weighted=weight is not None,
        step="step",
        levels=levels,
        season=season,
        cosines=cosines,
        **roles_of,
    )
    chosen = (
        problem.default_metrics(ranking=False, labels=False)
        if metrics is None
        else [problem.other_metric(each, pl.DataFrame(known)) for each in listed(metrics)]
    )
    check_names("metrics", [metric.name for metric in chosen], ())
    if cosines == 0:
        notes.append(
            "one series with so few cutoffs shows nothing of how its errors vary, so there are no intervals and no tests. Backtest from more cutoffs."
        )
    shared = (
        pl.DataFrame(known | own | {renamed.get(name, name): values for name, values in carried.items()})
        .rechunk()
        .with_row_index("row")
        .cast({"row": pl.Int64})
    )
    parts = [
        shared.with_columns(model=pl.lit(name), **dict.fromkeys(bounds, pl.lit(None, pl.Float64)) | columns).select(
            "model", "row", "truth", "prediction", *bounds, *map(col, shared.columns[2:])
        )
        for name, columns in outputs.items()
    ]
    settings = {
        "scheme": "backtest",
        "series": len(windows["series"].unique()),
        "cutoffs": windows["cutoff"].n_unique(),
        "steps": (steps if steps.dtype.is_integer() else rows["place"]).max(),
    }
    return Reading(
        problem=replace(problem, metrics=tuple(chosen)),
        predictions=pl.concat(parts).lazy(),
        sizes=dict.fromkeys(outputs, len(frame)),
        rows=len(frame),
        units=len(frame),
        settings=settings,
        by=list(dict.fromkeys(["step", *map(name_of, as_list(by))])),
        renamed=renamed,
        groups=rows["series"].alias("group") if cosines is None else None,
        notes=notes,
        order_by=roles_of["time"],
        beside=beside,
    )
