"""Splits: expressions that make one draw, and schemes that repeat draws for `evaluate`."""

from polareval.split._draws import bootstrap, holdout, kfold, leave_one_out, partition
from polareval.split._fixed_schemes import LeaveOneOut, Predefined, TimeOrdered
from polareval.split._random_schemes import Bootstrap, Holdout, KFold
from polareval.split._scheme import Scheme

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.split._fixed_schemes import training_mark as training_mark
from polareval.split._inner import as_scheme as as_scheme
from polareval.split._inner import held_out as held_out
from polareval.split._inner import inner_scheme as inner_scheme
from polareval.split._nested import Nested as Nested
from polareval.split._random_schemes import DRAWS as DRAWS
from polareval.split._random_schemes import suited as suited
from polareval.split._scheme import Design as Design
from polareval.split._scheme import Fold as Fold
from polareval.split._scheme import check_groups_whole as check_groups_whole

__all__ = [
    "Bootstrap",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "Predefined",
    "Scheme",
    "TimeOrdered",
    "bootstrap",
    "holdout",
    "kfold",
    "leave_one_out",
    "partition",
]
