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
    holm,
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
from polareval._inference._gaps import GAPS, between_columns, change_from, gap_table, slice_named, slice_pairs
from polareval._inference._influence import discordant_counts, from_influence, of_pairs
from polareval._inference._items import item_estimates, judged_estimates, linked_sets
from polareval._inference._measured import Measured
from polareval._inference._ratings import rated_models, strengths
from polareval._inference._rows import estimates_of, values_of
from polareval._inference._sample import Sample, also_read, as_text, sample_of, units_in
from polareval._inference._shares import effective_size, wilson
from polareval._inference._time import FEW_TIMES, cosines_for, persists, time_blocks, time_codes

__all__ = [
    "ADJUSTED",
    "BLOCKS",
    "CALIBRATION",
    "FEW_TIMES",
    "GAPS",
    "MARGIN",
    "PAIRWISE",
    "ROWS",
    "BlockWalk",
    "Differences",
    "Estimates",
    "Measured",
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
    "change_from",
    "constant_in_folds",
    "cosines_for",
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
    "holm",
    "is_complete",
    "is_ranking",
    "item_estimates",
    "judged_estimates",
    "linked_sets",
    "of_pairs",
    "on_one_scale",
    "on_resamples",
    "pair_table",
    "pairwise",
    "persists",
    "ranked_scores",
    "rated_models",
    "repeats_to_rank",
    "sample_of",
    "slice_named",
    "slice_pairs",
    "squares_name",
    "strengths",
    "summed_name",
    "time_blocks",
    "time_codes",
    "units_in",
    "values_name",
    "values_of",
    "wilson",
    "with_keys",
    "with_margin",
    "with_one_label",
]
