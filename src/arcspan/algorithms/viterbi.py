"""The best sequence of IOB2 tags in which every I tag continues an entity of its type."""

from __future__ import annotations

import numpy as np

from arcspan.kernels.arrays import Floats, Ints
from arcspan.kernels.compiled import compiled


@compiled
def best_valid_tags(scores: Floats, openers: Ints, offsets: Ints, tags: Ints) -> None:
    """Fill in `tags` for the sequences that `offsets` delimits, from `scores[word, tag]`.

    `openers` has the number of its B tag for each I tag, and -1 for the tags that may follow any
    other. So Viterbi's search takes time linear in the number of tags.
    """
    count = len(openers)
    sums, back = np.empty((2, count), np.float64), np.empty((len(tags), count), np.int64)
    for sequence in range(len(offsets) - 1):
        first, end, best = offsets[sequence], offsets[sequence + 1], 0
        for tag in range(count):
            sums[first & 1, tag] = 0.0 if openers[tag] < 0 else -np.inf
            if openers[tag] < 0:
                best = tag
        for word in range(first, end):
            now, free = word & 1, best
            for tag in range(count):
                before, opener = free, openers[tag]
                if opener >= 0:
                    continues = word == first or sums[now, tag] > sums[now, opener]
                    before = tag if continues else opener
                back[word, tag] = before
                sums[1 - now, tag] = sums[now, before] + scores[word, tag]
                if tag == 0 or sums[1 - now, tag] > sums[1 - now, best]:
                    best = tag
        for word in range(end - 1, first - 1, -1):
            tags[word] = best
            best = back[word, best]
