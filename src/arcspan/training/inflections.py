"""The key `lexicon` of the parsers: lists of inflected forms, and raw text for known words."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arcspan.document import DataError
from arcspan.formats import limits
from arcspan.formats.encoding import read_text, whole_lines
from arcspan.parsing.lemmas.inflections import Analyses, Inflections
from arcspan.parsing.lemmas.lexicon import count_entries, count_lemmas, productive_rules
from arcspan.parsing.plain import plain_word
from arcspan.training.contract import Data, Treebank
from arcspan.training.raw_text import count_words, raw_texts
from arcspan.training.settings import LexiconSettings, locate
from arcspan.training.tokenizer.settings import WithTokenizer

BASE = "base"  # in the place of an XPOS, for a form that is its own lemma
_MIN_COUNT = 3  # of a lower-case word in raw text, for it to be known
_RARE = 2  # the level from which a variant is used only if there is no other
_ROW = "a form, its UPOS and its lemma, between tabs, and perhaps then its XPOS and a number"


class _Row(NamedTuple):
    form: str
    upos: str
    lemma: str
    xpos: list[str]  # empty if any fits
    level: float  # 0 for the usual analysis


def _rows(path: str, encoding: str | None) -> Iterator[_Row]:
    lines = whole_lines(read_text(path, encoding), limits.SENTENCE_CHARACTERS, path)
    for number, line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        fields = [field.strip() for field in line.split("\t")]
        form, tags, lemma, xpos, level = (*fields, "", "", "", "")[:5]
        numeric = level.replace(".", "", 1).isdecimal() or not level
        if not (form and tags.isupper() and lemma and numeric) or len(fields) > 5:
            raise DataError(f"a row of a lexicon is {_ROW}", path, number)
        if form.islower() or form == form.upper().lower():  # names are left to the tagger
            fine = [tag for tag in xpos.split(",") if tag.strip("-_")]
            for upos in tags.split("/"):
                yield _Row(
                    plain_word(form), upos, plain_word(lemma).lower(), fine, float(level or 0)
                )


def _listed(paths: Sequence[str], encoding: str | None) -> dict[str, list[_Row]]:
    """The rows of each form. For a form and a UPOS, only the first file that has any counts."""
    listed: dict[str, list[_Row]] = defaultdict(list)
    owners: dict[tuple[str, str], str] = {}
    for path in paths:
        for row in _rows(locate(path), encoding):
            if owners.setdefault((row.form, row.upos), path) == path:
                listed[row.form].append(row)
    return listed


def _choose(rows: Sequence[_Row], known: set[tuple[str, str]], counts: Counter[str]) -> Analyses:
    """A form's analyses. Of several lemmas, a `known` one wins, and then the commoner word."""
    ranked = sorted(  # the best comes last, and so overwrites the others
        rows, key=lambda row: (row.level < _RARE, (row.upos, row.lemma) in known, counts[row.lemma])
    )
    analyses = {row.upos: row.lemma for row in ranked}
    analyses |= {row.upos: row.lemma for row in ranked if row.xpos == [BASE]}
    tagged = {f"{r.upos} {xpos}": r.lemma for r in ranked for xpos in r.xpos if xpos != BASE}
    return analyses | {tag: x for tag, x in tagged.items() if x != analyses[tag.split()[0]]}


def _treebank_lemmas(banks: Sequence[Treebank]) -> dict[tuple[str, str], str]:
    """The usual lemma of each tag and form, in the first treebank that has the two."""
    usual: dict[tuple[str, str], str] = {}
    for bank in reversed(banks):
        usual |= {key: x.most_common(1)[0][0] for key, x in count_lemmas(bank.sentences).items()}
    return usual


def build_inflections(
    settings: LexiconSettings, encoding: str | None, banks: Sequence[Treebank], before: Inflections
) -> Inflections:
    """The lexicon `before`, overruled by the settings' lists, the treebanks and the corrections.

    Each overrules those before it. But a treebank's lemma of a listed form is taken for a mistake
    if it is neither that form nor a lemma of the lists or of `before`.
    """
    listed = _listed(settings.inflections, encoding)
    counts = count_words(raw_texts(settings.text, encoding))
    words: dict[str, Analyses] = {form: before.analyses(form) for form in before}
    if not (listed or counts or words or settings.corrections):
        return before
    attested = _treebank_lemmas(banks)
    known = {(tag.split()[0], lemma) for (tag, _), lemma in attested.items()}
    lemmas = {(row.upos, row.lemma) for rows in listed.values() for row in rows}
    inherited = {form for form, analyses in words.items() if analyses}
    lemmas |= {(tag.split()[0], x) for form in inherited for tag, x in words[form].items()}
    common = (word for word, n in counts.items() if n >= _MIN_COUNT and word == word.lower())
    for word in (*common, *(lemma for _, lemma in lemmas)):
        words.setdefault(word, {})
    for form, rows in listed.items():
        words[form] = words.get(form, {}) | _choose(rows, known, counts)
    entries = count_entries(sentence for bank in banks for sentence in bank.sentences)
    rules = {tag: found for tag, table in entries.items() if (found := productive_rules(table))}
    for (tag, form), lemma in attested.items():
        upos, analyses = tag.split()[0], words.get(form, {})
        usual = analyses.get(tag) or analyses.get(upos)
        unknown = lemma != form and (upos, lemma) not in lemmas
        mistake = usual and unknown and (form in listed or form in inherited)
        if usual != lemma and (usual or tag in rules) and not mistake:
            words[form] = analyses | {tag: lemma}
    for form, rows in _listed(settings.corrections, encoding).items():
        corrected = {row.upos for row in rows}
        others = {
            tag: x for tag, x in words.get(form, {}).items() if tag.split()[0] not in corrected
        }
        words[form] = others | _choose(rows, known, counts)
    return Inflections.of(words, rules | before.rules)


def lexicon_files(config: WithTokenizer, data: Data) -> dict[str, bytes]:
    before = Inflections.read(data.init) if data.init else Inflections()
    return build_inflections(config.lexicon, config.encoding, data.train, before).files()
