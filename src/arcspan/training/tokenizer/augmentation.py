"""Data augmentation: for each epoch, a treebank's text is varied in the ways that people type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from operator import index
from string import ascii_lowercase
from typing import SupportsIndex

import numpy as np
import regex

from arcspan.kernels.arrays import Array, number, objects
from arcspan.training.tokenizer.tokens import (
    END,
    FINAL,
    GLUED,
    PARAGRAPH,
    SPACE,
    TAG_NUMBERS,
    Token,
    Tokens,
)

CLOSING_QUOTES = ('"', "”", "’", "'", "»")
_ELIDED_NAME = regex.compile(r"\p{L}'\p{Lu}\p{Ll}")
_BRACKETS: tuple[Sequence[str], ...] = ("``", "``", "``", "**", ("**", "**"), "[]", '""', "“”")
_WIDE_QUOTES: list[Sequence[str]] = ["「」", "「」", "「」", "“”", "“”", "“”", "『』", "（）", '""']
_TO_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_TO_NARROW = str.maketrans("，。！？：；（）", ",.!?:;()")
_RECOMBINED = 0.25  # the share of content words that are replaced, in a script without spaces
_OPENERS = 30  # the commonest first words of sentences, among which are the pronouns


def recombined(tokens: Tokens, random: np.random.Generator) -> Tokens:
    """Replace some content words by others with the same tag.

    Each distinct word is equally likely, so rare ones are met in many contexts.
    """
    forms = tokens.forms.copy()
    long = np.fromiter(map(len, forms), np.int64) > 1
    for tag in ("NOUN", "PROPN", "VERB", "ADJ"):
        (places,) = ((tokens.tags == TAG_NUMBERS[tag]) & long & ~tokens.multiword).nonzero()
        pool = objects(dict.fromkeys(forms[places]))
        places = places[random.random(len(places)) < _RECOMBINED]
        forms[places] = pool[random.integers(len(pool), size=len(places))]
    return tokens._replace(forms=forms)


def retyped(tokens: Tokens, random: np.random.Generator) -> Tokens:
    """The tokens with other names, abbreviations, punctuation, spacing and letter case."""
    typist = _Typist(tokens, random)
    typist.add_replies()
    typist.vary_names()
    typist.vary_speech_tags()
    typist.vary_words()
    typist.add_abbreviations()
    typist.add_compounds()
    typist.vary_units()
    typist.vary_initials()
    typist.vary_sentence_ends()
    typist.vary_punctuation()
    typist.add_marks()
    typist.vary_case()
    if not tokens.spaced:
        typist.vary_wide_marks()
        typist.add_wide_quotations()
        typist.vary_widths()
    return typist.finish()


class _Typist:
    """Changes tokens in place. Their number changes only in `finish`.

    Most arrays are masks over the tokens. `np.roll(mask, 1)` marks the token after each marked
    one, and `np.roll(mask, -1)` the token before it.
    """

    def __init__(self, tokens: Tokens, random: np.random.Generator) -> None:
        self.given, self.random = tokens, random
        self._distinct, self._ids = number(tokens.forms.tolist())
        self.forms, self.gaps, self.closes = (
            values.copy() for values in (tokens.forms, tokens.gaps, tokens.closes)
        )
        self.sentence = np.cumsum(self.closes) - self.closes
        self.opens = np.roll(self.closes, 1)  # whether a token starts a sentence
        self.before = np.roll(self.gaps, 1)  # the white space before it
        self.plain = self.where(str.isalnum) & ~tokens.multiword
        self.numbers = self.where(lambda form: form[0].isdigit())
        self.final = self.closes & self.among(*FINAL)
        counts = Counter(self.forms.tolist())
        self.names = self.plain & self.where(
            lambda form: form[0].isupper() and 4 * counts[form.lower()] < counts[form]
        )
        self.titles = self.where(lambda form: form.istitle() and _has_stop(form)) & ~self.closes
        self.dropped = np.zeros(len(self.forms), bool)
        # Each added token goes before the token at its place.
        self.added: list[tuple[SupportsIndex, Token]] = []

    def where(self, test: Callable[[str], object]) -> Array:
        return np.fromiter(map(test, self._distinct), bool)[self._ids]

    def among(self, *options: str) -> Array:
        return self.where(frozenset(options).__contains__)

    def some(self, probability: float, run: int = 1) -> Array:
        """A random mask of whole sentences, which are chosen `run` in a row."""
        return (self.random.random(self.sentence[-1] + 1) < probability)[self.sentence // run]

    def draw(self, where: Array, pool: Array) -> Array:
        """A random member of the pool for each marked token."""
        return pool[self.random.integers(len(pool), size=where.sum())]

    def add_before(self, where: Array, pool: Array) -> None:
        self.added += zip(np.flatnonzero(where), map(Token, self.draw(where, pool)), strict=True)

    def change(self, where: Array, edit: Callable[..., str], *arguments: str) -> None:
        self.forms[where] = objects(edit(form, *arguments) for form in self.forms[where])

    def drop(self, where: Array) -> None:
        """Leave out tokens that end a sentence, which then ends at the token before."""
        where = where & ~self.opens & ~self.dropped
        heirs = np.flatnonzero(where) - 1
        self.gaps[heirs], self.closes[heirs] = self.gaps[heirs + 1], True
        self.dropped |= where

    def vary_names(self) -> None:
        """A name can start as "O'Brien" does, or spell a multiword token, as "IM" and "Ive" do."""
        forms, inner = self.forms, self.names & ~self.opens
        elided = ~self.given.multiword & self.where(_ELIDED_NAME.match)
        if elided.any():
            chosen = inner & self.some(0.01)
            forms[chosen] = objects(x[:2] for x in self.draw(chosen, forms[elided])) + forms[chosen]
        short = self.given.multiword & self.where(lambda form: form.isalpha() and len(form) < 5)
        if short.any():
            chosen = inner & self.some(0.003)
            pool = np.unique(forms[short])
            forms[chosen] = objects(map(str.upper, self.draw(chosen, pool)))
            titled = np.roll(self.names | self.titles, 1) & (self.before == SPACE)
            chosen = inner & titled & self.some(0.02)
            forms[chosen] = objects(map(str.capitalize, self.draw(chosen, pool)))

    def vary_speech_tags(self) -> None:
        """A name, perhaps of two words, can stand for the pronoun in `"Why?" she asked.`"""
        counts = Counter(form.lower() for form in self.given.forms[self.opens & self.plain])
        openers = self.among(*(form for form, _ in counts.most_common(_OPENERS)))
        quoted = self.among(*CLOSING_QUOTES) & np.roll(self.among(",", "?", "!"), 1) & ~self.closes
        pronouns = np.roll(quoted, 1) & openers & np.roll(self.where(str.islower), -1)
        short = pronouns & np.roll(self.among(",", "."), -2)
        found = Counter(self.given.forms[np.roll(short, 1)])
        verbs = self.among(*(form for form, count in found.items() if count > 1))
        chosen = pronouns & np.roll(verbs, -1) & self.some(0.6)
        if self.names.any():
            self.forms[chosen] = self.draw(chosen, np.unique(self.given.forms[self.names]))
        for kind in (self.titles, self.names):
            pool = self.given.forms[kind & np.roll(self.names, -1) & (self.gaps == SPACE)]
            longer = chosen & self.some(0.2)
            if len(pool):
                self.add_before(longer, pool)
        if verbs.any():
            self._add_quotations(verbs, self.given.forms[verbs & np.roll(short, 1)])

    def _add_quotations(self, verbs: Array, pool: Array) -> None:
        """Make a sentence before a name a quoted question. Some get a speech tag as well."""
        named = self.opens & (self.names | self.titles) & (self.before == SPACE)
        saying = np.logical_or.reduce([np.roll(verbs, -distance) for distance in range(1, 5)])
        stops = self.closes & self.among(".") & (self.before == GLUED)
        chosen = stops & np.roll(named & ~saying, -1) & self.some(0.2)
        starts = np.flatnonzero(self.opens)[self.sentence[chosen]]
        stops_at, tags = np.flatnonzero(chosen), self.draw(chosen, pool)
        for start, stop, verb in zip(starts, stops_at, tags, strict=True):
            opening, closing = self.random.choice(['""', '""', "“”"])
            tagged = self.random.random() < 0.25
            mark = Token(self.random.choice(["?", "!"]), GLUED)
            self.added += [(start, Token(opening, GLUED)), (stop, mark)]
            if tagged:
                name = Token(self.given.forms[stop + 1])
                self.added += [(stop, x) for x in (Token(closing), name, Token(verb, GLUED))]
            else:
                self.forms[stop] = closing
            self.final[stop] = False

    def vary_words(self) -> None:
        """A clitic can follow any word, and a word before a number can be abbreviated."""
        forms, plain, numbers, random = self.forms, self.plain, self.numbers, self.random
        multiword = self.given.multiword
        for pool, probability in (
            (forms[plain], 0.1),
            (forms[self.names], 0.05),
            (forms[plain & numbers], 0.03),
        ):
            for at in np.flatnonzero(multiword & self.some(probability)):
                if len(pool) and (mark := forms[at].rfind("'")) > 0:
                    host = pool[random.integers(len(pool))]
                    if mark == len(forms[at]) - 1:  # as in "owls'", the last letter matters
                        host = host.removesuffix(forms[at][mark - 1]) + forms[at][mark - 1]
                    forms[at] = host + forms[at][mark:]
        before_number = plain & ~numbers & np.roll(numbers, -1) & (self.gaps == SPACE)
        for at in np.flatnonzero(before_number & ~self.closes & self.some(0.06)):
            if len(forms[at]) > 4:
                forms[at] = forms[at][: random.integers(2, 5)] + "."

    def add_abbreviations(self) -> None:
        """Before a small letter a full stop mostly ends an abbreviation, or an ordinal: "3."."""
        forms, random = self.forms, self.random
        inside = (self.gaps == SPACE) & ~self.closes & np.roll(self.where(str.islower), -1)
        long = self.plain & self.where(lambda form: form.islower() and len(form) > 4)
        words = inside & long
        for at in np.flatnonzero(words & (random.random(len(forms)) < 0.003)):
            forms[at] = forms[at][: random.integers(2, 5)] + "."
        # The same stumps end sentences, so that a strange word alone is no sign.
        for at in np.flatnonzero(long & np.roll(self.final, -1) & self.some(0.08)):
            forms[at] = forms[at][: random.integers(3, 6)]
        ordinals = self.where(lambda form: form[-1] == "." and form[:-1].isdecimal())
        if (ordinals & inside).sum() > 2:
            for at in np.flatnonzero(words & (random.random(len(forms)) < 0.003)):
                self.added.append((at, Token(f"{random.integers(1, random.choice([10, 32]))}.")))

    def add_compounds(self) -> None:
        """Where a treebank keeps hyphenated words and ellipses whole, it gets more of them."""
        forms, glued = self.forms, self.gaps == GLUED
        whole = self.where(lambda form: "-" in form[1:-1]) & ~self.given.multiword
        cut = self.where(lambda form: "-" in (form[0], form[-1])) & glued & (self.before == GLUED)
        if whole.sum() > 5 * cut.sum():
            words = self.plain & self.where(lambda form: form.isalpha() and len(form) > 3)
            for kind, rate in ((words, 0.003), (words & self.names, 0.02)):
                chosen = kind & (self.random.random(len(forms)) < rate) & ~np.roll(self.final, -1)
                forms[chosen] += "-" + self.draw(chosen, self.given.forms[kind])
        stops = self.among(".")
        if self.among("...").sum() > (stops & glued & np.roll(stops, -1)).sum():
            forms[self.final & stops & self.some(0.02)] = "..."

    def vary_units(self) -> None:
        """A number can be glued to its unit, unless that is a number's ending, such as "th"."""
        words = self.where(lambda form: form.isalpha() and form.islower())
        after_number = np.roll(self.numbers & self.where(lambda x: x[-1].isdigit()), 1)
        units = words & after_number & (self.before == SPACE) & ~self.opens & self.some(0.08)
        endings = {form.lstrip("0123456789") for form in self.forms[self.numbers]}
        letters = objects([*ascii_lowercase, *"µΩWVGMLCFB"])
        for at in np.flatnonzero(units):
            unit = self.forms[at]
            if self.random.random() < 0.6:
                unit = "".join(self.random.choice(letters, self.random.integers(2, 4)))
            if self.random.random() < 0.1:
                unit = unit[:2].lower() + "²"
            if unit not in endings:
                self.forms[at], self.gaps[at - 1] = unit, GLUED
        labels = self.plain & self.where(str.isdecimal) & (self.gaps != GLUED) & self.some(0.02)
        self.forms[labels] += self.draw(labels, objects("aabbcde"))  # as in "Figure 4b"

    def vary_initials(self) -> None:
        """An initial can stand for a name before another. A letter can also end a sentence."""
        letters = objects(form[0] for form in self.given.forms[self.names])
        if not len(letters):
            return
        leading = self.names & np.roll(self.names, -1) & (self.gaps == SPACE) & ~self.closes
        first = leading & ~np.roll(self.names, 1)
        for where in (leading & self.some(0.06), first & self.some(0.03)):
            self.forms[where] = self.draw(where, letters) + "."
        added = first & self.some(0.08)
        for at, letter in zip(np.flatnonzero(added), self.draw(added, letters), strict=True):
            self.added += [(at, Token(f"{letter}."))] * self.random.choice([1, 1, 2])
        last = np.roll(self.final, -1) & self.plain & (self.gaps == GLUED) & (self.before == SPACE)
        last &= ~self.opens & self.some(0.006)
        for at, letter in zip(np.flatnonzero(last), self.draw(last, letters), strict=True):
            self.added.append((at + 1, Token(letter, GLUED)))
            self.gaps[at] = SPACE

    def vary_sentence_ends(self) -> None:
        """Quoted speech can be a question, and an abbreviation's full stop can end a sentence."""
        quoted = np.roll(self.among(*CLOSING_QUOTES), -1) & (self.gaps == GLUED) & ~self.closes
        asked = quoted & self.among(",", ".") & self.some(0.45)
        self.forms[asked] = self.draw(asked, objects("??!"))
        dotted = self.where(lambda form: form[-1] == "." and form[0].isalpha())
        shortened = dotted & self.where(lambda form: "." in form[:-1])
        stops = np.roll(self.final & self.among("."), -1) & (self.gaps == GLUED) & self.plain
        before = Counter(self.given.forms[np.roll(shortened & self.where(str.isupper), -1)])
        usual = np.roll(self.among(*(form for form, _ in before.most_common(1))), 1)  # after "the"
        for kind, last, rate in (
            (str.isupper, self.names, 0.12),
            (str.isupper, usual, 0.1),
            (str.islower, ~self.names, 0.01),
        ):
            pool = self.given.forms[(shortened | (dotted & self.closes)) & self.where(kind)]
            if len(pool):
                chosen = stops & last & ~self.opens & self.some(rate)
                self.forms[chosen] = self.draw(chosen, pool)
                self.drop(np.roll(chosen, 1))

        # More often it stands before a title or a name, as in "U.S. President".
        pool = self.given.forms[shortened & self.where(str.isupper)]
        capitals = self.where(lambda form: form.istitle() and len(form) > 2)
        after_word = np.roll(self.where(str.islower), 1) & (self.before == SPACE) & ~self.opens
        chosen = capitals & after_word & self.some(0.03)
        if len(pool):
            self.add_before(chosen, pool)

    def add_replies(self) -> None:
        """A sentence of one word, such as "No.", can stand before any other."""
        stops = np.roll(self.closes & self.among("."), -1) & (self.gaps == GLUED)
        pool = self.given.forms[self.opens & self.plain & ~self.numbers & ~self.names & stops]
        chosen = self.some(0.005) | self.names & self.some(0.05)
        chosen &= self.opens & (self.before == SPACE)
        if len(pool):
            for at, word in zip(np.flatnonzero(chosen), self.draw(chosen, pool), strict=True):
                self.added += [(at, Token(word, GLUED)), (at, Token(".", closes=True))]

    def vary_punctuation(self) -> None:
        forms, gaps, some, among = self.forms, self.gaps, self.some, self.among
        multiword, curly = self.given.multiword, some(0.2, 4)
        straight = some(0.5, 4)
        for mark, plain in ('“"', '”"', "‘'", "’'"):
            self.change(straight & (multiword | among(mark)), str.replace, mark, plain)
        leading = (self.before != GLUED) & (gaps == GLUED)
        forms[curly & leading & among("'")] = "‘"
        # Whichever quotation marks the treebank has, people also type the others.
        others = among("«", "»", "„", "'") & ((self.before == GLUED) != (gaps == GLUED))
        forms[others & some(0.3, 4)] = '"'
        angled = (forms == '"') & some(0.06, 4)
        forms[angled] = np.where(leading != some(0.3, 4), "«", "»")[angled].astype(object)
        quotes = curly & (forms == '"')
        forms[quotes] = np.where(leading[quotes], "“", "”").astype(object)
        self.change(curly & (multiword | among("'")), str.replace, "'", "’")
        self.change(some(0.04) & multiword & ~among("'"), str.replace, "'", "")
        forms[some(0.2) & among("...")] = "…"
        inside = ~self.opens & ~self.closes & (gaps == SPACE)
        pause = inside & np.roll(self.where(str.islower), -1)
        spaced = (among("...", "…") & ~self.opens & some(0.3)) | (pause & among(",") & some(0.01))
        for at in np.flatnonzero(spaced & ~self.dropped):
            forms[at], gaps[at - 1] = ".", SPACE
            self.added += [(at, Token("."))] * 2
        for at in np.flatnonzero(pause & self.plain & (self.random.random(len(forms)) < 2e-4)):
            self.added += [(at + 1, Token("."))] * 3
        introduces = inside & among(",") & np.roll(leading & among('"', "“"), -1) & some(0.15)
        gaps[np.roll(introduces, -1)] = SPACE  # as in `She said "No."`
        self.dropped |= introduces
        between = inside & (self.before == SPACE)
        dashes = some(0.4) & (among("--", "—") | (between & among("-", "–")))
        forms[dashes] = np.where(some(0.75)[dashes], "—", "–").astype(object)
        tight = dashes & between & some(0.6)
        gaps[tight | np.roll(tight, -1)] = GLUED
        gaps[some(0.01) & (gaps == SPACE) & among(",", ";", *FINAL) & ~self.dropped] = GLUED

    def add_marks(self) -> None:
        """A word can stand between marks, as code does in Markdown, or be left out of a quote."""
        free = self.plain & (self.before == SPACE) & (self.gaps == SPACE) & ~self.closes
        for at in np.flatnonzero(free & (self.random.random(len(free)) < 1.5e-3)):
            opening, closing = _BRACKETS[self.random.integers(len(_BRACKETS))]
            self.added += [(at, Token(opening, GLUED)), (at + 1, Token(closing))]
            self.gaps[at] = GLUED
            if opening == "[":
                self.forms[at] = self.random.choice([self.forms[at], "...", "…"])

    def vary_case(self) -> None:
        self.change(self.some(0.02, 4) | (self.opens & self.some(0.03, 4)), str.lower)
        self.change(self.some(0.005, 2), str.upper)

    def vary_wide_marks(self) -> None:
        """In Chinese and Japanese any end mark can occur, with or without a space after it."""
        forms, stops = self.forms, self.final & self.among("。") & ~self.dropped
        ended = self.final & np.isin(self.gaps, (GLUED, SPACE))
        self.gaps[ended] = np.where(self.some(0.25, 4), SPACE, GLUED)[ended]
        chosen = stops & self.some(0.12)
        forms[chosen] = self.draw(chosen, objects("！？！？!?"))
        self._glue_before(chosen & self.some(0.1), "！？")
        for marks, others in (("「」", "“”"), ("“”", "「」")):
            swapped = self.some(0.3)
            for mark, other in zip(marks, others, strict=True):
                forms[swapped & self.among(mark)] = other

    def _glue_before(self, where: Array, marks: str) -> None:
        drawn = zip(np.flatnonzero(where), self.draw(where, objects(marks)), strict=True)
        self.added += [(at, Token(mark, GLUED)) for at, mark in drawn]

    def add_wide_quotations(self) -> None:
        """A quotation has its own end mark, as in 。」, and its sentence may go on or not."""
        forms, places = self.forms, np.arange(len(self.forms))
        opened = np.maximum.accumulate(places * self.among("「", "“"))
        long = self.among("」", "”") & (places - opened > 6) & np.roll(self.plain, 1)
        self._glue_before(
            long & ~self.closes & np.roll(self.plain, -1) & self.some(0.6), "。。！？"
        )
        starts, commas = np.flatnonzero(self.opens), self.among("，", "、")
        for stop in np.flatnonzero(self.final & self.among("。") & ~self.dropped & self.some(0.08)):
            opening, closing = _WIDE_QUOTES[self.random.integers(len(_WIDE_QUOTES))]
            start = starts[max(self.sentence[stop] - (self.random.random() < 0.25), 0)]
            if commas[start:stop].any() and self.random.random() < 0.5:
                start += commas[start:stop].argmax() + 1
                forms[start - 1] = self.random.choice([forms[start - 1], "："])
            self.added += [(start, Token(opening, GLUED)), (stop, Token(forms[stop], GLUED))]
            forms[stop], self.final[stop] = closing, False

    def vary_widths(self) -> None:
        """Marks, digits and Latin letters come in two widths, and with or without spaces."""
        gaps, narrow = self.gaps, self.where(str.isascii)
        apart = narrow & self.plain & self.some(0.15)
        beside = (apart & np.roll(~narrow, -1)) | (np.roll(apart, -1) & ~narrow)
        gaps[beside & self.plain & np.roll(self.plain, -1) & (gaps == GLUED)] = SPACE
        self.change(narrow & self.some(0.1), lambda form: form.translate(_TO_WIDE))
        marks = self.among(*map(chr, _TO_NARROW)) & self.some(0.06, 2)
        self.change(marks, lambda form: form.translate(_TO_NARROW))
        gaps[marks & ~self.among("（") & (gaps == GLUED) & self.some(0.5, 2)] = SPACE
        self.forms[self.final & self.among("。") & self.some(0.02, 2)] = "．"

    def finish(self) -> Tokens:
        """Join some paragraphs, and leave out some end marks."""
        gaps = self.gaps
        ended = self.final | np.roll(self.final | self.among(*FINAL), 1) | self.where(_has_stop)
        joined = (gaps == PARAGRAPH) & ended & self.some(0.3)
        gaps[joined] = SPACE if self.given.spaced else GLUED
        # The more sentences a treebank has without one, the more it pays to find them.
        unmarked = np.mean(self.plain[self.closes] & (self.given.gaps[self.closes] == SPACE))
        omitted = self.some(0.006 + float(unmarked) / 2) | self.some(0.02, 4)
        self.drop(self.final & omitted & (gaps != GLUED))
        tokens = self.given._replace(forms=self.forms, gaps=gaps, closes=self.closes)
        kept = ~self.dropped
        if self.added:
            places = [index(place) for place, _ in self.added]
            added = Tokens.from_rows([token for _, token in self.added])
            tokens = Tokens(*(np.insert(a, places, b) for a, b in zip(tokens, added, strict=True)))
            kept = np.insert(kept, places, kept[places])
        tokens = tokens.take(kept)
        tokens.gaps[-1] = END
        return tokens


def _has_stop(form: str) -> bool:
    return form[-1] == "."
