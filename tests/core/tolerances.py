"""How far two right answers may lie apart, through rounding alone.

BLAS adds up in an order that depends on the CPU and on the matrix's shape. In float64 that moves
the fifteenth digit, which the default tolerances of NumPy and pandas allow for. But `auto_correct`
and most imputers work in float32, where it moves the seventh. Two runs on the very same input
still agree exactly, and need nothing from here.
"""

import numpy as np

# Log2 intensities are under 32, so this is the widest gap between neighbouring float32 values.
_FLOAT32_GAP = float(np.spacing(np.float32(16)))

# Absolute, for a log intensity that went through float32: eight roundings, each of half a gap.
FLOAT32_LOG = 8 * _FLOAT32_GAP / 2

# Absolute and relative, for a test statistic or a score made of such values. It divides them by
# a standard error, which is about 0.1 in the simulated studies.
FLOAT32_STATISTIC = FLOAT32_LOG / 0.1


def written_to(decimals):
    """For a fixture's numbers: half of the last place for its rounding, and half for ours."""
    return 10.0**-decimals
