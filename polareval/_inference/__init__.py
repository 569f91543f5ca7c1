"""One engine for every estimate, interval and test: `Estimates`, its three sources, and its contrasts."""

from polareval._inference._blocks import (
    BLOCKS,
    ROWS,
    BlockWalk,
    block_estimates,
    block_values,
    discordant_name,
    squares_name,
    summed_name,
    values_name,
)
from polareval._inference._bootstrap import from_resamples, on_resamples
from polareval._inference._calibration import CALIBRATION, calibration_figures, calibration_line
from polareval._inference._differences import (
    ADJUSTED,
    MARGIN,
    PAIRWISE,
    Differences,
    difference_of,
    pair_table,
    pairwise,
    with_keys,
    with_margin,
)
from polareval._inference._draws import best_shares, expected_merit
from polareval._inference._estimates import Estimates, Spread
from polareval._inference._fold_scores import from_fold_scores, is_complete
from polareval._inference._folds import (
    constant_in_folds,
    is_ranking,
    on_one_scale,
    ranked_scores,
    repeats_to_rank,
    with_one_label,
)
from polareval._inference._gaps import GAPS, between_columns, gap_table, slice_pairs
from polareval._inference._influence import discordant_counts, from_influence
from polareval._inference._items import item_estimates, linked_sets
from polareval._inference._rows import estimates_of, values_of
from polareval._inference._sample import Sample, also_read, as_text, sample_of, units_in
from polareval._inference._shares import effective_size, wilson

__all__ = [
    "ADJUSTED",
    "BLOCKS",
    "CALIBRATION",
    "GAPS",
    "MARGIN",
    "PAIRWISE",
    "ROWS",
    "BlockWalk",
    "Differences",
    "Estimates",
    "Sample",
    "Spread",
    "also_read",
    "as_text",
    "best_shares",
    "between_columns",
    "block_estimates",
    "block_values",
    "calibration_figures",
    "calibration_line",
    "constant_in_folds",
    "difference_of",
    "discordant_counts",
    "discordant_name",
    "effective_size",
    "estimates_of",
    "expected_merit",
    "from_fold_scores",
    "from_influence",
    "from_resamples",
    "gap_table",
    "is_complete",
    "is_ranking",
    "item_estimates",
    "linked_sets",
    "on_one_scale",
    "on_resamples",
    "pair_table",
    "pairwise",
    "ranked_scores",
    "repeats_to_rank",
    "sample_of",
    "slice_pairs",
    "squares_name",
    "summed_name",
    "units_in",
    "values_name",
    "values_of",
    "wilson",
    "with_keys",
    "with_margin",
    "with_one_label",
]
