"""Writing matches: marked in their sentences, or as their trees or sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from arcspan.document import DataError, Document, Sentence, Tree
from arcspan.document.sentence import space_follows
from arcspan.document.tree import escape
from arcspan.drawing.cells import neutralise
from arcspan.enhanced.on_demand import with_graph
from arcspan.formats.conllu_writer import format_sentence
from arcspan.formats.iob2_writer import write_iob2
from arcspan.formats.options import WriteOptions
from arcspan.patterns.matches import Match

MATCH_STYLE, NAME_STYLE, PLACE_STYLE = "1;31", "36", "32"
CONTEXT_WORDS = 100  # on each side of a match, so that output is linear in a sentence's length


def in_context(sentence: Sentence, start: int, end: int) -> tuple[str, str, str]:
    """The text before the words `start:end`, their own, and the text after them."""
    first, last = max(0, start - CONTEXT_WORDS), min(len(sentence), end + CONTEXT_WORDS)

    def gap(index: int) -> str:
        if index in (0, len(sentence)):
            return ""
        token = sentence.multiword_at(index - 1)
        if token is not None and index < token.end:
            return " " * ("".join(sentence.columns.form[token.start : token.end]) != token.form)
        return " " * space_follows(token.misc if token else sentence.columns.misc[index - 1])

    return (
        "… " * (first > 0) + sentence.spell(first, start) + gap(start),
        sentence.spell(start, end),
        gap(end) + sentence.spell(end, last) + " …" * (last < len(sentence)),
    )


def named_texts(match: Match) -> dict[str, str | None]:
    """The text of each named node, and then the label of each named relation."""
    nodes = {name: None if node is None else node.text for name, node in match.named.items()}
    return nodes | match.relations


def styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{neutralise(text)}\x1b[0m" if colour else neutralise(text)


def place(match: Match, files: bool) -> str:
    return f"{match.source}:" * files + match.sentence_id


def marked(matches: Iterable[Match], *, files: bool, colour: bool) -> Iterator[str]:
    """A line for each match: its place, its sentence, and its named nodes."""
    for match in matches:
        before, own, after = in_context(match.sentence, *match.span)
        where = styled(f"{place(match, files)}:", PLACE_STYLE, colour)
        own = styled(own if colour else f"[[{own}]]", MATCH_STYLE, colour)
        names = "".join(
            f"\t{styled(name + '=', NAME_STYLE, colour)}{neutralise(text)}"
            for name, text in named_texts(match).items()
            if text is not None
        )
        yield f"{where} {neutralise(before)}{own}{neutralise(after)}{names}\n"


def subtrees(matches: Iterable[Match], constituents: bool) -> Iterator[str]:
    """Each matching subtree; for a dependency pattern, the tree of each matching sentence."""
    if constituents:
        for node in (match.node for match in matches):
            yield f"{node if isinstance(node, Tree) else escape(node.text)}\n"
        return
    for match in _once_a_sentence(matches):
        if match.sentence.constituency is None:
            cause = f"sentence {match.sentence_id} has no constituency tree to write"
            raise DataError(cause, match.source, match.sentence.line)
        yield f"{match.sentence.constituency}\n"


def sentences(matches: Iterable[Match], enhanced: bool = False) -> Iterator[str]:
    """Each matching sentence as CoNLL-U. With `enhanced`, it has the graph that was searched."""
    for match in _once_a_sentence(matches):
        sentence = with_graph(match.sentence, match.source) if enhanced else match.sentence
        yield format_sentence(sentence, WriteOptions())


def tagged_sentences(matches: Iterable[Match]) -> Iterator[str]:
    documents = (Document("", [match.sentence]) for match in _once_a_sentence(matches))
    return write_iob2(documents, WriteOptions())


def _once_a_sentence(matches: Iterable[Match]) -> Iterator[Match]:
    last = None
    for match in matches:
        if match.sentence is not last:
            last = match.sentence
            yield match
