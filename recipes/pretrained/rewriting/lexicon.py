"""English verbs and nouns: their forms from AGID, and their uses as counted in raw text."""

from __future__ import annotations

import gzip
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_CHARACTERS = 5_000_000  # read from each raw text
_OBJECT = "(?:the|a|an|his|her|their|its|your|my|them|him|me)"
_PLACE = "(?:in|at|on|through|across|around|along|over|like)"
_ACTIVE = " (?:(?:he|she|it|they|we|I) (?=[a-z]+ed)|(?:is|are|was|were) (?=[a-z]+ing))"
_USES = {
    "any": r" ([a-z]+(?:ed|ing))\b",
    "object": rf" ([a-z]+(?:ed|ing)) {_OBJECT}\b",
    "active": rf"{_ACTIVE}([a-z]+)",
    "alone": rf"{_ACTIVE}([a-z]+)(?:(?<=ed)[.,;]| {_PLACE} )",
    "noun": r" (?:the|a|an|my|his|her|your) ([a-z]+)\b",
    "opening": rf"[\n.] ?([A-Z][a-z]+) {_OBJECT} ",
    "person": r" (?:the|a|an|my|his|her|your) ([a-z]+),? (?:who|told|asked|thinks|loves) ",
}
_PREPOSITIONS = {"near", "round", "down", "back", "out", "off", "over", "till", "even", "except"}
_NO_PERSONS = {"people", "folk", "hose", "mailer", "poster"}  # in the singular
# These need a complement of a special kind, or describe no action.
STATIVE = frozenset(
    """be have do say seem appear become remain include involve mean know want need like think
    believe hope tend belong consist depend contain require seek get go let put feel look sound
    concern regard accord exist lack own cost deserve suppose use happen occur base resemble
    tell give deem range result relate rely refer allow enable cause love hate""".split()  # noqa: SIM905
)


@dataclass
class Lexicon:
    """The lists repeat a verb by its weight: rare verbs come up nearly as often as common ones."""

    forms: dict[tuple[str, str], str]  # by lemma and XPOS
    transitive: list[str]
    intransitive: list[str]
    instructing: list[str]  # seen at the start of a sentence, before an object
    person_nouns: list[str]

    def form(self, lemma: str, xpos: str) -> str | None:
        if (lemma, "VBZ") not in self.forms:
            return None
        return lemma if xpos in ("VB", "VBP") else self.forms.get((lemma, xpos))


def read_lexicon(data: Path) -> Lexicon:
    forms: dict[tuple[str, str], str] = {}
    for form, upos, lemma, tags, level in _rows(data / "lexical/agid/inflections.tsv.gz"):
        if upos in ("VERB", "NOUN") and level == "0":
            for tag in tags.split(","):
                forms.setdefault((lemma, tag), form)
    pairs = _rows(data / "lexical/wordnet-synonyms.tsv.gz")
    known = {word for *words, part in pairs if part == "v" for word in words}
    uses = {name: Counter[str]() for name in _USES}
    for path in sorted(data.glob("raw/*.txt.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            text = file.read(_CHARACTERS)
        for name, pattern in _USES.items():
            uses[name].update(re.findall(pattern, text))
    lexicon = Lexicon(forms, [], [], [], [])
    for lemma in sorted(known - STATIVE - _PREPOSITIONS):
        past, gerund = forms.get((lemma, "VBD"), ""), forms.get((lemma, "VBG"), "")
        seen, objects, active, alone = (
            uses[name][past] + uses[name][gerund] for name in ("any", "object", "active", "alone")
        )
        if len(lemma) < 3 or not past or seen < 2:
            continue
        weight = (2 if seen > 10 else 1) * (3 if uses["noun"][lemma] > 1 else 1)
        if objects >= max(2, 0.12 * seen):
            lexicon.transitive += [lemma] * weight
        if alone >= max(1, 0.35 * active) and objects <= 0.15 * seen:
            lexicon.intransitive += [lemma] * weight
        if objects and (opening := uses["opening"][lemma.title()]):
            lexicon.instructing += [lemma] * weight * min(opening, 3)
    for noun, count in sorted(uses["noun"].items()):
        plural = forms.get((noun, "NNS"), "")
        signs = uses["person"][noun] + uses["person"][plural]
        if noun in _NO_PERSONS:
            continue
        if plural and signs >= max(2, 0.025 * (count + uses["noun"][plural])) and count > 3:
            lexicon.person_nouns.append(noun)
    return lexicon


def _rows(path: Path) -> Iterator[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for line in file:
            yield line.rstrip("\n").split("\t")
