"""What trainable layers and their compiled forms must compute alike."""

from __future__ import annotations

import numpy as np

from arcspan.kernels.compiled import compiled
from arcspan.kernels.simd import Lanes, higher, lower

SAME_ON_EVERY_PATH = {"contract", "nnan", "ninf", "nsz"}  # fast math that reorders no sum
SLOW_DECAY = 0.95  # the SCRN's alpha
_LIMIT = np.float32(4.97)  # beyond which the fraction below would pass 1


@compiled(fastmath=SAME_ON_EVERY_PATH, forceinline=True)
def _lambert(x: Lanes) -> tuple[Lanes, Lanes]:
    """Lambert's continued fraction, cut at the seventh term: within 0.0001 of tanh."""
    s = x * x
    above = ((s + np.float32(378)) * s + np.float32(17325)) * s + np.float32(135135)
    below = ((np.float32(28) * s + np.float32(3150)) * s + np.float32(62370)) * s
    return x * above, below + np.float32(135135)


@compiled(fastmath=SAME_ON_EVERY_PATH)
def tanh(x: np.float32) -> np.float32:
    above, below = _lambert(min(max(x, -_LIMIT), _LIMIT))
    return above / below


@compiled(forceinline=True)
def tanh_fraction(x: Lanes) -> tuple[Lanes, Lanes]:
    """The numerators and the denominators."""
    return _lambert(lower(higher(x, -_LIMIT), _LIMIT))
