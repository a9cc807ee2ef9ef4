"""Arc scores made safe to add and subtract."""

from __future__ import annotations

import numpy as np

from arcspan.kernels.compiled import compiled

CERTAIN = 1e40  # above every finite float32
FORBIDDEN = -1e60  # below any sum of the other weights


@compiled
def arc_weight(score: np.float32) -> float:
    """A finite float64 in the order of the scores, with NaN as forbidden as minus infinity."""
    if score > CERTAIN:
        return CERTAIN
    return float(score) if score > FORBIDDEN else FORBIDDEN
