"""What every language model does: score text, predict the next word, and write."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from arcspan.document import DataError, UsageError
from arcspan.families.lm.text import read_chunks, split, token_chunks, without_markers
from arcspan.families.lm.vocabulary import (
    END,
    END_WORD,
    UNKNOWN,
    UNKNOWN_WORD,
    WordIndex,
    read_vocabulary,
)
from arcspan.kernels.arrays import Array, Ints
from arcspan.scoring import Report
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions, Model
from arcspan.system.paths import FilePath, source_name


def perplexity(log_probability: float, tokens: int) -> float:
    return math.exp(min(-log_probability / tokens, 700.0))  # beyond which a float overflows


class Score(NamedTuple):
    """A text's natural log probability. `unknown` counts its tokens outside the vocabulary."""

    log_probability: float
    tokens: int
    unknown: int

    @property
    def perplexity(self) -> float:
        return perplexity(self.log_probability, self.tokens)


class _ScoredChunk(NamedTuple):
    text: str
    ids: Ints
    unknown: Ints  # the positions of the tokens outside the vocabulary
    log_probabilities: Array


def _checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise UsageError(f"a language model takes one string, not a {type(text).__name__}")
    return text


def _sources(
    texts: Iterable[str], files: Iterable[FilePath], encoding: str | None
) -> Iterator[Iterator[str]]:
    yield from (token_chunks([text or "\n"]) for text in texts)
    yield from (read_chunks(file, encoding) for file in files)


def _top_indices(scores: Array, top_k: int | None) -> Ints:
    """The indices of the highest scores, in order; the earlier wins a tie."""
    if top_k is not None and top_k < 1:
        raise UsageError("top-k must be 1 or more")
    lowest = np.partition(scores, -top_k)[-top_k] if top_k and top_k < len(scores) else -np.inf
    indices = np.flatnonzero(scores >= lowest)
    return indices[np.argsort(-scores[indices], kind="stable")][:top_k]


class LanguageModel(Model):
    """A distribution over `words`, which hold `<unk>` and the end of a line, `</s>`.

    Text is split at white space. A word outside the vocabulary is read as `<unk>`.
    """

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        self.words = read_vocabulary(folder)
        self._index = WordIndex(self.words)

    def __repr__(self) -> str:
        return f"<LanguageModel: {self.folder.manifest.family}, {len(self.words):,} words>"

    @abstractmethod
    def _advance(self, ids: Ints, state: Any, carry: bool) -> tuple[Array, Any]:
        """Each token's log probability, and the state after them. A text starts from `None`.

        Without `carry`, nothing of one line is remembered in the next.
        """

    @abstractmethod
    def _next_scores(self, state: Any) -> Array:
        """The log probability of each word of the vocabulary."""

    def _scored(self, chunks: Iterable[str], carry: bool) -> Iterator[_ScoredChunk]:
        state = None
        for text in chunks:
            found = self._index(text)
            ids = np.maximum(found, UNKNOWN)
            scores, state = self._advance(ids, state, carry)
            yield _ScoredChunk(
                text, ids, np.flatnonzero(found < 0), scores.astype(np.float64, copy=False)
            )

    def _total(self, chunks: Iterable[str]) -> Score:
        total, tokens, unknown = 0.0, 0, 0
        for chunk in self._scored(chunks, carry=True):
            total += float(chunk.log_probabilities.sum())
            tokens, unknown = tokens + len(chunk.ids), unknown + len(chunk.unknown)
        return Score(total, tokens, unknown)

    def _by_line(self, chunks: Iterable[str], carry: bool) -> Iterator[Score]:
        held = Score(0.0, 0, 0)  # the sums of a line that began in an earlier chunk
        for chunk in self._scored(chunks, carry):
            starts = np.append(0, np.flatnonzero(chunk.ids == END) + 1)
            columns = [
                np.add.reduceat(np.append(chunk.log_probabilities, 0), starts),
                np.diff(starts, append=len(chunk.ids)),
                np.diff(np.searchsorted(chunk.unknown, np.append(starts, len(chunk.ids)))),
            ]
            for column, earlier in zip(columns, held, strict=True):
                column[0] += earlier
            *lines, held = map(Score, *(column.tolist() for column in columns))
            yield from lines

    def _by_word(self, chunks: Iterable[str], carry: bool) -> Iterator[tuple[str, float]]:
        for chunk in self._scored(chunks, carry):
            yield from zip(split(chunk.text), chunk.log_probabilities.tolist(), strict=True)

    def score_lines(
        self, texts: Iterable[str], files: Iterable[FilePath], *, encoding: str | None, carry: bool
    ) -> Iterator[Score]:
        """Each line of some texts, then of some files. `carry` lets a line see those before it."""
        for chunks in _sources(texts, files, encoding):
            yield from self._by_line(chunks, carry)

    def score_tokens(
        self, texts: Iterable[str], files: Iterable[FilePath], *, encoding: str | None, carry: bool
    ) -> Iterator[tuple[str, float]]:
        """As `score_lines`, but each token with its log probability."""
        for chunks in _sources(texts, files, encoding):
            yield from self._by_word(chunks, carry)

    @property
    def architecture(self) -> str:
        """The model's name in a plot: its family, or a recurrent model's cell."""
        return self.folder.manifest.family

    def gradients(self, distance: int = 50, *, seed: int = 0) -> list[float]:
        """The gradient's norm at each distance in time. Only a recurrent model has one."""
        raise UsageError(
            f"{self.folder.path} is of the family {self.folder.manifest.family}, which has no "
            "state for a gradient to flow back through: this needs a recurrent-lm"
        )

    def export(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Save the model as an ARPA file. Only an n-gram model can be saved so."""
        raise UsageError(
            f"{self.folder.path} is of the family {self.folder.manifest.family}, and only an "
            "ngram has an ARPA form"
        )

    def _state_after(self, prompt: str) -> Any:
        ids = np.maximum(self._index(without_markers(_checked_text(prompt))), UNKNOWN)
        return self._advance(ids, None, True)[1] if len(ids) else None

    def score(self, text: str) -> Score:
        """The text as a whole, with the end of each line, the last included."""
        return self._total(token_chunks([_checked_text(text) or "\n"]))

    def score_words(self, text: str) -> list[tuple[str, float]]:
        """Each token of the text, with its log probability."""
        return list(self._by_word(token_chunks([_checked_text(text) or "\n"]), carry=True))

    def score_file(
        self, path: FilePath, *, carry: bool = False, encoding: str | None = None
    ) -> Iterator[Score]:
        """Each line in turn. With `carry`, a recurrent model remembers the lines before it."""
        return self._by_line(read_chunks(path, encoding), carry)

    def evaluate(self, path: FilePath, encoding: str | None = None) -> Report:
        """The perplexity of a file as one text, with every word and line end counted."""
        total = self._total(read_chunks(path, encoding))
        if not total.tokens:
            raise DataError("the file holds no text", source_name(path))
        counts = {"TokenCount": total.tokens, "UnknownCount": total.unknown}
        return Report(
            {"Perplexity": total.perplexity, **counts},
            [f"Line ends count as tokens, and unknown words as {UNKNOWN_WORD}."],
        )

    def next(self, prompt: str = "", *, top_k: int | None = None) -> dict[str, float]:
        """The probability that each word follows the prompt, the likeliest first."""
        scores = self._next_scores(self._state_after(prompt)).astype(np.float64)
        best = _top_indices(scores, top_k)
        return dict(zip((self.words[i] for i in best), np.exp(scores[best]).tolist(), strict=True))

    def generate(
        self,
        prompt: str = "",
        *,
        length: int = 50,
        temperature: float = 1.0,
        top_k: int | None = None,
        seed: int = 0,
    ) -> str:
        """The prompt and `length` more tokens, each drawn from the `top_k` likeliest.

        Log probabilities are divided by `temperature`; at 0 the likeliest word is taken.
        """
        if not (0 <= temperature < math.inf and length >= 0 and seed >= 0):
            raise UsageError("the temperature, the length and the seed must be 0 or more")
        random, state = np.random.default_rng(seed), self._state_after(prompt)
        tokens = split(without_markers(prompt))
        for _ in range(length):
            scores = self._next_scores(state).astype(np.float64)
            choices = np.arange(len(scores)) if top_k is None else _top_indices(scores, top_k)
            scores = scores[choices] - scores.max()
            if temperature:  # the Gumbel-max trick, which draws from the softmax
                scores += temperature * random.gumbel(size=len(scores))
            chosen = choices[[scores.argmax()]]
            tokens.append(self.words[chosen[0]])
            _, state = self._advance(chosen, state, True)
        text = " ".join("\n" if token == END_WORD else token for token in tokens)
        return "\n".join(line.strip(" ") for line in text.split("\n"))
