"""An inflection lexicon: the lemmas of forms that a treebank is too small to hold."""

from __future__ import annotations

import gzip
from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from arcspan.parsing.lemmas.rules import LemmaRule
from arcspan.store.folder import ModelFolder

INFLECTIONS = "inflections.json.gz"
_HEAD = 4  # forms that share this many first letters are stored together
_SHORTEST_STEM, _SHORTEST_PREFIX = 4, 2  # of a word that is read as a prefix and a listed form

Analyses = dict[str, str]  # a form's lemma by "UPOS XPOS", and by "UPOS" for any other XPOS


class Inflections(msgspec.Struct):
    """Known words in lower case, with their lemmas if those are listed.

    `lines` maps the first letters of some forms to a line for each: the rest of the form, then its
    tags and lemmas, all between tabs. An empty lemma is the form itself. Searching a few lines is
    as fast as a dictionary of all forms, which would be slow to load and ten times larger.
    """

    lines: dict[str, str] = {}
    rules: dict[str, list[LemmaRule]] = {}  # the regular endings of each "UPOS XPOS"

    @classmethod
    def of(cls, words: Mapping[str, Analyses], rules: dict[str, list[LemmaRule]]) -> Inflections:
        lines: dict[str, str] = defaultdict(lambda: "\n")
        for form, analyses in sorted(words.items()):
            fields = (f"{tag}\t{lemma * (lemma != form)}\t" for tag, lemma in analyses.items())
            lines[form[:_HEAD]] += f"{form[_HEAD:]}\t{''.join(fields)}\n"
        return cls(dict(lines), rules)

    @classmethod
    def read(cls, folder: ModelFolder) -> Inflections:
        if INFLECTIONS not in folder.manifest.checksums:
            return cls()
        return msgspec.json.decode(gzip.decompress(folder.read(INFLECTIONS)), type=cls)

    def files(self) -> dict[str, bytes]:
        if not self.lines:
            return {}
        return {INFLECTIONS: gzip.compress(msgspec.json.encode(self), mtime=0)}

    def __iter__(self) -> Iterator[str]:
        for head, lines in self.lines.items():
            yield from (head + line.partition("\t")[0] for line in lines.split("\n")[1:-1])

    def __contains__(self, form: str) -> bool:
        return bool(self._line(form))

    def _line(self, form: str) -> str:
        lines = self.lines.get(form[:_HEAD], "")
        start = lines.find(f"\n{form[_HEAD:]}\t") + 1
        return lines[start : lines.index("\n", start)] if start else ""

    def analyses(self, form: str) -> Analyses:
        fields = self._line(form).split("\t")
        return {tag: x or form for tag, x in zip(fields[1::2], fields[2::2], strict=False)}

    def listed(self, form: str, tag: str) -> str | None:
        """The form's lemma with this "UPOS XPOS", or else with its UPOS."""
        fields = self._line(form).split("\t")
        tags = fields[1::2]
        if tag in tags or (tag := tag.partition(" ")[0]) in tags:
            return fields[2 * tags.index(tag) + 2] or form
        return None

    def unlisted(self, form: str, tag: str, guess: str) -> str | None:
        """The likeliest lemma of a form that is not listed, if its tag marks an inflection.

        That is the `guess` if it is a known word, or else a known word that a regular ending leads
        to, or else the lemma of the form's longest listed ending, as "outsold" has "sold".
        """
        if tag not in self.rules:
            return None
        if guess != form and guess in self:
            return guess
        for rule in self.rules[tag]:
            if (lemma := rule.apply(form)) != form and len(lemma) > 2 and lemma in self:
                return lemma
        for cut in range(max(_SHORTEST_PREFIX, len(form) - 20), len(form) - _SHORTEST_STEM + 1):
            if (found := self.listed(form[cut:], tag)) and found != form[cut:]:
                return form[:cut] + found
        return None
