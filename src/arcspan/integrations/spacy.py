"""The spaCy component: `nlp.add_pipe("arcspan")`.

spaCy imports this module whenever it makes a pipeline, so importing it must load no model.
"""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

from arcspan.datasets.languages import TREEBANKS, language_code
from arcspan.integrations.spacy_chunks import add_chunker
from arcspan.integrations.spacy_columns import Parsed, annotate, cut_sentences, needs_sentences
from arcspan.integrations.spacy_entities import add_entities, has_recogniser, later_rulers
from arcspan.integrations.spacy_layers import (
    TOKEN_LAYERS,
    Labels,
    earlier_layers,
    model_layers,
    spacy_labels,
    stand_ins,
)
from arcspan.integrations.spacy_multiwords import expansions_of, merged, words_of
from arcspan.integrations.spacy_scores import SCORE_WEIGHTS, score_layers
from arcspan.integrations.spacy_tokenizer import ModelTokenizer
from arcspan.integrations.spacy_trees import NonConstituentException, add_extensions, store_trees
from arcspan.system.files import atomic_folder

if TYPE_CHECKING:
    from arcspan.document import Sentence
    from arcspan.parsing.parser import Parser

__all__ = ["NonConstituentException", "add_extensions", "make_component"]

logger = logging.getLogger("arcspan")

# Called with the component's name, the component, the failed documents and the error.
ErrorHandler = Callable[[str, Any, list[Doc], Exception], Any]


@Language.factory(  # type: ignore[untyped-decorator]
    "arcspan",
    default_config={
        "model": None,
        "threads": None,
        "overwrite": True,
        "disable_tagger": False,
        "line_breaks": "auto",
        "entities": None,
    },
    assigns=[
        *(f"token.{name}" for name in ("tag", "pos", "morph", "lemma", "head", "dep")),
        "token.is_sent_start",
        "doc.sents",
        *("doc.ents", "token.ent_iob", "token.ent_type"),
    ],
    default_score_weights=SCORE_WEIGHTS,
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    threads: int | None,
    overwrite: bool,
    disable_tagger: bool,
    line_breaks: str,
    entities: bool | None,
) -> Component:
    """Earlier annotation stays if `overwrite` is off, and earlier tags if `disable_tagger`.

    By default, `model` is that of the pipeline's language, and `entities` are set unless another
    component is a recogniser of entities.
    """
    from arcspan.store.finding import DEFAULT_MODEL, is_bundled, model_of_language

    lacking = None
    if model is None:
        named = model_of_language(code := language_code(nlp.lang or ""))
        model, lacking = (named.full_name, None) if named else (DEFAULT_MODEL, code)
    if model.startswith("benepar_en") and not Path(model).exists():
        logger.warning("%s is a model of benepar's; using en-accurate in its place.", model)
        model = "en-accurate"
    component = Component(nlp, model, threads, overwrite, disable_tagger, line_breaks, entities)
    component.name, component.lacking = name, lacking
    # Without a package for segmenting, spaCy makes a token of each Chinese character.
    if getattr(nlp.tokenizer, "segmenter", None) == "char" and not is_bundled(model):
        nlp.tokenizer = ModelTokenizer(nlp)
        nlp.config["nlp"]["tokenizer"] = {"@tokenizers": "arcspan"}
    add_chunker(nlp.vocab)
    return component


class Component:
    """Parses spaCy's tokens, inside the sentence boundaries that are already set."""

    name = "arcspan"
    is_trainable = False
    lacking: str | None = None  # the pipeline's language, while English stands in for it unnoticed

    def __init__(
        self,
        nlp: Language,
        model: str,
        threads: int | None,
        overwrite: bool,
        keep_tags: bool,
        line_breaks: str,
        entities: bool | None,
    ) -> None:
        from arcspan.parsing.request import check_line_breaks

        self._line_breaks = check_line_breaks(line_breaks)
        self._model, self._threads = model, threads
        self._overwrite, self._keep_tags = overwrite, keep_tags
        self._nlp, self._entities = nlp, entities
        self._home = os.getpid()  # any other process is a worker, and gets one thread
        self._parsers: dict[int, Parser] = {}
        self._labels: Labels = {}
        self._error_handler: ErrorHandler | None = None
        add_extensions()
        # A missing folder is no error yet: `from_disk` may supply the saved pipeline's copy.
        if Path(model).name == model or Path(model).exists():
            self._load()

    def _load(self) -> Parser:
        """A parser for each process, because ONNX Runtime's threads do not survive a fork."""
        process = os.getpid()
        if process not in self._parsers:
            from arcspan.api import load_parser

            threads = self._threads or (None if process == self._home else 1)
            self._parsers[process] = parser = load_parser(self._model, threads=threads)
            self._model, self._labels = parser.folder.reference, parser.column_labels()
        return self._parsers[process]

    def split(self, texts: list[str]) -> list[list[Sentence]]:
        return self._load().split(texts, line_breaks=self._line_breaks)

    def _warn_of_language(self) -> None:
        """At the first parse, since until then `from_disk` may supply a model."""
        if self.lacking in TREEBANKS:
            from arcspan.store.missing import how_to_get

            logger.warning(f"Parsing with the English {self._model}. {how_to_get(self.lacking)}")
        self.lacking = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's tags, relations and entity types."""
        return spacy_labels(self._labels)

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        """spaCy does not train the model, so this only checks that it loads."""
        self._load()

    def set_error_handler(self, error_handler: ErrorHandler) -> None:
        self._error_handler = error_handler

    def get_error_handler(self) -> ErrorHandler:
        """Until one is set it is the pipeline's, which by default raises the error."""
        handler: ErrorHandler = self._error_handler or self._nlp.default_error_handler
        return handler

    def __call__(self, doc: Doc) -> Doc:
        """If the error handler returns, so does this, with the document as it is."""
        return next(self.pipe([doc]), doc)

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """The error handler gets each failed document alone. If it returns, that one is dropped."""
        for batch in minibatch(docs, batch_size):
            self._load()  # a model that does not load is no document's fault
            self._warn_of_language()
            parses: list[Parsed] = []
            if len(batch) > 1:
                with suppress(Exception):  # it recurs below, for the document that causes it
                    parses = self._parse(batch)
            kept, entities = self._kept(), self._sets_entities()
            rulers = later_rulers(self._nlp, self)
            for number, doc in enumerate(batch):
                try:
                    parsed = parses[number] if parses else self._parse([doc])[0]
                    annotate(doc, parsed, kept)
                    store_trees(doc, parsed)
                    if entities:
                        add_entities(doc, parsed, rulers)
                except Exception as error:
                    self.get_error_handler()(self.name, self, [doc], error)
                    continue
                add_chunker(doc.vocab)  # another pipeline's, if that has sourced the component
                doc.noun_chunks_iterator = doc.vocab.get_noun_chunks
                yield doc

    def _parse(self, batch: list[Doc]) -> list[Parsed]:
        """This leaves the documents unchanged."""
        expand = self._nlp.lang != "en"  # spaCy's English tokenizer splits contractions itself
        found = self.split([x.text if expand or needs_sentences(x) else "" for x in batch])
        spans = [
            cut_sentences(doc, {sentence.offsets[0] for sentence in sentences})
            for doc, sentences in zip(batch, found, strict=True)
        ]
        words = [
            [words_of(doc, span, expansions) for span in each if span.words]
            for doc, each, sentences in zip(batch, spans, found, strict=True)
            for expansions in [expansions_of(sentences if expand else ())]
        ]
        documents = self._load().pipe([list(chain(*x)) for x in each] for each in words)
        parses: list[Parsed] = []
        for each, tokens, document in zip(spans, words, documents, strict=True):
            worded = (span for span in each if span.words)
            sentences = map(merged, document.sentences, worded, tokens)
            parses.append([(span, next(sentences) if span.words else None) for span in each])
        return parses

    def _kept(self) -> set[str]:
        """The layers that stay as they are in a document that has them."""
        if not self._overwrite:
            return set(TOKEN_LAYERS)
        return stand_ins(self._labels) | ({"TAG"} if self._keep_tags else set())

    def _sets_entities(self) -> bool:
        return not has_recogniser(self._nlp, self) if self._entities is None else self._entities

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """spaCy's usual scores, for the layers that this component sets in its pipeline."""
        layers = model_layers(self._load())
        layers -= earlier_layers(self._nlp, self) & {"SENT_START", *self._kept()}
        if not self._sets_entities():
            layers.discard("ENT_IOB")
        return score_layers(examples, layers, options)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """A model that is not bundled is copied into the saved pipeline."""
        folder = self._load().folder
        source = folder.path if folder.full_name else Path(self._model)
        copy = Path(path, "model").resolve()
        if folder.name:
            shutil.rmtree(copy, ignore_errors=True)
        elif source != copy:
            with atomic_folder(copy) as fresh:
                for file in filter(Path.is_file, source.iterdir()):
                    shutil.copyfile(file, fresh / file.name)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Component:
        if (copy := Path(path, "model")).is_dir():
            self._model, self._parsers, self.lacking = str(copy), {}, None
        self._load()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_parsers": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        add_extensions()
