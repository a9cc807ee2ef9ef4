"""The interface that every parser has: texts, words or documents in, parsed documents out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from arcspan.document import Columns, DataError, Document, Sentence, UsageError, normalise
from arcspan.document.ranking import gathered
from arcspan.document.sentence import comment_key
from arcspan.formats.identifiers import id_stem, sentence_id
from arcspan.formats.records import refuse_table
from arcspan.runtime.atoms import PARAGRAPH, gap_kind
from arcspan.runtime.candidates import Candidates, Propose, settle
from arcspan.runtime.kept import Kept
from arcspan.runtime.plain import HYPHENS
from arcspan.runtime.request import LineBreaks, Request
from arcspan.runtime.tokenizer import Review, Tokenizer

Input = str | Document | Sequence[Sequence[str]]

POOL_CHARACTERS = 72_000  # inputs are gathered up to this size, so that batches are full
POOL_DOCUMENTS = 2000
_HYPHENATION = re.compile(rf"[{HYPHENS}]\s+(?=\S)")  # the one line break that a word may hold
_OWN_COMMENTS = frozenset({"constituency", "constituency_confidence", "pieced"})


def _from_words(sentences: Sequence[Sequence[str]]) -> Document:
    if not isinstance(sentences, list | tuple):
        raise UsageError(
            f"cannot parse {type(sentences).__name__}: pass a string, a Document, "
            "or a list of sentences that are lists of words"
        )
    if any(isinstance(sentence, str) for sentence in sentences):
        raise UsageError(
            "a list of strings is ambiguous: use pipe(texts) for several texts, "
            "or pass [words] for one sentence that is already split"
        )
    for number, words in enumerate(sentences, 1):
        if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
            raise UsageError(f"sentence {number} is not a list of strings")
    return Document.from_sentences(Sentence(Columns.of(words)) for words in sentences)


def _without_confidence(misc: str | None) -> str | None:
    if misc is None or "Confidence=" not in misc:
        return misc
    return "|".join(x for x in misc.split("|") if not x.startswith("Confidence=")) or None


def blank(sentence: Sentence, source: str | None = None) -> Sentence:
    """A copy with the segmentation, the user's comments and MISC, and no other annotation."""
    forms = sentence.columns.form
    broken = "\n" in "".join(forms) and any("\n" in _HYPHENATION.sub("", x) for x in forms)
    if not forms or not all(map(str.strip, forms)) or broken:
        cause = "a sentence has no words, or a word is blank or holds a line break"
        raise DataError(cause, source, sentence.line)
    return Sentence(
        Columns.of(forms, [_without_confidence(misc) for misc in sentence.columns.misc]),
        [comment for comment in sentence.comments if comment_key(comment) not in _OWN_COMMENTS],
        list(sentence.multiwords),
        offsets=list(sentence.offsets),
        line=sentence.line,
        verbatim=sentence.verbatim,
    )


def _copy(given: Document, tags: Sequence[str], request: Request) -> tuple[Document, list[Kept]]:
    """A document to annotate, so that the caller's stays as it is, and what its sentences keep.

    Trees lose their traces, and a sentence that is repeated with ranks stands once.
    """
    blanks, kept = [], []
    for original in gathered(given.sentences):
        sentence = normalise(original)
        if not len(sentence) and sentence.brackets is not None:
            continue
        blanks.append(copy := blank(sentence, given.source))
        for name in tags:
            setattr(copy.columns, name, list(getattr(sentence.columns, name)))
        if not request.plain:
            whole = original if len(original) == len(sentence) else sentence
            stated = (whole.alternatives or [whole])[0].comments  # errors count the file's lines
            kept.append(Kept.of(replace(whole, comments=stated), request.keep, given.source))
            if kept[-1].brackets:
                others = _OWN_COMMENTS - {"constituency"}
                copy.comments = [x for x in whole.comments if comment_key(x) not in others]
    document = replace(given, sentences=blanks, record=given.record.copy(), parsed=True)
    if sum(map(len, blanks)) != sum(map(len, given.sentences)):
        gap = given.text[len(given.text.rstrip()) :]  # before the next part
        document.text = Document.from_sentences(blanks).text + gap
    return document, kept


class _Headers:
    """Writes the comments of sentences found in raw text, counting on across a document's parts."""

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
            spaced = " ".join(text[start:end].split())
            comments += [f"# sent_id = {sentence_id(stem, self._count)}", f"# text = {spaced}"]
        self._gap = text[end:]


class Parser:
    """A loaded parser. Call it on one input, or `pipe` many. It is safe to share among threads."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        annotate: Callable[[list[Sentence]], None],
        review: Review | None = None,
        keep: Sequence[str] = (),
        propose: Propose | None = None,
    ) -> None:
        """`keep` names the columns of the input that `annotate` is always given.

        Without `propose` there is one parse, and what a call keeps is grafted onto it.
        """
        self._keep = keep
        self._propose = propose
        self._review = review
        self._tokenizer = tokenizer
        self._annotate = annotate

    def __call__(
        self,
        text: Input,
        keep: str | Iterable[str] = (),
        best: int = 1,
        *,
        line_breaks: LineBreaks = "auto",
    ) -> Document:
        """Parse a string, a `Document`, or a list of sentences that are lists of words.

        `keep` names the columns of a `Document` whose values stay, and that the model completes.
        With `best` above 1, each sentence has up to so many `alternatives`.
        The model weighs a single line break, unless `line_breaks` is "space" or "sentence".
        """
        return next(self.pipe([text], keep, best, line_breaks=line_breaks))

    def pipe(
        self,
        texts: Iterable[Input],
        keep: str | Iterable[str] = (),
        best: int = 1,
        *,
        line_breaks: LineBreaks = "auto",
    ) -> Iterator[Document]:
        """Parse many inputs lazily, in batches, and yield one document for each, in order."""
        if isinstance(texts, str | bytes | Document) or not isinstance(texts, Iterable):
            raise UsageError("pipe takes several inputs; call the parser itself on a single one")
        refuse_table(texts)
        request = Request.of(keep, best, line_breaks)
        if request.best > 1 and self._propose is None:
            raise UsageError("this model gives only one parse of a sentence")
        return self._stream(texts, request)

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

    def _stream(self, texts: Iterable[Input], request: Request) -> Iterator[Document]:
        headers, size = _Headers(), 0
        pool: list[tuple[Document, list[Kept]]] = []
        for given in texts:
            if isinstance(given, str):
                pool.append((Document(given, segmentation="none"), []))
            else:
                document = given if isinstance(given, Document) else _from_words(given)
                pool.append(_copy(document, self._keep, request))
            size += len(pool[-1][0].text) * request.best
            if size >= POOL_CHARACTERS or len(pool) >= POOL_DOCUMENTS:
                yield from self._parse(pool, headers, request)
                pool, size = [], 0
        yield from self._parse(pool, headers, request)

    def _parse(
        self, pool: list[tuple[Document, list[Kept]]], headers: _Headers, request: Request
    ) -> list[Document]:
        raw = [(document, kept) for document, kept in pool if document.segmentation != "words"]
        if raw:
            by_line = [document.segmentation == "lines" for document, _ in raw]
            found = self.split([document.text for document, _ in raw], by_line, request.line_breaks)
            for (document, kept), sentences in zip(raw, found, strict=True):
                document.sentences, document.segmentation = sentences, "words"
                headers.write(document)
                if not request.plain:
                    kept[:] = [Kept.of(sentence, ()) for sentence in sentences]
        sentences = [sentence for document, _ in pool for sentence in document.sentences]
        if request.plain:
            self._annotate(sentences)
        else:
            for document, _ in pool:
                request.check(document)
            self._complete(sentences, [each for _, kept in pool for each in kept], request.best)
        return [document for document, _ in pool]

    def _complete(self, sentences: list[Sentence], kept: list[Kept], best: int) -> None:
        if self._propose is None:
            self._annotate(sentences)
            found = [Candidates()] * len(sentences)
        else:
            found = self._propose(sentences, kept, best)
        for sentence, own, candidates in zip(sentences, kept, found, strict=True):
            settle(sentence, own, candidates, best)
