"""A treebank's text laid out in lines, in the ways that files hold it.

Paragraphs become documents of random length. A document may have headings, lists, tables and
markup, a paragraph or a sentence on each line, or lines that are wrapped at some width.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from string import ascii_lowercase

from arcspan.document import Sentence
from arcspan.parsing.tokenizer.lines import width
from arcspan.parsing.tokenizer.unspaced import unspaced_words
from arcspan.training.tokenizer.tokens import (
    END,
    FINAL,
    GLUED,
    INDENT,
    LINE,
    PARAGRAPH,
    SPACE,
    Token,
    Tokens,
    surface,
)

Block = list[Token]

_LAID_OUT = 0.45  # the share of documents; the others have only blank lines
_PHRASE_WORDS, _HEADING_WORDS = 7, 12
_BULLETS = ("-", "-", "-", "*", "*", "•", "•", "–", "+", "·", "o", "▪")
_WIDE_BULLETS = ("・", "・", "●", "■", "※")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_MARKUP = ("<p>", "</p>"), ("<p>", "</p>"), (None, "<br>")


def phrases_of(sentences: Iterable[Sentence]) -> list[Block]:
    """What may serve as a heading or a list item: short sentences, and noun phrases."""
    phrases = []
    for sentence in sentences:
        columns = sentence.columns
        if len(sentence) <= _HEADING_WORDS:
            phrases.append(_without_stop(surface(sentence, 0, len(sentence))))
        below: dict[int, list[int]] = {}
        for index, head in enumerate(columns.head):
            if head and columns.deprel[index] not in ("case", "cc", "punct", "mark"):
                below.setdefault(head - 1, []).append(index)
        for index, relation in enumerate(columns.deprel):
            if columns.upos[index] in ("NOUN", "PROPN") and relation in ("obj", "obl", "nsubj"):
                words = [index]
                for word in words:
                    words += below.get(word, ())
                start, end = min(words), max(words) + 1
                start += columns.deprel[start] == "det" and len(phrases) % 4 > 0
                whole = not any(map(sentence.multiword_at, (start, end - 1)))
                if end - start <= _PHRASE_WORDS and whole:
                    phrases.append(surface(sentence, start, end))
    return phrases


def _without_stop(tokens: Block) -> Block:
    if len(tokens) > 1 and tokens[-1].form in (".", "。"):
        return [*tokens[:-2], tokens[-2]._replace(closes=True, sure=True)]
    return tokens


def _sentences(block: Block) -> list[Block]:
    ends = [index for index, token in enumerate(block[:-1], 1) if token.closes]
    return [block[start:end] for start, end in pairwise([0, *ends, len(block)])]


def _ended(block: Block, gap: int) -> Block:
    return [*block[:-1], block[-1]._replace(gap=gap, closes=True, sure=True)]


class _Writer:
    """Lays out one document, with habits that are drawn at random."""

    def __init__(self, random: Random, phrases: Sequence[Block], spaced: bool) -> None:
        self._random, self._phrases, self._spaced = random, phrases, spaced
        self._blank = random.choice((0, 0, 0, 0.2, 0.7, 1))  # how often a blank line follows
        self._structure = random.choice((0, 0.1, 0.3, 0.5)) if phrases else 0
        self._indented = random.random() < 0.1  # the first line of a paragraph
        self._markup = random.choice(_MARKUP) if random.random() < 0.04 else (None, None)
        self._lines = random.choices(("long", "wrapped", "sentences", "clauses"), (9, 9, 1, 1))[0]
        self._width = random.choice((72, 76, 80, *(random.randint(50, 120) for _ in range(4)), 0))
        self._width = self._width or random.randint(24, 50)
        self._jitter = random.choice((0, 0, 0, 0.06, 0.15))  # as in a proportional font
        self._ragged = random.random() < 0.15  # as in a caption or a note
        if self._ragged:
            self._width, self._jitter = random.randint(20, 60), 0.6
        self._unwrapped = random.choice((0, 0.4)) * (self._blank > 0.5)  # share of paragraphs
        self._quoted = ""  # the mark before each line of a quoted mail or a comment
        if self._lines == "wrapped" and spaced and not self._ragged and random.random() < 0.1:
            self._quoted = random.choice(">>>#")

    def _sometimes(self, probability: float) -> bool:
        return self._random.random() < probability

    def __call__(self, paragraphs: Iterable[Block]) -> Block:
        tokens: Block = []
        if self._structure and self._sometimes(0.3):  # a text that is nothing but a list
            tokens += _ended(self._heading() * self._sometimes(0.5) + self._list([]), END)
        for paragraph in paragraphs:
            if self._sometimes(self._structure * (1 if tokens else 2)):
                tokens += self._heading()
            if self._sometimes(self._structure / 12):
                tokens += self._table()
            if self._sometimes(self._structure / 2):
                tokens += self._list(paragraph)
            else:
                tokens += self._block(paragraph, self._gap())
        return _ended(tokens, END)

    def _gap(self) -> int:
        return PARAGRAPH if self._sometimes(self._blank) else INDENT if self._indented else LINE

    def _phrase(self, case: str, tries: int = 1) -> Block:
        """The shortest of some random phrases."""
        phrase = min(self._random.choices(self._phrases, k=tries), key=len)
        forms = [token.form for token in phrase]
        if case == "upper":
            forms = [form.upper() for form in forms]
        for index, form in enumerate(forms if case != "plain" else ()):
            if index == 0 or (case == "title" and len(form) > 3):
                forms[index] = form[0].upper() + form[1:]
        return [token._replace(form=form) for token, form in zip(phrase, forms, strict=True)]

    def _heading(self) -> Block:
        random = self._random
        heading = self._phrase(random.choices(("title", "first", "upper"), (5, 4, 1))[0])
        number = f"{random.randint(1, 9)}"
        lead = random.choice(
            (
                [Token("#" * random.randint(1, 3))],
                [Token(number, GLUED), Token(".")],
                [Token(f"{number}.{random.randint(1, 9)}")],
                *[[]] * 6,
            )
        )
        tokens = self._block(
            lead + heading, PARAGRAPH if self._sometimes(self._blank / 2) else LINE
        )
        if not lead and self._sometimes(0.05):
            rule = Token(random.choice("=-") * random.randint(4, 20))
            tokens = _ended(tokens, LINE) + _ended([rule], self._gap())
        return tokens

    def _markers(self, count: int) -> list[Block]:
        random = self._random
        kinds = {"none": 8, "bullet": 7, "number": 6, "letter": 2, "roman": 1, "other": 2}
        kind = random.choices(list(kinds), list(kinds.values()))[0]
        if kind == "other":
            marker = random.choice((self._check_box, self._time_stamp, self._speaker))
            return [marker() for _ in range(count)]
        if kind in ("none", "bullet"):
            bullet = Token(random.choice(_BULLETS))
            if not self._spaced and self._sometimes(0.5):
                bullet = Token(random.choice(_WIDE_BULLETS), GLUED)
            return [[bullet] if kind == "bullet" else []] * count
        first = 1 if self._sometimes(0.8) else random.randint(2, 20)
        numbers = [f"{number}" for number in range(first, first + count)]
        labels = {"number": numbers, "letter": ascii_lowercase, "roman": _ROMAN}[kind]
        upper = self._sometimes(0.25)
        before, after = random.choice([([], ".")] * 4 + [([], ")"), ([Token("(", GLUED)], ")")])
        labels = [labels[index % len(labels)] for index in range(count)]
        closer = Token(after)
        if not self._spaced and self._sometimes(0.6):
            before = [Token("（", GLUED)] * len(before)
            closer = Token("）" if after == ")" else random.choice(".．、"), GLUED)
        return [[*before, Token(x.upper() if upper else x, GLUED), closer] for x in labels]

    def _check_box(self) -> Block:
        mark = [Token("[", GLUED), Token("x", GLUED)] if self._sometimes(0.5) else [Token("[")]
        return [Token("-"), *mark, Token("]")]

    def _time_stamp(self) -> Block:
        month, day, hour, minute = (self._random.randint(1, top) for top in (12, 28, 23, 59))
        date = [Token(f"20{hour:02}-{month:02}-{day:02}")] * (self._width % 2)
        return [*date, Token(f"{hour:02}:{minute:02}:{day:02}")]

    def _speaker(self) -> Block:
        return [Token(self._phrase("first", 6)[-1].form.capitalize(), GLUED), Token(":")]

    def _table(self) -> Block:
        """Each row is a sentence."""
        random, bar = self._random, Token("|")
        numeric = [self._sometimes(0.4) for _ in range(random.randint(2, 4))]
        tokens: Block = []
        for row in range(random.randint(2, 8)):
            line = [bar]
            for number in numeric:
                cell = self._phrase(random.choice(("first", "plain")), 4)
                cell = [Token(f"{random.randint(0, 999)}")] if number and row else cell
                line += [*cell[:-1], cell[-1]._replace(gap=SPACE, closes=False), bar]
            tokens += _ended(line, LINE)
            if row == 0:
                rule = [Token("|", GLUED), Token("-" * random.randint(3, 9), GLUED)] * len(numeric)
                tokens += _ended([*rule, bar], LINE)
        return _ended(tokens, self._gap())

    def _list(self, paragraph: Block) -> Block:
        """The paragraph's sentences as items, or the paragraph with a list of phrases after it."""
        tokens, items = [], _sentences(paragraph)
        if len(items) == 1 or self._sometimes(0.4):
            if len(paragraph) > 1 and paragraph[-1].form == "." and self._sometimes(0.6):
                paragraph = [*paragraph[:-1], paragraph[-1]._replace(form=":")]
            if paragraph and self._sometimes(0.8):
                tokens = self._block(paragraph, self._gap())
            case, tries = self._random.choice(("first", "plain")), self._random.choice((1, 1, 8))
            items = [self._phrase(case, tries) for _ in range(self._random.randint(2, 8))]
        elif self._sometimes(0.5):
            items = list(map(_without_stop, items))
        markers = self._markers(len(items))
        inline = len(markers[0]) > 1 and all(item[-1].form in FINAL for item in items)
        between = self._random.choices((LINE, INDENT, PARAGRAPH, SPACE), (8, 1, 1, 6 * inline))[0]
        for marker, item in zip(markers, items, strict=True):
            hanging = INDENT if marker and between == LINE and self._width % 8 < 4 else LINE
            tokens += self._block(marker + item, between, hanging)
        return _ended(tokens, self._gap())

    def _block(self, tokens: Block, gap: int, wrap: int = LINE) -> Block:
        """A paragraph or an item, wrapped into lines, with `gap` after it."""
        opener, closer = self._markup
        if opener:
            tokens = [Token(opener, GLUED), *tokens]
        if closer:
            tokens = [*tokens[:-1], tokens[-1]._replace(gap=GLUED, closes=False), Token(closer)]
            gap = GLUED if self._sometimes(0.2) else gap
        tokens = _ended(tokens, gap)
        ends = [] if self._sometimes(self._unwrapped) else list(self._line_ends(tokens))
        for index in reversed(ends):
            tokens[index] = tokens[index]._replace(gap=wrap)
            if self._quoted:
                tokens.insert(index + 1, Token(self._quoted))
        return [Token(self._quoted), *tokens] if self._quoted else tokens

    def _limit(self) -> float:
        return self._width * (1 - self._jitter * self._random.random())

    def _line_ends(self, tokens: Block) -> Iterator[int]:
        """The tokens after which a line ends inside a block."""
        column, last, limit = 0, -1, self._limit()
        for index, token in enumerate(tokens):
            column += width(token.form)
            if self._lines in ("wrapped", "clauses") and column > limit and last >= 0:
                yield last
                column = sum(width(x.form) for x in tokens[last + 1 : index + 1])
                last, limit = -1, self._limit()
            if index < len(tokens) - 1 and (token.gap == SPACE or not self._spaced):
                column += token.gap == SPACE
                # A short line before a capital is far more often a heading.
                last = last if self._ragged and tokens[index + 1].form[0].isupper() else index
                if self._is_line_end(token, column):
                    yield index
                    column, last = 0, -1

    def _is_line_end(self, token: Token, column: int) -> bool:
        if self._lines == "clauses" and token.form == "," and column > 20:
            return self._sometimes(0.6)
        if not (token.closes and token.sure):
            return False
        # Where a treebank's sentence has no end mark, the original mostly had a line break.
        unmarked = token.form[-1].isalnum() or token.form == ","
        return self._lines in ("sentences", "clauses") or (unmarked and self._sometimes(0.5))


def _paragraphs(tokens: Block, random: Random) -> Iterator[Block]:
    """Long paragraphs are cut, since some treebanks mark none."""
    start = 0
    for end, token in enumerate(tokens, 1):
        long = end - start > 100 and token.closes and token.form in FINAL and random.random() < 0.3
        if long or token.gap in (PARAGRAPH, END) or end == len(tokens):
            yield tokens[start:end]
            start = end


def wrapped_in_words(tokens: Tokens, seed: int) -> Tokens:
    """Move line breaks into the next word, as they fall in a script without spaces."""
    random, forms, gaps = Random(seed), tokens.forms.copy(), tokens.gaps.copy()
    for at in ((gaps == LINE) & ~tokens.closes).nonzero()[0].tolist():
        form = forms[at + 1]
        if unspaced_words([form]) and form.isalpha() and random.random() < 0.8:
            cut = random.randrange(1, len(form))
            forms[at + 1], gaps[at] = f"{form[:cut]}\n{form[cut:]}", GLUED
    return tokens._replace(forms=forms, gaps=gaps)


def laid_out(tokens: Tokens, phrases: Sequence[Block], seed: int) -> Tokens:
    """The tokens as documents, some of which are laid out in lines."""
    random, spaced = Random(seed), tokens.spaced
    ends = (tokens.closes & tokens.sure).nonzero()[0] + 1
    parts: list[Tokens] = []
    start = sentence = 0
    while start < len(tokens.forms):
        sentence += random.choice((1, 2, 3, 5, 10, 20, 40))
        end = int(ends[sentence - 1]) if sentence < len(ends) else len(tokens.forms)
        part, start = tokens.take(slice(start, end)), end
        if random.random() < _LAID_OUT:
            paragraphs = _paragraphs(part.rows(), random)
            part = Tokens.from_rows(_Writer(random, phrases, spaced)(paragraphs))
            if parts:
                parts[-1].gaps[-1] = END
        parts.append(part)
    return Tokens.join(parts)
