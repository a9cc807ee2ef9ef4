"""The interface that every parser has: texts, words or documents in, parsed documents out."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from arcspan.document import Columns, DataError, Document, Sentence, UsageError, normalise
from arcspan.document.columns import (
    CONFIDENCE_KEY,
    ENTITY_CONFIDENCE_KEY,
    MISC_COLUMNS,
    without_misc_keys,
)
from arcspan.document.comments import (
    TREE_KEY,
    TREE_KEYS,
    comment_lines,
)
from arcspan.document.ranking import gathered
from arcspan.document.sentence import comment_key
from arcspan.enhanced import enhance
from arcspan.formats.identifiers import id_stem, sentence_id
from arcspan.formats.records import refuse_table
from arcspan.formats.selection import with_provenance
from arcspan.parsing.candidates import Candidates, apply_candidates
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.plain import HYPHENS
from arcspan.parsing.request import LineBreaks, Request
from arcspan.parsing.tokenizer.atoms import PARAGRAPH, gap_kind
from arcspan.parsing.tokenizer.model import EndReview, Tokenizer
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions, Model
from arcspan.system.garbage import collector_paused
from arcspan.system.paths import FilePath
from arcspan.system.threads import default_threads

if TYPE_CHECKING:
    from arcspan.kernels.arrays import Floats
    from arcspan.parsing.subwords import Subwords
    from arcspan.scoring import Report

Input = str | Document | Sentence | Sequence[Sentence] | Sequence[Sequence[str]]

POOL_CHARACTERS = 72_000  # inputs are gathered up to this size, so that batches are full
POOL_DOCUMENTS = 2000
# A word may hold a line break only after a hyphen.
_HYPHENATION = re.compile(rf"[{HYPHENS}]\s+(?=\S)")
_OWN_COMMENTS = TREE_KEYS | {"pieced"}
_CONFIDENCE_KEYS = (CONFIDENCE_KEY, ENTITY_CONFIDENCE_KEY)


def _from_words(given: object) -> Document:
    sentences = [given] if isinstance(given, Sentence) else given
    if not isinstance(sentences, list | tuple):
        raise UsageError(
            f"cannot parse {type(sentences).__name__}: pass a string, a Document, a Sentence, "
            "or a list of sentences that are lists of words"
        )
    if sentences and all(isinstance(sentence, Sentence) for sentence in sentences):
        return Document.from_sentences(map(replace, sentences))  # the copies get new offsets
    if any(isinstance(sentence, str) for sentence in sentences):
        raise UsageError(
            "a list of strings is ambiguous: use pipe(texts) for several texts, "
            "or pass [words] for one sentence that is already split"
        )
    for number, words in enumerate(sentences, 1):
        if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
            raise UsageError(f"sentence {number} is not a list of strings")
    return Document.from_sentences(Sentence(Columns.of(words)) for words in sentences)


def blank(sentence: Sentence, source: str | None = None, stale: Sequence[str] = ()) -> Sentence:
    """A copy with the segmentation, the user's comments and MISC, and no other annotation.

    MISC loses its confidences and the `stale` keys.
    """
    forms = sentence.columns.form
    broken = "\n" in "".join(forms) and any("\n" in _HYPHENATION.sub("", x) for x in forms)
    if not forms or not all(map(str.strip, forms)) or broken:
        cause = "a sentence has no words, or a word is blank or holds a line break"
        raise DataError(cause, source, sentence.line)
    return Sentence(
        Columns.of(forms, without_misc_keys(sentence.columns.misc, (*_CONFIDENCE_KEYS, *stale))),
        [comment for comment in sentence.comments if comment_key(comment) not in _OWN_COMMENTS],
        list(sentence.multiwords),
        offsets=list(sentence.offsets),
        line=sentence.line,
        verbatim=sentence.verbatim,
        provenance=sentence.provenance,
    )


def _copy(
    given: Document, copied: Sequence[str], stale: Sequence[str], request: Request
) -> tuple[Document, list[Constraints]]:
    """A blank copy of a document to annotate, and the constraints on each of its sentences.

    The `copied` columns stay too. Traces and later alternatives are dropped.
    """
    blanks, constraints = [], []
    for original in gathered(given.sentences):
        sentence = normalise(original)
        if not len(sentence) and sentence.brackets is not None:
            continue
        blanks.append(copy := blank(sentence, given.source, stale))
        for name in copied:
            setattr(copy.columns, name, list(getattr(sentence.columns, name)))
        if not request.plain:
            whole = original if len(original) == len(sentence) else sentence
            # An error counts the comment lines that the sentence had in its file.
            lines = comment_lines((whole.alternatives or [whole])[0])
            as_in_file = replace(whole, comments=lines, pieced=False)
            constraints.append(Constraints.of(as_in_file, request.keep, given.source))
            if constraints[-1].brackets:
                others = _OWN_COMMENTS - {TREE_KEY}
                copy.comments = [x for x in whole.comments if comment_key(x) not in others]
    document = replace(given, sentences=blanks, record=given.record.copy(), parsed=True)
    if sum(map(len, blanks)) != sum(map(len, given.sentences)):
        document.text = Document.from_sentences(blanks).text + given.final_space
    return document, constraints


def _enhance(sentence: Sentence, keep: bool) -> None:
    """Fill in the DEPS of a parse and its alternatives. With `keep`, the given values stay."""
    if None in sentence.columns.head:
        raise UsageError("enhanced dependencies need a model that gives dependency trees")
    given, empty_nodes = sentence.columns.deps, sentence.empty_nodes
    enhance(sentence)
    for parse in (sentence, *sentence.alternatives) if keep and any(given) else ():
        parse.columns.deps = [
            old or new for old, new in zip(given, parse.columns.deps, strict=True)
        ]
        parse.empty_nodes = empty_nodes


class _CommentWriter:
    """Writes the comments of sentences found in raw text, and numbers them across parts."""

    def __init__(self) -> None:
        self._count = 0
        self._gap = ""

    def write(self, document: Document) -> None:
        text, name = document.text, " ".join((document.id or "").split())
        if document.part == 0:
            self._count, self._gap = 0, ""
        stem = document.id_stem or id_stem(document.id)
        end = 0
        for sentence in document.sentences:
            start, comments = sentence.offsets[0], sentence.comments
            if self._count == 0 and document.part == 0:
                comments.append(f"# newdoc id = {name}" if name else "# newdoc")
            gap, self._gap = self._gap + text[end:start], ""
            if self._count == 0 or (gap != " " and gap_kind(gap) == PARAGRAPH):
                comments.append("# newpar")
            last = sentence.multiwords[-1] if sentence.multiwords else None
            form = last.form if last and last.end == len(sentence) else sentence.columns.form[-1]
            end = sentence.offsets[-1] + len(form)
            self._count += 1
            spaced = text[start:end]
            if "  " in spaced or not spaced.isprintable():  # as no other white space is
                spaced = " ".join(spaced.split())
            comments += [f"# sent_id = {sentence_id(stem, self._count)}", f"# text = {spaced}"]
        self._gap = text[end:]


class Parser(Model):
    """A loaded parser. Call it on one input, or `pipe` many. It is safe to share among threads.

    A family supplies `_annotate` and `_propose`.
    """

    _review: EndReview | None = None  # rescores the sentence ends that the tokenizer is unsure of
    _given_columns: Sequence[str] = ()  # the input's columns that `_annotate` always receives
    _ranks = True  # whether `_propose` can give more than one parse

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        self._threads = options.threads or default_threads()
        self._tokenizer = Tokenizer.load(folder.read)

    @abstractmethod
    def _annotate(self, sentences: list[Sentence]) -> None:
        """Fill in blank sentences."""

    @abstractmethod
    def _propose(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> list[Candidates]:
        """Fill in blank sentences, and give up to `best` trees for each.

        The trees need not meet the constraints: `apply_candidates` enforces those afterwards.
        """

    def __call__(
        self,
        text: Input,
        keep: str | Iterable[str] = (),
        best: int = 1,
        *,
        line_breaks: LineBreaks = "auto",
        enhanced: bool = False,
    ) -> Document:
        """Parse a string, a `Document`, a `Sentence`, or a list of those or of lists of words.

        `keep` names the columns of a `Document` whose values stay, and that the model completes.
        With `best` above 1, each sentence has up to so many `alternatives`.
        The model decides whether a single line break ends a sentence, unless `line_breaks` is
        "space" or "sentence". With `enhanced`, rules fill the DEPS column from each tree.
        """
        return next(self.pipe([text], keep, best, line_breaks=line_breaks, enhanced=enhanced))

    def pipe(
        self,
        texts: Iterable[Input],
        keep: str | Iterable[str] = (),
        best: int = 1,
        *,
        line_breaks: LineBreaks = "auto",
        enhanced: bool = False,
    ) -> Iterator[Document]:
        """Parse many inputs lazily, in batches, and yield one document for each, in order."""
        if isinstance(texts, str | bytes | Document | Sentence) or not isinstance(texts, Iterable):
            raise UsageError("pipe takes several inputs; call the parser itself on a single one")
        refuse_table(texts)
        request = self._request(keep, best, line_breaks, enhanced)
        return with_provenance(self._stream(texts, request))

    def _request(
        self, keep: str | Iterable[str], best: int, line_breaks: str, enhanced: bool
    ) -> Request:
        request = Request.of(keep, best, line_breaks, enhanced)
        if request.best > 1 and not self._ranks:
            raise UsageError("this model gives only one parse of a sentence")
        return request

    def split(
        self,
        texts: Sequence[str],
        by_line: Sequence[bool] | None = None,
        line_breaks: LineBreaks = "auto",
    ) -> list[list[Sentence]]:
        """The sentences that a parse of each text would have, without annotation or comments.

        This is for arcspan's own integrations. Where `by_line` says so, each line is a sentence.
        """
        return self._tokenizer(texts, by_line, self._review, line_breaks)

    def evaluate(self, path: FilePath, encoding: str | None = None) -> Report:
        """Score on a treebank, from its raw text if it has any. See also `arcspan.evaluate`."""
        from arcspan.parsing.evaluation import evaluate_file  # a parse needs no scorer

        return evaluate_file(self, path, False, (), encoding)

    def with_gold_tags(self) -> Parser:
        """The same model, parsing with the tags of its input in place of its own."""
        raise UsageError("--gold-tags needs a transition-based model, such as en-greedy")

    def tracer(self) -> Callable[[Sentence], str]:
        """A function that draws the steps by which a sentence is parsed."""
        raise UsageError("--trace needs a transition-based model, such as en-greedy")

    def column_labels(self) -> dict[str, list[str]]:
        """The labels that a dependency parser learnt, by column. This is for integrations."""
        return {}

    def subword_embeddings(self) -> tuple[Subwords, Floats] | None:
        """The input embeddings of a pretrained encoder, if the model has one."""
        return None

    def _stream(self, texts: Iterable[Input], request: Request) -> Iterator[Document]:
        comment_writer, size = _CommentWriter(), 0
        # Of the columns that MISC holds, the input loses only those that the model replaces.
        predicted = [x for x in MISC_COLUMNS if x.name in self.folder.manifest.needs]
        stale = [x.misc_key for x in predicted if x.name not in request.keep]
        copied = [*self._given_columns, *(x.name for x in MISC_COLUMNS if x not in predicted)]
        pool: list[tuple[Document, list[Constraints]]] = []
        for given in texts:
            if isinstance(given, str):
                pool.append((Document(given, segmentation="none"), []))
            else:
                document = given if isinstance(given, Document) else _from_words(given)
                pool.append(_copy(document, copied, stale, request))
            size += len(pool[-1][0].text) * request.best
            if size >= POOL_CHARACTERS or len(pool) >= POOL_DOCUMENTS:
                yield from self._parse(pool, comment_writer, request)
                pool, size = [], 0
        yield from self._parse(pool, comment_writer, request)

    @collector_paused()
    def _parse(
        self,
        pool: list[tuple[Document, list[Constraints]]],
        comment_writer: _CommentWriter,
        request: Request,
    ) -> list[Document]:
        raw = [
            (document, constraints)
            for document, constraints in pool
            if document.segmentation != "words"
        ]
        if raw:
            by_line = [document.segmentation == "lines" for document, _ in raw]
            found = self.split([document.text for document, _ in raw], by_line, request.line_breaks)
            for (document, constraints), sentences in zip(raw, found, strict=True):
                document.sentences, document.segmentation = sentences, "words"
                comment_writer.write(document)
                if not request.plain:
                    constraints[:] = [Constraints.of(sentence, ()) for sentence in sentences]
        sentences = [sentence for document, _ in pool for sentence in document.sentences]
        if request.plain:
            self._annotate(sentences)
        else:
            for document, _ in pool:
                request.check(document)
            self._complete(
                sentences, [each for _, constraints in pool for each in constraints], request.best
            )
        for sentence in sentences if request.enhanced else ():
            _enhance(sentence, "deps" in request.keep)
        return [document for document, _ in pool]

    def _complete(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> None:
        """Annotate sentences under constraints, or with alternatives."""
        found = self._propose(sentences, constraints, best)
        for sentence, own, candidates in zip(sentences, constraints, found, strict=True):
            apply_candidates(sentence, own, candidates, best)
