"""From treebanks to `Stems`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from arcspan.document import Sentence
from arcspan.parsing.lemmas.compounds import fit_boundaries
from arcspan.parsing.lemmas.lexicon import tag_name
from arcspan.parsing.lemmas.rules import shared_start
from arcspan.parsing.lemmas.spelling import JOINER, Spelling
from arcspan.parsing.lemmas.stems import Stems, case_context
from arcspan.parsing.plain import plain_word

_Words = Counter[tuple[str, str, str]]  # of tags, plain forms and plain lemmas
_Lemmas = dict[tuple[str, str], list[str]]  # by tag and form in lower case, the usual one first

_SLIP, _SLIPS = 0.05, 2  # up to this share and number of a form's uses, a lemma is a mistake
_SETTLED = 0.8  # the share of a lemma's uses that one letter case needs, to be stored
_JOINED = 0.05  # the share of the forms whose lemmas must add a joiner, for it to be one
_INFLECTION = 8  # stems that an ending needs, not to be taken for a part of a compound


def _count_words(sentences: Iterable[Sentence]) -> _Words:
    rows: Counter[tuple[str | None, str | None, str, str]] = Counter(
        (upos, xpos, form, lemma)
        for x in (sentence.columns for sentence in sentences)
        for upos, xpos, form, lemma, feats in zip(
            x.upos, x.xpos, x.form, x.lemma, x.feats, strict=True
        )
        if lemma and "Typo=Yes" not in (feats or "") and "\t" not in form + lemma
    )
    words: _Words = Counter()
    for (upos, xpos, form, lemma), count in rows.items():
        words[tag_name(upos, xpos), plain_word(form), plain_word(lemma)] += count
    return words


def _is_dotless(words: _Words, otherwise: bool) -> bool:
    """Whether lemmas more often have a dotless than a dotted i for their form's first I."""
    letters = Counter(lemma[form.index("I") :][:1] for _, form, lemma in words if "I" in form)
    return letters["ı"] > letters["i"] if letters["ı"] != letters["i"] else otherwise


def _lemmas(words: _Words, spelling: Spelling) -> _Lemmas:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (tag, form, lemma), count in words.items():
        counts[tag, spelling.lower(form)][spelling.lower(lemma)] += count
    return {
        key: [x for x, n in lemmas.most_common() if n > min(_SLIP * lemmas.total(), _SLIPS)]
        for key, lemmas in counts.items()
    }


def _stored_lemmas(stems: Stems) -> _Lemmas:
    composed, lemmas = stems.spelling.composed, {}
    for tag, old, new, in_forms, in_lemmas in stems.entries():
        for bare, stem in zip(in_forms, in_lemmas, strict=True):
            form = composed(bare + old)
            lemmas[tag, form] = [composed(stem + new), *stems.others.get(tag, {}).get(form, ())]
    return lemmas


def _capitals(words: _Words, spelling: Spelling, before: Stems) -> dict[str, list[str]]:
    """Lemmas with a settled case. That a lower-case form has a lower-case lemma goes unsaid."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (tag, form, lemma), count in words.items():
        context = case_context(tag.partition(" ")[0], form)
        counts[context, spelling.lower(lemma)][lemma] += count
    for context, lemmas in before.capitals.items():
        for lemma in lemmas:
            counts.setdefault((context, spelling.lower(lemma)), Counter([lemma]))
    capitals: dict[str, list[str]] = defaultdict(list)
    for (context, _), spellings in sorted(counts.items()):
        ((lemma, count),) = spellings.most_common(1)
        if count >= _SETTLED * spellings.total() and (
            "A" in context[-2:] or lemma != lemma.lower()
        ):
            capitals[context].append(lemma)
    return dict(capitals)


def _cuts(form: str, lemma: str, joined: bool) -> Iterator[tuple[str, str, str]]:
    """A stem and the form's and lemma's endings; then those with more morphemes in the stem."""
    start = ""
    while True:
        first, _, rest = lemma.partition(JOINER) if joined else (lemma, "", "")
        size = shared_start(form, first)
        if size or not start:
            yield start + form[:size], form[size:], lemma[size:]
        if not (rest and 0 < size == len(first)):
            return
        start, form, lemma = start + first + JOINER, form[size:], rest


def _groups(lemmas: _Lemmas, spelling: Spelling) -> dict[str, dict[tuple[str, str], list[str]]]:
    """The stems of each tag and pair of endings. An ending is the longest that many stems take."""
    decomposed = spelling.decomposed
    cuts = {
        (tag, form): [*_cuts(decomposed(form), decomposed(usual), spelling.joined)]
        for (tag, form), (usual, *_) in sorted(lemmas.items())
    }
    distinct = {cut for each in cuts.values() for cut in each}
    stems = Counter((old, new) for _, old, new in distinct)
    groups: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for (tag, _), each in cuts.items():
        stem, old, new = next((x for x in each if stems[x[1], x[2]] >= _INFLECTION), each[0])
        groups[tag][old, new].append(stem)
    return groups


def count_stems(sentences: Iterable[Sentence], before: Stems) -> Stems:
    """The lexicon of some sentences, with the gaps filled from an adapted model's. No typos."""
    words = _count_words(sentences)
    dotless = _is_dotless(words, before.spelling.dotless)
    lemmas = _stored_lemmas(before) | _lemmas(words, Spelling(dotless))
    lemmas = {key: found for key, found in lemmas.items() if found}
    joins = sum(JOINER in found[0] and JOINER not in form for (_, form), found in lemmas.items())
    spelling = Spelling(dotless, joins > _JOINED * len(lemmas))
    stems = Stems(spelling, capitals=_capitals(words, spelling, before))
    composed = spelling.composed
    for (tag, form), (_, *others) in sorted(lemmas.items()):
        if others:
            stems.others.setdefault(tag, {})[form] = others
    for tag, groups in _groups(lemmas, spelling).items():
        stems.groups[tag] = [
            (composed(old), composed(new), composed("\t".join(each)))
            for (old, new), each in sorted(groups.items())
        ]
    if spelling.joined:
        bases = {
            composed(stem + new.partition(JOINER)[0]): tag.partition(" ")[2]
            for tag, _, new, _, each in stems.entries()
            for stem in each
        }
        stems.boundaries = fit_boundaries(bases)
    return stems
