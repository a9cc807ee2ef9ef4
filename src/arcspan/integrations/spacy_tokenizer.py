"""A spaCy tokenizer that cuts text as the model of the pipeline's arcspan component does."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import DummyTokenizer

from arcspan.document import UsageError


class ModelTokenizer(DummyTokenizer):  # type: ignore[misc]
    """It sets the sentence starts too. A multiword token stays one token."""

    def __init__(self, nlp: Language) -> None:
        self._nlp, self.vocab = nlp, nlp.vocab

    def __call__(self, text: str) -> Doc:
        components = [
            component
            for name, component in self._nlp.components
            if self._nlp.get_pipe_meta(name).factory == "arcspan"
        ]
        if not components:
            raise UsageError('the tokenizer arcspan needs its component: nlp.add_pipe("arcspan")')
        (sentences,) = components[0].split([text])
        words: list[str] = []
        spaces: list[bool] = []
        starts: list[bool] = []

        def add(word: str, starts_sentence: bool) -> None:
            starts.append(starts_sentence or not words)
            words.append(word)
            spaces.append(False)

        def add_gap(gap: str) -> None:
            """As in spaCy, one space belongs to the token before it, and the rest is a token."""
            if words and gap.startswith(" "):
                spaces[-1], gap = True, gap[1:]
            if gap:
                add(gap, False)

        end = 0
        for number, sentence in enumerate(sentences):
            for first, _, form, _ in sentence.surface():
                start = sentence.offsets[first]
                add_gap(text[end:start])
                end = start + len(form)
                add(text[start:end], number > 0 and first == 0)
        add_gap(text[end:])
        return Doc(self.vocab, words=words, spaces=spaces, sent_starts=starts)

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        return dict(Scorer.score_tokenization(examples))


def make_tokenizer() -> Callable[[Language], ModelTokenizer]:
    """What `{"@tokenizers": "arcspan"}` names in a pipeline's configuration."""
    return ModelTokenizer
