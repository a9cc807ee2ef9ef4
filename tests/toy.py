"""A seeded toy language with both trees, and settings for networks that learn it in seconds."""

import random

from formats.samples import conllu

NOUNS = ["owl", "baker", "river", "kettle", "sailor", "garden", "tailor", "lantern"]
VERBS = ["follow", "paint", "visit", "watch"]
ADJECTIVES = ["old", "small", "quiet"]
SMALL = {
    "training.epochs": 1,
    "training.min_updates": 100,
    "training.evaluations": 2,
    "training.batch_words": 150,
    "training.learning_rate": 0.03,
    "recurrent.embedding": 24,
    "recurrent.hidden": 20,
    "recurrent.layers": 2,
    "recurrent.buckets": 300,
    "recurrent.dropout": 0.05,
    "recurrent.word_dropout": 0.05,
    "heads.tag": 24,
    "heads.arc": 24,
    "heads.label": 12,
    "heads.span": 24,
    "tokenizer": "en-fast",
}


def _noun_phrase(choose, before, head, relation):
    """Rows of form, lemma, UPOS, XPOS, features, head and relation, after `before` words."""
    adjectives, noun = choose.sample(ADJECTIVES, choose.randrange(3)), choose.choice(NOUNS)
    own, plural = before + len(adjectives) + 2, choose.random() < 0.5
    tags = ("NNS", "Number=Plur") if plural else ("NN", "Number=Sing")
    return [
        ("the", "the", "DET", "DT", "_", own, "det"),
        *((word, word, "ADJ", "JJ", "_", own, "amod") for word in adjectives),
        (noun + "s" * plural, noun, "NOUN", *tags, head, relation),
    ]


def _leaves(rows):
    return " ".join(f"({row[3]} {row[0]})" for row in rows)


def treebank(count, seed=0, trees=True):
    """CoNLL-U for sentences such as "the old owls followed the baker ."."""
    choose, lines = random.Random(seed), []
    for _ in range(count):
        subject = _noun_phrase(choose, 0, None, "nsubj")
        root, lemma = len(subject) + 1, choose.choice(VERBS)
        subject[-1] = (*subject[-1][:5], root, "nsubj")
        verb = [(lemma + "ed", lemma, "VERB", "VBD", "Tense=Past", 0, "root")]
        target = _noun_phrase(choose, root, root, "obj")
        rows = [*subject, *verb, *target, (".", ".", "PUNCT", ".", "_", root, "punct")]
        if trees:
            predicate = f"(VP {_leaves(verb)} (NP {_leaves(target)}))"
            lines.append(f"# constituency = (ROOT (S (NP {_leaves(subject)}) {predicate} (. .)))")
        lines += [" ".join(map(str, (number, *row))) for number, row in enumerate(rows, 1)]
        lines.append("")
    return conllu("\n".join(lines))


def brackets(count, seed=0):
    """The same sentences as a file of trees."""
    lines = treebank(count, seed).splitlines(keepends=True)
    return "".join(line.partition(" = ")[2] for line in lines if line.startswith("#"))


def save(path, count, seed=0, trees=True):
    path.write_text(treebank(count, seed, trees), "utf-8")
    return path
