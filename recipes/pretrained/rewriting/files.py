"""CoNLL-U to phrases and back."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from random import Random
from sys import intern

from rewriting.phrases import Phrase, Word, text_of

LONGEST = 32  # words; a model errs more in longer sentences
CONFIDENT = 0.9


def sample(paths: list[Path], size: int, rng: Random) -> list[Phrase]:
    """At most `size` sentences, drawn evenly from these files and folders."""
    kept: list[str] = []
    for seen, block in enumerate(_blocks(paths)):
        if seen < size:
            kept.append(block)
        elif (place := rng.randrange(seen + 1)) < size:
            kept[place] = block
    return [read_sentence(block) for block in kept]


def _blocks(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        for file in sorted(path.rglob("*.conllu")) if path.is_dir() else [path]:
            with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as f:
                for filled, lines in groupby(f, "\n".__ne__):
                    rows = [line for line in lines if line[0] != "#"]
                    if filled and 2 <= len(rows) <= LONGEST:
                        yield "".join(rows)


def read_sentence(block: str) -> Phrase:
    """The words of one sentence. The first loses a capital that it owes to its place."""
    words: Phrase = []
    heads = []
    glued, token_start, token_end, token_glues = False, 0, 0, False
    for line in block.strip("\n").split("\n"):
        index, form, lemma, upos, xpos, feats, head, deprel, _, misc = line.split("\t")
        if "-" in index:
            token_start, token_end = map(int, index.split("-"))
            token_glues = "SpaceAfter=No" in misc
        elif "." not in index:
            word = Word(*map(intern, (form, lemma, upos, xpos, feats, deprel)), ner=None)
            for item in misc.split("|"):
                if item.startswith("NER="):
                    word.ner = intern(item[4:])
                elif item.startswith("Confidence="):
                    word.sure = float(item[11:]) >= CONFIDENT
            if xpos == "TO" and upos != "PART":  # a model's two tags disagree
                word.sure = False
            word.clitic = token_start < int(index) <= token_end
            word.glued = glued or word.clitic
            glued = token_glues if int(index) == token_end else "SpaceAfter=No" in misc
            words.append(word)
            heads.append(int(head))
    tagged = any(word.ner for word in words)
    for word, number in zip(words, heads, strict=True):
        word.head = words[number - 1] if number else None
    first = next((word for word in words if word.upos != "PUNCT"), words[0])
    if first.lemma.islower() and first.form.istitle() and not first.named:
        first.form = first.form.lower()
    for word in words:
        common = word.upos not in ("PROPN", "X") and word.form in (word.form.lower(), "I")
        word.ner = word.ner or ("O" if tagged or common else None)
    return words


def write_sentence(phrase: Phrase, name: str, entities: bool) -> str:
    """A paragraph of one sentence. It has entities only if all its words' tags are known."""
    numbers: dict[Word | None, int] = {word: n for n, word in enumerate(phrase, 1)}
    tagged = entities and all(word.ner for word in phrase)
    lines = ["# newpar", f"# sent_id = {name}", f"# text = {text_of(phrase)}"]
    before = "O"
    for n, word in enumerate(phrase, 1):
        end = n
        while end < len(phrase) and phrase[end].clitic:
            end += 1
        misc = ["SpaceAfter=No"] if end < len(phrase) and phrase[end].glued else []
        if end > n and not word.clitic:
            form = "".join(w.form for w in phrase[n - 1 : end])
            lines.append("\t".join([f"{n}-{end}", form, *"_" * 7, "".join(misc) or "_"]))
        if end > n or word.clitic:
            misc = []
        if tagged and word.ner:
            opens = word.ner[0] == "I" and before[2:] != word.ner[2:]
            before = f"B{word.ner[1:]}" if opens else word.ner
            misc.insert(0, f"NER={before}")
        arc = [str(numbers[word.head]), word.deprel] if word.head else ["0", "root"]
        tags = [word.lemma, word.upos, word.xpos, word.feats]
        lines.append("\t".join([str(n), word.form, *tags, *arc, "_", "|".join(misc) or "_"]))
    return "\n".join(lines) + "\n\n"
