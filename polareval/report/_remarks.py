"""What a run found besides its verdict, each in a line or two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from polareval._analysis import Findings
from polareval._core.options import quoted
from polareval._display import alike, with_intervals

_SHOWN = 3  # weak slices, and important features


@dataclass(frozen=True)
class Remark:
    """A label, and prose that `figures` may complete. A line should not break within one of those."""

    label: str
    text: str
    figures: Sequence[str] = ()

    def on(self, data_set: str) -> "Remark":
        return replace(self, text=f"On {quoted(data_set)}: {self.text}")

    @property
    def pieces(self) -> list[str]:
        figures = [f"{figure};" for figure in self.figures[:-1]] + [f"{figure}." for figure in self.figures[-1:]]
        return [*self.text.split(" "), *figures]

    @property
    def prose(self) -> str:
        return " ".join(self.pieces)


def _cells(table: pl.DataFrame) -> list[str]:
    return with_intervals(table.select("estimate", "lower", "upper").rows())


def checks_of(results: Findings, severity: str) -> list[Remark]:
    details = [] if results.checks is None else results.checks.filter(severity=severity)["detail"].to_list()
    return [Remark(severity.title(), detail) for detail in details]


def _final_test(results: Findings) -> list[Remark]:
    if (final := results.final) is None:
        return []
    figures = [f"{metric.title} {_cells(final.summary.filter(metric=metric.name))[0]}" for metric in results.metrics]
    return [Remark("Final test", f"{quoted(final.name)} on {final.summary['rows'][0]:,} rows scores", figures)]


def _weak_slices(results: Findings) -> list[Remark]:
    if (table := results.weak_slices) is None:
        return []
    if table.is_empty():
        return [Remark("Weak slices", "none was confirmed.")]
    remarks = []
    for condition, rows, *losses in table.select("slice", "rows", "loss", "rest").head(_SHOWN).rows():
        loss, rest = alike(losses, 3)
        remarks.append(
            Remark("Weak slice", f"{condition} has a loss of {loss} on {rows:,} rows, against {rest} elsewhere.")
        )
    if len(table) > _SHOWN:
        remarks.append(Remark("Weak slices", f"the saved results hold {len(table) - _SHOWN} more."))
    return remarks


def _importance(results: Findings, winner: str) -> list[Remark]:
    if results.importance is None or (top := results.importance.filter(model=winner).head(_SHOWN)).is_empty():
        return []
    figures = [f"{quoted(feature)} {cell}" for feature, cell in zip(top["feature"], _cells(top), strict=True)]
    return [
        Remark("Importance", f"shuffling worsens the {results.metrics[0].title} of {quoted(winner)} most for", figures)
    ]


def _learning_curve(results: Findings, winner: str) -> list[Remark]:
    if results.learning_curve is None:
        return []
    metric = results.metrics[0]
    if (points := results.learning_curve.filter(model=winner, metric=metric.name)).is_empty():
        return []
    figures = [f"{cell} at {rows:,.0f}" for rows, cell in zip(points["train_rows"], _cells(points), strict=True)]
    return [Remark("Learning curve", f"by training rows, the {metric.title} of {quoted(winner)} is", figures)]


def remarks_on(results: Findings, winner: str | None) -> list[Remark]:
    explained = [] if winner is None else [*_importance(results, winner), *_learning_curve(results, winner)]
    return [*_final_test(results), *checks_of(results, "note"), *_weak_slices(results), *explained]
