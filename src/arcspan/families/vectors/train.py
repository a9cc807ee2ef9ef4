"""What the training of all three families shares: keys, the time limit, and the export."""

from __future__ import annotations

import logging
import math
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from arcspan.document import UsageError
from arcspan.families.vectors.model import stored_files
from arcspan.formats.encoding import check_encoding
from arcspan.formats.vectors import MAX_DIMENSIONS
from arcspan.kernels.arrays import Floats, Ints
from arcspan.training.contract import Fit, Trained
from arcspan.training.settings import Count, FamilyConfig, Settings

Dimensions = Annotated[int, Meta(ge=1, le=MAX_DIMENSIONS)]
Window = Annotated[int, Meta(ge=1, le=100)]
Threads = Annotated[int, Meta(ge=1, le=256)]

_SAVING_SECONDS, _SCORING_SECONDS = 4, 8
_GRACE = 0.1  # the share of the time in which only the work counts as progress
_SMALL_CORPUS = 2_000_000  # words
_NEVER_SUBSAMPLED = 100  # occurrences
_MOST_EPOCHS = 10  # times the usual number

logger = logging.getLogger("arcspan")


class VectorOptimisation(Settings):
    """The `training` table of word2vec and GloVe."""

    epochs: Count | None = None  # the default depends on the size of the text
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.05


class VectorConfig(FamilyConfig):
    embedding: Dimensions = 100
    min_count: Count = 5  # rarer words are dropped before contexts are taken
    words: Annotated[int, Meta(ge=2)] = 400_000  # at most
    lowercase: bool = True
    tokenised: bool = False  # whether white space already separates the words
    centre: bool = True  # subtract the mean vector (Mu and Viswanath, 2018)
    lexicon: str | None = None

    takes_lexicon: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.lexicon and not self.takes_lexicon:
            raise ValueError(
                "a lexicon adds a term to the objective of word2vec: train that family"
            )


class TimeShare:
    """A `share` of the time that is left, after some is set aside for the dev files and saving."""

    def __init__(self, config: VectorConfig, fit: Fit, share: float = 1.0) -> None:
        self._fit, self._start = fit, fit.seconds_left()
        wanted = _SAVING_SECONDS + _SCORING_SECONDS * len(config.dev)
        self.seconds = max(share * max(self._start - wanted, 0.75 * self._start), 1e-9)

    def progress(self, work: float = 0.0) -> float:
        """The share of the `work` that is done, or of the time if that is further on.

        Time counts only after `_GRACE`, so a run that fits easily equals one without a limit.
        """
        if self.seconds == math.inf:
            return work
        used = (self._start - self._fit.seconds_left()) / self.seconds
        return max(work, min((used - _GRACE) / (1 - _GRACE), 1.0))


def choose_epochs(given: int | None, usual: int, counts: Ints) -> int:
    """The usual number suits a large corpus; a small one needs more."""
    enough = math.ceil(usual * _SMALL_CORPUS / counts.sum())
    return given or min(max(usual, enough), _MOST_EPOCHS * usual)


def choose_sample(given: float, counts: Ints) -> float:
    """The share of the text above which a word is subsampled; it is higher in a small corpus."""
    return given and max(given, _NEVER_SUBSAMPLED / (int(counts.sum()) + _NEVER_SUBSAMPLED))


def report_epochs(done: float, planned: int) -> None:
    cut = f" of {planned}, which is what fitted in the time" if done < planned - 0.05 else ""
    shown = round(done, 1)
    logger.info(f"Trained for {shown:g} {'epoch' if shown == 1 else 'epochs'}{cut}.")


def export(config: VectorConfig, words: list[str], values: Floats) -> Trained:
    if not np.isfinite(values).all():
        raise UsageError("training diverged: lower training.learning_rate")
    if config.centre:
        values = values - values.mean(axis=0, dtype=np.float64).astype(np.float32)
    logger.info(f"{len(values):,} words have vectors of {values.shape[1]} dimensions.")
    return Trained(stored_files(words, values))
