"""The types of the arrays that NumPy computes on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]  # that number rows, units or classes from 0
Mask = NDArray[np.bool_]
