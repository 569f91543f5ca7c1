"""The thresholds at which the control stops. They follow one model's own scores, and their counts are exact."""

import math
from decimal import ROUND_FLOOR, Decimal

import numpy as np
import polars as pl

from polareval._display import decimals_for
from polareval._measuring import formula_of
from polareval.metrics import get

RATES = ("precision", "recall", "f_score", "accuracy")
PERCENTS = [percent / 100 for percent in range(101)]
_EVERY = 200  # distinct scores, up to which each is a step
_CELLS = {"tp": 100, "fp": 50}
_SHORT = 6  # digits, up to which a score is its own threshold


def threshold_text(cut: float) -> str:
    """With every digit that it has, so that the number which is read is the number which was used."""
    return np.format_float_positional(cut + 0.0, trim="-") if cut == 0 or 1e-8 <= abs(cut) < 1e16 else repr(cut)


def steps(counts: pl.DataFrame, single: bool, start: float | None) -> pl.DataFrame:
    """`threshold, tp, fp, fn, tn`, the `RATES` and `is_start`, by rising threshold.

    `counts` is a sweep's `threshold, tp, fp`. Where its rows stand for bins, `threshold` is a bin's lowest score and
    `highest` its highest. `single` says that the scores are Float32. Without a `start`, the best F-score is the start.
    """
    stored = np.float32 if single else np.float64
    scores, highest = counts["threshold"], counts.get_column("highest", default=counts["threshold"])
    tops = {place: scores[place] for place in _places(counts, stored)}
    first = None
    if start is not None:
        first = _reached(scores, [start], stored).item()
        if first + 1 == len(counts) or highest[first + 1] < stored(start):
            tops[first] = start
        else:  # within a bin, where the counts are not known
            first += 1
            tops[first] = scores[first]
    places = sorted(tops, reverse=True)
    cuts = [_short(tops[at], highest[at + 1] if at + 1 < len(counts) else -math.inf, stored) for at in places]
    place, (positives, negatives) = pl.col("place"), counts.select("tp", "fp").row(-1)
    taken = counts.select("tp", "fp")[[max(at, 0) for at in places]]
    table = (
        taken.with_columns(place=pl.Series(places), threshold=pl.Series(cuts, dtype=pl.Float64))
        .with_columns(pl.when(place >= 0).then(pl.col("tp", "fp")).otherwise(0).name.keep())
        .with_columns(fn=positives - pl.col("tp"), tn=negatives - pl.col("fp"))
        .with_columns(formula_of(get(name)).alias(name) for name in RATES)
    )
    best = place.get(pl.col("f_score").fill_null(0).arg_max())
    return table.select(
        "threshold", "tp", "fp", "fn", "tn", *RATES, is_start=place == (best if first is None else first)
    )


def _reached(scores: pl.Series, cuts: list[float], stored: type[np.floating]) -> pl.Series:
    """The place of the lowest score that reaches each cut, or -1."""
    edges = pl.Series(np.array(cuts, dtype=stored)).cast(pl.Float64)
    return scores.search_sorted(edges, "right", descending=True).cast(pl.Int64) - 1


def _places(counts: pl.DataFrame, stored: type[np.floating]) -> list[int]:
    """So many that a step passes a hundredth of the positives or a fiftieth of the negatives, or else one score."""
    if len(counts) <= _EVERY:
        return list(range(len(counts)))
    places = [pl.Series([0, len(counts) - 1]), _reached(counts["threshold"], PERCENTS, stored)]
    for name, cells in _CELLS.items():
        total = counts[name].cast(pl.Float64)
        cell = total[-1] / cells
        past = total.search_sorted(pl.int_range(1, cells + 1, eager=True) * cell).cast(pl.Int64).clip(0, len(total) - 1)
        before = (past - 1).clip(0)
        places += [past, before.filter(total.gather(past) - total.gather(before) > cell / 2)]
    return pl.concat(places).clip(0).unique().to_list()


def _short(top: float, below: float, stored: type[np.floating]) -> float:
    """A number of few digits that parts the scores as `top` does: at most `top`, and above the next score `below`."""
    if math.isinf(top):
        return top
    exact = Decimal(str(stored(top)))
    if len(exact.normalize().as_tuple().digits) > _SHORT:
        for decimals in range(decimals_for(abs(top), 3), -int(exact.as_tuple().exponent)):
            cut = float(exact.quantize(Decimal(1).scaleb(-decimals), ROUND_FLOOR))
            if stored(cut) > below:
                return cut
    return float(exact)
