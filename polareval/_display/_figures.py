"""Numbers as a reader should see them: one notation for those that stand together, and no more digits than are known."""

import math
from collections.abc import Sequence
from datetime import date

Figures = tuple[float | None, float | None, float | None]  # an estimate and its bounds
MISSING = "n/a"
_MOST = 8  # decimals, beyond which a power of ten is easier to read
_LARGEST = 1e12


def _finite(values: Sequence[float | None]) -> list[float]:
    return [value for value in values if value is not None and math.isfinite(value)]


def decimals_for(size: float, digits: int) -> int:
    """The decimals that show that many significant digits of a number of this size."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if size > 0 else digits


def written(values: Sequence[float | None], decimals: int) -> list[str]:
    """With that many decimals or, if the values are tiny or vast, all as powers of ten."""
    largest = max(map(abs, _finite(values)), default=0)
    if largest and (decimals > _MOST or largest >= _LARGEST):
        needed = decimals + math.floor(math.log10(largest)) if decimals else 3
        form = f"z.{min(max(needed, 1), 12)}e"
    else:
        form = f"z,.{min(decimals, _MOST)}f"
    return [MISSING if value is None or math.isnan(value) else format(value, form) for value in values]


def alike(values: Sequence[float | None], digits: int = 4) -> list[str]:
    """Numbers in one notation, with that many significant digits in the largest."""
    return written(values, decimals_for(max(map(abs, _finite(values)), default=0), digits))


def decimals_of(rows: Sequence[Figures]) -> int:
    """Those that show two digits of the narrowest interval's width."""
    widths = _finite([upper - lower for _, lower, upper in rows if lower is not None and upper is not None])
    largest = max(map(abs, _finite([value for row in rows for value in row])), default=0)
    if narrowest := min((width for width in widths if width > 1e-12 * largest), default=0):
        return min(decimals_for(narrowest, 2), decimals_for(largest, 10))
    return decimals_for(largest, 3)


def with_intervals(rows: Sequence[Figures], decimals: int | None = None) -> list[str]:
    """Each `estimate, lower, upper` as "0.73 (0.63\N{EN DASH}0.83)", by default with the `decimals_of` the rows."""
    texts = written([value for row in rows for value in row], decimals_of(rows) if decimals is None else decimals)
    # Beside a minus sign, a dash is misread.
    between = " to " if any("-" in text for text in texts) else "\N{EN DASH}"
    return [
        estimate if MISSING in (lower, upper) else f"{estimate} ({lower}{between}{upper})"
        for estimate, lower, upper in zip(texts[::3], texts[1::3], texts[2::3], strict=True)
    ]


def percent(share: float | None) -> str:
    """Only none reads 0%, and only all 100%."""
    if share is None:
        return MISSING
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def p_value(value: float | None) -> str:
    if value is None or math.isnan(value):
        return MISSING
    return "<0.0001" if value < 0.0001 else f"{value:.4f}"


def roughly(count: float) -> str:
    """A count that is known to two digits."""
    return f"{float(f'{count:.2g}'):,.0f}"


def period_names(periods: Sequence[date]) -> list[str]:
    """As short as they can be: months without their first day, and days without midnight."""
    texts = [period.strftime("%Y-%m-%d %H:%M:%S") for period in periods]
    for ending in (":00", " 00:00", "-01"):
        if not all(text.endswith(ending) for text in texts):
            break
        texts = [text.removesuffix(ending) for text in texts]
    return texts
