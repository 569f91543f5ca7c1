"""How far one model's metric on a set of test rows can be trusted."""

from polareval.intervals._calibration import calibration
from polareval.intervals._intervals import bootstrap, delong
from polareval.intervals._roc import roc

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.intervals._calibration import calibration_line as calibration_line
from polareval.intervals._delong import delong_estimates as delong_estimates
from polareval.intervals._delong import mean_and_error as mean_and_error
from polareval.intervals._delong import placements as placements
from polareval.intervals._delong import sides_of as sides_of
from polareval.intervals._intervals import with_threshold as with_threshold
from polareval.intervals._parts import PART as PART
from polareval.intervals._recount import Recount as Recount
from polareval.intervals._recount import from_places as from_places
from polareval.intervals._recount import recount as recount
from polareval.intervals._replicates import Replicates as Replicates
from polareval.intervals._replicates import Resampled as Resampled
from polareval.intervals._replicates import per_slice as per_slice
from polareval.intervals._replicates import resampled_estimates as resampled_estimates
from polareval.intervals._replicates import t_draws as t_draws
from polareval.intervals._resampling import Drawn as Drawn
from polareval.intervals._resampling import in_and_out as in_and_out
from polareval.intervals._resampling import on_resamples as on_resamples
from polareval.intervals._resampling import replicate as replicate
from polareval.intervals._resampling import units_of as units_of
from polareval.intervals._sample import Sample as Sample
from polareval.intervals._sample import also_read as also_read
from polareval.intervals._sample import as_text as as_text
from polareval.intervals._sample import in_order as in_order
from polareval.intervals._sample import sample_of as sample_of
from polareval.intervals._wilson import FLAT as FLAT
from polareval.intervals._wilson import LOWER as LOWER
from polareval.intervals._wilson import TRIALS as TRIALS
from polareval.intervals._wilson import UPPER as UPPER
from polareval.intervals._wilson import ModelRows as ModelRows
from polareval.intervals._wilson import effective_size as effective_size
from polareval.intervals._wilson import has_no_width as has_no_width
from polareval.intervals._wilson import normal_reach as normal_reach
from polareval.intervals._wilson import span_of as span_of
from polareval.intervals._wilson import trials_of as trials_of
from polareval.intervals._wilson import widened as widened
from polareval.intervals._wilson import wilson as wilson

__all__ = ["bootstrap", "calibration", "delong", "roc"]
