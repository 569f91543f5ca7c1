"""How often `compare.gaps` finds a gap at alpha 0.05 between two slices of one population. Slice b has 30% of the rows."""

import polars as pl

import polareval as pe
from benchmarks.calibration.population import Population

IN_B = pl.int_range(pl.len()) % 10 < 3
BY_GROUP = pl.col("group") % 10 < 3
CASES = {
    "AUC": (Population(), "roc_auc", IN_B),
    "AUC, no signal": (Population(signal=0), "roc_auc", IN_B),
    "AUC, 10% positives": (Population(positives=0.1), "roc_auc", IN_B),
    "AUC, 4% positives": (Population(positives=0.04), "roc_auc", IN_B),
    "AUC, 50 groups of 10": (Population(group_size=10), "roc_auc", BY_GROUP),
    "AUC, groups that span the slices": (Population(group_size=10), "roc_auc", IN_B),
    "recall": (Population(), "recall", IN_B),
    "recall, 4% positives": (Population(positives=0.04), "recall", IN_B),
    "log loss": (Population(), "log_loss", IN_B),
}


def p_value(name, seed):
    case, metric, between = CASES[name]
    threshold = case.positives if metric == "recall" else None
    table = pe.compare.gaps(
        case.draw(seed), "y", "score", between=between, metric=metric, threshold=threshold, seed=seed, **case.options
    )
    return table["p_value"].item()


def run(study):
    if names := study.chosen("gaps", CASES):
        study.header("Gap in", "False alarms", "Data sets with a test")
    for name in names:
        p_values = pl.Series(study.map(p_value, [(name, seed) for seed in range(study.sets)]), dtype=pl.Float64)
        study.row(name, f"{(p_values < 0.05).mean():.3f}", str(p_values.count()))
