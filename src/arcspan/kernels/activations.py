"""What trainable layers and their compiled forms must compute alike."""

from __future__ import annotations

import numpy as np

from arcspan.kernels.compiled import compiled

SAME_ON_EVERY_PATH = {"contract", "nnan", "ninf", "nsz"}  # fast math that reorders no sum
SLOW_DECAY = 0.95  # the SCRN's alpha


@compiled(fastmath=SAME_ON_EVERY_PATH)
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, cut at the seventh term: within 0.0001 of tanh."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    s = x * x
    above = ((s + np.float32(378)) * s + np.float32(17325)) * s + np.float32(135135)
    below = ((np.float32(28) * s + np.float32(3150)) * s + np.float32(62370)) * s
    return x * above / (below + np.float32(135135))
